"""Whether a service's answers are prompt, so that silence and load can be judged by them.

Where only clicks are reported before the `wait` ends, most decisions of every choice go without an
answer. To set a choice aside for that would favour those whose clicks come sooner. So the `outcome`
that a decision gets when it expires does not count as an answer.
"""

from collections.abc import Iterable

from regretless.base.containers import UserInput
from regretless.shell.backlog import NEARLY_ALL

# Answers are prompt once some choice has had them for nearly all its decisions, and at least this
# many. A page on which 80% click seldom has such a run.
_FEWEST = 40


class Promptness:
    def __init__(self, described: UserInput = ()) -> None:
        """`described` is what `describe` gave."""
        self.is_shown = described is None
        self._counts = {int(i): [int(made), int(answered)] for i, made, answered in described or ()}

    def count(self, action: Iterable[int], is_answer: bool) -> None:
        """Count a decision, or its answer."""
        for i in action:
            counts = self._counts.setdefault(i, [0, 0])
            counts[is_answer] += 1
            self.is_shown |= counts[1] >= max(NEARLY_ALL * counts[0], _FEWEST)

    def describe(self) -> list[list[int]] | None:
        return None if self.is_shown else [[i, *counts] for i, counts in self._counts.items()]
