"""The exactly minimax learner.

Sort the experts best first, with n rounds left. Let x be the gap from the first to the second, y
from the second to the third, and i = x + 2y. With F and D as in `walk.Cursor`, the potential is
Φ_n = F_n(x) + F_n(i)/3, and with a = D(x) and b = D(i)/3 the weights by rank are
(1 - a - b, a - b, 2b). No loss vector raises regret + Φ. Two experts have no b, and no bump in F.
Real gaps take the average of `rounding`, written out here for speed. See docs/proofs/theory.md.
"""

from typing import NamedTuple

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel
from regretless.base.numerics import add_to_gaps
from regretless.contracts.policy import Rule
from regretless.games.actions.experts import Actions, Experts
from regretless.games.feedback import Feedback
from regretless.games.limits import Norm
from regretless.shell.learner import UNIT_RANGE, Learner, Range
from regretless.shell.recipe import Recipe, textbook
from regretless.solver.closed_form import game_value, stopped_decay, stopped_value
from regretless.solver.rounding import split
from regretless.solver.walk import Cursor, cursor

CLOSED_FORM_BASIS = "The minimax bound for up to three experts is proved (docs/proofs/theory.md)."


@jit(inline=True)
def _trailing(gaps: Floats) -> tuple[float, float]:
    """The second and third gaps, upwards. An expert that is not there is infinitely far behind."""
    second = gaps[1] if len(gaps) > 1 else np.inf
    third = gaps[2] if len(gaps) > 2 else np.inf
    low, high = min(gaps[0], second), max(gaps[0], second)
    return max(low, min(high, third)), max(high, third)


@jit(inline=True)
def _mean_over_x(table: Floats, at: int, up: float) -> float:
    return table[at] + up * (table[at + 1] - table[at])


@jit(inline=True)
def _mean_over_i(table: Floats, at: int, second_up: float, third_up: float) -> float:
    """Rounding up the second gap takes 1 from i, and rounding up the third adds 2."""
    both = min(second_up, third_up)
    return (
        (1.0 - max(second_up, third_up)) * table[at]
        + (second_up - both) * table[max(at - 1, 0)]
        + both * table[at + 1]
        + (third_up - both) * table[at + 2]
    )


@jit(inline=True)
def _share_out(gaps: Floats, middle: float, last: float, a: float, b: float, out: Floats) -> None:
    """Experts that tie get the very same number, whatever rounding did to a and b."""
    b = max(b, 0.0)
    a = max(a, b)
    if last == 0.0:
        a, b = 0.5, 1 / 6
    behind = 2.0 * b
    between = behind if middle == last else a - b
    ahead = 0.5 - b if middle == 0.0 else 1.0 - between - behind
    for k in range(len(gaps)):
        out[k] = ahead if gaps[k] == 0.0 else between if gaps[k] == middle else behind


@kernel
class ClosedForm(NamedTuple):
    gaps: State  # (K,) in units of the range
    rounds: State  # (1,) int64
    near: Cursor  # follows x
    far: Cursor  # follows i
    horizon: int
    low: float
    width: float

    def potential(self, out: Floats) -> float:
        """Write the weights, and return Φ in the user's units."""
        n = min(max(self.horizon - 1 - self.rounds[0], 0), self.horizon)
        middle, last = _trailing(self.gaps)
        x, second_up = split(middle)
        at = x - self.near.cover(n, x)
        a = _mean_over_x(self.near.slopes, at, second_up)
        level, b = _mean_over_x(self.near.levels, at, second_up), 0.0
        if len(self.gaps) == 3:
            third, third_up = split(last)
            i = 2 * third - x
            at = i - self.far.cover(n, max(i - 1, 0))
            b = _mean_over_i(self.far.slopes, at, second_up, third_up) * (1 / 3)
            level += _mean_over_i(self.far.levels, at, second_up, third_up) * (1 / 3)
        _share_out(self.gaps, middle, last, a, b, out)
        return level * self.width

    def plan(self, out: Floats, rounds: float) -> float:
        """For a guard, as `HingeRule.plan`. `rounds` is always 1: see `affordable`."""
        return self.potential(out)

    def affordable(self, rise: float) -> float:
        """For a guard: its weights are cheap, and hold for one round."""
        return 1.0

    def advance(self, losses: Floats) -> float:
        """Take a round's losses, and return the rise of the best total, less `low`."""
        self.rounds[0] += 1
        return add_to_gaps(self.gaps, losses, 1.0 / self.width, self.low) * self.width

    def weights(self, out: Floats) -> None:
        self.potential(out)

    def update(self, losses: Floats, played: Floats) -> None:
        self.advance(losses)

    def jump(self, rounds: int, gaps: Floats) -> None:
        self.rounds[0] = rounds
        for k in range(len(gaps)):
            self.gaps[k] = gaps[k] / self.width


