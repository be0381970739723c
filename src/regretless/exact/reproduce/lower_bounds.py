"""The lower bounds of Audibert, Bubeck and Lugosi.

Those for every learner are set against the exact value of the game that picks one of each of d/2
pairs. Less feedback cannot lower a value, so that of full information serves for the others too.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from regretless.display.content import Lines, Listing, Series
from regretless.exact.reproduce.claims import Claim, Evidence
from regretless.exact.solve import solve
from regretless.games.adversaries.adversary import Adversary
from regretless.games.adversaries.lower_bounds import (
    AlternatingQuarters,
    CloseQuarters,
    HiddenPairs,
)
from regretless.recipes.catalogue import build
from regretless.runs.replay import replay
from regretless.runs.simulate import simulate

_DIMENSIONS, _ROUNDS = (2, 4, 6), 36  # the bounds are stated for n ≥ d²
_GAMES = 100
_LEEWAY = 0.25  # on a fitted exponent: half the distance between the orders in question
_ORDERS = {0.5: "√(dn)", 1.0: "d √n", 1.5: "d^1.5 √n"}
#: By adversary: its name, and the constant and the power of d with more and with less feedback.
_FLOORS = {"linf": ("L∞", (0.008, 1.0), (0.01, 1.5)), "l2": ("L2", (0.05, 0.5), (0.05, 1.0))}


def _exponent(sizes: Sequence[float], regrets: Sequence[float] | np.ndarray) -> float:
    return float(np.polyfit(np.log(sizes), np.log(regrets), 1)[0])


def value_of_pairs(d: int, n: int, adversary: str) -> float:
    return float(solve(HiddenPairs(d).actions, n, adversary=adversary).value)


def every_learner(value: Callable[[int, int, str], float] = value_of_pairs) -> Evidence:
    claims, sizes = [], np.array(_DIMENSIONS)
    rows: list[Sequence[object]] = []
    for adversary, (name, informed, bandit) in _FLOORS.items():
        values = np.array([value(d, _ROUNDS, adversary) for d in _DIMENSIONS])
        floors = [constant * sizes**power * _ROUNDS**0.5 for constant, power in (informed, bandit)]
        rows += zip([name] * len(sizes), _DIMENSIONS, values, *floors, strict=True)
        games = f"Full information and semi-bandit, {name}", f"Bandit, {name}"
        for game, (constant, power), floor in zip(games, (informed, bandit), floors, strict=True):
            claims.append(
                Claim(
                    f"{game}: every learner can be made to suffer {constant} {_ORDERS[power]}.",
                    f"the value with full information is {(values / floor).min():.3g} times that "
                    f"or more, for d up to {_DIMENSIONS[-1]} and n = {_ROUNDS}",
                    bool((values >= floor).all()),
                )
            )
        in_d = _exponent(_DIMENSIONS, values)
        in_n = _exponent((_ROUNDS, 2 * _ROUNDS), (values[1], value(4, 2 * _ROUNDS, adversary)))
        # Until this d, the bandit's floor is below what full information already forces.
        overtakes = _DIMENSIONS[-1] * (values[-1] / floors[1][-1]) ** 2
        claims += [
            Claim(
                f"Full information, {name}: that value grows as {_ORDERS[informed[1]]}.",
                f"fitted d^{in_d:.2f} n^{in_n:.2f}, each allowed to be {_LEEWAY} off",
                abs(in_d - informed[1]) < _LEEWAY and abs(in_n - 0.5) < _LEEWAY,
            ),
            Claim(
                f"Bandit, {name}: it grows as {_ORDERS[bandit[1]]}, which is √d times faster.",
                f"the bound passes the value with full information only near d = {overtakes:.0f}, "
                "and a bandit game can be solved only for d = 2",
                None,
            ),
        ]
    header = ("adversary", "d", "exact value", "lower bound", "that for bandits")
    return Evidence(claims, [Listing(f"Pairs with full information, n = {_ROUNDS}", header, rows)])


def pairs_in_play(adversary: Callable[[int, str, str], Adversary] = HiddenPairs) -> Evidence:
    """The paper's own adversary must force the bounds too, and not only the optimal one."""
    d, shares = _DIMENSIONS[1], []
    for norm, (_, (constant, power), _) in _FLOORS.items():
        row = simulate("linexp", adversary(d, "full", norm), _ROUNDS, _GAMES, workers=1).rows[0]
        shares.append((row.ci_low or 0.0) / (constant * d**power * _ROUNDS**0.5))
    claim = Claim(
        "Hidden pairs of coins force the bounds for full information on LinExp.",
        f"{shares[0]:.3g} times the bound under L∞ and {shares[1]:.3g} times under L2, over "
        f"{_GAMES} games with d = {d} and n = {_ROUNDS}",
        min(shares) >= 1,
    )
    return Evidence([claim])


