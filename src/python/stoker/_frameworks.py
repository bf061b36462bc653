"""Turns the library's tensors into NumPy, torch or JAX arrays, without a copy."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ._errors import InvalidError, UnavailableError, choice
from ._native import Tensor

Framework = Literal["numpy", "torch", "jax"]
Converter = Callable[[str, Tensor], Any]


def need(package: str, purpose: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise UnavailableError(f"{purpose} needs the package {package}: {error}") from error


def numpy_dtype(name: str) -> Any:
    return need("ml_dtypes", "bfloat16 in NumPy").bfloat16 if name == "bfloat16" else name


def _view(tensor: Any, dtype: Any) -> Any:
    """Through the buffer protocol, as some versions of NumPy make DLPack's arrays read-only."""
    return np.ndarray(tensor.shape, dtype, tensor)


def to_numpy(name: str, tensor: Tensor) -> Any:
    return _view(tensor, numpy_dtype(tensor.dtype))


def narrowed(name: str, tensor: Tensor) -> Any:
    """Left to itself, JAX without its 64-bit mode would wrap large integers."""
    wide = to_numpy(name, tensor)
    narrow = wide.astype(tensor.dtype.replace("64", "32"))
    if wide.dtype.kind != "f" and not np.array_equal(wide, narrow):
        raise InvalidError(
            f'the field "{name}" holds {wide[wide != narrow].flat[0]}, which does not fit JAX\'s '
            f'{narrow.dtype}; call jax.config.update("jax_enable_x64", True)'
        )
    return narrow


def for_jax(name: str, tensor: Tensor) -> Any:
    narrows = tensor.dtype.endswith("64") and not sys.modules["jax"].config.jax_enable_x64
    return (narrowed if narrows else to_numpy)(name, tensor)


def to_jax(name: str, tensor: Tensor) -> Any:
    """Not through DLPack, whose arrays are committed to their device and then join no mesh."""
    return sys.modules["jax"].device_put(for_jax(name, tensor))


def to_torch(name: str, tensor: Tensor) -> Any:
    torch = sys.modules["torch"]
    try:
        return torch.from_dlpack(tensor)
    except RuntimeError as error:
        if tensor.dtype == "bool":
            # Older versions, such as Debian 12's, have bool but do not take it through DLPack.
            return torch.from_numpy(to_numpy(name, tensor))
        if hasattr(torch, tensor.dtype):
            raise
        raise UnavailableError(
            f'the field "{name}" is {tensor.dtype}, which torch {torch.__version__} does not have; '
            "cast it, or use a newer torch"
        ) from error


def converter(framework: str) -> Converter:
    choice("framework", framework, ("numpy", "torch", "jax"))
    if framework == "numpy":
        return to_numpy
    need(framework, f'framework="{framework}"')
    return to_torch if framework == "torch" else to_jax


def field_value(name: str, field: Tensor | list[Tensor], convert: Converter = to_numpy) -> Any:
    """An array or a string, or for a ragged field a list of them."""
    if isinstance(field, list):
        return [field_value(name, row, convert) for row in field]
    if field.dtype != "text":
        return convert(name, field)
    rows = _view(field, np.uint8)
    return _decoded(rows) if rows.ndim == 1 else [_decoded(row) for row in rows]


def _decoded(text: Any) -> str:
    return str(text, errors="surrogateescape")
