"""Readers over the user's own data sets and iterables."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from . import _native
from ._errors import DataError, FatalError, InvalidError, SampleError
from ._fields import (
    VARIES,
    Field,
    WrongValue,
    as_array,
    by_field,
    conform,
    field_names,
    layout_of,
    open_field,
    read_shape,
    with_shape,
)
from ._replayed import END, Replayed
from ._runtime import is_opening
from ._steps import TRIAL_SAMPLES, CustomStep, Kind, show_call
from ._wrapped import EpochGate, epoch_takers, sign_of_own_share


class _ItemReader(CustomStep):
    """Turns Python's items into fields."""

    culprit = "the data set"

    def __init__(self, dataset: Any, fields: Any, shape: Any, layout: Any, name: Any) -> None:
        super().__init__("read_python", {"name": name})
        self.dataset = dataset
        self.names = None if fields is None else field_names("fields", fields)
        self.shape, self.layout = shape, layout

    def set_up(self, setup: _native.Setup) -> None:
        setup.defer()

    def _values(self, item: Any, names: Sequence[str] | None) -> dict[str, Any]:
        if isinstance(item, tuple) and hasattr(item, "_asdict") and not self.names:
            item = item._asdict()
        if isinstance(item, Mapping):
            for name in names or ():
                if name not in item:
                    raise WrongValue(f'an item with no "{name}"')
            return {name: item[name] for name in names or item}
        several = isinstance(item, tuple) or (isinstance(item, list) and len(self.names or ()) > 1)
        values = item if several else (item,)
        if not names:
            is_picture = values and as_array("data", values[0])[0].ndim >= 2
            names = ("image" if is_picture else "data", "label")[: max(len(values), 1)]
        if len(values) != len(names):
            raise WrongValue(f"{len(values)} values for {', '.join(names)}; name them with fields=")
        return dict(zip(names, values))

    def _fields_of(self, item: Any) -> list[Field]:
        values = self._values(item, self.names)
        if not values or not all(isinstance(name, str) for name in values):
            raise WrongValue("a dict whose keys are not the names of fields")
        shapes = by_field("shape", self.shape, list(values))
        layouts = by_field("layout", self.layout, list(values))
        fields = []
        for name, value in values.items():
            array, dtype = as_array(name, value)
            field = open_field(name, dtype, array.shape, layout_of(layouts.get(name), array.shape))
            fields.append(with_shape(field, read_shape(shapes[name])) if name in shapes else field)
        return fields

    def _declare(self, setup: _native.Setup, fetch: Callable[[int], Any]) -> list[Field]:
        """From the first good item."""
        failures = []
        for index in range(TRIAL_SAMPLES):
            try:
                if (item := fetch(index)) is END:
                    break
                fields = self._fields_of(item)
            except InvalidError:
                raise
            except Exception as failure:
                failures.append(failure)
                continue
            for field in fields:
                setup.output(*field)
            return fields
        if not failures:
            raise DataError("the data set has no samples")
        raise SampleError(f"sample 0: {self.describe(failures[0])}") from failures[0]

    def _arrays(self, item: Any, fields: list[Field]) -> list[Any]:
        values = self._values(item, [field.name for field in fields])
        return [conform(field, values[field.name]) for field in fields]

    def __repr__(self) -> str:
        options = {"fields": self.names, "shape": self.shape, "layout": self.layout}
        dataset = f"<{type(self.dataset).__name__}>"
        return show_call(self.operator, dataset, arguments=options | self.arguments)


