"""The terms that have a full covariance. Each is the product of two inputs, and input 0 is 1."""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.jit import jit, kernel
from regretless.policies.features.constants import FeatureConstants
from regretless.policies.features.priors import Priors, priors

#: The families: the first term, those that are there from the start, and those that screening adds.
INTERCEPT, PLAIN, SELECTED = range(3)


@kernel
class Terms(NamedTuple):
    count: State  # (1,) int64: how many there are
    lefts: State  # (room,) int64: the index of a term's first input
    rights: State  # (room,) int64: and of its second
    families: State  # (room,) int64
    precisions: State  # (room,) of their priors, as last worked out
    priors: Priors
    values: Floats  # (room,) as last read

    def read(self, inputs: Floats) -> None:
        for j in range(self.count[0]):
            self.values[j] = inputs[self.lefts[j]] * inputs[self.rights[j]]

    def find(self, left: int, right: int) -> int:
        """The number of this term. If it is not there, that is the number that it would get."""
        for j in range(self.count[0]):
            if self.lefts[j] == left and self.rights[j] == right:
                return j
        return self.count[0]  # type: ignore[no-any-return]

    def append(self, left: int, right: int, family: int) -> None:
        j = self.count[0]
        self.lefts[j], self.rights[j], self.families[j] = left, right, family
        self.precisions[j] = self.priors.precision(j, family)
        self.count[0] += 1

    def select(self, j: int) -> None:
        """Move a term, with its evidence, to the family of those that screening has found."""
        squares, freedom = self.priors.squares[j], self.priors.freedoms[j]
        self.priors.record(j, self.families[j], 0.0, 0.0)
        self.families[j] = SELECTED
        self.priors.record(j, SELECTED, squares, freedom)

    def refresh(self) -> None:
        _refresh(self)


@jit
def _refresh(terms: Terms) -> None:
    for j in range(terms.count[0]):
        terms.precisions[j] = terms.priors.precision(j, terms.families[j])


def terms(room: int, constants: FeatureConstants) -> Terms:
    """Only the intercept, with room for this many in all."""
    return Terms(
        count=np.ones(1, np.int64),
        **{name: np.zeros(room, np.int64) for name in ("lefts", "rights", "families")},
        precisions=np.ones(room),
        priors=priors(room, 3, 3, constants),
        values=np.ones(room),
    )
