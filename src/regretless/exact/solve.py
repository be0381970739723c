"""The value of a game, or the regret that a simple adversary forces."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.base.progress import Progress, unwatched
from regretless.display.words import counted
from regretless.exact.solution import SolvedGame
from regretless.exact.solution_kinds import SolvedBanditGame, SolvedSetGame
from regretless.games.actions.action_set import ActionSet
from regretless.games.actions.experts import Actions, Experts, as_actions
from regretless.games.actions.listing import list_actions
from regretless.games.actions.subsets import Subsets
from regretless.games.adversaries.ranks import parse_ranks
from regretless.games.feedback import FEEDBACKS, Feedback
from regretless.games.limits import ADVERSARIES
from regretless.solver import induction, rank_sets
from regretless.solver.closed_form import (
    comb_value,
    exact_comb_value,
    exact_value,
    game_value,
    stopped_value,
)
from regretless.solver.game import (
    TIME_LIMIT,
    TOLERANCE,
    Game,
    refuse_if_too_large,
    refuse_if_too_tight,
)
from regretless.solver.rank_sets import Forced, Ranks
from regretless.solver.set_induction import SetGame, induct_set
from regretless.solver.set_moves import MOST_ACTIONS
from regretless.solver.simplex import MOST_EXPERTS
from regretless.solver.threads import thread_count
from regretless.solver.two_arms import TwoArms, bracket

_INDUCTION = "It comes from backward induction over {}."
_CLOSED_FORM = "It comes from a closed form."
_CLOSED_FORM_ERROR = 1e-14  # relative; the tests hold the floats to it against exact fractions
_LONGEST_FRACTION = 10_000  # rounds; Python refuses to print much longer integers
_LONGEST_DYADIC = 48  # rounds within which sums of coin-toss chances are exact in floats
_REMEDIES = "loosen the tolerance (--tolerance) or raise time_limit (--time-limit)"


def solve(
    experts: Actions | None = None,
    horizon: int | None = None,
    stop_probability: float | None = None,
    tolerance: float | None = None,
    adversary: str | Iterable[int] | None = None,
    exact: bool = False,
    *,
    actions: Actions | None = None,
    feedback: Feedback = "full",
    threads: int | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress = unwatched,
) -> SolvedGame:
    """The least regret that can be guaranteed with losses in [0, 1], and who achieves it.

    The game lasts `horizon` rounds, or stops before each with `stop_probability`. Up to three
    experts have closed forms. More take backward induction, which drops positions that cannot move
    the value by `tolerance`, 1e-9 by default; at 0 it keeps them all. A game estimated to need more
    than `time_limit` seconds, or half of the machine's memory, is refused.

    `actions` is a small action set in place of experts. Its `adversary` is "linf", or "l2" if no
    action may cost more than 1 either. Two arms can have bandit `feedback`. Regret is then a mean
    against an arm fixed in advance, and `tolerance` is 1e-6 a round by default.

    For experts, `adversary` asks instead what a coin toss between a set of ranks and the rest
    forces: "comb", "twin-comb", ranks such as (1, 3), or "best" to try all sets. `exact` asks for
    a fraction.

    >>> round(solve(actions=Subsets(4, 2), horizon=10, adversary="l2").value, 6)
    2.118579
    >>> round(solve(2, horizon=5, feedback="bandit").value, 5)
    0.95106
    >>> solve(3, horizon=4, exact=True).value
    Fraction(9, 8)
    >>> round(solve(4, horizon=10).value, 9)
    2.029907407
    >>> solve(5, horizon=5, adversary="best").ranks
    (1, 3)
    """
    choices = _choices(experts, actions)
    threads, time_limit = thread_count(threads), checks.real("time_limit", time_limit)
    bandit = checks.one_of("feedback", feedback, FEEDBACKS) != "full"
    norm = adversary.strip().lower() if isinstance(adversary, str) else None
    adversary = None if norm in ADVERSARIES else adversary
    if bandit or isinstance(choices, ActionSet):
        if adversary is not None:
            checks.one_of("the adversary of this game", adversary, ADVERSARIES)
        if exact or stop_probability is not None:
            raise InputError("exact and stop_probability are only for experts with full feedback")
    if bandit:
        arms = TwoArms.of(0 if isinstance(choices, ActionSet) else choices, horizon, tolerance)
        return _two_arms(arms, time_limit, progress)
    if isinstance(choices, ActionSet):
        return _on_set(choices, horizon, norm == "l2", tolerance, time_limit, progress)

    game = Game.checked(choices, horizon, stop_probability)
    tolerance = TOLERANCE if tolerance is None else tolerance
    tolerance = checks.real("tolerance", tolerance, 0, 1, ends="[]" if game.horizon else "(]")
    if exact and not (game.horizon and game.horizon <= _LONGEST_FRACTION):
        raise InputError(f"an exact fraction needs a horizon of at most {_LONGEST_FRACTION:,}")
    if adversary is not None:
        return _against_ranks(game, adversary, tolerance, exact, time_limit, progress)
    if game.experts <= 3:
        return _by_closed_form(game, exact)
    if exact:
        raise InputError("the value is an exact fraction only for up to 3 experts")

    cost = functools.partial(induction.cost, tolerance=tolerance, threads=threads)
    refuse_if_too_large(game, cost, time_limit, _REMEDIES)
    found = induction.induct(game, tolerance, threads, progress)
    method = _INDUCTION.format(counted(found.positions, "position"))
    return SolvedGame(game, *_middle(found.lower, found.upper), method, found.by_rounds_left)


def _middle(lower: float, upper: float) -> tuple[float, float]:
    """The value and its error bound."""
    return (upper + lower) / 2, (upper - lower) / 2


def _choices(experts: Actions | None, actions: Actions | None) -> ActionSet | int:
    """The action set, or the number of experts if an action is just one of them."""
    if (experts is None) == (actions is None):
        raise InputError("give either experts (--experts) or actions (--actions)")
    given = experts if actions is None else actions
    if isinstance(given, str) or not isinstance(given, ActionSet | Iterable):
        return checks.whole("experts", given, most=MOST_EXPERTS)
    chosen = as_actions(given)
    single = isinstance(chosen, Experts | Subsets) and chosen.max_size == 1
    return chosen.dimension if single else chosen


def _on_set(
    actions: ActionSet,
    horizon: int | None,
    l2: bool,
    tolerance: float | None,
    time_limit: float,
    progress: Progress,
) -> SolvedSetGame:
    allowed = 0.0 if tolerance is None else checks.real("tolerance", tolerance, 0, 1, ends="[]")
    game = SetGame.on(list_actions(actions, MOST_ACTIONS, "solve").rows, horizon, l2)
    found = induct_set(game, time_limit, "raise time_limit (--time-limit)", progress)
    value, error = _middle(found.lower, found.upper)
    refuse_if_too_tight(allowed, error / 2)
    method = _INDUCTION.format(counted(found.positions, "position"))
    return SolvedSetGame(game, value, error, method, found.by_rounds_left, actions=actions)


def _two_arms(game: TwoArms, time_limit: float, progress: Progress) -> SolvedBanditGame:
    found = bracket(game, time_limit, _REMEDIES, progress)
    value, error = _middle(found.lower, found.upper)
    method = "It lies between an inner and an outer polygon of the regrets that can be guaranteed."
    return SolvedBanditGame(game, value, error, method, found.by_rounds_left)


def _by_closed_form(game: Game, exact: bool) -> SolvedGame:
    if game.horizon is None:
        value = stopped_value(game.experts, game.stop_probability)
    elif exact:
        return SolvedGame(game, exact_value(game.experts, game.horizon), 0.0, _CLOSED_FORM)
    else:
        value = game_value(game.experts, game.horizon)
    return SolvedGame(game, value, value * _CLOSED_FORM_ERROR, _CLOSED_FORM)


def _against_ranks(
    game: Game,
    adversary: str | Iterable[int],
    tolerance: float,
    exact: bool,
    time_limit: float,
    progress: Progress,
) -> SolvedGame:
    search = isinstance(adversary, str) and adversary.strip().lower() == "best"
    named = parse_ranks("comb" if search else adversary, game.experts)
    if game.horizon and game.experts <= 3 and (1 in named) != (2 in named):
        return _against_comb(game, game.horizon, named, exact)
    if exact and game.mean_rounds > _LONGEST_DYADIC:
        raise InputError(f"an exact fraction here needs a horizon of at most {_LONGEST_DYADIC}")

    tolerance, count = 0.0 if exact else tolerance, 2 ** (game.experts - 1) if search else 1
    cost = rank_sets.cost_by_pilot(game, named, tolerance, count)
    refuse_if_too_large(game, cost, time_limit, _REMEDIES)
    tried: list[Forced] = []

    def overall(share: float) -> None:
        progress((len(tried) + share) / count)

    for ranks in rank_sets.all_rank_sets(game.experts) if search else [named]:
        tried.append(rank_sets.forced_regret(game, ranks, tolerance, overall))
    # Sets that cannot be told from the best count as equal to it, and the smallest is named.
    floor = max(one.regret - one.error_bound for one in tried)
    tried.sort(key=lambda one: -min(one.regret + one.error_bound, floor))
    best, method = tried[0], "It is summed over the distribution of the gaps."
    if exact:
        return SolvedGame(game, Fraction(best.regret), 0.0, method, rank_sets=tried)
    return SolvedGame(game, best.regret, best.error_bound, method, rank_sets=tried)


def _against_comb(game: Game, horizon: int, ranks: Ranks, exact: bool) -> SolvedGame:
    """With up to three experts, all sets that part the first two are equal, and none is better."""
    result = _by_closed_form(game, exact)
    if game.experts == 3:
        value = exact_comb_value(horizon) if exact else comb_value(horizon, 0, 0)
        error = 0.0 if exact else value * _CLOSED_FORM_ERROR * (1 + horizon**0.5 / 10)
        result = replace(result, value=value, error_bound=error)
    return replace(result, rank_sets=[Forced(ranks, float(result.value), result.error_bound)])
