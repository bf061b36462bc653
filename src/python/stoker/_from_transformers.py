"""The steps of transformers' image processors and of Whisper's feature extractor."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from ._conversion import Conversion, NoEquivalent, Settings, class_name
from ._errors import InvalidError, flag
from ._pipeline import Pipeline

_FILE = "preprocessor_config.json"
_LARGEST_FILE = 2**24
_TYPE_KEYS = ("image_processor_type", "feature_extractor_type")
_PARTS = ("image_processor", "feature_extractor")
_SUFFIX = re.compile("(ImageProcessor|FeatureExtractor)(Fast|Pil)?$")
_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}
_FILTERS_BY_NAME = {"nearest-exact": "nearest", "bilinear": "bilinear", "bicubic": "bicubic"}

_HALVES = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_CLIP = {
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
    "size": 224,
    "default_to_square": False,
    "do_center_crop": True,
    "crop_size": 224,
    "resample": 3,
}
_DETR = _IMAGENET | {
    "size": {"shortest_edge": 800, "longest_edge": 1333},
    "default_to_square": False,
    "do_pad": True,
}
# What each kind takes where a file is silent. DINOv2's processor is Bit's.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "ViT": _HALVES | {"size": 224},
    "DeiT": _HALVES | {"size": 256, "do_center_crop": True, "crop_size": 224, "resample": 3},
    "CLIP": _CLIP,
    "Bit": _CLIP,
    "Siglip": _HALVES
    | {"size": {"height": 224, "width": 224}, "default_to_square": False, "resample": 3},
    "ConvNext": _HALVES | {"size": 384, "default_to_square": False, "resample": 3},
    "Segformer": _IMAGENET | {"size": 512},
    "Detr": _DETR,
    "ConditionalDetr": _DETR,
    "DeformableDetr": _DETR,
    "Whisper": {},
}
_KINDS_OF_MODELS = {kind.lower(): kind for kind in _DEFAULTS if kind != "Whisper"}
_KINDS_OF_MODELS |= {"swin": "ViT", "vit_mae": "ViT", "dinov2": "Bit", "resnet": "ConvNext"}
# These say how a picture is handed over, or which classes go with the processor.
_WITHOUT_EFFECT = (
    "processor_class _processor_class do_convert_rgb input_data_format device disable_grouping "
    "return_tensors image_seq_length _valid_processor_keys _valid_kwargs_names model_input_names"
)


def _read(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            text = file.read(_LARGEST_FILE + 1)
        if len(text) > _LARGEST_FILE:
            raise ValueError(f"it has more than {_LARGEST_FILE >> 20} MiB")
        config = json.loads(text)
        if not isinstance(config, dict):
            raise ValueError("it is no JSON object")
    except OSError as error:
        raise InvalidError(
            f"from_transformers: {path}: {error.strerror}; give a processor, or the path of its "
            f"{_FILE}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"from_transformers: {path}: {error}") from None
    return config


def _saved(path: str) -> dict[str, Any]:
    """Looks where transformers does: in a whole processor's file first, and for a kind that an old
    file does not name, in the model's."""
    if os.path.isdir(path):
        whole = os.path.join(path, "processor_config.json")
        if os.path.isfile(whole) and (config := _read(whole)).keys() & set(_PARTS):
            return config
        path = os.path.join(path, _FILE)
    config, model = _read(path), os.path.join(os.path.dirname(path), "config.json")
    if config.keys() & {*_TYPE_KEYS, *_PARTS} or not os.path.isfile(model):
        return config
    if kind := _KINDS_OF_MODELS.get(str(_read(model).get("model_type"))):
        config["image_processor_type"] = f"{kind}ImageProcessor"
    return config


def _config_of(processor: Any) -> tuple[str, dict[str, Any]]:
    """The class's name, and its settings."""
    if isinstance(processor, str | bytes | os.PathLike):
        processor = _saved(os.path.expanduser(os.fsdecode(processor)))
    if isinstance(processor, Mapping):
        for part in _PARTS:
            if isinstance(processor.get(part), Mapping):
                return _config_of(processor[part])
        if name := next(filter(None, map(processor.get, _TYPE_KEYS)), None):
            return str(name), dict(processor)
        raise InvalidError(
            f"from_transformers: the config has no {' or '.join(_TYPE_KEYS)}; add one, such as "
            '"ViTImageProcessor", or give the processor itself'
        )
    ours = type(processor).__module__.startswith("transformers.models.")
    for part in _PARTS:
        if ours and hasattr(processor, part):
            return _config_of(getattr(processor, part))
    if not hasattr(processor, "to_dict"):
        found = type(processor).__name__
        raise InvalidError(f"from_transformers takes a processor, a dict or a path, not a {found}")
    return type(processor).__name__ if ours else class_name(processor), processor.to_dict()


