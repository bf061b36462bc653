"""Compiles a user's function with Numba, and the code that feeds it on the library's threads."""

from __future__ import annotations

import inspect
import re
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numba import types

from . import _jit_support as support
from ._errors import InvalidError
from ._fields import VARIES, Field
from ._function import Function

if TYPE_CHECKING:
    from ._map import Map, Plan


class Compiled:
    """A Map's functions for one set of input types. Python can call them as it calls those."""

    def __init__(self, step: Map, plan: Plan) -> None:
        self.name, self.fills = step.function.name, step.fills
        self.entries: dict[object, Any] = {}
        inputs = [self._input_type(field, plan.per_batch) for field in plan.inputs]
        self.measure, self.copies = None, [False] * len(inputs)
        if step.measure:
            self.measure = self._compile(step.measure, inputs, [])
        outputs = self._types_to_fill(plan, inputs) if step.fills else []
        self.function = self._compile(step.function, inputs, outputs)

    def _refusal(self, reason: str) -> InvalidError:
        return InvalidError(f"Numba cannot compile {self.name}: {reason}")

    def _element_type(self, name: str, dtype: str) -> Any:
        if dtype in ("text", "float16", "bfloat16"):
            raise self._refusal(f'"{name}" is {dtype}, which it lacks')
        return numba.from_dtype(np.dtype(dtype))

    def _input_type(self, field: Field, per_batch: bool) -> Any:
        element = self._element_type(field.name, field.dtype)
        if per_batch and VARIES in field.shape:
            raise self._refusal(f'"{field.name}" is ragged; give it one shape, or leave out jit')
        rank = len(field.shape) + per_batch
        return types.Array(element, rank, "C") if rank else element

    def _types_to_fill(self, plan: Plan, inputs: list[Any]) -> list[Any]:
        ranks = []
        if self.measure:
            for shape in self._parts(self.measure, plan):
                extents = shape if isinstance(shape, types.BaseTuple) else [shape]
                if not all(isinstance(extent, types.Integer) for extent in extents):
                    raise self._refusal(f"its shape function returns {shape}, not whole numbers")
                ranks.append(len(extents))
        for name in () if self.measure else plan.names:
            shape = plan.shapes.get(name, "same")
            like = getattr(inputs[plan.partner(name)], "ndim", 0)
            ranks.append(like if shape == "same" else len(shape) + plan.per_batch)
        return [
            types.Array(self._element_type(name, plan.dtype_to_fill(name)), rank, "C")
            for name, rank in zip(plan.names, ranks)
        ]

    def _parts(self, compiled: Any, plan: Plan) -> list[Any]:
        """The type of each output in what a function returns."""
        returned = compiled.nopython_signatures[0].return_type
        one_shape = compiled is self.measure and len(plan.names) == 1
        parts = (
            list(returned)
            if isinstance(returned, types.BaseTuple) and not one_shape
            else [returned]
        )
        if len(parts) != len(plan.names):
            raise self._refusal(f"it returns {returned} for {', '.join(plan.names)}")
        return parts

    def _compile(self, function: Function, inputs: list[Any], outputs: list[Any]) -> Any:
        """Inputs are lent as they lie, unless the function writes to them: then it gets copies."""
        caller = _caller(function, len(inputs) + len(outputs))
        lent = [
            kind.copy(readonly=True) if isinstance(kind, types.Array) else kind for kind in inputs
        ]
        try:
            compiled = numba.njit((*lent, *outputs, support.random_type), nogil=True)(caller)
            if not support.may_write_to_read_only(compiled):
                return compiled
        except Exception:  # If the fault is another, the second attempt reports it.
            pass
        self.copies = [isinstance(kind, types.Array) for kind in inputs]
        try:
            return numba.njit((*inputs, *outputs, support.random_type), nogil=True)(caller)
        except Exception as error:
            raise InvalidError(f"Numba cannot compile {function.name}: {_gist(error)}") from error

    def entry(self, plan: Plan) -> int:
        """The address of a compiled_step."""
        key = tuple(field.dtype for field in plan.outputs)
        if key not in self.entries:
            lines = [*self._fetch_inputs(plan), *(self._fill if self.fills else self._store)(plan)]
            names = vars(support) | {"function": self.function, "measure": self.measure}
            work = _define("work(call)", ["shape = shape_of(call)", *lines, "return 1"], names)
            try:
                self.entries[key] = support.guarded(numba.njit(types.int32(types.intp))(work))
            except Exception as error:
                raise self._refusal(_gist(error)) from error
        return int(self.entries[key].address)

    def _fetch_inputs(self, plan: Plan) -> list[str]:
        lines = []
        for number, field in enumerate(plan.inputs):
            rank = len(field.shape) + plan.per_batch
            ending = "[0]" if not rank else ".copy()" if self.copies[number] else ""
            lines += [
                f"data = fetch_input(call, {number})",
                f"input{number} = {_view(rank, field.dtype)}{ending}",
            ]
        return lines

    def _store(self, plan: Plan) -> list[str]:
        returned = self.function.nopython_signatures[0].return_type
        lines = [f"results = function({_listed('input', plan.inputs)}, as_random(call))"]
        for number, (field, kind) in enumerate(zip(plan.outputs, self._parts(self.function, plan))):
            self._element_type(field.name, field.dtype)
            if not isinstance(kind, types.Array | types.Number | types.Boolean):
                raise self._refusal(f'it returns {kind} for "{field.name}", not an array or number')
            result = f"results[{number}]" if isinstance(returned, types.BaseTuple) else "results"
            rank = getattr(kind, "ndim", 0)
            lines += _fetch_output(number, field, [f"{result}.shape[{n}]" for n in range(rank)])
            if not isinstance(kind, types.Array):
                lines.append(f"output{number}[0] = {result}")
            elif kind.layout == "C" or not rank:
                lines.append(f"copy_flat({result}, output{number})")
            else:
                lines += _copy_loops(result, number, rank)
        return lines

    def _fill(self, plan: Plan) -> list[str]:
        inputs, lines = _listed("input", plan.inputs), []
        if self.measure:
            lines.append(f"shapes = measure({inputs}, as_random(call))")
        for number, field in enumerate(plan.outputs):
            rank, shape = len(field.shape) + plan.per_batch, plan.shapes.get(field.name, "same")
            if self.measure:
                source = f"shapes[{number}]" if len(plan.outputs) > 1 else "shapes"
                lone = isinstance(self._parts(self.measure, plan)[number], types.Integer)
                extents = [source] if lone else [f"{source}[{axis}]" for axis in range(rank)]
            elif shape == "same":
                extents = [f"input{plan.partner(field.name)}.shape[{axis}]" for axis in range(rank)]
            else:
                extents = ["input0.shape[0]"] * plan.per_batch + [str(extent) for extent in shape]
            lines += _fetch_output(number, field, extents)
            if not rank:
                lines.append(f"scalar{number} = output{number}.reshape(())")
        outputs = [
            f"{'output' if field.shape or plan.per_batch else 'scalar'}{number}"
            for number, field in enumerate(plan.outputs)
        ]
        return [*lines, f"function({inputs}, {', '.join(outputs)}, as_random(call))"]


