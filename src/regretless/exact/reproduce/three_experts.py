"""The theorems and constants of Abbasi-Yadkori, Bartlett and Gabillon about three experts.

Theorems 1 and 2 allow 12 log²(T+1), which is more than the whole value until T nears 10^8. So they
are checked from there on, by closed forms that are themselves checked on short games.
"""

import math
from collections.abc import Callable

import numpy as np

from regretless.display.content import Lines, Listing, Series
from regretless.exact import paper
from regretless.exact.audit import audit
from regretless.exact.reproduce.claims import Claim, Evidence
from regretless.exact.solve import solve
from regretless.games.adversaries.adversary import Adversary
from regretless.games.adversaries.ranks import CombAdversary
from regretless.policies.experts.comb import Comb
from regretless.policies.experts.hedge import Hedge
from regretless.policies.experts.minimax import Minimax
from regretless.runs.replay import replay
from regretless.runs.simulate import simulate
from regretless.shell.learner import Learner
from regretless.solver.closed_form import comb_value, game_value, stopped_value
from regretless.solver.game import Game
from regretless.solver.induction import induct
from regretless.solver.walk import mass

Maker = Callable[[int, int], Learner]  # from the number of experts and the horizon

_SHORT = (4, 10, 20, 40, 100, 300)
_ALL = (*_SHORT, 10**4, 10**6, 10**8, 10**9)
_LONG = 10**6
_DEALT, _GAMES = 100, 2000  # rounds and games, from which a forced regret is estimated
_PLAYED = 20_000  # rounds, over which Theorem 3 allows a regret of under a fifth of them


def _log_square(horizon: int) -> float:
    return math.log(horizon + 1) ** 2


