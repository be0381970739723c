"""Which experts game to solve, and whether this machine can afford to."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.base.memory import usable_memory
from regretless.display.words import counted, number
from regretless.solver.simplex import MOST_EXPERTS

TIME_LIMIT, LEARNER_TIME_LIMIT = 1800.0, 600.0  # seconds, for `solve` and for making `Minimax`
TOLERANCE = 1e-9  # on a value, by default
ROUNDOFF = 2.0**-53


@dataclass(frozen=True)
class Game:
    """Losses lie in [0, 1]. Without a horizon, the game may stop before each round."""

    experts: int
    horizon: int | None = None
    stop_probability: float = 0.0

    @classmethod
    def checked(cls, experts: int, horizon: int | None, stop_probability: float | None) -> "Game":
        experts = checks.whole("experts", experts, most=MOST_EXPERTS)
        if (horizon is None) == (stop_probability is None):
            raise InputError(
                "give either a horizon (--horizon) or a stop_probability (--stop-probability)"
            )
        if horizon is not None:
            return cls(experts, checks.horizon(horizon))
        chance = checks.real("stop_probability", stop_probability, 1e-15, 1, ends="[)")
        return cls(experts, None, chance)

    @property
    def survival(self) -> float:
        return 1.0 - self.stop_probability

    @property
    def mean_rounds(self) -> float:
        return self.horizon or self.survival / self.stop_probability

    @property
    def hedge_bound(self) -> float:
        """What Hedge guarantees, and so more than any position is worth."""
        return math.sqrt(self.mean_rounds * math.log(self.experts) / 2)

    def rounds_until(self, chance: float) -> int:
        """After this many rounds, the game goes on with at most this chance."""
        if self.horizon:
            return self.horizon
        return max(1, math.ceil(math.log(chance) / math.log1p(-self.stop_probability)))

    def lasting(self, rounds: int) -> Self:
        """The same kind of game, about this long."""
        if self.horizon:
            return replace(self, horizon=rounds)
        return replace(self, stop_probability=1 / (rounds + 1))

    def __str__(self) -> str:
        if self.horizon:
            return f"{counted(self.experts, 'expert')} over {counted(self.horizon, 'round')}"
        return f"{counted(self.experts, 'expert')} with stop probability {self.stop_probability:g}"


AnyGame = TypeVar("AnyGame", bound=Game)


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: float  # bytes

    def fits(self, time_limit: float) -> bool:
        return self.seconds <= time_limit and self.memory <= usable_memory()

    def __str__(self) -> str:
        return f"{_duration(self.seconds)} and {_size(self.memory)}"


def refuse_if_too_large(
    game: AnyGame, cost: Callable[[AnyGame], Cost], time_limit: float, otherwise: str
) -> None:
    """Refuse a game that would cost too much, and name the longest one that would fit.

    The message ends with `otherwise`, which is one more remedy.
    """
    if cost(game).fits(time_limit):
        return
    longest = bisect.bisect(
        range(1, math.ceil(game.mean_rounds)),
        False,
        key=lambda rounds: not cost(game.lasting(rounds)).fits(time_limit),
    )
    if longest == 0:
        advice = "Use fewer experts"
    elif game.horizon:
        advice = f"A horizon of {longest} would fit"
    else:
        advice = f"A stop probability of {1.05 / (longest + 1):.2g} would fit"
    raise InputError(
        f"the game of {game} would take about {cost(game)}, and the limits are "
        f"{Cost(time_limit, usable_memory())}. {advice}; or {otherwise}."
    )


def refuse_if_too_tight(tolerance: float, rounding: float) -> None:
    """A tolerance of 0 asks only that no position is dropped."""
    if 0 < tolerance < 2 * rounding:
        raise InputError(
            f"tolerance must be at least {2.2 * rounding:.2g} for this game, as rounding errors "
            f"could reach half of that, not {tolerance!r}"
        )


def _duration(seconds: float) -> str:
    for unit, length in ("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{number(seconds / length, 2)} {unit}"
    return f"{number(seconds, 2)} seconds"


def _size(memory: float) -> str:
    return f"{number(memory / 1e9, 2)} GB" if memory >= 1e9 else f"{math.ceil(memory / 1e6)} MB"
