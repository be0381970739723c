"""Many copies of one learner, each of which has seen other losses."""

import copy
import itertools
import pickle
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regretless.base import numerics
from regretless.base.arrays import Floats, Ints
from regretless.base.errors import InputError
from regretless.base.jit import call, is_kernel, kernel
from regretless.base.random import Random, seeded
from regretless.shell.foreign import Foreign, ForeignBandit, ForeignProposer, ForeignRule
from regretless.shell.learner import Learner
from regretless.shell.own_bandit import reseed_generators
from regretless.shell.parts import state_arrays
from regretless.shell.player import MeanTurn, Player

RANDOM_WITHIN = (
    "audit needs a bandit learner whose weights follow from the arms pulled and their losses, and "
    "this one makes random draws of its own; use simulate, or if it is yours and draws only the "
    "arm, give it probabilities()"
)
Original = TypeVar("Original")
_SEEDS = 40  # trials in each round, to see whether a learner in Python is random
_NEGLIGIBLE = 1e-13  # a weight too small to steer a draw to, or to matter


def twin_of(learner: Original) -> Original:
    try:
        twin = copy.deepcopy(learner)
    except (TypeError, copy.Error, pickle.PicklingError) as error:
        raise InputError(f"audit needs a learner that copy.deepcopy can copy: {error}") from error
    if isinstance(twin, Learner) and not twin.engine.seeded:
        twin.reseed(0)  # or each copy would get random numbers of its own, and none would be equal
    return twin


