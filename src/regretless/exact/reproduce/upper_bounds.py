"""The upper bounds of Audibert, Bubeck and Lugosi, on the set that picks one of each of d/2 pairs.

Each game is long enough that a learner which learnt nothing would have twice the regret allowed.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from regretless.base.arrays import Floats
from regretless.display.content import Listing
from regretless.exact.reproduce.claims import Claim, Evidence
from regretless.games.adversaries.lower_bounds import HiddenPairs
from regretless.games.feedback import Feedback
from regretless.policies.combinatorial.cleb import Cleb, LinExp, LinPoly
from regretless.policies.combinatorial.tuned import TunedLearner
from regretless.recipes.catalogue import build
from regretless.runs.replay import replay
from regretless.shell.learner import Learner

_DIMENSIONS = (4, 8)
_SHORTEST, _SEEDS, _ROUNDS_A_TABLE = 4096, 8, 32_768  # a longer game gets fewer seeds
_FEEDBACKS = {"full": "Full information", "semi": "Semi-bandit", "bandit": "Bandit"}


@dataclass(frozen=True)
class _Bound:
    feedback: Feedback
    adversary: str
    learner: str
    formula: str
    factor: Callable[[int], float]  # of d, to be multiplied by √n

    @property
    def game(self) -> str:
        return f"{_FEEDBACKS[self.feedback]}, {'L2' if self.adversary == 'l2' else 'L∞'}"

    def largest_loss(self, d: int) -> float:
        return 2 / d if self.adversary == "l2" else 1.0

    def idle_a_round(self, d: int) -> float:
        """The regret of uniform play, if the same member of each pair always loses."""
        return d / 4 * self.largest_loss(d)

    def horizon(self, d: int) -> int:
        return max(_SHORTEST, round((2 * self.factor(d) / self.idle_a_round(d)) ** 2))


_LINF = "d √(2n)", lambda d: d * math.sqrt(2)
_L2 = "√(2edn log(ed))", lambda d: math.sqrt(2 * math.e * d * (1 + math.log(d)))
_STEEPER = "d^1.5 √(2n)", lambda d: d**1.5 * math.sqrt(2)
_BOUNDS = (
    _Bound("full", "linf", "LinExp", *_LINF),
    _Bound("semi", "linf", "LinExp", *_LINF),
    _Bound("full", "l2", "LinExp", *_L2),
    _Bound("semi", "l2", "LinPoly", *_L2),
    _Bound("bandit", "linf", "Exp2", "2 d^2.5 √(2n)", lambda d: 2 * d**2.5 * math.sqrt(2)),
    _Bound("bandit", "l2", "Exp2", *_STEEPER),
    _Bound("full", "l2", "Exp2", "√(2dn)", lambda d: math.sqrt(2 * d)),
    _Bound("full", "linf", "Exp2", *_STEEPER),
)


def _tables(coins: HiddenPairs, n: int, largest: float) -> list[Floats]:
    """One for a learner that is too slow, one for one too quick, and the lower bound's coins."""
    steady, pairs = np.tile([0.0, largest], (n, 1)), coins.actions.max_size
    alternating = np.resize([0.0, largest, largest, 0.0], (n, 2))
    alternating[0] /= 2
    return [np.tile(steady, pairs), np.tile(alternating, pairs), coins.losses(n, seed=0)]


