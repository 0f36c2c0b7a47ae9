"""Calls into the Go core, and the values that cross with them. See capi/batchloom.h."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import sys
import threading
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import Library, current, library
from ._progress import Progress
from .errors import DataError, Error

StrPath = str | os.PathLike[str]


def call(operation: str, /, **arguments: Any) -> Any:
    """Run an operation of the core and return its result, as parsed JSON.

    An argument may hold a `Handle`, a `Lease`, `Texts`, bytes, a contiguous array or a path.
    """
    core = library()
    replies: list[int] = []
    try:
        reply = _exchange(core, operation, arguments, replies)
        if "pending" in reply:
            with contextlib.closing(Progress(operation)) as progress:
                while pending := reply.get("pending"):
                    progress.show(pending["done"], pending["total"])
                    reply = _exchange(core, "task.wait", {"task": pending["task"]}, replies)
    except BaseException:
        if replies:
            _abandon(core, _parse(replies[-1]), arguments)
        raise
    finally:
        for address in replies:
            core.free(address)
    if "error" in reply:
        raise _exception(**reply["error"])
    return reply["result"]


def _exchange(core: Library, operation: str, arguments: dict[str, Any], replies: list[int]) -> Any:
    try:
        text = _to_json(arguments).encode()
    except UnicodeEncodeError:
        raise ValueError("a path or a name is not UTF-8; rename it, or pass an open file") from None
    # Ctrl-C during a call is raised before its result can be assigned, but not before `map`
    # has put it in a list.
    replies += map(core.call, (operation.encode(),), (text,))
    return _parse(replies[-1])


def _parse(reply: int) -> Any:
    return json.loads(ctypes.string_at(reply).decode())


def _abandon(core: Library, reply: Any, arguments: dict[str, Any]) -> None:
    """Give up the result of an interrupted call, or stop its task."""
    for handle in reply.get("handles", ()):
        core.release(handle)
    if "pending" in reply:
        task = reply["pending"]["task"]
        call("task.cancel", task=task)
        threading.Thread(target=_outlive, args=(task, arguments), daemon=True).start()


def _outlive(task: int, _arguments: object) -> None:
    """Hold a cancelled task's arguments until it has stopped reading them."""
    with contextlib.suppress(Error):  # it ends with the error of being cancelled
        call("task.wait", task=task)


def _exception(
    kind: str, message: str, path: str | None = None, line: int | None = None, errno: int = 0
) -> Exception:
    if kind == "data":
        return DataError(message, path, line)
    if kind == "system":
        winerror = errno if sys.platform == "win32" else None
        return OSError(errno, message, path, winerror)
    kinds: dict[str, type[Exception]] = {"argument": ValueError, "memory": MemoryError}
    return kinds.get(kind, Error)(message)


def _plain(value: object) -> object:
    if isinstance(value, Handle | Lease):
        return value.number
    if isinstance(value, Texts):
        value = value.views
    if isinstance(value, bytes):
        value = np.frombuffer(value, np.uint8)
    if isinstance(value, np.ndarray) and value.flags.c_contiguous:
        return value.__array_interface__["data"][0], value.nbytes
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"batchloom cannot use a value of type {type(value).__name__} here")


_to_json = json.JSONEncoder(default=_plain, ensure_ascii=False, allow_nan=False).encode


class Lease:
    """Something of the core's that is released with this object, and stays in this process."""

    __slots__ = ("__array_interface__", "_owner", "core", "number")

    def __init__(self, number: int, borrowed: object = None) -> None:
        """`borrowed` is memory that the core reads until the release."""
        self.core = library()
        self._owner = self.core.lease(number, borrowed)
        self.number = number


def as_array(shared: dict[str, Any]) -> NDArray[Any]:
    """View an array in a result. Its memory lives as long as any view of it."""
    owner = Lease(shared["handle"])
    owner.__array_interface__ = {  # type: ignore[attr-defined]
        "version": 3,
        "typestr": "|u1",
        "shape": (shared["size"],),
        "data": (shared["address"], False),
    }
    array: NDArray[Any] = np.asarray(owner).view(shared["dtype"])
    return array