def _packed(player: Player) -> tuple[Player, np.ndarray]:
    """A twin whose changing arrays lie in one buffer, and that buffer."""
    arrays = [*state_arrays(player), *player.coming]
    starts = np.cumsum([0, *(-(-array.nbytes // 8) * 8 for array in arrays)])  # aligned
    buffer, moved = np.zeros(starts[-1], np.uint8), {}
    for array, start in zip(arrays, starts, strict=False):
        view = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
        view[...], moved[id(array)] = array, view

    def twin(value: Any) -> Any:  # any field of any kernel
        return value._make(map(twin, value)) if is_kernel(value) else moved.get(id(value), value)

    return twin(player), buffer


def _teach(
    player: Player,
    buffer: np.ndarray,
    states: np.ndarray,
    parents: Ints,
    losses: Floats,
    children: np.ndarray,
    weights: Floats,
) -> None:
    for child in range(len(parents)):
        numerics.copy(states[parents[child]], buffer)
        player.advance(losses[child])
        numerics.copy(buffer, children[child])
        numerics.copy(player.coming.weights, weights[child])


@kernel
class Steered(NamedTuple):
    """Random numbers of which the next can be set."""

    coming: Floats  # (1,) or -1
    rest: Random

    def uniform(self) -> float:
        point, self.coming[0] = self.coming[0], -1.0
        return point if point >= 0.0 else self.rest.uniform()


def _pull(
    player: Player,
    buffer: np.ndarray,
    states: np.ndarray,
    losses: Floats,
    random: Steered,
    children: np.ndarray,
    weights: Floats,
) -> bool:
    """Steer each draw to the middle of an arm's weight. Returns whether all drew that arm."""
    round, child, steered = player.coming, 0, True
    for state in states:
        for arm in range(len(round.weights)):
            for loss in losses:
                numerics.copy(state, buffer)
                if round.weights[arm] > _NEGLIGIBLE:
                    player.policy.propose(round, random.rest)  # for the scratch that `play` reads
                    random.coming[0] = numerics.total(round.weights[:arm]) + round.weights[arm] / 2
                    player.policy.play(round, random)  # type: ignore[arg-type]
                    steered &= round.action[0] == arm
                    player.seen[0] = loss
                    player.learn(round, player.seen)
                    round.action[0], round.size[0] = 0, 0  # so that equal learners are equal bytes
                    round.learnt[0] = player.rounds[0]
                    player.policy.propose(round, random.rest)
                numerics.copy(buffer, children[child])
                numerics.copy(round.weights, weights[child])
                child += 1
    return steered


class CompiledCopies:
    """A copy is a row of bytes."""

    least_seconds = 2e-6  # what a copy is taken to cost, unless it proves slower
    pilot = 20_000  # copies in a round, from which their growth is judged

    def __init__(self, learner: Learner) -> None:
        self._player, self._buffer = _packed(twin_of(learner).engine.as_kernel())
        self.first = self._buffer.copy()[None]
        self.bytes_each = self.first.size

    def taught(
        self, states: np.ndarray, parents: Ints, losses: Floats
    ) -> tuple[np.ndarray, Floats]:
        """Each parent after its row of losses, and the weights that it then plays."""
        children = np.empty((len(parents), self.bytes_each), np.uint8)
        weights = np.empty_like(losses)
        call(_teach, self._player, self._buffer, states, parents, losses, children, weights)
        return children, weights

    def pulled(self, states: np.ndarray, losses: Floats, seed: int) -> tuple[np.ndarray, Floats]:
        """Like `taught`, after each arm shows each loss. `seed` is for the learner's own draws."""
        arms, random = len(self._player.coming.weights), Steered(np.zeros(1), seeded(seed))
        children = np.empty((len(states) * arms * len(losses), self.bytes_each), np.uint8)
        weights = np.empty((len(children), arms))
        if not call(_pull, self._player, self._buffer, states, losses, random, children, weights):
            raise InputError(RANDOM_WITHIN)
        return children, weights

    def draws_within(self, states: np.ndarray, losses: Floats, most: int) -> bool:
        """Whether random numbers change what these copies learn, in `most` trials or fewer."""
        sample = np.resize(states, (min(most, 500), self.bytes_each))
        one, other = (self.pulled(sample, losses[-1:], seed)[0] for seed in (0, 1))
        return not np.array_equal(one, other)

    def kinds(self, states: np.ndarray) -> Ints:
        """Equal numbers for copies that are the same."""
        return distinct_rows(states)[1]


class PythonCopies:
    """A copy is an object with `weights()` and `update(losses)`."""

    least_seconds = 6e-5

    def __init__(self, learner: Learner) -> None:
        self.first = np.empty(1, object)
        self.first[0] = twin_of(learner.learner if isinstance(learner, Foreign) else learner)
        self.bytes_each = 1000 + len(_pickled(self.first[0]) or b"")

    def taught(
        self, states: np.ndarray, parents: Ints, losses: Floats
    ) -> tuple[np.ndarray, Floats]:
        children, weights = np.empty(len(parents), object), np.empty_like(losses)
        for place, parent in enumerate(states[parents]):
            children[place] = child = twin_of(parent)
            child.update(losses[place].copy())
            if isinstance(child, Learner):
                weights[place] = child.weights()
            else:
                ForeignRule(child).weights(weights[place])
        return children, weights

    def kinds(self, states: np.ndarray) -> Ints:
        firsts: dict[bytes | int, int] = {}
        keys = (_pickled(state) or place for place, state in enumerate(states))
        return np.array([firsts.setdefault(key, place) for place, key in enumerate(keys)])


class PythonBandits(PythonCopies):
    """A copy is a user's bandit learner. If it states no probabilities, it must not be random."""

    pilot = 2_000

    def __init__(self, learner: ForeignBandit) -> None:
        super().__init__(learner)
        self._calls = calls = learner.calls
        if calls.states and not calls.takes_arm:
            raise InputError(
                f"audit tries each arm in turn, so {calls.name} needs update(arm, loss)"
            )

    def first_weights(self) -> Floats:
        first, *others = (self.weights_of(self.first[0], seed) for seed in range(_SEEDS))
        if not all(np.array_equal(first, other) for other in others):
            raise InputError(RANDOM_WITHIN)
        return first

    def weights_of(self, state: object, seed: int = 0) -> Floats:
        if self._calls.states:
            return self._calls.probabilities(state)
        return np.eye(self._calls.arms)[self._calls.choose(_seeded_twin(state, seed))[0]]

    def pulled(self, states: np.ndarray, losses: Floats, seed: int) -> tuple[np.ndarray, Floats]:
        """As `CompiledCopies.pulled`."""
        calls, children, weights = self._calls, [], []
        for state in states:
            played = self.weights_of(state, seed)
            for arm, loss in itertools.product(range(calls.arms), losses.tolist()):
                if played[arm] <= _NEGLIGIBLE:  # any copy will do, as it is never reached
                    children.append(states[0])
                    weights.append(self.weights_of(states[0], seed))
                    continue
                child = _seeded_twin(state, seed)
                decision = calls.choose(child)[1] if calls.chooses else arm
                calls.update(child, arm, decision, loss, float(played[arm]), 1.0)
                reseed_generators(child, 0)  # so that equal learners are equal bytes
                children.append(child)
                weights.append(self.weights_of(child, seed))
        return np.fromiter(children, object), np.array(weights)

    def draws_within(self, states: np.ndarray, losses: Floats, most: int) -> bool:
        sample = states[:: -(-len(states) // 4)]
        seeds = range(_SEEDS // len(sample) if self._calls.chooses else 2)
        first, *others = (self.pulled(sample, losses, seed)[1] for seed in seeds)
        return not all(np.array_equal(first, other) for other in others)


def _seeded_twin(learner: Original, seed: int) -> Original:
    twin = twin_of(learner)
    reseed_generators(twin, seed)
    return twin


def _pickled(learner: object) -> bytes | None:
    """The bytes are only compared. None is for what pickle refuses, such as a local class."""
    try:
        return pickle.dumps(learner)
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


def copies_of(learner: Learner) -> CompiledCopies | PythonCopies:
    compiled = learner.engine.compiles and isinstance(learner.turn, MeanTurn)
    return CompiledCopies(learner) if compiled else PythonCopies(learner)


def bandit_copies_of(learner: Learner) -> CompiledCopies | PythonBandits:
    if isinstance(learner, ForeignBandit):
        return PythonBandits(learner)
    if not learner.recipe.exact_mean or isinstance(
        getattr(learner.recipe.policy, "proposer", None), ForeignProposer
    ):
        raise InputError(RANDOM_WITHIN)
    return CompiledCopies(learner)


def distinct_rows(rows: np.ndarray) -> tuple[Ints, Ints]:
    """Where each distinct row first stands, and which of those each row is."""
    whole_rows = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    return np.unique(whole_rows, return_index=True, return_inverse=True)[1:]
