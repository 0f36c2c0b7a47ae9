"""Arrays and tensors over the memory of the core's batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._library import Library
from .batch import Batch, Finish, join_pytree

# Places in a record, and the size of its header.
STEPS, _UNLABELLED, _HEADER = 4, 5, 6
_ROWS = -2  # in a shape, where -1 is the width
_INDEX = "_index", np.dtype(np.int64), _ROWS


def check_tensors(tensors: str) -> str:
    if tensors not in ("np", "pt"):
        raise ValueError(f'tensors must be "np" or "pt", not {tensors!r}')
    return tensors


def _layout(key: dict[str, Any]) -> tuple[Any, ...]:
    rows = [] if key.get("per_batch") else [_ROWS]
    return key["name"], np.dtype(key["dtype"]), *rows, *key["shape"]


class Viewer:
    """Turns records, as `bl_next` writes them, into batches."""

    def __init__(self, core: Library, keys: Sequence[dict[str, Any]], tensors: str) -> None:
        self.record_size = _HEADER + 2 * len(keys)
        self.scalars = [key["name"] for key in keys if key.get("per_batch") and not key["shape"]]
        """The keys that become Python's own numbers."""
        self.finish: Finish | None = None
        """What the batches' row numbers still need."""
        self._names = [key["name"] for key in keys]
        self._view = core.builtin("view", (Batch, _INDEX, *map(_layout, keys)))
        self._convert: Callable[[Any], Any] | None = None
        if tensors == "pt":
            import torch

            self._convert = torch.from_numpy
        join_pytree()

    def any_unlabelled(self, records: list[int]) -> bool:
        return any(records[_UNLABELLED :: self.record_size])

    def batches(self, records: list[int]) -> list[Any]:
        """View each record. Its memory is released when the last view dies."""
        batches: list[Any] = self._view(records)
        if convert := self._convert:
            for batch in batches:
                for name in self._names:
                    batch[name] = convert(batch[name])
        for name in self.scalars:
            for batch in batches:
                batch[name] = batch[name].item()
        if self.finish:
            for batch in batches:
                batch._finish = self.finish
        return batches
