"""What the files say: examples with named fields."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any, Literal, Protocol, overload

import numpy as np
from numpy.typing import NDArray

from . import _sources
from ._fields import python_field
from ._native import Handle, StrPath, Texts, as_array, call
from ._shown import Shown


class Corpus(Shown):
    """Validated examples, each of pre-split words or of raw text. `read` makes one from files.

    >>> corpus = bl.Corpus.from_words([["Oslo", "rocks"]]).with_column("ner", [["B-LOC", "O"]])
    >>> len(corpus), corpus.fields
    (1, ['form', 'ner'])
    """

    def __init__(self, described: dict[str, Any]) -> None:
        self._handle = Handle(described["handle"])
        self._examples: int = described["examples"]
        self._fields: list[str] = described["fields"] or []
        self._format: str | None = described["format"] or None

    @classmethod
    def from_words(cls, sentences: Iterable[Iterable[str]]) -> Corpus:
        """A corpus of pre-split sentences, with the field `form`.

        >>> len(bl.Corpus.from_words([["Hi", "!"], ["Bye"]]))
        2
        """
        words, counts = _flatten(sentences)
        return cls(call("corpus.from_words", words=Texts(words), counts=counts))

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> Corpus:
        """A corpus of raw texts, with the field `text`.

        >>> bl.Corpus.from_texts(["Hi there."]).column("text")
        ['Hi there.']
        """
        return cls(call("corpus.from_texts", texts=Texts(texts)))

    def with_column(self, name: str, values: Iterable[Any]) -> Corpus:
        """A copy with a field added or replaced.

        Each example has a value, a list of one per word, or a list of `(start, end, label)` spans.

        >>> bl.Corpus.from_texts(["Good.", "Bad."]).with_column("stars", [5, 1]).column("stars")
        ['5', '1']
        """
        field = python_field(name, values)
        return Corpus(call("corpus.with_column", corpus=self._handle, field=field))

    @property
    def format(self) -> str | None:
        """The format of the files that were read, or None for data in memory."""
        return self._format

    @property
    def fields(self) -> list[str]:
        """The names of the fields."""
        return list(self._fields)

    def column(self, name: str) -> list[Any]:
        """One field, as a string per example, a list with one per word, or a list of spans.

        >>> bl.read("train.conllu").column("upos")[0][:2]
        ['DET', 'NOUN']
        """
        column = call("corpus.column", corpus=self._handle, name=name)
        if "spans" in column:
            values = list(map(tuple, column["spans"]))
        else:
            values = [column["values"][code] for code in as_array(column["codes"]).tolist()]
        if column["bounds"] is None:
            return values
        bounds = as_array(column["bounds"]).tolist()
        return [values[start:end] for start, end in itertools.pairwise(bounds)]

    def __len__(self) -> int:
        return self._examples

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} examples, fields={self._fields})"


class Stream:
    """Files that are read a block at a time in every pass, so that they need not fit in memory.

    `read(..., stream=True)` makes one. It has no `len()`.

    >>> bl.read("train.conllu", stream=True).format
    'conllu'
    """

    def __init__(self, described: dict[str, Any]) -> None:
        self._handle = Handle(described["handle"])
        self._fields: list[str] = described["fields"] or []
        self._format: str | None = described["format"] or None

    @property
    def fields(self) -> list[str]:
        """The names of the fields that the first examples have."""
        return list(self._fields)

    @property
    def format(self) -> str | None:
        """The format of the files, or None if they are empty."""
        return self._format

    def __repr__(self) -> str:
        return f"Stream(format={self._format!r}, fields={self._fields})"


class _ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


File = StrPath | IO[bytes]
Data = File | Mapping[str, Any] | Iterable[Any] | _ArrowStream
Source = Corpus | Stream | Data


@overload
def read(source: Corpus | Data, *, stream: Literal[False] = False, **options: Any) -> Corpus: ...
@overload
def read(source: Source, *, stream: Literal[True], **options: Any) -> Stream: ...
@overload
def read(source: Source, *, stream: bool = False, **options: Any) -> Corpus | Stream: ...
def read(  # type: ignore[misc]
    source: Source,
    *,
    format: str | None = None,
    words: str | None = None,
    text: str | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    encoding: str = "utf-8",
    unit: Literal["line", "paragraph", "file"] | None = None,
    comments: bool | None = None,
    skip_malformed: bool = False,
    stream: bool = False,
) -> Corpus | Stream:
    """Read and validate files, or data in memory.

    `source` is a path, glob, folder or binary file, or a list of those, plain or compressed with
    gzip or zstd; a dict of lists, or a list of dicts or of word lists; or an Arrow stream, data
    frame or `datasets.Dataset`. A corpus or a stream is returned as it is.

    - `format`: `"conllu"`, `"columns"`, `"jsonl"`, `"json"`, `"csv"`, `"tsv"`, `"text"`,
      `"parquet"` or `"arrow"`, where the file's name and contents do not settle it.
    - `words` names the field of pre-split words, or `text` that of raw text (two for pairs).
    - `columns` names a headerless file's columns.
    - `unit` is what an example of plain text is; a line unless given.
    - `comments` says whether `# a` is a comment, in a column file where it could be a row.
    - `skip_malformed` leaves out bad examples, and lists them in reports, instead of raising
      `DataError`.
    - `stream` gives a `Stream`, for files that do not fit in memory.

    >>> bl.read("train.conllu").fields[:4]
    ['id', 'form', 'lemma', 'upos']
    >>> bl.read({"q": ["Why?"], "a": ["Because."]}, text=("q", "a"))
    Corpus(1 examples, fields=['q', 'a'])
    """
    if isinstance(source, Corpus | Stream):
        if words or text or columns or (stream and isinstance(source, Corpus)):
            raise ValueError("the corpus is read already; pass these options with its source")
        return source
    if not isinstance(words, str | None):
        raise TypeError(f"words must be the name of one field, not {words!r}")
    if isinstance(columns, str):
        raise TypeError('columns must be a list of names, such as ["form", "tag"]')
    inputs: dict[str, Any] = {
        "words": words,
        "text": _sources.names("text", text),
        "skip_malformed": bool(skip_malformed),
    }
    options = {
        "columns": _sources.names("columns", columns),
        "encoding": _sources.encoding_name(encoding),
        "unit": unit,
        "comments": comments,
    }

    listed = _sources.listed(source)
    arrow_format = None
    if isinstance(listed, list) and (not listed or _sources.is_file(listed[0])):
        if stream and any(hasattr(file, "read") for file in listed):
            raise ValueError("a stream is read again in every epoch; pass paths, not open files")
        files, inputs["left_out"] = _sources.files_of(listed, format)
        arrow_format = _sources.arrow_format_of(files, format)
        if arrow_format is None:
            options.update(inputs, format=format)
            if stream:
                return Stream(call("corpus.open", paths=[f["path"] for f in files], **options))
            return Corpus(call("corpus.read", sources=files, **options))

    if stream or columns or unit:
        given = "stream=True" if stream else "columns=" if columns else "unit="
        raise ValueError(f"{given} is for text files, not for Parquet, Arrow or data in memory")
    if arrow_format is None:
        fields, origins = _sources.fields_of(listed), None
    else:
        from . import _arrow

        fields, origins = _arrow.from_files(files, arrow_format)
    return Corpus(call("corpus.from_fields", fields=fields, origins=origins, **inputs))


def _flatten(rows: Iterable[Iterable[Any]]) -> tuple[list[Any], NDArray[np.intp]]:
    values: list[Any] = []
    ends = [0]
    for row in rows:
        if isinstance(row, str | bytes):
            raise TypeError(f"row {len(ends)} is a string; give a list with an item for each word")
        values += row
        ends.append(len(values))
    return values, np.diff(ends).astype(np.intp)
