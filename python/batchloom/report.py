"""What a dataset holds, what was skipped, cut or replaced on the way, and how a model did."""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._shown import Shown


class Note(NamedTuple):
    """One thing that was skipped, cut or replaced, and where."""

    kind: str
    detail: str
    path: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        return f"{place(self.path, self.line)}: {self.detail}"


def place(path: str | None, line: int | None) -> str:
    """A position, as error messages spell it."""
    if not line:
        return path or ""
    return f"{path}:{line}" if path else f"row {line}"


@dataclass(frozen=True, repr=False)
class Report(Shown):
    """The result of `Dataset.report`.

    >>> dataset = bl.Dataset(bl.Corpus.from_words([["a"] * 9]), bl.Tokenizer.bytes(), max_words=5)
    >>> report = dataset.report()
    >>> report.rows, report.counts, report.notes[0].line
    (2, {'split': 1}, 1)
    """

    examples: int
    rows: int
    words: int
    pieces: int
    unknown_pieces: int
    unannotated: dict[str, int]
    """For each label set, the words that have no label."""
    notes: list[Note]

    @property
    def counts(self) -> dict[str, int]:
        """The number of notes of each kind."""
        return dict(Counter(note.kind for note in self.notes))

    def __repr__(self) -> str:
        return str(self)


class Scores(Shown, dict[str, dict[str, Any]]):
    """The result of `Predictions.score`: a dict of metrics by label set, which prints as a table.

    >>> labels = bl.Labels.fit("dev.conllu", upos="upos")
    >>> dataset = bl.Dataset("dev.conllu", bl.Tokenizer.bytes(), labels)
    >>> gold = dataset.collate(list(dataset))["upos"]
    >>> bl.Predictions.from_output(dataset, gold).score() == {"upos": {"accuracy": 1.0}}
    True
    """

    @classmethod
    def _of(cls, found: dict[str, Any], names: Iterable[str], per_class: bool) -> Scores:
        """Arrange the core's scores, in whose JSON 1.0 has become 1."""
        scores = cls()
        for name in filter(found.__contains__, names):
            scores[name] = {key: float(value) for key, value in found[name]["metrics"].items()}
            if per_class:
                scores[name]["classes"] = {
                    label: {k: v if k == "support" else float(v) for k, v in tally.items()}
                    for label, tally in found[name].get("classes", {}).items()
                }
        return scores

    def __reduce__(self) -> tuple[Any, ...]:
        # Scores end up in checkpoints, and torch.load takes no other kind of dict.
        return OrderedDict, (list(self.items()),)
