"""Makes global JAX arrays, laid out for a mesh, from each process's rows of a step."""

from __future__ import annotations

import collections
import math
from typing import Any

from ._errors import InvalidError
from ._frameworks import for_jax, need
from ._native import Tensor


class Sharder:
    """Processes whose devices hold the same rows are one rank, and read the same samples."""

    def __init__(self, sharding: Any) -> None:
        self._jax = jax = need("jax", "sharding=")
        if not isinstance(sharding, jax.sharding.NamedSharding):
            raise InvalidError(f"sharding takes a NamedSharding, not a {type(sharding).__name__}")
        self._sharding = sharding
        size = math.prod(sharding.mesh.shape.values())
        starts = collections.defaultdict(set)
        for device, (rows,) in self._for_axes(1).devices_indices_map((size,)).items():
            starts[device.process_index].add(rows.start or 0)
        ranks = sorted({tuple(sorted(held)) for held in starts.values()})
        self._shards = len(ranks[0])
        if len(set().union(*ranks)) != self._shards * len(ranks) or len(set(map(len, ranks))) > 1:
            raise InvalidError("the sharding must give processes equally many rows, same or apart")
        if jax.process_index() not in starts:
            raise InvalidError("the sharding's mesh has no device of this process")
        self.rank = ranks.index(tuple(sorted(starts[jax.process_index()])))
        self.world_size = len(ranks)

    def options(self, given: dict[str, Any]) -> dict[str, Any]:
        if given["batch_size"] % self._shards:
            raise InvalidError(
                f"the sharding splits this process's rows into {self._shards} parts, so batch_size "
                f"must be a multiple of that, not {given['batch_size']}"
            )
        return given | {"rank": self.rank, "world_size": self.world_size}

    def _for_axes(self, count: int) -> Any:
        spec = self._jax.sharding.PartitionSpec(*tuple(self._sharding.spec)[:count])
        mesh, kind = self._sharding.mesh, self._sharding.memory_kind
        return self._jax.sharding.NamedSharding(mesh, spec, memory_kind=kind)

    def check_shapes(self, varying: list[str]) -> None:
        """JAX takes it on trust that the processes give one shape."""
        if varying and self.world_size > 1:
            raise InvalidError(
                f'the shape of "{varying[0]}" may differ between the processes, so it cannot be '
                "sharded; give pad() a size= for each axis that varies, or give map() a shape=, "
                "or leave the field out with outputs="
            )

    def check(self, fields: dict[str, Tensor | list[Tensor]], rows: int) -> None:
        index = fields["index"]
        if isinstance(index, Tensor) and index.shape[0] != rows:
            raise InvalidError('a batch that lost a row cannot be sharded; use on_error="replace"')
        for name, field in fields.items():
            if isinstance(field, list) and field[0].dtype != "text":
                raise InvalidError(
                    f'the rows of "{name}" differ in shape, so it cannot be sharded; pad() it to '
                    "a fixed size, or leave it out with outputs="
                )

    def __call__(self, name: str, tensor: Tensor) -> Any:
        rows = for_jax(name, tensor)
        shape = (len(rows) * self.world_size, *rows.shape[1:])
        try:
            return self._jax.make_array_from_process_local_data(
                self._for_axes(rows.ndim), rows, shape
            )
        except ValueError as error:
            raise InvalidError(f'the field "{name}" cannot be sharded: {error}') from error
