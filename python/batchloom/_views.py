"""Arrays and tensors over the memory of the core's batches."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._library import Library
from .batch import Batch

HEADER = 6
_INDEX = np.dtype(np.int64)


@functools.cache
def _block_type(size: int) -> Any:
    """A buffer that NumPy keeps as the base of every view, so it dies with the last."""

    class Block(ctypes.c_char * size):  # type: ignore[misc]
        __slots__ = ("core", "number")

        def __del__(self) -> None:
            self.core.release(self.number)

    return Block


def own(core: Library, number: int, address: int, size: int) -> Any:
    """Take charge of a batch's memory."""
    block = _block_type(size).from_address(address)
    block.core, block.number = core, number
    return block


def check_tensors(tensors: str) -> str:
    if tensors not in ("np", "pt"):
        raise ValueError(f'tensors must be "np" or "pt", not {tensors!r}')
    return tensors


class Viewer:
    """Turns records, as `bl_next` writes them, into batches."""

    def __init__(self, core: Library, keys: Sequence[dict[str, Any]], tensors: str) -> None:
        self.record_size = HEADER + 2 * len(keys)
        self.met_unlabelled = 0
        self._core = core
        self._keys = []
        for k, key in enumerate(keys):
            padded = key["shape"][:1] == [-1]
            inner = tuple(key["shape"][padded:])
            self._keys.append((key["name"], np.dtype(key["dtype"]), padded, inner, HEADER + 2 * k))
        # Such rows rely on restarting positions, which transformers ignores if it keeps a cache.
        self._isolated = all(key["name"] != "attention_mask" for key in keys)
        self._convert: Callable[[Any], Any] | None = None
        if tensors == "pt":
            import torch

            self._convert = torch.from_numpy

    def batches(self, records: Sequence[int]) -> list[Any]:
        """View each record. Its memory is released when the last view dies."""
        batches = []
        core, keys, convert, ndarray = self._core, self._keys, self._convert, np.ndarray
        for start in range(0, len(records), self.record_size):
            number, address, size, rows, _, unlabelled = records[start : start + HEADER]
            block = own(core, number, address, size)
            self.met_unlabelled |= unlabelled
            batch = Batch()
            batch._index = ndarray(rows, _INDEX, block)
            for name, dtype, padded, inner, at in keys:
                shape = (rows, records[start + at + 1]) if padded else (rows,)
                array = ndarray(shape + inner, dtype, block, records[start + at])
                batch[name] = convert(array) if convert else array
            if self._isolated:
                batch["use_cache"] = False
            batches.append(batch)
        return batches