Opponents = Callable[[int, float], Sequence[Adversary]]  # from d and the learner's rate


def _both_quarters(d: int, rate: float) -> Sequence[Adversary]:
    return AlternatingQuarters(d), CloseQuarters(d, rate)


def _worst(learner: str, d: int, rate: float, opponents: Opponents) -> float:
    return max(
        replay(build(learner, opponent.actions, rate=rate), opponent.losses(d * d)).regret
        for opponent in opponents(d, rate)
    )


def _exp2_at_its_best(d: int, opponents: Opponents) -> float:
    def regret(log_rate: float) -> float:
        return _worst("exp2", d, math.exp(log_rate), opponents)

    return float(minimize_scalar(regret, bounds=(-2 * math.log(d), 0), method="bounded").fun)


def exp2_is_not_minimax(
    opponents: Opponents = _both_quarters, linexp_rate: float = math.sqrt(2)
) -> Evidence:
    """`linexp_rate` is divided by √n, which is d."""
    sizes = [16, 32, 64]
    d = np.array(sizes)
    exp2 = np.array([_exp2_at_its_best(size, opponents) for size in sizes]) / d
    linexp = np.array([_worst("linexp", s, linexp_rate / s, _both_quarters) for s in sizes]) / d
    constant = (exp2 / d**1.5).min()
    claims = [
        Claim(
            "At any rate, Exp2 can be made to suffer 0.02 d^1.5 √n.",
            f"{constant:.4f} d^1.5 √n at its best rate; fitted d^{_exponent(sizes, exp2):.2f}",
            bool(constant >= 0.02),
        ),
        Claim(
            "LinExp stays within d √(2n) there.",
            f"{(linexp / d).max():.4f} d √n; fitted d^{_exponent(sizes, linexp):.2f}",
            bool((linexp <= d * math.sqrt(2)).all()),
        ),
    ]
    series = [Series("Exp2 at its best rate", d, exp2), Series("LinExp", d, linexp)]
    rows = list(zip(sizes, (d * d).tolist(), exp2 * d, linexp * d, strict=True))
    listing = Listing(
        "Regret against the worse of two adversaries", ("d", "n", "Exp2", "LinExp"), rows
    )
    chart = Lines("Exp2 against LinExp, at n = d²", "d", "regret / √n", series, True, True)
    return Evidence(claims, [listing], [chart])


def alternating_quarters(adversary: Callable[[int], Adversary] = AlternatingQuarters) -> Evidence:
    d, n, errors = 16, 256, []
    for rate in 0.01, 0.1, 1.0:
        opponent = adversary(d)
        regret = replay(build("exp2", opponent.actions, rate=rate), opponent.losses(n)).regret
        errors.append(abs(regret / (n * d / 16 * math.tanh(rate * d / 8)) - 1))
    claim = Claim(
        "Against alternating quarters, Exp2's regret is (nd/16) tanh(ηd/8).",
        f"equal to {max(errors):.0e}, at three rates with d = {d} and n = {n}",
        max(errors) < 1e-9,
    )
    return Evidence([claim])


EXPERIMENTS = (every_learner, pairs_in_play, alternating_quarters, exp2_is_not_minimax)
