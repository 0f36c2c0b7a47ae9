"""Padding for examples that a PyTorch sampler has chosen."""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arguments import integer, limit
from ._cached import cached_property
from ._delivery import mark_left
from ._library import library
from ._native import Lease, call
from ._shown import Shown
from ._views import Viewer, check_tensors
from .batch import Batch, has_rows

if TYPE_CHECKING:
    from .dataset import Dataset


class Example(Shown, Mapping[str, Any]):
    """One unpadded row of a dataset, with the keys of a batch.

    >>> bl.Dataset(bl.Corpus.from_texts(["ab"]), bl.Tokenizer.bytes())[0]["input_ids"]
    array([97, 98])
    """

    def __init__(self, dataset: Dataset, index: int) -> None:
        self.dataset = dataset
        self.index = index

    # Collating needs only the row's number, so the arrays wait until someone looks.
    @cached_property
    def _arrays(self) -> dict[str, Any]:
        row = call("collator.example", dataset=self.dataset._handle, row=self.index)
        batch = Viewer(library(), row["keys"], "np").batches(row["record"])[0]
        return {key: array[0] for key, array in batch.items() if has_rows(key, array)}

    def __getitem__(self, key: str) -> Any:
        return self._arrays[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        return str(self)


def shape_options(
    extras: Iterable[str] = (),
    pad_to_multiple: int | None = None,
    pad_to: int | None = None,
    pad_left: bool = False,
    objective: str | None = None,
    mask_rate: float = 0.15,
    seed: int = 0,
) -> dict[str, Any]:
    """The options that `Loader` and `Dataset.collator` share, as the core takes them."""
    return {
        "extras": [extras] if isinstance(extras, str) else list(extras),
        "pad_to_multiple": limit("pad_to_multiple", pad_to_multiple),
        "pad_to": limit("pad_to", pad_to),
        "pad_left": bool(pad_left),
        "objective": objective,
        "mask_rate": float(mask_rate),
        "seed": integer("seed", seed, most=2**64 - 1),
    }


class Collator:
    """A `collate_fn` with options; `Dataset.collator` makes one.

    Each example knows its dataset, so one collator serves training and evaluation data alike.
    """

    def __init__(self, tensors: str, shape: dict[str, Any]) -> None:
        self._tensors = check_tensors(tensors)
        self._shape = shape
        self._key = repr(shape)

    def _open(self, dataset: Dataset) -> tuple[Lease, Viewer]:
        key = os.getpid(), self._key, self._tensors
        if key not in dataset._collators:
            opened = call("collator.new", dataset=dataset._indexed, **self._shape)
            lease = Lease(opened["handle"])
            viewer = Viewer(lease.core, opened["keys"], self._tensors)
            viewer.finish = mark_left if self._shape["pad_left"] else None
            dataset._collators[key] = lease, viewer
        dataset._note_padding(self._shape["pad_left"])
        return dataset._collators[key]

    def __call__(self, examples: Sequence[Example]) -> Batch:
        if not examples:
            raise ValueError("there are no examples to collate")
        if not all(isinstance(example, Example) for example in examples):
            raise TypeError("collate takes the examples that indexing a Dataset gives, unchanged")
        opened = {d: self._open(d) for d in {example.dataset for example in examples}}
        for dataset in opened:
            if dataset._delivery.regrouped:
                own = [example.index for example in examples if example.dataset is dataset]
                dataset._delivery.note_rows(own, len(dataset))
        record = call(
            "collator.gather",
            collators=np.array([opened[e.dataset][0].number for e in examples], np.uint64),
            index=np.array([e.index for e in examples], np.int64),
            epoch=mask_epoch(self._shape),
        )
        batch: Batch = opened[examples[0].dataset][1].batches(record)[0]
        return batch


def mask_epoch(shape: dict[str, Any]) -> int:
    """A collator is told no epoch, so its masks follow the generator that the sampler does."""
    if shape["objective"] not in ("masked", "masked_words"):
        return 0
    torch = sys.modules.get("torch")
    return int(torch.randint(2**62, ())) if torch else random.getrandbits(62)
