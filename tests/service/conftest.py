import itertools
import os
import uuid

import pytest
from databases import sql

import regretless as rl


@pytest.fixture
def repeatable_draws(monkeypatch):
    """Each worker still gets random numbers of its own."""
    reseed, seeds = rl.Learner.reseed, itertools.count(1)
    monkeypatch.setattr(
        rl.Learner, "reseed", lambda own, seed: reseed(own, next(seeds) if seed is None else seed)
    )


@pytest.fixture
def url():
    """Of an empty schema in the server that `.ci/run` starts."""
    if not (server := os.environ.get("REGRETLESS_TEST_POSTGRES")):
        pytest.skip("REGRETLESS_TEST_POSTGRES names no server: see .ci/postgres")
    schema = f"test_{uuid.uuid4().hex}"
    sql(server, f"CREATE SCHEMA {schema}")
    yield f"{server}?options=-csearch_path%3D{schema}"
    sql(server, f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "pages.db")


@pytest.fixture(params=["path", "url"], ids=["sqlite", "postgres"])
def address(request):
    return request.getfixturevalue(request.param)
