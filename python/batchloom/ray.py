"""Reading and encoding on Ray Data, and padding as Ray Train consumes. Needs the extra `ray`."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow
import ray.data
from ray.data.collate_fn import ArrowBatchCollateFn

from . import dataset
from ._arguments import integer
from ._library import library
from ._native import Handle, Lease, StrPath, as_array, call
from ._views import Viewer, check_tensors
from .batch import Batch
from .collator import mask_epoch, shape_options
from .corpus import Corpus, Data, Stream, read
from .labels import Labels
from .report import Note, Report
from .tokenizer import Tokenizer

_TABLE_ROWS = 16_384  # enough to repay tokenizing their words anew

_Job = Callable[[dict[str, Any], int | None], Iterator[pyarrow.Table]]
"""What a task does with a share of the dataset, given its number if it has one."""


class Dataset:
    """A `batchloom.Dataset` that Ray's workers read and encode, a share each.

    `source` is text files that every node can read at the same path, as a `Stream` or as anything
    that `read` makes one of. They are cut into shards of about `shard_bytes`. Or it is a
    `ray.data.Dataset`. `words` and `text` are as in `read`, and `aligned` as in `Dataset.save`.
    The other options are `batchloom.Dataset`'s.

    >>> import batchloom.ray
    >>> dataset = batchloom.ray.Dataset("dev.conllu", bl.Tokenizer.bytes())
    >>> dataset.rows.count()  # doctest: +SKIP
    6
    """

    def __init__(
        self,
        source: Data | Stream | ray.data.Dataset,
        tokenizer: Tokenizer,
        labels: Labels | None = None,
        *,
        words: str | None = None,
        text: str | tuple[str, str] | None = None,
        aligned: bool = False,
        shard_bytes: int = 64 << 20,
        **options: Any,
    ) -> None:
        self.tokenizer = tokenizer
        self.labels = labels
        self._shard_bytes = integer("shard_bytes", shard_bytes, 1)
        fields = {"words": words, "text": text}
        self._source: Stream | ray.data.Dataset
        first: Corpus | Stream
        if isinstance(source, ray.data.Dataset):
            self._source = source
            first = read(source.take_batch(256, batch_format="pyarrow"), stream=False, **fields)
        else:
            first = self._source = _stream(source, fields)
        self._encoder = _Encoder(tokenizer, labels, fields, options, bool(aligned))
        head = call("cluster.head", **self._encoder.encode(first))
        self._head = Handle(head["handle"])
        self._schema = _to_table(head["arrow"]).schema

    @cached_property
    def rows(self) -> ray.data.Dataset:
        """The unpadded rows, in the columns of a saved dataset. Ray encodes them as they are used.

        `_last` marks each example's last row. Rows from files also have `_shard`. With `_source`,
        which counts a shard's examples, it gives their order in the corpus.

        >>> import batchloom.ray
        >>> dataset = batchloom.ray.Dataset("dev.conllu", bl.Tokenizer.bytes())
        >>> dataset.rows.take(1)[0]["input_ids"][0] == ord("T")  # doctest: +SKIP
        True
        """
        return self._map(_export)

    def collator(self, *, tensors: Literal["np", "pt"] = "pt", **options: Any) -> Collator:
        """The `collate_fn` for `iter_torch_batches`, with the `Loader`'s options for shaping.

        >>> import batchloom.ray
        >>> dataset = batchloom.ray.Dataset("dev.conllu", bl.Tokenizer.bytes())
        >>> collate = dataset.collator(pad_to_multiple=8)
        >>> batches = dataset.rows.iter_torch_batches(collate_fn=collate)  # doctest: +SKIP
        """
        return Collator(self._head, self._schema, check_tensors(tensors), shape_options(**options))

    def report(self) -> Report:
        """Make a pass to count the rows, and list whatever was skipped, cut or replaced.

        >>> import batchloom.ray
        >>> dataset = batchloom.ray.Dataset("dev.conllu", bl.Tokenizer.bytes())
        >>> dataset.report().rows  # doctest: +SKIP
        6
        """
        reports = self._collect(lambda share, _: call("dataset.report", dataset=share["dataset"]))
        total = call("cluster.total", reports=reports)
        return Report(**{**total, "notes": [Note(**note) for note in total["notes"]]})

    def save(self, folder: StrPath) -> None:
        """Write what `batchloom.Dataset.load` opens, to a folder that every node shares.

        The rows keep the corpus's order. If this fails, the folder opens as it did before.

        >>> import batchloom.ray
        >>> dataset = batchloom.ray.Dataset("dev.conllu", bl.Tokenizer.bytes())
        >>> dataset.save("encoded"), len(bl.Dataset.load("encoded"))  # doctest: +SKIP
        (None, 6)
        """
        begun = call("cluster.begin_save", folder=os.path.abspath(folder))
        saving, draft = Lease(begun["handle"]), begun["draft"]
        try:
            written = self._collect(
                lambda share, n: call("cluster.write", **share, folder=draft, first=n or 0)
            )
            call("cluster.commit", head=self._head, saving=saving, written=written)
        finally:
            del saving  # now, though a traceback may keep this frame

    def _collect(self, ask: Callable[[dict[str, Any], int | None], Any]) -> list[Any]:
        """Ask about every share, and list the answers in order."""

        def job(share: dict[str, Any], number: int | None) -> Iterator[pyarrow.Table]:
            yield pyarrow.table({"answer": [json.dumps(ask(share, number))]})

        answers = self._map(job)
        execution = answers.context.execution_options
        before = execution.preserve_order, answers.context.raise_original_map_exception
        # The context may be that of the user's own dataset.
        execution.preserve_order = answers.context.raise_original_map_exception = True
        try:
            return [json.loads(row["answer"]) for row in answers.take_all()]
        finally:
            execution.preserve_order, answers.context.raise_original_map_exception = before

    def _map(self, job: _Job) -> ray.data.Dataset:
        encoder = self._encoder

        def encode_table(table: pyarrow.Table) -> Iterator[pyarrow.Table]:
            with _one_thread():
                yield from job(encoder.encode(read(table, **encoder.fields)), None)

        def encode_shard(table: pyarrow.Table) -> Iterator[pyarrow.Table]:
            with _one_thread():
                for shard in table.to_pylist():
                    yield from job(encoder.encode(pickle.loads(shard["stream"])), shard["number"])

        if isinstance(self._source, ray.data.Dataset):
            shares, encode, size = self._source, encode_table, _TABLE_ROWS
        else:
            shares = ray.data.from_items(self._shards, override_num_blocks=len(self._shards) or 1)
            encode, size = encode_shard, 1
        mapped: ray.data.Dataset = shares.map_batches(
            encode, batch_size=size, batch_format="pyarrow", zero_copy_batch=True
        )
        return mapped

    @cached_property
    def _shards(self) -> list[dict[str, Any]]:
        assert isinstance(self._source, Stream)
        whole = self._encoder.encode(self._source)["dataset"]
        shards = call("cluster.shards", dataset=whole, bytes=self._shard_bytes)
        return [{"number": n, "stream": pickle.dumps(Stream(s))} for n, s in enumerate(shards)]

    def __repr__(self) -> str:
        return f"batchloom.ray.Dataset(columns={self._schema.names})"


class Collator(ArrowBatchCollateFn):
    """Pads a table of a dataset's `rows`, however Ray has grouped them. See `Dataset.collator`."""

    def __init__(
        self, head: Handle, schema: pyarrow.Schema, tensors: str, shape: dict[str, Any]
    ) -> None:
        if "index" in shape["extras"]:
            raise ValueError("rows on Ray have no index; save the dataset, and use Dataset.load")
        self._head = head
        self._schema = schema
        self._tensors = tensors
        self._shape = shape
        self._collate(schema.empty_table())  # refuses bad options now

    def __call__(self, batch: pyarrow.Table) -> Batch:  # type: ignore[override]
        missing = [name for name in self._schema.names if name not in batch.column_names]
        if missing:
            raise ValueError(f"the rows lack {missing}; keep every column of dataset.rows")
        made = self._collate(batch.select(self._schema.names).cast(self._schema))
        if made is None:
            raise ValueError("there are no rows to collate")
        viewer = Viewer(library(), made["keys"], self._tensors)
        if self._tensors == "pt":
            viewer.scalars = []  # Ray moves a batch to the device only if it holds tensors alone
        padded: Batch = viewer.batches(made["record"])[0]
        padded._index = None
        return padded

    def _collate(self, rows: pyarrow.Table) -> Any:
        sink = pyarrow.BufferOutputStream()
        with pyarrow.ipc.new_file(sink, self._schema) as file:
            file.write_table(rows.combine_chunks())
        arrow = np.frombuffer(sink.getvalue(), np.uint8)
        epoch = mask_epoch(self._shape)
        return call("cluster.collate", head=self._head, arrow=arrow, epoch=epoch, **self._shape)


