"""The short ways to read a guarantee, which `Learner` and `Combiner` both offer."""

from abc import ABC, abstractmethod

from regretless.contracts.guarantee import Guarantee, Kind


class StatesBound(ABC):
    __slots__ = ()

    @property
    @abstractmethod
    def guarantee(self) -> Guarantee:
        """Its bound, with what that is compared with and where it comes from."""

    @property
    def bound(self) -> float | None:
        """The regret that it guarantees, in the user's units, or None if no theorem applies.

        With partial feedback it holds only on average, and one run can exceed it: see `bound_kind`.
        """
        value = self.guarantee.value
        return None if value is None else float(value)

    @property
    def bound_kind(self) -> Kind:
        """Whether the bound holds on "every run", or "on average" over draws or a random stop."""
        return self.guarantee.kind

    @property
    def bound_basis(self) -> str:
        """Where the bound comes from, and whether it is proved or only checked by computation."""
        return self.guarantee.basis

    @property
    def bound_lapse(self) -> str | None:
        """Why the theorem stopped applying, if it did."""
        return self.guarantee.lapse
