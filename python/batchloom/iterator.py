"""One pass over a loader."""

from __future__ import annotations

import ctypes
import os
import threading
import warnings
from collections import deque
from typing import TYPE_CHECKING, Any

from ._arguments import integer
from ._native import Lease, call
from ._renumbering import Renumbering
from ._schedule import Position, Worker, start_of
from .errors import Error

if TYPE_CHECKING:
    from .loader import Loader

_WAIT, _FAILED = -1, -2
_RECORDS = 64
_UNLABELLED = (
    "a training batch has no labels, so its mean loss is NaN; "
    "see dataset.report() for what is not annotated, or use larger batches"
)


class Cursor:
    """Batches from a position on, which the core makes ahead of time."""

    def __init__(
        self, loader: Loader, at: Position, share: dict[str, int], tensors: str, skip: int = 0
    ) -> None:
        core_loader, self._viewer = loader._open(tensors)
        started = call("loader.start", loader=core_loader, position=at, share=share, skip=skip)
        self.lease = Lease(started["handle"], loader.data._borrowed)
        if started["by_lane"]:
            self._viewer.finish = Renumbering(loader, at["epoch"])
        self._warns = bool(loader._order["shuffle"])
        self.start: Position = started["position"]
        self.end: int = started["end"]
        signature = ctypes.c_int, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int
        self._next = self.lease.core.function("bl_next", *signature)
        self._records = (ctypes.c_int64 * (_RECORDS * self._viewer.record_size))()

    def fetch(self) -> list[Any]:
        """The batches that are ready: at least one, until the end."""
        size, counts = self._viewer.record_size, [_WAIT]
        arguments = (self.lease.number,), (self._records,), (len(self._records),)
        try:
            # The core returns now and then, so that Python can raise KeyboardInterrupt.
            while counts[0] == _WAIT:
                counts[:] = map(self._next, *arguments)  # a plain call's result would be lost then
            if counts[0] == _FAILED:
                call("cursor.error", cursor=self.lease)
                raise Error("the loader stopped unexpectedly")
            records = self._records[: counts[0] * size]
            batches = self._viewer.batches(records)
        except BaseException:
            for handle in self._records[: max(0, counts[0]) * size : size]:
                self.lease.core.release(handle)  # harmless if a view has it too
            raise
        if self._warns and self._viewer.any_unlabelled(records):
            self._warns = False
            warnings.warn(_UNLABELLED, stacklevel=4)
        return batches

    def pop(self) -> Any:
        """The first batch, or None if there is none."""
        return next(iter(self.fetch()), None)


class Mark:
    """How far a pass has come. The loader keeps this, and lets the iterator go."""

    __slots__ = ("fetched", "ready", "serial", "start", "stopped", "stride")

    def __init__(self, serial: int, start: Position, stride: int) -> None:
        self.serial, self.stride = serial, stride
        self.ready: deque[Any] = deque()
        self.move(start)

    def move(self, to: Position) -> None:
        self.start, self.fetched, self.stopped = to, to["steps"], False
        self.ready.clear()

    @property
    def steps(self) -> int:
        """Worked out on demand, which leaves nothing to count as each batch goes."""
        return int(self.fetched - self.stride * len(self.ready))

    def position(self) -> Position:
        return {**self.start, "steps": self.steps}

    def drop_ready(self) -> None:
        self.fetched = self.steps
        self.ready.clear()


