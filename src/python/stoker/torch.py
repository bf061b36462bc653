"""A torch DataLoader that runs a pipeline on Stoker's threads.

    loader = stoker.torch.DataLoader(train, batch_size=256, shuffle=True)
    model, loader = accelerator.prepare(model, loader)

Frameworks take a DataLoader apart and build their own from its pieces, so each piece works alone.
"""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from torch.utils import data

from ._errors import InvalidError, SampleError, flag, whole_number
from ._loader import Loader
from ._pipeline import Pipeline
from ._torch_data_set import DataSet, Ticket

__all__ = ["DataLoader"]

# These tune torch's worker processes, of which there are none.
_FOR_WORKERS = (
    "in_order",
    "multiprocessing_context",
    "persistent_workers",
    "pin_memory_device",
    "prefetch_factor",
    "timeout",
    "worker_init_fn",
)
_REFUSED = {
    "sampler": "shuffle=, or a step such as weighted() or subset(); ranks share the data unasked",
    "batch_sampler": "a step such as batch_by_size(), bucket_by_length() or reorder()",
    "generator": "seed=",
    "framework": "stoker.Loader for other arrays than torch's",
    "sharding": "stoker.Loader for JAX",
    "remote": "stoker.Loader for a server's batches",
}


class DataLoader(data.DataLoader):  # type: ignore[misc]
    """Yields a pipeline's batches as dicts of tensors, and shares each epoch among the ranks.

    The data set is opened, and the rank found, when they are first needed.

    torch's options for worker processes have no effect, and `sampler`, `batch_sampler` and
    `generator` are errors: use sampling steps and `seed`. `collate_fn` runs on the thread that
    iterates, so prefer steps such as pad().

    Many scripts count epochs from 0 in every run. So after a state is loaded, a number below its
    epoch that is given to `sampler.set_epoch` stands for that epoch, and later ones count on from
    there. The loader's own set_epoch() means the epoch that it names.

    Args:
        dataset: A pipeline: a reader and its steps.
        batch_size: Rows for each rank.
        shuffle: Whether each epoch has an order of its own.
        collate_fn: As in torch, it gets a list of samples, and its result is the batch.
        drop_last: Leaves out a last step that is not full.
        num_workers: The number of threads. 0 takes this process's share of the CPUs.
        group: The ranks that share the data, where a model is split across others: a process group
            or a DeviceMesh of one dimension, or a function that gives one. By default all ranks.
        options: Those of stoker.Loader, such as seed, outputs, on_error and pin_memory.
    """

    dataset: DataSet

    def __init__(
        self,
        dataset: Pipeline,
        batch_size: int = 1,
        *,
        shuffle: bool | None = False,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        drop_last: bool = False,
        num_workers: int = 0,
        group: Any = None,
        **options: Any,
    ) -> None:
        # Lightning makes a loader anew with these, to predict and for overfit_batches.
        if isinstance(getattr(options.get("batch_sampler"), "sampler", None), _Sampler):
            batch_size = options.pop("batch_sampler").batch_size
            options["last"] = "partial"
        if isinstance(options.get("sampler"), data.SequentialSampler):
            del options["sampler"]
        options = _loader_options(options, drop_last, num_workers)
        if isinstance(dataset, DataSet):
            options = dataset.options | options
            dataset, group, collate_fn = dataset.pipeline, dataset.group, dataset.collate_fn
        if not isinstance(dataset, Pipeline):
            found = type(dataset).__name__
            raise InvalidError(f"a loader takes a Pipeline, not a {found}; see read_python()")
        if group is not None and options.keys() & {"rank", "world_size"}:
            raise InvalidError("give either group, or rank and world_size")
        options["batch_size"] = whole_number("batch_size", batch_size, 1, 2**63 - 1)
        options["shuffle"] = shuffle is not None and flag("shuffle", shuffle)

        source = DataSet(dataset, options, group)
        drops = options.get("last") == "drop"
        super().__init__(
            source, batch_size, sampler=_Sampler(source), collate_fn=collate_fn, drop_last=drops
        )
        source.collate_fn = collate_fn
        tickets = data.BatchSampler(_Tickets(source), batch_size, drops)
        object.__setattr__(self, "batch_sampler", tickets)
        # Fabric's wrapper has a loader's attributes, but not its methods.
        for name in ("set_epoch", "state_dict", "load_state_dict"):
            if getattr(type(self), name) is getattr(DataLoader, name):
                object.__setattr__(self, name, getattr(source.place, name))

    def __iter__(self) -> Iterator[Any]:
        return map(self.collate_fn, self.dataset.iterate())

    def __len__(self) -> int:
        """The steps in a whole epoch, which all ranks share."""
        return len(self.dataset.loader)

    def __bool__(self) -> bool:
        return True

    @property
    def collate_fn(self) -> Callable[[Any], Any]:
        return self.dataset.collate_fn or _as_it_is

    @collate_fn.setter
    def collate_fn(self, function: Callable[[list[Any]], Any] | None) -> None:
        self.dataset.collate_fn = None if function is _as_it_is else function

    @property
    def loader(self) -> Loader:
        """What computes the batches, for `key`, `profile`, `replay` and the like."""
        return self.dataset.loader

    @property
    def classes(self) -> list[str]:
        """The names that labels stand for, if the reader knows any."""
        return self.dataset.classes

    @property
    def errors(self) -> list[SampleError]:
        """The latest 10,000 bad samples' errors, in order."""
        return self.loader.errors

    @property
    def epoch(self) -> int:
        """The epoch in progress, or else the one that the next iteration gives."""
        return self.dataset.place.epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iteration's epoch. Keeps a position restored in that epoch."""
        self.dataset.place.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The place after the batches delivered so far: plain JSON values, equal on all ranks."""
        return self.dataset.place.state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next iteration give the rest of the state's epoch."""
        self.dataset.place.load_state_dict(state_dict)


