"""Carries strings and columns to one of the core's normalizers, and back."""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ._library import library
from ._native import Handle, as_array, call
from .errors import DataError, Error

_PIECE = 1 << 16  # characters per call, which holds the GIL

# In the order of python_api in capi/normalize.c.
_API = (
    "Py_IncRef",
    "PyErr_NoMemory",
    "PyLong_AsUnsignedLongLong",
    "PyUnicode_GetLength",
    "PyUnicode_AsUCS4",
    "PyUnicode_FromKindAndData",
)


class Rewriter:
    """A normalization form or a set of rules."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._builtin: Callable[[str], str | None] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Rewriter, (self._handle,)

    def rewrite(self, text: Any, row: int | None = None) -> Any:
        if isinstance(text, str):
            builtin = self._builtin or self._bind()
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
        if type(text).__module__.startswith("pyarrow") or hasattr(text, "__arrow_c_array__"):
            return self._rewrite_arrow(text)
        if isinstance(text, bytes | bytearray) or not isinstance(text, Iterable):
            raise TypeError(f"expected a str or a column of them, not {type(text).__name__}")
        builtin = self._builtin or self._bind()
        return [
            (type(item) is str and len(item) <= _PIECE and builtin(item)) or self.rewrite(item, row)
            for row, item in enumerate(text, 1)
        ]

    def _bind(self) -> Callable[[str], str | None]:
        pointer, anything = ctypes.c_void_p, ctypes.py_object
        functions = [ctypes.cast(ctypes.pythonapi[name], pointer) for name in _API]
        api = (pointer * (1 + len(_API)))(id(None), *functions)
        definition = library().function("bl_python_rewrite", pointer, pointer, keep_gil=True)(api)
        signature = ctypes.PYFUNCTYPE(anything, pointer, anything, pointer)
        new = signature(("PyCFunction_NewEx", ctypes.pythonapi))
        builtin: Callable[[str], str | None] = new(definition, self._handle.number, None)
        _bound.add(self)
        self._builtin = builtin
        return builtin

    def _pieces(self, text: str) -> Iterator[str]:
        start = 0
        for at in range(_PIECE, len(text), _PIECE):
            codes = list(map(ord, text[at : at + 32]))
            cut = call("normalize.cut", rewriter=self._handle, codes=codes)
            if cut >= 0:
                yield text[start : at + cut]
                start = at + cut
        yield text[start:]

    def _rewrite_arrow(self, column: Any) -> Any:
        import pyarrow as pa

        if not isinstance(column, pa.Array | pa.ChunkedArray):
            column = pa.array(column)
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if kind not in (pa.string(), pa.large_string(), pa.string_view()):
            raise TypeError(f"expected an Arrow column of strings, not of {column.type}")
        if len(column) == 0:
            return column.cast(kind)
        chunked = isinstance(column, pa.ChunkedArray)
        source = column.cast(pa.large_string())
        source = source.combine_chunks() if chunked else source
        _, offsets, data = source.buffers()
        starts = np.frombuffer(offsets, np.int64, len(source) + 1, 8 * source.offset)
        valid = source.is_valid().to_numpy(zero_copy_only=False)
        texts = np.column_stack([data.address + starts[:-1], np.diff(starts) * valid])
        rows = call("normalize.texts", rewriter=self._handle, texts=texts)
        arrays = (
            np.packbits(valid, bitorder="little"),
            *map(as_array, (rows["bounds"], rows["text"])),
        )
        result = pa.Array.from_buffers(source.type, len(source), list(map(pa.py_buffer, arrays)))
        return (pa.chunked_array([result]) if chunked else result).cast(kind)


def _refuse(text: str, row: int | None) -> Error:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        where = f"row {row}: " if row else ""
        cause = f"a lone surrogate at position {error.start}"
        return DataError(f"{where}{cause}; decode the text strictly", line=row)
    return Error("internal error: valid text could not be normalized")


_bound: weakref.WeakSet[Rewriter] = weakref.WeakSet()


def _unbind() -> None:
    """A forked child must not call the functions that lead into its parent's runtime."""
    for rewriter in _bound:
        rewriter._builtin = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unbind)
