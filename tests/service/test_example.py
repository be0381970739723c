"""examples/serve_pages.py under gunicorn, with workers that are recycled."""

import http.client
import json
import os
import random
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from databases import let_pass, pages_at

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
RATES = {"old": 0.1, "new": 0.6, "bold": 0.2}


@pytest.fixture
def service(path, tmp_path):
    """Its port, and the file of gunicorn's log."""
    for module in "fastapi", "gunicorn", "uvicorn_worker":
        pytest.importorskip(module)
    pages_at(path, wait=600).close()  # which compiles
    env = {"PAGES_DATABASE": path, "XDG_RUNTIME_DIR": str(tmp_path)}
    with socket.create_server(("127.0.0.1", 0)) as listener, open(tmp_path / "log", "w") as log:
        line = [sys.executable, "-m", "gunicorn", "serve_pages:app", "--pythonpath", EXAMPLES]
        line += ["--workers", "4", "-k", "uvicorn_worker.UvicornWorker", "--preload"]
        line += ["--max-requests", "80", "--bind", f"fd://{listener.fileno()}"]
        gunicorn = subprocess.Popen(
            line, cwd=tmp_path, env=os.environ | env, stderr=log, pass_fds=[listener.fileno()]
        )
        try:
            yield listener.getsockname()[1], tmp_path / "log"
        finally:
            gunicorn.terminate()
            gunicorn.wait()


def request(port, method, page):
    """A worker that is being recycled may shut a connection before it has read from it."""
    for _ in range(20):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        try:
            connection.request(method, page)
            response = connection.getresponse()
            return response.status, json.loads(response.read() or "null")
        except ConnectionError:
            time.sleep(0.05)
        finally:
            connection.close()
    raise AssertionError("the service is down")


def test_no_first_click_is_refused_and_the_best_page_wins(service, path):
    port, log = service

    def visit(visitor):
        shown = request(port, "GET", f"/page?visitor={visitor}")[1]
        if visitor % 20 == 0:
            assert request(port, "GET", f"/page?visitor={visitor}")[1] == shown
        if random.Random(visitor).random() < RATES[shown["page"]]:
            assert request(port, "POST", f"/click/{shown['decision']}")[0] == 204
            if visitor % 10 == 0:
                assert request(port, "POST", f"/click/{shown['decision']}")[0] == 409
        return shown["page"]

    with ThreadPoolExecutor(4) as pool:
        for start in range(0, 750, 150):
            shown = [*pool.map(visit, range(start, start + 150))]
            let_pass(path, 601)
    assert shown.count("new") > 0.9 * len(shown)
    assert log.read_text().count("Booting worker") > 4
    assert pages_at(path, wait=600).rounds == 750
