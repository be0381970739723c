"""Values, action values and greedy errors of an adversary's strategy (Sections 4 and 5.3)."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction

from regretless.base import checks
from regretless.base.errors import InputError
from regretless.exact.paper.distributions import Distribution, atomic
from regretless.exact.paper.process import (
    Gaps,
    backup,
    check_fit,
    checked_gaps,
    checked_state,
    deal,
)

MOST_ROUNDS = 10_000
MOST_WORK = 2_000_000  # in one call: pairs of a state and a move, times the gaps in a state

Moves = Distribution | Sequence[Distribution]


class Strategy:
    """A balanced adversary. It remembers the values that it has computed.

    `rule` is a distribution to repeat, several of which it plays the best, or a function of
    (gaps, rounds left) that returns either. `Strategy(atomic(k))` is the optimal adversary.
    """

    def __init__(self, rule: Moves | Callable[[Gaps, int], Moves]) -> None:
        if callable(rule):
            self._rule = rule
        else:
            moves = _as_moves(rule)
            self._rule = lambda gaps, rounds: moves
        self._values: dict[int, dict[Gaps, Fraction]] = defaultdict(dict)  # by rounds left

    def value(self, gaps: Sequence[int], rounds: int) -> Fraction:
        """The regret that any learner expects to add in the rounds left: the paper's V-bar."""
        state, rounds = checked_gaps(gaps), checks.whole("rounds", rounds, 0, MOST_ROUNDS)
        self._solve({state}, rounds)
        return self._values[rounds][state]

    def action_value(self, gaps: Sequence[int], rounds: int, move: Distribution) -> Fraction:
        """The value of playing `move` now and the strategy afterwards: the paper's Q-bar."""
        state, later = checked_state(move, gaps), checks.whole("rounds", rounds, 1, MOST_ROUNDS) - 1
        self._solve({deal(state, group)[0] for group, _ in move.outcomes}, later)
        return backup(move, state, self._values[later].__getitem__)

    def greedy_error(self, gaps: Sequence[int], rounds: int, move: Distribution) -> Fraction:
        """How far the action value of `move` falls short of the best balanced move's."""
        state = checked_state(move, gaps)
        best = max(self.action_value(state, rounds, other) for other in atomic(move.experts))
        return best - self.action_value(state, rounds, move)

    def _solve(self, states: set[Gaps], rounds: int) -> None:
        """Backward induction over the states that can follow these and have no value yet."""
        layers, work = [], 0
        for left in range(rounds, 0, -1):
            states = {state for state in states if state not in self._values[left]}
            if not states:
                break
            layer = {state: self._moves(state, left) for state in states}
            layers.append((left, layer))
            work += sum(len(state) * len(moves) for state, moves in layer.items())
            if work > MOST_WORK:
                raise InputError(
                    f"rounds is too large for exact fractions: {rounds - left} would fit here, "
                    f"not {rounds}; regretless.solve takes larger games"
                )
            states = {
                deal(state, group)[0]
                for state, moves in layer.items()
                for group in {group for move in moves for group, _ in move.outcomes}
            }
        self._values[0].update(dict.fromkeys(states, Fraction(0)))
        for left, layer in reversed(layers):
            later = self._values[left - 1].__getitem__
            for state, moves in layer.items():
                self._values[left][state] = max(backup(move, state, later) for move in moves)

    def _moves(self, state: Gaps, rounds: int) -> Sequence[Distribution]:
        moves = _as_moves(self._rule(state, rounds))
        for move in moves:
            check_fit(move, state)
        return moves


def _as_moves(moves: Moves) -> tuple[Distribution, ...]:
    if isinstance(moves, Distribution):
        return (moves,)
    if isinstance(moves, Sequence) and moves and all(isinstance(m, Distribution) for m in moves):
        return tuple(moves)
    raise InputError(f"rule must give a Distribution or a list of them, not {moves!r}")