def _binomial_expression(horizon: int) -> float:
    """C(T + 2, T/2 + 1) (T/2 + 1) / (3 x 2^T), for even T."""
    return 4 * mass(horizon + 2, 0) * (horizon // 2 + 1) / 3


def _beside_the_allowance(gaps: dict[int, float]) -> str:
    last = _ALL[-1]
    return (
        f"{max(gap / _log_square(t) for t, gap in gaps.items()):.2g} in place of 12 will do. At "
        f"T = {last:,} the gap is {gaps[last]:.2g}, the allowance {12 * _log_square(last):,.0f} "
        f"and V_T {game_value(3, last):,.0f}"
    )


def value(formula: Callable[[int, int], float] = game_value) -> Evidence:
    error = max(abs(induct(Game(3, t), 0.0, 1).upper - formula(3, t)) for t in _SHORT)
    ratio = formula(3, _LONG) / math.sqrt(8 * _LONG / 9 / math.pi)
    gaps = {t: abs(formula(3, t) - _binomial_expression(t)) for t in _ALL}
    later = max(abs(formula(3, t + 1) - _binomial_expression(t)) for t in _SHORT)
    claims = [
        Claim(
            "Our closed form for V_T is exact.",
            f"backward induction agrees to {error:.0e}, up to T = {_SHORT[-1]}",
            error < 1e-9,
        ),
        Claim(
            "V_T grows as √(8T/9π).",
            f"their ratio is {ratio:.7f} at T = {_LONG:,}",
            abs(ratio - 1) < 1e-5,
        ),
        Claim(
            "Theorem 2: V_T is within 12 log²(T+1) of a binomial expression.",
            f"{_beside_the_allowance(gaps)}. The expression is V_(T+1), to {later:.0e}",
            all(gap <= 12 * _log_square(t) for t, gap in gaps.items()),
        ),
    ]
    rounds = np.arange(1, 61)
    series = [
        Series("V_T", rounds, np.array([formula(3, t) for t in rounds.tolist()]), "dots"),
        Series("√(8T/9π)", rounds, np.sqrt(8 * rounds / 9 / np.pi)),
        Series("Hedge's bound", rounds, np.sqrt(rounds * np.log(3) / 2), "dashed"),
    ]
    return Evidence(claims, charts=[Lines("The value for three experts", "T", "regret", series)])


def comb_adversary(forced: Callable[[int, int, int], float] = comb_value) -> Evidence:
    played = paper.Strategy(paper.COMB)
    error = max(abs(forced(t, 0, 0) - played.value((0, 0), t)) for t in range(1, 31))
    gaps = {t: game_value(3, t) - forced(t, 0, 0) for t in _ALL}
    claims = [
        Claim(
            "Our closed form for what the COMB adversary forces is exact.",
            f"the paper's process differs by {error:.1g}, up to T = 30",
            error < 1e-9,
        ),
        Claim(
            "Theorem 1: the COMB adversary forces at least V_T - 12 log²(T+1).",
            _beside_the_allowance(gaps),
            all(gap <= 12 * _log_square(t) for t, gap in gaps.items()),
        ),
    ]
    digits = np.log10(_ALL)
    series = [
        Series("V_T", digits, np.array([game_value(3, t) for t in _ALL])),
        Series("12 log²(T+1)", digits, np.array([12 * _log_square(t) for t in _ALL]), "dashed"),
        Series("V_T less what COMB forces", digits, np.array(list(gaps.values()))),
    ]
    chart = Lines("Where Theorem 1 says something", "log₁₀ T", "regret", series, log_y=True)
    return Evidence(claims, charts=[chart])


def comb_in_play(adversary: Callable[[int], Adversary] = CombAdversary) -> Evidence:
    """A closed form says nothing of the adversary that `simulate` plays, so play that too."""
    row = simulate("minimax", adversary(3), _DEALT, _GAMES, workers=1).rows[0]
    exact, error = comb_value(_DEALT, 0, 0), row.standard_error or 0.0
    claim = Claim(
        "Our COMB adversary forces that regret when it is played.",
        f"{row.mean_regret:.4f} ± {error:.4f} over {_GAMES:,} games of {_DEALT} rounds against "
        f"Minimax, where the closed form gives {exact:.4f}",
        abs(row.mean_regret - exact) <= 4 * error < 0.01 * exact,
    )
    return Evidence([claim])


def learners(comb: Maker = Comb, minimax: Maker = Minimax) -> Evidence:
    values = np.array([game_value(3, t) for t in _SHORT])
    worst = [
        np.array([audit(make(3, t)).regret for t in _SHORT]) for make in (minimax, comb, Hedge)
    ]
    error = np.abs(worst[0] - values).max()
    factors = (worst[1] - values) / [_log_square(t) for t in _SHORT]
    tables = [
        np.resize(rows, (_PLAYED, 3)) for rows in ([0.0, 1, 1], [1.0, 1, 0], [1.0, 0, 1, 0, 1, 1])
    ]
    tables.append(CombAdversary(3).losses(_PLAYED, seed=0))
    played = max(replay(comb(3, _PLAYED), table).regret for table in tables)
    allowed = game_value(3, _PLAYED) + 36 * _log_square(_PLAYED)
    claims = [
        Claim(
            "Theorem 3: the COMB learner's worst case exceeds V_T by a bounded multiple of "
            "log²(T+1).",
            f"the multiple goes from {factors[0]:.3g} at T = {_SHORT[0]} to {factors[-1]:.3g} at "
            f"T = {_SHORT[-1]}, where 36 is allowed. It must fall all the way",
            bool(factors[0] <= 36 and (np.diff(factors) < 0).all()),
        ),
        Claim(
            "Theorem 3: its regret is at most V_T + 36 log²(T+1) in a long game.",
            f"{played:,.1f} on the worst of {len(tables)} tables of {_PLAYED:,} rounds, where "
            f"{allowed:,.0f} is allowed and not learning costs {2 * _PLAYED / 3:,.0f}",
            played <= allowed,
        ),
        Claim("Our Minimax learner's worst case is V_T.", f"equal to {error:.0e}", error < 1e-9),
    ]
    header = ("T", "COMB forces", "V_T", "Minimax", "COMB learner", "Hedge")
    rows = list(zip(_SHORT, (comb_value(t, 0, 0) for t in _SHORT), values, *worst, strict=True))
    return Evidence(claims, [Listing("Exact worst cases over 0/1 losses", header, rows)])


def constants(
    stopped: Callable[[int, float], float] = stopped_value, hedge: Maker = Hedge
) -> Evidence:
    ratio = game_value(3, _LONG) / stopped(3, 1 / _LONG)
    claims = [
        Claim(
            "The value over T rounds is 2/√π times that of a game that stops with chance 1/T.",
            f"{ratio:.6f} at T = {_LONG:,}, against {2 / math.sqrt(math.pi):.6f}",
            math.isclose(ratio, 2 / math.sqrt(math.pi), rel_tol=1e-4),
        )
    ]
    for experts, percent in ((2, 47), (3, 39)):
        bound = (hedge(experts, _LONG).bound or math.nan) / game_value(experts, _LONG) - 1
        audited = audit(hedge(experts, 300)).regret / game_value(experts, 300) - 1
        claims.append(
            Claim(
                f"With {experts} experts, Hedge is {percent}% above the value.",
                f"its bound is {bound:.1%} above; its exact worst case at T = 300, {audited:.1%}",
                abs(100 * bound - percent) < 1 and 0.8 * bound < audited <= bound,
            )
        )
    return Evidence(claims)


def five_experts(rival: str = "best") -> Evidence:
    horizons = (5, 20, 60)
    comb, best = ([solve(5, t, adversary=name) for t in horizons] for name in ("comb", rival))
    rows = [
        (t, float(odd.value), str(set(own.ranks or ())), float(own.value), solve(5, t).value)
        for t, odd, own in zip(horizons, comb, best, strict=True)
    ]
    claim = Claim(
        "For five experts, COMB is beaten by another set of ranks.",
        f"at T = {rows[-1][0]}, {rows[-1][2]} forces {rows[-1][3]:.6f} and COMB {rows[-1][1]:.6f}",
        all(row[3] > row[1] + 1e-6 for row in rows),
    )
    header = ("T", "COMB forces", "best ranks", "they force", "V_T")
    return Evidence([claim], [Listing("Five experts", header, rows)])


EXPERIMENTS = (value, comb_adversary, comb_in_play, learners, constants, five_experts)