class Texts:
    """Strings as an array of `bl_text`, which points at Python's own bytes."""

    def __init__(self, strings: Iterable[str]) -> None:
        if isinstance(strings, str | bytes):
            raise TypeError("expected a list of strings, not one string")
        self._strings = strings = tuple(strings)
        self.views = np.zeros((len(strings), 2), np.intp)
        signature = ctypes.c_ssize_t, ctypes.py_object, ctypes.c_ssize_t, ctypes.c_void_p
        gather = library().function("bl_python_texts", *signature, keep_gil=True)
        try:
            gather(strings, len(strings), self.views.__array_interface__["data"][0])
        except (TypeError, UnicodeEncodeError) as error:
            raise self._refuse(int(np.count_nonzero(self.views[:, 0])), error) from None

    def _refuse(self, at: int, error: Exception) -> Exception:
        if isinstance(error, UnicodeEncodeError):
            cause = f"a lone surrogate at position {error.start}"
            return DataError(f"row {at + 1}: {cause}; decode the text strictly", line=at + 1)
        return TypeError(f"item {at} is {type(self._strings[at]).__name__}, not str")

    def __len__(self) -> int:
        return len(self._strings)


class Handle:
    """An object of the core's that survives pickling and fork.

    Both carry it as a snapshot, from which the other process restores it at first use.
    What lives on disk is pickled as a recipe instead: an operation that opens it, with arguments.
    Once the disk no longer has it, it goes as a snapshot too.
    """

    def __init__(
        self,
        number: int | None,
        snapshot: dict[str, Any] | None = None,
        recipe: tuple[str, dict[str, Any]] | None = None,
    ) -> None:
        self.recipe = recipe
        self._lease = None if number is None else Lease(number)
        self._snapshot = snapshot
        _handles.add(weakref.ref(self, _handles.discard))

    @property
    def number(self) -> int:
        lease = self._lease
        if lease is None or lease.core.pid != os.getpid():
            with _restoring.setdefault(os.getpid(), threading.Lock()):
                lease = self._lease_in(library()) or self._restore()
        return lease.number

    def _lease_in(self, core: Library | None) -> Lease | None:
        return self._lease if self._lease and self._lease.core is core else None

    def _restore(self) -> Lease:
        if self.recipe and self._snapshot is None:
            self._lease = Lease(call(self.recipe[0], **self.recipe[1]))
            return self._lease
        snapshot = self._take_snapshot()
        inherited = "lease" in snapshot
        kind, buffers = snapshot["kind"], snapshot["buffers"]
        self._lease = Lease(call("snapshot.restore", kind=kind, buffers=buffers, adopt=inherited))
        self._snapshot = None
        return self._lease

    def _take_snapshot(self) -> dict[str, Any]:
        lease = self._lease_in(current())
        if lease and (self._snapshot is None or self._snapshot["mutable"]):
            taken = call("snapshot.take", object=lease)
            self._snapshot = {**taken, "lease": Lease(taken["handle"])}
        if self._snapshot is None:
            raise Error("this object was made while the process was forking; make it again")
        return self._snapshot

    def _is_unopened(self) -> bool:
        return self._lease is None and self._snapshot is None

    def _recipe_holds(self) -> bool:
        assert self.recipe
        return bool(call(f"{self.recipe[0]}.check", **self.recipe[1]))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.recipe and (self._is_unopened() or self._recipe_holds()):
            return Handle, (None, None, self.recipe)
        snapshot = self._take_snapshot()
        buffers = snapshot["buffers"]
        if "lease" in snapshot:
            buffers = [bytes((ctypes.c_char * size).from_address(at)) for at, size in buffers]
        return Handle, (None, {"kind": snapshot["kind"], "buffers": buffers})


# A WeakSet would run Python code as each dies, which swallows a Ctrl-C.
_handles: set[weakref.ref[Handle]] = set()
_restoring: dict[int, threading.Lock] = {}


def _prepare_for_fork() -> None:
    """The child cannot ask this runtime for anything, so take its snapshots now."""
    for reference in list(_handles):
        handle = reference()
        if handle and handle._lease_in(current()):
            handle._take_snapshot()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_prepare_for_fork)
