"""A loader as PyTorch's DataLoader wants it. Only `Loader.as_torch` imports this."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset, get_worker_info

from ._schedule import Worker
from .iterator import LoaderIterator

if TYPE_CHECKING:
    from .loader import Loader


class TorchLoader(IterableDataset[Any]):
    """Worker w of W makes batches w, w+W, ..., which the DataLoader collects in turn."""

    def __init__(self, loader: Loader) -> None:
        self.loader = loader

    def __iter__(self) -> LoaderIterator:
        info = get_worker_info()
        worker = Worker(info.id, info.num_workers, team=info.seed - info.id) if info else None
        return LoaderIterator(self.loader, "pt", worker)

    def __len__(self) -> int:
        return len(self.loader)

    def set_epoch(self, epoch: int) -> None:
        self.loader.set_epoch(epoch)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.loader._schedule.share()  # a copy has its own epochs, and may get its own workers
