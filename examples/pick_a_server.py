"""A client that learns which of three local servers answers fastest.

Eight requests are in flight at once, so feedback comes late and in any order. The fastest server
hangs for a while and then recovers. The client is told neither: it only sees requests time out.

    python examples/pick_a_server.py
"""

import contextlib
import http.client
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import regretless as rl

DELAYS = {"near": 0.002, "far": 0.04, "busy": 0.1}
TIMEOUT = 0.4
hanging: set[str] = set()


class Server(ThreadingHTTPServer):
    request_queue_size = 64


def start_server(name: str) -> Server:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(2 * TIMEOUT if name in hanging else DELAYS[name])
            with contextlib.suppress(OSError):  # the client may have given up
                self.send_response_only(204)
                self.end_headers()

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def latency(server: Server) -> float:
    """A failure counts as the timeout, or a server that fails fast would look best."""
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port, timeout=TIMEOUT)
    began = time.perf_counter()
    try:
        connection.request("GET", "/")
        return time.perf_counter() - began if connection.getresponse().status < 500 else TIMEOUT
    except (OSError, http.client.HTTPException):
        return TIMEOUT
    finally:
        connection.close()


def main() -> None:
    servers = {name: start_server(name) for name in DELAYS}
    learner = rl.auto(list(servers), feedback="bandit", seed=0)
    learner.prepare()  # or the first requests would wait for the compiler

    def request(_: int) -> str:
        decision = learner.choose()
        learner.update(latency(servers[decision.name]), decision)
        return decision.name

    phases = [("all up", [], 300), ("near hangs", ["near"], 300), ("near is back", [], 1500)]
    with ThreadPoolExecutor(8) as pool:
        for title, down, requests in phases:
            hanging.clear()
            hanging.update(down)
            calls = Counter(pool.map(request, range(requests))).most_common()
            print(f"{title}: " + ", ".join(f"{name} {count}" for name, count in calls))


if __name__ == "__main__":
    main()
