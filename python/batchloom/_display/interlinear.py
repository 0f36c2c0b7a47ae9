"""Words over pieces over labels, with dependency arcs above."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .blocks import ACCENT, LINE_CELLS, WARNING, section, svg, svg_box, svg_text
from .strings import is_right_to_left, pad, visible, width

_CELL, _WORD_CELL = 7.3, 8.5  # pixels in a character
_ROW, _LEVEL, _GAP, _LINE = 21, 19, 9, 860


@dataclass
class Stack:
    """A piece and what stands under it, or a word's fields. All text is visible already."""

    cells: list[str]
    unknown: bool = False


@dataclass
class Word:
    text: str
    stacks: list[Stack]
    faint: bool = False
    number: int = 0
    head: int | None = None
    relation: str = ""


@dataclass
class Interlinear:
    """`names` are those of the words' row, which may be empty, and then of each row of a stack."""

    title: str
    names: Sequence[str]
    words: Sequence[Word]
    boxed: bool = False  # the first cell of each stack is a piece, and the second its id
    wrapped: bool = True  # otherwise one line is shown, and says so

    @property
    def _has_arcs(self) -> bool:
        return any(word.head is not None for word in self.words)

    def _lines(self, sizes: Sequence[float], room: float) -> Iterator[Sequence[Word]]:
        start, used = 0, 0.0
        for at, size in enumerate(sizes):
            if at > start and used + size > room:
                if not self.wrapped:
                    yield [*self.words[start:at], Word("...", [], faint=True)]
                    return
                yield self.words[start:at]
                start, used = at, 0
            used += size
        yield self.words[start:]

    def text(self) -> str:
        names = [*self.names, *(["number", "head", "relation"] if self._has_arcs else [])]
        margin = max(map(width, names))
        sizes = [width(self._column(word)[0]) + 2 for word in self.words]
        paragraphs = []
        for line in self._lines(sizes, LINE_CELLS - margin - 7):
            rows = zip(names, *map(self._column, line), strict=True)
            cells = [(pad(name, margin), *row) for name, *row in rows if name]
            paragraphs.append("\n".join(("  " + "  ".join(row)).rstrip() for row in cells))
        return (f"{visible(self.title)}\n" if self.title else "") + "\n\n".join(paragraphs)

    def _column(self, word: Word) -> list[str]:
        """A word's cells from top to bottom, all as wide."""
        widths = [max(map(width, stack.cells), default=0) for stack in word.stacks]
        cells = [word.text]
        for row in range(len(self.names) - 1):
            cells.append(" ".join(map(pad, (stack.cells[row] for stack in word.stacks), widths)))
        if self._has_arcs:
            head = "" if word.head is None else str(word.head)
            cells += [str(word.number or ""), head, word.relation]
        widest = max(map(width, cells))
        return [pad(cell, widest) for cell in cells]

    def html(self) -> str:
        texts = (w.text or "".join(s.cells[0] for s in w.stacks) for w in self.words if w.number)
        mirrored = is_right_to_left(texts)
        sizes = [_word_pixels(word) + _GAP for word in self.words]
        lines = [self.words] if self._has_arcs else self._lines(sizes, _LINE)
        drawings = "".join(_Drawing(self, line, mirrored).svg() for line in lines)
        return section(self.title, drawings, wide=True, direction="rtl" if mirrored else "ltr")


def _stack_pixels(stack: Stack) -> float:
    return max(map(width, stack.cells), default=0) * _CELL + 8


def _word_pixels(word: Word) -> float:
    stacks = sum(map(_stack_pixels, word.stacks))
    return max(stacks, width(word.text) * _WORD_CELL, width(word.relation) * _CELL + 8)


