"""The sampler through which Lightning tells a loader its epoch."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .loader import Loader


class Sampler:
    """Passes on `set_epoch`, allowing for Lightning's way with what has no length.

    It stays one batch ahead in a stream, and reads a run's first before it names the epoch.
    """

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        loader, batches = self._loader, self._loader._latest_pass()
        early = batches._only_batch if batches and _is_loaded() else None
        if batches is None or early is None or loader._pass_cause == "sampler":
            loader.set_epoch(epoch)
            loader._next_cause = "sampler"
            return
        loader._unused_batches = 1
        if loader._pass_cause != "restored":
            # That batch may be of the wrong epoch. Nothing has looked at it yet.
            loader.set_epoch(epoch)
            batches.reset()
            right = next(batches)
            early.update(right)
            early._index, early._finish = right._index, right._finish
        loader._pass_cause = "sampler"


def _is_loaded() -> bool:
    return "lightning.pytorch" in sys.modules or "pytorch_lightning" in sys.modules
