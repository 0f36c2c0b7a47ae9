"""Vocabularies: words or characters, and their ids."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np

from ._native import Handle, StrPath, Texts, as_array, call
from .corpus import read

Format = Literal["term-frequency", "string-map", "lines", "json"]


class Vocab(Mapping[str, int]):
    """A read-only mapping of terms to 32-bit ids, in order of id.

    >>> vocab = bl.Vocab({"cat": 7, "<unk>": 0})
    >>> vocab["cat"], list(vocab)
    (7, ['<unk>', 'cat'])
    """

    _handle: Handle
    _size: int
    _ids: dict[str, int] | None = None  # fetched at the first look-up

    def __init__(self, mapping: Mapping[str, int]) -> None:
        if not isinstance(mapping, Mapping):
            raise TypeError(f"expected a mapping of terms to ids, not {type(mapping).__name__}")
        if isinstance(mapping, Vocab):
            self.__dict__.update(mapping.__dict__)
            return
        ids = np.array([_id(term, value) for term, value in mapping.items()], np.int32)
        self._adopt(call("vocab.new", terms=Texts(mapping), ids=ids))

    def _adopt(self, result: dict[str, Any]) -> Vocab:
        self._handle, self._size = Handle(result["handle"]), result["size"]
        return self

    @classmethod
    def count(
        cls,
        corpus: Any,
        unit: Literal["word", "char"] = "word",
        *,
        min_frequency: int = 1,
        max_size: int | None = None,
    ) -> Vocab:
        """Number a corpus's words or characters from 0, by falling frequency, then by code point.

        Raw text is split into words as by `str.split`. Terms that occur fewer than
        `min_frequency` times are left out, and then all but the first `max_size`.

        >>> dict(bl.Vocab.count(bl.Corpus.from_texts(["to be or not to be"]), max_size=3))
        {'be': 0, 'to': 1, 'not': 2}
        """
        limits = _limits(min_frequency, max_size)
        result = call("vocab.count", corpus=read(corpus)._handle, unit=unit, **limits)
        return cls.__new__(cls)._adopt(result)

    @classmethod
    def load(
        cls,
        path: StrPath,
        format: Format | None = None,
        *,
        min_frequency: int = 1,
        max_size: int | None = None,
    ) -> Vocab:
        """Read a vocabulary. Without a `format`, the file's contents decide.

        `max_size` keeps the lowest ids. `min_frequency` needs a term-frequency file.

        >>> with open("words", "w") as file:
        ...     print(3, "the 9", "New York 4", "zoo 1", sep="\\n", file=file)
        >>> dict(bl.Vocab.load("words", min_frequency=2))
        {'the': 0, 'New York': 1}
        """
        result = call("vocab.load", path=path, format=format, **_limits(min_frequency, max_size))
        vocab = cls.__new__(cls)._adopt(result)
        if "notice" in result:
            warnings.warn(result["notice"], stacklevel=2)
        return vocab

    def save(self, path: StrPath, format: Format | None = None) -> None:
        """Write the vocabulary; without a `format`, as lines to a ".txt" and otherwise as JSON.

        A format that would change a term or an id is a `DataError`, and nothing is written.

        >>> bl.Vocab({"cat": 7}).save("vocab.json")
        >>> bl.Vocab.load("vocab.json")["cat"]
        7
        """
        call("vocab.save", vocab=self._handle, path=path, format=format)

    def frequencies(self) -> dict[str, int]:
        """How often each term occurred. Empty unless counted, or read from a term-frequency file.

        >>> bl.Vocab.count(bl.Corpus.from_words([["a", "ab"]]), "char").frequencies()
        {'a': 2, 'b': 1}
        """
        return {term: n for term, n in self._pairs("frequencies") if n}

    def _pairs(self, field: str) -> Iterator[tuple[str, int]]:
        entries = call("vocab.entries", vocab=self._handle)
        arrays = {name: as_array(entries[name]) for name in ("ids", "frequencies")}
        return zip(entries["terms"], arrays[field].tolist(), strict=True)

    def _fetch(self) -> dict[str, int]:
        if self._ids is None:
            self._ids = dict(self._pairs("ids"))
        return self._ids

    def __getitem__(self, term: str) -> int:
        return (self._ids or self._fetch())[term]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fetch())

    def __len__(self) -> int:
        return self._size

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_ids": None}

    def __repr__(self) -> str:
        return f"<Vocab of {len(self):,} terms>"


def _id(term: str, value: int) -> int:
    if not -(1 << 31) <= operator.index(value) < 1 << 31:
        raise ValueError(f"the id of {term!r} is {value}, which does not fit in 32 bits")
    return value


def _limits(min_frequency: int, max_size: int | None) -> dict[str, int]:
    size = 0 if max_size is None else operator.index(max_size)
    return {"min_frequency": operator.index(min_frequency), "max_size": size}
