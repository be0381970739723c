"""A client that learns which of three local servers answers fastest.

Several requests are in flight at once, so feedback comes late and in any order. Half-way through,
the fastest server goes down for maintenance, and the client is told to leave it out.

    python examples/pick_a_server.py
"""

import http.client
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import regretless as rl

DELAYS = {"near": 0.002, "far": 0.04, "busy": 0.1}


def start_server(delay: float) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(delay)
            self.send_response_only(204)
            self.end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def main() -> None:
    servers = {name: start_server(delay) for name, delay in DELAYS.items()}
    names = list(servers)
    learner = rl.auto(names, feedback="bandit", seed=0)

    def request(available: list[str]) -> str:
        decision = learner.choose(available)
        name = names[decision.action[0]]
        began = time.perf_counter()
        connection = http.client.HTTPConnection("127.0.0.1", servers[name].server_port, timeout=5)
        connection.request("GET", "/")
        connection.getresponse()
        connection.close()
        learner.update(time.perf_counter() - began, decision)
        return name

    with ThreadPoolExecutor(4) as pool:
        for title, available in [("all up", names), ("near is down", ["far", "busy"])]:
            calls = Counter(pool.map(request, [available] * 200))
            print(
                f"{title}: " + ", ".join(f"{name} {count}" for name, count in calls.most_common())
            )


if __name__ == "__main__":
    main()
