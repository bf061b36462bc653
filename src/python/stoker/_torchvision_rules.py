"""What each of torchvision's transforms becomes."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._conversion import NoEquivalent, Settings, any_of, uniform
from ._fields import dtype_name

if TYPE_CHECKING:
    from ._from_torchvision import Walk

# The last argument says whether the transform is of v2.
Rule = Callable[["Walk", Settings, bool], None]
RULES: dict[str, Rule] = {}

_FILTERS: dict[str | int, str] = {
    name: name for name in ("nearest", "bilinear", "bicubic", "lanczos")
}
_FILTERS["nearest-exact"] = "nearest"
# v2 keeps Pillow's constants as they were given.
_FILTERS |= {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}


def _rule(names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def _plain(name: str, operator: str, copied: str = "", **fixed: Any) -> None:
    """For a step whose settings are ours, under the same names or as "theirs:ours"."""

    def rule(walk: Walk, settings: Settings, v2: bool) -> None:
        pairs = [word.split(":") for word in copied.split()]
        walk.add(operator, **{pair[-1]: settings(pair[0]) for pair in pairs}, **fixed)

    RULES[name] = rule


_plain("CenterCrop", "center_crop", "size")
_plain("RandomHorizontalFlip", "flip", "p")
_plain("RandomVerticalFlip", "flip", "p", axis="vertical")
_plain("RandomInvert", "invert", "p")
_plain("RandomPosterize", "posterize", "bits p")
_plain("RandomSolarize", "solarize", "threshold p")
_plain("RandomAdjustSharpness", "sharpen", "sharpness_factor:factor p")
_plain("RandomAutocontrast", "autocontrast", "p")
_plain("RandomEqualize", "equalize", "p")
_plain("Grayscale", "grayscale", "num_output_channels")
_plain("GaussianNoise", "gaussian_noise", "mean sigma clip")
_plain("RGB", "convert_color", to="rgb")
_plain(
    "RandomIoUCrop",
    "random_iou_crop",
    "min_scale max_scale min_aspect_ratio max_aspect_ratio options:sampler_options trials",
)


@_rule("Identity ToPureTensor ClampBoundingBoxes")
def _nothing(walk: Walk, settings: Settings, v2: bool) -> None:
    """Every geometric step of Stoker clamps boxes."""
    settings.require("clamping_mode", "auto", "soft", "hard")


@_rule("Normalize")
def _normalize(walk: Walk, settings: Settings, v2: bool) -> None:
    mean, std = settings("mean"), settings("std")
    if walk.unscaled and walk.steps[-1:] == [walk.unscaled]:
        # The mean is in levels, and normalize takes it as a share of white.
        walk.steps.pop()
        mean, std = (np.divide(values, 255).tolist() for values in (mean, std))
    walk.add("normalize", mean=mean, std=std, dtype=walk.floats)
    walk.floats = walk.floats or "float32"


@_rule("ToTensor MaybeToTensor")
def _to_tensor(walk: Walk, settings: Settings, v2: bool) -> None:
    if walk.picture == "pillow":
        walk.picture, walk.owes_scaling, walk.floats = "tensor", True, "float32"


@_rule("PILToTensor MaybePILToTensor ToImage")
def _to_uint8_tensor(walk: Walk, settings: Settings, v2: bool) -> None:
    walk.picture = "tv_tensor" if walk.name == "ToImage" else "tensor"


@_rule("ToPILImage")
def _to_pillow(walk: Walk, settings: Settings, v2: bool) -> None:
    settings.require("mode", None)
    if walk.planar or walk.owes_scaling:
        walk.add("cast", dtype="uint8", scale=True, layout="HWC")
    walk.picture, walk.planar, walk.floats = "pillow", False, None


@_rule("ToDtype ConvertImageDtype")
def _to_dtype(walk: Walk, settings: Settings, v2: bool) -> None:
    given, scale = settings("dtype"), settings("scale", True)
    dtype = walk.for_picture(given)
    if dtype is not None and walk.picture != "pillow":
        if scale and dtype_name(dtype) == "float32":
            walk.owes_scaling = True
        else:
            walk.add("cast", dtype=dtype, scale=scale)
            if not scale and not walk.floats:
                walk.unscaled = walk.steps[-1]
        walk.floats = dtype_name(dtype) if "float" in dtype_name(dtype) else None
    if (of_mask := walk.for_mask(given)) is not None:
        owed, walk.owes_scaling = walk.owes_scaling, False
        walk.add("cast", input="mask", dtype=of_mask)
        walk.owes_scaling = owed


def _resampling(walk: Walk, settings: Settings, v2: bool) -> dict[str, Any]:
    """Pillow always antialiases, and the nearest pixel of a tensor is another than Pillow's."""
    mode, antialias = settings("interpolation"), settings("antialias", True)
    chosen = {"filter": settings.pick("interpolation", _FILTERS)}
    if chosen["filter"] == "nearest":
        if walk.picture != "pillow" and getattr(mode, "value", mode) in ("nearest", 0):
            raise NoEquivalent("on tensors NEAREST is half a pixel off; NEAREST_EXACT converts")
    elif not antialias and walk.picture != "pillow":
        chosen["antialias"] = False
    elif not antialias and not walk.source_is_known:
        raise NoEquivalent(
            'antialias=False holds only for tensors, so say source="tensor" or source="pillow"'
        )
    elif chosen["filter"] != "lanczos" and v2 and walk.picture != "pillow" and not walk.floats:
        chosen["filter"] += "_torch"
    return chosen


