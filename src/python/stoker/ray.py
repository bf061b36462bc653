"""Computes batches on a Ray cluster, for when one machine's CPUs cannot feed its GPUs.

    import stoker.ray
    for batch in stoker.ray.Loader(train, batch_size=256, shuffle=True, actors=16, threads=8):
        step(batch["image"], batch["label"])

Every machine must have Stoker, and the data at the pipeline's paths.
"""

from __future__ import annotations

import collections
import copy
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from . import _loader, _ray_worker
from ._distributed import check_worker_share
from ._errors import FatalError, InvalidError, SampleError, choice, whole_number
from ._fields import field_names
from ._frameworks import need
from ._hints import refusing_foreign_options
from ._pipeline import Pipeline, read_arrays
from ._ray_worker import Array, Computed, Description, Worker, converted, returned

__all__ = ["Loader", "read"]

_MOST = 2**31 - 1
_ERRORS_KEPT = 10_000
# A machine may die again and again, but a batch that kills its actor must not be tried for ever.
_ACTOR_OPTIONS = {"max_restarts": -1, "max_task_retries": 5}


class _Asked(NamedTuple):
    place: tuple[int, int]
    result: Any


def _copier(framework: str) -> Callable[[Array], Any]:
    """Ray's arrays are read-only, and hold on to its object store."""
    choice("framework", framework, ("numpy", "torch"))
    if framework == "numpy":
        return lambda array: _ray_worker.to_numpy(array).copy()
    torch = need("torch", 'framework="torch"')
    return lambda array: torch.from_numpy(array.values.copy()).view(getattr(torch, array.dtype))


def _check_pipeline(pipeline: Pipeline) -> None:
    if not isinstance(pipeline, Pipeline):
        raise InvalidError(f"Ray is given a Pipeline, not a {type(pipeline).__name__}")
    if step := pipeline._batching_step():
        raise InvalidError(f"Ray shares out batches of one size, so it cannot run {step}")


