"""Read how a user's bandit learner is to be called, from the names of its methods and arguments."""

import inspect
import numbers
import operator
import random
from collections.abc import Callable, Sized
from typing import Protocol

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.containers import UserInput
from regretless.base.errors import InputError

_STATES = ("probabilities", "probs", "distribution", "weights")
_CHOOSES = ("choose", "choose_arm", "select", "select_arm", "select_action", "pull", "act")
_COUNTS = ("arms", "n_arms", "num_arms", "n_actions", "num_actions", "k", "K")
#: What an argument of `update` is given, by the last word of its name.
_ROLES = {
    **dict.fromkeys(("arm", "action", "choice", "index", "a", "i", "j", "k"), "arm"),
    **dict.fromkeys(("loss", "cost", "l"), "loss"),
    **dict.fromkeys(("reward", "gain", "payoff", "r"), "gain"),
    **dict.fromkeys(("probability", "prob", "propensity", "p"), "probability"),
    "decision": "decision",
}
_OPTIONAL = ("arm", "loss", "reward", "probability", "decision")  # given even if they have defaults
SHAPES = (
    "a learner is an object with weights() and update(losses), or for bandit feedback one with "
    "update(arm, loss) and either probabilities() or choose()"
)


class BanditLearner(Protocol):
    """A bandit learner of your own also has `probabilities()` or `choose()`, or both."""

    @property
    def update(self) -> Callable[..., object]:
        """Such as `update(arm, loss)`."""


def _method(learner: object, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if callable(getattr(learner, name, None))), None)