@dataclass
class _Encoder:
    """All that a worker needs beside its share of the corpus."""

    tokenizer: Tokenizer
    labels: Labels | None
    fields: dict[str, Any]
    options: dict[str, Any]
    aligned: bool

    def encode(self, corpus: Corpus | Stream) -> dict[str, Any]:
        """The arguments that name a share to the core."""
        share = dataset.Dataset(corpus, self.tokenizer, self.labels, **self.options)
        return {"dataset": share._handle, "aligned": self.aligned}


def _stream(source: Data | Stream, fields: dict[str, Any]) -> Stream:
    try:
        return read(source, stream=True, **fields)
    except ValueError as error:
        if str(error).startswith("stream=True"):
            raise ValueError(
                "the source must be text files or a ray.data.Dataset; "
                "make one with ray.data.read_parquet, from_arrow or from_items"
            ) from None
        raise


def _export(share: dict[str, Any], number: int | None) -> Iterator[pyarrow.Table]:
    export = Lease(call("cluster.export", **share))
    while file := call("cluster.next", export=export):
        rows = _to_table(file)
        if number is not None:
            rows = rows.append_column("_shard", pyarrow.array(np.full(len(rows), number, np.int32)))
        yield rows


def _to_table(file: dict[str, Any]) -> pyarrow.Table:
    return pyarrow.ipc.open_file(pyarrow.py_buffer(as_array(file))).read_all()


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Ray reserves one core for a task, and runs as many tasks as there are cores."""
    before = call("cluster.set_threads", threads=1)
    try:
        yield
    finally:
        call("cluster.set_threads", threads=before)
