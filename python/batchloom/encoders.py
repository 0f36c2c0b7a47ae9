"""The kinds of label, as specs for `Labels.fit`."""

from __future__ import annotations

from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class Encoder:
    """The base of the label kinds."""

    kind: ClassVar[str]

    def _spec(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}


@dataclass(frozen=True)
class Column(Encoder):
    """A field's values as classes: one per word, or one for the whole example.

    `unknown=True` reserves a last class `<unknown>` for values that training never had.
    That is the default for `feats` alone.

    >>> bl.Labels.fit("train.conllu", bl.encoders.Column("upos", unknown=True)).classes[-1]
    '<unknown>'
    """

    kind = "column"
    field: str
    _: KW_ONLY
    unknown: bool | None = None
