"""How replays describe themselves, alone or side by side."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regretless.contracts.guarantee import ON_AVERAGE
from regretless.display.content import Chart, Listing, Shares, Summary
from regretless.display.result import Column, JsonValue, Result
from regretless.display.words import counted, number
from regretless.files.names import some
from regretless.games.actions.experts import Experts
from regretless.runs import report
from regretless.runs.curves import Curve, extended, thinned
from regretless.runs.outcome import Outcome

_FEEDBACK_WORDS = {"full": "full information", "semi": "semi-bandit feedback"}


class _Replays(Result):
    notes: Sequence[str] = ()
    earlier_curves: Mapping[str, Curve] | None = None  # of a job's former runs

    @abstractmethod
    def _outcomes(self) -> Sequence[Outcome]: ...

    def _notes(self) -> list[str]:
        own = (note for run in self._outcomes() for note in run.notes)
        return list(dict.fromkeys([*self.notes, *own]))

    def _leader(self) -> Outcome:
        return min(self._outcomes(), key=lambda run: (run.finished, run.loss))

    def summary(self) -> Summary:
        runs, leader = self._outcomes(), self._leader()
        word = leader.limits.noun
        rows = [
            (
                run.name,
                _total(run, run.loss),
                run.regret,
                run.shown_bound,
                None if run.shown_bound is None else run.bound_kind,
            )
            for run in runs
        ]
        listings = [Listing("Learners", ("learner", word, "regret", "guarantee", "holds"), rows)]
        if going := {run.name: run.weights for run in runs if run.has_next}:
            listings.append(report.next_weights("column", leader.names, going))
        listings += report.schema_listings(leader.table.schema)
        feedback = _FEEDBACK_WORDS.get(leader.feedback, "bandit feedback")
        title = (
            f"Replay of {counted(leader.rounds, 'round')} and "
            f"{counted(len(leader.names), 'column')}, with {feedback}"
        )
        bases = dict.fromkeys(
            f"{run.name}: {run.too_short}" if run.too_short else run.bound_note
            for run in runs
            if (run is not leader if run.too_short else run.bound_note)
        )
        conclusions = [_advice(leader), *self._results(leader, word), _guarantee(leader)]
        return Summary(title, conclusions, listings, [*bases, *self._notes()])

    def _results(self, run: Outcome, word: str) -> Iterator[str]:
        best = run.actions.describe(run.best_action, run.names)
        total = f"{run.name} had a total {word} of {number(_total(run, run.loss))}"
        if isinstance(run.actions, Experts) and len(run.record.marks):
            saved = float(run.record.marked_totals[-1].mean() - run.record.marked_paid[-1])
            verdict = "better" if saved >= 0 else "worse"
            total += f", which is {number(abs(saved))} {verdict} than equal weights"
        elif run.has_next and set(run.best_action) == set(run.actions.favourite(run.weights)):
            best = "that same one"
        yield f"{total}."
        yield (
            f"Its regret is {number(run.regret)}: the best fixed {run.actions.noun} in hindsight, "
            f"{best}, had {number(_total(run, run.best_loss))}."
        )

    def _curves(self) -> dict[str, Curve]:
        """Each learner's regret and weights by round, after those of a job's earlier runs."""
        own = {}
        for run in self._outcomes():
            rounds, regrets = run.regret_curve()
            own[f"regret of {run.name}"] = Curve.of(rounds, regrets)
            own[f"weights of {run.name}"] = Curve.of(rounds, run.record.marked_weights)
        return extended(self.earlier_curves or {}, own)

    def charts(self) -> list[Chart]:
        leader, curves, regrets, bounds = self._leader(), self._curves(), {}, {}
        for run in self._outcomes():
            curve = curves[f"regret of {run.name}"]
            regrets[run.name] = curve.x, curve.y[:, 0]
            if run.shown_bound is not None and len(curve.x):
                bounds[run.name] = curve.x[[0, -1]], np.full(2, run.bound)
        on_average = [run.name for run in self._outcomes() if run.bound_kind == ON_AVERAGE]
        charts = report.regret_charts("round", regrets, bounds, on_average)
        weights = curves[f"weights of {leader.name}"]
        charts.append(Shares(f"Weights of {leader.name}", weights.x, weights.y, leader.names))
        shape = leader.actions.chart(f"Where {leader.name} puts its weight now", leader.weights)
        return charts if shape is None else [*charts, shape]

    def columns(self) -> dict[str, Column]:
        """A row for each round if the history was kept, and else one for each learner."""
        runs = self._outcomes()
        first, rounds = runs[0], runs[0].rounds - runs[0].earlier
        if len(first.record.costs) != rounds:
            keys = ("rounds", "loss", "best_loss", "regret", "bound", "bound_kind")
            figures = {key: [getattr(run, key) for run in runs] for key in keys}
            return {"learner": [run.name for run in runs], **figures}
        columns: dict[str, Column] = {}
        for run in runs:
            prefix = f"{run.name}_" if len(runs) > 1 else ""
            columns[f"{prefix}loss"] = run.record.costs
            if run.record.actions.shape[1]:
                columns[f"{prefix}action"] = _drawn(run)
            columns |= report.weight_columns(prefix, run.names, run.history)
        labels: dict[str, Column] = {**first.table.keys.columns()}
        labels = labels or {"round": first.earlier + np.arange(1, rounds + 1)}
        return {"row" if name in columns else name: key for name, key in labels.items()} | columns

    def to_dict(self) -> dict[str, JsonValue]:
        runs = self._outcomes()
        first = runs[0]
        return {
            "rounds": first.rounds,
            "new_rounds": first.rounds - first.earlier,
            "columns": list(first.names),
            "feedback": first.feedback,
            "best_loss": first.best_loss,
            "best_action": [first.names[i] for i in first.best_action],
            "learners": {run.name: self._figures(run) for run in runs},
            "schema": report.schema_json(first.table.schema),
            "notes": self._notes(),
        }

    def _figures(self, run: Outcome) -> dict[str, JsonValue]:
        weights = dict(zip(run.names, run.weights.tolist(), strict=True))
        action = [run.names[i] for i in run.actions.favourite(run.weights)]
        gain = {"gain": _total(run, run.loss)} if run.limits.gains else {}
        return {
            "loss": run.loss,
            **gain,
            "regret": run.regret,
            "bound": run.bound,
            "bound_kind": run.bound_kind,
            "horizon": run.horizon,
            "loss_range": run.loss_range,
            "next_weights": weights if run.has_next else None,
            "next_action": action if run.has_next else None,
            **({"features": list(run.features)} if run.features else {}),
        }


class Run(Outcome, _Replays):
    """What `replay` returns: `loss`, `best_loss`, `regret`, `bound` and the next `weights`.
    It covers its own table, so `bound` is None if the learner had played before.
    """

    def _outcomes(self) -> Sequence[Outcome]:
        return [self]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(_Replays):
    """Several runs over one table, in one summary, plot or page."""

    runs: Sequence[Run]
    notes: Sequence[str] = ()
    earlier_curves: Mapping[str, Curve] | None = None

    def _outcomes(self) -> Sequence[Outcome]:
        return self.runs

    def curves_to_keep(self) -> dict[str, Curve]:
        """For the charts of a job's later runs."""
        return thinned(self._curves())


