"""Built-in functions on objects of the core's, for calls where ctypes is too slow."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from typing import Any

from ._library import library
from ._native import Handle


class Builtin:
    """A C function for one object of the core's. It is bound when first called, in each process."""

    def __init__(self, name: str, handle: Handle) -> None:
        self._name, self._handle = name, handle
        self.call: Callable[..., Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Builtin, (self._name, self._handle)

    def bind(self) -> Callable[..., Any]:
        _bound.add(self)
        call = self.call = library().builtin(self._name, self._handle.number)
        return call


_bound: weakref.WeakSet[Builtin] = weakref.WeakSet()


def _unbind() -> None:
    """A forked child must not call the functions that lead into its parent's runtime."""
    for builtin in _bound:
        builtin.call = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unbind)