def _add_resize(
    walk: Walk, settings: Settings, v2: bool, size: Any, longer: int | None = None
) -> None:
    sides = [size] if size is None or isinstance(size, int) else list(size)
    target = {"size": sides} if len(sides) == 2 else {"shorter": sides[0]}
    walk.add("resize", **target, longer=longer, **_resampling(walk, settings, v2))


@_rule("Resize")
def _resize(walk: Walk, settings: Settings, v2: bool) -> None:
    _add_resize(walk, settings, v2, settings("size"), settings("max_size"))


@_rule("RandomResize")
def _random_resize(walk: Walk, settings: Settings, v2: bool) -> None:
    shorter = uniform([settings("min_size"), settings("max_size") - 1])
    walk.add("resize", shorter=shorter, **_resampling(walk, settings, v2))


@_rule("RandomShortestSize")
def _random_shortest_size(walk: Walk, settings: Settings, v2: bool) -> None:
    sides = {"shorter": any_of(settings("min_size")), "longer": settings("max_size")}
    walk.add("resize", **sides, rounding="floor", **_resampling(walk, settings, v2))


@_rule("ScaleJitter")
def _scale_jitter(walk: Walk, settings: Settings, v2: bool) -> None:
    size, scale = settings("target_size")[::-1], uniform(settings("scale_range"))
    how = _resampling(walk, settings, v2)
    walk.add("resize", size=size, fit="inside", scale=scale, rounding="floor", **how)


@_rule("RandomResizedCrop")
def _random_resized_crop(walk: Walk, settings: Settings, v2: bool) -> None:
    shape = {name: settings(name) for name in ("size", "scale", "ratio")}
    walk.add("random_resized_crop", **shape, **_resampling(walk, settings, v2))


@_rule("ImageClassification SemanticSegmentation ObjectDetection")
def _preset(walk: Walk, settings: Settings, v2: bool) -> None:
    if size := settings("resize_size", None):
        _add_resize(walk, settings, v2, size)
    settings.ignore("interpolation antialias")
    if size := settings("crop_size", None):
        walk.add("center_crop", size=size[0] if len(size) == 1 else size)
    walk.add("normalize", mean=settings("mean", None), std=settings("std", None))
    walk.picture, walk.floats = "tensor", "float32"


def _border(walk: Walk, settings: Settings, v2: bool) -> dict[str, Any]:
    return {"fill": walk.fill(settings, v2), "padding_mode": settings("padding_mode")}


@_rule("Pad")
def _pad(walk: Walk, settings: Settings, v2: bool) -> None:
    walk.add("pad_image", padding=settings("padding"), **_border(walk, settings, v2))


@_rule("RandomCrop")
def _random_crop(walk: Walk, settings: Settings, v2: bool) -> None:
    padding = settings("padding")
    if v2 and padding:
        left, right, top, bottom = padding
        padding = left if len(set(padding)) == 1 else [left, top, right, bottom]
    if not padding and not settings("pad_if_needed"):
        settings.ignore("fill padding_mode")
        walk.add("random_crop", size=settings("size"))
        return
    where = {"padding": padding, "pad_if_needed": settings("pad_if_needed")}
    walk.add("random_crop", size=settings("size"), **where, **_border(walk, settings, v2))


@_rule("RandomZoomOut")
def _random_zoom_out(walk: Walk, settings: Settings, v2: bool) -> None:
    fill = walk.fill(settings, v2)
    walk.add("random_zoom_out", side_range=settings("side_range"), fill=fill, p=settings("p"))


def _warping(walk: Walk, settings: Settings, moves_masks: bool = False) -> dict[str, Any]:
    fill = walk.fill(settings, moves_masks)
    return {"filter": settings.pick("interpolation", _FILTERS), "fill": fill}


@_rule("RandomRotation")
def _random_rotation(walk: Walk, settings: Settings, v2: bool) -> None:
    where = {"expand": settings("expand"), "center": settings("center")}
    if all(where.values()):
        raise NoEquivalent("it has both expand and center")
    walk.add("rotate", angle=uniform(settings("degrees")), **where, **_warping(walk, settings, v2))


@_rule("RandomAffine")
def _random_affine(walk: Walk, settings: Settings, v2: bool) -> None:
    across, down = settings("translate") or (0, 0)
    shear = settings("shear") or ()
    walk.add(
        "affine",
        angle=uniform(settings("degrees")),
        translate_x=uniform([-across, across]),
        translate_y=uniform([-down, down]),
        relative=bool(across or down),
        scale=uniform(settings("scale")),
        shear_x=uniform(shear[:2] or None),
        shear_y=uniform(shear[2:] or None),
        center=settings("center"),
        **_warping(walk, settings, v2),
    )


