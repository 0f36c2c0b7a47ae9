"""A progress bar for work that turns out to be long."""

from __future__ import annotations

import sys
import time
import warnings
from typing import Any

_QUIET_SECONDS = 1.0

# By operation, or by the part of its name before the dot.
_TITLES = {
    "corpus": "reading",
    "labels": "fitting labels",
    "vocab": "counting",
    "summary": "counting",
    "dataset": "encoding",
    "dataset.load": "loading",
    "dataset.save": "saving",
    "loader": "reading",
    "tokenizer": "tokenizing",
    "command.tokenize": "tokenizing",
    "command.normalize": "normalizing",
}


class Progress:
    """Shows bytes and time left to a person at a terminal or notebook, and to nobody else."""

    def __init__(self, operation: str) -> None:
        self._operation = operation
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: Any = None

    def show(self, done: int, total: int) -> None:
        if self._bar is None:
            if not total or time.monotonic() < self._due or not _is_watched():
                return
            title = _TITLES.get(self._operation) or _TITLES.get(self._operation.partition(".")[0])
            # With miniters=0 the clock runs on while the count stands still.
            options = {"unit": "B", "unit_scale": True, "miniters": 0, "smoothing": 0}
            self._bar = _tqdm()(desc=title, total=total, initial=done, leave=False, **options)
        if total and (total != self._bar.total or done < self._bar.n):  # the next stage
            self._bar.initial = 0
            self._bar.reset(total)
        self._bar.update(min(done, total) - self._bar.n if total else 0)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def download_bar() -> Any:
    """A `tqdm_class` for the hub's client that keeps as quiet as `Progress` does."""

    class Bar(_tqdm()):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            options.update(delay=_QUIET_SECONDS, leave=False)
            if not _is_watched():
                options["disable"] = True
            super().__init__(*arguments, **options)

        # The client sets descriptions, which would draw the bar before its delay is over.
        def refresh(self, *arguments: Any, **options: Any) -> None:
            if not self.disable and time.time() >= self.start_t + self.delay:
                super().refresh(*arguments, **options)

    return Bar


def _tqdm() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a notebook without widgets gets a bar of text
        from tqdm.auto import tqdm
    return tqdm


def _is_watched() -> bool:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    try:
        return hasattr(shell, "kernel") or sys.stderr.isatty()
    except (AttributeError, ValueError):  # there is no standard error, or it is closed
        return False