def closed_form(experts: int, horizon: int, low: float, width: float) -> ClosedForm:
    bump = 0.25 if experts == 3 else 0.0
    gaps, rounds = np.zeros(experts), np.zeros(1, np.int64)
    return ClosedForm(gaps, rounds, cursor(bump), cursor(bump), horizon, low, width)


@kernel
class RandomStop(NamedTuple):
    """The same weights with D(z) = ξ^z / 2, which does not depend on the round."""

    gaps: State  # (K,) in units of the range
    slopes: Floats  # (4,) ξ^z / 2 for z = -1 to 2
    decay: float  # ξ
    low: float
    width: float

    def weights(self, out: Floats) -> None:
        middle, last = _trailing(self.gaps)
        (x, second_up), (third, third_up) = split(middle), split(last)
        a = self.decay ** float(x) * _mean_over_x(self.slopes, 1, second_up)
        b = self.decay ** float(2 * third - x) * _mean_over_i(self.slopes, 1, second_up, third_up)
        _share_out(self.gaps, middle, last, a * (len(out) > 1), b / 3 * (len(out) > 2), out)

    def update(self, losses: Floats, played: Floats) -> None:
        add_to_gaps(self.gaps, losses, 1.0 / self.width, self.low)

    def jump(self, rounds: int, gaps: Floats) -> None:
        for k in range(len(gaps)):
            self.gaps[k] = gaps[k] / self.width


def random_stop(experts: int, stop_probability: float, low: float, width: float) -> RandomStop:
    decay = stopped_decay(stop_probability)
    return RandomStop(np.zeros(experts), decay ** np.arange(-1.0, 3.0) / 2, decay, low, width)


class Minimax(Learner):
    """The learner whose worst case is the value of the game: no learner can guarantee less.

    Give a `horizon`, or a `stop_probability` with which the game ends before each round; the bound
    is then a mean over stopping times. Up to three experts take constant time and memory a round.
    More are played from a solved table, which limits the horizon. So are small action sets, and
    two arms with bandit feedback, whose bound is within twice `tolerance` of the value.

    >>> learner = Minimax(3, horizon=5)
    >>> learner.update([0, 1, 1])
    >>> (learner.weights() * 24).round(9), learner.bound
    (array([14.,  5.,  5.]), 1.25)

    It spends its whole guarantee even on easy data. `auto` keeps the guarantee and does not.
    """

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        stop_probability: float | None = None,
        loss_range: Range | None = None,
        feedback: Feedback = "full",
        adversary: Norm = "linf",
        tolerance: float | None = None,
        seed: int | None = None,
    ) -> None:
        if (horizon is None) == (stop_probability is None):
            raise InputError(
                "Minimax needs either a horizon (--horizon) or a stop_probability; auto needs "
                "neither"
            )
        loss_range = UNIT_RANGE if loss_range is None else loss_range
        super().__init__(
            actions,
            feedback=feedback,
            horizon=horizon,
            loss_range=loss_range,
            adversary=adversary,
            seed=seed,
        )
        experts = self.actions
        if feedback != "full":
            from regretless.policies.combinatorial.solved_arms import solved_arms

            policy, self._value, self.basis = solved_arms(self.limits, self.horizon, tolerance)
            self._play(policy)
            return
        if tolerance is not None:
            raise InputError("Minimax takes a tolerance only with bandit feedback")
        if not isinstance(experts, Experts):
            from regretless.policies.combinatorial.solved_set import solved_set

            on_set, self._value, self.basis = solved_set(self.limits, self.horizon)
            self._start(on_set, on_set.sampler)
            return
        if stop_probability is not None:
            stop_probability = checks.real(
                "stop_probability", stop_probability, 1e-15, 1, ends="[)"
            )
        rule, self._value, self.basis = _best_rule(
            experts.dimension, self.horizon, stop_probability, self.limits.low, self.limits.width
        )
        # A solved game's play between whole gaps is a mixture that depends on the history.
        solved = experts.dimension > 3
        played = textbook(self.problem, rule)
        self._play(Recipe(played, stop_probability=stop_probability, whole_gaps_only=solved))

    def _bound(self) -> float:
        return self._value * self.limits.width


def _best_rule(
    experts: int, horizon: int | None, stop_probability: float | None, low: float, width: float
) -> tuple[Rule, float, str]:
    if experts > 3:
        from regretless.policies.experts.solved import solved_rule

        return solved_rule(experts, horizon, stop_probability, width)
    if stop_probability is not None:
        rule = random_stop(experts, stop_probability, low, width)
        return rule, stopped_value(experts, stop_probability), CLOSED_FORM_BASIS
    assert horizon is not None
    return (
        closed_form(experts, horizon, low, width),
        game_value(experts, horizon),
        CLOSED_FORM_BASIS,
    )
