"""The row numbers of a shuffled stream, which are worked out only for those who ask."""

from __future__ import annotations

import sys
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .errors import Error

if TYPE_CHECKING:
    from .loader import Loader

with_workers: weakref.WeakSet[Loader] = weakref.WeakSet()
"""The loaders whose batches may arrive from other processes."""


class Renumbering:
    """Turns the numbers that an epoch's batches come with into the stream's own."""

    def __init__(self, loader: Loader | None, epoch: int) -> None:
        self._loader, self._epoch = loader, epoch

    def __call__(self, index: NDArray[np.int64]) -> NDArray[np.int64]:
        if self._loader is None:
            raise Error('this batch is far from its loader; ask that for extras=["index"]')
        numbers = index.copy()
        self._loader._call("loader.renumber", epoch=self._epoch, index=numbers)
        return numbers

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, (self._loader._token if self._loader is not None else None, self._epoch)


def _find(token: bytes | None, epoch: int) -> Renumbering:
    return Renumbering(next((one for one in with_workers if one._token == token), None), epoch)


def in_worker() -> bool:
    """Whether this is a DataLoader's worker, whose batches go back to their loader."""
    data = sys.modules.get("torch.utils.data")
    return data is not None and data.get_worker_info() is not None
