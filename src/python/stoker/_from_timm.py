"""The steps of timm's create_transform(), from its keywords or from the objects that it makes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._conversion import Conversion, NoEquivalent, Settings, check_on
from ._errors import InvalidError
from ._pipeline import Pipeline

if TYPE_CHECKING:
    from ._from_torchvision import Walk
    from ._torchvision_rules import Rule

_FILTERS = {name: name for name in ("nearest", "bilinear", "bicubic", "lanczos")}
_PILLOW_FILTERS = {0: "nearest", 2: "bilinear", 3: "bicubic"}
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# As in timm, each group has no effect in the other mode.
_OF_TRAINING = (
    "train_crop_mode scale ratio hflip vflip color_jitter color_jitter_prob grayscale_prob "
    "gaussian_blur_prob auto_augment re_prob re_mode re_count re_num_splits"
)
_OF_EVALUATION = "crop_pct crop_mode crop_border_pixels"
_OF_PATCHES = "patch_size max_seq_len patchify_channels_last patchify_flatten"
_CHANGES = (
    "AutoContrast Equalize Invert Rotate Posterize* Solarize* SolarizeAdd Color* Contrast* "
    "Brightness* Sharpness* ShearX ShearY TranslateXRel TranslateYRel"
)
_ADVICE = (
    "Keywords are those of create_transform(), and a config is what resolve_data_config() gives. "
    "To run timm's own code, with transform = create_transform(...), write "
    ".map(lambda image: transform(PIL.Image.fromarray(image)))"
)


def _levels(mean: Any) -> list[int]:
    return [min(255, round(255 * share)) for share in mean]


def _add_trim(made: Conversion, pixels: int) -> None:
    for axis in (0, 1):
        made.add("slice", start=pixels, stop=-pixels, axis=axis)


def _add_crop_or_pad(made: Conversion, size: Sequence[int], **border: Any) -> None:
    made.add("pad_image", size=size, align_x=0.5, align_y=0.5, **border)
    made.add("center_crop", size=size)


def _add_erasing(
    made: Conversion,
    p: float,
    mode: str,
    counts: range,
    scale: Sequence[float],
    ratio: Sequence[float],
) -> None:
    if mode not in ("pixel", "const", ""):
        raise NoEquivalent(f"the erasing mode is {mode!r}, and only 'pixel' and 'const' convert")
    branches = []
    for count in counts:
        with made.branch() as steps:
            for _ in range(count):
                shares = [share / count for share in scale]
                made.add("random_erasing", scale=shares, ratio=ratio, noise=mode == "pixel")
        branches.append(steps)
    made.add_choice(branches, p=p)


def _evaluation(made: Conversion, settings: Settings, size: list[int], mean: Any) -> None:
    filters = _FILTERS | ({"random": "bilinear"} if settings("is_training", False) else {})
    how = {"filter": settings.pick("interpolation", filters, "bilinear")}
    scaled = [math.floor(side / (settings("crop_pct", None) or 0.875)) for side in size]
    settings.require("crop_mode", None, "center", "squash", "border")
    if pixels := settings("crop_border_pixels", None):
        _add_trim(made, pixels)
    if settings("crop_mode", None) == "border":
        made.add("resize", size=scaled, fit="inside", rounding="timm", **how)
        _add_crop_or_pad(made, size, fill=_levels(mean))
        return
    if settings("crop_mode", None) == "squash":
        made.add("resize", size=scaled, **how)
    elif scaled[0] == scaled[1]:
        made.add("resize", shorter=scaled[0], **how)
    else:
        made.add("resize", size=scaled, fit="cover", rounding="timm", **how)
    made.add("center_crop", size=size)


def _without_augmentation(made: Conversion, settings: Settings, size: list[int]) -> None:
    how = settings.pick("interpolation", _FILTERS | {"random": "bilinear"}, "bilinear")
    if isinstance(settings("input_size", 224), int):
        made.add("resize", shorter=size[0], filter=how)
        made.add("center_crop", size=size)
    else:
        made.add("resize", size=size, filter=how)


def _training(made: Conversion, settings: Settings, size: list[int], mean: Any) -> None:
    settings.require("train_crop_mode", None, "rrc")
    how = settings.pick("interpolation", _FILTERS | {"random": "random"}, "bilinear")
    shape = {"scale": settings("scale", None) or None, "ratio": settings("ratio", None) or None}
    made.add("random_resized_crop", size=size, **shape, filter=how)
    for axis, p in ("horizontal", settings("hflip", 0.5)), ("vertical", settings("vflip", 0)):
        if p:
            made.add("flip", axis=axis, p=p)
    jitter, jitter_p = settings("color_jitter", 0.4), settings("color_jitter_prob", None)
    if policy := settings("auto_augment", None):
        if not policy.startswith("rand"):
            raise NoEquivalent(f"it has auto_augment={policy!r}, and only 'rand...' converts")
        made.add("timm_rand_augment", config=policy, filter=how, fill=_levels(mean))
        check_on(made.steps[-1], image=np.zeros((1, 1, len(mean)), np.uint8))
    elif jitter:
        amounts = jitter if isinstance(jitter, Sequence) else [jitter] * 3
        changes = dict(zip(("brightness", "contrast", "saturation", "hue"), amounts))
        made.add("color_jitter", **changes, p=jitter_p)
    if p := settings("grayscale_prob", 0):
        made.add("grayscale", num_output_channels=len(mean), p=p)
    if p := settings("gaussian_blur_prob", 0):
        made.add("gaussian_blur", kernel_size=23, p=p)


def _create_transform(made: Conversion, settings: Settings) -> None:
    for name in ("tf_preprocessing", "separate", "naflex", "patchify"):
        settings.require(name, False)
    given = settings("input_size", 224)
    size = [given] * 2 if isinstance(given, int) else list(given[-2:])
    mean, std = settings("mean", _MEAN), settings("std", _STD)
    trains, unaugmented = settings("is_training", False), settings("no_aug", False)
    if not trains:
        _evaluation(made, settings, size, mean)
    elif unaugmented:
        _without_augmentation(made, settings, size)
    else:
        _training(made, settings, size, mean)
    if settings("use_prefetcher", False) | (not settings("normalize", True)):
        made.add("cast", layout="CHW")
    else:
        made.add("normalize", mean=mean, std=std)
        if trains and not unaugmented and (p := settings("re_prob", 0)):
            mode, count = settings("re_mode", "const").lower(), settings("re_count", 1) or 1
            _add_erasing(made, p, mode, range(1, count + 1), (0.02, 1 / 3), (0.3, 1 / 0.3))
    settings.ignore(f"{_OF_TRAINING} {_OF_EVALUATION} {_OF_PATCHES}")
    settings.check_all_read()


def from_timm(config: Mapping[str, Any] | Any = None, /, **keywords: Any) -> Pipeline:
    """The steps of timm's `create_transform(**config, **keywords)`. It does not need timm.

    `config` is what timm.data.resolve_data_config() gives, or a transform that timm has made.
    Keywords, such as is_training and auto_augment, go before it. One without an equivalent
    raises InvalidError.
    """
    if config is not None and not isinstance(config, Mapping):
        from ._from_torchvision import walk_through

        if keywords or hasattr(config, "pretrained_cfg"):
            raise InvalidError(
                "from_timm takes keywords and a dict, as from resolve_model_data_config(model), "
                "or a transform alone"
            )
        return walk_through("from_timm", config, None).finish()
    made = Conversion("from_timm")
    try:
        _create_transform(made, Settings({**(config or {}), **keywords}))
    except NoEquivalent as cause:
        raise made.refusal("this configuration", cause, _ADVICE) from None
    return made.finish()


def _filter_of(settings: Settings) -> Any:
    if isinstance(settings("interpolation"), tuple):
        return "random"
    return settings.pick("interpolation", _FILTERS)


def _random_resized_crop(walk: Walk, settings: Settings, v2: bool) -> None:
    shape = {name: settings(name) for name in ("size", "scale", "ratio")}
    walk.add("random_resized_crop", **shape, filter=_filter_of(settings))


def _resize_keep_ratio(walk: Walk, settings: Settings, v2: bool) -> None:
    settings.require("random_scale_prob", 0)
    settings.require("random_aspect_prob", 0)
    settings.ignore("random_scale_range random_scale_area random_aspect_range")
    fit, how = settings.pick("longest", {0: "cover", 1: "inside"}), _filter_of(settings)
    walk.add("resize", size=settings("size"), fit=fit, rounding="timm", filter=how)


def _center_crop_or_pad(walk: Walk, settings: Settings, v2: bool) -> None:
    border = {"fill": settings("fill"), "padding_mode": settings("padding_mode")}
    _add_crop_or_pad(walk, settings("size"), **border)


def _trim_border(walk: Walk, settings: Settings, v2: bool) -> None:
    walk.set_layout(planar=False)
    _add_trim(walk, settings("border_size"))


def _random_erasing(walk: Walk, settings: Settings, v2: bool) -> None:
    settings.ignore("device rand_color per_pixel num_splits")  # The last is for whole batches.
    counts = range(settings("min_count"), settings("max_count") + 1)
    scale = settings("min_area"), settings("max_area")
    ratio = [round(math.exp(bound), 12) for bound in settings("log_aspect_ratio")]
    walk.settle()
    _add_erasing(walk, settings("probability"), settings("mode"), counts, scale, ratio)


def _rand_augment(walk: Walk, settings: Settings, v2: bool) -> None:
    ops = settings("ops")
    names, first = [op.name for op in ops], ops[0]
    lists = [_CHANGES.replace("*", suffix).split() for suffix in ("", "Increasing")]
    alike = {
        repr((op.prob, op.magnitude, op.magnitude_std, op.magnitude_max, op.kwargs)) for op in ops
    }
    if settings("choice_weights") is not None:
        raise NoEquivalent('it has weights; for "tweights", give from_timm the keywords')
    if names not in lists or len(alike) > 1 or first.hparams.get("translate_pct", 0.45) != 0.45:
        raise NoEquivalent("its changes are not timm's usual ones")
    sections = {
        "m": first.magnitude,
        "n": settings("num_layers"),
        "p": first.prob,
        "mstd": min(first.magnitude_std, 101),
        "mmax": first.magnitude_max or 10,
        "inc": lists.index(names),
    }
    config = "-".join(["rand", *(f"{key}{value}" for key, value in sections.items())])
    drawing = Settings(first.kwargs)
    is_random = isinstance(drawing("resample"), tuple)
    how = "random" if is_random else drawing.pick("resample", _PILLOW_FILTERS)
    walk.add("timm_rand_augment", config=config, filter=how, fill=drawing("fillcolor"))


RULES: dict[str, Rule] = {
    "timm.RandomResizedCropAndInterpolation": _random_resized_crop,
    "timm.ResizeKeepRatio": _resize_keep_ratio,
    "timm.CenterCropOrPad": _center_crop_or_pad,
    "timm.TrimBorder": _trim_border,
    "timm.RandomErasing": _random_erasing,
    "timm.RandAugment": _rand_augment,
}