def _listed(prefix: str, items: list[Any]) -> str:
    return ", ".join(f"{prefix}{number}" for number in range(len(items)))


def _view(rank: int, dtype: str) -> str:
    extents = "".join(f"shape[{axis}], " for axis in range(rank)) or "1,"
    return f"carray(as_pointer(data), ({extents}), np.{'bool_' if dtype == 'bool' else dtype})"


def _fetch_output(number: int, field: Field, extents: list[str]) -> list[str]:
    return [
        *(f"shape[{axis}] = {extent}" for axis, extent in enumerate(extents)),
        f"data = fetch_output(call, {number})",
        "if not data: return 0",
        f"output{number} = {_view(len(extents), field.dtype)}",
    ]


def _copy_loops(result: str, number: int, rank: int) -> list[str]:
    """Several times faster than Numba's own assignment to a slice."""
    source, target = f"result{number}", f"output{number}"
    place = ", ".join(f"at{axis}" for axis in range(rank))
    return [
        f"{source} = {result}",
        *(f"{' ' * axis}for at{axis} in range({target}.shape[{axis}]):" for axis in range(rank)),
        f"{' ' * rank}{target}[{place}] = {source}[{place}]",
    ]


def _define(head: str, lines: list[str], names: dict[str, Any]) -> Any:
    """Numba needs real source for each number of arguments and axes."""
    exec("\n    ".join([f"def {head}:", *lines]), names)
    return names[head.partition("(")[0]]


def _frozen(value: Any) -> Any:
    """Numba takes a tuple as a constant, but not a list."""
    return tuple(map(_frozen, value)) if type(value) in (list, tuple) else value


def _caller(function: Function, arrays: int) -> Any:
    """A function of the arrays and `rng` alone, with the keywords as constants."""
    fn = function.fn
    if inspect.isfunction(fn):
        fn = numba.njit(fn)
    elif not (numba.extending.is_jitted(fn) or type(fn).__module__.startswith("numpy")):
        raise InvalidError(f"Numba cannot compile {function.name}: it is not a plain function")
    parameters = (*(f"array{number}" for number in range(arrays)), "rng")
    positional, supplied = function.arguments(parameters)
    names, arguments = {"fn": fn, "__name__": __name__}, list(positional)
    for name, value in supplied.items():
        if name in function.keywords:
            names[f"constant_{name}"] = _frozen(value)
            arguments.append(f"{name}=constant_{name}")
        elif isinstance(value, tuple):
            arguments.append(f"{name}=({', '.join(value)})")
        else:
            arguments.append(f"{name}={value}")
    body = f"return fn({', '.join(arguments)})"
    return _define(f"caller({', '.join(parameters)})", [body], names)


def _gist(error: Exception) -> str:
    """Numba's message runs to pages, which stay in the cause."""
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith("Failed in ")] or [type(error).__name__]
    gist = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
    place = re.search(r'File "([^"<]+)", line (\d+)', text)
    return f"{gist} ({place[1]}, line {place[2]})" if place else gist
