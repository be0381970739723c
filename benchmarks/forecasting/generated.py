"""Generated families. Each is hard in one way, and changes a `World` to be so."""

import zlib
from collections.abc import Callable

import numpy as np

from benchmarks.forecasting.cases import Case
from benchmarks.forecasting.worlds import Range, World

_DRAWS = 8
Change = Callable[[World], None]
#: By name, a function from a seed to the family's cases.
GENERATED: dict[str, Callable[[int], list[Case]]] = {}


def family(
    among: dict[str, Callable[[int], list[Case]]] = GENERATED, **ranges: Range
) -> Callable[[Change], Change]:
    def register(change: Change) -> Change:
        def drawn(seed: int, draw: int) -> Case:
            rng = np.random.default_rng([seed, zlib.crc32(change.__name__.encode()), draw])
            change(world := World(rng, draw, **ranges))
            return world.case()

        name = change.__name__.replace("_", " ")
        among[name] = lambda seed: [drawn(seed, draw) for draw in range(_DRAWS)]
        return change

    return register


# Models of steady quality


@family()
def equal_models(world: World) -> None:
    world.errors /= world.spreads


@family()
def one_dominant(world: World) -> None:
    world.errors[..., 0] *= world.rng.uniform(0.1, 0.4)
    world.errors[..., 1:] = 2 * (world.errors[..., 1:] + world.wander((*world.cells, 1), 0))


@family()
def opposite_biases(world: World) -> None:
    own = world.rng.normal(0, 1, (world.series, 1, world.models))
    world.errors = world.errors / 2 + world.rng.normal(1, 3, world.models) + own


@family(series=(3, 8), times=(150, 399))
def own_biases(world: World) -> None:
    """Each of a few long series has its own best mix."""
    world.errors = world.errors / 2 + world.rng.normal(0.5, 2, (world.series, 1, world.models))


@family(series=(10, 39), times=(40, 119))
def best_by_series(world: World) -> None:
    world.errors = 2 * world.errors + world.wander((*world.cells, 1), 0)
    best = world.rng.integers(world.models, size=world.series)
    world.errors[np.arange(world.series), :, best] *= 0.2


@family()
def best_by_horizon(world: World) -> None:
    """Errors grow with the horizon, each model's at its own pace."""
    paces = world.rng.uniform(0, 1.5, (world.models, 1))
    spreads = world.rng.uniform(1, 2, (world.models, 1)) * (np.arange(1, 7) / 3) ** paces
    errors = spreads * world.rng.normal(size=(*world.shape, 6))
    world.use(world.outcomes(), world.truth[..., None, None] + errors)


@family(models=(100, 100))
def many_correlated(world: World) -> None:
    loadings = world.rng.normal(0.7, 0.7, (3, world.models))
    shared = world.wander((*world.cells, 3), 0) @ loadings
    world.errors = 0.4 * world.errors + shared + world.rng.normal(0.5, 1, world.models)


@family(models=(4, 8))
def biased_majority(world: World) -> None:
    world.errors[..., 1:] += world.rng.uniform(5, 30)


# Little to learn from


@family(series=(1, 1), times=(20, 40))
def few_rows(world: World) -> None:
    world.errors += world.rng.normal(0, world.rng.uniform(0, 1.5), world.models)


@family(series=(100, 299), times=(4, 9))
def short_series(world: World) -> None:
    own = world.rng.lognormal(0, 0.3, (world.series, 1, world.models))
    world.lead, world.errors = 1, own * world.errors + world.rng.normal(0, 1, world.models)


@family(series=(30, 79), times=(15, 39))
def common_shocks(world: World) -> None:
    """A model errs alike on all series at a time, so a round says less than its rows suggest."""
    world.errors = world.errors / 2 + world.spreads * world.wander((1, *world.shape[1:]), 0)
    world.noise += 2 * world.wander((1, world.times), 0.5)


@family(models=(6, 19))
def come_and_go(world: World) -> None:
    first = world.rng.uniform(-0.4, 0.8, world.models)
    age = world.time[:, None] / world.times - first
    away = (age < 0) | (age > world.rng.uniform(0.4, 1, world.models))
    away = away | (world.rng.random(world.shape) < 0.15)
    away[away.all(axis=2), 0] = False
    world.errors += world.rng.normal(0, 1, world.models)
    world.errors[away] = np.nan


# Change


