"""Users' text, made fit to show: short, measured, and harmless to terminals and browsers."""

from __future__ import annotations

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# Control characters, line breaks, halves of surrogate pairs, and what reorders the text around it.
_ACTIVE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_LEFT_TO_RIGHT_MARK = "\u200e"
_RIGHT_TO_LEFT = ("R", "AL")


def visible(text: str) -> str:
    """Text with whatever acts on a display spelled as an escape."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def markup(text: str) -> str:
    """Text as the content of an element, or the value of an attribute."""
    return html.escape(visible(text))


def clip(text: str, most: int) -> str:
    """Visible text of at most so many characters."""
    text = visible(text[: most + 1])
    if all(unicodedata.category(character) in ("Cf", "Zs") for character in text):
        text = ascii(text)[1:-1].replace(" ", r"\x20")
    return text if len(text) <= most else text[: most - 2] + ".."


def width(text: str) -> int:
    """The cells that text takes in a terminal."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def _cells(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf") or "\u1160" <= character <= "\u11ff":
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def pad(text: str, cells: int, *, right: bool = False) -> str:
    """Fill a column. A mark keeps right-to-left text from trading places with its neighbours."""
    space = " " * (cells - width(text))
    if any(unicodedata.bidirectional(character) in _RIGHT_TO_LEFT for character in text):
        text = _LEFT_TO_RIGHT_MARK + text + _LEFT_TO_RIGHT_MARK
    return space + text if right else text + space


def is_right_to_left(texts: Iterable[str], *, otherwise: bool = False) -> bool:
    """Whether most of the letters are. `otherwise` is for text with no letters or digits."""
    kinds = Counter(unicodedata.bidirectional(character) for text in texts for character in text)
    if kinds.keys().isdisjoint([*_RIGHT_TO_LEFT, "L", "EN", "AN"]):
        return otherwise
    return sum(kinds[kind] for kind in _RIGHT_TO_LEFT) > kinds["L"]


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(part: float, whole: float) -> str:
    """A share that does not round to nothing."""
    share = part / whole if whole else 0
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
