"""Readers over the user's own objects: arrays, data sets and iterables."""

from __future__ import annotations

import collections
import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import _native
from ._errors import DataError, InvalidError, SampleError
from ._fields import (
    VARIES,
    Field,
    WrongValue,
    as_array,
    by_field,
    conform,
    field_names,
    guess_layout,
    open_field,
    read_shape,
    with_shape,
)
from ._runtime import is_opening
from ._steps import TRIAL_SAMPLES, CustomStep, Kind, show_call

_END = object()


class ArrayReader(CustomStep):
    kind = Kind.READER

    def __init__(self, arrays: dict[str, Any], layout: Any = None, name: str | None = None) -> None:
        super().__init__("read_arrays", {"name": name})
        if not arrays:
            raise InvalidError("read_arrays needs at least one array, as in read_arrays(image=...)")
        layouts = by_field("layout", layout, list(arrays))
        self.fields: list[Field] = []
        self.columns: list[Any] = []
        for field_name, values in arrays.items():
            try:
                field, column = _column(field_name, values, layouts.get(field_name))
            except WrongValue as error:
                raise InvalidError(f"read_arrays was given {error}") from None
            self.fields.append(field)
            self.columns.append(column)
        if len({len(column) for column in self.columns}) > 1:
            lengths = ", ".join(f"{key} has {len(rows)}" for key, rows in zip(arrays, self.columns))
            raise InvalidError(f"read_arrays needs as many rows in each array, but {lengths}")

    def set_up(self, setup: _native.Setup) -> None:
        for field in self.fields:
            setup.output(*field)

    def open(self, setup: _native.Setup) -> object:
        self.set_up(setup)
        borrowed = [
            (field.dtype, _table(rows), True)
            if isinstance(rows, list)
            else (field.dtype, rows, False)
            for field, rows in zip(self.fields, self.columns)
        ]
        setup.use_columns(borrowed)
        setup.set_samples(len(self.columns[0]))
        return borrowed, self.columns

    def __repr__(self) -> str:
        shown = [
            f"{field.name}=<{len(rows)} rows of {field.dtype}>"
            for field, rows in zip(self.fields, self.columns)
        ]
        return show_call(self.operator, *shown, arguments=self.arguments)


def _column(name: str, values: Any, layout: str | None) -> tuple[Field, Any]:
    """One array of rows, or for a ragged field a list of contiguous arrays."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "OUS":
        values = values.tolist()
    if isinstance(values, list | tuple) and values:
        first, dtype = as_array(name, values[0])
        if first.ndim:
            field = open_field(name, dtype, first.shape, _layout(layout, first.shape))
            return field, [np.ascontiguousarray(conform(field, value)) for value in values]
    array, dtype = as_array(name, values)
    if not array.ndim or isinstance(values, str | bytes):
        raise WrongValue(f'one value for "{name}", which needs a row for each sample')
    return Field(name, dtype, array.shape[1:], _layout(layout, array.shape[1:])), array


def _layout(given: str | None, shape: Sequence[int]) -> str:
    return guess_layout(shape) if given is None else given


def _table(rows: list[Any]) -> Any:
    return np.array([(row.ctypes.data, *row.shape) for row in rows], np.uint64)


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
            field = open_field(name, dtype, array.shape, _layout(layouts.get(name), array.shape))
            fields.append(with_shape(field, read_shape(shapes[name])) if name in shapes else field)
        return fields

    def _declare(self, setup: _native.Setup, fetch: Callable[[int], Any]) -> list[Field]:
        """From the first good item."""
        failures = []
        for index in range(TRIAL_SAMPLES):
            try:
                if (item := fetch(index)) is _END:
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

    def open(self, setup: _native.Setup) -> object:
        count = len(self.dataset)
        setup.set_samples(count)
        fields = self._declare(setup, lambda index: self.dataset[index] if index < count else _END)
        # Data sets are written for DataLoader's processes, and many share one open file.
        return fields, contextlib.nullcontext() if self.thread_safe else threading.Lock()

    def run(self, prepared: Any, index: int, inputs: object, draws: object) -> list[Any]:
        fields, lock = prepared
        with lock:
            item = self.dataset[index]
        return self._arrays(item, fields)


class _Replayed:
    """An iterator that can be read only once, with the items that openings have looked at."""

    def __init__(self, source: Iterator[Any]) -> None:
        self._source = source
        self._seen: collections.deque[tuple[Any, Exception | None]] = collections.deque()
        self._lock = threading.Lock()

    def _take(self) -> tuple[Any, Exception | None]:
        try:
            return next(self._source, _END), None
        except Exception as failure:
            return None, failure

    def item(self, index: int) -> Any:
        with self._lock:
            if is_opening():
                while len(self._seen) <= index:
                    self._seen.append(self._take())
                item, failure = self._seen[index]
            else:
                item, failure = self._seen.popleft() if self._seen else self._take()
        if failure:
            raise failure
        return item


class _Pass:
    """One loader's way through a stream."""

    def __init__(self, items: _Replayed, fields: list[Field]) -> None:
        self.items, self.fields = items, fields
        self.begun = False


class StreamReader(_ItemReader):
    kind = Kind.READER | Kind.STREAM | Kind.STATEFUL

    def __init__(self, dataset: Any, **options: Any) -> None:
        if not (isinstance(dataset, Iterable) or callable(dataset)):
            found = type(dataset).__name__
            raise InvalidError(f"read_python takes a data set or an iterable, not a {found}")
        super().__init__(dataset, **options)

    def _start(self) -> _Replayed:
        if isinstance(self.dataset, Iterator):
            shared: _Replayed = vars(self).setdefault("_replayed", _Replayed(self.dataset))
            return shared
        source = self.dataset if isinstance(self.dataset, Iterable) else self.dataset()
        return _Replayed(iter(source))

    def open(self, setup: _native.Setup) -> _Pass:
        setup.set_samples(VARIES)
        items = self._start()
        return _Pass(items, self._declare(setup, items.item))

    def restart(self, current: _Pass, epoch: int) -> None:
        # Epoch 0 goes on with the opening's pass: an iterable that drains a queue looks like any
        # other, and a new pass would miss what the opening took.
        if current.begun or epoch > 0:
            current.items = self._start()

    def run(self, current: _Pass, index: int, inputs: object, draws: object) -> list[Any] | None:
        current.begun |= not is_opening()
        item = current.items.item(index)
        return None if item is _END else self._arrays(item, current.fields)