class Loader:
    """Gives the batches of stoker.Loader, in its order, but Ray actors compute them.

    An actor that dies is restarted, and its batches are computed again, up to five times. States
    can be exchanged with any other loader of the same data. Batches are on the CPU, streams are
    refused, and `max_consecutive_errors` counts only batches with no good sample.

    Args:
        actors: How many. Opening waits until the cluster has room for all of them.
        threads: For each actor, which also claims that many CPUs.
        prefetch: The most batches computed ahead. By default two for each actor.
        actor_options: For Ray, such as `resources` or `scheduling_strategy`.

    The other arguments are stoker.Loader's.
    """

    @refusing_foreign_options
    def __init__(
        self,
        pipeline: Pipeline,
        batch_size: int = 1,
        *,
        actors: int,
        threads: int = 1,
        prefetch: int | None = None,
        actor_options: Mapping[str, Any] | None = None,
        shuffle: bool = False,
        seed: int = 0,
        last: Literal["partial", "drop", "pad"] = "partial",
        on_error: Literal["raise", "skip", "replace"] = "raise",
        rank: int | Literal["auto"] | None = None,
        world_size: int | None = None,
        framework: Literal["numpy", "torch"] = "numpy",
        outputs: Sequence[str] | None = None,
        max_consecutive_errors: int = 1000,
    ) -> None:
        _check_pipeline(pipeline)
        count = whole_number("actors", actors, 1, _MOST)
        self._prefetch = whole_number("prefetch", prefetch or 2 * count, 1, _MOST)
        self._convert = _copier(framework)
        self._outputs = None if outputs is None else field_names("outputs", outputs)
        choice("on_error", on_error, ("raise", "skip", "replace"))
        self._raises, self._drops = on_error == "raise", last == "drop"
        self._most_errors = max_consecutive_errors
        # The rank is this process's, and not what an actor's environment would say.
        stand_in = read_arrays(nothing=np.zeros(1))
        with _loader.Loader(stand_in, batch_size, rank=rank, world_size=world_size) as local:
            self.batch_size, self.rank, self.world_size = batch_size, local.rank, local.world_size
        self.errors: list[SampleError] = []
        options = {
            "batch_size": batch_size,
            "threads": whole_number("threads", threads, 1, _MOST),
            "shuffle": shuffle,
            "seed": seed,
            "last": last,
            "on_error": "skip" if self._raises else on_error,
            "rank": self.rank,
            "world_size": self.world_size,
            "outputs": outputs,
            "max_consecutive_errors": max_consecutive_errors,
        }
        self._ray = need("ray", "stoker.ray")
        wanted = {"num_cpus": threads, **_ACTOR_OPTIONS, **(actor_options or {})}
        actor = self._ray.remote(**wanted)(Worker)
        self._actors = collections.deque(actor.remote(pipeline, options) for _ in range(count))
        self._asked: collections.deque[_Asked] = collections.deque()
        self._front: Computed | None = None
        self._iteration = 0
        self._open()

    def _open(self) -> None:
        try:
            described = [self._ask("describe") for _ in range(len(self._actors))]
            self._data: Description = [self._wait(each) for each in described][0]
        except BaseException:
            self.close()
            raise
        self._order: dict[str, Any] = self._data.state
        self._seek(0, 0, "chosen")

    def __iter__(self) -> Iterator[Any]:
        return _Iterator(self)

    def __len__(self) -> int:
        """The steps in a whole epoch, which all ranks share."""
        return self._data.steps

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<stoker.ray.Loader of {self._data.samples} samples on {len(self._actors)} actors>"

    def close(self) -> None:
        """Ends the actors, as dropping the loader does. Batches stay valid."""
        self._asked.clear()
        self._front = None
        while self._actors:
            actor = self._actors.pop()
            if self._ray.is_initialized():
                self._ray.kill(actor)

    @property
    def epoch(self) -> int:
        """The epoch last begun, chosen or restored."""
        return self._epoch

    @property
    def classes(self) -> list[str]:
        """The names that labels stand for, if the reader knows any."""
        return list(self._data.classes)

    def key(self, index: int) -> str:
        """The name of the sample with this `index`: its path or record key."""
        return str(self._wait(self._ask("key", index)))

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iteration's epoch. Keeps a position restored in that epoch."""
        epoch = whole_number("epoch", epoch, 0, 2**32 - 1)
        keeps = epoch == self._epoch and self._phase != "running"
        self._seek(epoch, self._position if keeps else 0, "chosen")

    def state_dict(self) -> dict[str, Any]:
        """The place after the batches delivered so far: plain JSON values, equal on all ranks."""
        state = copy.deepcopy(self._order) | {"epoch": self._epoch, "position": self._position}
        # To resume under other weights, a mix needs its draws counted up to this place.
        if "mix" in state and self._actors:
            state = self._wait(self._ask("restore", state))
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration go on from that place, at any batch size or world size."""
        self._order = self._wait(self._ask("restore", state))
        self._asked.clear()
        self._seek(self._order["epoch"], self._order["position"], "restored")

    def _ask(self, method: str, *arguments: Any) -> Any:
        if not self._actors:
            raise InvalidError("the loader is closed")
        self._actors.rotate()
        return self._actors[0].call.remote(method, *arguments)

    def _wait(self, result: Any) -> Any:
        try:
            return returned(self._ray.get(result))
        except self._ray.exceptions.RayError as error:
            raise FatalError(f"a Ray actor failed: {error}") from error

    def _has_step(self, position: int) -> bool:
        needed = self.batch_size * self.world_size if self._drops else 1
        return self._data.samples - position >= needed

    def _after(self, position: int) -> int:
        end = position + self.batch_size * self.world_size
        return end if self._has_step(end) else self._data.samples

    def _seek(self, epoch: int, position: int, phase: str) -> None:
        """Keeps the prefetched batches if they start there."""
        if self._asked and self._asked[0].place != (epoch, position):
            self._asked.clear()
        self._epoch, self._position, self._phase = epoch, position, phase
        self._front = None
        self._errors_raised = self._consecutive_errors = 0
        self._iteration += 1

    def _begin(self) -> None:
        if self._phase == "chosen" or (
            self._phase == "restored" and self._has_step(self._position)
        ):
            self._seek(self._epoch, self._position, "running")
        else:
            self._seek(self._epoch + 1, 0, "running")

    def _ask_ahead(self, count: int) -> None:
        while len(self._asked) < count:
            epoch, position = self._epoch, self._position
            if self._asked:
                epoch, position = self._asked[-1].place[0], self._after(self._asked[-1].place[1])
            if not self._has_step(position):
                epoch, position = epoch + 1, 0
            result = self._ask("batch", self._order, epoch, position)
            self._asked.append(_Asked((epoch, position), result))
        # Has Ray bring finished batches to this machine while the caller trains.
        results = [asked.result for asked in self._asked]
        self._ray.wait(results, num_returns=len(results), timeout=0, fetch_local=True)

    def _await_front(self) -> Computed:
        if self._front is None:
            self._ask_ahead(self._prefetch)
            try:
                self._front = self._wait(self._asked[0].result)
            except Exception:
                self._asked.clear()
                raise
        return self._front

    def _report(self, batch: Computed) -> None:
        run = (
            0
            if batch.fields["valid"].values.any()
            else self._consecutive_errors + len(batch.errors)
        )
        if run > self._most_errors:
            raise FatalError(
                f"more than {self._most_errors} samples in a row are bad; "
                f"the last: {batch.errors[-1]}"
            )
        if self._raises and self._errors_raised < len(batch.errors):
            self._errors_raised += 1
            raise batch.errors[self._errors_raised - 1]
        if not self._raises:
            _ray_worker.report_errors(batch.errors)
        self._errors_raised, self._consecutive_errors = 0, run
        self.errors += batch.errors
        del self.errors[:-_ERRORS_KEPT]

    def _next(self) -> Any:
        if not self._has_step(self._position):
            raise StopIteration
        batch = self._await_front()
        self._report(batch)
        names = self._outputs or batch.fields
        fields = {name: converted(batch.fields[name], self._convert) for name in names}
        value = fields if self._outputs is None else tuple(fields[name] for name in self._outputs)
        following = self._after(self._position)
        self._ask_ahead(self._prefetch + 1)
        # Ctrl-C strikes at calls, so there is none once the batch counts as delivered.
        del self._asked[0]
        self._front, self._position = None, following
        return value


class _Iterator:
    """Begins its epoch when first asked for a batch, and can go on after a SampleError."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._iteration: int | None = None
        self._ended = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self._ended:
            raise StopIteration
        if self._iteration is None:
            check_worker_share(self._loader.rank, self._loader.world_size)
            self._loader._begin()
            self._iteration = self._loader._iteration
        elif self._iteration != self._loader._iteration:
            raise InvalidError(
                "this iterator was ended by a newer one, set_epoch() or load_state_dict(); "
                "a loader has one place in its data"
            )
        try:
            return self._loader._next()
        except StopIteration:
            self._ended = True
            raise