def _total(run: Outcome, loss: float) -> float:
    """A total loss, or the total gain that it stands for."""
    return run.limits.from_loss(loss, len(run.best_action) * run.rounds)


def _advice(run: Outcome) -> str:
    if run.finished:
        return f"The horizon of {counted(run.horizon or 0, 'round')} is reached: no round is left."
    if run.features:
        return f"What {run.name} chooses next depends on {some(run.features)}."
    if run.only_chooses:
        return f"Of its pulls so far, {run.name} has put {report.heaviest(run.weights, run.names)}."
    if not isinstance(run.actions, Experts):
        action = run.actions.describe(run.actions.favourite(run.weights), run.names)
        return f"The {run.actions.noun} that {run.name} favours next: {action}."
    return f"Next round, {run.name} puts {report.heaviest(run.weights, run.names)}."


def _guarantee(run: Outcome) -> str:
    if run.bound is None:
        unranged = run.feedback != "full" and run.loss_range is None and not run.own
        hint = " With partial feedback, one needs a declared range." if unranged else ""
        return f"No guarantee applies to this run.{hint}"
    stated = f"Guaranteed: regret of at most {number(run.bound)} {run.bound_scope}."
    if run.bound_scope.endswith(ON_AVERAGE):
        stated += " That is a mean over the learner's random draws, and one run can exceed it."
    return run.too_short or stated


def _drawn(run: Outcome) -> list[str]:
    names = list(run.names)
    return [" + ".join(names[i] for i in row if i >= 0) for row in run.record.actions.tolist()]
