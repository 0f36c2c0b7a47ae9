"""The kinds of label, as specs for `Labels.fit`.

Several kinds share these options:

- `unknown=True` reserves a last class `<unknown>` for values that training never had. That is the
  default for whole FEATS, edit trees and the relative dependencies.
- `mapping` is a dict that renames or merges values, relations or types of span.
- `subtypes=False` cuts each of those at its first colon, so that `nsubj:pass` is `nsubj`.
- `every_piece=True` labels all of a word's pieces, not only the first.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

Scheme = Literal["IOB1", "IOB2", "BIOES", "BILOU"]

_SCHEME_ALIASES = {"BIO": "IOB2", "IOBES": "BIOES", "BILUO": "BILOU"}


@dataclass(frozen=True)
class Encoder:
    """The base of the label kinds."""

    kind: ClassVar[str]

    def _spec(self) -> dict[str, Any]:
        spec = {"kind": self.kind, **vars(self)}
        spec["drop_subtypes"] = not spec.pop("subtypes", True)
        for option in ("scheme", "source_scheme"):
            if isinstance(scheme := spec.get(option), str):
                spec[option] = _SCHEME_ALIASES.get(scheme.upper(), scheme.upper())
        if (mapping := spec.get("mapping")) is not None:
            if not isinstance(mapping, Mapping) or None in mapping.values():
                raise TypeError(
                    "mapping must be a dict of old names to new ones, so that it can be saved; "
                    "for labels that a function computes, use Corpus.with_column"
                )
            spec["mapping"] = {str(old): str(new) for old, new in mapping.items()}
        return spec


@dataclass(frozen=True, kw_only=True)
class _Named(Encoder):
    unknown: bool | None = None
    mapping: Mapping[str, str] | None = None
    subtypes: bool = True


@dataclass(frozen=True)
class Column(_Named):
    """A field's values as classes: one per word, or one for the whole example.

    The field may be a CoNLL-U comment. `per` is for `Labels.from_classes`, which has no corpus to
    tell whether the classes belong to words or to examples.

    >>> bl.Labels.fit("train.conllu", bl.encoders.Column("upos", unknown=True)).classes[-1]
    '<unknown>'
    """

    kind = "column"
    field: str
    _: KW_ONLY
    every_piece: bool = False
    per: Literal["word", "example"] | None = None


@dataclass(frozen=True)
class Number(Encoder):
    """A float32 for the whole example, for regression.

    >>> reviews = bl.Corpus.from_texts(["Fine."]).with_column("stars", [3.5])
    >>> labels = bl.Labels.fit(reviews, bl.encoders.Number("stars"))
    >>> float(bl.Dataset(reviews, bl.Tokenizer.bytes(), labels)[0]["labels"])
    3.5
    """

    kind = "number"
    field: str


@dataclass(frozen=True)
class Feature(_Named):
    """The value of one key in FEATS, or in another field of `key=value` pairs such as `misc`.

    A word without the key has the class `default`, and predicting that class removes the key.

    >>> bl.Labels.fit("train.conllu", bl.encoders.Feature("Number")).classes
    ['Plur', 'Sing', '_']
    """

    kind = "feature"
    key: str
    field: str = "feats"
    _: KW_ONLY
    default: str = "_"
    every_piece: bool = False


@dataclass(frozen=True)
class EditTree(Encoder):
    """The edits that turn a word into its lemma.

    Where a predicted tree does not suit its word, the lemma is the word itself, or with
    `backoff="nothing"` it is `_`.

    >>> words = bl.Corpus.from_words([["walked"]]).with_column("lemma", [["walk"]])
    >>> bl.Labels.fit(words, bl.encoders.EditTree()).classes
    ['match(0,2,-,replace("ed",""))', '<unknown>']
    """

    kind = "edit_tree"
    field: str = "lemma"
    _: KW_ONLY
    backoff: Literal["form", "nothing"] = "form"
    unknown: bool | None = None
    every_piece: bool = False


@dataclass(frozen=True, kw_only=True)
class _Dependencies(_Named):
    field: str = "deprel"
    root: str = "root"


@dataclass(frozen=True, kw_only=True)
class RelativePosition(_Dependencies):
    """Dependencies as classes: the relation, and the distance to the head.

    `field` holds the relations, and `root` is the one that the root of a sentence has.

    >>> "det/1" in bl.Labels.fit("train.conllu", bl.encoders.RelativePosition()).classes
    True
    """

    kind = "relative_position"
    every_piece: bool = False


@dataclass(frozen=True)
class RelativePOS(_Dependencies):
    """Dependencies as classes: the relation, the head's tag, and which word with that tag it is.

    If the field `tags` is a label set too, heads are found by the predicted tags.

    >>> "det/NOUN/1" in bl.Labels.fit("train.conllu", bl.encoders.RelativePOS()).classes
    True
    """

    kind = "relative_pos"
    tags: str = "upos"
    _: KW_ONLY
    every_piece: bool = False


@dataclass(frozen=True, kw_only=True)
class Heads(_Dependencies):
    """Each word's head (0 is the root) and relation, as two arrays of rows × words.

    The set's classes are the relations. Use it with the extras `word_starts` and `word_counts`.

    >>> labels = bl.Labels.fit("train.conllu", heads=bl.encoders.Heads())
    >>> list(bl.Dataset("train.conllu", bl.Tokenizer.bytes(), labels)[0])[2:]
    ['heads', 'heads_relations']
    """

    kind = "heads"


@dataclass(frozen=True)
class Tags(_Named):
    """Span tags on words, in IOB1, IOB2, BIOES or BILOU.

    The classes are in `scheme`, by default IOB2 or that of the classes given. Predictions are
    written in the corpus's own scheme, which is detected, or checked if `source_scheme` names it.
    A type that `mapping` turns into "O" is dropped.

    >>> words = bl.Corpus.from_words([["New", "York"]]).with_column("ner", [["I-LOC", "I-LOC"]])
    >>> tags = bl.Labels.fit(words, ner=bl.encoders.Tags("ner"))["ner"]
    >>> tags.classes, tags.scheme
    (['O', 'B-LOC', 'I-LOC'], 'IOB1')
    """

    kind = "tags"
    field: str
    _: KW_ONLY
    scheme: Scheme | None = None
    source_scheme: Scheme | None = None
    every_piece: bool = False


@dataclass(frozen=True)
class Spans(_Named):
    """Character spans on raw text, as a tag on every piece.

    Offsets exclude their end, and count code points unless `unit` says otherwise. A span that
    starts or ends inside a piece is an error, or `misaligned` says what becomes of it; the pieces
    of an ignored one get -100. So are spans that overlap, unless the longest is to win.

    `decode` reads predictions from every "piece", or from the first piece of each "word". The
    first is the default for fitted labels, and the second for `Labels.from_classes`.

    >>> texts = bl.Corpus.from_texts(["to Rio"]).with_column("places", [[(3, 6, "LOC")]])
    >>> labels = bl.Labels.fit(texts, bl.encoders.Spans("places"))
    >>> bl.Dataset(texts, bl.Tokenizer.bytes(), labels)[0]["labels"].tolist()
    [0, 0, 0, 1, 2, 2]
    """

    kind = "spans"
    field: str
    _: KW_ONLY
    unit: Literal["char", "utf16", "byte"] = "char"
    misaligned: Literal["error", "expand", "contract", "ignore"] = "error"
    overlapping: Literal["error", "longest"] = "error"
    decode: Literal["piece", "word"] | None = None
    scheme: Scheme | None = None
