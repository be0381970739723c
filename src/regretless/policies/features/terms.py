"""The terms that have a full covariance, and how much each of them matters.

A term is the product of two inputs, and input 0 is 1. Its prior variance follows MacKay's (1992)
evidence rule: the sum of its squared weights over that of their degrees of freedom, each of which
is 1 - posterior variance / prior variance. That is shrunk to the same ratio for the term's family,
and that to a guess. So the weights of useless terms are held near 0.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.base.numerics import fill
from regretless.policies.features.constants import FeatureConstants

#: The families: the first term, those that are there from the start, and those that screening adds.
INTERCEPT, PLAIN, SELECTED = range(3)


@kernel
class Terms(NamedTuple):
    used: State  # (1,) int64: how many there are
    lefts: State  # (room,) int64: the index of a term's first input
    rights: State  # (room,) int64: and of its second
    families: State  # (room,) int64
    squares: State  # (room,) of a term's weights, in units of the noise
    freedoms: State  # (room,)
    guesses: State  # (3,) at each family's prior variance
    usual: State  # (3,) each family's prior variance, as of the last `refresh`
    precisions: State  # (room,) of the priors, as of the last `refresh`
    guess_weight: float
    family_weight: float
    belief: float
    values: Floats  # (room,) as last read
    sums: Floats  # (2, 3) of the squares and the freedoms, by family

    def read(self, inputs: Floats) -> None:
        for j in range(self.used[0]):
            self.values[j] = inputs[self.lefts[j]] * inputs[self.rights[j]]

    def find(self, left: int, right: int) -> int:
        """The number of this term. If it is not there, that is the number that it would get."""
        j = 0
        while j < self.used[0] and (self.lefts[j] != left or self.rights[j] != right):
            j += 1
        return j

    def append(self, left: int, right: int, family: int) -> None:
        j = self.used[0]
        self.lefts[j], self.rights[j], self.families[j] = left, right, family
        self.used[0] += 1
        self.refresh()

    def refresh(self) -> None:
        """Work out the priors from the evidence."""
        _refresh(self)

    def clear(self) -> None:
        fill(self.squares, 0.0)
        fill(self.freedoms, 0.0)


@jit
def _refresh(terms: Terms) -> None:
    sums, weight = terms.sums, terms.family_weight
    for family in range(3):
        sums[0, family] = terms.guess_weight * terms.guesses[family]
        sums[1, family] = terms.guess_weight
    for j in range(terms.used[0]):
        # A term counts as its family's prior over its own, as for the scale of Student's t. Or
        # else a few terms that matter would keep the priors of all the others wide.
        family = terms.families[j]
        share = min(terms.usual[family] * terms.precisions[j], 1.0)
        sums[0, family] += share * terms.belief * terms.squares[j]
        sums[1, family] += share * terms.freedoms[j]
    for family in range(3):
        terms.usual[family] = sums[0, family] / sums[1, family]
    for j in range(terms.used[0]):
        squares = terms.belief * terms.squares[j] + weight * terms.usual[terms.families[j]] + 1e-12
        terms.precisions[j] = (terms.freedoms[j] + weight) / squares


def terms(room: int, constants: FeatureConstants) -> Terms:
    """Only the intercept, with room for this many in all."""
    return Terms(
        used=np.ones(1, np.int64),
        **{name: np.zeros(room, np.int64) for name in ("lefts", "rights", "families")},
        **{name: np.zeros(room) for name in ("squares", "freedoms", "precisions")},
        guesses=np.ones(3),
        usual=np.ones(3),
        guess_weight=constants.guess_weight,
        family_weight=constants.family_weight,
        belief=constants.belief,
        values=np.ones(room),
        sums=np.zeros((2, 3)),
    )
