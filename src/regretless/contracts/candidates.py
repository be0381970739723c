"""What the shell asks of a policy that chooses among a new list of candidates in each round.

Each id that is remembered has a *key*: its slot in the model, plus `SLOTS` for each time that the
slot has been given away before. So a late answer about a forgotten id does not count for the id
that took its slot. An id with no slot has the key `UNKNOWN`.
"""

from typing import Protocol

from regretless.base.arrays import Floats, Ints
from regretless.contracts.abilities import LearnsFromLogs, LearnsInOrder
from regretless.contracts.policy import Policy

SLOT_BITS = 24
SLOTS = 1 << SLOT_BITS
UNKNOWN = -1


class OfferScratch(Protocol):
    """The shell writes the first three before `propose`, which writes the others."""

    @property
    def count(self) -> Ints:
        """(1,) how many candidates there are."""

    @property
    def keys(self) -> Ints: ...

    @property
    def rows(self) -> Floats:
        """(room, Q) each one's features, encoded as a context's are."""

    @property
    def probabilities(self) -> Floats: ...

    @property
    def means(self) -> Floats:
        """Each one's expected loss."""


class ChoosesCandidates(Policy, LearnsInOrder, LearnsFromLogs, Protocol):
    """`play` puts places in the offer in `round.action`, and their probabilities in `weights`.

    The ticket has, for each of them, its key and then its row. Learning reads the ticket and the
    context, and never the action. A draw changes no `State`. An array whose size depends on the
    number of slots depends on no other room, so that it can be kept when those grow.
    """

    @property
    def offer(self) -> OfferScratch: ...
