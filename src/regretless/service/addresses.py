"""Tell a file's path from a PostgreSQL URL. No message repeats what may hold a password."""

import importlib.util
import os
import re

from regretless.base.errors import InputError
from regretless.service.database import Database
from regretless.service.sqlite import SQLite

_EXPECTED = "the database must be the path of an SQLite file, or a URL that starts postgresql://"
# A `Path` turns the // of a URL into /. The last two are libpq's settings, given with no URL.
_NOT_A_PATH = re.compile(r"^\s*[\w+]{2,}:/|://|:[^/\\]*@|\b(host|dbname|password)\s*=", re.I)


def database_at(address: str | os.PathLike[str]) -> Database:
    """It is not yet connected."""
    if isinstance(address, str) and address.startswith(("postgresql://", "postgres://")):
        if importlib.util.find_spec("psycopg") is None:
            raise InputError("PostgreSQL needs psycopg: install regretless[postgres]")
        from regretless.service.postgres import Postgres

        return Postgres(address)
    path = os.fspath(address) if isinstance(address, str | os.PathLike) else ""
    if path in ("", ":memory:") or _NOT_A_PATH.search(path):
        raise InputError(_EXPECTED)
    return SQLite(os.path.abspath(os.path.expanduser(path)))
