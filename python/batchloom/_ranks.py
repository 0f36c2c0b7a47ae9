"""This process's place among those that train together."""

from __future__ import annotations

import sys
from types import ModuleType

from ._arguments import integer
from ._schedule import is_spawning
from .errors import Error


def started_distributed() -> ModuleType | None:
    """`torch.distributed`, if it has a process group."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def _distributed() -> tuple[int, int] | None:
    module = started_distributed()
    return (module.get_rank(), module.get_world_size()) if module else None


def global_rank() -> int:
    return (_distributed() or (0, 1))[0]


class Ranks:
    """A rank and a world size: as given, or else `torch.distributed`'s when first needed."""

    def __init__(self, rank: int | None, world_size: int | None) -> None:
        self._given: tuple[int, int] | None = None
        self._found: tuple[int, int] | None = None
        if rank is not None and world_size is not None:
            self._given = integer("rank", rank), integer("world_size", world_size, 1)
            if rank >= world_size:
                raise ValueError(f"rank must be from 0 to {world_size - 1}, not {rank}")
        elif rank is not None or world_size is not None:
            raise ValueError("give both rank and world_size, or neither")

    def resolve(self) -> tuple[int, int]:
        if self._given:
            return self._given
        now = _distributed()
        # A spawned worker has no process group, and goes by what its parent found.
        self._found = self._found or now or (0, 1)
        if now and now != self._found:
            raise Error(
                f"the loader was first used as rank {self._found[0]} of {self._found[1]}, and is "
                f"now rank {now[0]} of {now[1]}; start torch.distributed before len() or a pass"
            )
        return self._found

    def glance(self) -> tuple[int, int]:
        """What `resolve` would give, without settling it."""
        return self._given or self._found or _distributed() or (0, 1)

    def __getstate__(self) -> dict[str, object]:
        if is_spawning() and _distributed():
            self.resolve()
        return self.__dict__
