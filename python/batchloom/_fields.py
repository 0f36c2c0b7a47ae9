"""Describes a column of Python values as the core takes it."""

from __future__ import annotations

import contextlib
import itertools
import json
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._native import Texts
from .errors import DataError

Field = dict[str, Any]

_MOST_FIELDS = 10_000


def python_field(name: str, values: Iterable[Any]) -> Field:
    """Strings, numbers or lists of either go as they are, and anything else as JSON."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(
            f"{name!r} is a {type(values).__name__}; give a list with a row per example"
        )
    rows = items = _as_list(values)
    field: Field = {"name": name}
    kinds = set(map(type, rows))
    if kinds and all(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
        field["counts"] = np.fromiter(map(len, rows), np.intp, len(rows))
        items = list(itertools.chain.from_iterable(rows))
        kinds = set(map(type, items))
    if all(issubclass(kind, str) for kind in kinds):
        with contextlib.suppress(DataError):  # the JSON below finds the row
            return {**field, "values": Texts(items)}
    elif all(issubclass(kind, numbers.Real | np.bool_) for kind in kinds):
        texts = list(map(str, items))
        if "nan" not in texts:
            return {**field, "values": Texts(texts), "syntax": "literal"}
    return json_field(name, rows)


def json_field(name: str, rows: Iterable[Any]) -> Field:
    """A column of values of any shape. The core refuses the bad ones if they get used."""
    return {"name": name, "values": Texts(map(_to_json, rows)), "syntax": "json"}


def record_fields(records: Sequence[Mapping[str, Any]]) -> list[Field]:
    """The columns of a list of dicts. One that some lack has only the rows that have it."""
    counts = Counter(itertools.chain.from_iterable(records))
    present: dict[Any, list[int]] = {name: [] for name, n in counts.items() if n < len(records)}
    for row, record in enumerate(records if present else ()):
        for name in filter(present.__contains__, record):
            present[name].append(row)

    def column(name: Any) -> Field:
        if name not in present:
            return python_field(str(name), [record[name] for record in records])
        field = json_field(str(name), (records[row][name] for row in present[name]))
        return {**field, "present": np.array([*present[name], len(records)], np.intp)}

    # One column past the limit is enough for the core to refuse them.
    return list(map(column, itertools.islice(counts, _MOST_FIELDS + 1)))


def _as_list(values: Any) -> list[Any]:
    for method in ("to_pylist", "tolist"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, range) else {"type": type(value).__name__}


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain).encode


def _to_json(value: Any) -> str:
    try:
        return _encode(value)
    except ValueError:  # NaN is how data frames spell null
        return "null"
    except RecursionError:
        raise DataError("a value is nested too deeply; give strings, numbers and lists") from None
