"""Names of time zones, such as CET and CEST.

They give no offset: some are ambiguous, and some files say CET all year. They do tell apart the two
passes of the hour that repeats when clocks go back.
"""

import numpy as np
import polars as pl

from regretless.base.arrays import Flags

ZONE_NAME = r"(?:[A-Z]{1,3}T|MES?Z)"
_AFTER_A_CLOCK = rf":\d\d(?:\.\d+)?(?: ?[AaPp][Mm])? ?\(?({ZONE_NAME})\b"
_WINTER = {"CEST": "CET", "EEST": "EET", "WEST": "WET", "MEST": "MET", "MESZ": "MEZ"}
_WINTER |= {"BST": "GMT", "IST": "GMT"}  # the rest end in DT, and in winter in ST


def zone_names(text: pl.Series) -> pl.Series | None:
    """Each cell's first, or null. None unless the cells have more than one name among them."""
    names = text.str.extract(_AFTER_A_CLOCK)
    return names if names.drop_nulls().n_unique() > 1 else None


def summer_and_strangers(names: pl.Series) -> tuple[Flags, Flags]:
    """The cells in summer time, and those of another zone than the first."""
    winter = names.replace(_WINTER).str.replace("DT$", "ST")
    summer, strangers = names != winter, winter != winter.drop_nulls()[0]
    return np.array(summer.fill_null(False)), np.array(strangers.fill_null(False))
