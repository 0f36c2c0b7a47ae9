"""What each example is: piece ids with aligned labels."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ._arguments import instance, integer, limit
from ._cached import cached_property
from ._delivery import Delivery
from ._native import Handle, Lease, StrPath, as_array, call
from ._shown import Shown
from ._views import Viewer
from .batch import Batch
from .collator import Collator, Example, shape_options
from .corpus import Corpus, Source, read
from .labels import Labels
from .predictions import compute_metrics
from .report import Note, Report
from .tokenizer import Tokenizer
from .vocab import Vocab

_NO_LIMIT = -1
_DEFAULT_COLLATOR = Collator("pt", shape_options())


class Dataset(Shown):
    """A corpus encoded as rows. Each word's label sits on its first piece.

    `max_length` counts pieces, special tokens included. It defaults to the model's limit, and None
    means no limit. `max_words` is the same in words. `overflow` says what becomes of a longer
    example: it is split between words into windows that share up to `overlap` pieces, or skipped,
    truncated or refused. `annotated=False` encodes input that has no labels. Text such as `[SEP]`
    stays text unless `parse_special` is set.

    `chars` adds character ids. `pack` fills rows of `max_length` for language models: "joined",
    or "isolated" from each other. Packed examples, and those of the causal objective, end with the
    end token unless `end_token` is false. A dataset over a stream is encoded anew in each pass,
    and has no length or indexing.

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
        chars: Vocab | None = None,
        pack: Literal["joined", "isolated"] | None = None,
        end_token: bool = True,
        parse_special: bool = False,
    ) -> None:
        instance("tokenizer", tokenizer, Tokenizer, "wrap it with Tokenizer.load")
        if labels is not None:
            instance("labels", labels, Labels, "make them with Labels.fit")
        if chars is not None:
            instance("chars", chars, Vocab, 'make one with Vocab.count(corpus, unit="char")')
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
            chars=None if chars is None else chars._handle,
            pack=pack,
            end_token=bool(end_token),
            parse_special=bool(parse_special),
        )
        self._adopt(Handle(described["handle"]), described["rows"], tokenizer, labels)

    def _adopt(
        self, handle: Handle, rows: int | None, tokenizer: Tokenizer, labels: Labels | None
    ) -> Dataset:
        self.tokenizer = tokenizer
        self.labels = labels
        self._handle = handle
        self._rows = rows
        self._is_loaded = handle.recipe is not None
        self._delivery = Delivery()
        self._collators: dict[object, tuple[Lease, Viewer]] = {}
        return self

    @classmethod
    def load(cls, folder: StrPath) -> Dataset:
        """Check what `save` wrote and map it. Processes share its memory, and pickle its path."""
        loaded = call("dataset.load", folder=folder)
        return cls.__new__(cls)._adopt(
            Handle(loaded["handle"], recipe=("dataset.reopen", loaded["saved"])),
            loaded["rows"],
            Tokenizer(loaded["tokenizer"]),
            None if loaded["labels"] is None else Labels(loaded["labels"]),
        )

    def save(self, folder: StrPath, *, aligned: bool = False) -> None:
        """Write the rows as Arrow files, with the tokenizer and labels. A stream makes one pass.

        If this fails, the folder opens as it did before. `aligned` also stores offsets and the
        words of raw text, for the extras and the objective that need them.

        >>> bl.Dataset(bl.read("dev.conllu", stream=True), bl.Tokenizer.bytes()).save("dev")
        >>> len(bl.Dataset.load("dev"))
        6
        """
        call("dataset.save", dataset=self._handle, folder=folder, aligned=bool(aligned))

    @property
    def _indexed(self) -> Handle:
        """The handle, for what a stream cannot do."""
        len(self)
        return self._handle

    @cached_property
    def _with_corpus(self) -> Handle:
        """The same rows with their corpus, which a loaded dataset has to read again."""
        if not self._is_loaded:
            return self._indexed
        corpus = None
        recipe = call("dataset.arrow_recipe", dataset=self._handle)
        if recipe and all(map(os.path.isfile, recipe["paths"])):  # or else the core says so
            names = "format", "words", "text", "skip_malformed"
            options: dict[str, Any] = {name: recipe["options"][name] or None for name in names}
            corpus = read(recipe["paths"], **options)._handle
        return Handle(call("dataset.with_corpus", dataset=self._handle, corpus=corpus))

    @property
    def corpus(self) -> Corpus:
        """The corpus that the rows came from."""
        return Corpus(call("dataset.corpus", dataset=self._with_corpus))

    @cached_property
    def sources(self) -> NDArray[np.int64]:
        """For each row, the number of its example in the corpus.

        >>> words = bl.Corpus.from_words([["a", "b", "c"], ["d"]])
        >>> bl.Dataset(words, bl.Tokenizer.bytes(), max_words=2).sources
        array([0, 0, 1])
        """
        return as_array(call("dataset.sources", dataset=self._indexed))

    @cached_property
    def lengths(self) -> NDArray[np.int32]:
        """For each row, its number of pieces."""
        return as_array(call("dataset.lengths", dataset=self._indexed))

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

    def compute_metrics(self, eval_prediction: Any) -> dict[str, float]:
        """Score a `transformers.Trainer`'s output for this dataset: its `compute_metrics`.

        >>> labels = bl.Labels.fit("dev.conllu", "upos")
        >>> dataset = bl.Dataset("dev.conllu", bl.Tokenizer.bytes(), labels)
        >>> gold = dataset.collate(list(dataset))["labels"]
        >>> dataset.compute_metrics((gold, gold))
        {'accuracy': 1.0}
        """
        return compute_metrics(self, eval_prediction)

    _viewer = Viewer
    _borrowed = None

    def _note_padding(self, left: bool) -> None:
        self._delivery.pads_left = left

    def _loader_arguments(self) -> dict[str, Any]:
        return {"data": self._handle}

    def __bool__(self) -> bool:
        return self._rows != 0

    def __len__(self) -> int:
        if self._rows is None:
            raise TypeError("a stream has no length or indexing; save it, and use Dataset.load")
        return self._rows

    def __getitem__(self, index: SupportsIndex) -> Example:
        row, rows = operator.index(index), len(self)
        if not -rows <= row < rows:
            raise IndexError(f"there is no row {row} among {rows}")
        return Example(self, row % rows)

    def __iter__(self) -> Iterator[Example]:
        self._delivery.note_reader(sys._getframe(1).f_locals.get("self"))
        return (Example(self, row) for row in range(len(self)))

    def __getstate__(self) -> dict[str, Any]:
        state = {**self.__dict__, "_collators": {}}
        state.pop("_with_corpus", None)
        return state

    def __repr__(self) -> str:
        rows = "a stream" if self._rows is None else f"{self._rows:,} rows"
        return f"Dataset({rows}, labels={list(self.labels or ())})"
