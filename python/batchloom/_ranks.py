"""This process's place among those that train together."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from ._arguments import integer
from ._schedule import is_spawning
from .errors import Error

# Along these axes of a device mesh, ranks work on one batch together.
_SHARING = ("tp", "cp", "sp", "pp", "model", "tensor", "context", "sequence", "pipeline")
_DIVIDING = ("dp", "ddp", "fsdp", "hsdp", "data", "batch", "replicate", "shard", "ep")


def started_distributed() -> ModuleType | None:
    """`torch.distributed`, if it has a process group."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def global_rank() -> int:
    module = started_distributed()
    return int(module.get_rank()) if module else 0


def data_place(group: Any = None) -> tuple[int, int] | None:
    """The rank and size among those that get different rows, once `torch.distributed` has begun."""
    module = started_distributed()
    group = _accelerates_mesh() if group is None else group
    if module is None:
        return None
    if is_mesh(group):
        return _place_in_mesh(group, module)
    rank = module.get_rank(group)
    if rank < 0:
        raise ValueError(
            "this rank is not in the group; pass the data-parallel group that it is in"
        )
    return rank, module.get_world_size(group)


def is_mesh(group: Any) -> bool:
    return hasattr(group, "mesh_dim_names")


def _accelerates_mesh() -> Any:
    module = sys.modules.get("accelerate.state")
    state = module.AcceleratorState._shared_state if module else {}
    # DeepSpeed keeps its mesh apart.
    meshes = state.get("ds_device_mesh"), state.get("device_mesh")
    return next((mesh for mesh in meshes if mesh is not None), None)


def _place_in_mesh(mesh: Any, distributed: ModuleType) -> tuple[int, int]:
    names, coordinates = mesh.mesh_dim_names or ("dp",), mesh.get_coordinate()
    kinds = [name.lower().partition("_")[0] for name in names]
    if len(kinds) != mesh.ndim or not {*kinds} <= {*_SHARING, *_DIVIDING}:
        raise ValueError(
            f"cannot tell which of the mesh's axes {mesh.mesh_dim_names} divide the data; name "
            'them "dp", "tp", "cp" and "pp", or pass the group, as in mesh.get_group("data")'
        )
    if {*kinds} <= {*_SHARING}:  # it may be one of several such meshes, side by side
        return distributed.get_rank() // mesh.size(), distributed.get_world_size() // mesh.size()
    if coordinates is None:
        raise ValueError("this rank is not in the device mesh; pass the one that it is in")
    rank, ranks = 0, 1
    for axis, kind in enumerate(kinds):
        if kind in _DIVIDING:
            rank, ranks = rank * mesh.size(axis) + coordinates[axis], ranks * mesh.size(axis)
    return rank, ranks


class Ranks:
    """A rank and a world size: as given, or else `torch.distributed`'s when first needed."""

    def __init__(self, rank: int | None, world_size: int | None, group: Any) -> None:
        self._given: tuple[int, int] | None = None
        self._found: tuple[int, int] | None = None
        if group is not None:
            if rank is not None or world_size is not None:
                raise ValueError("give a group, or rank and world_size, but not both")
            self._given = data_place(group)
            if self._given is None:
                raise ValueError("a group needs torch.distributed; start that first")
        elif rank is not None and world_size is not None:
            self._given = integer("rank", rank), integer("world_size", world_size, 1)
            if rank >= world_size:
                raise ValueError(f"rank must be from 0 to {world_size - 1}, not {rank}")
        elif rank is not None or world_size is not None:
            raise ValueError("give both rank and world_size, or neither")

    def resolve(self) -> tuple[int, int]:
        if self._given:
            return self._given
        now = data_place()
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
        return self._given or self._found or data_place() or (0, 1)

    def __getstate__(self) -> dict[str, object]:
        if is_spawning() and started_distributed():
            self.resolve()
        return self.__dict__
