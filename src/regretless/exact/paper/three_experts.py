"""What the paper knows of three experts only: exchangeability and TWIN-COMB's walk (Section 5)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.exact.paper.distributions import Distribution, comb
from regretless.exact.paper.process import Gaps, checked_state, step_regret, transitions
from regretless.exact.paper.strategy import MOST_ROUNDS

# The paper's C, W, V, 1 and 2.
COMB = comb(3)
TWIN_COMB = Distribution.uniform(3, [1], [2, 3])
TOP_TWO = Distribution.uniform(3, [1, 2], [3])
SINGLES = Distribution.uniform(3, [1], [2], [3])
PAIRS = Distribution.uniform(3, [1, 2], [1, 3], [2, 3])


def exchange_weight(move: Distribution, gaps: Sequence[int]) -> Fraction | None:
    """The least w for which `move` then `TWIN_COMB.mix(COMB, w)` equals TWIN-COMB then `move`.

    Equal means the same expected regret and the same chances of each state two rounds on, which
    is Lemma 6's equation for every function at once. None if no w from 0 to 1 will do.
    """
    state = checked_state(move, gaps)
    if move.experts != 3:
        raise InputError(f"exchange_weight is for three experts, not {move.experts}")
    target = _two_steps(TWIN_COMB, move, state)
    at_0, at_1 = _two_steps(move, TWIN_COMB, state), _two_steps(move, COMB, state)
    lines = [(at_1[key] - at_0[key], target[key] - at_0[key]) for key in {*target, *at_0, *at_1}]
    weight = next((needed / slope for slope, needed in lines if slope), Fraction(0))
    solves = all(weight * slope == needed for slope, needed in lines)
    return weight if solves and 0 <= weight <= 1 else None


def walk_index(gaps: Sequence[int]) -> int:
    """x + 2y, which TWIN-COMB moves by a fair ±1 except from (0, 0) (Proposition 1)."""
    x, y = checked_state(TWIN_COMB, gaps)
    return x + 2 * y


def hitting_probability(gaps: Sequence[int], steps: int) -> Fraction:
    """The chance that TWIN-COMB first reaches (0, 0) after exactly this many steps."""
    index, steps = walk_index(gaps), checks.whole("steps", steps, 0, MOST_ROUNDS)
    if steps == 0:
        return Fraction(index == 0)
    if (steps + index) % 2:
        return Fraction(0)
    return Fraction(index * math.comb(steps, (steps + index) // 2), steps * 2**steps)


def _two_steps(
    first: Distribution, second: Distribution, state: Gaps
) -> dict[Gaps | str, Fraction]:
    """The chance of each state after two moves and, under "regret", their expected regret."""
    outcome: dict[Gaps | str, Fraction] = defaultdict(Fraction)
    outcome["regret"] = step_regret(first, state)
    for middle, chance in transitions(first, state).items():
        outcome["regret"] += chance * step_regret(second, middle)
        for last, onward in transitions(second, middle).items():
            outcome[last] += chance * onward
    return outcome