def _worst_mean(bound: _Bound, d: int, rate: float | None) -> tuple[float, float | None]:
    """The mean regret on the worst table, and the learner's own bound."""
    n, coins = bound.horizon(d), HiddenPairs(d, bound.feedback, bound.adversary)
    make = functools.partial(
        build, horizon=n, feedback=bound.feedback, adversary=bound.adversary, rate=rate
    )
    seeds = 1 if bound.feedback == "full" else max(1, min(_SEEDS, _ROUNDS_A_TABLE // n))
    runs = [
        [replay(make(bound.learner, coins.actions, seed=s), table) for s in range(seeds)]
        for table in _tables(coins, n, bound.largest_loss(d))
    ]
    return max(sum(run.regret for run in own) / seeds for own in runs), runs[0][0].bound


def table_of_bounds(rate: float | None = None) -> Evidence:
    claims, rows = [], []
    for bound in _BOUNDS:
        holds = True
        for d in _DIMENSIONS:
            n, (regret, ours) = bound.horizon(d), _worst_mean(bound, d, rate)
            allowed, idle = bound.factor(d) * math.sqrt(n), bound.idle_a_round(d) * n
            holds &= regret <= allowed
            rows.append((bound.game, bound.learner, d, n, regret, ours, allowed, idle))
        figure = (
            f"{regret:,.1f} at d = {d} and n = {n:,}, where {allowed:,.0f} is allowed and not "
            f"learning costs {idle:,.0f}"
        )
        text = f"{bound.game}: the regret of {bound.learner} is at most {bound.formula}."
        claims.append(Claim(text, figure, holds))
    header = ("game", "learner", "d", "n", "regret", "our bound", "the paper's", "not learning")
    return Evidence(claims, [Listing("Mean regret on the worst of three tables", header, rows)])


def _steady_weight(learner: str, rate: float, rounds: int) -> float:
    """By the paper's definitions, the weight of a pair's member that has lost 1 in each round."""
    if learner != "LinPoly":
        return 1 / (1 + math.exp(rate * rounds))
    # With q = 2, w^-½ is larger by rate x loss for that member than for the other.
    return float(brentq(lambda w: w**-0.5 - (1 - w) ** -0.5 - rate * rounds, 1e-12, 0.5))


def learning_rates(make: Callable[..., Learner] = build) -> Evidence:
    """The paper's bounds are so loose that ten times the right rate stays within them."""
    claims, d = [], _DIMENSIONS[0]
    for name in "LinExp", "LinPoly", "Exp2":
        ratios = []
        for bound in (one for one in _BOUNDS if one.learner == name):
            game = {"feedback": bound.feedback, "adversary": bound.adversary}
            at = functools.partial(make, name, HiddenPairs(d).actions, horizon=10**6, **game)
            tuned = at()
            nearby = [at(rate=_rate_of(tuned) * factor).bound for factor in (0.9, 1.1)]
            ratios += [(other or 0.0) / (tuned.bound or math.inf) for other in nearby]
        learner = make(name, HiddenPairs(d).actions, horizon=_SHORTEST)
        weight = replay(learner, np.tile([0.0, 1.0], (50, d // 2))).weights[1]
        error = abs(weight - _steady_weight(name, _rate_of(learner), 50))
        claims += [
            Claim(
                f"{name} is tuned to the rate that minimises its bound.",
                f"a rate that is 10% off gives {min(ratios):.4f} times the bound or more",
                min(ratios) > 1,
            ),
            Claim(
                f"{name} takes the paper's step, at that rate.",
                f"after 50 rounds its weights differ from the definition's by {error:.0e}",
                bool(error < 1e-8),
            ),
        ]
    return Evidence(claims)


def _rate_of(learner: Learner) -> float:
    assert isinstance(learner, Cleb | TunedLearner)
    return learner.rate


def general_theorem(bound: Callable[[Cleb], float | None] = lambda c: c.general_bound) -> Evidence:
    coins, shares = HiddenPairs(4), []
    for table in _tables(coins, 400, 1.0):
        for make in LinExp, LinPoly:
            for rate in 0.01, 0.1, 1.0:
                learner = make(coins.actions, rate=rate, loss_range=(0, 1))
                shares.append(replay(learner, table).regret / (bound(learner) or math.nan))
    claim = Claim(
        "CLEB's regret is at most the set's diameter plus the local norms of the losses.",
        f"it reaches {max(shares):.3f} times that, over {len(shares)} runs of LinExp and LinPoly",
        all(share <= 1 for share in shares),
    )
    return Evidence([claim])


EXPERIMENTS = (table_of_bounds, learning_rates, general_theorem)
