"""Arrow tables, and the files and data frames that hold them. Only these need pyarrow."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._fields import Field, json_field
from ._native import Texts
from ._sources import ARROW_STARTS, File
from .errors import DataError

try:
    import pyarrow as pa
except ImportError as error:
    raise ImportError('Arrow data needs pyarrow; pip install "batchloom[arrow]"') from error

_MAX_EXAMPLE = 64 << 20  # as in text files
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


def from_object(source: Any) -> list[Field]:
    """The fields of a `datasets.Dataset`, a data frame, or anything with an Arrow stream."""
    if hasattr(source, "with_format"):  # its `data` ignores which rows are selected
        table = source.with_format("arrow")[:].combine_chunks()
        return _fields(table, _class_names(source.features.to_dict()))
    if type(source).__module__.startswith("pandas"):
        table = pa.Table.from_pandas(source, preserve_index=False)
    elif type(source).__module__.startswith("polars"):
        table = source.to_arrow()
    else:
        table = pa.table(source)
    return _fields(table, _stored_class_names(table))


def from_files(files: Sequence[File], format: str) -> tuple[list[Field], list[dict[str, Any]]]:
    """The fields of Parquet and Arrow files, and where their rows came from."""
    origins = [{"path": file["path"], "format": format, **_state(file)} for file in files]
    table, counts = load(files)
    origins = [{**origin, "rows": rows} for origin, rows in zip(origins, counts, strict=True)]
    return _fields(table, _stored_class_names(table)), origins


def load(files: Sequence[File]) -> tuple[Any, list[int]]:
    """The files as one table, and the number of rows in each."""
    tables = [_load(file) for file in files]
    for file, table in zip(files, tables, strict=True):
        if _stored_class_names(table) != _stored_class_names(tables[0]):
            cause = f"the classes differ from those of {files[0]['path']}; read each file by itself"
            raise DataError(f"{file['path']}: {cause}", file["path"])
    try:
        return pa.concat_tables(tables, promote_options="permissive"), list(map(len, tables))
    except pa.ArrowException as error:
        raise DataError(f"the files' columns differ ({error}); read each by itself") from None


def _state(file: File) -> dict[str, Any]:
    if "data" in file:
        return {"opened": file["opened"]}
    status, source = os.stat(file["path"]), os.path.abspath(file["path"])
    return {"source": source, "size": status.st_size, "modified": status.st_mtime_ns}


def _load(file: File) -> Any:
    path = file["path"]
    with pa.BufferReader(file["data"]) if "data" in file else pa.OSFile(path) as source:
        try:
            start = _peek(source)
            for magic, compression in _COMPRESSIONS.items():
                if start.startswith(magic):
                    source = _unpacked(pa.CompressedInputStream(source, compression))
                    start = _peek(source)
            if start.startswith(b"PAR1"):
                return _read_parquet(source, path)
            reader = pa.ipc.open_file if start == b"ARROW1" else pa.ipc.open_stream
            table = reader(source).read_all()
            table.validate(full=True)
            return table
        except MemoryError:
            raise
        except (pa.ArrowException, OSError) as error:
            cause = f"this is not a whole Parquet or Arrow file ({error}); get the file again"
            raise DataError(f"{path}: {cause}", path) from None


def _peek(source: Any) -> bytes:
    start: bytes = source.read(6)
    source.seek(0)
    return start


def _unpacked(stream: Any) -> Any:
    start = stream.read(6)
    if not start.startswith(ARROW_STARTS):
        raise pa.ArrowInvalid("it unpacks to something else")
    return pa.BufferReader(start + stream.read())


def _read_parquet(source: Any, path: str) -> Any:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(source)
    texts = [k for k, column in enumerate(file.schema) if column.logical_type.type == "STRING"]
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for column in map(group.column, texts):
            if column.total_uncompressed_size > _MAX_EXAMPLE * max(1, group.num_rows):
                cause = f"examples are longer than {_MAX_EXAMPLE >> 20} MiB"
                name = column.path_in_schema
                raise DataError(f"{path}: {cause} in {name!r}; divide them, or drop it", path)
    return file.read()


def _stored_class_names(table: Any) -> dict[str, list[str]]:
    try:
        stored = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        return _class_names(stored.get("info", {}).get("features", {}))
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
        raise DataError("the table's list of features is damaged; export it again") from None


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


def _fields(table: Any, classes: dict[str, list[str]]) -> list[Field]:
    """The columns that can be text or labels."""
    columns = zip(table.column_names, table.columns, strict=True)
    return list(filter(None, (_field(name, column, classes.get(name)) for name, column in columns)))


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
        plain = pa.large_string() if plain == pa.string_view() else plain
        chunks = [chunk.dictionary.cast(plain).take(chunk.indices) for chunk in column.chunks]
        column = pa.chunked_array(chunks, plain)
    kind = column.type
    if classes is not None and pa.types.is_integer(kind):
        codes = _numbers(column, np.int64)
        for at in np.flatnonzero((codes < -1) | (codes >= len(classes)))[:1]:
            row = 1 + int(at if ends is None else ends.searchsorted(at, "right"))
            cause = f"{name!r} holds {codes[at]}, but has {len(classes)} classes; correct it"
            raise DataError(f"row {row}: {cause}", line=row)
        # datasets writes -1 where there is no label.
        codes = np.add(codes, 1, dtype=np.uint32, casting="unsafe")
        return {**field, "values": Texts(["_", *classes]), "codes": codes, "classes": classes}
    if pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        dtype = f"f{kind.byte_width}" if pa.types.is_floating(kind) else bool
        spelled = _numbers(column, dtype).astype(str).tolist()
        return {**field, "values": Texts(spelled), "syntax": "literal"}
    if pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        return None
    if pa.types.is_integer(kind):
        field["syntax"] = "literal"
        if ends is not None and len(column):  # tags, with few distinct values to spell
            encoded = column.combine_chunks().dictionary_encode("encode")
            field["codes"], column = _numbers(encoded.indices, np.uint32), encoded.dictionary
    return {**field, **_packed(column.cast(pa.large_string()))}


def _packed(texts: Any) -> Field:
    """Views of the bytes and offsets of a column of strings."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    if texts.null_count:
        texts = texts.fill_null("")
    if not len(texts):
        return {}
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return {"text": np.frombuffer(data or b"", np.uint8), "starts": starts}


def _may_be_spans(kind: Any) -> bool:
    if pa.types.is_struct(kind):
        return any(part.name.startswith(("start", "text")) for part in kind)
    return "string" in str(kind.value_type)


def _nulls(column: Any) -> Any:
    if not column.null_count and not pa.types.is_floating(column.type):
        return np.empty(0, np.intp)
    if pa.types.is_float16(column.type):  # older pyarrow finds no NaN among those
        column = column.cast(pa.float32())
    return np.flatnonzero(_numbers(column.is_null(nan_is_null=True), bool))


def _numbers(column: Any, dtype: Any) -> Any:
    """A column as NumPy numbers, with 0 for null. `to_numpy` would import pandas."""
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.uint8())
    if column.null_count:
        column = column.fill_null(0)
    chunks = [np.from_dlpack(chunk) for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    return np.concatenate([np.empty(0, dtype), *chunks], dtype=dtype, casting="unsafe")