def read(
    pipeline: Pipeline,
    *,
    shuffle: bool = False,
    seed: int = 0,
    epoch: int = 0,
    on_error: Literal["raise", "skip"] = "raise",
    batch_size: int = 64,
    threads: int = 1,
) -> Any:
    """One epoch as a ray.data.Dataset, with a row for each sample and `index` among its columns.

    It has no filler, and Ray decides the order of its rows.

    Args:
        batch_size: The samples that are computed together, which per-batch steps see.
        threads: For each task, which also claims that many CPUs.

    The other arguments are stoker.Loader's.
    """
    _check_pipeline(pipeline)
    choice("on_error", on_error, ("raise", "skip"))
    epoch = whole_number("epoch", epoch, 0, 2**32 - 1)
    ray, data = need("ray", "stoker.ray"), need("ray.data", "stoker.ray.read")
    options = {
        "batch_size": whole_number("batch_size", batch_size, 1, _MOST),
        "threads": whole_number("threads", threads, 1, _MOST),
        "shuffle": shuffle,
        "seed": seed,
        "on_error": "skip",
        "world_size": 1,
    }
    source = (uuid.uuid4().hex, pipeline, options)
    found = returned(ray.get(ray.remote(_ray_worker.describe_source).remote(source)))
    return data.range(found.steps).map_batches(
        _ray_worker.read_blocks,
        batch_size=None,
        fn_args=(source, found.state, epoch, on_error == "raise"),
        num_cpus=threads,
    )
