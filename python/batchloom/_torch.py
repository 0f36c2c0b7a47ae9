"""A loader as PyTorch's DataLoader wants it. Only `Loader.as_torch` imports this."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset, get_worker_info

from ._renumbering import with_workers
from ._schedule import Worker
from .errors import Error
from .iterator import LoaderIterator

if TYPE_CHECKING:
    from .loader import Loader


class TorchLoader(IterableDataset[Any]):
    """Worker w of W makes batches w, w+W, ..., which the DataLoader collects in turn."""

    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self._expect_workers()

    def _expect_workers(self) -> None:
        self.loader._schedule.share()
        with_workers.add(self.loader)

    def __iter__(self) -> LoaderIterator:
        info = get_worker_info()
        worker = Worker(info.id, info.num_workers, team=info.seed - info.id) if info else None
        return LoaderIterator(self.loader, "pt", worker)

    def __len__(self) -> int:
        return len(self.loader)

    def set_epoch(self, epoch: int) -> None:
        # Accelerate's wrappers call this on every rank before a pass, and show in no other way.
        caller = sys._getframe(1).f_locals.get("self")
        if _ranks_served(caller) > 1 and self.loader._ranks.resolve()[1] > 1:
            raise Error(
                "Accelerate would shard batches that the Loader has sharded already, and lose "
                "rows; leave the DataLoader out of accelerator.prepare, and iterate the Loader"
            )
        self.loader.set_epoch(epoch)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._expect_workers()  # a copy has its own epochs, and may get its own workers


def _ranks_served(wrapper: Any) -> int:
    """Among how many ranks one of Accelerate's wrappers divides a dataset; 1 for anything else."""
    accelerate = sys.modules.get("accelerate.data_loader")
    if accelerate and isinstance(wrapper, accelerate.DataLoaderDispatcher):
        return int(wrapper.state.num_processes)
    if accelerate and isinstance(wrapper, accelerate.IterableDatasetShard):
        return int(wrapper.num_processes)
    return 1
