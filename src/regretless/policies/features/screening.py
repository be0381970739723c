"""Find terms that the regression lacks, by score tests on its errors.

Each input is tried alone, and each pair of the leading ones as a product. A test keeps two sums for
each group of answers that would have a weight of its own: the score, Σ term x error / variance, and
the information, Σ term² / variance. They give the Bayes factor for adding the term. So no rows of
features are kept.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, Ints, State
from regretless.base.jit import jit, kernel

_EXAMINED = 128  # pairs of sums an answer, about


@kernel
class Screening(NamedTuple):
    scores: State  # (groups, tests)
    informations: State  # (groups, tests)
    passed: State  # (tests,) Boolean
    rivals: State  # (2,) the most single inputs, and products, that an answer has tested
    cursor: State  # (2,) int64: the next test to examine, and how many are in use
    lefts: Ints  # (tests,) the indices of a test's two inputs
    rights: Ints  # (tests,)
    leading: Ints  # (L,) the inputs that are tried in pairs
    gathered: Floats  # (L,) their values

    def add(self, group: int, inputs: Floats, step: float, information: float) -> None:
        """`step` is the error over its variance, and `information` is 1 over that variance."""
        _add(self, group, inputs, step, information)

    def examine(self, prior: float, margin: float) -> int:
        """Look at the next few tests. Returns one that passes, which it does only once, or -1."""
        return _examine(self, prior, margin)

    def estimate(self, group: int, test: int, prior: float) -> float:
        """The weight that the test's term would have had."""
        return self.scores[group, test] / (self.informations[group, test] + 1.0 / prior)

    def discount(self, factor: float) -> None:
        for group in range(len(self.scores)):
            for test in range(self.cursor[1]):
                self.scores[group, test] *= factor
                self.informations[group, test] *= factor


@jit(fastmath={"contract"})
def _accumulate(
    scores: Floats, informations: Floats, values: Floats, step: float, information: float
) -> None:
    for k in range(len(values)):
        scores[k] += step * values[k]
        informations[k] += information * values[k] * values[k]


@jit
def _add(tests: Screening, group: int, inputs: Floats, step: float, information: float) -> None:
    scores, informations, values = tests.scores[group], tests.informations[group], tests.gathered
    _accumulate(scores, informations, inputs[1:], step, information)
    start, singles, paired = len(inputs) - 1, 0, 0
    for k in range(1, len(inputs)):
        singles += inputs[k] != 0.0
    tests.cursor[1] = max(tests.cursor[1], start)
    for j in range(len(values)):
        x = values[j] = inputs[tests.leading[j]]
        if x:
            row_step, row_information = step * x, information * x * x
            _accumulate(scores[start:], informations[start:], values[:j], row_step, row_information)
            paired, tests.cursor[1] = paired + 1, max(tests.cursor[1], start + j)
        start += j
    tests.rivals[0] = max(tests.rivals[0], singles)
    tests.rivals[1] = max(tests.rivals[1], paired * (paired - 1) / 2)


@jit
def _examine(tests: Screening, prior: float, margin: float) -> int:
    groups = len(tests.scores)
    for_single = margin + math.log(1.0 + tests.rivals[0])
    for_product = margin + math.log(1.0 + tests.rivals[1])
    for _ in range(min(1 + _EXAMINED // groups, 1 + tests.cursor[1] // 8)):
        test = tests.cursor[0]
        tests.cursor[0] = test + 1 if test + 1 < tests.cursor[1] else 0
        if tests.passed[test]:
            continue
        excess = -2.0 * (for_product if tests.lefts[test] else for_single)
        for group in range(groups):
            excess += tests.scores[group, test] * tests.estimate(group, test, prior)
        for group in range(groups):  # logarithms are slow, and most tests have failed by now
            if excess <= 0.0:
                break
            excess -= math.log(1.0 + prior * tests.informations[group, test])
        if excess > 0.0:
            tests.passed[test] = True
            return test
    return -1


def screening(groups: int, inputs: int, leading: Ints) -> Screening:
    later, earlier = np.tril_indices(len(leading), -1)
    lefts = np.concatenate([np.zeros(inputs - 1, np.int64), leading[earlier]])
    return Screening(
        scores=np.zeros((groups, len(lefts))),
        informations=np.zeros((groups, len(lefts))),
        passed=np.zeros(len(lefts), np.bool_),
        rivals=np.zeros(2),
        cursor=np.zeros(2, np.int64),
        lefts=lefts,
        rights=np.concatenate([np.arange(1, inputs), leading[later]]),
        leading=leading,
        gathered=np.zeros(len(leading)),
    )