class _Drawing:
    """One line. It is laid out from the left, and mirrored for right-to-left text."""

    def __init__(self, block: Interlinear, words: Sequence[Word], mirrored: bool) -> None:
        self._block, self._words, self._mirrored = block, words, mirrored
        self._margin = x = max(map(width, block.names)) * _CELL + 2 * _GAP
        self._centres = []
        for word in words:
            self._centres.append(x + _word_pixels(word) / 2)
            x += _word_pixels(word) + _GAP
        self._width = x

    def _x(self, x: float) -> float:
        return self._width - x if self._mirrored else x

    def _text(
        self, x: float, y: float, text: str, attributes: str, *, rtl: bool = False
    ) -> list[str]:
        """`rtl` is the direction of text with no letters, by which brackets turn."""
        if is_right_to_left([text], otherwise=rtl):
            attributes += ' direction="rtl"'
        return [svg_text(self._x(x), y, text, attributes)] if text else []

    def svg(self) -> str:
        shapes, top = self._arcs()
        names = self._block.names
        y = top + (16 if names[0] else -5)
        for row, name in enumerate(names):
            x = self._margin - 2 * _GAP - width(name) * _CELL / 2
            shapes += self._text(x + 2, y + row * _ROW, name, 'opacity=".6" font-style="italic"')
        for word, centre in zip(self._words, self._centres, strict=True):
            # Latin letters and digits run from the left within any line, and the reverse.
            rtl = is_right_to_left([word.text], otherwise=self._mirrored)
            drawn = self._text(centre, y, word.text, 'font-size="14" font-weight="bold"', rtl=rtl)
            x = centre - sum(map(_stack_pixels, word.stacks)) / 2
            for stack in word.stacks[:: 1 if rtl == self._mirrored else -1]:
                drawn += self._stack(stack, x + _stack_pixels(stack) / 2, y + _ROW, word.faint, rtl)
                x += _stack_pixels(stack)
            shapes += ['<g opacity=".6">', *drawn, "</g>"] if word.faint else drawn
        size = (self._width, y + (len(names) - 1) * _ROW + 14)
        return svg(size, "words with their annotations", shapes)

    def _stack(self, stack: Stack, x: float, y: float, faint: bool, rtl: bool) -> list[str]:
        shapes, boxed = [], self._block.boxed
        if boxed:
            pixels = _stack_pixels(stack) - 2
            colour = WARNING if stack.unknown else "gray" if faint else ACCENT
            style = f'rx="3" fill="{colour}" opacity=".3"'
            shapes.append(svg_box(self._x(x) - pixels / 2, y - 13.5, (pixels, 19), style))
        for row, cell in enumerate(stack.cells):
            style = 'opacity=".6" font-size="11"' if boxed and row == 1 else ""
            shapes += self._text(x, y + row * _ROW, cell, style, rtl=rtl)
        return shapes

    def _arcs(self) -> tuple[list[str], float]:
        """The arcs, each above the shorter ones that it overlaps, and the height of them all."""
        places = {word.number: at for at, word in enumerate(self._words) if word.number}
        arcs = [(places[w.head], at) for at, w in enumerate(self._words) if w.head in places]
        covered, levels = [0] * len(self._words), {}
        for head, at in sorted(arcs, key=lambda arc: abs(arc[0] - arc[1])):
            first, end = sorted((head, at))
            levels[at] = 1 + max(covered[first:end], default=0)
            covered[first:end] = [levels[at]] * (end - first)
        tallest = max(levels.values(), default=0) + 1
        base = tallest * _LEVEL + 22
        shapes = []
        for at, word in enumerate(self._words):
            if word.head is None:
                continue
            x, y = self._centres[at], base - levels.get(at, tallest) * _LEVEL - 6
            path, middle = f"M{self._x(x):.1f} {base - 5}V{y}", x
            if at in levels:
                side = 1 if places[word.head] > at else -1
                start = self._centres[places[word.head]] - 7 * side
                middle, turn = (x + start) / 2, -6 * side if self._mirrored else 6 * side
                path = (
                    f"M{self._x(x):.1f} {base - 5}V{y + 6}q0 -6 {turn} -6"
                    f"H{self._x(start) - turn:.1f}q{turn} 0 {turn} 6V{base}"
                )
            # A head beyond the words that are shown is named by its number.
            label = word.relation + ("" if at in levels or not word.head else f" {word.head}")
            shapes.append(f'<path d="{path}" fill="none" stroke="{ACCENT}" stroke-width="1.3"/>')
            shapes.append(f'<path d="M{self._x(x):.1f} {base}l-3.5 -7h7z" fill="{ACCENT}"/>')
            shapes += self._text(middle, y - 4, label, 'font-size="11"')
        return shapes, base if shapes else 0
