"""What each mechanism of the model for features earns: its figures with that one switched off."""

from statistics import geometric_mean
from unittest import mock

from benchmarks.features.families import FAMILIES, score, worlds
from benchmarks.features.worlds import default
from benchmarks.harness import Bench
from regretless.policies.candidates import candidate_policy
from regretless.policies.features.blend import contextual
from regretless.policies.features.constants import CONSTANTS

NEVER, NOTHING = 1e9, 1e-9
WITHOUT = {
    "screening for curves and products": {"margin": NEVER},
    "optimism": {"optimism": 0.0, "linear_optimism": 0.0},
    "learning the full weights' priors": {"guess_weight": NEVER, "family_weight": NEVER},
    "fading the first guess": {"fading": NEVER, "linear_fading": NEVER},
    "learning the tables' priors": {"doubt": 0.0},
    "a candidate's products with the context": {"crossed": NOTHING},
    "following swings": {"handicap": NEVER},
    "starting again after a change": {"alarm": NEVER},
    "the blend with the plain model": {"credit": NEVER, "trust": NEVER},
}


def _score(played, seed: int, changed: dict[str, float]) -> float:
    constants = (CONSTANTS._replace(**changed),)  # the only default of each builder
    with (
        mock.patch.object(contextual, "__defaults__", constants),
        mock.patch.object(candidate_policy, "__defaults__", constants),
    ):
        return score(default, played, seed)


def run(bench: Bench) -> None:
    ratios: dict[str, dict[str, float]] = {what: {} for what in WITHOUT}
    for name in FAMILIES:
        played = worlds(name, bench.seed, 1 if bench.quick else 100)
        usual = _score(played, bench.seed, {})
        for what, changed in WITHOUT.items():
            ratios[what][name] = _score(played, bench.seed, changed) / usual
    for what, own in ratios.items():
        worst = max(own, key=own.__getitem__)
        detail = f"most on {worst}: {own[worst]:.1f}x"
        bench.record(f"without {what}", geometric_mean(own.values()), "x", detail=detail)
