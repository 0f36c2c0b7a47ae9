"""Makes built-in functions of Python's out of C functions, for calls where ctypes is too slow."""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ._library import library
from ._native import Handle


class Builtin:
    """A C function for one object of the core's. It is bound when first called, in each process.

    `definer` is the C function that gives its `PyMethodDef`. That takes a struct of `None` and
    the functions of CPython's that `api` names.
    """

    def __init__(self, definer: str, api: Sequence[str], handle: Handle) -> None:
        self._recipe = definer, api, handle
        self.call: Callable[..., Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Builtin, self._recipe

    def bind(self) -> Callable[..., Any]:
        definer, names, handle = self._recipe
        pointer, anything = ctypes.c_void_p, ctypes.py_object
        functions = [ctypes.cast(ctypes.pythonapi[name], pointer) for name in names]
        api = (pointer * (1 + len(names)))(id(None), *functions)
        definition = library().function(definer, pointer, pointer, keep_gil=True)(api)
        signature = ctypes.PYFUNCTYPE(anything, pointer, anything, pointer)
        new = signature(("PyCFunction_NewEx", ctypes.pythonapi))
        call: Callable[..., Any] = new(definition, handle.number, None)
        _bound.add(self)
        self.call = call
        return call


_bound: weakref.WeakSet[Builtin] = weakref.WeakSet()


def _unbind() -> None:
    """A forked child must not call the functions that lead into its parent's runtime."""
    for builtin in _bound:
        builtin.call = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unbind)
