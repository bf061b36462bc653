"""Walks a transform of torchvision, and follows what kind of picture each of its steps gets."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import sys
from typing import Any, Literal

from . import _from_timm, _torchvision_rules
from ._conversion import Conversion, NoEquivalent, Settings, class_name, mask_role
from ._errors import InvalidError, choice
from ._pipeline import Pipeline
from ._steps import Step

_CONTAINERS = ("Compose", "Sequential", "RandomApply", "RandomChoice", "RandomOrder")
_TAKE_PILLOW = ("ToTensor", "PILToTensor", "MaybeToTensor", "MaybePILToTensor", "ToImage")
_TAKE_TENSORS = ("ToDtype", "ConvertImageDtype", "Normalize", "ToPILImage")
_PRESETS = ("ImageClassification", "SemanticSegmentation", "ObjectDetection")
_MOST_IN_RANDOM_ORDER = 4  # Each order is a branch.


@dataclasses.dataclass
class Walk(Conversion):
    """A conversion that knows what the original's next step is given."""

    picture: Literal["pillow", "tensor", "tv_tensor"] = "pillow"
    source_is_known: bool = True
    planar: bool = False  # Stoker's picture is CHW.
    owes_scaling: bool = False  # A ToTensor waits, as a Normalize after it makes one step of both.
    floats: str | None = None  # The picture's dtype, once a step has made it one of floats.
    unscaled: Step | None = None  # A cast of integers that kept their values.
    mask_fill: float = 0
    name: str = ""  # Of the present step.

    def add(self, operator: str, **arguments: Any) -> None:
        if operator != "normalize":
            self.settle()
        self.owes_scaling = False
        self.planar |= operator == "normalize"
        super().add(operator, **arguments)

    def settle(self) -> None:
        if self.owes_scaling:
            self.add("normalize")

    def set_layout(self, planar: bool) -> None:
        self.settle()
        if planar != self.planar:
            self.add("cast", layout="CHW" if planar else "HWC")
        self.planar = planar

    def for_picture(self, by_type: Any) -> Any:
        """The entry that v2 takes for the picture from a dict by type."""
        if not isinstance(by_type, dict):
            return by_type
        home = {"pillow": "PIL.Image.Image", "tensor": "torch.Tensor"}.get(self.picture, "Image")
        return _entries(by_type).get(home, by_type.get("others"))

    def for_mask(self, by_type: Any) -> Any:
        return _entries(by_type).get("Mask") if isinstance(by_type, dict) else None

    def set_mask_fill(self, fill: float) -> None:
        if fill != self.mask_fill:
            self.settle()
            self.steps.append(mask_role(fill))
        self.mask_fill = fill

    def fill(self, settings: Settings, moves_masks: bool) -> Any:
        """The picture's. v2 pads a mask with it too, unless a dict has another."""
        given = of_mask = settings("fill")
        if isinstance(given, dict):
            of_mask = _entries(given).get("Mask", given.get("others"))
        if moves_masks:
            self.set_mask_fill(int(of_mask) if isinstance(of_mask, int | float) else 0)
        return self.for_picture(given) or 0


def _entries(by_type: dict[Any, Any]) -> dict[str, Any]:
    return {
        key.__name__
        if "tv_tensors" in key.__module__
        else f"{key.__module__}.{key.__name__}": value
        for key, value in by_type.items()
        if isinstance(key, type)
    }


def _known_name(step: Any) -> str:
    """Empty for a user's class, whose code may do anything."""
    module, name = type(step).__module__, type(step).__name__
    if isinstance(step, list | tuple):
        return "Compose"
    if module.startswith("timm.data."):
        return name if name.startswith("Maybe") else f"timm.{name}"
    ours = module.startswith("torchvision.transforms.") or module == "torch.nn.modules.container"
    return name if ours or class_name(step) == "torch.nn.modules.linear.Identity" else ""


def _members(step: Any, path: str) -> list[tuple[Any, str]]:
    if not hasattr(step, "transforms"):
        return [(member, f"{path}[{place}]") for place, member in enumerate(step)]
    return _members(step.transforms, f"{path}.transforms")


def _leaves(step: Any) -> list[str]:
    if _known_name(step) not in _CONTAINERS:
        return [_known_name(step)]
    return [name for member, _ in _members(step, "") for name in _leaves(member)]


def _settings(step: Any) -> Settings:
    # Private attributes are torch's, or are made of the public ones.
    values = getattr(step, "__dict__", {})
    settings = Settings({name: value for name, value in values.items() if name[0] != "_"})
    settings.ignore("training inplace transforms")
    return settings


