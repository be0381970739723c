"""examples/serve_pages.py under gunicorn, in real time, with four workers that are recycled.

For PostgreSQL too, set REGRETLESS_TEST_POSTGRES as for the section `service`.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.sections.service import schema_in

EXAMPLES = Path(__file__).parents[2] / "examples"
RATES = {"old": 0.1, "new": 0.3, "bold": 0.15}
WAIT, VISITS_A_SECOND = 10, 50
OPTIONS = "--workers 4 -k uvicorn_worker.UvicornWorker --preload --max-requests 200"


@contextlib.contextmanager
def serving(address, log):
    """The service's URL."""
    settings = {"PAGES_DATABASE": address, "PAGES_WAIT": str(WAIT), "XDG_RUNTIME_DIR": log.parent}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd = listener.fileno()
        line = ["serve_pages:app", "--pythonpath", EXAMPLES, "--log-file", log, "-b", f"fd://{fd}"]
        command = [sys.executable, "-m", "gunicorn", *line, *OPTIONS.split()]
        with subprocess.Popen(command, env=os.environ | settings, pass_fds=[fd]) as gunicorn:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                gunicorn.terminate()


def fetch(url, method="GET", tries=20):
    """Like a browser, try again if a worker that is being recycled shuts the connection."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(urllib.request.Request(url, method=method)) as response:
            return response.status, json.loads(response.read() or "null")
    except urllib.error.HTTPError as refusal:
        return refusal.code, None
    except OSError:
        if not tries:
            raise
        return fetch(url, method, tries - 1)


def trial(bench, title, address):
    visits, log = 1500 if bench.quick else 4000, bench.folder / f"{title}.log"
    luck, firsts, seconds = bench.rng.random(visits), [], []

    def visit(visitor):
        time.sleep(max(began + visitor / VISITS_A_SECOND - time.monotonic(), 0))
        shown = fetch(f"{url}/page?visitor={visitor}")[1]
        if luck[visitor] < RATES[shown["page"]]:
            for statuses in firsts, seconds:
                statuses.append(fetch(f"{url}/click/{shown['decision']}", "POST")[0])
        return shown["page"]

    with serving(address, log) as url, ThreadPoolExecutor(4) as pool:
        fetch(f"{url}/docs", "HEAD")  # which waits for the service to start
        began = time.monotonic()
        last = [*pool.map(visit, range(visits))][-visits // 4 :]
    detail = f"of {len(firsts):,}, by {log.read_text().count('Booting worker')} workers in all"
    refused, doubled = len(firsts) - firsts.count(204), seconds.count(204)
    bench.record(f"{title}: first clicks refused", refused, at_most=0, detail=detail)
    bench.record(f"{title}: second clicks accepted", doubled, at_most=0)
    what = f"{title}: the best page's share of the last quarter of {visits:,} visits"
    bench.record(what, 100 * last.count("new") / len(last), "%", at_least=90)


def run(bench: Bench) -> None:
    trial(bench, "SQLite", str(bench.folder / "pages.db"))
    if url := os.environ.get("REGRETLESS_TEST_POSTGRES"):
        with schema_in(url) as address:
            trial(bench, "PostgreSQL", address)
