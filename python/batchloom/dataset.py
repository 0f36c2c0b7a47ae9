"""What each example is: piece ids with aligned labels."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from functools import cached_property
from types import EllipsisType
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ._arguments import instance, integer, limit
from ._native import Handle, Lease, as_array, call
from ._views import Viewer
from .batch import Batch
from .collator import Collator, Example, shape_options
from .corpus import Corpus, Source, read
from .labels import Labels
from .report import Note, Report
from .tokenizer import Tokenizer

_NO_LIMIT = -1
_DEFAULT_COLLATOR = Collator("pt", shape_options())


class Dataset:
    """A corpus encoded as rows. Each word's label sits on its first piece.

    `max_length` counts pieces, special tokens included. It defaults to the model's limit, and None
    means no limit. `max_words` is the same in words. `overflow` says what becomes of a longer
    example: it is split between words into windows that share up to `overlap` pieces, or skipped,
    truncated or refused. `annotated=False` encodes input that has no labels. Text such as `[SEP]`
    stays text unless `parse_special` is set.

    >>> words = bl.Corpus.from_words([["to", "be"]]).with_column("pos", [["PART", "AUX"]])
    >>> dataset = bl.Dataset(words, bl.Tokenizer.bytes(), bl.Labels.fit(words, "pos"))
    >>> dataset[0]["labels"].tolist()
    [1, -100, 0, -100]
    """

    def __init__(
        self,
        corpus: Source,
        tokenizer: Tokenizer,
        labels: Labels | None = None,
        *,
        max_length: int | EllipsisType | None = ...,
        max_words: int | None = None,
        overflow: Literal["split", "skip", "truncate", "error"] = "split",
        overlap: int = 0,
        annotated: bool = True,
        parse_special: bool = False,
    ) -> None:
        instance("tokenizer", tokenizer, Tokenizer, "wrap it with Tokenizer.load")
        if labels is not None:
            instance("labels", labels, Labels, "make them with Labels.fit")
        described = call(
            "dataset.new",
            corpus=read(corpus)._handle,
            tokenizer=tokenizer._handle,
            labels=None if labels is None else labels._handle,
            max_length=0 if max_length is ... else limit("max_length", max_length) or _NO_LIMIT,
            max_words=limit("max_words", max_words),
            overflow=overflow,
            overlap=integer("overlap", overlap),
            unannotated=not annotated,
            parse_special=bool(parse_special),
        )
        self.tokenizer = tokenizer
        self.labels = labels
        self._handle = Handle(described["handle"])
        self._rows: int = described["rows"]
        self._collators: dict[object, tuple[Lease, Viewer]] = {}

    @property
    def corpus(self) -> Corpus:
        """The corpus that the rows came from."""
        return Corpus(call("dataset.corpus", dataset=self._handle))

    @cached_property
    def sources(self) -> NDArray[np.int64]:
        """For each row, the number of its example in the corpus.

        >>> words = bl.Corpus.from_words([["a", "b", "c"], ["d"]])
        >>> bl.Dataset(words, bl.Tokenizer.bytes(), max_words=2).sources
        array([0, 0, 1])
        """
        return as_array(call("dataset.sources", dataset=self._handle))

    @cached_property
    def lengths(self) -> NDArray[np.int32]:
        """For each row, its number of pieces."""
        return as_array(call("dataset.lengths", dataset=self._handle))

    def report(self) -> Report:
        """Count the rows, and list whatever was skipped, cut or replaced, with its line.

        >>> bl.Dataset("dev.conllu", bl.Tokenizer.bytes()).report().counts
        {}
        """
        report = call("dataset.report", dataset=self._handle)
        return Report(**{**report, "notes": [Note(**note) for note in report["notes"]]})

    def collate(self, examples: Sequence[Example]) -> Batch:
        """Pad examples into tensors: the `collate_fn` for a `DataLoader` or a `Trainer`.

        >>> dataset = bl.Dataset(bl.Corpus.from_texts(["ab", "c"]), bl.Tokenizer.bytes())
        >>> dataset.collate([dataset[1], dataset[0]])["attention_mask"].tolist()
        [[1, 0], [1, 1]]
        """
        return _DEFAULT_COLLATOR(examples)

    def collator(self, *, tensors: Literal["np", "pt"] = "pt", **options: Any) -> Collator:
        """A `collate_fn` with the `Loader`'s options for shaping a batch.

        >>> dataset = bl.Dataset(bl.Corpus.from_texts(["ab"]), bl.Tokenizer.bytes())
        >>> dataset.collator(extras=["lengths"], pad_to=4)([dataset[0]])["lengths"]
        tensor([2])
        """
        collator = Collator(tensors, shape_options(**options))
        collator._open(self)  # refuses bad options now, and leaves workers nothing to encode
        return collator

    _viewer = Viewer

    def _open_source(self, shape: dict[str, Any]) -> tuple[Lease, list[dict[str, Any]]]:
        opened = call("collator.new", dataset=self._handle, **shape)
        return Lease(opened["handle"]), opened["keys"]

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, index: SupportsIndex) -> Example:
        row = operator.index(index)
        if not -self._rows <= row < self._rows:
            raise IndexError(f"there is no row {row} among {self._rows}")
        return Example(self, row % self._rows)

    def __iter__(self) -> Iterator[Example]:
        return (Example(self, row) for row in range(self._rows))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_collators": {}}

    def __repr__(self) -> str:
        return f"Dataset({len(self):,} rows, labels={list(self.labels or ())})"
