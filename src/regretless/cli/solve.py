"""`regretless solve`."""

from regretless.cli import console
from regretless.cli.options import Json, Report


def solve(
    *,
    experts: int,
    horizon: int | None = None,
    stop_probability: float | None = None,
    adversary: str | None = None,
    tolerance: float = 1e-9,
    exact: bool = False,
    threads: int | None = None,
    time_limit: float = 1800.0,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Find the least regret that any learner can guarantee, for losses between 0 and 1.

    Parameters
    ----------
    experts
        How many experts there are.
    horizon
        How many rounds the game has.
    stop_probability
        Instead of a horizon, the chance that the game stops before each round.
    adversary
        Find what a coin toss between some ranks and the rest forces: comb, twin-comb, ranks such
        as 1,3, or best to try all sets.
    tolerance
        The largest error allowed. A looser one is faster, and 0 drops no position.
    exact
        Give a fraction: for up to three experts, or for an adversary over a short game.
    threads
        The default is all cores.
    time_limit
        Refuse a game that is estimated to take more seconds than this.
    """
    console.check_outputs([], [report])

    from regretless.exact.solve import solve as solve_game

    with console.progress_bar("Solving") as progress:
        result = solve_game(
            experts,
            horizon,
            stop_probability,
            tolerance,
            adversary,
            exact,
            threads=threads,
            time_limit=time_limit,
            progress=progress,
        )
    console.deliver(result, as_json, report=report)
