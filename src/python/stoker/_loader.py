"""The loader, which runs a pipeline on the library's threads and yields batches."""

from __future__ import annotations

import functools
import itertools
import json
import math
import operator
import os
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from . import _native
from ._devices import CPU, current_device, device_options, loader_converter
from ._distributed import RANK_AUTO, check_worker_share, remote_options, with_group_rank
from ._errors import (
    InvalidError,
    SampleError,
    StokerWarning,
    choice,
    flag,
    optional_count,
    whole_number,
)
from ._fields import OWN_FIELDS, field_names
from ._frameworks import Framework, field_value
from ._hints import refusing_foreign_options
from ._pipeline import Pipeline
from ._reports import Preview, Profile, Replay, ReplayedStep
from ._runtime import POLL_MS, interruptibly, report_messages, with_data
from ._sharding import Sharder
from ._steps import Step

_INT64, LAST_EPOCH = 2**63 - 1, 2**32 - 1
_NO_DISK_CACHE = -1
_iterations = itertools.count(1)


class Loader:
    """Runs a pipeline and yields batches: dicts of arrays, with `index` and `valid` among them.

    Each iteration is the next epoch. A batch is never overwritten, and outlives the loader.

    A dense field is one array, a ragged one a list of arrays, and text a list of strings. Arrays
    are not copied. NumPy's bfloat16 needs the package ml_dtypes. Unless JAX's 64-bit mode is on,
    its 64-bit fields are narrowed, and an integer that does not fit is an error.

    `len(loader)` is the steps of an epoch, or for a stream a TypeError. An iterator begins its
    epoch at its first next(), and threads may share it. A loader has one place in its data, so a
    newer iterator, set_epoch() or load_state_dict() makes an older iterator raise. A pickled loader
    opens its data again, finds its rank anew and goes on from the same place. Waiting releases the
    GIL, and Ctrl-C always gets out of it.

    Args:
        pipeline: A reader and its steps. The data set is opened and checked at once.
        batch_size: Rows for each rank.
        shuffle: Whether each epoch has an order of its own.
        seed: Fixes the orders and all random draws.
        threads: By default this process's share of the CPUs.
        prefetch: The most batches computed ahead. By default chosen as the loader runs.
        last: A last step that is not full is smaller, is left out, or is padded with filler.
        on_error: A bad sample raises SampleError, is left out, or is replaced with filler.
        rank: This process's number, from 0. "auto" takes it and world_size from
            torch.distributed, jax.distributed, torchrun, MPI or Slurm. Under those, a loader needs
            that, or rank=0 and world_size=1 to read everything.
        world_size: How many processes share each epoch.
        framework: Whose arrays a batch has. On a GPU, "numpy" gives DeviceArrays.
        device: "cpu", "cuda" or "cuda:N": where every field lies but `index` and text.
        pin_memory: Page-locked batches on the CPU, which needs CUDA; without it, a warning.
        sharding: A jax.sharding.NamedSharding, which makes each field one global array of all
            ranks' rows. It decides rank and world_size, and pads a last step that is not full.
        outputs: Field names, which make each batch a tuple of those fields.
        max_consecutive_errors: More bad samples in a row are fatal under every policy.
        fuse: False runs every step by itself: the same results, slower, timed apart.
        seek_index: False neither makes nor uses a seek index of JPEGs: the same pixels, slower.
        seek_index_bytes: The most memory that the seek index may take.
        disk_cache_bytes: The bound of the cache of remote data; 0 turns it off. By default
            STOKER_DISK_CACHE_BYTES, or half of the free space.
        remote: The address of a `stoker serve`, in place of a pipeline.
        secret_key: The file of this client's secret key, from `stoker keygen`.
        server_key: The file of the server's public key.
        remote_timeout: Seconds of the server's silence that raise DataError. None waits for ever.

    Attributes:
        errors: The latest 10,000 bad samples' errors, in order.
    """

    @refusing_foreign_options
    def __init__(
        self,
        pipeline: Pipeline | None = None,
        batch_size: int = 1,
        *,
        shuffle: bool = False,
        seed: int = 0,
        threads: int | None = None,
        prefetch: int | None = None,
        last: Literal["partial", "drop", "pad"] = "partial",
        on_error: Literal["raise", "skip", "replace"] = "raise",
        rank: int | Literal["auto"] | None = None,
        world_size: int | None = None,
        framework: Framework | Literal["cupy"] = "numpy",
        device: str = "cpu",
        pin_memory: bool = False,
        sharding: Any = None,
        outputs: Sequence[str] | None = None,
        max_consecutive_errors: int = 1000,
        fuse: bool = True,
        seek_index: bool = True,
        seek_index_bytes: int = 2**30,
        disk_cache_bytes: int | None = None,
        remote: str | None = None,
        secret_key: str | os.PathLike[str] | None = None,
        server_key: str | os.PathLike[str] | None = None,
        remote_timeout: float | None = 60,
    ) -> None:
        if not isinstance(pipeline, Pipeline) and (pipeline is not None or remote is None):
            found = type(pipeline).__name__
            raise InvalidError(f"a loader takes a Pipeline, not a {found}; see read_python()")
        if rank is None and world_size not in (None, 1):
            raise InvalidError("world_size needs rank")
        if sharding is not None:
            if framework != "jax" or str(device) != "cpu" or remote is not None:
                raise InvalidError('sharding needs framework="jax", and no device or remote')
            if rank not in (None, "auto") or world_size is not None:
                raise InvalidError("sharding decides rank and world_size, so leave those out")
            if on_error == "skip":
                raise InvalidError('sharding needs every row, so use on_error="replace"')
            if pipeline is not None and (step := pipeline._batching_step()):
                raise InvalidError(
                    f"sharding needs one shape on all ranks, which {step} cannot give"
                )
            last = "pad" if last == "partial" else last
        self._options: dict[str, Any] = {
            "batch_size": whole_number("batch_size", batch_size, 1, _INT64),
            "seed": whole_number("seed", seed, 0, 2**64 - 1),
            "shuffle": flag("shuffle", shuffle),
            "fuse": flag("fuse", fuse),
            "seek_index": flag("seek_index", seek_index),
            "seek_index_bytes": whole_number("seek_index_bytes", seek_index_bytes, 1, _INT64),
            "disk_cache_bytes": 0
            if disk_cache_bytes is None
            else whole_number("disk_cache_bytes", disk_cache_bytes, 0, _INT64) or _NO_DISK_CACHE,
            "last": choice("last", last, ("partial", "drop", "pad")),
            "on_error": choice("on_error", on_error, ("raise", "skip", "replace")),
            "threads": optional_count("threads", threads, lowest=0),
            "prefetch": optional_count("prefetch", prefetch, lowest=0),
            "rank": RANK_AUTO if rank == "auto" else optional_count("rank", rank, lowest=0),
            "world_size": optional_count("world_size", world_size),
            "max_consecutive_errors": optional_count(
                "max_consecutive_errors", max_consecutive_errors
            ),
            **remote_options(remote, secret_key, server_key, remote_timeout),
            **device_options(device, flag("pin_memory", pin_memory), framework),
        }
        self._pipeline, self._framework, self._sharding = pipeline, framework, sharding
        self._follows_device = str(device) == "cuda"
        self._outputs = None if outputs is None else field_names("outputs", outputs)
        self._open()
        if (
            batch_size == 1
            and pipeline is not None
            and pipeline._batching_step() == "batch_by_size"
        ):
            message = "batch_size is 1, the most rows that batch_by_size may then give; raise it"
            warnings.warn(message, StokerWarning, stacklevel=2)

    def _open(self) -> None:
        self._convert = loader_converter(self._framework, self._options)
        self.errors: list[SampleError] = []
        # What a copy must do to get to this loader's place, or None once batches have moved it.
        self._moves: dict[str, Any] | None = {}
        self._sharder = None if self._sharding is None else Sharder(self._sharding)
        if self._sharder:
            self._convert, options = self._sharder, self._sharder.options(self._options)
        else:
            options = with_group_rank(self._options)
        try:
            steps = self._with_outputs()
            self._native = with_data(lambda wanted: _native.open(steps, wanted, **options))
        except InvalidError as error:
            # The last step is one that the user did not write.
            if self._pipeline is not None and self._outputs:
                added = f"step {len(self._pipeline._steps()) + 1}: select:"
                error.args = (str(error).replace(added, "outputs:", 1),)
            raise
        self._samples, self._steps, self._rank, self._world_size = self._native.sizes()
        stream = None if self._pipeline is None else self._pipeline._stream()
        if stream and self._world_size > 1:
            stream.check_ranks(self._world_size)
        self._one_shot = stream.one_shot() if stream else None
        if self._sharder:
            self._sharder.check_shapes(self._native.varying_fields())
            self._deal_consecutively(True)

    def _with_outputs(self) -> _native.Pipeline:
        """Has the library check their names, and keep no other field."""
        if self._pipeline is None:
            return _native.empty()
        kept = [name for name in dict.fromkeys(self._outputs or ()) if name not in OWN_FIELDS]
        if not kept:
            return self._pipeline._native
        select = Step("select", {"fields": kept, "name": "loader outputs"})
        return self._pipeline._with(select)._native

    def __getstate__(self) -> dict[str, Any]:
        moves = {"state": self.state_dict()} if self._moves is None else self._moves
        kept = ("_pipeline", "_options", "_framework", "_sharding", "_outputs", "_follows_device")
        return {name: getattr(self, name) for name in kept} | {"moves": moves}

    def __setstate__(self, state: dict[str, Any]) -> None:
        moves = state.pop("moves")
        vars(self).update(state)
        self._open()
        if "state" in moves:
            self.load_state_dict(moves["state"])
        if "epoch" in moves:
            self.set_epoch(moves["epoch"])

    def _choose_device(self) -> None:
        """Scripts often make their loaders first, and choose their GPU later."""
        if not self._follows_device:
            return
        index = current_device(self._framework)
        if index != self._options["device_index"]:
            self._options = self._options | {"device_index": index}
            self.__setstate__(self.__getstate__())
        self._follows_device = False

    def __iter__(self) -> Iterator[Any]:
        self._choose_device()
        # Ctrl-C can strike at any line of Python, so none runs once a batch counts as delivered.
        return map(operator.itemgetter(0), filter(self._native.take, _Offers(self)))

    def __len__(self) -> int:
        """The steps in a whole epoch, which all ranks share."""
        return _known_length(self._steps)

    def __bool__(self) -> bool:
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        data = f"{self._samples} samples" if self._samples >= 0 else "a stream"
        return f"<stoker.Loader of {data} in batches of {self.batch_size}>"

    def close(self) -> None:
        """Stops the threads, as dropping the loader does. Batches stay valid."""
        self._native.close()
        report_messages()

    @property
    def pipeline(self) -> Pipeline | None:
        """None for a remote loader."""
        return self._pipeline

    @property
    def batch_size(self) -> int:
        """Rows for each rank."""
        return int(self._options["batch_size"])

    @property
    def rank(self) -> int:
        """As given or found."""
        return self._rank

    @property
    def world_size(self) -> int:
        """As given or found."""
        return self._world_size

    @property
    def epoch(self) -> int:
        """The epoch last begun, chosen or restored."""
        return self._native.epoch()

    @property
    def classes(self) -> list[str]:
        """The names that labels stand for, if the reader knows any."""
        return self._native.classes()

    @property
    def dataset(self) -> _DataSet:
        """As on a DataLoader, for `len(loader.dataset)` and `loader.dataset.classes`."""
        return _DataSet(self)

    @property
    def sampler(self) -> _Sampler:
        """As on a DataLoader, for `loader.sampler.set_epoch(epoch)`."""
        return _Sampler(self)

    @property
    def batch_sampler(self) -> None:
        """As on a DataLoader that has none. Lightning looks for it beside `sampler`."""

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iteration's epoch. Keeps a position restored in that epoch."""
        self._native.set_epoch(whole_number("epoch", epoch, 0, LAST_EPOCH))
        self._moves = (self._moves or {}) | {"epoch": epoch}

    def _set_step(self, epoch: int, step: int) -> None:
        self._native.set_step(whole_number("epoch", epoch, 0, LAST_EPOCH), step)
        self._moves = None

    @functools.cached_property
    def _samples_in_last_step(self) -> int:
        """Of epoch 0, on all ranks together."""
        present, moves = self.state_dict(), self._moves
        self._set_step(0, len(self) - 1)
        start: int = self.state_dict()["position"]
        self.load_state_dict(present)
        self._moves = moves
        return self._samples - start

    def _deal_consecutively(self, consecutive: bool) -> None:
        """The ranks' batches, joined in the order of the ranks, are then in the epoch's order."""
        self._choose_device()
        self._native.deal_consecutively(consecutive)

    def state_dict(self) -> dict[str, Any]:
        """The place after the batches delivered so far: plain JSON values, equal on all ranks."""
        state: dict[str, Any] = json.loads(interruptibly(self._native.state))
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration go on from that place, at any batch size or world size."""
        if not isinstance(state, Mapping):
            found = type(state).__name__
            raise InvalidError(f"the state must be the dict from state_dict(), not a {found}")
        try:
            text = json.dumps(dict(state))
        except (TypeError, ValueError) as error:
            raise InvalidError(
                f"cannot load the state: it is not from state_dict(): {error}"
            ) from None
        interruptibly(lambda: self._native.load_state(text))
        self._moves = {"state": json.loads(text)}

    def batch(self, epoch: int, step: int) -> Any:
        """Any batch of a whole epoch. The loader's place stays as it is."""
        place = whole_number("epoch", epoch, 0, LAST_EPOCH), whole_number("step", step, 0, _INT64)
        return self._unpack(self._any_batch(*place, by_position=False))

    def _any_batch(self, epoch: int, place: int, *, by_position: bool) -> _native.Batch:
        self._choose_device()
        abandoned = threading.Event()

        def wait() -> _native.Batch | None:
            batch = None
            while batch is None and not abandoned.is_set():
                batch = self._native.batch(epoch, place, by_position)
            return batch

        def cancel() -> None:
            abandoned.set()
            self._native.interrupt()

        batch = interruptibly(wait, cancel)
        assert batch is not None
        return batch

    def key(self, index: int) -> str:
        """The name of the sample with this `index`: its path or record key."""
        index = whole_number("index", index, 0, _INT64)
        if self._pipeline is None:
            return interruptibly(lambda: self._native.key(index))
        return self._native.key(index)

    def explain(self) -> str:
        """The plan, with the steps that were joined, and the fields of a batch."""
        return self._native.explain()

    def profile(self) -> Profile:
        """CPU time for each stage, the time spent waiting for batches, and memory.

        Its "seek_index" has the counters that `stoker bench --help` describes.
        """
        return Profile(json.loads(self._native.profile()))

    def replay(self, index: int, *, epoch: int | None = None) -> Replay:
        """Runs the sample with this `index` step by step, as in `epoch` or the present one."""
        key, index = self.key(index), int(index)
        chosen = self.epoch if epoch is None else whole_number("epoch", epoch, 0, LAST_EPOCH)
        traces, error = interruptibly(lambda: self._native.replay(chosen, index))
        report_messages()
        steps = [
            ReplayedStep(
                name=name,
                operator=operator_name,
                parameters=json.loads(parameters),
                fields={field: field_value(field, tensor) for field, tensor in fields},
            )
            for name, operator_name, parameters, fields in traces
        ]
        return Replay(key=key, index=index, epoch=chosen, steps=steps, error=error)

    def _next(self) -> _native.Batch:
        # Python handles signals between the calls.
        while (batch := self._native.next(POLL_MS)) is None:
            report_messages()
        return batch

    def _unpack(self, batch: _native.Batch) -> Any:
        report_messages()
        fields = batch.fields()
        if self._sharder:
            self._sharder.check(fields, self.batch_size)
        if self._outputs is None:
            return {name: field_value(name, field, self._convert) for name, field in fields.items()}
        if missing := [name for name in self._outputs if name not in fields]:
            raise InvalidError(f'outputs names "{missing[0]}", but a batch has {", ".join(fields)}')
        return tuple(field_value(name, fields[name], self._convert) for name in self._outputs)

    def _preview(self, field: str | None, columns: int) -> Preview:
        batch = self._next()
        keys = [self.key(index) for index in field_value("index", batch.fields()["index"])]
        return Preview(png=self._native.preview(batch, field, columns), keys=keys)


