"""In-memory arrays, batched like a dataset."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import Library
from ._views import STEPS, Viewer


class Arrays:
    """Arrays with the same number of rows, for a `Loader` to batch together. None is copied.

    Each part is a numeric array or CPU tensor of any shape and layout, or a list, tuple or dict of
    parts. A batch is a tuple of the same structure.

    >>> x, y = np.arange(10).reshape(5, 2), np.arange(5)
    >>> bl.Loader(bl.Arrays({"x": x}, y), batch_size=2).peek()
    ({'x': array([[0, 1],
           [2, 3]])}, array([0, 1]))
    """

    def __init__(self, *parts: Any) -> None:
        if not parts:
            raise ValueError("there are no arrays; give at least one")
        self._arrays: dict[str, NDArray[Any]] = {}
        self._structure = tuple(self._add(part, f"array {i}") for i, part in enumerate(parts, 1))
        if len(set(lengths := [len(a) for a in self._arrays.values()])) > 1:
            listed = ", ".join(
                f"{name} has {n}" for name, n in zip(self._arrays, lengths, strict=True)
            )
            raise ValueError(f"the arrays must have the same number of rows, but {listed}")

    def _add(self, part: Any, name: str) -> Any:
        """Note a part's arrays, and return its structure with their numbers in their place."""
        if isinstance(part, Mapping) and part:
            return {key: self._add(item, f"{name}[{key!r}]") for key, item in part.items()}
        if isinstance(part, list | tuple) and part:
            items = [self._add(item, f"{name}[{i}]") for i, item in enumerate(part)]
            return items if isinstance(part, list) else tuple(items)
        array = np.asarray(part) if hasattr(part, "__array__") else None
        if array is None or type(part).__name__ == "MaskedArray" or array.dtype.kind not in "biufc":
            found = (
                type(part).__name__ if array is None else f"{type(part).__name__} of {array.dtype}"
            )
            raise TypeError(f"{name} must be a plain array of numbers, not {found}")
        if array.ndim == 0:
            raise ValueError(f"{name} has no rows; give an array with at least one axis")
        self._arrays[name] = array
        return len(self._arrays) - 1

    @property
    def _borrowed(self) -> object:
        """What must outlive the core's loaders."""
        return self._arrays

    def _loader_arguments(self) -> dict[str, Any]:
        return {"arrays": [_describe(name, array) for name, array in self._arrays.items()]}

    def _note_padding(self, left: bool) -> None:
        """Arrays have none."""

    def _viewer(self, core: Library, keys: Sequence[dict[str, Any]], tensors: str) -> Viewer:
        return _ArraysViewer(core, keys, tensors, self._structure)

    def __len__(self) -> int:
        return len(next(iter(self._arrays.values())))

    def __repr__(self) -> str:
        return f"Arrays({', '.join(f'{a.dtype}{list(a.shape)}' for a in self._arrays.values())})"


def _describe(name: str, array: NDArray[Any]) -> dict[str, Any]:
    reaches = [(n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    size = sum(map(abs, reaches)) + array.itemsize if array.size else 0
    return {
        "name": name,
        "dtype": array.dtype.str,
        "item_size": array.itemsize,
        "shape": array.shape,
        "strides": array.strides,
        "first": before,
        "memory": (array.__array_interface__["data"][0] - before, size),
    }


class _ArraysViewer(Viewer):
    def __init__(
        self, core: Library, keys: Sequence[dict[str, Any]], tensors: str, structure: Any
    ) -> None:
        super().__init__(core, keys, tensors)
        self._structure = structure

    def batches(self, records: list[int]) -> list[Any]:
        batches: list[Any] = []
        for rows, steps in zip(
            self._view(records), records[STEPS :: self.record_size], strict=True
        ):
            # Iterating over a bundle's first axis is the cheapest way to get views of it.
            bundles = [a.reshape(steps, len(a) // steps, *a.shape[1:]) for a in rows.values()]
            if self._convert:
                bundles = list(map(self._convert, bundles))
            batches += _assemble(self._structure, bundles)
        return batches


def _assemble(structure: Any, bundles: Sequence[Iterable[Any]]) -> Iterator[Any]:
    """Yield the structure once for each step, with that step's arrays in it."""
    if isinstance(structure, int):
        return iter(bundles[structure])
    items = structure.values() if isinstance(structure, dict) else structure
    steps = zip(*(_assemble(item, bundles) for item in items), strict=True)
    if isinstance(structure, dict):
        return map(dict, map(zip, itertools.repeat(structure), steps))
    return map(list, steps) if isinstance(structure, list) else steps
