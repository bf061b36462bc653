"""Finds what a user's data set, or one that it wraps, knows of epochs and ranks."""

from __future__ import annotations

import contextlib
import functools
import itertools
import threading
import types
from collections.abc import Iterator, Mapping
from typing import Any

_WRAPPED = ("dataset", "datasets", "sampler", "batch_sampler")  # As in torch's wrappers.
_RANK_COUNTS = frozenset(
    ("world_size", "num_replicas", "num_ranks", "num_processes", "num_shards", "shard_count")
)
_RANK_LOOKUPS = frozenset(
    ("WORLD_SIZE", "SLURM_NTASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
    + ("get_world_size", "Get_size", "process_count", "split_by_node")
)
_DEEPEST = 4
_MOST_ITEMS = 32


def epoch_takers(dataset: Any, depth: int = 0) -> list[Any]:
    """The data set if it has set_epoch(), or else those inside it that have."""
    if callable(getattr(dataset, "set_epoch", None)):
        return [dataset]
    inner = [value for name in _WRAPPED if (value := _attributes(dataset).get(name)) is not None]
    return [
        taker
        for value in (inner if depth < _DEEPEST else ())
        for each in (value if isinstance(value, list | tuple) else [value])
        for taker in epoch_takers(each, depth + 1)
    ]


class EpochGate:
    """Tells data sets the epoch, but never while another thread is reading an item."""

    def __init__(self, takers: list[Any]) -> None:
        self._takers = takers
        self._epoch: int | None = None
        self._readers = 0
        self._idle = threading.Condition()

    @contextlib.contextmanager
    def reading(self, epoch: int) -> Iterator[None]:
        with self._idle:
            self._idle.wait_for(lambda: self._epoch == epoch or not self._readers)
            if self._epoch != epoch:
                self._epoch = None
                for taker in self._takers:
                    taker.set_epoch(epoch)
                self._epoch = epoch
            self._readers += 1
        try:
            yield
        finally:
            with self._idle:
                self._readers -= 1
                self._idle.notify_all()


def sign_of_own_share(value: Any, world_size: int, depth: int = 0) -> str | None:
    """The name by which a stream holds or looks up the number of ranks, if it does."""
    if isinstance(value, types.CodeType):
        words = {*value.co_names, *(word for word in value.co_consts if isinstance(word, str))}
        if found := words & _RANK_LOOKUPS:
            return str(min(found))
    if isinstance(value, types.FunctionType) and value.__name__ in _RANK_LOOKUPS:
        return value.__name__
    for name, part in _parts(value):
        if str(name).lower().lstrip("_") in _RANK_COUNTS and type(part) is int:
            if part == world_size:
                return str(name)
        elif depth < _DEEPEST and (sign := sign_of_own_share(part, world_size, depth + 1)):
            return sign
    return None


def _attributes(value: Any) -> Mapping[str, Any]:
    return vars(value) if hasattr(value, "__dict__") else {}


def _globals_used(code: types.CodeType, names: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    return [("", code), *((name, names[name]) for name in code.co_names if name in names)]


def _parts(value: Any) -> list[tuple[Any, Any]]:
    """What an object leads to, by name. No code of the user's runs."""
    if isinstance(value, types.ModuleType | type):
        return []
    if isinstance(value, types.CodeType):
        return [("", inner) for inner in value.co_consts if isinstance(inner, types.CodeType)]
    if isinstance(value, types.GeneratorType):
        frame = value.gi_frame
        return (
            [*frame.f_locals.items(), *_globals_used(frame.f_code, frame.f_globals)]
            if frame
            else []
        )
    if isinstance(value, types.FunctionType):
        parts = _globals_used(value.__code__, value.__globals__)
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                parts.append((name, cell.cell_contents))
        return parts
    if isinstance(value, types.MethodType):
        return [("", value.__func__), ("", value.__self__)]
    if isinstance(value, functools.partial):
        names = value.func.__code__.co_varnames if hasattr(value.func, "__code__") else ()
        return [("", value.func), *zip(names, value.args), *value.keywords.items()]
    if type(value) in (list, tuple):
        return [("", item) for item in value[:_MOST_ITEMS]]
    if type(value) is dict:
        return list(itertools.islice(value.items(), _MOST_ITEMS))
    methods = (getattr(type(value), name, None) for name in ("__iter__", "__init__", "__call__"))
    code = [("", each.__code__) for each in methods if isinstance(each, types.FunctionType)]
    return [*_attributes(value).items(), *code]
