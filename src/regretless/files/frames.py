"""Turn what a Python caller has into a `Table`."""

from typing import Any

import numpy as np

from regretless.base.errors import InputError
from regretless.files.table import Table


def as_table(data: Any) -> Table:
    """A NumPy array, nested lists, or a pandas or Polars frame."""
    if isinstance(data, Table):
        return data
    names = tuple(map(str, data.columns)) if hasattr(data, "columns") else None
    values = np.asarray(data)
    if values.ndim != 2:
        raise InputError("a table needs a row for each round and a column for each choice")
    return Table(values, names)