def _sides(given: Any, square: bool = True) -> dict[str, int]:
    if isinstance(given, int):
        return {"height": given, "width": given} if square else {"shortest_edge": given}
    if isinstance(given, list | tuple) and len(given) == 2:
        return {"height": given[0], "width": given[1]}
    if not isinstance(given, Mapping):
        raise NoEquivalent(f"{given!r} is no size")
    return {name: side for name, side in given.items() if side is not None}


def _height_and_width(given: Any) -> list[int]:
    if set(sides := _sides(given)) != {"height", "width"}:
        raise NoEquivalent(f"{given!r} is not a height and a width")
    return [sides["height"], sides["width"]]


def _crop_rounding(on_pillow: bool) -> str:
    """The two back ends pad a picture that is smaller than the crop on opposite sides."""
    return "floor" if on_pillow else "truncate"


def _resize(made: Conversion, settings: Settings, kind: str, on_pillow: bool) -> None:
    how = settings.pick("resample", _FILTERS | _FILTERS_BY_NAME, 2)
    if how in ("bilinear", "bicubic") and not on_pillow:
        how += "_torch"
    given = settings("size")
    sides = _sides(given, settings("default_to_square", True))
    if isinstance(given, int) and kind.endswith("Detr"):
        sides["longest_edge"] = settings("max_size", 1333)
    if kind == "CLIP" and settings("use_square_size", False):
        sides = _sides(224)
    shorter = sides.get("shortest_edge")
    if kind == "ConvNext":
        if not shorter:
            raise NoEquivalent("its size has no shortest_edge")
        share = settings("crop_pct", None) or 224 / 256
        if shorter < 384:
            made.add("resize", shorter=int(shorter / share), filter=how)
            made.add("center_crop", size=shorter, rounding=_crop_rounding(on_pillow))
        else:
            made.add("resize", size=shorter, filter=how)
    elif set(sides) == {"shortest_edge"}:
        made.add("resize", shorter=shorter, filter=how)
    elif set(sides) == {"shortest_edge", "longest_edge"}:
        longer = sides["longest_edge"]
        made.add("resize", shorter=shorter, longer=longer, rounding="transformers", filter=how)
    elif set(sides) == {"max_height", "max_width"}:
        size = sides["max_height"], sides["max_width"]
        made.add("resize", size=size, fit="inside", rounding="floor", filter=how)
    else:
        made.add("resize", size=_height_and_width(sides), filter=how)


def _normalize(made: Conversion, settings: Settings) -> None:
    factor = settings("rescale_factor", 1 / 255) if settings("do_rescale", True) else 1
    mean, std = settings("image_mean"), settings("image_std")
    if not settings("do_normalize", True):
        if not settings("do_rescale", True):
            made.add("cast", layout="CHW")
            return
        mean, std = 0, 1
    settings.ignore("rescale_factor")

    def of_white(values: Any) -> Any:
        if isinstance(values, list | tuple):
            return [*map(of_white, values)]
        return values if factor == 1 / 255 else values / (255 * factor)

    made.add("normalize", mean=of_white(mean), std=of_white(std))


def _reduce_labels(made: Conversion, settings: Settings, annotations: bool | None) -> None:
    reduces = [settings(name, False) for name in ("do_reduce_labels", "reduce_labels")]
    if any(reduces) and annotations is None:
        raise NoEquivalent(
            'it changes the classes of masks, so say annotations=True if samples have a "mask", '
            "or else annotations=False"
        )
    if annotations:
        classes = "where((mask == 0) | (mask == 255), 255, mask - 1)" if any(reduces) else "mask"
        made.add("compute", expression=classes, output="mask", dtype="int64")


def _pad_for_detr(made: Conversion, settings: Settings, annotations: bool | None) -> None:
    settings.require("format", "coco_detection", "coco_panoptic")
    settings.ignore("max_size return_segmentation_masks")
    pads = settings("pad_and_return_pixel_mask", True) & bool(settings("do_pad"))
    size, converts = settings("pad_size", None), settings("do_convert_annotations", None)
    converts = annotations and (settings("do_normalize", True) if converts is None else converts)
    if pads and converts and not size:
        raise InvalidError(
            "from_transformers: DETR's processor gives boxes as shares of the padded batch or of "
            "their own picture, as it is called; give it a pad_size, or for the latter set its "
            'do_pad to False and write steps.pixel_mask().pad(input=["image", "pixel_mask"])'
        )
    if pads:
        made.add("pixel_mask")
    if pads and size:
        made.add("pad_image", size=_height_and_width(size))
    if converts:
        made.add("convert_boxes", out_fmt="cxcywhn")
    if pads:
        made.add("pad", input=["image", "pixel_mask"], size=size and _height_and_width(size))


