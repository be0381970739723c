"""What each mechanism in the default of `combine` earns: the rise in loss when it is left out."""

from collections.abc import Callable
from itertools import chain
from typing import Any
from unittest import mock

from benchmarks.forecasting.cases import geometric_mean
from benchmarks.harness import Bench
from benchmarks.sections.families import default_score, families
from regretless.policies.forecasts import ensemble
from regretless.policies.forecasts.constants import Constants

_NEVER = 1e30
Change = Callable[..., ensemble.Ensemble]
_build = ensemble.ensemble


def _with(**constants: Any) -> Change:
    return lambda *given: _build(*given, Constants(**constants))


def _without(member: int) -> Change:
    def build(*given: Any) -> ensemble.Ensemble:
        proposer = _build(*given)
        stack = proposer.stack
        stack.start[member], stack.ridges[member] = 0.0, _NEVER  # which holds its weight at 0
        stack.weights[:] = stack.start[:] = stack.start / stack.start.sum()
        return proposer

    return build


def _without_growth(*given: Any) -> ensemble.Ensemble:
    proposer = _build(*given)
    return proposer._replace(growth=proposer.growth._replace(prior_rows=_NEVER))


MECHANISMS: dict[str, Change] = {
    "clipping": _with(deviations=_NEVER, errors=_NEVER),
    "following outliers by their record": _with(credit=0.0),
    "the limit on how far they are followed": _with(reach=_NEVER),
    "less weight for outliers near the radius": _with(marginal=0.0),
    "a start for outliers near the last outcome": _with(staying=0.0),
    "errors that grow with the horizon": _without_growth,
    "skill": _with(power=0, square_power=0),
    "trimming": _with(trim=0.0),
    "the trimmed mean": _without(ensemble.TRIMMED),
    "pooled MLpol": _without(ensemble.POOLED),
    "the slow descent": _without(ensemble.SLOW),
    "the quick descent": _without(ensemble.QUICK),
    "quick forgetting": _with(quick=0.0),
    "forgetting the first batches": _with(recency=0.0),
    "a start on all members": _with(first=1.0),
}


def run(bench: Bench) -> None:
    cases = {name: [*chain(*by_seed)] for name, by_seed in families(bench).items()}
    whole = {name: default_score(own) for name, own in cases.items()}
    for mechanism, change in MECHANISMS.items():
        with mock.patch.object(ensemble, "ensemble", change):
            ratios = {name: default_score(own) / whole[name] for name, own in cases.items()}
        least, *_, most = sorted(ratios, key=ratios.__getitem__)
        detail = "; ".join(f"{name} {ratios[name] - 1:+.1%}" for name in (most, least))
        rise = 100 * (geometric_mean(ratios.values()) - 1)
        bench.record(f"combine without {mechanism}: mean rise in loss", rise, "%", detail=detail)
