"""What the files say: examples with named fields."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterable, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ._native import Handle, StrPath, Texts, as_array, call
from .errors import DataError


class Corpus:
    """Validated examples, each of pre-split words or of raw text. `read` makes one from files.

    >>> corpus = bl.Corpus.from_words([["Oslo", "rocks"]]).with_column("ner", [["B-LOC", "O"]])
    >>> len(corpus), corpus.fields
    (1, ['form', 'ner'])
    """

    def __init__(self, described: dict[str, Any]) -> None:
        self._handle = Handle(described["handle"])
        self._examples: int = described["examples"]
        self._fields: list[str] = described["fields"]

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
        """A copy with a field added or replaced: a value per example, or a list of one per word.

        >>> bl.Corpus.from_texts(["Good.", "Bad."]).with_column("stars", [5, 1]).column("stars")
        ['5', '1']
        """
        rows, counts = list(values), None
        if any(
            isinstance(row, list) and row and isinstance(row[0], dict | tuple | list)
            for row in rows
        ):
            texts = Texts(map(json.dumps, rows))
            return Corpus(
                call(
                    "corpus.with_column",
                    corpus=self._handle,
                    name=name,
                    values=texts,
                    syntax="json",
                )
            )
        if rows and isinstance(rows[0], Iterable) and not isinstance(rows[0], str):
            rows, counts = _flatten(rows)
        for at, value in enumerate(rows):
            if not isinstance(value, str | int | float | np.generic):
                row = 1 + (at if counts is None else int(counts.cumsum().searchsorted(at, "right")))
                cause = f"{name!r} holds {value!r}; give a string or a number"
                raise DataError(f"row {row}: {cause}", line=row)
        texts = Texts(map(str, rows))
        return Corpus(
            call("corpus.with_column", corpus=self._handle, name=name, values=texts, counts=counts)
        )

    @property
    def fields(self) -> list[str]:
        """The names of the fields."""
        return list(self._fields)

    def column(self, name: str) -> list[Any]:
        """One field, as a string per example or a list with one per word.

        >>> bl.read("train.conllu").column("upos")[0][:2]
        ['DET', 'NOUN']
        """
        column = call("corpus.column", corpus=self._handle, name=name)
        values = [column["values"][code] for code in as_array(column["codes"]).tolist()]
        if column["bounds"] is None:
            return values
        bounds = as_array(column["bounds"]).tolist()
        return [values[start:end] for start, end in itertools.pairwise(bounds)]

    def __len__(self) -> int:
        return self._examples

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} examples, fields={self._fields})"


File = StrPath | IO[bytes]
Source = Corpus | File | Sequence[File]


def read(
    source: Source,
    *,
    format: str | None = None,
    words: str | None = None,
    skip_malformed: bool = False,
) -> Corpus:
    """Read and validate CoNLL-U: a path, a binary file object, or a list of those.

    Files may be compressed with gzip or zstd. `words` names the column to tokenize. A malformed
    sentence raises `DataError`; with `skip_malformed` it is left out, and listed in reports.

    >>> bl.read("train.conllu").fields[:4]
    ['id', 'form', 'lemma', 'upos']
    """
    if isinstance(source, Corpus):
        return source
    files = source if isinstance(source, list | tuple) else [source]
    return Corpus(
        call(
            "corpus.read",
            sources=[_describe(file) for file in files],
            format=format,
            words=words,
            skip_malformed=bool(skip_malformed),
        )
    )


def _describe(file: Any) -> dict[str, Any]:
    if isinstance(file, str | os.PathLike):
        return {"path": file}
    if not hasattr(file, "read"):
        raise TypeError(f"cannot read a {type(file).__name__}; pass a path or a binary file")
    data = file.read()
    if not isinstance(data, bytes):
        raise TypeError('the file is open in text mode; open it with "rb"')
    name = getattr(file, "name", None)
    return {"path": name if isinstance(name, str) and name else "<file>", "data": data}


def _flatten(rows: Iterable[Iterable[Any]]) -> tuple[list[Any], NDArray[np.intp]]:
    values: list[Any] = []
    ends = [0]
    for row in rows:
        if isinstance(row, str | bytes):
            raise TypeError(f"row {len(ends)} is a string; give a list with an item for each word")
        values += row
        ends.append(len(values))
    return values, np.diff(np.array(ends, np.intp))
