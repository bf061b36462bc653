"""The exceptions, and how one raised on a worker thread becomes the cause of one of them."""

from __future__ import annotations

import collections
import itertools
import os
import weakref
from typing import Any, NamedTuple


class Error(Exception):
    """Anything that Stoker reports.

    `index` and `key` are the place and the name of the sample at fault, or None. If your code
    raised, that exception is the `__cause__`.
    """

    _status = 10
    index: int | None = None
    key: str | None = None


class SampleError(Error):
    """One sample failed. The iterator that raised this can go on."""

    _status = 4


class InvalidError(Error, ValueError, TypeError):
    """An argument, pipeline or state is wrong."""

    _status = 5


class DataError(Error, OSError):
    """A data set or file cannot be read or written."""

    _status = 6


class OutOfMemoryError(Error, MemoryError):
    """There is no memory for a batch or a sample."""

    _status = 7


class UnavailableError(Error):
    """A module, package or device that is needed is missing."""

    _status = 8


class ForkedError(Error):
    """The loader was started in another process."""

    _status = 9


class FatalError(Error):
    """The loader cannot get past this batch."""


class StokerWarning(UserWarning):
    """Something noticed while opening a data set, such as files that were left out.

    Later messages, such as skipped samples, go to the logger "stoker".
    """


# Tracebacks, logs and pickles name them as users do.
for _public in (Error, *Error.__subclasses__(), StokerWarning):
    _public.__module__ = "stoker"


class MissingOperatorError(UnavailableError, AttributeError):
    """An operator's module is not installed. It is also what hasattr() expects."""


class _Cause(NamedTuple):
    serial: int
    sample: int
    text: str
    exception: BaseException


_KINDS = {kind._status: kind for kind in Error.__subclasses__()}
_CAUSES_KEPT = 2048
_CAUSES_WITH_LOCALS = 16
_serials = itertools.count()


class Causes:
    """A step's latest exceptions, which wait here while their errors wait for their batches."""

    # A plain set can be copied while other threads change it, which a WeakSet cannot.
    _all: set[weakref.ref[Causes]] = set()

    def __init__(self) -> None:
        self._kept: collections.deque[_Cause] = collections.deque(maxlen=_CAUSES_KEPT)
        self._all.add(weakref.ref(self, self._all.discard))

    def add(self, index: int, text: str, exception: BaseException) -> None:
        import traceback

        self._kept.append(_Cause(next(_serials), index, text, exception))
        if len(self._kept) > _CAUSES_WITH_LOCALS:
            # The frames hold the sample's arrays.
            traceback.clear_frames(self._kept[-_CAUSES_WITH_LOCALS - 1].exception.__traceback__)

    @classmethod
    def find(cls, index: int, message: str) -> BaseException | None:
        matches = [
            cause
            for reference in cls._all.copy()
            if (causes := reference())
            for cause in causes._kept.copy()
            if (cause.sample == index or min(cause.sample, index) < 0)
            and message.endswith(cause.text)
        ]
        return max(matches).exception if matches else None


def from_library(status: int, message: bytes, index: int, key: bytes | None) -> BaseException:
    """Called by the extension."""
    error = _KINDS.get(status, Error)(message.decode(errors="backslashreplace"))
    error.index = index if index >= 0 else None
    error.key = None if key is None else key.decode(errors="surrogateescape")
    cause = Causes.find(index, str(error))
    if isinstance(cause, KeyboardInterrupt):
        return cause
    if cause is not None:
        error.__cause__ = cause
    return error


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    """Refuses what C would silently wrap."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InvalidError(f"{name} must be a whole number, not {value!r}")
    if not lowest <= int(value) <= highest:
        raise InvalidError(f"{name} must be from {lowest} to {highest}, not {value}")
    return int(value)


def optional_count(name: str, value: Any, lowest: int = 1, highest: int = 2**31 - 1) -> int:
    """None becomes 0, for which the library chooses."""
    return 0 if value is None else whole_number(name, value, lowest, highest)


def flag(name: str, value: Any) -> bool:
    """Refuses text, as "false" from a settings file would count as true."""
    if isinstance(value, str | bytes):
        raise InvalidError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def string(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InvalidError(f"{name} must be a string, not {type(value).__name__}")
    if "\0" in value:
        raise InvalidError(f"{name} cannot hold a null character")
    return value


def file_path(name: str, value: Any) -> bytes:
    """With ~ for the home folder, as a shell would have it."""
    if not isinstance(value, str | bytes | os.PathLike):
        raise InvalidError(f"{name} must be a path, not {type(value).__name__}")
    return os.fsencode(os.path.expanduser(string(name, os.fsdecode(value))))


def choice(name: str, value: object, choices: tuple[str | None, ...]) -> int:
    if value not in choices:
        raise InvalidError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)
