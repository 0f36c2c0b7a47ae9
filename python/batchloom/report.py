"""What a dataset holds, and what was skipped, cut or replaced on the way."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

_SHOWN_PER_KIND = 10


class Note(NamedTuple):
    """One thing that was skipped, cut or replaced, and where."""

    kind: str
    detail: str
    path: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        where = f"{self.path}:{self.line}" if self.path else f"row {self.line}"
        return f"{where}: {self.detail}"


@dataclass(frozen=True, repr=False)
class Report:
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
        words = f"{self.words:,} words, " if self.words else ""
        lines = [
            f"{self.examples:,} examples in {self.rows:,} rows: "
            f"{words}{self.pieces:,} pieces, {self.unknown_pieces:,} of them unknown"
        ]
        lines += [f"{k}: {n:,} words not annotated" for k, n in self.unannotated.items() if n]
        for kind, count in self.counts.items():
            notes = [note for note in self.notes if note.kind == kind][:_SHOWN_PER_KIND]
            lines += [f"{kind}: {count:,}", *(f"  {note}" for note in notes)]
            if count > len(notes):
                lines.append(f"  and {count - len(notes):,} more in .notes")
        return "\n".join(lines)
