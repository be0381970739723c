import os
import uuid

import pytest
from databases import sql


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
