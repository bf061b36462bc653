"""Describes the values that users' code gives, and holds later ones to that description."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._errors import InvalidError, whole_number

VARIES = -1
MOST_RANK = 7
OWN_FIELDS = ("index", "valid")  # The loader's, in every batch.
_MOST_GUESSED_CHANNELS = 4
_DTYPE_NAMES = {
    np.dtype(name): name
    for name in ("bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64")
    + ("float16", "float32", "float64")
}


class WrongValue(TypeError):
    """A value that no field, or not this field, can hold."""


class Field(NamedTuple):
    """What every sample's value has in common."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    layout: str


def dtype_name(dtype: Any) -> str:
    """From a name, or from a dtype of NumPy, JAX or torch."""
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        name = str(dtype).removeprefix("torch.")
    else:
        try:
            name = np.dtype(dtype).name
        except TypeError:
            name = repr(dtype)
    if name != "bfloat16" and name not in _DTYPE_NAMES.values():
        raise InvalidError(f"no field can have the dtype {name}")
    return name


def as_array(name: str, value: Any) -> tuple[Any, str]:
    """An array that the extension can read, and the library's name for its dtype."""
    if isinstance(value, str):
        return np.frombuffer(value.encode(errors="surrogateescape"), np.uint8), "text"
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(value, np.uint8), "uint8"
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise WrongValue(
            f'a {type(value).__name__} for "{name}" that is no array: {error}'
        ) from error
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.ndim > MOST_RANK + 1:
        raise WrongValue(f'{array.ndim} axes for "{name}", where {MOST_RANK} is the most')
    if array.dtype in _DTYPE_NAMES:
        return array, _DTYPE_NAMES[array.dtype]
    if array.dtype.name == "bfloat16":
        return array.view(np.uint16), "bfloat16"
    if isinstance(value, np.ndarray):
        found = f"an array of {array.dtype}"
    else:
        found = "None" if value is None else f"a {type(value).__name__}"
    raise WrongValue(f'{found} for "{name}", which takes an array, a number, text or bytes')


def _is_exact_as(value: Any, array: Any, dtype: str) -> bool:
    """Python's own numbers and lists have no dtype, so they may take the field's."""
    if type(value) not in (bool, int, float, list, tuple) or dtype not in _DTYPE_NAMES.values():
        return False
    with np.errstate(all="ignore"):
        return dtype.startswith("float") or np.array_equal(array.astype(dtype), array)


def conform(field: Field, value: Any, *, leading_axes: int = 0) -> Any:
    array, dtype = as_array(field.name, value)
    if dtype != field.dtype and _is_exact_as(value, array, field.dtype):
        array, dtype = array.astype(field.dtype), field.dtype
    rank = len(field.shape) + leading_axes
    if dtype != field.dtype or array.ndim != rank:
        raise WrongValue(
            f'{dtype} of rank {array.ndim} for "{field.name}", '
            f"but the first sample made that {field.dtype} of rank {rank}"
        )
    return array


def guess_layout(shape: Sequence[int]) -> str:
    if len(shape) == 3 and 0 < shape[2] <= _MOST_GUESSED_CHANNELS:
        return "HWC"
    if len(shape) == 3 and 0 < shape[0] <= _MOST_GUESSED_CHANNELS:
        return "CHW"
    return "HW" if len(shape) == 2 else ""


def layout_of(given: str | None, shape: Sequence[int]) -> str:
    return guess_layout(shape) if given is None else given


def open_field(name: str, dtype: str, shape: Sequence[int], layout: str) -> Field:
    """Any extent may vary but the channels, so that a resize makes a picture dense."""
    if layout and len(layout) != len(shape):
        raise InvalidError(f'"{name}" has {len(shape)} axes, but its layout is "{layout}"')
    axes = zip(shape, layout or "?" * len(shape))
    return Field(name, dtype, tuple(n if axis == "C" else VARIES for n, axis in axes), layout)


def read_shape(shape: Any) -> tuple[int, ...]:
    """None stands for an extent that varies."""
    extents = shape if isinstance(shape, tuple | list) else [shape]
    return tuple(
        VARIES if extent is None else whole_number("an extent of shape", extent, VARIES, 2**62)
        for extent in extents
    )


def with_shape(field: Field, shape: tuple[int, ...]) -> Field:
    if len(shape) != len(field.shape):
        raise InvalidError(
            f'"{field.name}" has {len(field.shape)} axes, but its shape is given as {shape}'
        )
    return field._replace(shape=shape)


def by_field(option: str, given: Any, names: Sequence[str]) -> dict[str, Any]:
    """An option is for the first field, unless it is a mapping from names."""
    if not isinstance(given, Mapping):
        return {} if given is None else {names[0]: given}
    for name in given:
        if name not in names:
            raise InvalidError(f'{option} names "{name}", but the fields are {", ".join(names)}')
    return dict(given)


def field_names(option: str, given: Any) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, tuple | list) else (given,)
    if not names or not all(isinstance(name, str) for name in names):
        raise InvalidError(f"{option} takes a field's name or a list of them, not {given!r}")
    return names
