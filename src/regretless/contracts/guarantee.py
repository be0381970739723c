"""What a learner promises, and the facts about its game that a theorem may depend on."""

import math
from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["every run", "on average"]
EVERY_RUN: Kind = "every run"
ON_AVERAGE: Kind = "on average"
BEST_FIXED = "the best fixed choice"

#: The ways in which a game can depart from the textbook one. The shell only records them.
#: Each is for good, except "unanswered", which is read from the decisions that are open now.
DEPARTURES = {
    "late": "feedback came after later decisions had been made",
    "expired": "some decisions expired without feedback",
    "unavailable": "some choices were not always available",
    "added": "a choice was added part of the way through",
    "added while open": "a choice was added between a decision and its feedback",
    "replayed": "rounds were replayed while decisions were open",
    "unanswered": "later decisions were made while an earlier one still has no feedback",
    "revised": "some outcomes were revised after they had been learnt from",
    "migrated": "an earlier release kept other accounts of the rounds before it was loaded",
}


@dataclass(frozen=True)
class History:
    """A learner's game so far."""

    rounds: int  # learnt from
    horizon: int | None
    departures: Set[str]  # keys of DEPARTURES

    def comparator(self, covers_expired: bool) -> str:
        """For a bound that charges an unavailable choice whatever the learner paid.

        `covers_expired` says whether it also covers the rounds whose feedback has not come.
        """
        uncounted = not (covers_expired or self.departures.isdisjoint({"expired", "unanswered"}))
        if self.departures.isdisjoint({"unavailable", "added"}):
            return BEST_FIXED + ", over the rounds that had feedback" * uncounted
        rounds = "the rounds that had feedback and" if uncounted else "the rounds"
        return f"each choice, over {rounds} in which it was available"


@dataclass(frozen=True)
class Guarantee:
    value: float | None  # the most regret, in the user's units, or None if no theorem applies
    kind: Kind = EVERY_RUN
    basis: str = ""  # a sentence: where it comes from, and whether it is proved or only checked
    comparator: str = BEST_FIXED  # what the regret is measured against
    lapse: str | None = None  # why the theorem stopped applying, if it did
    needs_hidden_weights: bool = False  # whether the losses must be set without seeing the weights
    worst: float = math.inf  # the most regret that anyone could have in the rounds that it covers
    rounds: int = 0  # how many those are

    def against(self, worst: float, rounds: int) -> "Guarantee":
        """This guarantee, knowing the worst that could happen in the rounds that it covers."""
        return replace(self, worst=worst, rounds=rounds)

    @property
    def shown(self) -> float | None:
        """The value to print as a guarantee, or None if there is none or it rules nothing out."""
        if self.value is None or (self.value >= self.worst * (1 - 1e-12) and self.value > 0):
            return None
        return float(self.value)

    @property
    def too_short(self) -> str:
        """A sentence if the value rules nothing out, and else nothing."""
        if self.value is None or self.shown is not None:
            return ""
        if not self.worst > 0:
            return "The run is too short for a guarantee."
        needed = self.rounds * (self.value / self.worst) ** 2  # bounds grow about as √rounds
        rounded = max(float(f"{needed:.2g}"), self.rounds + 1)
        return f"The run is too short for a guarantee: one needs about {rounded:,.0f} rounds."

    @property
    def note(self) -> str:
        """Where the bound comes from or why it lapsed, or nothing if there never was one."""
        if self.lapse:
            return f"No theorem applies, as {self.lapse}."
        return "" if self.value is None else self.basis

    def unless(self, departures: Set[str]) -> "Guarantee":
        """This guarantee, or its lapse if any of these happened."""
        reason = next((text for key, text in DEPARTURES.items() if key in departures), None)
        return self if reason is None else replace(self, value=None, lapse=reason)
