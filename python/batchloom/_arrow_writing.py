"""Writes a corpus and its edits as a Parquet or Arrow file."""

from __future__ import annotations

import json
import os
from typing import Any

import numpy as np
import pyarrow as pa

from ._arrow import load
from ._native import Handle, as_array, call
from ._sources import arrow_format


def write(
    path: str,
    corpus: Handle,
    edits: list[dict[str, Any]],
    origins: list[dict[str, Any]] | None,
    rows: list[int] | None,
) -> None:
    """Write the source's own table if it is still there, or else the corpus's fields."""
    if origins and all(os.path.isfile(origin["source"]) for origin in origins):
        table, _ = load([{"path": origin["source"]} for origin in origins])
    else:
        table, rows = _table_of(corpus), None
    own = table.column_names
    for edit in edits:
        name = f"predicted_{edit['name']}" if edit["name"] in own else edit["name"]
        column = _column_of(edit)
        if rows is not None:  # those that were skipped get null
            examples = np.full(len(table), -1)
            examples[rows] = np.arange(len(rows))
            column = column.take(pa.array(examples, mask=examples < 0))
        if name in table.column_names:
            table = table.drop_columns(name)
        table = table.append_column(name, column)
    _save(table, path)


def _table_of(corpus: Handle) -> Any:
    examples = json.loads(as_array(call("corpus.json", corpus=corpus)).tobytes())
    columns = {}
    for name in examples[0] if examples else ():
        values = [example[name] for example in examples]
        try:
            columns[name] = pa.array(values)
        except (pa.ArrowException, OverflowError):  # an Arrow column has one type
            columns[name] = pa.array(v if isinstance(v, str) else json.dumps(v) for v in values)
    return pa.table(columns)


def _column_of(edit: dict[str, Any]) -> Any:
    if "spans" in edit:
        span = pa.struct([("start", pa.int64()), ("end", pa.int64()), ("label", pa.string())])
        values = pa.array(map(tuple, edit["spans"]), span)
    else:
        values = pa.array(edit["values"] or [], pa.large_string()).take(as_array(edit["codes"]))
    if edit["bounds"] is None:
        return values
    return pa.LargeListArray.from_arrays(as_array(edit["bounds"]), values)


def _save(table: Any, path: str) -> None:
    import pyarrow.parquet

    file = pa.BufferOutputStream()
    if arrow_format(path) == "parquet":
        pyarrow.parquet.write_table(table, file)
    else:
        with pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table.unify_dictionaries())
    call("command.write", data=np.frombuffer(file.getvalue(), np.uint8), output={"path": path})
