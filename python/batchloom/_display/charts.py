"""A histogram of lengths, and the padding of a batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .blocks import ACCENT, WARNING, Table, section, svg, svg_box, svg_text

_WIDTH, _MARGIN = 384, 24


@dataclass
class Histogram:
    """The core's histogram. A `limit` of 0 is none."""

    unit: str
    limit: int
    step: int
    counts: list[int]
    shortest: int
    median: int
    p99: int
    longest: int

    @property
    def _title(self) -> str:
        spread = f"{self.shortest:,} to {self.longest:,}, median {self.median:,}"
        return f"{self.unit}: {spread}, 99% within {self.p99:,}"

    def text(self) -> str:
        merged = 1 + len(self.counts) // 17  # bins in a line
        step = self.step * merged
        counts = [sum(self.counts[i : i + merged]) for i in range(0, len(self.counts), merged)]
        rows = []
        first = max(self.shortest - 1, 0) // step
        for i in range(first, len(counts)):
            low = max(i * step + 1 if i else 0, self.shortest)
            high = self.longest if i == len(counts) - 1 else (i + 1) * step
            rows.append([f"{low:,}-{high:,}" if high > low else f"{low:,}", f"{counts[i]:,}"])
        bars = [count / max(counts) for count in counts[first:]]
        footer = f"---- limit {self.limit:,} ----" if self.limit else ""
        return Table(self._title, ">>", rows, bars=bars, footer=footer).text()

    def html(self) -> str:
        top, base = 20, 120
        reach = self.step * len(self.counts)
        # A limit far beyond the data would squeeze it, so that one is only pointed to.
        near = 0 < self.limit <= 4 * reach and self.longest <= reach
        span = max(reach, self.limit) if near else reach
        scale, tallest = _WIDTH / span, max(self.counts)
        shapes = [svg_box(_MARGIN, base, (_WIDTH, 1), 'opacity=".4"')]
        for i, count in enumerate(self.counts):
            height = max((base - top) * count / tallest, 1.5 * (count > 0))
            size = (max(self.step * scale - 1, 1), height)
            x = _MARGIN + i * self.step * scale
            shapes.append(svg_box(x, base - height, size, f'fill="{ACCENT}"'))
        stride = self.step
        while stride * 8 < span:
            stride *= 2
        for tick in range(0, reach if self.longest > reach else span + 1, stride):
            shapes.append(svg_text(_MARGIN + tick * scale, base + 15, f"{tick:,}", _TICK))
        if self.longest > reach:
            shapes.append(svg_text(_MARGIN + _WIDTH, base + 15, "more", _TICK))
        end = _MARGIN + (self.limit * scale if near else _WIDTH)
        if near:
            shapes.append(svg_box(end, 4, (1.5, base - 3), f'fill="{WARNING}"'))
        if self.limit:
            label = f"limit {self.limit:,}{'' if near else ' →'}"
            shapes.append(svg_text(end - 5, 13, label, f'text-anchor="end" fill="{WARNING}"'))
        return section(self._title, svg((_WIDTH + 2 * _MARGIN, base + 20), self._title, shapes))


_TICK = 'font-size="10" opacity=".72"'


@dataclass
class Padding:
    """Each row's first real cell and number of them, in a batch of some width."""

    title: str
    runs: Sequence[tuple[int, int]]
    width: int

    def text(self) -> str:
        cells = min(self.width, 64)
        rows = []
        for start, length in self.runs:
            filled = length * cells // self.width or min(length, 1)
            before = min(-(-start * cells // self.width), cells - filled)
            rows.append([("." * before + "#" * filled).ljust(cells, "."), f"{length:,}"])
        return Table(self.title, "<>", rows, most=cells).text()

    def html(self) -> str:
        scale, pitch = min(_WIDTH / self.width, 14), max(5, min(14, 224 // len(self.runs)))
        shapes = []
        for row, (start, length) in enumerate(self.runs):
            y, height = row * pitch, pitch - 1
            shapes.append(svg_box(0, y, (self.width * scale, height), 'opacity=".15"'))
            shapes.append(svg_box(start * scale, y, (length * scale, height), f'fill="{ACCENT}"'))
        size = (self.width * scale + 1, len(self.runs) * pitch)
        return section(self.title, svg(size, self.title, shapes))
