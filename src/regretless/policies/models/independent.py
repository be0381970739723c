"""The model of a choice's loss, for when each chosen coordinate's own loss is seen.

A loss is a level, plus drift, plus what load adds, plus noise.

| part           | what it does                                                            |
|----------------|-------------------------------------------------------------------------|
| `levels`       | each mean since the last change, with a prior that all share            |
| `drift`        | transients, which decay                                                 |
| `changes`      | a test that restarts a level                                            |
| `exploration`  | how often each coordinate is tried, whatever is believed of it          |
| `load`         | the price of open decisions; the policy holds it, to serve every model  |

Time is counted in rounds learnt from.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless.base.arrays import Floats, State
from regretless.base.errors import InputError
from regretless.base.jit import jit, kernel, native
from regretless.base.numerics import smallest
from regretless.games.actions.action_set import ActionSet
from regretless.games.round import OVERDUE, Round
from regretless.policies.models.changes import ChangeTest, change_test
from regretless.policies.models.constants import CONSTANTS, SamplingConstants
from regretless.policies.models.drift import Drift, drift
from regretless.policies.models.exploration import Exploration, exploration, recheck_rate
from regretless.policies.models.levels import TINY, Levels, levels
from regretless.policies.models.marginals import Marginals

_LAST_RESORT = 1e150  # the mean of an added arm, until it has been seen


@kernel
class Independent(NamedTuple):
    levels: Levels
    drift: Drift
    changes: ChangeTest
    exploration: Exploration
    changed_at: State  # (d,) the round of its last change, negated if that was for the better
    newcomers: State  # (d,) 1 for an arm that was added
    clock: State  # (2,) the rounds, and the round in which the prior is next fitted
    spread: float  # the share of the variance that is sampled
    optimism: float  # about a coordinate that has not been seen
    least_spread: float  # of the guess at such a coordinate, as a share of it
    rivals: bool  # whether an action is one coordinate, so that only a favourite is seen often
    constants: SamplingConstants

    def observe(self, round: Round, seen: Floats) -> None:
        _observe(self, round, seen)

    def is_alarming(self, round: Round, seen: Floats) -> bool:
        found, levels = False, self.levels
        for place in range(round.size[0]):
            i = round.action[place]
            limit = levels.means[i] + self.constants.wild * math.sqrt(levels.noise(i))
            found |= levels.counts[i] > 0.0 and seen[place] > limit
        return found

    def least_loss(self) -> float:
        return self.levels.extremes.least[-1]

    def predict(self, round: Round, out: Marginals) -> None:
        _predict(self, out)

    def expected(self, i: int) -> float:
        """The forecast for a coordinate that has been seen, in the coming round."""
        deviation = math.sqrt(self.levels.noise(i))
        transient = self.drift.forecast(i, self.clock[0] + 1.0, deviation)[0]
        return self.levels.extremes.believed(self.levels.means[i]) + transient

    def saved_as(self) -> str:
        return "independent model 3"

    def resume(self) -> None:
        if not 0 <= self.drift.best[0] < len(self.drift.scores):
            raise InputError("the model's filter does not exist")

    def admit(self, old: "Independent") -> None:
        self.newcomers[-1] = 1.0


@native
@jit(inline=True)
def _observe(model: Independent, round: Round, seen: Floats) -> None:
    model.clock[0] += 1.0
    levels, now, weight = model.levels, model.clock[0], 1.0 / math.sqrt(max(round.size[0], 1))
    for place in range(round.size[0]):
        i, loss = round.action[place], levels.extremes.clipped(seen[place])
        if not levels.is_sound(i):
            _restart(model, i, loss)
        elif round.timing[0] != OVERDUE:
            _observe_in_order(model, i, loss, weight)
        elif now - round.timing[1] > abs(model.changed_at[i]):  # or else it is from before a change
            levels.add(i, loss, math.sqrt(levels.noise(i)), now - round.timing[1])
    model.drift.choose_filter()
    if now >= model.clock[1]:  # a fit takes O(d), so they become rarer as it settles
        levels.refit()
        brief = model.constants.brief
        model.clock[1] = now + 1.0 + min(now // brief, len(levels.counts) + brief)


@jit(inline=True)
def _observe_in_order(model: Independent, i: int, loss: float, weight: float) -> None:
    levels, constants, now = model.levels, model.constants, model.clock[0]
    count, deviation = levels.counts[i], math.sqrt(levels.noise(i))
    transient, error = model.drift.forecast(i, now, deviation)[0], loss - levels.means[i]
    # The first loss after a change swells the noise, which must not hide the second.
    scale = min(deviation, levels.earlier_deviations[i] or deviation)
    z = (error - transient) / (scale * math.sqrt(1.0 + 1.0 / count))
    z *= 1.0 - model.drift.fading(0.0)[1]  # errors that come in runs are far weaker evidence
    # In an action of many coordinates, false alarms are many, and each is slow to be put right.
    change = model.changes.test(i, z, count if model.rivals else count * count)
    if change:
        model.exploration.note_change(i, change, count, now)
        model.changed_at[i] = change * now
        if model.rivals and count >= constants.short:  # the others may have changed too, unseen
            levels.doubt()
        _restart(model, i, loss)
    else:
        levels.add(i, loss, deviation, now)
        model.drift.follow(i, now, error, deviation, weight * (count >= constants.few))


@jit(inline=True)
def _restart(model: Independent, i: int, loss: float) -> None:
    model.levels.restart(i, loss)
    model.drift.restart(i, model.clock[0])
    model.changes.restart(i)


@native
@jit(inline=True)
def _predict(model: Independent, out: Marginals) -> None:
    levels, constants, now = model.levels, model.constants, model.clock[0] + 1.0
    model.exploration.rates(model.changes.drops, now, out.probe_rates)
    means, variances, d = out.means, out.variances, len(out.means)
    levels.posteriors(means, variances)
    for i in range(d if model.drift.best[0] else 0):
        noise = levels.noise(i)
        transient, unknown = model.drift.forecast(i, now, math.sqrt(noise))
        means[i] += transient
        variances[i] += constants.drift_spread * unknown * noise
    unseen, spread = 0, model.spread
    for i in range(d):
        unseen += levels.counts[i] == 0.0
        means[i] = means[i] if levels.counts[i] else math.inf
        variances[i] *= spread
    _probe_untold(model, out)
    if unseen:  # a wrong guess must not keep a coordinate untried for long
        soon = (unseen < d) / d**2  # where there are few, one try of each costs little
        _guess_unseen(model, max(recheck_rate(constants, now) / unseen, soon), out)


@jit(inline=True)
def _probe_untold(model: Independent, out: Marginals) -> None:
    """Where losses vary far less than others do, a rare gain may be yet to come."""
    levels, constants, d = model.levels, model.constants, len(out.means)
    least, noise = smallest(out.means), levels.typical_noise[0]
    rate = recheck_rate(constants, model.clock[0]) * constants.untold / d**2
    for i in range(d):
        flat = levels.squares[i] < constants.flat * noise * (levels.counts[i] - 1.0)
        near = (out.means[i] - least) ** 2 < noise
        out.probe_rates[i] = min(out.probe_rates[i] + rate * (flat & near), 1.0 / d)


@jit
def _guess_unseen(model: Independent, probe_rate: float, out: Marginals) -> None:
    """From the prior. Optimism grows with the rounds for each one seen, so all get their turn."""
    levels, known = model.levels, model.levels.known[0]
    centre = levels.centre[0]
    variance = max(levels.variance[0], (model.least_spread * centre) ** 2)
    if known == 0.0 and variance == 0.0:  # any positive losses will do, to make a start
        centre, variance = 1.0, 1.0 / model.constants.few
    variance = max(variance, TINY)
    spread = model.spread if model.rivals else model.constants.unseen_spread
    rounds_each = model.clock[0] / max(known, 1.0)
    centre -= model.optimism * math.log(1.0 + rounds_each) * math.sqrt(variance)
    for i in range(len(out.means)):
        if levels.counts[i] > 0.0:
            continue
        out.probe_rates[i] = min(out.probe_rates[i] + probe_rate, 1.0 / len(out.means))
        out.means[i] = levels.guesses[i] + levels.units[i] * centre
        out.variances[i] = spread * variance * levels.units[i] ** 2
        if model.newcomers[i] and known > 0.0:
            # It gets an even share. A guess could send it all the traffic until it first answers.
            out.means[i], out.probe_rates[i] = _LAST_RESORT, 1.0 / len(out.means)


def independent(
    actions: ActionSet, prior: Floats | None, constants: SamplingConstants = CONSTANTS
) -> Independent:
    d, rivals = actions.dimension, actions.max_size == 1
    # One long road must not make all others seem as long. Nor does one guess that was far out
    # show that the others are out by as much.
    misleading = actions.equal_sizes == (prior is not None)
    optimism = constants.trip_optimism if actions.trips else constants.optimism
    return Independent(
        levels=levels(actions, prior, constants),
        drift=drift(d, constants),
        changes=change_test(d, constants),
        exploration=exploration(d, constants),
        changed_at=np.zeros(d),
        newcomers=np.zeros(d),
        clock=np.zeros(2),
        spread=constants.spread / (d / actions.max_size) ** (1 / 3),
        optimism=0.0 if rivals else optimism,
        least_spread=constants.guess_error if misleading else 1e-9,
        rivals=rivals,
        constants=constants,
    )
