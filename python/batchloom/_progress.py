"""A progress bar for work that turns out to be long."""

from __future__ import annotations

import sys
import time
from typing import Any

_QUIET_SECONDS = 1.0


class Progress:
    """Shows bytes and time left to a person at a terminal or notebook, and to nobody else."""

    def __init__(self, operation: str) -> None:
        self._title = operation.replace(".", " ")
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: Any = None

    def show(self, done: int, total: int) -> None:
        if self._bar is None:
            if not total or time.monotonic() < self._due or not _is_watched():
                return
            from tqdm.auto import tqdm

            self._bar = tqdm(
                desc=self._title, total=total, initial=done, unit="B", unit_scale=True, leave=False
            )
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
