"""A guard gives any proposer a regret bound, and follows it as closely as that bound allows.

A guard is a kernel. `notes` is its own part of the round's ticket, and has `ticket_size()` numbers.
It may have the abilities of `abilities.py` that run in Python, such as `Grows`.
"""

from typing import Protocol, runtime_checkable

from regretless.base.arrays import Floats
from regretless.base.random import Random
from regretless.contracts.abilities import Guarantees
from regretless.games.round import ForecastRound, Round


class DecisionGuard(Guarantees, Protocol):
    def correct(self, round: Round, notes: Floats, random: Random, /) -> None:
        """Turn the proposal in `round.weights` into the weights to play, changing no `State`."""

    def play(self, round: Round, notes: Floats, random: Random, /) -> bool:
        """Draw the action, or return False to let the proposer draw from its own proposal.

        It is called once for each decision, so here a guard can count the round as open. A replay
        of the mean play goes straight from `correct` to `charge`.
        """

    def charge(self, round: Round, notes: Floats, seen: Floats, /) -> None:
        """Enter a round's feedback in the guard's account of the regret."""


class InOrderGuard(DecisionGuard, Protocol):
    """The guard of a proposer that `LearnsInOrder`. It is charged each answer once, as it comes.

    `round.timing[0]` is then OVERDUE if the guard has already been told of a `miss`.
    """

    def enter(self, round: Round, notes: Floats, /) -> None:
        """Count as open, as `play` would, a decision that another copy of the learner drew.

        On arms, `correct` has just been called for the same query.
        """

    def miss(self, round: Round, notes: Floats, /) -> None:
        """A decision is overdue or has expired. Its feedback may still come."""


@runtime_checkable
class ExpiringGuard(Protocol):
    """A guard for full information that counts its open rounds."""

    def expire(self, round: Round, notes: Floats, /) -> None:
        """In Python: this round's feedback will never come."""


class ForecastGuard(Guarantees, Protocol):
    def correct(self, round: ForecastRound, notes: Floats, /) -> None:
        """Correct `round.weights` and `round.prediction`, changing no `State`."""

    def charge(self, round: ForecastRound, notes: Floats, outcome: float, /) -> None:
        """Enter an outcome in the guard's account of the regret."""

    def publish(self) -> None:
        """Let later corrections use what was charged. It is called between blocks."""
