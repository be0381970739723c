"""The machinery of the three-experts paper, in exact fractions. See `regretless.exact.paper`."""

from regretless.exact.paper import *  # noqa: F403
from regretless.exact.paper import __all__ as __all__