@_rule("RandomPerspective")
def _random_perspective(walk: Walk, settings: Settings, v2: bool) -> None:
    scale, how = settings("distortion_scale"), _warping(walk, settings, v2)
    walk.add("perspective", distortion_scale=scale, **how, p=settings("p"))


@_rule("ElasticTransform")
def _elastic(walk: Walk, settings: Settings, v2: bool) -> None:
    alpha, sigma = settings("alpha"), settings("sigma")
    if len(set(alpha)) > 1 or len(set(sigma)) > 1:
        raise NoEquivalent("its alpha or sigma differs between the axes")
    walk.add("elastic", alpha=alpha[0], sigma=sigma[0], **_warping(walk, settings, v2))


@_rule("RandAugment")
def _rand_augment(walk: Walk, settings: Settings, v2: bool) -> None:
    strength = {name: settings(name) for name in ("num_ops", "magnitude", "num_magnitude_bins")}
    walk.add("rand_augment", **strength, **_warping(walk, settings))


@_rule("TrivialAugmentWide")
def _trivial_augment(walk: Walk, settings: Settings, v2: bool) -> None:
    bins = settings("num_magnitude_bins")
    walk.add("trivial_augment", num_magnitude_bins=bins, **_warping(walk, settings))


@_rule("AutoAugment")
def _auto_augment(walk: Walk, settings: Settings, v2: bool) -> None:
    settings.ignore("policies")  # It is made of `policy`.
    walk.add("auto_augment", policy=settings("policy").value, **_warping(walk, settings))


@_rule("ColorJitter")
def _color_jitter(walk: Walk, settings: Settings, v2: bool) -> None:
    ranges = {name: settings(name) for name in ("brightness", "contrast", "saturation", "hue")}
    walk.add("color_jitter", **ranges)


@_rule("RandomChannelPermutation")
def _permute_channels(walk: Walk, settings: Settings, v2: bool) -> None:
    walk.set_layout(planar=False)
    branches = []
    for order in itertools.permutations(range(3)):
        with walk.branch() as steps:
            walk.add("take", indices=order, axis=-1)
        branches.append(steps)
    walk.add_choice(branches, p=settings("p", 1))


@_rule("RandomPhotometricDistort")
def _photometric_distort(walk: Walk, settings: Settings, v2: bool) -> None:
    def add(*names: str) -> None:
        for name in names:
            if (factor := uniform(settings(name))) is not None:
                walk.add(name, factor=factor, p=settings("p"))

    walk.settle()
    add("brightness")
    with walk.branch() as contrast_first:
        add("contrast", "saturation", "hue")
    with walk.branch() as contrast_last:
        add("saturation", "hue", "contrast")
    walk.add_choice([contrast_first, contrast_last])
    _permute_channels(walk, settings, v2)


@_rule("RandomGrayscale")
def _random_grayscale(walk: Walk, settings: Settings, v2: bool) -> None:
    if settings("p") < 1:
        walk.add("grayscale", p=settings("p"))
    else:
        walk.add("saturation", factor=0)  # It keeps the number of channels, whatever that is.


@_rule("GaussianBlur")
def _gaussian_blur(walk: Walk, settings: Settings, v2: bool) -> None:
    size = settings("kernel_size")[::-1]
    walk.add("gaussian_blur", kernel_size=size, sigma=uniform(settings("sigma")))


@_rule("JPEG")
def _jpeg(walk: Walk, settings: Settings, v2: bool) -> None:
    walk.add("jpeg", quality=uniform(settings("quality")))


@_rule("RandomErasing")
def _random_erasing(walk: Walk, settings: Settings, v2: bool) -> None:
    value = settings("value")
    noise = value is None or isinstance(value, str)
    if noise and not walk.floats:
        raise NoEquivalent("its noise is for floats, and no step before it makes the picture one")
    shape = {"scale": settings("scale"), "ratio": settings("ratio")}
    fill = None if noise or value == [0] else value
    walk.add("random_erasing", **shape, fill=fill, noise=noise, p=settings("p"))


@_rule("MixUp CutMix")
def _mix(walk: Walk, settings: Settings, v2: bool) -> None:
    walk.set_layout(planar=True)
    walk.add(walk.name.lower(), alpha=settings("alpha"), num_classes=settings("num_classes"))


@_rule("SanitizeBoundingBoxes")
def _sanitize_boxes(walk: Walk, settings: Settings, v2: bool) -> None:
    settings.require("labels_getter", "default")
    walk.add("filter_boxes", min_size=settings("min_size"), min_area=settings("min_area", 1))


@_rule("ConvertBoundingBoxFormat")
def _convert_boxes(walk: Walk, settings: Settings, v2: bool) -> None:
    given = settings("format")
    walk.add("convert_boxes", out_fmt=str(getattr(given, "value", given)).lower())
