"""Tokenizers that give the ids of Hugging Face's `tokenizers` and of `sentencepiece`."""

from __future__ import annotations

import itertools
import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._builtin import Builtin
from ._columns import text_column
from ._native import Handle, StrPath, Texts, as_array, call
from ._tokenizer_sources import live_state, local_path

if TYPE_CHECKING:
    from .normalization import CharsMap

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


class Encoded:
    """The ids of many texts, end to end. Row `i` is `ids[bounds[i]:bounds[i + 1]]`.

    `offsets` (n × 2), `word_ids` and `token_type_ids` run beside `ids`, or are `None`.

    >>> encoded = bl.Tokenizer.bytes().encode_batch(["Hi", "é"])
    >>> encoded.ids.tolist(), encoded.bounds.tolist(), encoded[1].tolist()
    ([72, 105, 195, 169], [0, 2, 4], [195, 169])
    """

    __slots__ = ("bounds", "ids", "offsets", "token_type_ids", "word_ids")

    def __init__(
        self,
        ids: NDArray[np.int32],
        bounds: NDArray[np.int64],
        offsets: NDArray[np.int32] | None = None,
        word_ids: NDArray[np.int32] | None = None,
        token_type_ids: NDArray[np.int32] | None = None,
    ) -> None:
        self.ids = ids
        self.bounds = bounds
        self.offsets = None if offsets is None else offsets.reshape(-1, 2)
        self.word_ids = word_ids
        self.token_type_ids = token_type_ids

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        row = range(len(self))[operator.index(row)]
        return self.ids[self.bounds[row] : self.bounds[row + 1]]

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        return (self.ids[start:end] for start, end in itertools.pairwise(self.bounds.tolist()))

    def __repr__(self) -> str:
        return f"<Encoded: {len(self):,} rows, {len(self.ids):,} ids>"


