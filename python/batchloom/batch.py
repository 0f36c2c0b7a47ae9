"""A padded batch, and its ways out: to a device, another process or Arrow."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import library
from ._native import call
from ._renumbering import Renumbering, in_worker
from ._shown import Shown

# Larger tensors cross from a worker faster through torch's shared memory than through a pipe.
_INLINE_BYTES = 1 << 20

Finish = Callable[[NDArray[np.int64]], NDArray[np.int64]]


class Batch(Shown, dict[str, Any]):
    """A dict of padded arrays or tensors, ready for `model(**batch)`.

    Its memory stays valid for as long as any array, or any slice of one, is held.

    >>> dataset = bl.Dataset(bl.Corpus.from_texts(["ab", "c"]), bl.Tokenizer.bytes())
    >>> batch = bl.Loader(dataset, batch_size=2).peek()
    >>> batch["attention_mask"].tolist(), batch.index.tolist()
    ([[1, 1], [1, 0]], [0, 1])
    """

    _index: NDArray[np.int64] | None = None
    _finish: Finish | None = None  # what those numbers still need

    @property
    def index(self) -> NDArray[np.int64]:
        """The rows' numbers in the dataset; -1 for a row that only keeps a rank in step.

        For a shuffled stream, the first use makes a pass to count the rows.
        """
        if self._index is not None:
            return self._finish(self._index) if self._finish else self._index
        if "index" in self:
            return _as_numpy(self["index"])
        raise AttributeError(
            'this batch was rebuilt from a dict, which lost its rows; ask for extras=["index"]'
        )

    def _map(self, convert: Callable[[Any], Any]) -> Batch:
        batch = type(self)({key: convert(value) for key, value in self.items()})
        batch._index, batch._finish = self._index, self._finish
        return batch

    def to(self, device: Any, *, non_blocking: bool = False) -> Batch:
        """A batch of tensors on a device.

        >>> dataset = bl.Dataset(bl.Corpus.from_texts(["ab"]), bl.Tokenizer.bytes())
        >>> bl.Loader(dataset, batch_size=1).peek().to("cpu")["input_ids"]
        tensor([[97, 98]])
        """
        return self._map_tensors(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> Batch:
        """A copy in page-locked memory, from which `to(device, non_blocking=True)` overlaps."""
        return self._map_tensors(lambda tensor: tensor.pin_memory())

    def _map_tensors(self, convert: Callable[[Any], Any]) -> Batch:
        import torch

        join_pytree()
        arrays = np.ndarray, torch.Tensor
        return self._map(lambda v: convert(torch.as_tensor(v)) if isinstance(v, arrays) else v)

    def copy(self) -> Batch:
        """A new batch with the same arrays."""
        return self._map(lambda value: value)

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        small = [key for key, value in self.items() if _is_small_tensor(value)]
        values = {**self, **{key: self[key].numpy() for key in small}}
        index, finish = self._index, self._finish
        if isinstance(finish, Renumbering) and not in_worker():
            index, finish = self.index, None
        return _unpickle, (type(self), values, small, index, finish)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Export a struct with a padded list per key that has rows, over the same memory."""
        arrays = {k: _as_numpy(v) for k, v in self.items() if has_rows(k, v)}
        schema, schema_address = _new_capsule("arrow_schema")
        array, array_address = _new_capsule("arrow_array")
        call(
            "batch.to_arrow",
            batch=None if self._index is None else _handle_of(self._index.base),
            columns=[
                {"name": key, "dtype": a.dtype.name, "shape": a.shape, "data": a}
                for key, a in arrays.items()
            ],
            schema=schema_address,
            array=array_address,
        )
        return schema, array

    def to_arrow(self) -> Any:
        """A `pyarrow.RecordBatch` over the same memory.

        >>> dataset = bl.Dataset(bl.Corpus.from_texts(["ab"]), bl.Tokenizer.bytes())
        >>> bl.Loader(dataset, batch_size=1).peek().to_arrow().to_pydict()
        {'input_ids': [[97, 98]], 'attention_mask': [[1, 1]]}
        """
        import pyarrow

        return pyarrow.RecordBatch.from_struct_array(pyarrow.array(self))


def has_rows(key: str, value: Any) -> bool:
    """False for what describes a whole batch of isolated examples."""
    return np.ndim(value) > 0 and not key.startswith("cu_seq_lens_")


def _as_numpy(value: Any) -> NDArray[Any]:
    return np.ascontiguousarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _is_small_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return bool(
        torch
        and type(value) is torch.Tensor
        and value.is_cpu
        and value.dtype in (torch.int64, torch.int32, torch.float32)
        and not value.requires_grad
        and value.nbytes < _INLINE_BYTES
    )


def _unpickle(
    kind: type[Batch], values: dict[str, Any], tensors: list[str], index: Any, finish: Any
) -> Batch:
    batch = kind(values)
    batch._index, batch._finish = index, finish
    if tensors:
        import torch

        batch.update({key: torch.from_numpy(values[key]) for key in tensors})
    join_pytree()
    return batch


def join_pytree() -> None:
    """Let torch's `tree_map` reach a batch's values, once something else has imported torch."""
    if "torch.utils._pytree" in sys.modules:
        _register()


@functools.cache
def _register() -> None:
    from torch.utils import _pytree

    def flatten(batch: Batch) -> tuple[list[Any], _Keys]:
        keys = _Keys(batch)
        keys.rows = batch._index, batch._finish
        return list(batch.values()), keys

    def unflatten(values: Iterable[Any], keys: Any) -> Batch:
        batch = Batch(zip(keys, values, strict=True))
        batch._index, batch._finish = getattr(keys, "rows", (None, None))
        return batch

    def with_keys(batch: Batch) -> tuple[list[tuple[Any, Any]], _Keys]:
        return [(_pytree.MappingKey(key), value) for key, value in batch.items()], flatten(batch)[1]

    with contextlib.suppress(ValueError):  # another thread has just done so
        _pytree.register_pytree_node(
            Batch,
            flatten,
            unflatten,
            serialized_type_name="batchloom.Batch",
            flatten_with_keys_fn=with_keys,
        )


class _Keys(list[str]):
    """A batch's keys. Its rows come along, but do not count when two structures are compared."""

    rows: tuple[Any, Any]


def _new_capsule(name: str) -> tuple[object, int | None]:
    address = ctypes.c_void_p()
    new = library().function(f"bl_python_{name}", ctypes.py_object, ctypes.c_void_p, keep_gil=True)
    return new(ctypes.byref(address)), address.value


def _handle_of(owner: object) -> int | None:
    signature = ctypes.c_uint64, ctypes.py_object
    return library().function("bl_python_batch_handle", *signature, keep_gil=True)(owner) or None
