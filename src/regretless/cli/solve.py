"""`regretless solve`."""

from typing import Literal

from regretless.base.errors import InputError
from regretless.cli import console
from regretless.cli.options import Json, Report
from regretless.cli.sets import NO_SET, GameOptions


def solve(
    *,
    experts: int | None = None,
    horizon: int | None = None,
    stop_probability: float | None = None,
    adversary: str | None = None,
    feedback: Literal["full", "semi", "bandit"] = "full",
    tolerance: float | None = None,
    exact: bool = False,
    totals: str | None = None,
    round: int | None = None,
    threads: int | None = None,
    time_limit: float = 1800.0,
    report: Report = None,
    as_json: Json = False,
    sets: GameOptions = NO_SET,
) -> None:
    """Find the least regret that any learner can guarantee, for losses between 0 and 1.

    Parameters
    ----------
    experts
        How many experts, arms or items there are.
    horizon
        How many rounds the game has.
    stop_probability
        Instead of a horizon, the chance that the game stops before each round.
    adversary
        For an action set, whether 1 bounds each loss (linf, the default) or each action's total
        too (l2). For experts, find what a coin toss between some ranks and the rest forces: comb,
        twin-comb, ranks such as 1,3, or best to try all sets.
    feedback
        With bandit, a learner sees only the loss that it pays. That takes two arms.
    tolerance
        The largest error allowed. A looser one is faster, and 0 drops no position. The default is
        1e-9, or 1e-6 a round with bandit feedback.
    exact
        Give a fraction: for up to three experts, or for an adversary over a short game.
    totals
        Find instead the value and the optimal play where the experts have these total losses,
        such as 3,3,4,6.
    round
        With --totals: how many rounds have been played.
    threads
        The default is all cores.
    time_limit
        Refuse a game that is estimated to take more seconds than this.
    """
    console.check_outputs(sets.files, [report])

    if totals is None and round is not None:
        raise InputError("--round needs --totals: the experts' total losses after those rounds")
    if totals is not None and exact:
        raise InputError("--exact is for the whole game, and cannot go with --totals")

    from regretless.exact.solve import solve as solve_game
    from regretless.solver.game import TOLERANCE

    with console.progress_bar("Solving") as progress:
        game = solve_game(
            sets.action_set(experts),
            horizon,
            stop_probability,
            tolerance if totals is None else 1.0,  # a position is solved on its own
            adversary,
            exact,
            feedback=feedback,
            threads=threads,
            time_limit=time_limit,
            progress=progress,
        )
        place = None
        if totals is not None:
            place = game.at(
                totals.replace(",", " ").split(),
                round,
                tolerance=TOLERANCE if tolerance is None else tolerance,
                threads=threads,
                time_limit=time_limit,
                progress=progress,
            )
    console.deliver(place or game, as_json, report=report)