def _pictures(made: Conversion, settings: Settings, name: str, annotations: bool | None) -> None:
    kind, on_pillow = _SUFFIX.sub("", name), name.endswith("Pil")
    settings.require("data_format", "channels_first", None)
    if annotations and kind.endswith("Detr"):
        made.add("filter_boxes", min_size=0, min_area=0, crowds=False)
    if settings("do_resize", True):
        _resize(made, settings, kind, on_pillow)
    if settings("do_center_crop", False) and kind != "Segformer" and not kind.endswith("Detr"):
        size = _height_and_width(settings("crop_size"))
        made.add("center_crop", size=size, rounding=_crop_rounding(on_pillow))
    settings.ignore("size resample default_to_square crop_size crop_pct use_square_size")
    _normalize(made, settings)
    if kind.endswith("Detr"):
        _pad_for_detr(made, settings, annotations)
        return
    settings.require("do_pad", None, False)
    settings.ignore("pad_size")
    if kind == "Segformer":
        _reduce_labels(made, settings, annotations)


def _whisper(made: Conversion, settings: Settings) -> None:
    settings.require("dither", 0)
    settings.require("padding_side", "right")
    settings.require("return_attention_mask", False)
    settings.ignore("n_samples nb_max_frames mel_filters")  # The class computes them anew.
    rate, hop = settings("sampling_rate", 16000), settings("hop_length", 160)
    samples = settings("chunk_length", 30) * rate
    made.add("resample", rate=rate)
    made.add("fix_length", size=samples, fill=settings("padding_value", 0))
    bands = {"n_mels": settings("feature_size", 80), "fmax": 8000}
    made.add(
        "mel_spectrogram", n_fft=settings("n_fft", 400), hop_length=hop, **bands, pad_mode="reflect"
    )
    made.add("fix_length", size=samples // hop)
    # (log10(power) + 4) / 4, and no more than 8 decades below the peak.
    made.add("to_decibels", multiplier=0.25, ref=1e-4, top_db=2)


def _convert(made: Conversion, name: str, config: dict[str, Any], annotations: bool | None) -> None:
    kind = _SUFFIX.sub("", name)
    if kind not in _DEFAULTS:
        known = f"the kinds that convert are {', '.join(_DEFAULTS)}"
        raise NoEquivalent(
            "it is a class of your own, and may do anything" if "." in name else known
        )
    given = {key: value for key, value in config.items() if value is not None}
    settings = Settings(_DEFAULTS[kind] | given)
    settings.ignore(" ".join([*_TYPE_KEYS, _WITHOUT_EFFECT]))
    if kind == "Whisper":
        _whisper(made, settings)
    else:
        _pictures(made, settings, name, annotations)
    settings.check_all_read()


def from_transformers(processor: Any, *, annotations: bool | None = None) -> Pipeline:
    """The steps of an image processor or of Whisper's feature extractor, for a decoded sample.

    It takes the object, its settings as a dict, or the path of a preprocessor_config.json or of
    that file's folder; the last two do not need transformers, and mean its default back end,
    torchvision. A kind or a setting without an equivalent raises InvalidError.

    The result stays in the field `image` or `audio`. DETR's steps add `pixel_mask` and pad the
    batch, and Whisper's resample to the extractor's rate.

    Args:
        annotations: Whether to prepare annotations too. SegFormer's `mask` becomes int64, with
            any reduced labels. DETR's `boxes` lose the crowds, and become centres and sizes as
            shares of the picture; if its processor pads, it needs a `pad_size`.
    """
    annotations = None if annotations is None else flag("annotations", annotations)
    name, config = _config_of(processor)
    made = Conversion("from_transformers")
    if name.endswith("FeatureExtractor") and _SUFFIX.sub("", name) not in _DEFAULTS.keys() - {
        "Whisper"
    }:
        features = "processor(audio, sampling_rate=RATE)[processor.model_input_names[0]][0]"
        call = f'audio: {features}, input="audio"'
    else:
        call = 'image: processor(image, input_data_format="channels_last")["pixel_values"][0]'
    advice = f"To run transformers' own code, write .map(lambda {call})"
    try:
        _convert(made, name, config, annotations)
    except NoEquivalent as cause:
        raise made.refusal(name, cause, advice) from None
    except (TypeError, ZeroDivisionError) as cause:
        raise InvalidError(
            f"from_transformers: a setting of {name} is malformed: {cause}"
        ) from None
    return made.finish()
