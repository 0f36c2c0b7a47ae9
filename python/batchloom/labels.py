"""Label sets: how annotations become class ids."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._native import Handle, StrPath, call
from ._shown import Shown
from .corpus import Source, read
from .encoders import Encoder

Spec = str | Encoder
Classes = Iterable[str] | Mapping[int, str] | Mapping[str, int]

_DEFAULT_NAME = "labels"


class LabelSet:
    """The classes of one kind of label.

    >>> bl.Labels.fit("train.conllu", pos="upos")["pos"].id2label[0]
    'ADJ'
    """

    def __init__(self, described: dict[str, Any]) -> None:
        self._described = described

    @property
    def classes(self) -> list[str]:
        """The classes, by id."""
        return list(self._described["classes"] or ())

    @property
    def id2label(self) -> dict[int, str]:
        """The classes as a `transformers` config wants them."""
        return dict(enumerate(self.classes))

    @property
    def label2id(self) -> dict[str, int]:
        """The reverse of `id2label`."""
        return {name: i for i, name in enumerate(self.classes)}

    @property
    def scheme(self) -> str | None:
        """For span tags, the scheme that was found in the corpus, such as "IOB1"."""
        found: str | None = self._described.get("found")
        return found

    def __len__(self) -> int:
        return len(self._described["classes"] or ())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LabelSet) and self._described == other._described

    def __repr__(self) -> str:
        return f"LabelSet({len(self):,} classes)"


class Labels(Shown, Mapping[str, LabelSet]):
    """Label sets by name, which is their key in a batch. Immutable.

    >>> labels = bl.Labels.fit("train.conllu", pos="upos", relation="deprel")
    >>> list(labels), labels["pos"].classes[:2]
    (['pos', 'relation'], ['ADJ', 'ADP'])
    """

    def __init__(self, described: dict[str, Any]) -> None:
        self._handle = Handle(described["handle"])
        self._sets = {entry["name"]: LabelSet(entry) for entry in described["sets"]}

    @classmethod
    def fit(cls, corpus: Source, spec: Spec | None = None, /, **named: Spec) -> Labels:
        """Learn the classes from a corpus. A spec is a field's name or one of `encoders`.

        A field's name means `Tags` or `Spans` if it holds those, and otherwise `Column`.
        A spec without a name gets the key `labels`, as `transformers` models expect.

        >>> list(bl.Labels.fit("train.conllu", "upos"))
        ['labels']
        """
        specs = [*([] if spec is None else [(_DEFAULT_NAME, spec)]), *named.items()]
        sets = [{"name": name, "spec": _describe(spec)} for name, spec in specs]
        return cls(call("labels.fit", corpus=read(corpus)._handle, sets=sets))

    @classmethod
    def from_classes(
        cls,
        spec: Spec | None = None,
        classes: Classes | None = None,
        /,
        **named: Classes | tuple[Spec, Classes],
    ) -> Labels:
        """Use a model's existing numbering: a list of classes, or its `id2label` or `label2id`.

        For several sets, pass `field=classes` or `name=(spec, classes)`.

        >>> bl.Labels.from_classes("upos", {0: "VERB", 1: "NOUN"}).label2id
        {'VERB': 0, 'NOUN': 1}
        >>> list(bl.Labels.from_classes(upos=["X", "ADJ"], relation=("deprel", ["root"])))
        ['upos', 'relation']
        """
        pairs: list[tuple[str, Any]] = [
            (name, given if _is_pair(given) else (name, given)) for name, given in named.items()
        ]
        if spec is not None and classes is not None:
            pairs.insert(0, (_DEFAULT_NAME, (spec, classes)))
        elif spec is not None or classes is not None:
            raise TypeError('give a field and its classes, as in from_classes("upos", [...])')
        sets = [
            {"name": name, "spec": _describe(spec), "classes": _in_order(classes)}
            for name, (spec, classes) in pairs
        ]
        return cls(call("labels.new", sets=sets))

    @classmethod
    def load(cls, path: StrPath) -> Labels:
        """Read what `save` wrote."""
        return cls(call("labels.load", path=path))

    def save(self, path: StrPath) -> None:
        """Write the labels as JSON.

        >>> labels = bl.Labels.fit("train.conllu", "upos")
        >>> labels.save("labels.json")
        >>> bl.Labels.load("labels.json") == labels
        True
        """
        call("labels.save", labels=self._handle, path=path)

    @property
    def classes(self) -> list[str]:
        """The classes of the only label set."""
        return self._only().classes

    @property
    def id2label(self) -> dict[int, str]:
        """The only label set's classes, by id."""
        return self._only().id2label

    @property
    def label2id(self) -> dict[str, int]:
        """The only label set's ids, by class."""
        return self._only().label2id

    def _only(self) -> LabelSet:
        first, *others = self._sets
        if others:
            raise ValueError(f"there are several label sets; pick one, as in labels[{first!r}]")
        return self._sets[first]

    def __getitem__(self, name: str) -> LabelSet:
        return self._sets[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sets)

    def __len__(self) -> int:
        return len(self._sets)

    def __repr__(self) -> str:
        return f"Labels({', '.join(f'{name}: {len(s):,} classes' for name, s in self.items())})"


def _describe(spec: Spec) -> dict[str, Any]:
    if isinstance(spec, str):
        return {"field": spec}
    if not isinstance(spec, Encoder):
        raise TypeError(f"a label spec is a field's name or one of bl.encoders, not {spec!r}")
    return spec._spec()


def _is_pair(given: object) -> bool:
    """Whether this is a spec with its classes, and not just two classes."""
    return isinstance(given, tuple) and len(given) == 2 and not isinstance(given[1], str | int)


def _in_order(classes: Classes) -> list[str]:
    if isinstance(classes, str | set | frozenset):
        raise TypeError("classes need an order; give a list, an id2label or a label2id")
    if not isinstance(classes, Mapping):
        return [str(name) for name in classes]
    # A config.json spells the keys of id2label as strings.
    by_id = {
        (int(a) if isinstance(b, str) else int(b)): (b if isinstance(b, str) else str(a))
        for a, b in classes.items()
    }
    if sorted(by_id) != list(range(len(classes))):
        raise ValueError(f"class ids must be 0 to {len(classes) - 1}, each once")
    return [by_id[i] for i in range(len(by_id))]
