"""What stands behind stoker.torch.DataLoader: a loader that opens late, and its place."""

from __future__ import annotations

import itertools
import os
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from ._distributed import group_options
from ._errors import InvalidError, whole_number
from ._loader import LAST_EPOCH, Loader
from ._pipeline import Pipeline


def _caller(method: str) -> Any:
    """The object whose method is calling, if any. Lightning tells a loader in no other way."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    return next((f.f_locals["self"] for f in frames if f.f_code.co_qualname == method), None)


class Ticket(NamedTuple):
    """A claim to one rank's batch of one step."""

    iteration: Iteration
    step: int
    rank: int


class Place:
    """A loader that is opened for the present rank, and where its next iteration starts.

    A launcher may copy or fork this, and start its ranks, after the loader was first needed.
    """

    def __init__(self, pipeline: Pipeline, options: dict[str, Any], group: Any) -> None:
        self.pipeline, self.options, self.group = pipeline, options, group
        self._loader: Loader | None = None
        self._opened_for: object = None
        self._next_epoch = 0
        self._restored: dict[str, Any] | None = None
        # The last state that was loaded. Its seed, shuffle and draws hold for later epochs too.
        self._origin: dict[str, Any] | None = None
        self._is_running = self._is_by_ticket = False
        self._used: dict[str, Any] | None = None  # The state before a batch that was read ahead.
        # A framework's own count of epochs, until it is used, and how far the epochs are ahead.
        self._count: int | None = None
        self._lead = 0
        self._stale_count: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_loader": None, "_opened_for": None, "_is_running": False}
        if self._is_running:
            state |= {"_restored": self.state_dict(), "_next_epoch": self.epoch}
        return state

    @property
    def loader(self) -> Loader:
        options = group_options(self.options, self.group)
        # Lightning sets a launcher's variables only once it starts the other ranks.
        wanted = options, os.getpid(), os.getenv("RANK"), os.getenv("WORLD_SIZE")
        if self._loader is None or (wanted != self._opened_for and not self._is_in_progress()):
            opened = Loader(self.pipeline, framework="torch", **options)
            if self._origin:
                opened.load_state_dict(self._origin)
            self._loader, self._opened_for, self._is_running = opened, wanted, False
        return self._loader

    def _is_in_progress(self) -> bool:
        """An epoch that a script left before it started the ranks was only a look at the data."""
        return self._is_running and self._loader is not None and self._loader.world_size > 1

    @property
    def epoch(self) -> int:
        return self._next_epoch - self._is_running

    @property
    def repeats_its_steps(self) -> bool:
        return not (self._restored or (self._origin or self.options)["shuffle"])

    def set_epoch(self, epoch: int) -> None:
        self._next_epoch = whole_number("epoch", epoch, 0, LAST_EPOCH)
        if self._restored and self._restored["epoch"] != epoch:
            self._restored = None
        self._is_running, self._count = False, None

    def count_epoch(self, count: int) -> None:
        # Fabric only counts its iterations, whatever was loaded or set between them.
        if _caller("_FabricDataLoader.__iter__") is None:
            self._count = whole_number("epoch", count, 0, LAST_EPOCH)

    def state_dict(self) -> dict[str, Any]:
        if self._is_running and self._is_by_ticket:
            raise InvalidError(
                "accelerate reads a batch ahead, so a state from within its epoch would lose one; "
                "give it DataLoaderConfiguration(use_stateful_dataloader=True) and save its state, "
                "or resume with skip_first_batches()"
            )
        return self.present_state()

    def present_state(self) -> dict[str, Any]:
        if self._restored:
            return dict(self._restored)
        if self._is_running and self._loader:
            return dict(self._used or self._loader.state_dict())
        self.loader._set_step(self._next_epoch, 0)
        return self.loader.state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.loader.load_state_dict(state_dict)
        self._restored = self._origin = state = self.loader.state_dict()
        self._next_epoch, self._is_running = state["epoch"], False

    def _apply_count(self, count: int) -> None:
        """accelerate counts from 0 in every run, and counts on when a run is rolled back."""
        if self._restored:
            # Unless accelerate has run this loader, a later epoch is one that was asked for.
            lead = self._next_epoch - count
            self._lead = lead if self._is_by_ticket else max(0, lead)
        elif count == self._stale_count:
            self._lead += 1
        self.set_epoch(max(0, count + self._lead))

    def begin(self, step: int, *, by_ticket: bool) -> Iterator[Any]:
        self._is_running = False
        # Lightning begins to read a stream before it says which epoch it resumes.
        if not self._restored and (loop := _caller("_FitLoop.setup_data")):
            self.count_epoch(loop.epoch_progress.current.processed)
        loader, count = self.loader, self._count
        if count is not None:
            self._apply_count(count)
        # accelerate does not count an epoch that was empty, or that skip_first_batches() ran.
        self._stale_count = count if by_ticket and (step or self._restored) else None
        loader._deal_consecutively(by_ticket)
        if self._restored:
            loader.load_state_dict(self._restored)
        if self._restored and self._restored["position"]:
            loader.set_epoch(self._next_epoch)
        else:
            loader._set_step(self._next_epoch, step)
        self._next_epoch += 1
        self._restored = self._used = None
        self._is_running, self._is_by_ticket = True, by_ticket
        return iter(loader)

    def count_all_as_used(self) -> None:
        """For a reader that stays one batch ahead, before it takes the next."""
        assert self._loader is not None
        self._used = self._loader.state_dict()

    def end(self) -> None:
        self._is_running = False


