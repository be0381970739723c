"""What each mechanism of `auto` on arms earns: its figures with that one switched off."""

from benchmarks.arms import families
from benchmarks.arms.families import geometric_mean, score
from benchmarks.harness import Bench
from regretless.policies.models.constants import CONSTANTS

NEVER = 1e6
WITHOUT = {
    "the shared prior": {"width": NEVER},
    "clipping wild losses": {"wild": NEVER},
    "drift": {"handicap": NEVER},
    "drift that all arms share": {"common": 0.0},
    "the change test": {"bet": 0.0},
    "doubting the others after a change": {"doubt": NEVER},
    "load": {"proof": NEVER},
    "narrowing the posterior": {"spread": 2.0},
    "the floor": {"floor": 1e-9},
    "waiting for a rare gain": {"untold": 0.0},
    "rechecking a failed favourite": {
        "recheck": 1e-9,
        "untold": CONSTANTS.untold * CONSTANTS.recheck / 1e-9,
    },
    "noticing a streak of no answers": {"patience": NEVER},
    "noticing a share of no answers": {"silence": NEVER},
    "learning from answers as they arrive": {"telling": 0.0},
    "making answers wait their turn": {"telling": NEVER, "unanswered": NEVER},
}


def run(bench: Bench) -> None:
    """Every variant plays the same worlds: a quarter of one seed's."""
    variants = {"": {}} | WITHOUT
    scores: dict[str, dict[str, float]] = {what: {} for what in variants}
    for name in families.FAMILIES:
        worlds = list(families.worlds(name, bench.seed, 0.0 if bench.quick else 0.25))
        for what, changed in variants.items():
            constants = CONSTANTS._replace(**changed)
            figures = [families.default(world, seed, constants) for world, seed in worlds]
            scores[what][name] = score(name, figures)
    for what in WITHOUT:
        ratios = {name: own / scores[""][name] for name, own in scores[what].items()}
        worst = max(ratios, key=ratios.__getitem__)
        detail = f"most on {worst}: {ratios[worst]:.1f}x"
        bench.record(f"without {what}", geometric_mean(ratios.values()), "x", detail=detail)
