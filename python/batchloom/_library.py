"""Loads the Go core: at first use, and again in each forked child."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys
import threading
from collections.abc import Callable
from typing import IO, Any, cast

import numpy as np

from .errors import Error

_SUFFIX = {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so")
PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libbatchloom" + _SUFFIX)


class Library:
    """One loaded copy of the core, with its own Go runtime."""

    def __init__(self, path: str) -> None:
        self.pid = os.getpid()
        self._unlocked = ctypes.CDLL(path)
        self._locked = ctypes.PyDLL(path)
        self._functions: dict[str, Any] = {}
        pointer, text, handle = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint64
        self.call = self.function("bl_call", pointer, text, text)
        self.free = self.function("bl_free", None, pointer, keep_gil=True)
        self.release = self.function("bl_release", ctypes.c_int, handle, keep_gil=True)
        self._link()
        self.lease = self.builtin("lease", None)

    def _link(self) -> None:
        """Give the library what capi/python.h lists."""
        names = self.function("bl_python_names", ctypes.c_char_p)().decode().split()
        functions = [ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p) for name in names]
        pointers = (ctypes.c_void_p * (2 + len(names)))(id(None), id(_numpy_api()), *functions)
        self.function("bl_python_link", None, ctypes.c_void_p)(pointers)

    def builtin(self, name: str, bound_to: object) -> Callable[..., Any]:
        """One of the built-in functions that the C files define."""
        define = self.function(f"bl_python_{name}", *[ctypes.py_object] * 2, keep_gil=True)
        return cast("Callable[..., Any]", define(bound_to))

    def function(self, name: str, result: Any, *arguments: Any, keep_gil: bool = False) -> Any:
        """A function of the C interface. Keep the GIL only for what returns at once."""
        function = self._functions.get(name)
        if function is None:
            function = (self._locked if keep_gil else self._unlocked)[name]
            function.restype, function.argtypes = result, arguments
            self._functions[name] = function
        return function


def _numpy_api() -> object:
    core = "core" if np.__version__.startswith("1.") else "_core"
    return importlib.import_module(f"numpy.{core}._multiarray_umath")._ARRAY_API


_loaded: list[Library] = []  # this process's copy last, after those of its ancestors
_loading: dict[int, threading.Lock] = {}  # by process, since a fork can inherit a held lock


def current() -> Library | None:
    """This process's copy of the core, if it has loaded one."""
    return _loaded[-1] if _loaded and _loaded[-1].pid == os.getpid() else None


def library() -> Library:
    """This process's copy of the core."""
    return current() or _load()


def _load() -> Library:
    with _loading.setdefault(os.getpid(), threading.Lock()):
        if not current():
            if not os.path.exists(PATH):
                raise Error(f"{PATH} is missing; install the package with `pip install .`")
            # Any ancestor that began to load may have left a runtime here.
            ancestors = len(_loading) - 1
            _loaded.append(_load_private_copy(ancestors) if ancestors else Library(PATH))
        return _loaded[-1]


def _load_private_copy(ancestors: int) -> Library:
    """A forked child has none of the Go runtime's threads, so it starts a runtime of its own."""
    if sys.platform != "linux":
        raise Error(
            "batchloom cannot run in a forked process on this system; use the 'spawn' start "
            "method, as in DataLoader(..., multiprocessing_context='spawn')"
        )
    with open(PATH, "rb") as original, _nameless_file() as copy:
        while os.sendfile(copy.fileno(), original.fileno(), None, 1 << 30):
            pass
        # dlopen reuses a library with the same name, so each generation spells it differently.
        return Library(f"/proc/self/fd/{'./' * ancestors}{copy.fileno()}")


def _nameless_file() -> IO[bytes]:
    """A file in memory, where code may always run. Not every Python has `os.memfd_create`."""
    create = getattr(ctypes.CDLL(None), "memfd_create", None)
    close_on_exec = 1
    descriptor = create(b"libbatchloom", close_on_exec) if create else -1
    if descriptor >= 0:
        return open(descriptor, "wb")
    import tempfile

    return tempfile.TemporaryFile()