class IndexedReader(_ItemReader):
    kind = Kind.READER | Kind.STATEFUL

    def __init__(self, dataset: Any, *, thread_safe: bool, **options: Any) -> None:
        super().__init__(dataset, **options)
        self.thread_safe = thread_safe

    @staticmethod
    def accepts(dataset: Any) -> bool:
        kind = type(dataset)
        if isinstance(dataset, str | bytes | dict):
            raise InvalidError(
                f"read_python takes a data set or an iterable, not a {kind.__name__}"
            )
        # torch's IterableDataset inherits a __getitem__ that only raises.
        iterates = any(base.__name__ == "IterableDataset" for base in kind.__mro__)
        return hasattr(kind, "__len__") and hasattr(kind, "__getitem__") and not iterates

    def _in_epoch(self, epoch: int) -> contextlib.AbstractContextManager[None]:
        gate: EpochGate | None = vars(self).get("_gate")
        return gate.reading(epoch) if gate else contextlib.nullcontext()

    def open(self, setup: _native.Setup) -> object:
        if takers := epoch_takers(self.dataset):
            vars(self).setdefault("_gate", EpochGate(takers))  # One for all loaders of this step.
        with self._in_epoch(0):
            count = len(self.dataset)
            fields = self._declare(setup, lambda at: self.dataset[at] if at < count else END)
        setup.set_samples(count)
        # Data sets are written for DataLoader's processes, and many share one open file.
        return fields, count, contextlib.nullcontext() if self.thread_safe else threading.Lock()

    def run(
        self, prepared: Any, index: int, epoch: int, inputs: object, draws: object
    ) -> list[Any]:
        fields, count, lock = prepared
        with lock, self._in_epoch(epoch):
            if "_gate" in vars(self) and len(self.dataset) != count:
                raise FatalError(
                    f"set_epoch({epoch}) changed the data set's length from {count} to "
                    f"{len(self.dataset)}; make a new loader for each length"
                )
            item = self.dataset[index]
        return self._arrays(item, fields)

    def probe(self, prepared: object, index: int) -> list[Any]:
        """Nothing, as an item may be drawn at random."""
        return []

    def hash_labels(self, prepared: object, first: int, count: int) -> int:
        """The same for all, likewise."""
        return 1


class _Pass:
    """One loader's way through a stream."""

    def __init__(self, items: Replayed, fields: list[Field]) -> None:
        self.items, self.fields = items, fields
        self.begun = False


class StreamReader(_ItemReader):
    kind = Kind.READER | Kind.STREAM | Kind.STATEFUL

    def __init__(self, dataset: Any, *, same_on_all_ranks: bool, **options: Any) -> None:
        if not (isinstance(dataset, Iterable) or callable(dataset)):
            found = type(dataset).__name__
            raise InvalidError(f"read_python takes a data set or an iterable, not a {found}")
        super().__init__(dataset, **options)
        self.same_on_all_ranks = same_on_all_ranks

    def check_ranks(self, world_size: int) -> None:
        if not self.same_on_all_ranks and (sign := sign_of_own_share(self.dataset, world_size)):
            raise InvalidError(
                f"read_python: the stream uses {sign}, and if it takes its own share, sharing it "
                f"among {world_size} ranks again loses samples; give the loader world_size=1 and "
                "no rank, or if every rank's stream has all samples, give read_python "
                "same_on_all_ranks=True"
            )

    def one_shot(self) -> Replayed | None:
        """The items of an iterator, which all epochs and loaders share."""
        if not isinstance(self.dataset, Iterator):
            return None
        shared: Replayed = vars(self).setdefault("_replayed", Replayed(self.dataset))
        return shared

    def _start(self, epoch: int) -> Replayed:
        for taker in epoch_takers(self.dataset):
            taker.set_epoch(epoch)
        if shared := self.one_shot():
            return shared
        source = self.dataset if isinstance(self.dataset, Iterable) else self.dataset()
        for taker in epoch_takers(source) if source is not self.dataset else ():
            taker.set_epoch(epoch)
        return Replayed(iter(source))

    def open(self, setup: _native.Setup) -> _Pass:
        setup.set_samples(VARIES)
        items = self._start(0)
        return _Pass(items, self._declare(setup, items.item))

    def restart(self, current: _Pass, epoch: int) -> None:
        # Epoch 0 goes on with the opening's pass: an iterable that drains a queue looks like any
        # other, and a new pass would miss what the opening took.
        if current.begun or epoch > 0:
            current.items = self._start(epoch)
        current.items.take_back()

    def run(
        self, current: _Pass, index: int, epoch: int, inputs: object, draws: object
    ) -> list[Any] | None:
        current.begun |= not is_opening()
        item = current.items.item(index)
        return None if item is END else self._arrays(item, current.fields)
