"""A user's function, and what its parameters ask for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import InvalidError


class Function:
    """Called with the inputs, then any arrays to fill, then a Random, whatever `fn` takes."""

    def __init__(self, fn: Callable[..., Any], keywords: Mapping[str, Any], inputs: int) -> None:
        import inspect

        if not callable(fn):
            raise InvalidError(f"map takes a function, not a {type(fn).__name__}")
        self.keywords = dict(keywords)
        while isinstance(fn, functools.partial) and not fn.args:
            self.keywords = fn.keywords | self.keywords
            fn = fn.func
        self.fn, self.inputs = fn, inputs
        self.name: str = getattr(fn, "__name__", type(fn).__name__)
        try:
            parameters = dict(inspect.signature(getattr(fn, "py_func", fn)).parameters)
        except (TypeError, ValueError):  # Many functions written in C have none.
            parameters = {}
        self.names = set(parameters)
        self.takes_rng = "rng" in parameters and "rng" not in self.keywords
        self.takes_out = (
            "out" in parameters and parameters["out"].default is inspect.Parameter.empty
        )

    def arguments(self, values: tuple[Any, ...]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        *arrays, rng = values
        keywords = self.keywords | ({"rng": rng} if self.takes_rng else {})
        if self.takes_out:
            arrays, outputs = arrays[: self.inputs], arrays[self.inputs :]
            keywords["out"] = outputs[0] if len(outputs) == 1 else tuple(outputs)
        return tuple(arrays), keywords

    def check(self, outputs: int) -> None:
        """Whether a call would fit, with this many arrays to fill."""
        import inspect

        if not self.names:
            return
        arrays, keywords = self.arguments((None,) * (self.inputs + outputs + 1))
        try:
            inspect.signature(getattr(self.fn, "py_func", self.fn)).bind(*arrays, **keywords)
        except TypeError as error:
            raise InvalidError(
                f"map: {self.name} cannot be called with {self.inputs} "
                f"input{'s' * (self.inputs > 1)} and these keywords: {error}"
            ) from None

    def __call__(self, *values: Any) -> Any:
        arrays, keywords = self.arguments(values)
        return self.fn(*arrays, **keywords)
