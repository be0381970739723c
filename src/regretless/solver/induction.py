"""Backward induction on the experts game, for any number of experts, with a rigorous error.

The caps on the gaps are only a guess at what matters. The error that they cause is computed along
with the value (see `stage.sweep`), and if it is too large the game is solved again with wider caps.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.errors import ConvergenceError
from regretless.base.jit import bind
from regretless.base.padding import Padding
from regretless.base.progress import Progress, unwatched
from regretless.solver.closed_form import stopped_decay
from regretless.solver.game import ROUNDOFF, Cost, Game, refuse_if_too_tight
from regretless.solver.positions import move_count, node_count, widest
from regretless.solver.stage import CHUNK, blank_stage, sweep
from regretless.solver.threads import share_out

LEAST_SLACK = 1e-14  # below this, the simplex method would chase rounding errors
_ATTEMPTS = 4
_WORTH_A_THREAD = 4 * CHUNK  # a layer gets one more thread for each this many nodes
_SAMPLED_LAYERS = 64
_SECONDS_A_MOVE, _SECONDS_A_NODE, _SECONDS_A_LAYER = 6e-9, 3e-8, 1e-5


@dataclass(frozen=True)
class Solution:
    lower: float  # the value lies between these, rounding errors included
    upper: float
    positions: int  # how many were solved
    by_rounds_left: Floats  # the value of a tie among all experts, roughly
    caps: Ints  # (layers,) by rounds played; a game that stops at random has one layer
    starts: Ints  # (layers,) where each layer is in `uppers`
    uppers: Floats  # the whole table if it was kept, the first two layers for given gaps, or empty


def rounding_a_layer(game: Game) -> float:
    """The most that rounding can move a value in one layer.

    The sums over a move, the weights and a basis have at most K + 1 terms that are at most 2 in
    all. Only the last addition and the discount involve a whole value.
    """
    largest = game.hedge_bound + 1 if game.horizon else 1 / game.stop_probability
    return ROUNDOFF * (8 * game.experts + 16 + 3 * largest)


def rounding(game: Game) -> float:
    """The most that rounding can move the value of the whole game."""
    return rounding_a_layer(game) * (game.mean_rounds + 1)


def _caps(game: Game, target: float, played: Ints, gaps: Ints | None = None) -> Ints:
    """The gaps beyond which about `target` of the value lies, after these numbers of rounds.

    To matter, a gap must open and close again, like a Brownian bridge. One of the `gaps` that the
    game starts with only has to close.
    """
    scale = (0.2 if game.horizon else 1.0) * math.sqrt(game.mean_rounds)
    depth = max(math.log(scale / target), 1.0) if target else math.inf
    if not game.horizon:
        cap = math.ceil(depth / (-2 * math.log(stopped_decay(game.stop_probability))))
        return np.full(len(played), cap + min(_widest(gaps), cap))
    left = game.horizon - played
    opened, closable = played, left
    if target:
        bridge = np.sqrt(2 * depth / game.horizon * played * left).astype(np.int64)
        opened = np.minimum(played, bridge)
        closable = np.minimum(left, np.sqrt(2 * depth * left).astype(np.int64))
    return np.minimum(opened + _widest(gaps), closable)


def _widest(gaps: Ints | None) -> int:
    return 0 if gaps is None else int(gaps[-1])


def _sweeps(game: Game, target: float) -> int:
    """How many layers to solve: the horizon, or so many that later rounds add under target / 2."""
    return game.rounds_until(min(target / game.mean_rounds / 2, 0.5))


def cost(
    game: Game, tolerance: float, threads: int, keep: bool = False, gaps: Ints | None = None
) -> Cost:
    """An estimate of what `induct` needs, from a sample of its layers."""
    sweeps, experts = _sweeps(game, tolerance), game.experts
    samples = min(sweeps, _SAMPLED_LAYERS)
    played = ((np.arange(samples) + 0.5) * sweeps / samples).astype(np.int64)
    caps = _caps(game, tolerance, played, gaps).tolist()
    nodes = sum(node_count(experts, cap) for cap in caps) * sweeps // samples
    moves = sum(move_count(experts, cap) for cap in caps) * sweeps // samples
    memory = 4 * node_count(experts, max(caps)) + 8 * sweeps
    memory += threads * (3 * experts + 2) * widest(experts, max(caps))[1]
    memory += nodes if keep and game.horizon else 0
    nodes, moves, memory = (min(count, 10**300) for count in (nodes, moves, memory))
    seconds = (moves * _SECONDS_A_MOVE + nodes * _SECONDS_A_NODE) / threads
    return Cost(seconds + sweeps * _SECONDS_A_LAYER, 8.0 * memory)


def induct(
    game: Game,
    tolerance: float,
    threads: int,
    progress: Progress = unwatched,
    keep: bool = False,
    gaps: Ints | None = None,
) -> Solution:
    """Solve the game, so that its value is within `tolerance` of the middle of [lower, upper].

    At a tolerance of 0, no position is dropped. With `keep`, the table of values is returned too.
    The experts start level, or with these `gaps` to the leader, in rising order.
    """
    refuse_if_too_tight(tolerance, rounding(game))
    target = tolerance
    for _ in range(_ATTEMPTS):
        solution = _induct_once(game, target, threads, progress, keep, gaps)
        error = (solution.upper - solution.lower) / 2
        if error <= tolerance or not tolerance:
            return solution
        target *= tolerance / error / 4
        del solution  # two tables may not fit
    raise ConvergenceError(f"the value of {game} is known only to within {error:.2g}")


def _induct_once(
    game: Game, target: float, threads: int, progress: Progress, keep: bool, gaps: Ints | None
) -> Solution:
    sweeps, origin = _sweeps(game, target), game.experts - 1
    caps = _caps(game, target, np.arange(sweeps + 1), gaps)
    cap = int(caps.max())
    threads = min(threads, 1 + node_count(game.experts, cap) // _WORTH_A_THREAD)
    stages = [
        Padding().twin(blank_stage(game.experts, cap, remembers=True)) for _ in range(threads)
    ]
    sizes = stages[0].tree.nodes[1, caps]
    layers = sweeps + 1 if game.horizon else 1
    layers = layers if keep else 0 if gaps is None else 2
    starts = np.cumsum(sizes[:layers]) - sizes[:layers]
    table = np.zeros(sizes[:layers].sum())

    # A game that is cut short is worth at least 0, and at most the rounds that it had to go.
    beyond = 0.0 if game.horizon else game.mean_rounds
    uppers, errors = np.full((2, 2, sizes.max()), beyond)
    # `slack` is the error allowed in each position's linear program. A learner's bound adds these
    # up over the rounds, so its table is solved as tightly as floats allow.
    slack = LEAST_SLACK if keep else max(LEAST_SLACK, target / (20 * (game.mean_rounds + 1)))
    workers = [
        bind(sweep, stage, uppers, errors, game.survival, slack, like=(0,) * 5) for stage in stages
    ]
    by_rounds_left, positions, done = np.zeros(sweeps + 1), int(sizes[:-1].sum()), 0
    with ThreadPoolExecutor(threads) as pool:
        for t in range(sweeps - 1, -1, -1):
            side, size = t % 2, int(sizes[t])
            share_out(
                pool, workers[: 1 + size // _WORTH_A_THREAD], side, int(caps[t]), int(caps[t + 1])
            )
            by_rounds_left[sweeps - t] = uppers[side, origin]
            if t < layers:
                table[starts[t] : starts[t] + size] = uppers[side, :size]
            done += size
            progress(done / positions)

    lifted, retired = (origin, origin) if gaps is None else stages[0].tree.nodes_of(gaps, caps[0])
    upper = float(uppers[0, lifted])
    error = float(upper - uppers[0, retired] + errors[0, retired])
    margin = rounding(game) + error * sweeps * (game.experts + 4) * ROUNDOFF
    lower = upper - error - margin
    return Solution(lower, upper + margin, positions, by_rounds_left, caps[:layers], starts, table)
