"""The two kinds of step: an operator of the library, and an object that the library calls."""

from __future__ import annotations

import enum
import json
import os
import re
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._errors import Causes, Error, FatalError, InvalidError, OutOfMemoryError, SampleError
from ._fields import WrongValue, dtype_name

TRIAL_SAMPLES = 16  # Tried while opening, until one shows what the fields are.
_LONGEST_CAUSE = 500

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 200
_brief.maxlist = _brief.maxtuple = _brief.maxdict = 8


def _is_pipeline(value: object) -> bool:
    return isinstance(getattr(value, "_native", None), _native.Pipeline)


def plain(name: str, value: Any) -> Any:
    """A copy of an argument in the types that a pipeline file has."""
    if _is_pipeline(value):
        return value
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    if isinstance(value, np.dtype | type) or type(value).__name__ == "dtype":
        return dtype_name(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and np.isfinite(value).all():
        return value.tolist()
    if hasattr(value, "tolist"):
        return plain(name, value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(name, item) for key, item in value.items()}
    if isinstance(value, tuple | list | range):
        return [plain(name, item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        raise InvalidError(f"{name} must be a finite number, not {value}")
    if isinstance(value, str) and "\0" in value:
        raise InvalidError(f"{name} cannot hold a null character")
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise InvalidError(f"{name} cannot be a {type(value).__name__}")


def _encoded(arguments: Mapping[str, Any]) -> dict[str, Any]:
    def encode(value: Any) -> Any:
        if isinstance(value, str):
            return value.encode(errors="surrogateescape")
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return [encode(item) for item in value]
        if isinstance(value, list) and all(map(_is_pipeline, value)):
            return tuple(item._native for item in value)
        return json.dumps(value, default=lambda pipeline: "a pipeline")

    if _is_pipeline(arguments.get("pipelines")):
        arguments = {**arguments, "pipelines": [arguments["pipelines"]]}
    return {name: encode(value) for name, value in arguments.items() if value is not None}


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_secrets(each) for each in value[: _brief.maxlist + 1]]
    if not isinstance(value, str):
        return value
    # A bucket has no port. Elsewhere, what follows a colon is a port or a password.
    value = re.sub(r"(?is)^((?:s3|gs|hf)://)[^/]*:.*@", r"\1", value)
    value = re.sub(r"(?s)^([\w+.-]+://)[^/:\[]*:(?:[^/]*@|(?!\d+[/?#]).*@)", r"\1", value)
    return re.sub(r"(?is)^(https?://)(?:[^/]*@)?([^?]*).*", r"\1\2", value)


def show_call(name: str, *shown: str, arguments: Mapping[str, Any]) -> str:
    def show(value: Any) -> str:
        if isinstance(value, np.ndarray):
            return f"<{value.dtype} array {value.shape}>"
        if isinstance(value, list) and any(map(_is_pipeline, value)):
            return repr(value).replace("\n ", "")
        return str(getattr(value, "__qualname__", None) or _brief.repr(_without_secrets(value)))

    keywords = [f"{key}={show(value)}" for key, value in arguments.items() if value is not None]
    return f"{name}({', '.join([*shown, *keywords])})"


class Step:
    """An operator's name and arguments."""

    def __init__(self, operator: str, arguments: Mapping[str, Any]) -> None:
        self.operator = operator
        self.arguments = {
            name: plain(f"{operator}: {name}", value) for name, value in arguments.items()
        }

    def append_to(self, pipeline: _native.Pipeline) -> _native.Pipeline:
        return pipeline.append(self.operator, _encoded(self.arguments))

    def __repr__(self) -> str:
        return show_call(self.operator, arguments=self.arguments)


class Kind(enum.IntFlag):
    """As in custom.c."""

    READER = 1
    STREAM = 2
    PER_BATCH = 4
    STATEFUL = 8
    OPTIONAL = 16
    RANDOM = 32


class CustomStep(Step):
    """The extension calls set_up(), run() and blame(), and on a reader open(), and restart()
    or probe().

    What set_up() or open() returns comes back to the others, so that a step can serve several
    loaders. The collector cannot see that value, so it should not lead back to a loader.
    """

    kind = Kind(0)
    default_input: str | None = None
    default_output: str | None = None
    culprit = "the step"

    def __init__(self, operator: str, arguments: Mapping[str, Any]) -> None:
        super().__init__(operator, arguments)
        self._causes = Causes()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _causes=Causes())

    def append_to(self, pipeline: _native.Pipeline) -> _native.Pipeline:
        description = (self, self.kind, self.operator, self.default_input, self.default_output)
        return pipeline.append_custom(description, _encoded(self.arguments))

    def describe(self, exception: BaseException) -> str:
        if isinstance(exception, WrongValue):
            return f"{self.culprit} gave {exception}"
        text = f"{self.culprit} raised {type(exception).__name__}: {exception}"
        return text.removesuffix(": ")

    def blame(self, exception: BaseException, index: int) -> tuple[int, bytes]:
        """The status and text of the error for an exception; `index` is -1 outside a sample."""
        kind: type[Error] = FatalError
        cause: BaseException | None = exception
        text = self.describe(exception)
        if isinstance(exception, Error if index < 0 else FatalError):
            kind, cause, text = type(exception), exception.__cause__, str(exception)
        elif isinstance(exception, MemoryError):
            kind = OutOfMemoryError
        elif isinstance(exception, Exception):
            kind = SampleError if index >= 0 else InvalidError
        # The library would escape these, and the text must come back as it went.
        text = "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_CAUSE])
        if cause is not None:
            self._causes.add(index, text, cause)
        return kind._status, text.encode()