def _branch(walk: Walk, members: list[tuple[Any, str]]) -> list[Step]:
    walk.settle()
    picture, planar, mask_fill = walk.picture, walk.planar, walk.mask_fill
    with walk.branch() as steps:
        for member in members:
            _convert(walk, *member)
        walk.set_layout(planar)
        walk.set_mask_fill(mask_fill)
    if walk.picture != picture:
        raise NoEquivalent("only some of its choices make a tensor")
    return steps


def _container(walk: Walk, name: str, settings: Settings, members: list[tuple[Any, str]]) -> None:
    if name == "RandomApply":
        walk.add_sometimes(_branch(walk, members), settings("p"))
    elif name == "RandomChoice":
        walk.add_choice([_branch(walk, [member]) for member in members], settings("p", None))
    elif name == "RandomOrder":
        if len(members) > _MOST_IN_RANDOM_ORDER:
            raise NoEquivalent(f"it has more than {_MOST_IN_RANDOM_ORDER} steps")
        walk.add_choice([_branch(walk, [*order]) for order in itertools.permutations(members)])
    else:
        for member in members:
            _convert(walk, *member)


def _why_unknown(step: Any) -> str:
    if _known_name(step) not in ("", "Lambda"):
        return ""
    for base in type(step).__mro__[1:]:
        ours = base.__module__.startswith(("torchvision.transforms.", "timm.data."))
        if ours and "Transform" not in base.__name__:
            return f"it is a subclass of {base.__name__}, and may do anything else"
    return "it runs Python code"


def _advice(walk: Walk, path: str) -> str:
    if walk.picture == "pillow":
        call, source = f"numpy.asarray({path}(PIL.Image.fromarray(image)))", ""
    else:
        call, source = f"{path}(torch.tensor(image))", ', the latter with source="tensor",'
    return (
        f"Convert the steps before and after it{source} and join them: "
        f"before.map(lambda image: {call}).then(after)"
    )


def _convert(walk: Walk, step: Any, path: str) -> None:
    name, settings, advice = _known_name(step), _settings(step), _advice(walk, path)
    rule = _torchvision_rules.RULES.get(name) or _from_timm.RULES.get(name)
    walk.name = type(step).__name__
    try:
        if name in _CONTAINERS:
            _container(walk, name, settings, _members(step, path))
        elif rule:
            rule(walk, settings, ".v2." in type(step).__module__)
        else:
            raise NoEquivalent(_why_unknown(step))
        settings.check_all_read()
    except NoEquivalent as cause:
        shown = getattr(step, "__qualname__", type(step).__name__)
        raise walk.refusal(f"{shown} ({path})", cause, advice) from None


def walk_through(converter: str, transform: Any, source: str | None) -> Walk:
    if isinstance(transform, functools.partial) and _is_preset(transform.func):
        transform = transform()
    if not callable(transform) and not isinstance(transform, list | tuple):
        raise InvalidError(f"{converter} takes a transform, not a {type(transform).__name__}")
    telling = (*_TAKE_PILLOW, *_PRESETS, *_TAKE_TENSORS)
    first = next((name for name in _leaves(transform) if name in telling), None)
    # That of v2 also takes Pillow's pictures, so any other step tells better.
    first = first or next((name for name in _leaves(transform) if name == "RandomErasing"), None)
    tensors = source == "tensor" if source else first in (*_TAKE_TENSORS, "RandomErasing")
    walk = Walk(converter, picture="tensor" if tensors else "pillow")
    walk.source_is_known = bool(source) or first not in (None, "ToImage", *_PRESETS)
    _convert(walk, transform, "transform")
    if walk.picture != "pillow":
        walk.set_layout(planar=True)
    return walk


def _is_preset(kind: Any) -> bool:
    presets = sys.modules.get("torchvision.transforms._presets")
    return any(kind is getattr(presets, name, None) for name in _PRESETS)


def from_torchvision(
    transform: Any, *, source: Literal["pillow", "tensor"] | None = None
) -> Pipeline:
    """The steps that do to a decoded picture what a transform of torchvision, v1 or v2, does.

    It also takes a list of transforms, the `transforms()` of pretrained weights, and what timm's
    create_transform() gives. A step without an equivalent raises InvalidError, which shows the
    map() to write.

    torchvision treats Pillow images and tensors differently: `antialias=False` holds only on
    tensors, and v2 rounds them otherwise when it resizes. Warps interpolate, and changes of hue
    round, as in its code for Pillow.

    Args:
        source: What the transform was given. By default its steps tell, or else it is "pillow".
    """
    choice("source", source, (None, "pillow", "tensor"))
    return walk_through("from_torchvision", transform, source).finish()
