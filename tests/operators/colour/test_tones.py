"""Changes of tone and colour, against Pillow, OpenCV and NumPy."""

import colorsys
import io
import itertools
from collections import Counter

import cv2
import numpy as np
import pytest
from colour_support import (
    BY_FACTOR,
    apply,
    assert_close,
    jitter_order,
    keeping_alpha,
    noise,
    pillow,
    replays,
    scene,
    sk,
    step,
)
from PIL import Image, ImageOps
from scipy import ndimage, stats

LUMA = np.array([0.299, 0.587, 0.114])


def compress(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file)


def gamma(image, gamma, gain):
    return image.point(lambda level: min(255, int(255.999 * gain * (level / 255) ** gamma)))


IN_PILLOW = BY_FACTOR | {
    "gamma": gamma,
    "posterize": ImageOps.posterize,
    "solarize": ImageOps.solarize,
    "invert": ImageOps.invert,
    "equalize": ImageOps.equalize,
    "autocontrast": ImageOps.autocontrast,
    "jpeg": compress,
}
CASES = [
    *(
        (name, {"factor": factor})
        for name in ("brightness", "contrast", "saturation", "sharpen")
        for factor in (0, 0.3, 1, 1.7, 200)
    ),
    *(("hue", {"factor": factor}) for factor in (-0.5, -0.1, 0, 0.3)),
    ("gamma", {"gamma": 0.6, "gain": 1}),
    ("gamma", {"gamma": 2.2, "gain": 1.4}),
    *(("posterize", {"bits": bits}) for bits in (0, 3, 8)),
    *(("solarize", {"threshold": threshold}) for threshold in (0, 99.5, 128, 256)),
    ("invert", {}),
    ("equalize", {}),
    ("autocontrast", {}),
    *(("jpeg", {"quality": quality}) for quality in (1, 50, 100)),
]


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_uint8_equals_pillow_and_keeps_alpha(name, options):
    pictures = [scene(channels=channels) for channels in (1, 2, 3, 4)]
    pictures += [
        noise(33, 40, 3),
        noise(1, 1, 3),
        noise(2, 9, 3),
        np.full((20, 20, 3), 7, np.uint8),
    ]
    for picture in pictures:
        expected = keeping_alpha(lambda image: IN_PILLOW[name](image, **options), picture)
        assert_close(apply(name, picture, "HWC", **options), expected)


def test_every_brightness_equals_pillow_on_every_level():
    levels = np.arange(256, dtype=np.uint8).reshape(4, 64)
    pipeline = step("brightness", factor={"field": "factor"})
    for factor in [*np.linspace(0, 3, 301), 127.5, 128, 255]:
        found = pipeline.apply(image=levels, factor=float(factor))["image"]
        assert_close(found, BY_FACTOR["brightness"](pillow(levels), factor))


@pytest.mark.parametrize("mode", ["HSV", "YCbCr"])
def test_all_colours_convert_as_in_pillow_both_ways(mode):
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(16, 1024, 1024, 4)
    forward = step("convert_color", to=mode.lower())
    backward = step("convert_color", source=mode.lower(), to="rgb")
    for part in colours:
        values = np.ascontiguousarray(part[..., :3])
        for pipeline, source, target in ((forward, "RGB", mode), (backward, mode, "RGB")):
            expected = Image.frombytes(source, (1024, 1024), values).convert(target)
            assert pipeline.apply(image=values)["image"].tobytes() == expected.tobytes()


def test_grey_equals_pillow_with_one_channel_or_three():
    picture = noise(200, 201, 4)
    rgb, grey = picture[..., :3], np.array(pillow(picture).convert("LA"))
    assert_close(apply("grayscale", rgb), grey[..., :1])
    assert_close(apply("grayscale", picture), grey)
    assert_close(apply("grayscale", picture, num_output_channels=3), grey[..., [0, 0, 0, 1]])
    assert_close(apply("convert_color", rgb[..., ::-1], source="bgr", to="gray"), grey[..., :1])
    assert_close(apply("convert_color", grey, to="rgb"), grey[..., [0, 0, 0, 1]])
    assert_close(apply("convert_color", grey[..., 0], to="rgb"), grey[..., [0, 0, 0]])
    assert_close(apply("convert_color", picture, to="bgr"), picture[..., [2, 1, 0, 3]])
    assert_close(apply("convert_color", rgb, source="bgr", to="rgb"), rgb[..., ::-1])
    assert_close(apply("grayscale", rgb / 255), (rgb / 255 @ LUMA)[..., None], 1e-6)


