"""Which epoch a pass belongs to, agreed between a process and its DataLoader workers."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from .errors import Error

Position = dict[str, Any]

_REMEMBERED_PASSES = 8
_HALF = 64 << 10


def start_of(epoch: int) -> Position:
    return {"epoch": epoch, "steps": 0, "ranks": 0, "origin": 0}


class Worker(NamedTuple):
    """One of the processes that share a pass."""

    number: int = 0
    workers: int = 1
    team: int | None = None
    """What the workers of a pass have in common; None outside a worker."""


@dataclass
class Ledger:
    """The recent passes, and where the next one starts."""

    upcoming: Position | None = field(default_factory=lambda: start_of(0))
    """None means the epoch after the latest pass."""
    passes: list[dict[str, Any]] = field(default_factory=list)

    def next_position(self) -> Position:
        return self.upcoming or start_of(self.passes[-1]["start"]["epoch"] + 1)

    def unfinished(self) -> dict[str, Any] | None:
        """The latest pass, if it was left early and nothing has been said since."""
        return self.passes[-1] if self.upcoming is None and self.passes[-1]["running"] else None

    def join(self, worker: Worker, *, strict: bool, at: Position | None = None) -> dict[str, Any]:
        """The pass that a worker's team has begun without it, or else a new one."""
        team = [worker.team, worker.workers]
        for begun in self.passes:
            if begun["team"] == team and worker.number in begun["absent"]:
                begun["absent"].remove(worker.number)
                return begun
        if strict and at is None and self.unfinished():
            raise Error(
                "the last pass was left early, perhaps on this rank alone, and ranks in different "
                "epochs would repeat and lose rows; call set_epoch first, or look with peek()"
            )
        everyone = list(range(worker.workers))
        begun = {
            "serial": self.passes[-1]["serial"] + 1 if self.passes else 0,
            "start": at or self.next_position(),
            "team": team,
            "absent": [number for number in everyone if number != worker.number],
            "running": [] if at else everyone,  # all ranks restore together, so none is ahead
        }
        self.upcoming, self.passes = None, [*self.passes[-_REMEMBERED_PASSES:], begun]
        return begun

    def finish(self, serial: int, worker: Worker) -> None:
        for begun in self.passes:
            if begun["serial"] == serial and worker.number in begun["running"]:
                begun["running"].remove(worker.number)


class Schedule:
    """A ledger that, once shared, lives in memory that workers can reach.

    Workers never see their parent's later changes, nor it theirs, so the epoch cannot live in an
    attribute. Nor can it live in a temporary file, which may be cleared away during a long run;
    only the lock does. Each rank has its own ledger, in case ranks were forked too.
    """

    def __init__(self, ledger: Ledger | None = None, shared: tuple[str, Any] | None = None) -> None:
        self._ledger = ledger or Ledger()
        self._shared = shared
        self._locks: dict[int, threading.RLock] = {}

    def share(self) -> None:
        if self._shared is None:
            import shutil
            import tempfile
            from multiprocessing.sharedctypes import RawArray
            from multiprocessing.util import Finalize

            folder = tempfile.mkdtemp(prefix="batchloom-")
            self._shared = folder, RawArray("c", 1 + 2 * _HALF)
            # Unlike atexit, this also runs when a forked rank ends, and only in the process
            # that asked. Its priority puts it after the workers have been joined.
            Finalize(self, shutil.rmtree, (folder, True), exitpriority=-1)

    @contextlib.contextmanager
    def open(self, rank: int) -> Iterator[Ledger]:
        with self._locks.setdefault(os.getpid(), threading.RLock()):
            if self._shared is None:
                yield self._ledger
                return
            from filelock import FileLock

            folder, memory = self._shared
            os.makedirs(folder, 0o700, exist_ok=True)
            with FileLock(os.path.join(folder, "lock")):
                ledgers = _read(memory)
                if str(rank) in ledgers:
                    self._ledger = Ledger(**ledgers[str(rank)])
                yield self._ledger
                _write(memory, ledgers | {str(rank): asdict(self._ledger)})

    def copy(self, rank: int) -> Schedule:
        """What to pickle: the same schedule for a new worker, and otherwise one of its own."""
        with self.open(rank) as ledger:
            return Schedule(Ledger(**asdict(ledger)), self._shared if is_spawning() else None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Schedule, (self._ledger, self._shared)


# The shared memory has two halves, and its first byte says which is whole,
# so that a worker which is killed while writing spoils nothing.


def _read(memory: Any) -> dict[str, Any]:
    start = 1 + ord(memory[0]) * _HALF
    if memory[start] == b"\0":
        return {}
    return dict(json.loads(zlib.decompressobj().decompress(memory[start : start + _HALF])))


def _write(memory: Any, ledgers: dict[str, Any]) -> None:
    half, text = 1 - ord(memory[0]), zlib.compress(json.dumps(ledgers).encode(), 1)
    if len(text) > _HALF:
        raise Error("too many ranks share one loader; make a loader on each rank")
    start = 1 + half * _HALF
    memory[start : start + len(text)] = text
    memory[0] = half


def is_spawning() -> bool:
    """Whether objects are being pickled to start a process."""
    context = sys.modules.get("multiprocessing.context")
    return context is not None and context.get_spawning_popen() is not None
