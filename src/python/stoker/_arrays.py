"""The reader whose samples are the rows of arrays, in memory or on disk."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import threading
import zlib
from typing import Any

import numpy as np

from . import _native
from ._errors import InvalidError
from ._fields import Field, WrongValue, as_array, by_field, conform, layout_of, open_field
from ._steps import CustomStep, Kind, show_call

# A smaller array is copied once: its rows then need no GIL, and its file may be closed.
_MOST_COPIED_BYTES = 64 << 20
_LABELS = ("label", "labels", "target", "targets", "y")
_MOST_HASHED_BYTES = 256 << 10  # Of one run of labels, which may be masks on disk.


@dataclasses.dataclass
class _Column:
    field: Field
    rows: Any  # One array, or for a ragged field a list of contiguous ones, unless `by_row`.
    by_row: bool = False  # C cannot read the rows where they lie, so Python fetches each.

    def __len__(self) -> int:
        return int(self.rows.shape[0]) if hasattr(self.rows, "shape") else len(self.rows)

    def row(self, index: int) -> Any:
        return conform(self.field, self.rows[index]) if self.by_row else self.rows[index, ...]

    def run_bytes(self, first: int, count: int) -> bytes:
        count = min(count, 1 + _MOST_HASHED_BYTES // max(self.row(first).nbytes, 1))
        if isinstance(self.rows, np.ndarray):
            return self.rows[first : first + count].tobytes()
        indices = range(first, first + (1 if self.by_row else count))
        return b"\0".join(self.row(index).tobytes() for index in indices)


class _RaggedColumn(_Column):
    def row(self, index: int) -> Any:
        return self.rows[index]


class ArrayReader(CustomStep):
    kind = Kind.READER
    culprit = "the array"

    def __init__(self, arrays: dict[str, Any], layout: Any = None, name: str | None = None) -> None:
        super().__init__("read_arrays", {"name": name})
        if not arrays:
            raise InvalidError("read_arrays needs at least one array, as in read_arrays(image=...)")
        layouts = by_field("layout", layout, list(arrays))
        try:
            self.columns = [_column(key, rows, layouts.get(key)) for key, rows in arrays.items()]
        except WrongValue as error:
            raise InvalidError(f"read_arrays was given {error}") from None
        if len({len(column) for column in self.columns}) > 1:
            lengths = ", ".join(f"{key} has {len(rows)}" for key, rows in zip(arrays, self.columns))
            raise InvalidError(f"read_arrays needs as many rows in each array, but {lengths}")

    def set_up(self, setup: _native.Setup) -> None:
        for column in self.columns:
            setup.output(*column.field)

    def open(self, setup: _native.Setup) -> object:
        self.set_up(setup)
        setup.set_samples(len(self.columns[0]))
        if any(column.by_row for column in self.columns):
            return threading.Lock()  # Not every library's files can be read by two threads.
        borrowed = [
            (column.field.dtype, _table(column.rows), True)
            if isinstance(column, _RaggedColumn)
            else (column.field.dtype, column.rows, False)
            for column in self.columns
        ]
        setup.use_columns(borrowed)
        return borrowed, self.columns

    def run(self, lock: Any, index: int, epoch: int, inputs: object, draws: object) -> list[Any]:
        with lock:
            return [column.row(index) for column in self.columns]

    def probe(self, lock: Any, index: int) -> list[tuple[str, Any, bool]]:
        rows = self.run(lock, index, 0, None, None)
        return [(column.field.dtype, row[None], False) for column, row in zip(self.columns, rows)]

    def hash_labels(self, prepared: Any, first: int, count: int) -> int:
        labels = [column for column in self.columns if column.field.name in _LABELS]
        with contextlib.nullcontext() if isinstance(prepared, tuple) else prepared:
            return 1 + sum(zlib.crc32(column.run_bytes(first, count)) for column in labels)

    def __repr__(self) -> str:
        shown = [
            f"{each.field.name}=<{len(each)} rows of {each.field.dtype}>" for each in self.columns
        ]
        return show_call(self.operator, *shown, arguments=self.arguments)


def _is_lazy(values: Any) -> bool:
    """As the arrays of h5py, Zarr and Dask are, which give rows but have no memory to borrow."""
    kind = type(values)
    indexed = hasattr(kind, "__getitem__") and isinstance(getattr(values, "dtype", None), np.dtype)
    in_memory = any(hasattr(kind, name) for name in ("__array_interface__", "__dlpack__", "iloc"))
    return indexed and bool(getattr(values, "shape", ())) and not in_memory


def _copied_bytes(values: Any, *, contiguous: bool = False) -> int:
    """What it takes to make an array that C can read."""
    if not isinstance(values, np.ndarray):
        return int(math.prod(values.shape) * values.dtype.itemsize) if _is_lazy(values) else 0
    borrowed = values.dtype.isnative and (values.flags.c_contiguous or not contiguous)
    return 0 if borrowed else values.nbytes


def _column(name: str, values: Any, layout: str | None) -> _Column:
    if isinstance(values, np.ndarray) and values.dtype.kind in "OUS":
        values = values.tolist()
    listed = isinstance(values, list | tuple) and len(values) > 0
    if listed or (_is_lazy(values) and values.dtype.kind in "OUS" and values.shape[0]):
        first, dtype = as_array(name, values[0])
        if first.ndim:
            field = open_field(name, dtype, first.shape, layout_of(layout, first.shape))
            copied = sum(_copied_bytes(row, contiguous=True) for row in values) if listed else 0
            if not listed or copied > _MOST_COPIED_BYTES:
                return _Column(field, values, by_row=True)
            return _RaggedColumn(field, [np.ascontiguousarray(conform(field, v)) for v in values])
    if by_row := _copied_bytes(values) > _MOST_COPIED_BYTES:
        dtype = as_array(name, np.empty(0, values.dtype))[1]
    else:
        given = values
        values, dtype = as_array(name, given)
        if not values.ndim or isinstance(given, str | bytes):
            raise WrongValue(f'one value for "{name}", which needs a row for each sample')
    shape = tuple(values.shape[1:])
    return _Column(Field(name, dtype, shape, layout_of(layout, shape)), values, by_row)


def _table(rows: list[Any]) -> Any:
    return np.array([(row.ctypes.data, *row.shape) for row in rows], np.uint64)