def test_grayscale_with_a_chance_keeps_the_channels():
    source = sk.read_arrays(image=noise(400, 2, 2, 3))
    (batch,) = sk.Loader(source.grayscale(p=0.2), 400)
    assert batch["image"].shape == (400, 2, 2, 3)
    greys = int((np.ptp(batch["image"], axis=3) == 0).all(axis=(1, 2)).sum())
    assert stats.binomtest(greys, 400, 0.2).pvalue > 0.001


def test_lab_is_close_to_opencv():
    rgb = noise(300, 300, 3)
    rgb[0, :8] = list(itertools.product((0, 255), repeat=3))
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    assert_close(apply("convert_color", rgb, to="lab"), lab, 2)
    back = cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)
    assert_close(apply("convert_color", lab, source="lab", to="rgb"), back, 2)
    floats = (rgb / 255).astype(np.float32)
    expected = (cv2.cvtColor(floats, cv2.COLOR_RGB2Lab) + [0, 128, 128]) / [100, 255, 255]
    assert_close(apply("convert_color", floats, to="lab"), expected, 3e-3)


@pytest.mark.parametrize("space", ["bgr", "hsv", "ycbcr", "lab"])
def test_floats_return_from_each_space(space):
    rgb = (noise(40, 40, 4) / 255).astype(np.float32)
    there = apply("convert_color", rgb, to=space)
    assert_close(apply("convert_color", there, source=space, to="rgb"), rgb, 1e-4)


def test_float_hsv_and_ycbcr_follow_their_definitions():
    rgb = noise(20, 20, 3) / 255
    hsv = np.apply_along_axis(lambda pixel: colorsys.rgb_to_hsv(*pixel), 2, rgb)
    assert_close(apply("convert_color", rgb, to="hsv"), hsv, 1e-5)
    luma = rgb @ LUMA
    ycbcr = [luma, (rgb[..., 2] - luma) / 1.772 + 0.5, (rgb[..., 0] - luma) / 1.402 + 0.5]
    assert_close(apply("convert_color", rgb, to="ycbcr"), np.dstack(ycbcr), 1e-5)


def turned(pixel):
    hue, saturation, value = colorsys.rgb_to_hsv(*pixel)
    return colorsys.hsv_to_rgb((hue - 0.2) % 1, saturation, value)


def sharpened(values):
    kernel = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]])[..., None] / 13
    result = values.copy()
    result[1:-1, 1:-1] = (2 * values - ndimage.correlate(values, kernel))[1:-1, 1:-1]
    return result


FORMULAS = [
    ("brightness", {"factor": 1.6}, lambda x: 1.6 * x),
    ("contrast", {"factor": 3}, lambda x: 3 * x - 2 * (x @ LUMA).mean()),
    ("saturation", {"factor": 3}, lambda x: 3 * x - 2 * (x @ LUMA)[..., None]),
    ("hue", {"factor": -0.2}, lambda x: np.apply_along_axis(turned, 2, x)),
    ("sharpen", {}, sharpened),
    ("gamma", {"gamma": 0.5, "gain": 1.2}, lambda x: 1.2 * x**0.5),
    ("invert", {}, lambda x: 1 - x),
    ("autocontrast", {}, lambda x: (x - x.min((0, 1))) / np.ptp(x, (0, 1))),
    ("equalize", {}, lambda x: np.array(ImageOps.equalize(pillow(scene()))) / 255),
    ("jpeg", {"quality": 30}, lambda x: np.array(compress(pillow(scene()), 30)) / 255),
]


@pytest.mark.parametrize(
    ("name", "options", "formula"), FORMULAS, ids=[case[0] for case in FORMULAS]
)
def test_other_dtypes_follow_the_formula(name, options, formula):
    alpha = noise(45, 67, 1)
    values = np.dstack([scene(), alpha]) / 255
    expected = np.dstack([np.clip(formula(values[..., :3]), 0, 1), alpha / 255])
    for dtype, white, tolerance in (
        ("f8", 1, 1e-5),
        ("f4", 1, 1e-5),
        ("f2", 1, 4e-3),
        ("u2", 65535, 1),
    ):
        picture = values * white
        found = apply(name, (picture.round() if white > 1 else picture).astype(dtype), **options)
        assert found.dtype == dtype
        assert_close(found, expected * white, tolerance)


