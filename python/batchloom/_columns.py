"""Views a column of strings, of Python's or of Arrow's, as the core takes it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._native import Texts
from .errors import DataError


def text_column(column: Any) -> Texts:
    """The strings of any iterable, or of an Arrow array, without a copy of their bytes."""
    if type(column).__module__.startswith("pyarrow") or hasattr(column, "__arrow_c_array__"):
        return _ArrowTexts(column)
    return Texts(column)


class _ArrowTexts(Texts):
    def __init__(self, column: Any) -> None:
        import pyarrow as pa

        if not isinstance(column, pa.Array | pa.ChunkedArray):
            column = pa.array(column)
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if kind not in (pa.string(), pa.large_string(), pa.string_view()):
            raise TypeError(f"expected an Arrow column of strings, not of {column.type}")
        self._column = column = column.cast(pa.large_string())
        if column.null_count:
            row = column.is_null().index(True).as_py() + 1
            raise DataError(f"row {row}: the text is null; fill or drop such rows", line=row)
        self.views = np.empty((len(column), 2), np.intp)
        done = 0
        for chunk in filter(len, getattr(column, "chunks", [column])):
            _, offsets, data = chunk.buffers()
            starts = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
            views = self.views[done : done + len(chunk)]
            np.add(starts[:-1], data.address, out=views[:, 0])
            np.subtract(starts[1:], starts[:-1], out=views[:, 1])
            done += len(chunk)

    def __len__(self) -> int:
        return len(self.views)
