"""The steps of a transform of Albumentations 2, by way of the dict that it is saved as."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ._conversion import Conversion, NoEquivalent, Settings, any_of, class_name, mask_role, uniform
from ._errors import InvalidError
from ._pipeline import Pipeline
from ._steps import Step

_NAME = "__class_fullname__"
_CONTAINERS = ("Compose", "Sequential", "OneOf", "OneOrOther")
_BORDERS = {0: "constant", 1: "edge", 2: "symmetric", 4: "reflect"}
_WARP_FILTERS = {0: "nearest", 1: "bilinear", 2: "bicubic"}
_RESIZE_FILTERS = {1: "bilinear", 2: "bicubic"}
_PLACES = {"center": (0.5, 0.5), "top_left": (0, 0), "top_right": (1, 0)}
_PLACES |= {"bottom_left": (0, 1), "bottom_right": (1, 1)}
_BOX_FORMATS = {"pascal_voc": "xyxy", "coco": "xywh", "yolo": "cxcywhn", "albumentations": "xyxyn"}
# Stoker takes these for the labels of boxes without being told.
_LABELS = "box_labels label labels classes class_labels category_id category_ids"


@dataclasses.dataclass
class _Walk(Conversion):
    name: str = ""  # Of the present step.
    floats: bool = False
    normalized: bool = False
    has_objects: bool = False  # Boxes or keypoints.
    box_filter: dict[str, float] | None = None  # For after each step that moves the picture.
    mask_fills: set[float] = dataclasses.field(default_factory=set)

    def border(self, settings: Settings) -> dict[str, Any]:
        self.mask_fills.add(settings("fill_mask"))
        if len(self.mask_fills) > 1:
            raise NoEquivalent("its fill_mask is not that of the other steps; see set_role")
        mode = settings.pick("border_mode", _BORDERS)
        if self.has_objects and mode in ("symmetric", "reflect"):
            raise NoEquivalent("its border_mode repeats boxes and keypoints; 0 and 1 convert")
        return {"padding_mode": mode, "fill": settings("fill")}

    def resampling(self, settings: Settings) -> dict[str, Any]:
        settings.require("area_for_downscale", None)
        settings.require("mask_interpolation", 0, 6)
        return {"filter": settings.pick("interpolation", _RESIZE_FILTERS), "antialias": False}

    def warping(self, settings: Settings) -> dict[str, Any]:
        settings.require("mask_interpolation", 0)
        settings.require("rotate_method", "largest_box")
        return {"filter": settings.pick("interpolation", _WARP_FILTERS), **self.border(settings)}


Rule = Callable[[_Walk, Settings], None]
_MOVING: dict[str, Rule] = {}
_OTHERS: dict[str, Rule] = {}


def _rule(table: dict[str, Rule], names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        table.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


_MOVING["HorizontalFlip"] = lambda walk, _: walk.add("flip")
_MOVING["VerticalFlip"] = lambda walk, _: walk.add("flip", axis="vertical")
_MOVING["RandomRotate90"] = lambda walk, _: walk.add("rot90", k=uniform([0, 3]))
_OTHERS["NoOp"] = lambda walk, _: None
_OTHERS["InvertImg"] = lambda walk, _: walk.add("invert")


@_rule(_MOVING, "Transpose")
def _transpose(walk: _Walk, settings: Settings) -> None:
    walk.add("flip")
    walk.add("rot90")


@_rule(_MOVING, "Resize")
def _resize(walk: _Walk, settings: Settings) -> None:
    walk.add("resize", size=(settings("height"), settings("width")), **walk.resampling(settings))


@_rule(_MOVING, "SmallestMaxSize LongestMaxSize")
def _resize_by_side(walk: _Walk, settings: Settings) -> None:
    side, fit = ("shorter", "cover") if walk.name == "SmallestMaxSize" else ("longer", "inside")
    length, size = settings("max_size"), settings("max_size_hw", None)
    if length is None and None in size:
        raise NoEquivalent("its max_size_hw has only one side")
    target = {side: any_of(length)} if length else {"size": size, "fit": fit}
    walk.add("resize", **target, rounding="nearest", **walk.resampling(settings))


@_rule(_MOVING, "RandomResizedCrop")
def _random_resized_crop(walk: _Walk, settings: Settings) -> None:
    shape = {name: settings(name) for name in ("size", "scale", "ratio")}
    walk.add("random_resized_crop", **shape, **walk.resampling(settings))


def _add_padding(walk: _Walk, settings: Settings, position: str, **extent: Any) -> None:
    across, down = settings.pick(position, _PLACES)
    walk.add("pad_image", **extent, align_x=across, align_y=down, **walk.border(settings))


@_rule(_MOVING, "PadIfNeeded")
def _pad_if_needed(walk: _Walk, settings: Settings) -> None:
    settings.require("padding", 0)
    size = [settings(name) or 1 for name in ("min_height", "min_width")]
    multiple = [settings(name) or 1 for name in ("pad_height_divisor", "pad_width_divisor")]
    extent = {"size": size, "multiple": multiple}
    _add_padding(walk, settings, "position", **{k: v for k, v in extent.items() if v != [1, 1]})


@_rule(_MOVING, "CenterCrop RandomCrop")
def _crop_of_size(walk: _Walk, settings: Settings) -> None:
    size = settings("height"), settings("width")
    if settings("pad_if_needed"):
        _add_padding(walk, settings, "pad_position", size=size)
    settings.ignore("pad_position border_mode fill fill_mask")
    if walk.name == "CenterCrop":
        walk.add("center_crop", size=size, rounding="floor")
    else:
        walk.add("random_crop", size=size)


@_rule(_MOVING, "Rotate")
def _rotate(walk: _Walk, settings: Settings) -> None:
    settings.require("crop_border", False)
    walk.add("rotate", angle=uniform(settings("limit")), **walk.warping(settings))


def _shifts(shares: Any, pixels: Any = None) -> dict[str, Any]:
    """Either kind is a range for each axis, and moves by whole pixels."""
    if pixels:
        ranges = {axis: range(int(low), int(high) + 1) for axis, (low, high) in pixels.items()}
        return {f"translate_{axis}": any_of(ranges[axis]) for axis in "xy"}
    shifts = {f"translate_{axis}": uniform(shares[axis]) for axis in "xy"}
    return shifts | {"relative": True, "rounding": "truncate"}


@_rule(_MOVING, "ShiftScaleRotate")
def _shift_scale_rotate(walk: _Walk, settings: Settings) -> None:
    shifts = _shifts({axis: settings(f"shift_limit_{axis}") for axis in "xy"})
    angle, scale = uniform(settings("rotate_limit"), -1), uniform(settings("scale_limit"), 1, 1)
    walk.add(
        "affine", angle=angle, scale_x=scale, scale_y=scale, **shifts, **walk.warping(settings)
    )


@_rule(_MOVING, "Affine")
def _affine(walk: _Walk, settings: Settings) -> None:
    settings.require("fit_output", False)
    settings.require("balanced_scale", False)
    if any(any(bounds) for bounds in settings("shear").values()):
        raise NoEquivalent("it shears, which it does in another way than Stoker's affine")
    shifts = _shifts(settings("translate_percent"), settings("translate_px"))
    scales = {f"scale_{axis}": uniform(settings("scale")[axis]) for axis in "xy"}
    scales = {"scale": scales["scale_x"]} if settings("keep_ratio") else scales
    how = walk.warping(settings)
    walk.add("affine", angle=uniform(settings("rotate"), -1), **scales, **shifts, **how)


@_rule(_OTHERS, "Normalize")
def _normalize(walk: _Walk, settings: Settings) -> None:
    settings.require("normalization", "standard")
    factor = settings("max_pixel_value") / (1 if walk.floats else 255)

    def scaled(values: Any) -> Any:
        return [*map(scaled, values)] if isinstance(values, list | tuple) else values * factor

    walk.add("normalize", mean=scaled(settings("mean")), std=scaled(settings("std")), layout="HWC")
    walk.floats = walk.normalized = True


@_rule(_OTHERS, "ToFloat")
def _to_float(walk: _Walk, settings: Settings) -> None:
    settings.require("max_value", None, 255)
    walk.add("normalize", layout="HWC")
    walk.floats = True


@_rule(_OTHERS, "ColorJitter")
def _color_jitter(walk: _Walk, settings: Settings) -> None:
    ranges = {name: settings(name) for name in ("brightness", "contrast", "saturation", "hue")}
    walk.add("color_jitter", **ranges)


@_rule(_OTHERS, "RandomBrightnessContrast")
def _brightness_contrast(walk: _Walk, settings: Settings) -> None:
    settings.require("brightness_by_max", True)
    settings.require("ensure_safe_range", False)
    gain, offset = uniform(settings("contrast_limit"), 1, 1), uniform(settings("brightness_limit"))
    walk.add("brightness_contrast", gain=gain, offset=offset)


@_rule(_OTHERS, "RandomGamma")
def _gamma(walk: _Walk, settings: Settings) -> None:
    walk.add("gamma", gamma=uniform(settings("gamma_limit"), 0.01))


@_rule(_OTHERS, "GaussianBlur")
def _gaussian_blur(walk: _Walk, settings: Settings) -> None:
    low, high = settings("blur_limit")
    if walk.normalized:
        raise NoEquivalent("it follows Normalize, and gives other values there; put it before")
    if low == 0 and high:
        raise NoEquivalent("its blur_limit has both 0 and sizes")
    sizes = [size | 1 if size else None for size in range(low, high + 1)]
    branches = []
    for size in dict.fromkeys(sizes):
        with walk.branch() as steps:
            walk.add("gaussian_blur", kernel_size=size, sigma=uniform(settings("sigma_limit")))
        branches.append(steps)
    walk.add_choice(branches, [sizes.count(size) for size in dict.fromkeys(sizes)])


@_rule(_OTHERS, "GaussNoise")
def _gaussian_noise(walk: _Walk, settings: Settings) -> None:
    settings.require("per_channel", True)
    settings.require("noise_scale_factor", 1)
    mean, sigma = uniform(settings("mean_range")), uniform(settings("std_range"))
    walk.add("gaussian_noise", mean=mean, sigma=sigma)


@_rule(_OTHERS, "ToGray")
def _to_gray(walk: _Walk, settings: Settings) -> None:
    settings.require("method", "weighted_average")
    walk.add("grayscale", num_output_channels=settings("num_output_channels"))


@_rule(_OTHERS, "Solarize")
def _solarize(walk: _Walk, settings: Settings) -> None:
    walk.add("solarize", threshold=uniform(settings("threshold_range"), 1 if walk.floats else 255))


@_rule(_OTHERS, "Posterize")
def _posterize(walk: _Walk, settings: Settings) -> None:
    if not all(isinstance(bound, int) for bound in settings("num_bits")):
        raise NoEquivalent("its num_bits differ between the channels")
    walk.add("posterize", bits=uniform(settings("num_bits")))


@_rule(_OTHERS, "Equalize")
def _equalize(walk: _Walk, settings: Settings) -> None:
    raise NoEquivalent("Stoker's equalize makes Pillow's table, which is several levels from its")


@_rule(_OTHERS, "CLAHE")
def _clahe(walk: _Walk, settings: Settings) -> None:
    if walk.floats:
        raise NoEquivalent("it follows a step that makes floats; put it before")
    grid = settings("tile_grid_size")[::-1]
    walk.add("clahe", clip_limit=uniform(settings("clip_limit")), grid_size=grid, space="lab")


@_rule(_OTHERS, "ImageCompression")
def _compression(walk: _Walk, settings: Settings) -> None:
    settings.require("compression_type", "jpeg")
    # It hands RGB to OpenCV, which takes it for BGR.
    walk.add("slice", step=-1, axis=-1)
    walk.add("jpeg", quality=uniform(settings("quality_range")))
    walk.add("slice", step=-1, axis=-1)


@_rule(_OTHERS, "ToTensorV2")
def _to_tensor(walk: _Walk, settings: Settings) -> None:
    settings.require("transpose_mask", False)
    walk.add("cast", layout="CHW")


def _branch(walk: _Walk, members: list[tuple[Any, str]], forced: bool = False) -> list[Step]:
    with walk.branch() as steps:
        for node, path in members:
            _convert(walk, node, path, forced)
    return steps


def _container(walk: _Walk, settings: Settings, name: str, path: str, p: float) -> None:
    members = [
        (node, f"{path}.transforms[{place}]") for place, node in enumerate(settings("transforms"))
    ]
    settings.ignore("is_check_shapes")
    if path != "transform":
        settings.require("bbox_params", None)
        settings.require("keypoint_params", None)
    settings.require("additional_targets", {}, None)
    if name in ("Compose", "Sequential"):
        walk.add_sometimes(_branch(walk, members), p)
    elif members:
        branches = [_branch(walk, [member], forced=True) for member in members]
        if name == "OneOf":
            walk.add_choice(branches, [node["p"] for node, _ in members], p)
        else:
            walk.add_choice(branches, [settings("p"), 1 - settings("p")])


def _refusal(walk: _Walk, name: str, path: str, cause: Exception) -> InvalidError:
    advice = (
        "Convert the steps before and after it and join them: "
        f'before.map(lambda image: {path}(image=image)["image"]).then(after)'
    )
    return walk.refusal(f"{name} ({path})", cause, advice)


def _convert(walk: _Walk, node: Mapping[str, Any], path: str, forced: bool = False) -> None:
    """A step that OneOf has chosen is forced: it runs if it has any chance at all."""
    settings = Settings(node)
    walk.name = name = str(node.get(_NAME))
    settings.ignore(f"{_NAME} p bbox_params keypoint_params")
    try:
        p = 1 if forced and (name in _CONTAINERS or settings("p")) else settings("p")
        if name in _CONTAINERS:
            _container(walk, settings, name, path, p)
        elif rule := _MOVING.get(name) or _OTHERS.get(name):
            with walk.branch() as steps:
                rule(walk, settings)
            walk.add_sometimes(steps, p)
            if name in _MOVING and walk.box_filter:
                walk.add("filter_boxes", **walk.box_filter)
        else:
            raise NoEquivalent("it runs Python code" if "." in name or name == "Lambda" else "")
        settings.check_all_read()
    except NoEquivalent as cause:
        raise _refusal(walk, name, path, cause) from None


def _check_classes(walk: _Walk, step: Any, path: str) -> None:
    """Albumentations cannot describe a Lambda, and describes a subclass by its base's settings."""
    name = type(step).__name__
    if getattr(sys.modules.get("albumentations"), name, None) is not type(step) or name == "Lambda":
        raise _refusal(walk, name, path, NoEquivalent("it runs Python code"))
    if name not in (*_CONTAINERS, *_MOVING, *_OTHERS):
        raise _refusal(walk, name, path, NoEquivalent())
    for place, member in enumerate(step.transforms if name in _CONTAINERS else ()):
        _check_classes(walk, member, f"{path}.transforms[{place}]")


