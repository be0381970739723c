"""The default of `combine` on many kinds of data, against the best simple rule for each kind."""

from benchmarks.forecasting.baselines import baselines
from benchmarks.forecasting.cases import Case, geometric_mean
from benchmarks.forecasting.generated import GENERATED
from benchmarks.forecasting.real import real_families
from benchmarks.harness import Bench

_MOST = 1.06
#: No rule can foresee a first event or a first overshoot, and a baseline that trusts every outlier
#: gains where none is ever broken.
_LOOSER = {
    "rare events": 1.3,
    "leader overshoots": 1.15,
    "biased majority": 1.15,
    "false alarms": 1.15,
    "most models break": 1.15,
    "most models know": 1.15,
    "level shifts": 1.15,
}


def families(bench: Bench) -> dict[str, list[list[Case]]]:
    """Each family's cases, as a list for each seed."""
    seeds = range(bench.seed, bench.seed + (1 if bench.quick else 3))
    real = {name: [cases] for name, cases in real_families().items()}
    return real | {name: [make(seed) for seed in seeds] for name, make in GENERATED.items()}


def default_score(cases: list[Case]) -> float:
    return geometric_mean(case.score(case.combined().predictions) for case in cases)


def _best_baseline(cases: list[Case]) -> tuple[float, str]:
    scores = [{rule: case.score(own) for rule, own in baselines(case).items()} for case in cases]
    return min((geometric_mean(own[rule] for own in scores), rule) for rule in scores[0])


def run(bench: Bench) -> None:
    ratios = []
    for name, by_seed in families(bench).items():
        scores, rules = zip(*map(_best_baseline, by_seed), strict=True)
        ratios.append(geometric_mean(map(default_score, by_seed)) / geometric_mean(scores))
        most = None if bench.quick else _LOOSER.get(name, _MOST)  # one seed is too noisy
        what, detail = (
            f"combine, {name}: loss over the best baseline's",
            ", ".join(sorted({*rules})),
        )
        bench.record(what, ratios[-1], at_most=most, detail=detail)
    bench.record("combine, all families: geometric mean", geometric_mean(ratios), at_most=0.99)
