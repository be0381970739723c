"""What `solve` returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from regretless.base import checks
from regretless.base.arrays import Floats
from regretless.base.containers import UserInput
from regretless.base.errors import InputError
from regretless.base.progress import Progress, unwatched
from regretless.display.content import Bars, Chart, Lines, Listing, Series, Summary
from regretless.display.result import Column, JsonValue, Result
from regretless.display.words import counted, number
from regretless.exact.choices import choice_grid
from regretless.exact.position import Position, solve_position
from regretless.games.adversaries.adversary import Adversary
from regretless.games.adversaries.optimal import OptimalAdversary
from regretless.games.adversaries.ranks import RankSet
from regretless.policies.experts.minimax import Minimax
from regretless.solver.closed_form import game_value
from regretless.solver.game import TIME_LIMIT, TOLERANCE, Game
from regretless.solver.rank_sets import Forced, Ranks
from regretless.solver.threads import thread_count

_GRID_ROUNDS = 30
_SETS_SHOWN = 8


@dataclass(frozen=True, repr=False)
class SolvedGame(Result):
    """The value of a game with losses in [0, 1], or the regret that a set of `ranks` forces."""

    game: Game
    value: float | Fraction
    error_bound: float  # the true figure is at most this far from `value`
    method: str
    by_rounds_left: Floats | None = None
    rank_sets: Sequence[Forced] = ()  # all that were tried, the best first

    _BASELINE = "Hedge's bound"  # the textbook bound with which the value is compared

    @property
    def ranks(self) -> Ranks | None:
        return self.rank_sets[0].ranks if self.rank_sets else None

    def learner(self, **options: UserInput) -> Minimax:
        """The optimal learner. `options` are those of `Minimax`, such as `loss_range`."""
        game = self.game
        return Minimax(game.experts, game.horizon, stop_probability=self._stop, **options)

    def adversary(self) -> Adversary:
        """The adversary that forces `value` on every learner, on average over its coins."""
        game = self.game
        if self.ranks:
            return RankSet(game.experts, self.ranks)
        return OptimalAdversary(game.experts, game.horizon, stop_probability=self._stop)

    def at(
        self,
        totals: UserInput,
        round: int | None = None,
        *,
        tolerance: float = TOLERANCE,
        threads: int | None = None,
        time_limit: float = TIME_LIMIT,
        progress: Progress = unwatched,
    ) -> Position:
        """The value and the optimal play after `round` rounds, with these total losses.

        The totals must differ by whole numbers. A game that stops at random needs no `round`. The
        other options are those of `solve`.

        >>> import regretless as rl
        >>> place = rl.solve(experts=2, horizon=3).at(totals=[0, 1], round=1)
        >>> place.value, place.weights
        (0.25, array([0.75, 0.25]))
        """
        if type(self.game) is not Game or self.ranks:
            raise InputError(
                "a position is for the experts game with full feedback, solved with no adversary"
            )
        ends = "[]" if self.game.horizon else "(]"
        return solve_position(
            self.game,
            totals,
            round,
            checks.real("tolerance", tolerance, 0, 1, ends=ends),
            thread_count(threads),
            checks.real("time_limit", time_limit),
            progress,
        )

    def summary(self) -> Summary:
        figure = self._figure(self.value, self.error_bound)
        if self.ranks:
            best = "the best such set, " if len(self.rank_sets) > 1 else ""
            conclusions = [
                f"A coin tossed between {best}ranks {_braced(self.ranks)}{best and ','} and the "
                f"other experts forces a mean regret of {figure} on every learner."
            ]
        else:
            conclusions = [
                f"The value of the game is {figure}: no learner can guarantee less regret.",
                f"{self._learner_call()} guarantees it {self._scope()}.",
            ]
            if self.value > 0:
                bound = self._baseline_bound(self.game)
                conclusions[1] += (
                    f" {self._BASELINE}, {number(bound)}, is {bound / self.value - 1:.0%} higher."
                )
        listings = []
        if len(self.rank_sets) > 1:
            rows = [
                [_braced(one.ranks), self._figure(one.regret, one.error_bound)]
                for one in self.rank_sets[:_SETS_SHOWN]
            ]
            title = f"The best of {counted(len(self.rank_sets), 'set')}"
            listings.append(Listing(title, ["ranks", "regret forced"], rows))
        error = f"The error is at most {self.error_bound:.2g}." if self.error_bound else ""
        notes = [f"Losses lie in [0, 1]. {self.method} {error}".strip()]
        return Summary(f"The game of {self.game}", conclusions, listings, notes)

    def charts(self) -> list[Chart]:
        game = self.game
        if self.rank_sets or not game.horizon:
            shown = self.rank_sets[:_SETS_SHOWN]
            bars = {f"ranks {_braced(one.ranks)}": one.regret for one in shown}
            bars = (bars or {"the value": float(self.value)}) | {"Hedge's bound": game.hedge_bound}
            return [Bars(f"The game of {game}", "regret", list(bars), list(bars.values()))]
        rounds = np.unique(np.linspace(1, game.horizon, 200).astype(np.int64))
        if self.by_rounds_left is not None:
            values = self.by_rounds_left[rounds]
        else:
            values = np.array([self.value and game_value(game.experts, n) for n in rounds.tolist()])
        baseline = np.array([self._baseline_bound(game.lasting(n)) for n in rounds.tolist()])
        series = [
            Series("the value", rounds, values),
            Series(self._BASELINE, rounds, baseline, "dashed"),
        ]
        growth = Lines("The value of the game by its length", "rounds", "regret", series)
        if game.experts != 3 or type(game) is not Game:
            return [growth]
        return [choice_grid(min(game.horizon, _GRID_ROUNDS + game.horizon % 2)), growth]

    def columns(self) -> dict[str, Column]:
        if self.rank_sets:
            return {
                "ranks": [",".join(map(str, one.ranks)) for one in self.rank_sets],
                "value": [one.regret for one in self.rank_sets],
                "error_bound": [one.error_bound for one in self.rank_sets],
            }
        return {name: [cell] for name, cell in self.to_dict().items()}

    def to_dict(self) -> dict[str, JsonValue]:
        answer = {**self._setting(), "value": float(self.value), "error_bound": self.error_bound}
        if isinstance(self.value, Fraction):
            answer["fraction"] = str(self.value)
        if self.ranks:
            answer["ranks"] = list(self.ranks)
        return answer

    @property
    def _stop(self) -> float | None:
        """The stop probability, or None in a game with a horizon."""
        return None if self.game.horizon else self.game.stop_probability

    def _setting(self) -> dict[str, JsonValue]:
        """The entries of `to_dict` that say which game this is."""
        game = self.game
        return {"experts": game.experts, "horizon": game.horizon, "stop_probability": self._stop}

    def _baseline_bound(self, game: Game) -> float:
        return game.hedge_bound

    def _scope(self) -> str:
        return "on every run" if self.game.horizon else "on average over the stop"

    def _learner_call(self) -> str:
        game = self.game
        if game.horizon:
            return f"Minimax({game.experts}, horizon={game.horizon})"
        return f"Minimax({game.experts}, stop_probability={game.stop_probability!r})"

    @staticmethod
    def _figure(value: float | Fraction, error: float) -> str:
        """The value as text, with only the digits that its error bound makes significant."""
        digits = min(math.floor(math.log10(value / error)), 12) if error and value else 12
        decimal = f"{float(value):.{max(digits, 3)}g}"
        return f"{value} ({decimal})" if isinstance(value, Fraction) else decimal


def _braced(ranks: Ranks) -> str:
    return f"{{{', '.join(map(str, ranks))}}}"
