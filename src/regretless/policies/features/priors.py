"""How much each term matters, learnt by MacKay's (1992) evidence rule.

A term's prior variance is the sum of its squared weights over their degrees of freedom, each of
which is 1 - posterior variance / prior variance. That is shrunk to the same ratio for the term's
family, and that to a guess. So the weights of useless terms are held near 0.
"""

from typing import NamedTuple

import numpy as np

from regretless.base.arrays import State
from regretless.base.jit import kernel
from regretless.base.numerics import fill
from regretless.policies.features.constants import FeatureConstants

_LARGEST = 1e9  # of a term's squared weights, so that rounding does not swamp its family's sum


@kernel
class Priors(NamedTuple):
    squares: State  # (terms,)
    freedoms: State  # (terms,)
    family_squares: State  # (families,)
    family_freedoms: State  # (families,)
    guesses: State  # at the first few families' variances. The last stands for all the rest.
    guess_weight: float
    family_weight: float
    belief: float

    def precision(self, term: int, family: int) -> float:
        guess, weight = self.guesses[min(family, len(self.guesses) - 1)], self.guess_weight
        usual = (self.belief * self.family_squares[family] + weight * guess) / (
            self.family_freedoms[family] + weight
        )
        weight = self.family_weight
        return (self.freedoms[term] + weight) / (
            self.belief * self.squares[term] + weight * usual + 1e-12
        )

    def record(self, term: int, family: int, squares: float, freedom: float) -> None:
        """Replace a term's evidence."""
        squares, freedom = min(max(squares, 0.0), _LARGEST), max(freedom, 0.0)
        others = max(self.family_squares[family] - self.squares[term], 0.0)
        self.family_squares[family], self.squares[term] = others + squares, squares
        others = max(self.family_freedoms[family] - self.freedoms[term], 0.0)
        self.family_freedoms[family], self.freedoms[term] = others + freedom, freedom

    def clear(self) -> None:
        for values in (self.squares, self.freedoms, self.family_squares, self.family_freedoms):
            fill(values, 0.0)


def priors(terms: int, families: int, guesses: int, constants: FeatureConstants) -> Priors:
    sums = np.zeros(terms), np.zeros(terms), np.zeros(families), np.zeros(families)
    return Priors(
        *sums, np.ones(guesses), constants.guess_weight, constants.family_weight, constants.belief
    )
