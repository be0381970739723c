"""What a learner does with many contexts at once, and how it makes room for new categories."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from regretless.base.arrays import Floats
from regretless.base.errors import InputError
from regretless.base.jit import call
from regretless.shell.answers import Answering
from regretless.shell.player import preview_each

_NO_FEATURES = "a context needs a learner with features: auto(..., features=)"


class Featured(Answering):
    def weights_given(self, context: Any) -> Floats:
        """The mean play for a context, or a row for each of a table's. Nothing changes."""
        from regretless.shell.contexts import is_single, read_contexts

        with self.lock:
            if self.features is None:
                raise InputError(_NO_FEATURES)
            with self.on_trial(keep=False):
                weights = self._preview_each(read_contexts(self.features, context))
        return weights[0] if is_single(context) else weights

    def _preview_each(self, contexts: Floats) -> Floats:
        self._check_has_weights()
        weights = np.empty((len(contexts), self._count))
        self._look_past_due(lambda: call(preview_each, self.player, contexts, weights))
        return weights

    def _check_has_weights(self) -> None:
        if self.actions.trips:
            raise InputError("weights depend on the trip: see choose(...).probabilities")

    def contexts_of(self, given: Any, count: int | None = None) -> Floats:
        """Contexts as rounds hold them. With a `count`, a single one stands for that many."""
        if self.features is None:
            if given is not None:
                raise InputError(_NO_FEATURES)
            return np.empty((count or 0, 0))
        from regretless.shell.contexts import is_single, read_contexts

        with self.on_trial():
            rows = read_contexts(self.features, given)
            if count not in (None, len(rows)):
                if not is_single(given):
                    raise InputError(f"there are {len(rows):,} contexts for {count:,} rounds")
                rows = np.tile(rows, (count or 0, 1))
            self._make_room()
            return rows

    @contextlib.contextmanager
    def on_trial(self, keep: bool = True) -> Iterator[None]:
        """Hold the lock, and forget what the block's contexts show of the features if it fails.

        Without `keep` that is forgotten in any case.
        """
        with self.lock:
            mark, kept = self.features and self.features.mark(), False
            try:
                yield
                kept = keep
            finally:
                if self.features and mark and not kept:  # making room may have replaced them
                    self.features.rewind(*mark)

    def _make_room(self) -> None:
        """Let the model hold every category that has come. Doubling makes that rare."""
        if self.features and len(self.features.categories) > self.settings["room"]:
            needed = 1 << max(len(self.features.categories) - 1, 15).bit_length()
            self._become(self._copy_with({"room": needed}), {})
