"""Arrow tables, and the files and data frames that hold them. Only these need pyarrow."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._columns import text_column
from ._fields import Field, json_field
from ._native import Texts, as_array
from .errors import DataError

try:
    import pyarrow as pa
except ImportError as error:
    raise ImportError('Arrow data needs pyarrow; pip install "batchloom[arrow]"') from error

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


@dataclasses.dataclass
class Table:
    """A table with its source's class names, and the state of the files that it came from."""

    data: Any
    classes: dict[str, list[str]]
    origins: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    stamps: dict[str, tuple[int, int]] = dataclasses.field(default_factory=dict)

    def fields(self) -> list[Field]:
        """The columns that can be text or labels."""
        columns = zip(self.data.column_names, self.data.columns, strict=True)
        fields = (_field(name, column, self.classes.get(name)) for name, column in columns)
        return [field for field in fields if field]

    def check_sources(self, path: str, overwrite: bool) -> None:
        """Refuse to write over a source unless told to, or after one has changed."""
        for source, stamp in self.stamps.items():
            if not os.path.exists(source):
                continue
            if os.path.exists(path) and os.path.samefile(path, source) and not overwrite:
                raise ValueError(
                    f"{path} is the file that the corpus was read from; "
                    "choose another path, or pass overwrite_source=True"
                )
            if _stamp(source) != stamp:
                cause = "the file has changed since it was read; read it again, and predict on that"
                raise DataError(f"{source}: {cause}", source)


def from_object(source: Any) -> Table:
    """The table of a `datasets.Dataset`, a data frame, or anything with an Arrow stream."""
    if hasattr(source, "with_format"):  # its `data` ignores which rows are selected
        data = source.with_format("arrow")[:].combine_chunks()
        return Table(data, _class_names(source.features.to_dict()))
    if type(source).__module__.startswith("pandas"):
        data = pa.Table.from_pandas(source, preserve_index=False)
    elif type(source).__module__.startswith("polars"):
        data = source.to_arrow()
    else:
        data = pa.table(source)
    return Table(data, _stored_class_names(data))


def from_files(files: Sequence[dict[str, Any]]) -> Table:
    """The rows of Parquet and Arrow files, each given by its `path` and perhaps its `data`."""
    stamps = {os.path.abspath(f["path"]): _stamp(f["path"]) for f in files if "data" not in f}
    tables = [_load(file) for file in files]
    classes = _stored_class_names(tables[0])
    for file, table in zip(files, tables, strict=True):
        if _stored_class_names(table) != classes:
            cause = f"the classes differ from those of {files[0]['path']}; read each file by itself"
            raise DataError(f"{file['path']}: {cause}", file["path"])
    try:
        data = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError(f"the files' columns differ ({error}); read each by itself") from None
    origins = [{"path": f["path"], "rows": len(t)} for f, t in zip(files, tables, strict=True)]
    return Table(data, classes, origins, stamps)


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _load(file: dict[str, Any]) -> Any:
    import pyarrow.parquet

    path = file["path"]
    with pa.BufferReader(file["data"]) if "data" in file else pa.OSFile(path) as source:
        try:
            start = _peek(source)
            for magic, compression in _COMPRESSIONS.items():
                if start.startswith(magic):
                    source = pa.BufferReader(pa.CompressedInputStream(source, compression).read())
                    start = _peek(source)
            if start.startswith(b"PAR1"):
                return pyarrow.parquet.ParquetFile(source).read()
            reader = pa.ipc.open_file if start == b"ARROW1" else pa.ipc.open_stream
            table = reader(source).read_all()
            table.validate(full=True)
            return table
        except (pa.ArrowException, OSError) as error:
            cause = f"this is not a whole Parquet or Arrow file ({error}); get the file again"
            raise DataError(f"{path}: {cause}", path) from None


def _peek(source: Any) -> bytes:
    start: bytes = source.read(6)
    source.seek(0)
    return start


def _stored_class_names(table: Any) -> dict[str, list[str]]:
    stored = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    return _class_names(stored.get("info", {}).get("features", {}))


def _class_names(features: dict[str, Any]) -> dict[str, list[str]]:
    classes = {}
    for name, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
            classes[name] = list(inner["names"])
    return classes


