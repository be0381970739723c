"""What `auto` plays when only an action's total loss is seen."""

import contextlib
from typing import Any

import numpy as np

from regretless.base.arrays import Flags
from regretless.base.errors import InputError
from regretless.base.jit import call
from regretless.games.actions.experts import Actions, Experts
from regretless.learners import steps
from regretless.learners.combinatorial import fallback
from regretless.learners.combinatorial.closures import bar, check_playable, settle_on
from regretless.learners.combinatorial.exp2 import Exp2
from regretless.learners.combinatorial.ftpl import FTPL
from regretless.learners.combinatorial.leaders import TunedLearner
from regretless.learners.combinatorial.scrible import Scrible
from regretless.learners.combinatorial.thompson import POOL, fill_pool, imagine, thompson
from regretless.learners.learner import Learner, Range

_MOST_FOR_EXP2 = 256  # coordinates. Past this, its d³ a round is slow and Scrible goes first.


class BanditAuto(Learner):
    """Thompson sampling on a linear model of the totals, which forgets and restarts on a change.

    It needs no range, horizon or scale, and by itself it has no guarantee. Given a `loss_range`, it
    lets `Exp2`, `Scrible` or `FTPL` play one round in 32, and hands over for good if that one does
    clearly better. Its mean regret is then within about 7 times its anytime bound. A graph with
    cycles has no bound either way. docs/bounds-sampling.md has more.

    >>> import regretless as rl
    >>> run = rl.replay(BanditAuto(rl.Subsets(4, 2), seed=0), [[30, 10, 40, 20]] * 300)
    >>> run.weights, run.bound
    (array([0., 1., 0., 1.]), None)
    """

    symmetric = False
    bound_basis = "The bound is proved: a tuned learner takes over if it does clearly better."

    def __init__(
        self,
        actions: Actions,
        horizon: int | None = None,
        *,
        loss_range: Range | None = None,
        adversary: str = "linf",
        seed: int | None = None,
    ) -> None:
        super().__init__(
            actions,
            feedback="bandit",
            horizon=horizon,
            loss_range=loss_range,
            adversary=adversary,
            seed=seed,
        )
        rule = self._thompson = thompson(self.actions, self._random)
        self._reserve = self._first_reserve(loss_range, adversary)
        if self._reserve is None:
            self._start(rule, rule.pool, rule.receipt, 1)
        else:
            parts = fallback.backed(rule, rule.pool, rule.receipt, self._reserve)
            self._backed, self.exact_mean = parts[0], self._reserve.exact_mean
            self._start(*parts, self.actions.dimension + 2)

    def _first_reserve(self, loss_range: Range | None, adversary: str) -> TunedLearner | None:
        """The first that can play this set with a guarantee."""
        actions = self.actions
        if loss_range is None or actions.least_loss == 0:
            return None
        makers: list[Any] = [Exp2, Scrible, FTPL]
        if actions.dimension > _MOST_FOR_EXP2 or isinstance(actions, Experts):
            makers = [Scrible, Exp2, FTPL]
        for make in makers:
            with contextlib.suppress(InputError):
                return make(actions, loss_range=loss_range, feedback="bandit", adversary=adversary)
        return None

    def _bound(self) -> float | None:
        if self._reserve is None:
            return None
        rounds = self.horizon or self.rounds
        return fallback.backed_bound(self._backed.referee, self._reserve, rounds)

    def reseed(self, seed: int | None) -> None:
        with self.lock:
            super().reseed(seed)
            if not self.rounds:
                fill_pool(self._thompson.pool, self.actions, self._random)
                call(steps.start, self.player)

    def _choose_among(self, available: Flags) -> None:
        """The best open action for a fresh draw from the belief. Given that draw, it is certain."""
        if available.all():
            super()._choose_among(available)
            return
        check_playable(self.actions, available)
        rule, draw = self._thompson, self.player.draw
        call(imagine, rule)
        guess = np.maximum(rule.guess, self.actions.least_loss)
        bar(guess, ~available)
        settle_on(draw, self.actions.best(guess))
        draw.header[0] = self.rounds
        draw.ticket[-1] = self.rounds % POOL
        self.bound_lapse = "some choices were not always available"

    def _take_notes(self, notes: dict[str, Any]) -> None:
        super()._take_notes(notes)
        members, sizes, _ = self._thompson.pool
        if not (
            0 <= members.min() <= members.max() < self.actions.dimension
            and 0 <= sizes.min() <= sizes.max() <= self.actions.most_ones
        ):
            raise InputError("the pool does not hold actions of this set")
        if self._reserve is not None:
            self._reserve.resume()
            self._backed.weighed_at[:] = self._backed.reserve_rounds


def bandit_auto(
    actions: Actions,
    horizon: int | None = None,
    loss_range: Range | None = None,
    adversary: str = "linf",
    seed: int | None = None,
) -> BanditAuto:
    return BanditAuto(actions, horizon, loss_range=loss_range, adversary=adversary, seed=seed)