def _parameters(method: Callable[..., object]) -> list[inspect.Parameter]:
    """Those that need a value, and those whose name asks for one."""
    try:
        listed = inspect.signature(method).parameters.values()
    except ValueError:  # it is built in
        return []
    named = [one for one in listed if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    return [one for one in named if one.default is one.empty or one.name in _OPTIONAL]


def _role(parameter: inspect.Parameter) -> str | None:
    words = parameter.name.lower().split("_")
    return _ROLES.get(words[-1]) or _ROLES.get(words[0])


def is_bandit(learner: UserInput) -> bool:
    """Whether it learns from one arm's loss. Its own attribute `feedback` settles any doubt."""
    if (stated := getattr(learner, "feedback", None)) in ("full", "bandit"):
        return bool(stated == "bandit")
    parameters = _parameters(learner.update)
    required = sum(one.default is one.empty for one in parameters)
    if required > 1 or any(one.name == "arm" for one in parameters):
        return True
    chooses = _method(learner, _CHOOSES) is not None
    singular = bool(parameters) and parameters[0].name in ("loss", "cost", "reward", "gain")
    return chooses and (singular or _method(learner, ("weights",)) is None)


def keeps_as_its_count(learner: object, given: object) -> bool:
    """Whether a bandit learner has stored what it was `given` as its number of arms."""
    stored = any(getattr(learner, name, None) is given for name in (*_COUNTS, "n"))
    return stored and hasattr(learner, "update") and is_bandit(learner)


def checked_weights(learner: object, method: str, count: int | None = None) -> Floats:
    """What a method gives, if that is a probability for each choice."""
    given = getattr(learner, method)
    given = given() if callable(given) else given
    try:
        weights = np.array(given, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        weights = np.empty(0)
    if weights.shape != (count or max(weights.size, 1),) or not (
        weights.min() >= 0 and abs(weights.sum() - 1) < 1e-6
    ):
        raise InputError(
            f"{type(learner).__name__}.{method}() must give {f'{count} ' if count else ''}numbers "
            f"that are not negative and total 1, not {given!s:.200}"
        )
    return weights / weights.sum()


class BanditCalls:
    """How to call the learners of one class. It holds no state, so it serves their copies too."""

    def __init__(self, learner: UserInput, arms: int | None = None) -> None:
        """`arms` is the number in the game at hand, for a learner that does not tell its own."""
        self.name = name = type(learner).__name__
        self.states, self.chooses = _method(learner, _STATES), _method(learner, _CHOOSES)
        if not (self.states or self.chooses):  # then an attribute cannot be left over from a draw
            self.states = next((one for one in _STATES if hasattr(learner, one)), None)
        if not (self.states or self.chooses):
            raise InputError(f"{SHAPES}; {name} has neither")
        for method in filter(None, (self.states, self.chooses)):
            own = getattr(learner, method)
            needed = (
                [p.name for p in _parameters(own) if p.default is p.empty] if callable(own) else []
            )
            if needed:
                raise InputError(
                    f"{name}.{method}() is called with no arguments, and needs {needed[0]}; let "
                    "the learner keep that itself"
                )
        self._parameters = _parameters(learner.update)
        self._roles = self._checked_roles()
        self.gains = "gain" in self._roles
        self.takes_arm = "arm" in self._roles or ("decision" in self._roles and not self.chooses)
        self.takes_probability = "probability" in self._roles
        self.arms = self._count(learner, arms)

    def _checked_roles(self) -> list[str]:
        roles = [_role(one) or "" for one in self._parameters]
        call = f"{self.name}.update({', '.join(one.name for one in self._parameters)})"
        if not all(roles) or len(set(roles)) < len(roles) or len({"loss", "gain"} & {*roles}) != 1:
            raise InputError(
                f"cannot tell what {call} takes: name its arguments arm and loss (or reward), in "
                "either order, and if you need it probability. With full information it is "
                "update(losses)"
            )
        if not (self.chooses or {"arm", "decision"} & {*roles}):
            raise InputError(f"{call} must take the arm too, as the learner has no choose()")
        if "probability" in roles and not self.states:
            raise InputError(f"{call} takes a probability, so the learner needs probabilities()")
        return roles

    def _count(self, learner: UserInput, offered: int | None) -> int:
        if self.states:
            return len(checked_weights(learner, self.states))
        for name in _COUNTS:
            if isinstance(count := getattr(learner, name, None), numbers.Integral):
                return int(count)
        kept = (v for v in _attributes(learner) if isinstance(v, list | np.ndarray) and _sized(v))
        lengths = {len(one) for one in kept}  # such as those of its counts and its means
        if offered is None and len(lengths) != 1:
            raise InputError(f"cannot tell how many arms {self.name} has: set its attribute arms")
        return offered or lengths.pop()

    def probabilities(self, learner: object) -> Floats:
        assert self.states is not None
        return checked_weights(learner, self.states, self.arms)

    def choose(self, learner: object) -> tuple[int, object]:
        """The arm that the learner draws for itself, and what it returned to say so."""
        assert self.chooses is not None
        decision = getattr(learner, self.chooses)()
        try:
            arm = operator.index(np.asarray(getattr(decision, "action", decision)).item())
        except (TypeError, ValueError):
            arm = -1
        if not 0 <= arm < self.arms:
            raise InputError(
                f"{self.name}.{self.chooses}() must give the number of an arm, from 0 to "
                f"{self.arms - 1}, not {decision!r:.80}"
            )
        return arm, decision

    def update(
        self, learner: UserInput, arm: int, decision: object, loss: float, chance: float, top: float
    ) -> None:
        """A reward is `top` less the loss."""
        values = {"arm": arm, "decision": decision, "probability": chance}
        values |= {"loss": loss, "gain": top - loss}
        given = [
            (one, values[role]) for one, role in zip(self._parameters, self._roles, strict=True)
        ]
        learner.update(
            *(value for one, value in given if one.kind is one.POSITIONAL_ONLY),
            **{one.name: value for one, value in given if one.kind is not one.POSITIONAL_ONLY},
        )

    def impose(self, learner: object, arm: int, loss: float, chance: float, top: float) -> None:
        """Teach it an arm that it did not draw. Its `choose` runs first, as that may keep notes."""
        if self.chooses:
            self.choose(learner)
        self.update(learner, arm, arm, loss, chance, top)


def _attributes(learner: object) -> list[object]:
    return list(getattr(learner, "__dict__", {}).values())


def _sized(value: Sized) -> bool:
    return getattr(value, "ndim", 1) > 0 and len(value) > 1


def reseed_generators(learner: object, seed: int | None) -> None:
    """Seed the generators of random numbers that are the learner's attributes."""
    kinds = np.random.Generator | np.random.RandomState | random.Random
    for place, own in enumerate(one for one in _attributes(learner) if isinstance(one, kinds)):
        sequence = np.random.SeedSequence(seed, spawn_key=(place, 0))
        if isinstance(own, np.random.Generator):
            own.bit_generator.state = type(own.bit_generator)(sequence).state
        else:
            own.seed(int(sequence.generate_state(1)[0]))
