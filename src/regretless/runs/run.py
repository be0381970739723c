"""What a replay found."""

from dataclasses import dataclass
from typing import Any

from regretless.base.arrays import Floats
from regretless.display.content import Chart, Summary
from regretless.display.result import Result
from regretless.files.table import Table
from regretless.games.actions.action_set import ActionSet
from regretless.learners.learner import Learner
from regretless.runs.ledger import Ledger, Trace


@dataclass(frozen=True, repr=False, eq=False)
class Run(Result):
    name: str
    rounds: int
    loss: float
    best_loss: float
    bound: float | None
    bound_kind: str
    weights: Floats  # to use next
    actions: ActionSet
    trace: Trace

    @classmethod
    def of(
        cls, learner: Learner, table: Table, ledger: Ledger, trace: Trace, counted: int
    ) -> "Run":
        rounds = counted + len(table)
        best = float(ledger.totals[learner.actions.best(ledger.totals)].sum())
        bound = learner.bound if learner.rounds == rounds else None
        return cls(
            learner.name,
            rounds,
            float(ledger.paid[0]),
            best,
            bound,
            learner.bound_kind,
            learner.weights(),
            learner.actions,
            trace,
        )

    @property
    def regret(self) -> float:
        return self.loss - self.best_loss

    @property
    def history(self) -> Floats:
        return self.trace.weights

    def summary(self) -> Summary:
        return Summary(self.name, [f"regret {self.regret}"])

    def charts(self) -> list[Chart]:
        return []

    def columns(self) -> dict[str, Any]:
        return {}

    def to_dict(self) -> dict[str, Any]:
        return {}
