"""The successors of the kernels that versions 1 and 2 had for partial feedback."""

import numpy as np

from regretless.base.jit import call
from regretless.files.state import packed, unpacked
from regretless.guards.exp3 import Exp3Guard
from regretless.guards.seen_range import SeenRange
from regretless.legacy.old_state import OldState
from regretless.policies.lateness import Lateness
from regretless.policies.models.drift import FILTERS
from regretless.policies.models.independent import Independent
from regretless.policies.models.levels import Levels
from regretless.policies.models.linear import Linear
from regretless.policies.models.load import Load
from regretless.policies.silence import Silence
from regretless.shell.parts import fill_part, parts_of, saved_parts

_FITS = 20  # steps of the EM algorithm, after which the prior has settled


def independent_model(model: Independent, old: OldState) -> None:
    """The levels, transients and changes carry over. The change tests start afresh."""
    learnt = {name: np.array(own, float) for name, own in old.read("independent model 2").items()}
    levels, drift = model.levels, model.drift
    levels.counts[:], levels.means[:] = learnt["counts"], learnt["levels"]
    levels.squares[:] = learnt["noises"] * learnt["counts"]
    levels.worst[:] = levels.means
    fill_part(parts_of(levels.extremes)[0], old.read("extremes 1"))
    call(_settle_prior, levels)
    drift.seen_at[:] = np.maximum(learnt["seen_at"], 0.0)
    drift.transients[:] = learnt["transients"].reshape(FILTERS, -1).T
    drift.explained[:] = learnt["explained"].reshape(FILTERS, -1).T
    drift.scores[:] = learnt["scores"]
    drift.choose_filter()
    model.changed_at[:], model.clock[0] = learnt["changed_at"], learnt["clock"][0]
    model.exploration.failed_at[:] = np.maximum(learnt["changed_at"], 0.0)
    model.newcomers[:] = learnt["seen_at"] < 0.0


def _settle_prior(levels: Levels) -> None:
    for _ in range(_FITS):
        levels.refit()


def linear_model(model: Linear, old: OldState) -> None:
    learnt = old.take("linear model 1")
    part = parts_of(model)[0]
    fill_part(part, part.arrays | {name: own for name, own in learnt.items() if name != "cusums"})
    model.rounds[:] = learnt["age"]


def silence(kernel: Silence, old: OldState) -> None:
    """A choice that was silent stays so. Its CUSUM's threshold was 8."""
    learnt = old.read("silence 1")
    kernel.cusums[:] = np.minimum(learnt["cusums"], 9.5) * kernel.constants.silence / 8
    kernel.asked[:], kernel.missed[:] = learnt["asked"], learnt["missed"]
    kernel.totals[:2], kernel.rounds[:] = learnt["totals"][:2], learnt["totals"][2]
    kernel.since[:] = kernel.returned_at[:] = learnt["since"]


def lateness(kernel: Lateness, old: OldState) -> None:
    """The waits were not kept, so the test starts now."""


def load(kernel: Load, old: OldState) -> None:
    _lengthen_tickets(old, kernel.ticket_size())


def exp3_guard(guard: Exp3Guard, old: OldState) -> None:
    """The estimates carry over. The safe rounds had another rate, so the proof starts again here.

    It needs the estimated regret to be within the budget, and the bound takes in any surplus.
    """
    part, learnt = parts_of(guard)[0], old.take("exp3 guard 1")
    kept = {name: own for name, own in learnt.items() if name not in ("excess", "log_arms")}
    fill_part(part, part.arrays | kept)
    regret = guard.paid[0] + guard.waiting[0] - guard.totals.min()
    guard.lost[0] += max(regret - guard.budget * np.sqrt(2 * guard.time[0]), 0.0)


def seen_range(guard: SeenRange, old: OldState) -> None:
    """There was no guard, so this one starts now."""
    old.parts += saved_parts(guard)[1:]
    _lengthen_tickets(old, guard.ticket_size())


def _lengthen_tickets(old: OldState, count: int) -> None:
    """Put zeros first in each stored round's ticket: the new kernel never saw that round."""
    held = [fields for _, fields, *_ in old.record["backlog"]["held"]]
    for fields in old.record["open"] + held:
        fields["ticket"] = [0.0] * count + list(fields["ticket"])
    if columns := old.record.get("open_columns"):  # many open decisions are saved packed
        rows = len(np.frombuffer(unpacked(columns["id"]), "<i8"))
        tickets = np.frombuffer(unpacked(columns["ticket"]), "<f8").reshape(rows, -1)
        columns["ticket"] = packed(np.pad(tickets, ((0, 0), (count, 0))).tobytes())