class _Offers:
    """The coming batches, converted but not yet counted as delivered.

    It begins its epoch when first asked for a batch, since frameworks call iter() to probe.
    """

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._iteration = next(_iterations)
        self._begun = self._ended = False
        # A torch prefetcher reads a batch on a side stream and drops it, and only then makes its
        # main stream wait. So the batch is kept until the next one is asked for.
        on_gpu = loader._options["pin_memory"] or loader._options["device"] != CPU
        self._keeps_latest = on_gpu and loader._framework == "torch"
        self._latest: _native.Batch | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Any, _native.Batch, list[SampleError], list[SampleError]]:
        loader, self._latest = self._loader, None
        if self._ended:
            raise StopIteration
        if not self._begun:
            check_worker_share(loader.rank, loader.world_size)
            loader._moves = None
            if loader._one_shot:
                loader._one_shot.delivered(0)
            loader._native.begin(self._iteration)
            self._begun = True
        try:
            # Python handles signals between the calls.
            while (batch := loader._native.peek(self._iteration, POLL_MS)) is None:
                report_messages()
        except StopIteration:
            self._ended = True
            if loader._one_shot:
                loader._one_shot.delivered(math.inf)
            raise
        if loader._one_shot:
            step = loader.batch_size * loader.world_size
            last = int(field_value("index", batch.fields()["index"]).max())
            loader._one_shot.delivered((last // step + 1) * step)
        if self._keeps_latest:
            self._latest = batch
        return loader._unpack(batch), batch, batch.errors(), loader.errors


class _DataSet:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return _known_length(self._loader._samples)

    @property
    def classes(self) -> list[str]:
        return self._loader.classes


class _Sampler:
    def __init__(self, loader: Loader) -> None:
        self.set_epoch = loader.set_epoch


def _known_length(length: int) -> int:
    if length < 0:
        raise TypeError("a stream has no length")
    return length