def _prepare_boxes(walk: _Walk, settings: Settings) -> str:
    """Adds what comes before the steps, and returns the format that boxes end in."""
    settings.require("min_height", settings("min_width"))
    settings.require("check_each_transform", True)
    settings.ignore("clip filter_invalid_bboxes")  # Geometric steps always clip.
    if least := settings("min_visibility"):
        walk.add("set_role", field="boxes", role="boxes", min_visibility=least)
    for field in settings("label_fields") or ():
        if field not in _LABELS.split():
            walk.add("set_role", field=field, role="box_data")
    limits = {"min_size": settings("min_width"), "min_area": settings("min_area")}
    limits["max_ratio"] = settings("max_accept_ratio", None)
    walk.box_filter = limits if any(limits.values()) else None
    box_format: str = settings.pick("format", _BOX_FORMATS)
    settings.check_all_read()
    return box_format


def _check_keypoints(settings: Settings) -> None:
    settings.require("format", "xy")
    settings.require("remove_invisible", False)
    settings.ignore("label_fields angle_in_degrees check_each_transform")
    settings.check_all_read()


def _join_last_steps(walk: _Walk) -> None:
    if [step.operator for step in walk.steps[-2:]] == ["normalize", "cast"]:
        del walk.steps[-1], walk.steps[-1].arguments["layout"]


