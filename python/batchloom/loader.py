"""Order and shape: rows become batches."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._arguments import integer, limit
from ._delivery import mark_left
from ._lightning import Sampler
from ._native import Lease, as_array, call
from ._ranks import Ranks, global_rank
from ._schedule import Ledger, Position, Schedule, Worker, is_spawning, start_of
from ._views import Viewer, check_tensors
from .arrays import Arrays
from .collator import shape_options
from .dataset import Dataset
from .errors import Error
from .iterator import Cursor, LoaderIterator, Mark, after

if TYPE_CHECKING:
    from ._torch import TorchLoader


class Loader:
    """Padded batches of a dataset, made ahead of time on other threads. Each pass is an epoch.

    Order: a batch has `batch_size` rows, or rows of like length in at most `max_tokens` cells.
    `group_by_length` groups like lengths at a fixed `batch_size`. With `shuffle`, the order is a
    function of `seed` and the epoch. `rank` and `world_size` default to the data-parallel ones of
    `torch.distributed` and Accelerate, or to those of `group`, a process group or a device mesh.
    A stream is shuffled and grouped `shuffle_buffer` rows at a time.

    Shape: `extras` adds any of `index`, `lengths`, `word_mask`, `word_ids`, `word_starts`,
    `word_counts`, `offsets`, `position_ids`, `token_type_ids` and `seq_idx`. Rows are padded to the
    longest, or as `pad_to`, `pad_to_multiple` and `pad_left` say. `tensors` is "np" or "pt".
    `objective` makes a language model's `labels`; the masked ones hide `mask_rate` of the pieces
    or words, anew in each epoch.

    >>> dataset = bl.Dataset(bl.Corpus.from_texts(["a", "bc", "d"]), bl.Tokenizer.bytes())
    >>> [batch["input_ids"].shape for batch in bl.Loader(dataset, batch_size=2)]
    [(2, 2), (1, 1)]
    """

    def __init__(
        self,
        data: Dataset | Arrays,
        batch_size: int | None = None,
        *,
        max_tokens: int | None = None,
        group_by_length: bool = False,
        shuffle: bool = False,
        seed: int = 0,
        drop_last: bool = False,
        extras: Iterable[str] = (),
        pad_to_multiple: int | None = None,
        pad_to: int | None = None,
        pad_left: bool = False,
        objective: Literal["causal", "masked", "masked_words"] | None = None,
        mask_rate: float = 0.15,
        tensors: Literal["np", "pt"] = "np",
        rank: int | None = None,
        world_size: int | None = None,
        group: Any = None,
        shuffle_buffer: int = 20_000,
    ) -> None:
        if not isinstance(data, Dataset | Arrays):
            raise TypeError(f"data must be a Dataset or Arrays, not {type(data).__name__}")
        self.data = data
        self._order = {
            "batch_size": limit("batch_size", batch_size),
            "max_tokens": limit("max_tokens", max_tokens),
            "group_by_length": bool(group_by_length),
            "shuffle": bool(shuffle),
            "seed": integer("seed", seed, most=2**64 - 1),
            "drop_last": bool(drop_last),
            "shuffle_buffer": integer("shuffle_buffer", shuffle_buffer, 1, 2**31),
        }
        self._shape = shape_options(
            extras, pad_to_multiple, pad_to, pad_left, objective, mask_rate, seed
        )
        if isinstance(data, Arrays) and self._shape != shape_options(seed=seed):
            raise ValueError("arrays keep their shape; extras, padding and objectives are for text")
        self._tensors = check_tensors(tensors)
        self._ranks = Ranks(rank, world_size, group)
        self._token = os.urandom(16)  # shared by its copies, which number rows alike
        self._schedule = Schedule()
        self._parent_rank: int | None = None  # in a spawned worker, which cannot ask torch
        self._mark: Mark | None = None
        # For Sampler: what chose the position of the latest pass and of the next one,
        # and how many delivered batches have only been read ahead.
        self._latest_pass: Callable[[], LoaderIterator | None] = type(None)
        self._pass_cause: str | None = None
        self._next_cause: str | None = None
        self._unused_batches = 0
        self._opened: dict[int, tuple[Lease, list[dict[str, Any]]]] = {}
        self._open(tensors)

    def __iter__(self) -> LoaderIterator:
        batches = LoaderIterator(self, self._tensors)
        self._latest_pass = weakref.ref(batches)
        return batches

    def __bool__(self) -> bool:
        return bool(self.data)

    def __len__(self) -> int:
        """The batches in an epoch: the same in every epoch, and on every rank."""
        return int(self._plan("loader.size")["steps"])

    @property
    def num_examples(self) -> int:
        """The rows that an epoch delivers, on all ranks together; `drop_last` can lower it."""
        return int(self._plan("loader.size")["rows"])

    def label_counts(self) -> dict[str, NDArray[np.int64]]:
        """For each key of labels, the labelled cells in each batch of the epoch, as steps × ranks.

        A row's sum is what to divide a step's summed loss by, for a true mean over all ranks.

        >>> words = bl.Corpus.from_words([["a", "b"], ["c"]]).with_column("n", [[1, 2], [1]])
        >>> dataset = bl.Dataset(words, bl.Tokenizer.bytes(), bl.Labels.fit(words, "n"))
        >>> bl.Loader(dataset, 1, rank=0, world_size=2).label_counts()
        {'labels': array([[2, 1]])}
        """
        counts, ranks = self._plan("loader.count_labels"), self._ranks.resolve()[1]
        return {key: as_array(array).reshape(-1, ranks) for key, array in counts.items()}

    @property
    def sampler(self) -> Sampler:
        """What Lightning calls `set_epoch` on."""
        return Sampler(self)

    batch_sampler = None  # Lightning reads this of whatever has a sampler

    def set_epoch(self, epoch: int) -> None:
        """Choose the next pass's epoch. A position just restored inside that epoch is kept.

        >>> loader = bl.Loader(bl.Dataset("dev.conllu", bl.Tokenizer.bytes()), 4, shuffle=True)
        >>> first = next(iter(loader)).index.tolist()
        >>> loader.set_epoch(0)
        >>> next(iter(loader)).index.tolist() == first
        True
        """
        epoch = integer("epoch", epoch)
        with self._ledger() as ledger:
            if ledger.upcoming is None or ledger.upcoming["epoch"] != epoch:
                ledger.upcoming = start_of(epoch)

    def peek(self) -> Any:
        """The batch that the next pass starts with. This changes nothing."""
        with self._ledger() as ledger:
            at = ledger.next_position()
        rank, ranks = self._ranks.glance()
        share = {"rank": rank, "ranks": ranks}
        batch = Cursor(self, at, share, self._tensors).pop()
        if batch is None:  # restored at an epoch's very end
            batch = Cursor(self, start_of(at["epoch"] + 1), share, self._tensors).pop()
        if batch is None:
            raise ValueError("the loader has no batches")
        return batch

    def state_dict(self) -> dict[str, Any]:
        """The position just past the last batch delivered, as a little JSON.

        >>> dataset = bl.Dataset("dev.conllu", bl.Tokenizer.bytes())
        >>> loader, resumed = (bl.Loader(dataset, batch_size=2, shuffle=True) for _ in range(2))
        >>> batches = iter(loader)
        >>> _ = next(batches)
        >>> resumed.load_state_dict(loader.state_dict())
        >>> resumed.peek().index.tolist() == next(batches).index.tolist()
        True
        """
        with self._ledger() as ledger:
            mark = self._mark
            if ledger.upcoming is None and mark and mark.serial == ledger.passes[-1]["serial"]:
                return self._save(after(mark, self._unused_batches))
            if ledger.unfinished():
                raise Error(
                    "only the DataLoader knows how many of its workers' batches it has delivered; "
                    "use torchdata's StatefulDataLoader and its state_dict(), or no workers"
                )
            return self._save(ledger.next_position())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Start the next pass where `state_dict` pointed. Other data or options are refused."""
        position = self._restore(state)
        with self._ledger() as ledger:
            ledger.upcoming, self._next_cause = position, "restored"

    def as_torch(self) -> TorchLoader:
        """An `IterableDataset` of these batches, for `DataLoader(..., batch_size=None)`.

        Any number of workers gives the same batches in the same order.

        >>> from torch.utils.data import DataLoader
        >>> loader = bl.Loader(bl.Dataset("dev.conllu", bl.Tokenizer.bytes()), batch_size=4)
        >>> len(next(iter(DataLoader(loader.as_torch(), batch_size=None)))["input_ids"])
        4
        """
        from ._torch import TorchLoader

        return TorchLoader(self)

    def _open(self, tensors: str) -> tuple[Lease, Viewer]:
        """The core's loader in this process, and a way to view its batches."""
        if os.getpid() not in self._opened:
            data = self.data._loader_arguments()
            opened = call("loader.new", **data, shape=self._shape, order=self._order)
            self._opened[os.getpid()] = Lease(opened["handle"], self.data._borrowed), opened["keys"]
        core_loader, keys = self._opened[os.getpid()]
        viewer = self.data._viewer(core_loader.core, keys, tensors)
        viewer.finish = mark_left if self._shape["pad_left"] else None
        self.data._note_padding(self._shape["pad_left"])
        return core_loader, viewer

    def _call(self, operation: str, **arguments: Any) -> Any:
        return call(operation, loader=self._open("np")[0], **arguments)

    def _plan(self, operation: str) -> Any:
        """Ask about the epoch in hand, or else the next one."""
        len(self.data)  # a stream has no plan, and says so
        with self._ledger() as ledger:
            begun = ledger.unfinished()
            at = begun["start"] if begun else ledger.next_position()
        return self._call(operation, position=at, ranks=self._ranks.resolve()[1])

    def _save(self, at: Position) -> dict[str, Any]:
        return dict(self._call("loader.save", position=at))

    def _restore(self, state: Mapping[str, Any]) -> Position:
        return dict(self._call("loader.restore", state=dict(state)))

    def _ledger(self) -> AbstractContextManager[Ledger]:
        return self._schedule.open(global_rank() or self._parent_rank or 0)

    def _begin(self, worker: Worker, at: Position | None) -> Mark:
        strict = bool(self._order["shuffle"]) and self._ranks.resolve()[1] > 1
        with self._ledger() as ledger:
            begun = ledger.join(worker, strict=strict, at=at)
            self._mark = Mark(begun["serial"], begun["start"], worker.workers)
            self._pass_cause, self._next_cause = self._next_cause, None
            return self._mark

    def _finish(self, mark: Mark, worker: Worker) -> None:
        with self._ledger() as ledger:
            ledger.finish(mark.serial, worker)

    def __getstate__(self) -> dict[str, Any]:
        rank = global_rank() or self._parent_rank or 0
        return {
            **self.__dict__,
            "_opened": {},
            "_latest_pass": type(None),
            "_schedule": self._schedule.copy(rank),
            "_parent_rank": rank if is_spawning() else None,
        }

    def __repr__(self) -> str:
        shown = {**self._order, "shuffle_buffer": 0}
        options = "".join(f", {name}={value}" for name, value in shown.items() if value)
        return f"Loader({self.data!r}{options})"
