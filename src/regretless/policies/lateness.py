"""Whether answers can be learnt from as they arrive, or must wait for their turn.

To wait is safe, but slow where a few answers take very long. It is needed only if the time that an
answer takes says something of its loss, as when sales are reported before misses. So each loss is
correlated with the root of its wait, both taken less their coordinate's mean. Answers are learnt
from on arrival once enough varied losses have come, and only until that correlation is significant.

No correlation can show while only the quick answers have come, such as sales of varying amounts.
Then the open decisions pile up. Otherwise they are about as many as the mean wait (Little's law),
or three times as many at the start.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import State
from regretless.base.jit import jit, kernel
from regretless.games.round import Round
from regretless.policies.models.constants import SamplingConstants
from regretless.policies.models.load import Load

_COUNT, _WAITS, _LOSSES, _PRODUCTS = range(4)


@kernel
class Lateness(NamedTuple):
    means: State  # (d, 3) a count, and the means of the root of the wait and of the loss
    sums: State  # (4,) a count, and the sums of those deviations' squares and of their products
    telling: State  # (1,) 1 for good, once waits have been shown to say something of losses
    constants: SamplingConstants

    def is_harmless(self, round: Round, load: Load) -> bool:
        """Whether this decision's answer can be learnt from as soon as it arrives."""
        sums, constants = self.sums, self.constants
        harmless = sums[_COUNT] >= constants.short and sums[_LOSSES] > 0.0 and not self.telling[0]
        for i in round.action[: round.size[0]]:
            harmless &= load.open[i] <= constants.unanswered * (load.waits[0] + 1.0)
        return harmless

    def learn(self, i: int, wait: float, loss: float) -> None:
        """`wait` is the number of decisions that were made on coordinate i before the answer."""
        if not self.telling[0]:
            _correlate(self, i, math.sqrt(wait), loss)

    def saved_as(self) -> str:
        return "lateness 1"


@jit(inline=True)
def _correlate(lateness: Lateness, i: int, wait: float, loss: float) -> None:
    means, sums, constants = lateness.means[i], lateness.sums, lateness.constants
    dx, dy = wait - means[_WAITS], loss - means[_LOSSES]
    means[_COUNT] = min(means[_COUNT] + 1.0, constants.short)
    gain, kept = 1.0 / means[_COUNT], 1.0 - 1.0 / constants.long
    means[_WAITS] += gain * dx
    means[_LOSSES] += gain * dy
    if gain < 1.0:
        for place, term in enumerate((1.0, dx * dx, dy * dy, dx * dy)):
            sums[place] = kept * sums[place] + term
        # t² = n r², for a correlation of r.
        products = sums[_COUNT] * sums[_PRODUCTS] ** 2
        lateness.telling[0] = products > constants.telling**2 * sums[_WAITS] * sums[_LOSSES]


def lateness(dimension: int, constants: SamplingConstants) -> Lateness:
    return Lateness(np.zeros((dimension, 3)), np.zeros(4), np.zeros(1), constants)