@family()
def best_switches(world: World) -> None:
    leaders = world.rng.integers(world.models, size=world.rng.integers(2, 7))
    world.errors = 2 * world.errors + world.wander((*world.cells, 1), 0)
    world.errors[:, world.time, leaders[world.time * len(leaders) // world.times]] *= 0.15


@family()
def drifting_biases(world: World) -> None:
    world.errors = world.errors / 2 + 2 * world.wander(world.shape, 0.98)


@family()
def level_shifts(world: World) -> None:
    jumps = world.chance(0.02) * world.rng.normal(0, 15, world.cells)
    outcomes = 100 + jumps.cumsum(axis=1) + world.noise
    world.use(outcomes, [world.smoothed(outcomes, g, 100) for g in (0.02, 0.05, 0.15, 0.4, 1)])


@family(series=(5, 29), times=(20, 44), models=(5, 11))
def leader_overshoots(world: World) -> None:
    """An epidemic. The model that is best on the way up runs on past the peak."""
    peaks = world.rng.normal(world.times * world.rng.uniform(0.35, 0.6), 1, (world.series, 1))
    since = world.time - peaks
    cases = 1 + 20 * np.exp(-32 * (since / world.times) ** 2)
    logs = 0.15 * world.errors - 0.2 * (since < 0)[..., None]
    overshoot = world.rng.uniform(0.4, 1) * np.exp(-((since - 2) ** 2) / 4.5)
    logs[..., 0] = 0.05 * world.errors[..., 0] + overshoot
    world.use(cases * np.exp(0.1 * world.noise), cases[..., None] * np.exp(logs))


# Outliers, right and wrong


def _announce(world: World, lifts: np.ndarray) -> None:
    world.noise += lifts
    world.errors[..., 0] += lifts * world.rng.normal(1, 0.1, world.cells)


@family(models=(2, 7))
def rare_events(world: World) -> None:
    """Only one model knows of them."""
    _announce(world, world.chance(world.rng.uniform(0.02, 0.08)) * 10 ** world.rng.uniform(1, 2.2))


@family()
def most_models_know(world: World) -> None:
    """All but one foresee a few large events. At the first, they look as if they had broken."""
    lifts = world.rng.uniform(15, 60) * (world.rng.permutation(world.times) < 5)
    world.noise += lifts
    world.errors[..., 1:] += lifts[:, None]


@family(models=(3, 7))
def knows_and_then_breaks(world: World) -> None:
    _announce(world, 30 * world.chance(0.05))
    world.errors[:, int(0.7 * world.times) :, 0] += world.rng.choice([-100, 1e3, 1e4])


@family(models=(3, 7))
def false_alarms(world: World) -> None:
    """One model announces events, of which only some happen."""
    lifts = world.chance(0.08) * world.rng.lognormal(3, 0.3, world.cells)
    world.errors[..., 0] += lifts
    world.noise += lifts * world.chance(world.rng.uniform(0.1, 0.8))


@family()
def breaks_once(world: World) -> None:
    """The best model is wild on one day."""
    world.errors[..., 0] /= 2 * world.spreads[0]
    wild = world.rng.choice([-1, 1]) * 10 ** world.rng.uniform(1.5, 5)
    world.errors[:, world.rng.integers(world.times), 0] += wild


@family()
def breaks_for_good(world: World) -> None:
    """The best model sticks at its last value, or at 0."""
    world.errors[..., 0] /= 2 * world.spreads[0]
    forecasts, start = world.forecasts(), int(world.times * world.rng.uniform(0.2, 0.7))
    forecasts[:, start:, 0] = world.rng.integers(2) * forecasts[:, start, :1]
    world.use(world.outcomes(), forecasts)


@family(models=(3, 8))
def most_models_break(world: World) -> None:
    """A feed that just over half of them share goes wrong for a while."""
    start, most = int(world.times * world.rng.uniform(0.2, 0.7)), world.models // 2 + 1
    world.errors[:, start : start + world.times // 4, :most] += world.rng.uniform(-100, 100)


@family()
def unit_slip(world: World) -> None:
    """One model is in the wrong unit for a while, on half of the series."""
    forecasts, start = world.forecasts(), int(world.times * world.rng.uniform(0, 0.7))
    forecasts[::2, start : start + world.times // 5, 0] *= world.rng.choice([1e-3, 10, 1e3])
    world.use(world.outcomes(), forecasts)


@family()
def heavy_tails(world: World) -> None:
    world.noise = 0.7 * world.rng.standard_t(world.rng.uniform(2, 3), world.cells)
    world.errors = world.spreads * world.rng.standard_t(world.rng.uniform(2, 4), world.shape)


# Skewed outcomes, whose best forecast depends on the loss


@family()
def intermittent(world: World) -> None:
    rates = world.rng.uniform(0.05, 0.8, (world.series, 1))
    rates = rates * np.exp(world.wander(world.cells, 0.95) / 2)
    demand = world.rng.poisson(rates * world.rng.gamma(2, 0.5, world.cells))
    smoothed = [world.smoothed(demand, gain, rates[:, :1]) for gain in (0.05, 0.3, 1)]
    informed = [rates * world.rng.lognormal(0, spread, world.cells) for spread in (0.2, 0.6)]
    world.loss = "square"
    world.use(demand, [*smoothed, *informed, 0 * rates])


@family(series=(100, 399), times=(5, 24))
def rare_demand(world: World) -> None:
    """A forecast of 0 is right on most days, and the worst under the square loss."""
    rates = world.rng.uniform(0.05, 0.3, (world.series, 1)) * np.ones(world.cells)
    noisy = rates * world.rng.lognormal(0, 0.3, world.cells)
    world.loss, world.lead = "square", 1
    world.use(world.rng.poisson(rates), [rates, noisy, 0 * rates])


@family(models=(3, 5))
def risky_days(world: World) -> None:
    """Probabilities. One model knows on which days a rare event is far more likely."""
    chances = np.where(world.chance(0.1), world.rng.uniform(0.25, 0.7), 0.01)
    forecasts = 0.4 * chances.mean() * np.exp(0.2 * world.errors)
    forecasts[..., 0], world.loss, world.units[:] = chances, "square", 1.0
    world.use(world.chance(chances), forecasts)


@family()
def skewed_pinball(world: World) -> None:
    """Log-normal outcomes. The models aim at a high or a low quantile, and most fall short."""
    world.loss = "pinball"
    world.quantile, score = [(0.1, -1.282), (0.9, 1.282), (0.95, 1.645)][world.rng.integers(3)]
    centre, spread = world.wander(world.cells, 0.9) / 2, world.rng.uniform(0.4, 1)
    aims = spread * score * world.rng.uniform(0.2, 1.3, world.models)
    forecasts = np.exp(centre[..., None] + aims + 0.2 * world.errors)
    world.use(world.rng.lognormal(centre, spread), forecasts)
