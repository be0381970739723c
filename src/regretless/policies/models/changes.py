"""The change test: Page's CUSUM (1954), for a rise and for a drop in each coordinate's losses.

Each side is the wealth of a gambler who bets on the sign of the prediction error z, in standard
deviations. A loss multiplies it by (1 ± bz)² / (1 + b²), and it never falls below 1. That factor
has a mean of about 1 whatever the losses' distribution, so skew sets off few false alarms.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import State
from regretless.base.jit import kernel
from regretless.policies.models.constants import SamplingConstants


@kernel
class ChangeTest(NamedTuple):
    rises: State  # (d,) the wealth from betting on a rise
    drops: State  # (d,) and on a drop
    bet: float
    odds: float  # the wealth that shows a change, for each chance of a false alarm

    def test(self, i: int, z: float, chances: float) -> int:
        """1 if this error shows a rise, -1 if it shows a drop, and otherwise 0.

        The threshold grows with the `chances` of a false alarm, such as the losses seen.
        """
        threshold, stake = self.odds * chances, self.bet * z
        most = 2.0 * math.sqrt(threshold)  # two losses can be enough, and one never is
        fair = 1.0 / (1.0 + self.bet * self.bet)
        rise = self.rises[i] * min(fair * max(1.0 + stake, 0.0) ** 2, most)
        drop = self.drops[i] * min(fair * max(1.0 - stake, 0.0) ** 2, most)
        if max(rise, drop) > threshold:
            self.restart(i)
            return 1 if rise > drop else -1
        self.rises[i], self.drops[i] = max(rise, 1.0), max(drop, 1.0)
        return 0

    def restart(self, i: int) -> None:
        self.rises[i] = self.drops[i] = 1.0


def change_test(dimension: int, constants: SamplingConstants) -> ChangeTest:
    rises, drops = np.ones((2, dimension))
    return ChangeTest(rises, drops, constants.bet, math.exp(constants.alarm))
