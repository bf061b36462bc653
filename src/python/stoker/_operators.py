"""Makes functions and methods from the operators' descriptors, when they are first asked for.

Type checkers read _operators.pyi instead, which stoker.stubs writes from the same descriptors.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Self

from . import _native
from ._descriptors import Descriptor, docstring, meaning_of_none, positional_count, python_name
from ._errors import InvalidError, MissingOperatorError, UnavailableError
from ._hints import in_place_of
from ._runtime import operators
from ._steps import Step

_known: dict[str, Descriptor] = {}


def _refresh() -> None:
    _known.update({python_name(name): operator for name, operator in operators().items()})


def _is_reader(name: str) -> bool:
    return name in _known and _known[name]["kind"] == "reader"


def _names(*, readers: bool) -> list[str]:
    _refresh()
    return [name for name in _known if _is_reader(name) == readers]


def _signature(operator: Descriptor) -> Any:
    from inspect import Parameter, Signature

    positional = positional_count(operator)
    parameters = [
        Parameter(
            python_name(parameter["name"]),
            Parameter.POSITIONAL_OR_KEYWORD if place < positional else Parameter.KEYWORD_ONLY,
            default=Parameter.empty if parameter["required"] else parameter.get("default"),
        )
        for place, parameter in enumerate(operator["parameters"])
    ]
    if operator["kind"] != "reader":
        parameters.insert(0, Parameter("self", Parameter.POSITIONAL_ONLY))
    return Signature(parameters)


def _step(operator: Descriptor, values: tuple[Any, ...], keywords: dict[str, Any]) -> Step:
    """Leaves the checking of names and values to the library, which suggests corrections."""
    names = [parameter["name"] for parameter in operator["parameters"]]
    most = positional_count(operator)
    if len(values) > most:
        allowed = f"only {', '.join(names[:most])}" if most else "nothing"
        raise InvalidError(
            f"{operator['name']} takes {allowed} without a name; its keywords are "
            f"{', '.join(map(python_name, names[most:]))}"
        )
    arguments = dict(zip(names, values))
    real_names = {python_name(name): name for name in names}
    for name, value in keywords.items():
        if real_names.get(name) in arguments:
            raise InvalidError(f"{operator['name']}: {name} is given twice")
        arguments[real_names.get(name, name)] = value
    for parameter in operator["parameters"]:
        if arguments.get(parameter["name"], ...) is None:
            arguments[parameter["name"]] = meaning_of_none(operator, parameter)
    step = Step(operator["name"], arguments)
    for parameter in operator["parameters"]:
        if parameter["type"] == "path" and parameter["name"] in step.arguments:
            step.arguments[parameter["name"]] = _expanded(step.arguments[parameter["name"]])
    return step


def _expanded(paths: Any) -> Any:
    if isinstance(paths, list):
        return list(map(_expanded, paths))
    return os.path.expanduser(paths) if isinstance(paths, str) else paths


def _check_module(name: str) -> None:
    """The library knows the operators of its own modules, installed or not."""
    try:
        _native.empty().append(name, {})
    except UnavailableError as error:
        raise MissingOperatorError(str(error).removeprefix("step 1: ")) from None
    except InvalidError:
        pass


def _find(name: str, *, reader: bool) -> Descriptor:
    owner = "module 'stoker'" if reader else "'Pipeline'"
    hint = ""
    if not name.startswith("_"):
        if name not in _known:
            _refresh()
        if name in _known and _is_reader(name) == reader:
            return _known[name]
        if name not in _known and name.isidentifier():
            _check_module(name)
        if ours := in_place_of(name):
            raise AttributeError(f"{owner} has no attribute {name!r}; use {ours}")
        import difflib

        for close in difflib.get_close_matches(name, _known, 1, 0.75):
            hint = f"; did you mean stoker.{'' if _is_reader(close) else 'Pipeline.'}{close}?"
    raise AttributeError(f"{owner} has no attribute {name!r}{hint}")


def _described(function: Any, name: str, prefix: str) -> Any:
    function.__module__, function.__name__, function.__qualname__ = "stoker", name, prefix + name
    function.__doc__, function.__signature__ = docstring(_known[name]), _signature(_known[name])
    return function


def _reader(name: str, empty: Callable[[], _Operators]) -> Any:
    operator = _find(name, reader=True)

    def function(*values: Any, **keywords: Any) -> _Operators:
        return empty()._with(_step(operator, values, keywords))

    return _described(function, name, "")


class _OperatorsType(type):
    def __getattr__(cls, name: str) -> Any:
        operator = _find(name, reader=False)

        def method(self: _Operators, /, *values: Any, **keywords: Any) -> _Operators:
            return self._with(_step(operator, values, keywords))

        setattr(_Operators, name, _described(method, name, "Pipeline."))
        return method

    def __dir__(cls) -> list[str]:
        return sorted({*super().__dir__(), *_names(readers=False)})


class _Operators(metaclass=_OperatorsType):
    """A method for each operator that is not a reader."""

    def _with(self, step: Step) -> Self:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        return getattr(type(self), name).__get__(self)

    def __dir__(self) -> list[str]:
        return dir(type(self))