def from_albumentations(transform: Any) -> Pipeline:
    """The steps that do to a decoded picture what a transform of Albumentations 2 does.

    It also takes what albumentations.to_dict() gives, and then does not need that package. A step
    without an equivalent raises InvalidError, which shows the map() to write. Boxes enter as
    Stoker's `boxes`, in pixels as x0, y0, x1, y1, and leave in the format of `bbox_params`.

    These convert: Compose, Sequential, OneOf, OneOrOther, the flips, Transpose, RandomRotate90,
    Resize, SmallestMaxSize, LongestMaxSize, CenterCrop, RandomCrop, RandomResizedCrop, PadIfNeeded,
    RandomBrightnessContrast, RandomGamma, GaussianBlur, GaussNoise, ToGray, InvertImg, Solarize,
    Posterize, Rotate, ShiftScaleRotate, Affine without shear, ColorJitter, CLAHE, ImageCompression,
    Normalize, ToFloat and ToTensorV2.

    Resizing is OpenCV's linear or cubic, without antialiasing. A resized mask takes the pixel under
    each centre, where OpenCV's default is half a pixel off. CenterCrop pads a picture that is too
    small. Warps interpolate, and changes of hue round, as Pillow does. Among keypoints the first
    pixel's centre is 0.5, 0.5, and in Albumentations' flips and warps it is 0, 0.
    """
    walk = _Walk("from_albumentations")
    if hasattr(transform, "to_dict_private"):
        _check_classes(walk, transform, "transform")
        transform = transform.to_dict_private()
    root = transform.get("transform", transform) if isinstance(transform, Mapping) else {}
    if _NAME not in root:
        raise InvalidError(
            f"from_albumentations takes a transform or its dict, not a {class_name(transform)}"
        )
    box_format = "xyxy"
    walk.has_objects = bool(root.get("bbox_params") or root.get("keypoint_params"))
    try:
        if root.get("bbox_params"):
            box_format = _prepare_boxes(walk, Settings(root["bbox_params"]))
        if root.get("keypoint_params"):
            _check_keypoints(Settings(root["keypoint_params"]))
    except NoEquivalent as cause:
        advice = "Leave it out, and see set_role() and filter_boxes()"
        raise walk.refusal("bbox_params or keypoint_params", cause, advice) from None
    _convert(walk, root, "transform")
    _join_last_steps(walk)
    if box_format != "xyxy":
        walk.add("convert_boxes", out_fmt=box_format)
    for fill in filter(None, walk.mask_fills):
        walk.steps.insert(0, mask_role(fill))
    return walk.finish()