def test_posterize_and_solarize_on_other_dtypes():
    words = np.arange(0, 65536, 51, dtype=np.uint16)[None]
    floats = np.linspace(0, 1, 101, dtype=np.float32)[None]
    assert_close(apply("posterize", words, bits=3), words & 0xE000)
    assert_close(apply("posterize", floats, bits=3), np.minimum(np.floor(floats * 8), 7) / 8)
    assert_close(apply("solarize", words, threshold=5100), np.where(words < 5100, words, ~words))
    assert_close(apply("solarize", floats, threshold=0.5), np.minimum(floats, 1 - floats), 1e-7)


@pytest.mark.parametrize("name", ["equalize", "autocontrast", "invert"])
def test_many_channels_are_each_changed_alone(name):
    picture = scene(channels=6)
    expected = [IN_PILLOW[name](pillow(picture[..., channel])) for channel in range(6)]
    assert_close(apply(name, picture, "HWC"), np.dstack(expected))


def test_color_jitter_equals_pillow_and_draws_evenly():
    picture, orders, uniforms = scene(9, 12), Counter(), []
    names = ("brightness", "contrast", "saturation", "hue")
    ranges = [(0.6, 1.4), (0, 2.5), (0.5, 0.7), (-0.2, 0.2)]
    options = dict(zip(names, (0.4, 1.5, (0.5, 0.7), 0.2)))
    for draws, found in replays(picture, "color_jitter", 360, **options):
        expected = pillow(picture)
        for number in jitter_order(draws):
            low, high = ranges[number]
            expected = BY_FACTOR[names[number]](expected, low + (high - low) * draws[number])
        assert_close(found, expected)
        orders[tuple(jitter_order(draws))] += 1
        uniforms += draws[:4]
    assert len(orders) == 24
    assert stats.chisquare(list(orders.values())).pvalue > 0.001
    assert stats.kstest(uniforms, "uniform").pvalue > 0.001


def test_color_jitter_leaves_out_what_is_not_asked_for():
    assert_close(apply("color_jitter", scene()), scene())


def test_lookup_table_equals_indexing():
    picture, tables = noise(9, 50, 3), noise(3, 256)
    assert_close(apply("lookup_table", picture, table=tables[0].tolist()), tables[0][picture])
    expected = np.array(pillow(picture).point(tables.ravel().tolist()))
    each = {"table": tables.ravel().tolist(), "channels": 3}
    assert_close(apply("lookup_table", picture, **each), expected)
    assert_close(apply("lookup_table", picture, dtype="float32", **each), expected)
    planes = picture.transpose(2, 0, 1).astype(np.uint16)
    assert_close(apply("lookup_table", planes, **each), expected.transpose(2, 0, 1))


def test_lookup_table_keeps_or_replaces_values_without_an_entry():
    labels, mask = np.array([-1, 0, 1, 2, 2**60 + 1]), np.array([[0, 1, 2, 255]], np.uint8)
    assert apply("lookup_table", labels, table=[5, 6]).tolist() == [-1, 5, 6, 2, 2**60 + 1]
    assert apply("lookup_table", labels, table=[5, 6], default=-9).tolist() == [-9, 5, 6, -9, -9]
    assert apply("lookup_table", mask, table=[5, 6]).tolist() == [[5, 6, 2, 255]]
    assert apply("lookup_table", mask, table=[5, 6], default=9).tolist() == [[5, 6, 9, 9]]


def test_joined_lookups_equal_pillow_one_after_another():
    picture = scene()
    source = sk.read_arrays(image=picture[None]).flip()
    loader = sk.Loader(source.brightness(factor=1.3).solarize(threshold=100).posterize(bits=5), 1)
    assert "flip + brightness + solarize + posterize" in loader.explain()
    expected = BY_FACTOR["brightness"](ImageOps.mirror(pillow(picture)), 1.3)
    expected = ImageOps.posterize(ImageOps.solarize(expected, 100), 5)
    assert_close(next(iter(loader))["image"][0], expected)
