"""`check_learner`: what every learner must do, tried on seeded games."""

import contextlib
import copy
import math
import pickle
import random
from collections.abc import Callable, Iterator

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.contracts.guarantee import EVERY_RUN
from regretless.runs.replay import replay
from regretless.shell.foreign import AnyLearner, ForeignBandit, as_learner
from regretless.shell.learner import Learner
from regretless.shell.player import MeanTurn

_LONGEST = 2000
_TOLERANCE = 1e-6  # as of a projection


def check_learner(
    learner: AnyLearner | Callable[[], AnyLearner],
    rounds: int | None = None,
    seeds: int = 10,
) -> None:
    """Raise AssertionError, with the reason, unless the learner behaves.

    Give an unplayed learner (ours or yours; it is left as it is) or a function that makes one.
    Its weights must be valid and reading them must change nothing. Playing step by step must equal
    a replay, and so must a copy made half-way. A refused update must change nothing. Regret must
    stay within its bound: on every run, or as a mean over seeds, as `bound_kind` says. A bandit
    learner that both chooses and states probabilities must follow them.

    >>> import regretless as rl
    >>> check_learner(rl.Guard(rl.FollowTheLeader(3), horizon=50))
    """
    made = learner() if callable(learner) else learner
    model = as_learner(copy.deepcopy(made), dealt_losses=True)
    if model.rounds:
        raise InputError("check_learner needs a learner that has not played yet")
    if model.limits.gains or model.features is not None:
        raise InputError(
            "check_learner deals only losses: give it a learner with no gains or features"
        )
    wanted = (model.horizon or 200) if rounds is None else checks.whole("rounds", rounds)
    length = min(wanted, model.horizon or wanted, _LONGEST if rounds is None else wanted)

    def fresh(seed: int) -> Learner:
        twin = as_learner(copy.deepcopy(made), dealt_losses=True)
        twin.reseed(seed)
        _seed_shared_generators(seed)
        return twin

    for title, table in _tables(model, length):
        game = f"{model.name}, on {title}"
        with _shared_generators_kept():
            _check_steps(game, fresh, table)
            if isinstance(model, ForeignBandit) and model.calls.states and model.calls.chooses:
                _check_draws(game, fresh(0), table)
            _check_bound(game, fresh, table, checks.whole("seeds", seeds, least=2))


def _seed_shared_generators(seed: int) -> None:
    """A user's learner may draw from these."""
    random.seed(seed)
    np.random.seed(seed)


@contextlib.contextmanager
def _shared_generators_kept() -> Iterator[None]:
    plain, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(plain)
        np.random.set_state(numpy)


def play_round(learner: Learner, losses: Floats) -> float:
    """One round through the per-round calls, as `replay` would play it. Returns its cost."""
    if isinstance(learner.turn, MeanTurn):
        cost = float(learner.weights() @ losses)
        learner.update(losses)
        return cost
    decision = learner.choose()
    seen, cost = losses[decision.action], 0.0
    for loss in seen.tolist():  # in order, as compiled code adds them
        cost += loss
    shown: dict[str, Floats | float] = {"full": losses, "semi": seen, "bandit": cost}
    learner.update(shown[learner.feedback], decision)
    return cost


def _require(holds: bool | np.bool_, game: str, fault: str) -> None:
    if not holds:
        raise AssertionError(f"{game}: {fault}")


def _tables(learner: Learner, rounds: int) -> Iterator[tuple[str, Floats]]:
    limits, actions, rng = learner.limits, learner.actions, np.random.default_rng(0)
    shape, rows = (rounds, actions.dimension), np.arange(rounds)[:, None]
    lean = rng.random(actions.dimension)
    alternating = ((rows + np.arange(actions.dimension)) % 2).astype(float)
    alternating[0] /= 2
    low, high = (limits.low, limits.high) if limits.declared else (0.0, 1.0)
    top = high / actions.max_size if limits.per_action else high
    for title, table in {
        "uneven noise": rng.random(shape) * lean,
        "coins that switch half-way": rng.random(shape)
        < np.where(rows < rounds / 2, lean, 1 - lean),
        "alternating losses": alternating,
    }.items():
        yield title, np.clip(low + (top - low) * table, low, top)


