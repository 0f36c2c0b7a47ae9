"""Carries strings and columns to one of the core's normalizers, and back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._builtin import Builtin
from ._columns import text_column
from ._native import Handle, as_array, call
from .errors import DataError, Error

_PIECE = 1 << 14  # characters per call, which holds the GIL


class Rewriter:
    """A normalization form or a set of rules."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._builtin = Builtin("rewrite", handle)

    def rewrite(self, text: Any, row: int | None = None) -> Any:
        if isinstance(text, str):
            builtin = self._builtin.call or self._builtin.bind()
            if len(text) <= _PIECE:
                result = builtin(text)
                if result is not None:
                    return result
            else:
                parts: list[Any] = [builtin(piece) for piece in self._pieces(text)]
                if None not in parts:
                    return "".join(parts)
            raise _refuse(text, row)
        if row is not None:
            raise TypeError(f"item {row - 1} is {type(text).__name__}, not str")
        # A table or a dict would give the names of its columns.
        if isinstance(text, Mapping) or hasattr(text, "columns"):
            raise TypeError(f"expected a str or a column, not a whole {type(text).__name__}")
        if type(text).__module__.startswith("pyarrow") or hasattr(text, "__arrow_c_array__"):
            return self._rewrite_arrow(text)
        if isinstance(text, bytes | bytearray) or not isinstance(text, Iterable):
            raise TypeError(f"expected a str or a column of them, not {type(text).__name__}")
        builtin = self._builtin.call or self._builtin.bind()
        return [
            (type(item) is str and len(item) <= _PIECE and builtin(item)) or self.rewrite(item, row)
            for row, item in enumerate(text, 1)
        ]

    def _pieces(self, text: str) -> Iterator[str]:
        start, boundary = 0, ""
        for at in range(_PIECE, len(text), _PIECE):
            # A character that allowed one cut allows all, and finding it is cheaper than asking.
            cut = text.find(boundary, at, at + _PIECE) if boundary else -1
            if cut < 0:
                codes = list(map(ord, text[at : at + 32]))
                cut = at + call("normalize.cut", rewriter=self._handle, codes=codes)
            if cut >= at:
                yield text[start:cut]
                start, boundary = cut, text[cut]
        yield text[start:]

    def _rewrite_arrow(self, column: Any) -> Any:
        import pyarrow as pa
        import pyarrow.compute as pc

        if not isinstance(column, pa.Array | pa.ChunkedArray):
            column = pa.array(column)
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        source = column
        if column.null_count and kind in (pa.string(), pa.large_string(), pa.string_view()):
            source = column.cast(pa.large_string()).fill_null("")
        rows = call("normalize.texts", rewriter=self._handle, texts=text_column(source))
        bounds, text = (pa.py_buffer(as_array(rows[key])) for key in ("bounds", "text"))
        result = pa.LargeStringArray.from_buffers(len(column), bounds, text)
        if column.null_count:
            result = pc.if_else(column.is_valid(), result, None)
        elif isinstance(column, pa.ChunkedArray):
            result = pa.chunked_array([result])
        return result.cast(kind)


def _refuse(text: str, row: int | None) -> Error:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        where = f"row {row}: " if row else ""
        cause = f"a lone surrogate at position {error.start}"
        return DataError(f"{where}{cause}; decode the text strictly", line=row)
    return Error("internal error: valid text could not be normalized")
