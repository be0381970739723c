"""Generated forecasting problems, each hard in its own way."""

import numpy as np
from scipy.signal import lfilter

_SHAPES = {"many": (600, 120), "short": (40, 4)}
FAMILIES = (
    "plain",
    "equal",
    "switches",
    "biased",
    "heavy tails",
    "correlated",
    "drift",
    "one best",
    "scales",
    "many",
    "short",
    "sleepers",
    "joiners",
    "glitches",
    "growth",
)


def _wander(rng, shape, memory):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), axis=0)


def generate(family, seed, rows=None, experts=None):
    """Forecasts (NaN where missing) and outcomes."""
    rng = np.random.default_rng(seed)
    usual_rows, usual_experts = _SHAPES.get(family, (1000, 8))
    shape = rows, experts = rows or usual_rows, experts or usual_experts
    truth, spreads = 100 + 10 * _wander(rng, rows, 0.95), rng.uniform(0.7, 2, experts)
    errors, noise = rng.normal(size=shape) * spreads, 0.7 * rng.normal(size=rows)
    if family == "equal":
        errors, noise = errors / spreads, 3 * noise
    if family == "switches":
        errors *= 2
        errors[np.arange(rows), rng.integers(experts, size=8)[np.arange(rows) * 8 // rows]] *= 0.1
    if family in ("biased", "sleepers", "joiners", "glitches", "growth", "many"):
        errors += rng.normal(1, 2, experts)
    if family == "heavy tails":
        errors, noise = rng.standard_t(2.5, shape) * spreads, 0.7 * rng.standard_t(2.5, rows)
    if family in ("correlated", "many"):
        errors = 0.3 * errors + rng.normal(size=(rows, 2)) @ rng.normal(1, 1, (2, experts))
    if family == "drift":
        errors, noise = 0.3 * errors + 2 * _wander(rng, shape, 0.98), 0.3 * noise
    if family == "one best":
        errors[:, 0] *= 0.1
    if family == "scales":
        errors *= np.geomspace(0.5, 100, experts)
    if family == "sleepers":
        asleep = rng.random(shape) < 0.3
        asleep[np.arange(rows), rng.integers(experts, size=rows)] = False
        errors[asleep] = np.nan
    if family == "joiners":
        errors[np.arange(rows)[:, None] < np.arange(experts) * rows // (2 * experts)] = np.nan
    if family == "glitches":
        errors[rng.integers(rows, size=5), rng.integers(experts, size=5)] += 100
    scale = np.geomspace(1, 100, rows) if family == "growth" else np.ones(rows)
    return (truth[:, None] + errors) * scale[:, None], (truth + noise) * scale