def _as_it_is(batch: Any) -> Any:
    return batch


def _loader_options(given: dict[str, Any], drop_last: bool, num_workers: int) -> dict[str, Any]:
    options = {k: v for k, v in given.items() if k not in _FOR_WORKERS and v is not None}
    for name in options:
        if name in _REFUSED:
            raise InvalidError(f"this DataLoader has no option {name}; use {_REFUSED[name]}")
        if name not in inspect.signature(Loader).parameters:
            raise TypeError(f"DataLoader() got an unexpected keyword argument '{name}'")
    if flag("drop_last", drop_last) and options.setdefault("last", "drop") != "drop":
        raise InvalidError(f'drop_last=True contradicts last="{options["last"]}"')
    if num_workers:
        options.setdefault("threads", whole_number("num_workers", num_workers, 0, 2**31 - 1))
    return options


class _Sampler(data.DistributedSampler):  # type: ignore[misc]
    """Its class tells Lightning, and Fabric's setup_dataloaders, that the data is shared out."""

    def __init__(self, source: DataSet) -> None:
        self.dataset = source
        self.set_epoch = source.set_epoch

    @property
    def rank(self) -> int:
        return self.dataset.loader.rank

    @property
    def num_replicas(self) -> int:
        return self.dataset.loader.world_size

    def __len__(self) -> int:
        return len(range(0, len(self.dataset), self.num_replicas))

    def __iter__(self) -> Iterator[int]:
        raise InvalidError('Stoker orders the samples itself; each batch has theirs in "index"')


class _Tickets:
    """In place of sample numbers: for each step, a batch of tickets for each rank in turn.

    accelerate keeps one rank's, skips some to resume, and hands the rest to the data set.
    """

    def __init__(self, source: DataSet) -> None:
        self._source, self._rows = source, source.options["batch_size"]
        self.set_epoch = source.set_epoch

    def __len__(self) -> int:
        loader = self._source.loader
        return len(loader) * loader.world_size * int(self._rows)

    def __iter__(self) -> Iterator[Ticket]:
        return itertools.chain.from_iterable(
            itertools.repeat(ticket, self._rows) for ticket in self._source.tickets()
        )