def _check_steps(game: str, fresh: Callable[[int], Learner], table: Floats) -> None:
    run, stepped, paid = replay(fresh(0), table, history=True), fresh(0), 0.0
    for t, losses in enumerate(table):
        weights = stepped.weights()
        stepped.weights()[:] = -1.0
        _require((stepped.weights() == weights).all(), game, "reading the weights changed them")
        if t % max(1, len(table) // 20) == 0:
            _check_weights(f"{game}, round {t + 1}", stepped, weights)
        if stepped.recipe.exact_mean:
            same = (weights == run.history[t]).all()
            _require(same, game, f"round {t + 1} differs between step by step and replay")
        if t == len(table) // 2:
            stepped = copy.deepcopy(stepped)
            with _shared_generators_kept():
                _check_refusal(game, stepped)
        given = losses.copy()
        paid += play_round(stepped, given)
        _require((given == losses).all(), game, "update changed the caller's losses")
        given[:] = np.nan
    same = (stepped.weights() == run.weights).all()
    close = math.isclose(paid, run.loss, abs_tol=1e-9 * np.abs(table).sum())
    _require(same and close, game, "step by step ends differently from replay")


def _check_draws(game: str, learner: Learner, table: Floats) -> None:
    """Freedman's inequality bounds each arm's pulls less the sum of its probabilities."""
    record = replay(learner, table, history=True).record
    weights, pulled = record.weights, np.eye(table.shape[1])[record.actions[:, 0]]
    allowed = 6 * np.sqrt((weights * (1 - weights)).sum(axis=0)) + 12
    follows = (np.abs((pulled - weights).sum(axis=0)) <= allowed).all()
    possible = weights[pulled > 0].min() > 0
    _require(follows and possible, game, "the arms that it chooses do not follow its probabilities")


def _check_weights(game: str, learner: Learner, weights: Floats) -> None:
    valid = weights.min() >= 0 and weights.max() <= 1 + 1e-12
    _require(valid, game, f"the weights {weights} are not all in [0, 1]")
    actions, rng = learner.actions, np.random.default_rng(learner.rounds)
    directions = [np.ones(len(weights)), rng.random(len(weights))]
    for direction in directions + [-d for d in directions if actions.least_loss < 0]:
        least = direction[actions.best(direction)].sum()
        inside = weights @ direction >= least - _TOLERANCE * actions.max_size
        _require(inside, game, f"the weights {weights} are not a mix of actions")


def _check_refusal(game: str, learner: Learner) -> None:
    twin, refused = copy.deepcopy(learner), False
    decision = twin.choose()
    sizes = {"full": twin.actions.dimension, "semi": len(decision.action), "bandit": 1}
    before = twin.snapshot()
    try:
        twin.update(np.full(sizes[twin.feedback], np.nan), decision)
    except ValueError:
        refused = True
    after = twin.snapshot()
    kept = pickle.dumps(before) == pickle.dumps(after)
    _require((refused and kept) or not sizes[twin.feedback], game, "NaN was not refused")


def _check_bound(game: str, fresh: Callable[[int], Learner], table: Floats, seeds: int) -> None:
    model, rounding = fresh(0), 1e-9 * np.abs(table).max() * table.shape[1]
    every_run = model.bound_kind == EVERY_RUN
    if model.recipe.stop_probability is not None:
        excess = [_mean_over_stops(model, table) - (model.bound or math.inf)] * 2
    else:
        runs = [replay(fresh(seed), table) for seed in range(2 if every_run else seeds)]
        excess = [run.regret - run.bound for run in runs if run.bound is not None]
    if len(excess) > 1:
        noise = 3 * np.std(excess, ddof=1) / math.sqrt(len(excess))
        over = max(excess) if every_run else np.mean(excess) - noise
        _require(over <= rounding, game, f"regret passed the bound by {over:.4g}")


def _mean_over_stops(learner: Learner, table: Floats) -> float:
    """The mean regret if the game stops at random, or else at the end of the table."""
    costs = replay(learner, table, history=True).record.costs
    rises = np.diff(costs.cumsum() - table.cumsum(axis=0).min(axis=1), prepend=0)
    return float(
        rises @ (1 - (learner.recipe.stop_probability or 0)) ** np.arange(1, len(table) + 1)
    )
