"""What runs in Ray's processes: a loader that computes any batch it is asked for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ._errors import Error, InvalidError, SampleError
from ._frameworks import field_value, numpy_dtype
from ._loader import Loader
from ._native import Tensor
from ._pipeline import Pipeline


class Array(NamedTuple):
    """NumPy has no bfloat16 of its own, so that travels as int16."""

    dtype: str
    values: Any


class Computed(NamedTuple):
    fields: dict[str, Any]
    errors: list[SampleError]


class Description(NamedTuple):
    samples: int
    steps: int
    classes: list[str]
    state: dict[str, Any]


def _as_array(name: str, tensor: Any) -> Array:
    dtype = "int16" if tensor.dtype == "bfloat16" else tensor.dtype
    return Array(tensor.dtype, np.ndarray(tensor.shape, dtype, tensor))


def converted(field: Any, convert: Callable[[Array], Any]) -> Any:
    """A field of Computed with each of its arrays converted."""
    if isinstance(field, list):
        return [converted(row, convert) for row in field]
    return convert(field) if isinstance(field, Array) else field


def to_numpy(array: Array) -> Any:
    return array.values.view(numpy_dtype(array.dtype))


class Worker:
    def __init__(self, pipeline: Pipeline, options: dict[str, Any]) -> None:
        self._pipeline, self._options = pipeline, options
        self._checked: dict[str, Any] | None = None

    @functools.cached_property
    def _loader(self) -> Loader:
        return Loader(self._pipeline, **self._options)

    def call(self, method: str, *arguments: Any) -> Any:
        """Returns Stoker's errors, as Ray would wrap them and lose their keys."""
        try:
            return getattr(self, method)(*arguments)
        except Error as error:
            return error

    def describe(self) -> Description:
        loader = self._loader
        if loader._samples < 0:
            raise InvalidError("a stream can only be read in order, so Ray cannot share it out")
        return Description(loader._samples, len(loader), loader.classes, loader.state_dict())

    def restore(self, state: Any) -> dict[str, Any]:
        self._checked = None
        self._loader.load_state_dict(state)
        return self._loader.state_dict()

    def key(self, index: int) -> str:
        return self._loader.key(index)

    def batch(self, state: dict[str, Any], epoch: int, position: int) -> Computed:
        """The state brings the seed, and refuses a machine that has other data."""
        if state != self._checked:
            self.restore(state)
            self._checked = state
        batch = self._loader._any_batch(epoch, position, by_position=True)
        fields: dict[str, Tensor | list[Tensor]] = batch.fields()
        values = {name: field_value(name, field, _as_array) for name, field in fields.items()}
        return Computed(values, batch.errors())


def returned(result: Any) -> Any:
    """What Worker.call() gave, or its error raised."""
    if isinstance(result, Error):
        raise result
    return result


# Ray reuses its processes, and opening a large data set costs more than reading a block.
_last_worker: dict[str, Worker] = {}


def shared_worker(token: str, pipeline: Pipeline, options: dict[str, Any]) -> Worker:
    if token not in _last_worker:
        _last_worker.clear()
        _last_worker[token] = Worker(pipeline, options)
    return _last_worker[token]


def describe_source(source: tuple[str, Pipeline, dict[str, Any]]) -> Any:
    return shared_worker(*source).call("describe")


def _column(field: Any, valid: Any) -> Any:
    if not isinstance(field, list):
        return field if valid.all() else field[valid]
    column = np.empty(len(field), object)
    for row, value in enumerate(field):
        column[row] = value
    return column[valid]


def read_blocks(
    steps: dict[str, Any],
    source: tuple[str, Pipeline, dict[str, Any]],
    state: dict[str, Any],
    epoch: int,
    raises: bool,
) -> Iterator[dict[str, Any]]:
    """Turns a block of step numbers into blocks of samples, without any filler."""
    worker = shared_worker(*source)
    for step in steps["id"]:
        batch = worker.batch(state, epoch, int(step) * source[2]["batch_size"])
        if raises and batch.errors:
            raise batch.errors[0]
        report_errors(batch.errors)
        fields = {name: converted(field, to_numpy) for name, field in batch.fields.items()}
        valid = fields.pop("valid")
        if valid.any():
            yield {name: _column(field, valid) for name, field in fields.items()}


def report_errors(errors: list[SampleError]) -> None:
    import logging

    for error in errors:
        logging.getLogger("stoker").warning("%s", error)
