"""Find the choices that have stopped answering. They are used only to probe whether they are back.

There are two tests. A *streak* of decisions with no answer, far longer than any of late, makes a
choice a suspect, even if it has all the traffic. That may be only a burst of calls, so a few
decisions go elsewhere, and the suspect is silent if one of those is answered first. A CUSUM test of
a choice's share of missed decisions against the others' share finds one that answers now and then.

Neither holds against a choice what happens to all of them alike.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Flags, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import total
from regretless.games.round import EXPIRED, OVERDUE, Round
from regretless.policies.models.constants import SamplingConstants
from regretless.policies.models.exploration import recheck_rate


@kernel
class Silence(NamedTuple):
    streaks: State  # (d,) its decisions since its last answer
    stalled_at: State  # (d,) once that streak has passed its limit, the number of the next answer
    suspected: State  # (1,) the decisions that suspects have had since the last answer
    longest: State  # (1,) of the recent streaks that ended, or 0 before any answer
    cusums: State  # (d,)
    asked: State  # (d,) its decisions, once answered or missed
    missed: State  # (d,)
    totals: State  # (3,) the sums of those two, and the decisions missed since one was answered
    since: State  # (d,) the round in which it last answered
    returned_at: State  # (d,) the round in which its silence last ended
    rounds: State  # (2,) the answers that have arrived: by now, and by the last decision
    silent: Flags  # (d,) as `find` left them
    constants: SamplingConstants

    def find(self) -> int:
        """Mark the silent coordinates, and count them."""
        count, rounds, threshold = 0, self.rounds[0], self.constants.silence
        for i in range(len(self.silent)):
            stalled = (self.stalled_at[i] > 0.0) & (self.stalled_at[i] <= rounds)
            self.silent[i] = stalled | (self.cusums[i] > threshold)
            count += self.silent[i]
        return count

    def probe_rate(self, i: int) -> float:
        """The probability of using a silent choice. It falls with each probe that is unanswered."""
        rate = recheck_rate(self.constants, self.rounds[0] - self.since[i])
        return rate / math.sqrt(1.0 + self.streaks[i])

    def is_suspect(self, i: int) -> bool:
        return self.stalled_at[i] > self.rounds[0]

    def doubt_rate(self, usual_wait: float) -> float:
        """The probability that a decision leaves out a suspect. It falls while nothing answers.

        It stays high for as long as another choice's answer should take. A wait that is no longer
        than the longest streak does not count, as such answers come in batches.
        """
        if not self.suspected[0]:
            return 0.0
        due = self.constants.inquiry * (1.0 + max(usual_wait - self.longest[0], 0.0))
        return due / (due + self.constants.few + self.suspected[0])

    def dropping_rate(self) -> float:
        """The same for the coordinates of recent decisions, while every decision is dropped."""
        missed = self.totals[2]
        return recheck_rate(self.constants, missed) if missed > self.constants.few else 0.0

    def opened(self, round: Round) -> None:
        """A batch counts as one decision, as no answer could have come during it."""
        if round.repeats[0]:
            return
        self.rounds[1], suspect = self.rounds[0], False
        # Until some answers have had their turn, those that came may be only the sales.
        testing = self.longest[0] > 0.0 and self.totals[0] > self.constants.few
        for i in round.action[: round.size[0]]:
            self.streaks[i] += 1.0
            if testing and self.streaks[i] > _streak_limit(self) and not self.stalled_at[i]:
                self.stalled_at[i] = self.rounds[0] + 1.0
            suspect |= self.is_suspect(i)
        self.suspected[0] += suspect

    def heard(self, round: Round) -> None:
        """An answer has arrived."""
        limit, longest, constants = _streak_limit(self), self.longest[0], self.constants
        if not longest:  # in the end, one choice may get all of a day's decisions
            longest = total(self.streaks) / max(round.size[0], 1)
        longest -= longest / (constants.long + constants.short * longest)  # it outlasts a day
        self.rounds[0] += 1.0
        for i in round.action[: round.size[0]]:
            was_silent = 0.0 < self.stalled_at[i] <= self.rounds[1]
            if self.stalled_at[i]:
                self.returned_at[i] = self.rounds[0]
            longest = max(longest, limit if was_silent else self.streaks[i])
            self.streaks[i], self.stalled_at[i], self.since[i] = 0.0, 0.0, self.rounds[0]
        self.longest[0], self.suspected[0] = max(longest, 1.0), 0.0

    def answered(self, round: Round) -> None:
        """An answer has had its turn."""
        fresh = round.timing[0] != OVERDUE  # or else it was counted as missed
        self.totals[0] += fresh * round.size[0]
        self.totals[2] *= not fresh
        for i in round.action[: round.size[0]]:
            self.asked[i] += fresh
            if self.cusums[i] > 0.0:
                if 0.0 < self.cusums[i] - self.constants.silence <= 1.0:
                    self.returned_at[i] = self.rounds[0]
                self.cusums[i] = max(self.cusums[i] - 1.0, 0.0)

    def miss(self, round: Round) -> None:
        _miss(self, round)

    def in_outage(self, round: Round) -> bool:
        """Whether an answer's choice answers nothing now, or has since recovered.

        One that is silent but answers now and then is unreliable, which its losses should show.
        """
        # A round's timing says how long ago it was decided only if it is overdue.
        found, decided = False, max(self.rounds[0] - round.timing[1], 0.0)
        for i in round.action[: round.size[0]]:
            found |= self.stalled_at[i] > 0.0 or self.returned_at[i] > decided
        return found

    def saved_as(self) -> str:
        return "silence 3"


@jit(inline=True)
def _streak_limit(silence: Silence) -> float:
    return silence.constants.patience * silence.longest[0] + silence.constants.few


@jit
def _miss(silence: Silence, round: Round) -> None:
    totals, ceiling = silence.totals, silence.constants.silence + 2.0  # two answers end a silence
    if round.timing[0] == EXPIRED:  # the user has dropped it, so it no longer waits
        silence.suspected[0] = max(silence.suspected[0] - 1.0, 0.0)
        for i in round.action[: round.size[0]]:
            silence.streaks[i] = max(silence.streaks[i] - 1.0, 0.0)
            silence.stalled_at[i] *= silence.streaks[i] > _streak_limit(silence)
    totals[2] += 1.0
    if totals[2] > silence.constants.few:
        return
    for i in round.action[: round.size[0]]:
        # The alternative is that it answers 1/e times as often as the others: an answer is a nat.
        others = (totals[1] - silence.missed[i]) / (totals[0] - silence.asked[i] + 1.0)
        others = max(others, silence.constants.missing)
        evidence = math.log((1.0 - (1.0 - others) / math.e) / others)
        silence.cusums[i] = min(silence.cusums[i] + evidence, ceiling)
        silence.asked[i] += 1.0
        silence.missed[i] += 1.0
        totals[0] += 1.0
        totals[1] += 1.0


def silence(dimension: int, constants: SamplingConstants) -> Silence:
    each = "streaks", "stalled_at", "cusums", "asked", "missed", "since", "returned_at"
    return Silence(
        **{name: np.zeros(dimension) for name in each},
        **{name: np.zeros(1) for name in ("suspected", "longest")},
        rounds=np.zeros(2),
        totals=np.zeros(3),
        silent=np.zeros(dimension, np.bool_),
        constants=constants,
    )
