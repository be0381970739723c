"""Tell a real difference from rounding."""

from regretless.base.jit import jit

_ROUNDING = 2.0**-46


@jit(inline=True)
def difference(left: float, right: float) -> float:
    """left - right, or 0 where only rounding parts them.

    A rule that has no unit takes the first difference that it sees for the scale of the data, so
    rounding would steer it.
    """
    gap = left - right
    return gap if abs(gap) > _ROUNDING * abs(right) else 0.0
