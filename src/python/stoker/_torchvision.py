"""Gives torchvision's transforms the pictures that they act on, which NumPy's arrays are not."""

from __future__ import annotations

import contextlib
import re
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._errors import InvalidError
from ._frameworks import need

_TAKE_ARRAYS = ("ToImage", "ToTensor", "ToPILImage", "Lambda")
_TAKE_PILLOW = ("ToImage", "ToTensor", "PILToTensor", "ImageClassification")
_MOVES_PIXELS = re.compile(
    "Crop|Flip|Resize|Rotation|Affine|Perspective|Pad|Elastic|Zoom|ScaleJitter|ShortestSize|Aug"
    "|ImageClassification|SemanticSegmentation"
)


def _is_torchvision(value: Any) -> bool:
    return any(base.__module__.startswith("torchvision.transforms") for base in type(value).__mro__)


def _members(transform: Any) -> list[Any]:
    """The transforms in a Compose or the like, or else the transform itself."""
    if type(transform).__name__ == "Sequential":
        inner = transform
    elif _is_torchvision(transform) and hasattr(transform, "transforms"):
        inner = transform.transforms
    else:
        return [transform]
    return [member for each in inner for member in _members(each)]


def _names(transform: Any) -> list[str]:
    return [type(member).__name__ for member in _members(transform)]


def needs_conversion(fn: Any) -> bool:
    first = next(iter(_members(fn)), None)
    return _is_torchvision(first) and type(first).__name__ not in _TAKE_ARRAYS


def moves_pixels(transform: Any) -> bool:
    return any(map(_MOVES_PIXELS.search, _names(transform)))


def transformed(transform: Any, picture: Any, layout: str) -> Any:
    """The result has the picture's layout, unless the transform itself makes a tensor of it."""
    torch = sys.modules["torch"]
    if not layout.endswith("HWC"):
        planes = picture if "C" in layout else picture[..., None, :, :]
    else:
        planes = np.moveaxis(picture, -1, -3)
    if planes.dtype == np.uint8 and planes.ndim == 3 and set(_names(transform)) & {*_TAKE_PILLOW}:
        pixels = planes[0] if len(planes) == 1 else np.moveaxis(planes, 0, -1)
        return transform(need("PIL.Image", "this transform").fromarray(pixels))
    result = transform(torch.from_numpy(np.ascontiguousarray(planes)))
    if not isinstance(result, torch.Tensor) or result.ndim != planes.ndim:
        return result
    if layout.endswith("HWC"):
        return result.movedim(-3, -1)
    return result if "C" in layout else result.squeeze(-3)


@contextlib.contextmanager
def refusing_ignored_arrays() -> Iterator[None]:
    """Stops a transform of v2 that this thread calls on arrays alone, which it would pass on."""
    v2 = sys.modules.get("torchvision.transforms.v2")
    if not v2:
        yield
        return
    torch, thread = sys.modules["torch"], threading.get_ident()

    def check(module: Any, inputs: Any) -> None:
        if threading.get_ident() != thread or not isinstance(module, v2.Transform):
            return
        values = torch.utils._pytree.tree_flatten(inputs)[0]
        pictures = (torch.Tensor, sys.modules["PIL.Image"].Image)
        # RandomApply may pass its transforms over in the few samples that are tried.
        first = next(iter(_members(module)), None)
        if (
            type(first).__module__.startswith("torchvision.")
            and type(first).__name__ not in (*_TAKE_ARRAYS, "Identity")
            and any(isinstance(value, np.ndarray) for value in values)
            and not any(isinstance(value, pictures) for value in values)
        ):
            raise InvalidError(
                f"torchvision's {type(first).__name__} does nothing to a NumPy array; give the "
                "transform itself to map() for one picture, or start it with v2.ToImage()"
            )

    with torch.nn.modules.module.register_module_forward_pre_hook(check):
        yield