class Tokenizer:
    """Turns text into a model's ids. It never changes, and any number of threads may share it.

    >>> tokenizer = bl.Tokenizer.from_vocab({"<unk>": 0, "hello": 1, "world": 2})
    >>> tokenizer.encode("hello big world")
    [1, 0, 2]
    """

    def __init__(self, loaded: dict[str, Any]) -> None:
        if not isinstance(loaded, dict):
            raise TypeError("make a Tokenizer with load, from_vocab or bytes")
        self._handle = Handle(loaded["handle"])
        self._info: dict[str, Any] = loaded["info"]
        self._encode_short = Builtin("encode", self._handle)
        self._encode_few = Builtin("encode_batch", self._handle)

    @classmethod
    def load(
        cls,
        source: StrPath | Any,
        *,
        pad_token: str | None = None,
        unk_token: str | None = None,
        mask_token: str | None = None,
        eos_token: str | None = None,
        max_length: int | None = None,
        lowercase: bool | None = None,
        framing: str | None = None,
        fairseq: bool | None = None,
        charsmap: CharsMap | None = None,
        revision: str | None = None,
        subfolder: str | None = None,
        token: str | bool | None = None,
    ) -> Tokenizer:
        """Load a `tokenizer.json`, `.model` or `vocab.txt`, a folder, a hub name or a live object.

        The tokens and `max_length` overrule what the files declare. `lowercase` is the casing of
        a `vocab.txt`. `framing` gives a `.model` the special tokens of "albert", "deberta-v2",
        "xlm-roberta", "t5" or "llama", and `fairseq` its shifted ids, as "xlm-roberta" does by
        itself. `charsmap` rewrites text before anything else does. `subfolder` says where in a
        folder or a hub repository the files are. `revision` and `token` are the hub's.

        >>> with open("vocab.txt", "w") as file:
        ...     print("[PAD]", "[UNK]", "[CLS]", "[SEP]", "walk", "##ed", sep="\\n", file=file)
        >>> bl.Tokenizer.load("vocab.txt", lowercase=True).encode("Walked")
        [2, 4, 5, 3]
        """
        if max_length is not None and operator.index(max_length) < 1:
            raise ValueError(f"max_length must be at least 1, not {max_length}")
        options = {
            "pad_token": pad_token,
            "unk_token": unk_token,
            "mask_token": mask_token,
            "eos_token": eos_token,
            "max_length": max_length,
            "lowercase": lowercase,
            "framing": framing,
            "fairseq": fairseq,
            "charsmap": _rules(charsmap),
        }
        if isinstance(source, Tokenizer):
            return cls(call("tokenizer.with", tokenizer=source._handle, **options))
        if isinstance(source, str | os.PathLike):
            path = local_path(source, subfolder, revision, token)
            return cls(call("tokenizer.load", path=path, **options))
        return cls(call("tokenizer.parse", **live_state(source), **options))

    @classmethod
    def from_vocab(
        cls,
        vocab: Mapping[str, int],
        *,
        unk_token: str | None = None,
        pad_token: str | None = None,
        charsmap: CharsMap | None = None,
    ) -> Tokenizer:
        """Look up whole words: pre-split ones, or those of a text between white space.

        The unknown and pad tokens are the terms that you name, or else `<unk>` and `<pad>` in a
        usual spelling. One that `vocab` lacks gets the next id after its largest.

        >>> tokenizer = bl.Tokenizer.from_vocab({"a": 0, "rose": 1})
        >>> tokenizer.encode("a rose is"), tokenizer.pad_id
        ([0, 1, 2], 3)
        """
        if not isinstance(vocab, Mapping):
            raise TypeError(f"vocab must map terms to ids, not be a {type(vocab).__name__}")
        terms = Texts(vocab.keys())
        ids = np.fromiter(map(operator.index, vocab.values()), np.int64, len(vocab))
        options = {"unk_token": unk_token, "pad_token": pad_token, "charsmap": _rules(charsmap)}
        return cls(call("tokenizer.from_vocab", terms=terms, ids=ids, **options))

    @classmethod
    def bytes(cls) -> Tokenizer:
        """The bytes of UTF-8 as ids 0 to 255, then `<pad>`, `<unk>`, `<mask>`, `<s>` and `</s>`.

        >>> bl.Tokenizer.bytes().encode("né")
        [110, 195, 169]
        """
        return cls(call("tokenizer.bytes"))

    def save(self, folder: StrPath) -> None:
        """Write a folder from which `load` restores everything, options included.

        >>> bl.Tokenizer.from_vocab({"a": 0}).save("saved")
        >>> bl.Tokenizer.load("saved").encode("a b")
        [0, 1]
        """
        call("tokenizer.save", tokenizer=self._handle, folder=folder)

    def encode(
        self, text: str, pair: str | None = None, *, add_special_tokens: bool = True
    ) -> list[int]:
        """The ids of one text, or of two as a pair.

        >>> bl.Tokenizer.bytes().encode("ab")
        [97, 98]
        """
        short = self._encode_short
        ids: list[int] | None = None
        if pair is None:
            ids = (short.call or short.bind())(text, add_special_tokens)
        if ids is None:
            pairs = None if pair is None else [pair]
            encoded = self.encode_batch([text], pairs, add_special_tokens=add_special_tokens)
            return list(encoded.ids.tolist())
        return ids

    def encode_batch(
        self,
        texts: Iterable[str] | Any,
        pairs: Iterable[str] | Any | None = None,
        *,
        add_special_tokens: bool = True,
        offsets: bool = False,
        word_ids: bool = False,
        literal: bool = False,
    ) -> Encoded:
        """Encode a list or an Arrow array of strings, on all cores.

        `pairs` has a second text for each, and brings `token_type_ids`. `offsets` count code
        points of the source. `word_ids` are -1 for the framing tokens. With `literal`, text such
        as "[SEP]" stays text, as it does in a `Dataset`.

        >>> tokenizer = bl.Tokenizer.from_vocab({"a": 0, "rosé": 1})
        >>> tokenizer.encode_batch(["a rosé"], offsets=True).offsets.tolist()
        [[0, 1], [2, 6]]
        """
        if type(texts) is list and pairs is None and not (offsets or word_ids or literal):
            few = self._encode_few
            arrays = (few.call or few.bind())(texts, add_special_tokens, False, _INT64, _INT32)
            if arrays is not None:
                return Encoded(arrays[1], arrays[0])
        seconds = None if pairs is None else text_column(pairs)
        flags = add_special_tokens, offsets, word_ids, literal
        return self._encode(*flags, texts=text_column(texts), seconds=seconds)

    def encode_padded(
        self, texts: Iterable[str] | Any, *, add_special_tokens: bool = True
    ) -> dict[str, NDArray[np.int64]]:
        """Encode texts as one batch for a model: `input_ids` and `attention_mask`.

        Rows are padded to the longest, on the side that the tokenizer's files name, and none is
        cut. For windows and labels, use a `Dataset`.

        >>> bl.Tokenizer.bytes().encode_padded(["ab", "c"])["input_ids"].tolist()
        [[97, 98], [99, 256]]
        """
        few = self._encode_few
        arrays = (few.call or few.bind())(texts, add_special_tokens, True, _INT64, _INT64)
        if arrays is None:
            column, options = text_column(texts), {"SpecialTokens": bool(add_special_tokens)}
            arguments = {"texts": column, "options": options, "pad": True}
            cells = as_array(call("tokenizer.encode", tokenizer=self._handle, **arguments))
            arrays = cells.reshape(2, len(column), len(cells) // (2 * len(column) or 1))
        return {"input_ids": arrays[0], "attention_mask": arrays[1]}

    def encode_words(
        self,
        rows: Iterable[Sequence[str]],
        *,
        add_special_tokens: bool = True,
        offsets: bool = False,
        literal: bool = False,
    ) -> Encoded:
        """Encode rows of pre-split words. `word_ids` says which word each id came from.

        Each word gets the leading space that a byte-level model expects. `offsets` start again
        at each word.

        >>> bl.Tokenizer.bytes().encode_words([["a", "né"]]).word_ids.tolist()
        [0, 1, 1, 1]
        """
        rows = list(rows)
        if any(issubclass(kind, str) for kind in set(map(type, rows))):
            raise TypeError("each row must be a list of words; for texts, use encode_batch")
        bounds = np.fromiter(itertools.accumulate(map(len, rows), initial=0), np.int64)
        words = Texts(itertools.chain.from_iterable(rows))
        return self._encode(add_special_tokens, offsets, True, literal, texts=words, bounds=bounds)

    def _encode(
        self, special: bool, offsets: bool, word_ids: bool, literal: bool, **inputs: Any
    ) -> Encoded:
        options = {
            "SpecialTokens": bool(special),
            "Offsets": bool(offsets),
            "WordIDs": bool(word_ids),
            "Literal": bool(literal),
        }
        arrays = call("tokenizer.encode", tokenizer=self._handle, options=options, **inputs)
        return Encoded(**{name: as_array(shared) for name, shared in arrays.items()})

    def decode(self, ids: Iterable[int] | Any, *, skip_special_tokens: bool = True) -> str:
        """The text of one row of ids, as the reference library gives it.

        >>> bl.Tokenizer.bytes().decode([110, 195, 169])
        'né'
        """
        arguments = {"ids": _integers(ids), "skip_special": bool(skip_special_tokens)}
        text: str = call("tokenizer.decode", tokenizer=self._handle, **arguments)
        return text

    def pieces(self, ids: Iterable[int] | Any) -> list[str | None]:
        """The piece of each id, or `None` for an id that has none.

        >>> bl.Tokenizer.bytes().pieces([65, 256, -100])
        ['<0x41>', '<pad>', None]
        """
        return list(call("tokenizer.pieces", tokenizer=self._handle, ids=_integers(ids)))

    def id_to_piece(self, id: int) -> str | None:
        """The piece of an id, or `None`.

        >>> bl.Tokenizer.bytes().id_to_piece(256)
        '<pad>'
        """
        return self.pieces([id])[0]

    def piece_to_id(self, piece: str) -> int | None:
        """The id of a piece or added token, or `None`.

        >>> bl.Tokenizer.bytes().piece_to_id("<pad>")
        256
        """
        found: int = call("tokenizer.ids", tokenizer=self._handle, pieces=Texts([piece]))[0]
        return None if found < 0 else found

    @property
    def vocab_size(self) -> int:
        """One more than the largest id: the rows that an embedding needs. `len` gives it too.

        >>> bl.Tokenizer.bytes().vocab_size
        261
        """
        return int(self._info["size"])

    @property
    def max_length(self) -> int | None:
        """The model's declared limit in pieces, if it has one.

        >>> print(bl.Tokenizer.bytes().max_length)
        None
        """
        return int(self._info["max_length"]) or None

    @property
    def pad_id(self) -> int | None:
        """The id that pads batches. GPT-2 has none until `load` is given a `pad_token`.

        >>> bl.Tokenizer.bytes().pad_id
        256
        """
        return self._role("pad")

    @property
    def unk_id(self) -> int | None:
        """The id of unknown text, if there is one.

        >>> bl.Tokenizer.bytes().unk_id
        257
        """
        return self._role("unknown")

    @property
    def mask_id(self) -> int | None:
        """The id that hides a piece in masked language modelling, if there is one.

        >>> bl.Tokenizer.bytes().mask_id
        258
        """
        return self._role("mask")

    @property
    def eos_id(self) -> int | None:
        """The id that ends a text and joins packed examples, if there is one.

        >>> bl.Tokenizer.bytes().eos_id
        260
        """
        return self._role("end")

    @property
    def special_ids(self) -> list[int]:
        """All control ids, in order.

        >>> bl.Tokenizer.bytes().special_ids
        [256, 257, 258, 259, 260]
        """
        return list(self._info["special"] or ())

    def _role(self, name: str) -> int | None:
        return None if self._info[name] < 0 else int(self._info[name])

    def __len__(self) -> int:
        return self.vocab_size

    def __repr__(self) -> str:
        return f"<Tokenizer of {self.vocab_size:,} ids>"


def _rules(charsmap: CharsMap | None) -> Handle | None:
    if charsmap is None:
        return None
    from .normalization import CharsMap

    if not isinstance(charsmap, CharsMap):
        raise TypeError(f"charsmap must be a CharsMap, not {type(charsmap).__name__}")
    return charsmap._handle


def _integers(ids: Any) -> NDArray[np.int64]:
    return np.fromiter(
        map(operator.index, ids.tolist() if hasattr(ids, "tolist") else ids), np.int64
    )
