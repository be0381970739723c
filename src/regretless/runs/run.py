"""How replays describe themselves, alone or side by side."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless.display.content import Chart, Lines, Listing, Series, Shares, Summary
from regretless.display.result import Result
from regretless.display.words import counted, number
from regretless.games.actions.experts import Experts
from regretless.runs.outcome import Outcome

_WEIGHTS_LISTED = 12
_FEEDBACK_WORDS = {"full": "full information", "semi": "semi-bandit feedback"}


class _Replays(Result):
    notes: Sequence[str] = ()
    gains_mirror: float | None = None  # where the table held gains: loss = this - gain

    @abstractmethod
    def _outcomes(self) -> Sequence[Outcome]: ...

    def _leader(self) -> Outcome:
        return min(self._outcomes(), key=lambda run: (run.finished, run.loss))

    def _total(self, run: Outcome, loss: float) -> float:
        """A total loss, or the total gain that it stands for."""
        if self.gains_mirror is None:
            return loss
        return self.gains_mirror * len(run.best_action) * run.rounds - loss

    def summary(self) -> Summary:
        runs, leader = self._outcomes(), self._leader()
        word = "loss" if self.gains_mirror is None else "gain"
        rows = [
            (
                run.name,
                self._total(run, run.loss),
                run.regret,
                run.bound,
                None if run.bound is None else run.bound_kind,
            )
            for run in runs
        ]
        listings = [Listing("Learners", ("learner", word, "regret", "guarantee", "holds"), rows)]
        if going := [run for run in runs if not run.finished]:
            listings.append(_next_weights(going))
        feedback = _FEEDBACK_WORDS.get(leader.feedback, "bandit feedback")
        title = (
            f"Replay of {counted(leader.rounds, 'round')} and "
            f"{counted(len(leader.names), 'column')}, with {feedback}"
        )
        bases = dict.fromkeys(run.bound_note for run in runs if run.bound_note)
        conclusions = [_advice(leader), *self._gains(leader, word), _guarantee(leader)]
        return Summary(title, conclusions, listings, [*bases, *self.notes])

    def _gains(self, run: Outcome, word: str) -> Iterator[str]:
        best = run.actions.describe(run.best_action, run.names)
        total = f"{run.name} had a total {word} of {number(self._total(run, run.loss))}"
        if isinstance(run.actions, Experts) and len(run.record.marks):
            saved = float(run.record.marked_totals[-1].mean()) - run.loss
            verdict = "better" if saved >= 0 else "worse"
            total += f", which is {number(abs(saved))} {verdict} than equal weights"
        elif not run.finished and set(run.best_action) == set(run.actions.favourite(run.weights)):
            best = "that same one"
        yield f"{total}."
        yield (
            f"Its regret is {number(run.regret)}: the best fixed {run.actions.noun} in hindsight, "
            f"{best}, had {number(self._total(run, run.best_loss))}."
        )

    def charts(self) -> list[Chart]:
        leader, series = self._leader(), []
        curves = [(run, *run.regret_curve()) for run in self._outcomes()]
        for run, rounds, regret in curves:
            series.append(Series(run.name, rounds, regret))
        for run, rounds, _ in curves:
            if run.bound is not None and len(rounds):
                ends, level = rounds[[0, -1]], np.full(2, run.bound)
                series.append(
                    Series(f"{run.name}: guarantee", ends, level, "dashed", colour_of=run.name)
                )
        rounds = leader.earlier + leader.record.marks + 1
        title = "Regret against its guarantee" if len(series) > len(curves) else "Regret"
        charts: list[Chart] = [
            Lines(title, "round", "regret", series),
            Shares(f"Weights of {leader.name}", rounds, leader.record.marked_weights, leader.names),
        ]
        largest = max(np.abs(regret).max(initial=0) for _, _, regret in curves)
        if max(run.bound or 0 for run, _, _ in curves) > 10 * largest:  # which flattens the curves
            charts.insert(1, Lines("Regret alone", "round", "regret", series[: len(curves)]))
        shape = leader.actions.chart(f"Where {leader.name} puts its weight now", leader.weights)
        return charts if shape is None else [*charts, shape]

    def columns(self) -> dict[str, Any]:
        """A row for each round if the history was kept, and else one for each learner."""
        runs = self._outcomes()
        first, rounds = runs[0], runs[0].rounds - runs[0].earlier
        if len(first.record.costs) != rounds:
            keys = ("rounds", "loss", "best_loss", "regret", "bound", "bound_kind")
            figures = {key: [getattr(run, key) for run in runs] for key in keys}
            return {"learner": [run.name for run in runs], **figures}
        columns: dict[str, Any] = {}
        for run in runs:
            prefix = f"{run.name}_" if len(runs) > 1 else ""
            columns[f"{prefix}loss"] = run.record.costs
            if run.record.actions.shape[1]:
                columns[f"{prefix}action"] = _drawn(run)
            for name, weights in zip(run.names, run.history.T, strict=True):
                columns[f"{prefix}weight_{name}"] = weights
        if first.labels is None:
            return {"round": first.earlier + np.arange(1, rounds + 1), **columns}
        title = first.label_name or "round"
        return {"row" if title in columns else title: first.labels, **columns}

    def to_dict(self) -> dict[str, Any]:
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
        }

    def _figures(self, run: Outcome) -> dict[str, Any]:
        weights = dict(zip(run.names, run.weights.tolist(), strict=True))
        action = [run.names[i] for i in run.actions.favourite(run.weights)]
        gain = {} if self.gains_mirror is None else {"gain": self._total(run, run.loss)}
        return {
            "loss": run.loss,
            **gain,
            "regret": run.regret,
            "bound": run.bound,
            "bound_kind": run.bound_kind,
            "horizon": run.horizon,
            "loss_range": run.loss_range,
            "next_weights": None if run.finished else weights,
            "next_action": None if run.finished else action,
        }


class Run(Outcome, _Replays):
    """What `replay` returns: `loss`, `best_loss`, `regret`, `bound` and the next `weights`."""

    def _outcomes(self) -> Sequence[Outcome]:
        return [self]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(_Replays):
    """Runs over one table, for one summary, plot or page: `Comparison([run_a, run_b]).plot()`."""

    runs: Sequence[Run]
    notes: Sequence[str] = ()
    gains_mirror: float | None = None

    def _outcomes(self) -> Sequence[Outcome]:
        return self.runs


def _advice(run: Outcome) -> str:
    if run.finished:
        return f"The horizon of {counted(run.horizon or 0, 'round')} is reached: no round is left."
    if not isinstance(run.actions, Experts):
        action = run.actions.describe(run.actions.favourite(run.weights), run.names)
        return f"The {run.actions.noun} that {run.name} favours next: {action}."
    heaviest = [i for i in np.argsort(-run.weights, kind="stable")[:3] if run.weights[i] >= 5e-4]
    shares = [f"{run.weights[i]:.1%} on {run.names[i]}" for i in heaviest]
    if (rest := 1 - run.weights[heaviest].sum()) >= 5e-4:
        shares.append(f"{rest:.1%} on the rest")
    return f"Next round, {run.name} puts {', '.join(shares)}."


def _guarantee(run: Outcome) -> str:
    if run.bound is None:
        unranged = run.feedback != "full" and run.loss_range is None
        hint = " With partial feedback, one needs a declared range." if unranged else ""
        return f"No guarantee applies to this run.{hint}"
    return f"Guaranteed: regret of at most {number(run.bound)} {run.bound_scope}."


def _next_weights(runs: Sequence[Outcome]) -> Listing:
    weights, names = np.array([run.weights for run in runs]).T, runs[0].names
    shown = np.sort(np.argsort(-weights.max(axis=1), kind="stable")[:_WEIGHTS_LISTED])
    title = "Weights to use next"
    if len(shown) < len(names):
        shown = shown[weights[shown].max(axis=1) >= weights.max() / 1e4]
        title += f" (the {len(shown)} heaviest of {len(names):,})"
    rows = [(names[i], *weights[i].round(4).tolist()) for i in shown]
    return Listing(title, ("column", *(run.name for run in runs)), rows)


def _drawn(run: Outcome) -> list[str]:
    names = list(run.names)
    return [" + ".join(names[i] for i in row if i >= 0) for row in run.record.actions.tolist()]
