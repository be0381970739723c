"""A proposer behind a guard. `contracts/guard.py` says what a guard must do."""

from typing import NamedTuple

from regretless.base.arrays import Floats
from regretless.base.jit import jit, kernel
from regretless.base.random import Random
from regretless.contracts.abilities import (
    Grows,
    admit,
    can,
    ticket_size,
)
from regretless.contracts.guarantee import Guarantee, History
from regretless.contracts.guard import (
    DecisionGuard,
    ExpiringGuard,
    ForecastGuard,
    InOrderGuard,
)
from regretless.contracts.policy import ForecastPolicy, Policy
from regretless.games.round import HELD, ForecastRound, Round


@kernel
class Guarded(NamedTuple):
    """The `Policy` that is a proposer behind a guard."""

    proposer: Policy
    guard: DecisionGuard
    start: int  # the index in the ticket at which the guard's notes start

    def propose(self, round: Round, random: Random) -> None:
        self.proposer.propose(round, random)
        self.guard.correct(round, round.ticket[self.start :], random)

    def play(self, round: Round, random: Random) -> None:
        if not self.guard.play(round, round.ticket[self.start :], random):
            self.proposer.play(round, random)

    def update(self, round: Round, seen: Floats) -> None:
        self.proposer.update(round, seen)
        self.guard.charge(round, round.ticket[self.start :], seen)

    def expire(self, round: Round) -> None:
        if can(self.guard, ExpiringGuard):
            self.guard.expire(round, round.ticket[self.start :])

    def guarantee(self, history: History) -> Guarantee:
        return self.guard.guarantee(history)

    def ticket_size(self) -> int:
        return self.start + ticket_size(self.guard)

    def admit(self, old: "Guarded") -> None:
        admit(self.proposer, old.proposer)
        admit(self.guard, old.guard)

    def delegates(self, ability: type) -> tuple[object, ...]:
        return (self.proposer, self.guard) if ability is Grows else ()


def guarded(proposer: Policy, guard: DecisionGuard) -> Guarded:
    return Guarded(proposer, guard, ticket_size(proposer))


@kernel
class GuardedInOrder(Guarded):
    """For a proposer that `LearnsInOrder` and `LearnsFromLogs`, behind an `InOrderGuard`."""

    def play(self, round: Round, random: Random) -> None:
        if not self.guard.play(round, round.ticket[self.start :], random):
            self.proposer.play(round, random)
        self.opened(round)

    def opened(self, round: Round) -> None:
        self.proposer.opened(round)  # type: ignore[attr-defined]

    def receive(self, round: Round, seen: Floats) -> None:
        """Only the proposer waits for an answer's turn. To the guard, waiting would be delay."""
        self.proposer.receive(round, seen)  # type: ignore[attr-defined]
        self.guard.charge(round, round.ticket[self.start :], seen)

    def update(self, round: Round, seen: Floats) -> None:
        self.proposer.update(round, seen)
        if round.timing[0] != HELD:
            self.guard.charge(round, round.ticket[self.start :], seen)

    def miss(self, round: Round) -> None:
        self.proposer.miss(round)  # type: ignore[attr-defined]
        self.guard.miss(round, round.ticket[self.start :])  # type: ignore[attr-defined]

    def observe(self, round: Round, seen: Floats) -> None:
        """The guard's bound is not about logged decisions."""
        self.proposer.observe(round, seen)  # type: ignore[attr-defined]


def guarded_in_order(proposer: Policy, guard: InOrderGuard) -> GuardedInOrder:
    return GuardedInOrder(proposer, guard, ticket_size(proposer))


@kernel
class GuardedForecasts(NamedTuple):
    """The `ForecastPolicy` that is a proposer behind a guard."""

    proposer: ForecastPolicy
    guard: ForecastGuard
    start: int  # the index in the ticket at which the guard's notes start

    def propose(self, round: ForecastRound, random: None) -> None:
        self.proposer.propose(round, random)
        self.guard.correct(round, round.ticket[self.start :])

    def check(self, round: ForecastRound, outcome: float) -> int:
        return self.proposer.check(round, outcome)

    def update(self, round: ForecastRound, outcome: float) -> None:
        self.proposer.update(round, outcome)
        self.guard.charge(round, round.ticket[self.start :], outcome)

    def publish(self) -> None:
        self.proposer.publish()
        self.guard.publish()

    def guarantee(self, history: History) -> Guarantee:
        return self.guard.guarantee(history)

    def ticket_size(self) -> int:
        return self.start + ticket_size(self.guard)

    def admit(self, old: "GuardedForecasts") -> None:
        admit(self.proposer, old.proposer)
        admit(self.guard, old.guard)

    def delegates(self, ability: type) -> tuple[object, ...]:
        return (self.proposer, self.guard) if ability is Grows else ()


def guarded_forecasts(proposer: ForecastPolicy, guard: ForecastGuard) -> GuardedForecasts:
    return GuardedForecasts(proposer, guard, ticket_size(proposer))


@jit(inline=True)
def mix(proposal: Floats, share: float, safe: Floats) -> None:
    """Replace the proposal by (1 - share) * proposal + share * safe."""
    for i in range(len(proposal)):
        proposal[i] = (1.0 - share) * proposal[i] + share * safe[i]
