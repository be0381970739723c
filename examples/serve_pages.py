"""A web service that learns which page gets the most clicks, with any number of workers.

    pip install fastapi gunicorn uvicorn-worker
    gunicorn serve_pages:app --chdir examples --workers 4 -k uvicorn_worker.UvicornWorker

    curl 'localhost:8000/page?visitor=17'        # {"page": "bold", "decision": 8246...}
    curl -X POST localhost:8000/click/8246...

On several machines, set PAGES_DATABASE to a postgresql:// URL.
"""

import os

from fastapi import FastAPI, HTTPException

import regretless as rl

app = FastAPI()
pages = rl.Shared(
    rl.auto(["old", "new", "bold"], "bandit", gains=True),
    os.environ.get("PAGES_DATABASE", "pages.db"),
    wait=float(os.environ.get("PAGES_WAIT", 600)),  # seconds in which a click counts
    outcome=0,  # the gain of a page that had no click by then
)


# These are not `async`, as they wait for the database. FastAPI runs them in threads.
@app.get("/page")
def page(visitor: str):
    try:
        decision = pages.choose(key=visitor)  # so that a reload shows the same page
    except rl.InputError as refusal:
        raise HTTPException(422, str(refusal)) from None
    except rl.DatabaseError:
        return {"page": "old", "decision": None}
    return {"page": decision.name, "decision": decision.id}


@app.post("/click/{decision}", status_code=204)
def click(decision: int):
    try:
        pages.update(1, decision)
    except rl.InputError:
        raise HTTPException(409, "this click is late, repeated or unknown") from None
    except rl.DatabaseError:
        raise HTTPException(503, "send it again later") from None