class LoaderIterator:
    """One pass over a `Loader`. It takes its epoch when it is first used.

    >>> dataset = bl.Dataset(bl.Corpus.from_texts("a b c d e".split()), bl.Tokenizer.bytes())
    >>> batches = iter(bl.Loader(dataset, batch_size=2))
    >>> batches.take(3).index.tolist(), next(batches).index.tolist(), batches.has_next()
    ([0, 1, 2], [3, 4], False)
    """

    def __init__(self, loader: Loader, tensors: str, worker: Worker | None = None) -> None:
        self._loader = loader
        self._tensors = tensors
        self._worker = worker or Worker()
        self._lock = threading.Lock()
        self._mark: Mark | None = None
        self._cursor: Cursor | None = None
        self._pid = os.getpid()
        self._first: Any = None  # of a stream

    def __iter__(self) -> LoaderIterator:
        return self

    def __next__(self) -> Any:
        with self._lock:
            mark = self._mark
            # The last batch in hand takes the long way, since it may be the last of the pass.
            if mark and len(mark.ready) > 1:
                return mark.ready.popleft()
            cursor, mark = self._open()
            if not self._fill(cursor, mark):
                self._loader._finish(mark, self._worker)
                mark.stopped = True
                raise StopIteration
            batch = mark.ready.popleft()
            if cursor.end < 0 and mark.steps == mark.start["steps"] + 1:
                self._first = batch
            # Some trainers count to len() and never ask for the end.
            if 0 <= cursor.end <= mark.steps:
                self._loader._finish(mark, self._worker)
            return batch

    @property
    def _only_batch(self) -> Any:
        """The batch of a stream that this pass has delivered, if that is all that it has."""
        mark = self._mark
        return self._first if mark and mark.steps == mark.start["steps"] + 1 else None

    def _fill(self, cursor: Cursor, mark: Mark) -> bool:
        """Have a batch ready, if one remains."""
        if not mark.ready:
            try:
                batches = cursor.fetch()
                mark.fetched += mark.stride * len(batches)
                mark.ready += batches
            except BaseException:
                self._cursor = None  # it may have lost batches; a new one starts from the mark
                raise
        return bool(mark.ready)

    def _open(self, at: Position | None = None) -> tuple[Cursor, Mark]:
        skip = 0
        if self._mark is None:
            self._mark = self._loader._begin(self._worker, at)
            skip = self._worker.number if at is None else 0
        if at is not None:
            self._mark.move(at)
            self._cursor = None
        if self._cursor is None or self._pid != os.getpid():
            rank, ranks = self._loader._ranks.resolve()
            share = {"rank": rank, "ranks": ranks, "stride": self._worker.workers}
            cursor = Cursor(self._loader, self._mark.position(), share, self._tensors, skip)
            self._cursor, self._pid = cursor, os.getpid()
            self._mark.move(cursor.start)
            if 0 <= cursor.end <= self._mark.steps:
                self._loader._finish(self._mark, self._worker)
        return self._cursor, self._mark

    def has_next(self) -> bool:
        """Whether a batch remains."""
        with self._lock:
            cursor, mark = self._open()
            return mark.steps < cursor.end if cursor.end >= 0 else self._fill(cursor, mark)

    def take(self, n: int) -> Any:
        """A batch of the next `n` rows, or of all that remain. At the end, raises StopIteration."""
        rows = integer("n", n, 1)
        len(self._loader.data)  # a stream cannot do this, and says so
        if self._loader._ranks.resolve()[1] > 1 or self._worker.workers > 1:
            raise ValueError("take() would put this rank or worker out of step; use next()")
        with self._lock:
            mark = self._mark = self._mark or self._loader._begin(self._worker, None)
            core_loader, viewer = self._loader._open(self._tensors)
            taken = call("loader.take", loader=core_loader, position=mark.position(), rows=rows)
            if taken is None:
                raise StopIteration("no rows remain; call reset() to start again")
            mark.move(taken["position"])
            self._cursor = None
            return viewer.batches(taken["record"])[0]

    def reset(self) -> None:
        """Start a new pass, as `iter(loader)` would."""
        with self._lock:
            self.__del__()
            self._mark = self._cursor = None

    def state_dict(self) -> dict[str, Any]:
        """The position just past the last batch delivered; `StatefulDataLoader` calls this."""
        with self._lock:
            return self._loader._save(self._open()[1].position())

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Continue from what `state_dict` gave."""
        with self._lock:
            self._mark = None
            self._open(self._loader._restore(state))

    def __del__(self) -> None:
        if self._mark:
            self._mark.drop_ready()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_lock": None, "_cursor": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())


def after(mark: Mark, unused: int) -> Position:
    """Where a restored loader should go on from, given how far a pass has come."""
    if mark.stopped:
        return start_of(mark.start["epoch"] + 1)
    return {**mark.start, "steps": max(mark.start["steps"], mark.steps - unused)}
