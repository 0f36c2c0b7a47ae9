"""Tells apart the kinds of thing that `read` accepts."""

from __future__ import annotations

import codecs
import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

from ._fields import Field, python_field, record_fields
from ._native import call

File = dict[str, Any]
"""A file's `path`, and if it was open its `data` and where it was `opened`."""

_ARROW_SUFFIXES = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".arrows": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
}
ARROW_STARTS = b"PAR1\x15", b"ARROW1", b"\xff\xff\xff\xff"


def arrow_format(path: str) -> str | None:
    """`"parquet"` or `"arrow"`, if a file's name says so."""
    return _ARROW_SUFFIXES.get(os.path.splitext(path.lower())[1])


def names(argument: str, value: str | Sequence[str] | None) -> list[str] | None:
    """One name or several, as a list."""
    listed = [value] if isinstance(value, str) else value
    if listed is None:
        return None
    if not isinstance(listed, Sequence) or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{argument} must be a name or a list of names, not {value!r}")
    return list(listed)


def encoding_name(encoding: str) -> str:
    """Python's own name for an encoding."""
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}") from None


def listed(source: Any) -> Any:
    """A file, or any collection of files or rows, as a list. Tables stay as they are."""
    if is_file(source):
        return [source]
    if isinstance(source, Set):
        return sorted(source)
    if isinstance(source, list | tuple | Iterator) and not hasattr(source, "__arrow_c_stream__"):
        return list(source)
    return source


def is_file(source: Any) -> bool:
    # A data frame has an attribute for each column, and one may be named "read".
    return isinstance(source, str | os.PathLike) or callable(getattr(source, "read", None))


def files_of(sources: list[Any], format: str | None) -> tuple[list[File], list[Any]]:
    """The files, with globs and folders expanded, and a note on each that those left out."""
    files: list[File] = []
    left_out: list[Any] = []
    for source in sources:
        if not is_file(source):
            raise TypeError(f"cannot read a {type(source).__name__}; pass a path or a binary file")
        if isinstance(source, str | os.PathLike):
            paths = [os.fsdecode(source)]
            if not os.path.isfile(source):
                pattern = os.path.expanduser(paths[0])
                listing = call("corpus.expand", path=pattern, any_suffix=format is not None)
                paths = listing["paths"]
                left_out += listing["left_out"] or []
            files += [{"path": path} for path in paths]
            continue
        data = source.read()
        if not isinstance(data, bytes):
            raise TypeError('the file is open in text mode; open it with "rb"')
        name = getattr(source, "name", None)
        name = name.encode(errors="replace").decode() if isinstance(name, str) else ""
        files.append({"path": name or "<file>", "data": data, "opened": _path_of(source)})
    read = {file["path"] for file in files}
    return files, [note for note in left_out if note["path"] not in read]


def _path_of(file: Any) -> str:
    """Where an open file lies now, whatever name it was opened by, or nothing."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        path = os.readlink(f"/proc/self/fd/{file.fileno()}")
        return path.encode().decode()  # the core takes only UTF-8
    name = getattr(file, "name", None)
    with contextlib.suppress(TypeError, ValueError):
        return os.path.abspath(os.fsdecode(name)).encode().decode()  # type: ignore[arg-type]
    return ""


def arrow_format_of(files: list[File], format: str | None) -> str | None:
    """`"parquet"` or `"arrow"`, if that is what the files are."""
    if format is not None:
        return _ARROW_SUFFIXES.get(f".{format}")
    found = [_arrow_format_of(file) for file in files]
    if any(found) and not all(found):
        other = files[found.index(None)]["path"]
        raise ValueError(
            f"{other} is not Parquet or Arrow, as others are; read each kind by itself"
        )
    return found[0] if found else None


def _arrow_format_of(file: File) -> str | None:
    start = file.get("data", b"")[:6]
    if start.startswith(ARROW_STARTS):
        return "parquet" if start.startswith(b"PAR1") else "arrow"
    return arrow_format(file["path"].removesuffix(".gz").removesuffix(".zst"))


def fields_of(source: Any) -> list[Field]:
    """The fields of data in memory."""
    kind = type(source).__name__
    if isinstance(source, Mapping):
        if any(hasattr(value, "with_format") for value in source.values()):
            raise TypeError(f"a {kind} has several splits; pick one of {list(source)}")
        return [python_field(str(name), values) for name, values in source.items()]
    if isinstance(source, list):
        if all(isinstance(row, Mapping) for row in source):
            return record_fields(source)
        return [python_field("form", source)]
    is_dataset = hasattr(source, "with_format") and hasattr(source, "num_rows")
    is_frame = kind == "DataFrame" and hasattr(source, "iloc")
    if not (is_dataset or is_frame or hasattr(source, "__arrow_c_stream__")):
        raise TypeError(f"cannot read a {kind}; pass a path, a binary file, a dict or a table")
    try:
        from . import _arrow

        return _arrow.from_object(source)
    except (ImportError, ValueError, TypeError, NotImplementedError):
        if not is_frame:
            raise
        # Arrow cannot hold columns of mixed objects, such as spans in tuples.
        return [python_field(str(name), column) for name, column in source.items()]
