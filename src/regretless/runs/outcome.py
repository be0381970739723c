"""The figures of one learner's replay."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, overload

import numpy as np

from regretless.base.arrays import Floats, Ints
from regretless.base.errors import InputError
from regretless.files.table import Table
from regretless.games.actions.action_set import ActionSet
from regretless.games.limits import Limits
from regretless.runs.ledger import Ledger, Recorder
from regretless.shell.foreign import Foreign, ForeignBandit
from regretless.shell.learner import Learner


@dataclass(frozen=True, repr=False, eq=False)
class Outcome:
    name: str
    rounds: int
    loss: float  # the expected total where the mean play is exact, else that of the actions drawn
    best_loss: float  # of the best fixed action in hindsight
    regret: float
    best_action: Ints
    bound: float | None
    bound_kind: str
    bound_scope: str
    too_short: str  # a sentence if the bound rules nothing out, so that it is not to be shown
    bound_note: str  # where the bound comes from, or why there is none
    weights: Floats  # to use next
    own: bool  # whether the learner is a user's, in plain Python
    only_chooses: bool  # if so, whether it states no probabilities: `weights` are its pulls' shares
    finished: bool  # whether the horizon is reached, so that there is no next round
    horizon: int | None
    loss_range: tuple[float, float] | None
    limits: Limits  # which say whether the table held gains
    feedback: str
    features: Sequence[str]  # if it has any, `weights` are for a round that lacks them all
    actions: ActionSet
    names: Sequence[str]
    table: Table  # for its keys: it holds no losses
    earlier: int  # how many of `rounds` were played before this table
    record: Recorder
    notes: Sequence[str]  # what was skipped, set aside or reordered

    @classmethod
    def of(
        cls,
        learner: Learner,
        table: Table,
        ledger: Ledger,
        record: Recorder,
        earlier: int,
        notes: Sequence[str],
    ) -> Self:
        actions, limits, rounds = learner.actions, learner.limits, earlier + len(table)
        best = actions.best(ledger.totals)
        guarantee, offset = learner.guarantee, float(ledger.offset[0]) * len(best)
        bound, note = learner.bound, guarantee.note
        if learner.rounds != rounds:
            bound, note = None, "The learner's bound is about all its rounds, not these alone."
        paid, least = float(ledger.paid[0]), float(ledger.totals[best].sum())
        return cls(
            name=learner.name,
            rounds=rounds,
            loss=paid + offset,
            best_loss=least + offset,
            regret=paid - least,
            best_action=best,
            bound=bound,
            bound_kind=guarantee.kind,
            bound_scope=learner.bound_scope,
            too_short="" if bound is None else _too_short(learner, table.values, earlier),
            bound_note=note,
            weights=learner.weights(),
            own=isinstance(learner, Foreign),
            only_chooses=isinstance(learner, ForeignBandit) and not learner.calls.states,
            finished=learner.finished,
            horizon=learner.horizon,
            loss_range=(limits.low, limits.high) if limits.declared else None,
            limits=limits,
            feedback=learner.feedback,
            features=learner.features.titles if learner.features else (),
            actions=actions,
            names=learner.names or _Numbered(actions.dimension),
            table=Table(np.empty((len(table), 0)), keys=table.keys),
            notes=notes,
            earlier=earlier,
            record=record,
        )

    @property
    def has_next(self) -> bool:
        """Whether `weights` are those of the next round."""
        return not (self.finished or self.features or self.only_chooses)

    @property
    def shown_bound(self) -> float | None:
        return None if self.too_short else self.bound

    @property
    def labels(self) -> Sequence[object] | None:
        return self.table.labels

    @property
    def label_name(self) -> str | None:
        return self.table.label_name

    @property
    def history(self) -> Floats:
        """With `history=True`, the weights used on each row of the table, in the order given."""
        if len(self.record.weights) != self.rounds - self.earlier:
            raise InputError("the weights of every round are kept by replay(..., history=True)")
        return self.record.weights

    def regret_curve(self) -> tuple[Ints, Floats]:
        """Rounds, and the regret after each against the best action up to then."""
        best = [totals[self.actions.best(totals)].sum() for totals in self.record.marked_totals]
        return self.earlier + self.record.marks + 1, self.record.marked_paid - np.array(best)


def _too_short(learner: Learner, losses: Floats, earlier: int) -> str:
    """With no declared range, that of these losses stands in, if they are most of the game."""
    if learner.limits.declared or len(losses) < max(earlier, 1):
        return learner.guarantee.too_short
    for rows in (losses[:100], losses):  # the first rows nearly always settle it
        verdict = learner.guarantee_within(float(rows.min()), float(rows.max())).too_short
        if not verdict:
            break
    return verdict


class _Numbered(Sequence[str]):
    """The names "0", "1" and so on, made only when they are read."""

    def __init__(self, count: int) -> None:
        self._indices = range(count)

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        found = self._indices[index]
        return list(map(str, found)) if isinstance(found, range) else str(found)