def _is_list(kind: Any) -> bool:
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return isinstance(kind, lists | pa.ListViewType | pa.LargeListViewType)


def _field(name: str, column: Any, classes: list[str] | None) -> Field | None:
    field: Field = {"name": name}
    nulls = _nulls(column)
    ends = None
    if _is_list(column.type):
        inner = column.type.value_type
        if pa.types.is_struct(inner) or _is_list(inner):
            return json_field(name, column.to_pylist()) if _may_be_spans(inner) else None
        if pa.types.is_floating(inner):
            return None
        counts = [_numbers(chunk.value_lengths(), np.intp) for chunk in column.chunks]
        field["counts"] = np.concatenate([np.empty(0, np.intp), *counts])
        ends = field["counts"].cumsum()
        column = pa.chunked_array([chunk.flatten() for chunk in column.chunks], inner)
        nulls = np.union1d(nulls, ends.searchsorted(_nulls(column), "right"))
    field["nulls"] = nulls.tolist()

    if pa.types.is_dictionary(column.type):
        plain = column.type.value_type
        column = column.cast(pa.large_string() if plain == pa.string_view() else plain)
    kind = column.type
    if classes is not None and pa.types.is_integer(kind):
        codes = _numbers(column, np.int64)
        for at in np.flatnonzero((codes < -1) | (codes >= len(classes)))[:1]:
            row = 1 + int(at if ends is None else ends.searchsorted(at, "right"))
            cause = f"{name!r} holds {codes[at]}, but has {len(classes)} classes; correct it"
            raise DataError(f"row {row}: {cause}", line=row)
        # datasets writes -1 where there is no label.
        codes = (codes + 1).astype(np.uint32)
        return {**field, "values": Texts(["_", *classes]), "codes": codes, "classes": classes}
    if pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        spelled = _numbers(column, kind.to_pandas_dtype()).astype(str).tolist()
        return {**field, "values": Texts(spelled), "syntax": "literal"}
    if pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        return None
    texts = column.cast(pa.large_string())
    field["values"] = text_column(texts.fill_null("") if texts.null_count else texts)
    return {**field, "syntax": "literal"} if pa.types.is_integer(kind) else field


def _may_be_spans(kind: Any) -> bool:
    if pa.types.is_struct(kind):
        return any(part.name.startswith(("start", "text")) for part in kind)
    return "string" in str(kind.value_type)


def _nulls(column: Any) -> Any:
    if not column.null_count and not pa.types.is_floating(column.type):
        return np.empty(0, np.intp)
    return np.flatnonzero(_numbers(column.is_null(nan_is_null=True), bool))


def _numbers(column: Any, dtype: Any) -> Any:
    """A column as NumPy numbers, with 0 for null. `to_numpy` would import pandas."""
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.uint8())
    if column.null_count:
        column = column.fill_null(0)
    chunks = [np.from_dlpack(chunk) for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    return np.concatenate([np.empty(0, dtype), *chunks], dtype=dtype, casting="unsafe")


def column_of(described: dict[str, Any]) -> Any:
    """The Arrow array of a field that the core describes."""
    if "spans" in described:
        span = pa.struct([("start", pa.int64()), ("end", pa.int64()), ("label", pa.string())])
        values = pa.array(map(tuple, described["spans"]), span)
    else:
        values = pa.array(described["values"], pa.large_string()).take(as_array(described["codes"]))
    if described["bounds"] is None:
        return values
    return pa.LargeListArray.from_arrays(as_array(described["bounds"]), values)


def write(path: str, format: str, table: Any, edits: Iterable[dict[str, Any]]) -> None:
    """Write a table atomically, with a column for each edit."""
    import pyarrow.parquet

    own = table.column_names
    for edit in edits:
        name = f"predicted_{edit['name']}" if edit["name"] in own else edit["name"]
        if name in table.column_names:
            table = table.drop_columns(name)
        table = table.append_column(name, column_of(edit))

    path = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(path), f".batchloom-{uuid.uuid4().hex}")
    try:
        with open(draft, "xb") as file:
            if format == "parquet":
                pyarrow.parquet.write_table(table, file)
            else:
                with pa.ipc.new_file(file, table.schema) as writer:
                    writer.write_table(table.unify_dictionaries())
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(path):
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(draft)