class Iteration:
    """One epoch, which begins when its first batch is asked for: frameworks call iter() early."""

    def __init__(self, source: DataSet, rank: int = 0) -> None:
        self._source = source
        self._batches: Iterator[Any] | None = None
        self._step, self._rank = 0, rank
        self.has_begun = self.has_ended = self._is_read_ahead = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self._batches is None:
            self._batches = self._source.place.begin(0, by_ticket=False)
            # Where it knows no length, Lightning stays a batch ahead to tell which is the last.
            self._is_read_ahead = _caller("_PrefetchDataFetcher.__iter__") is not None
        if self.has_ended:
            raise StopIteration
        if self._is_read_ahead:
            self._source.place.count_all_as_used()
        try:
            batch = next(self._batches)
        except StopIteration:
            self.has_ended = True
            self._source.place.end()
            raise
        if self._source.finish:
            return self._source.finish(batch)
        return _samples(batch) if self._source.collate_fn else batch

    def redeem(self, ticket: Ticket, rows: int) -> Any:
        if rows != self._source.options["batch_size"]:
            raise InvalidError("split_batches is not supported; give each rank's own batch_size")
        if ticket.rank != self._rank or (self.has_begun and ticket.step != self._step + 1):
            loader = self._source.loader
            raise InvalidError(
                f"this loader is rank {loader.rank} of {loader.world_size}, but its batches are "
                "dealt out in another way; prepare() it with dispatch_batches off, and where the "
                "model is split across ranks give it the data-parallel group="
            )
        if not self.has_begun:
            self._batches = self._source.place.begin(ticket.step, by_ticket=True)
        self.has_begun, self._step = True, ticket.step
        return next(self)


class DataSet:
    """A map-style data set whose keys are tickets, so that skipping one computes nothing."""

    def __init__(self, pipeline: Pipeline, options: dict[str, Any], group: Any) -> None:
        self.pipeline, self.options, self.group = pipeline, options, group
        self.place = Place(pipeline, options, group)
        self.collate_fn: Callable[[list[Any]], Any] | None = None
        # Like collate_fn, but for a whole batch.
        self.finish: Callable[[Any], Any] | None = None

    @property
    def loader(self) -> Loader:
        return self.place.loader

    @property
    def classes(self) -> list[str]:
        return self.loader.classes

    def __len__(self) -> int:
        return len(self.loader.dataset)

    @property
    def total_dataset_length(self) -> int:
        """accelerate's gather_for_metrics() cuts the last step to this, modulo a full one."""
        if not self.pipeline._batching_step():
            return len(self)
        # accelerate asks before it says which epoch comes. With 0 it cuts nothing.
        is_known = self.place.repeats_its_steps and self.options.get("last", "partial") == "partial"
        return self.loader._samples_in_last_step if is_known else 0

    def __getitem__(self, index: object) -> Any:
        raise InvalidError("samples come only in batches; for one, see loader.replay(index)")

    def __getitems__(self, tickets: Sequence[Ticket]) -> Any:
        if not isinstance(tickets[0], Ticket):
            return self[tickets[0]]
        return tickets[0].iteration.redeem(tickets[0], len(tickets))

    def iterate(self) -> Iteration:
        return Iteration(self)

    def tickets(self) -> Iterator[Ticket]:
        """Once one is redeemed they last until the epoch ends, which a stream cannot foretell."""
        loader = self.loader
        iteration = Iteration(self, loader.rank)
        for step in itertools.count():
            # One step too many, so that an epoch whose steps are all skipped ends too.
            if iteration.has_ended or (not iteration.has_begun and 0 <= loader._steps < step):
                return
            for rank in range(loader.world_size):
                yield Ticket(iteration, step, rank)

    def set_epoch(self, epoch: int) -> None:
        self.place.count_epoch(epoch)

    # torchdata's StatefulDataLoader calls these.
    def state_dict(self) -> dict[str, Any]:
        return self.place.present_state()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.place.load_state_dict(state_dict)


def _samples(batch: dict[str, Any] | tuple[Any, ...]) -> list[Any]:
    if isinstance(batch, dict):
        return [dict(zip(batch, row)) for row in zip(*batch.values())]
    return list(zip(*batch))
