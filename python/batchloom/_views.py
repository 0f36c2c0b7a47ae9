"""Arrays and tensors over the memory of the core's batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._library import Library
from .batch import Batch

# Places in a record, and the size of its header.
STEPS, _UNLABELLED, _HEADER = 4, 5, 6
_INDEX = "_index", np.dtype(np.int64)


def check_tensors(tensors: str) -> str:
    if tensors not in ("np", "pt"):
        raise ValueError(f'tensors must be "np" or "pt", not {tensors!r}')
    return tensors


class Viewer:
    """Turns records, as `bl_next` writes them, into batches."""

    def __init__(self, core: Library, keys: Sequence[dict[str, Any]], tensors: str) -> None:
        self.record_size = _HEADER + 2 * len(keys)
        self._names = [key["name"] for key in keys]
        layouts = [(key["name"], np.dtype(key["dtype"]), *key["shape"]) for key in keys]
        self._view = core.builtin("view", (Batch, _INDEX, *layouts))
        self._convert: Callable[[Any], Any] | None = None
        if tensors == "pt":
            import torch

            self._convert = torch.from_numpy

    def any_unlabelled(self, records: list[int]) -> bool:
        return any(records[_UNLABELLED :: self.record_size])

    def batches(self, records: list[int]) -> list[Any]:
        """View each record. Its memory is released when the last view dies."""
        batches: list[Any] = self._view(records)
        if convert := self._convert:
            for batch in batches:
                for name in self._names:
                    batch[name] = convert(batch[name])
        # Such rows rely on restarting positions, which transformers ignores if it keeps a cache.
        if "attention_mask" not in self._names:
            for batch in batches:
                batch["use_cache"] = False
        return batches
