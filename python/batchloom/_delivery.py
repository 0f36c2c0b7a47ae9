"""What a model's output does not show of the batches that it was made from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class LeftPadded(np.ndarray[Any, np.dtype[np.int64]]):
    """The row numbers of a batch that is padded on the left."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)  # what is computed from row numbers is no longer that
        return plain if plain.ndim else plain[()]


def mark_left(index: NDArray[np.int64]) -> NDArray[np.int64]:
    return index.view(LeftPadded)


class Delivery:
    """How a dataset's rows were last handed out, as far as this process has seen."""

    def __init__(self) -> None:
        self.pads_left = False
        self.regrouped = False
        self._in_order = 0

    def note_reader(self, reader: object) -> None:
        """A Trainer's sampler reads every row's length, and shows in no other way."""
        if "LengthGrouped" in type(reader).__name__:
            self.regrouped, self._in_order = True, 0

    def note_rows(self, index: Sequence[int], rows: int) -> None:
        """Rows stay regrouped until all of them have been collated in order."""
        for row in index:
            self._in_order = row + 1 if row in (0, self._in_order) else 0
        self.regrouped = self.regrouped and self._in_order < rows
