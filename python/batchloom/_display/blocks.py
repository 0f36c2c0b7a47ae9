"""The parts of a page. Each has a form for terminals and one for notebooks.

HTML has inline styles only, and takes its colours from the text around it, so that it suits any
theme. Text is ASCII but for the user's own, so that printing it cannot fail for that reason.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from .strings import clip, markup, pad, visible, width

ACCENT = "#4a90d9"
WARNING = "#e0603a"
TINT = "rgba(128,128,128,.18)"
FAINT = "opacity:.72"
MONOSPACE = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace"
LINE_CELLS = 100

_BAR_CELLS, _BAR_PIXELS = 30, 140


class Block(Protocol):
    def text(self) -> str: ...
    def html(self) -> str: ...


@dataclass
class Page:
    title: str
    facts: str
    blocks: Sequence[Block] = ()

    def text(self) -> str:
        heading = f"{self.title}: {visible(self.facts)}"
        return "\n\n".join([heading, *(block.text() for block in self.blocks)])

    def html(self) -> str:
        # The classes keep notebooks from typesetting what stands between two dollar signs.
        return (
            '<div dir="ltr" class="tex2jax_ignore mathjax_ignore" '
            'style="font:13px/1.5 system-ui,sans-serif;text-align:left">'
            f"<div><b>{self.title}</b>&ensp;{markup(self.facts)}</div>"
            '<div style="display:flex;flex-wrap:wrap;gap:12px 36px;margin-top:8px">'
            f"{''.join(block.html() for block in self.blocks)}</div></div>"
        )


def section(title: str, content: str, *, wide: bool = False, direction: str = "ltr") -> str:
    """HTML under a caption. Sections sit side by side unless wide, and scroll if they must."""
    caption = f'<div style="{FAINT};margin-bottom:2px">{markup(title)}</div>' if title else ""
    return (
        f'<div style="{"" if wide else "max-"}width:100%">{caption}'
        f'<div dir="{direction}" style="overflow-x:auto;width:fit-content;max-width:100%">'
        f"{content}</div></div>"
    )


def svg(size: tuple[float, float], label: str, shapes: Sequence[str]) -> str:
    """A drawing in the colour of the text around it."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{markup(label)}" '
        f'width="{size[0]:.0f}" height="{size[1]:.0f}" fill="currentColor" text-anchor="middle" '
        f'style="display:block;max-width:none;direction:ltr;font:12px {MONOSPACE}">'
        f"{''.join(shapes)}</svg>"
    )


def svg_text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{markup(text)}</text>'


def svg_box(x: float, y: float, size: tuple[float, float], attributes: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{size[0]:.1f}" height="{size[1]:.1f}" {attributes}/>'
    )


def _bar_length(share: float, longest: int) -> int:
    return max(round(share * longest), 1) if share else 0


@dataclass
class Listing:
    """Lines of text, or short items that flow like words."""

    title: str
    items: Sequence[str]
    footer: str = ""
    flowing: bool = False

    def text(self) -> str:
        lines: list[str] = []
        for item in map(visible, self.items):
            if self.flowing and lines and width(lines[-1]) + width(item) + 4 <= LINE_CELLS:
                lines[-1] += "  " + pad(item, 0)
            else:
                lines.append(pad(item, 0) if self.flowing else item)
        return _indented(self.title, [*lines, self.footer])

    def html(self) -> str:
        style = f"font:12px/1.6 {MONOSPACE};overflow-wrap:anywhere;overflow:hidden"
        if self.flowing:
            style += f";background:{TINT};border-radius:3px;padding:0 5px;unicode-bidi:plaintext"
        items = "".join(f'<div style="{style}">{markup(item)}</div>' for item in self.items)
        if self.flowing:
            items = f'<div style="display:flex;flex-wrap:wrap;gap:3px">{items}</div>'
        return section(self.title, items + _footer(self.footer), wide=True)


@dataclass
class Table:
    """`align` has "<" or ">" for each column. `bars` adds one of 0 to 1 to each row."""

    title: str
    align: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    bars: Sequence[float] = ()
    footer: str = ""
    most: int = 40  # characters in a cell
    wide: bool = False

    def text(self) -> str:
        rows = [[clip(cell, self.most) for cell in row] for row in [self.header, *self.rows] if row]
        widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                pad(cell, cells, right=side == ">")
                for cell, cells, side in zip(row, widths, self.align, strict=True)
            )
            for row in rows
        ]
        for at, share in enumerate(self.bars, bool(self.header)):
            lines[at] += "  " + "#" * _bar_length(share, _BAR_CELLS)
        return _indented(self.title, [*lines, self.footer])

    def html(self) -> str:
        rows = [self._cells("td", row) for row in self.rows]
        for at, share in enumerate(self.bars):
            pixels = _bar_length(share, _BAR_PIXELS)
            bar = f'<div style="width:{pixels}px;height:10px;background:{ACCENT}"></div>'
            rows[at] += f'<td style="padding:0;border:0;vertical-align:middle">{bar}</td>'
        if self.header:
            rows.insert(0, self._cells("th", self.header))
        body = "".join(f'<tr style="background:none">{row}</tr>' for row in rows)
        style = "border-collapse:collapse;margin:0;font:inherit;color:inherit;table-layout:auto"
        table = f'<table style="{style}">{body}</table>'
        return section(self.title, table + _footer(self.footer), wide=self.wide)

    def _cells(self, tag: str, cells: Sequence[str]) -> str:
        rule = f";border-bottom:1px solid {TINT}" if tag == "th" else ""
        return "".join(
            f'<{tag} style="padding:0 12px 0 0;border:0{rule};overflow:hidden;'
            f'text-align:{"right" if side == ">" else "left"}">'
            f'<span dir="auto">{markup(clip(cell, self.most))}</span></{tag}>'
            for cell, side in zip(cells, self.align, strict=True)
        )


def _indented(title: str, lines: Sequence[str]) -> str:
    body = [f"  {line}".rstrip() for line in lines if line]
    return "\n".join([visible(title), *body] if title else body)


def _footer(text: str) -> str:
    return f'<div style="{FAINT}">{markup(text)}</div>' if text else ""
