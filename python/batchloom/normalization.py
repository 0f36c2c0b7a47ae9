"""Unicode's normalization forms, and SentencePiece's normalization rules."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, overload

from ._native import Handle, StrPath, Texts, as_array, call
from ._rewriter import Rewriter


class _ArrowColumn(Protocol):
    def cast(self, target_type: Any, /) -> Any: ...
    def is_valid(self) -> Any: ...


@overload
def normalize(text: str, form: str = ...) -> str: ...  # type: ignore[overload-overlap]
@overload
def normalize(text: _ArrowColumn, form: str = ...) -> Any: ...
@overload
def normalize(text: Iterable[str], form: str = ...) -> list[str]: ...
def normalize(text: Any, form: str = "NFC") -> Any:
    """Put text into the form "NFC", "NFD", "NFKC" or "NFKD" of Unicode 17.

    A `str` gives a `str`, an Arrow array gives an Arrow array with the same nulls, and any
    other column of strings gives a list. Invalid text is a `DataError` with its position.

    >>> bl.normalize("ﬁve ½", "NFKC")
    'five 1⁄2'
    >>> [len(word) for word in bl.normalize(["é", "e"], "NFD")]
    [2, 1]
    """
    return _form(form).rewrite(text)


@functools.cache
def _form(name: str) -> Rewriter:
    return Rewriter(Handle(call("normalize.form", name=name)))


class CharsMap:
    """Rules that replace one string by another, compiled as SentencePiece stores them.

    At each place the longest rule applies, and its result is not read again.
    A map never changes: `prune` and `fold_case` return new ones.

    >>> bl.CharsMap.from_rules({"a": "X", "ab": "YZ"}).normalize("abac")
    'YZXc'
    """

    def __init__(self, handle: Handle) -> None:
        if not isinstance(handle, Handle):
            raise TypeError("make a CharsMap with named, from_rules, from_bytes or load")
        self._handle = handle
        self._rewriter = Rewriter(handle)

    @classmethod
    def named(cls, name: str) -> CharsMap:
        """SentencePiece's "nfkc", "nmt_nfkc", "nfkc_cf", "nmt_nfkc_cf" or "identity".

        >>> bl.CharsMap.named("nmt_nfkc_cf").normalize("Ｔｏｋｙｏ\\t①")
        'tokyo 1'
        """
        return cls(_named(name))

    @classmethod
    def from_rules(cls, rules: Mapping[str, str]) -> CharsMap:
        """Compile a mapping of sources to targets. An empty target deletes.

        >>> bl.CharsMap.from_rules({"ß": "ss", "-": ""}).normalize("Fuß-weg")
        'Fussweg'
        """
        if not isinstance(rules, Mapping):
            raise TypeError(f"rules must map sources to targets, not be a {type(rules).__name__}")
        sources, targets = Texts(rules.keys()), Texts(rules.values())
        return cls(Handle(call("charsmap.compile", sources=sources, targets=targets)))

    @classmethod
    def from_bytes(cls, blob: bytes) -> CharsMap:
        """Read a `precompiled_charsmap`. A damaged one is a `DataError`.

        >>> blob = bl.CharsMap.from_rules({"ß": "ss"}).to_bytes()
        >>> bl.CharsMap.from_bytes(blob).rules()
        {'ß': 'ss'}
        """
        return cls(Handle(call("charsmap.parse", blob=bytes(memoryview(blob)))))

    @classmethod
    def load(cls, path: StrPath) -> CharsMap:
        """Read SentencePiece's rule file: a source, a tab and a target in hexadecimal per line.

        >>> bl.CharsMap.from_rules({"ß": "ss"}).save("rules.tsv")
        >>> bl.CharsMap.load("rules.tsv").normalize("Fuß")
        'Fuss'
        """
        return cls(Handle(call("charsmap.load", path=path)))

    def save(self, path: StrPath) -> None:
        """Write the rule file that `load` and SentencePiece's trainer read.

        >>> bl.CharsMap.from_rules({"ß": "ss"}).save("rules.tsv")
        >>> with open("rules.tsv", encoding="utf-8") as file:
        ...     file.read()
        'DF\\t73 73\\t# ß => ss\\n'
        """
        call("charsmap.save", map=self._handle, path=path)

    def to_bytes(self) -> bytes:
        """The `precompiled_charsmap` for SentencePiece or `tokenizers`; empty without rules.

        >>> len(bl.CharsMap.from_rules({"ß": "ss"}).to_bytes())
        1031
        """
        return as_array(call("charsmap.bytes", map=self._handle)).tobytes()

    def rules(self) -> dict[str, str]:
        """The targets by source, sorted.

        >>> bl.CharsMap.from_rules({"b": "", "a": "x"}).rules()
        {'a': 'x', 'b': ''}
        """
        rules: dict[str, str] = call("charsmap.rules", map=self._handle)
        return rules

    def prune(self) -> CharsMap:
        """A map without the rules whose source the shorter rules already turn into its target.

        >>> bl.CharsMap.from_rules({"a": "x", "b": "y", "ab": "xy"}).prune().rules()
        {'a': 'x', 'b': 'y'}
        """
        return CharsMap(Handle(call("charsmap.prune", map=self._handle)))

    def fold_case(self) -> CharsMap:
        """A pruned map that also folds case, one character for one, as the "_cf" maps do.

        >>> bl.CharsMap.from_rules({"&": "AND"}).fold_case().normalize("Σ & ẞ")
        'σ and ß'
        """
        return CharsMap(Handle(call("charsmap.fold_case", map=self._handle)))

    @overload
    def normalize(self, text: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def normalize(self, text: _ArrowColumn) -> Any: ...
    @overload
    def normalize(self, text: Iterable[str]) -> list[str]: ...
    def normalize(self, text: Any) -> Any:
        """Apply the rules to a string or a column, as `batchloom.normalize` applies a form.

        Whitespace gets no treatment of its own.

        >>> bl.CharsMap.from_rules({"ß": "ss"}).normalize([" Fuß ", "Hand"])
        [' Fuss ', 'Hand']
        """
        return self._rewriter.rewrite(text)

    def __repr__(self) -> str:
        return f"<CharsMap of {call('charsmap.size', map=self._handle):,} rules>"


@functools.cache
def _named(name: str) -> Handle:
    return Handle(call("charsmap.named", name=name))
