"""Masks that were saved in colours give their classes, and any picture can come as floats."""

import numpy as np
import pytest
from PIL import Image
from support.package import sk
from support.pictures import assert_same, encode, noise, png_16

CLASSES = noise(9, 11, 1, levels=4)
COLOURS = np.uint8([[0, 0, 0], [128, 64, 128], [244, 35, 232], [0, 0, 142]])


def classes(file, **parameters):
    return sk.Pipeline().decode_image(mode="index", **parameters).apply(data=file)["image"]


@pytest.mark.parametrize("kind", ["PNG", "BMP", "PPM", "WEBP"])
def test_equal_channels_are_the_class(kind):
    assert_same(classes(encode(np.dstack([CLASSES] * 3), kind, lossless=True)), CLASSES)


def test_alpha_and_16_bits_change_nothing():
    assert_same(classes(encode(np.dstack([CLASSES] * 3 + [CLASSES * 60]), "PNG")), CLASSES)
    deep = CLASSES.astype(np.uint16) * 1001
    assert_same(classes(png_16(np.dstack([deep] * 3)), dtype="uint16"), deep)


def test_a_mask_in_alpha_alone_is_not_taken_for_an_empty_one():
    with pytest.raises(sk.SampleError, match="alpha channel alone"):
        classes(encode(np.dstack([0 * CLASSES] * 3 + [CLASSES]), "PNG"))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_table_gives_each_colour_its_class(mode):
    picture = Image.fromarray(COLOURS[CLASSES[..., 0]]).convert(mode, palette=Image.ADAPTIVE)
    file = encode(picture, "PNG")
    assert_same(classes(file, colors=COLOURS.tolist()), CLASSES)
    ids = np.int32([-1, 7, 7, 100_000])
    found = classes(file, colors=COLOURS.tolist(), color_ids=ids.tolist(), dtype="int32")
    assert_same(found, ids[CLASSES])


@pytest.mark.parametrize(
    ("table", "message"),
    [({}, r"\[9, 8, 7\], which is no index"), ({"colors": [0, 0, 0]}, "row 8 and column 10")],
)
def test_a_stray_colour_is_named_wherever_the_crop_is(table, message):
    pixels = np.zeros((9, 11, 3), np.uint8)
    pixels[8, 10] = 9, 8, 7
    steps = sk.Pipeline().decode_image(mode="index", **table).crop(top=0, left=0, height=2, width=2)
    with pytest.raises(sk.SampleError, match=message):
        steps.apply(data=encode(pixels, "PNG"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"colors": [1, 2]}, "three numbers for each class"),
        ({"colors": [1, 2, 3], "color_ids": [0, 1]}, "color_ids one"),
        ({"colors": [1, 2, 3, 1, 2, 3]}, "to two classes"),
        ({"colors": [1, 2, 3], "color_ids": [256]}, 'class 256 does not fit dtype "uint8"'),
    ],
)
def test_a_wrong_table_is_refused(table, message):
    with pytest.raises(sk.Error, match=message):
        classes(encode(CLASSES[..., 0], "PNG"), **table)


def test_float32_is_from_0_to_1_but_for_indices():
    pixels = noise(5, 6, 3)
    steps = sk.Pipeline().decode_image(dtype="float32")
    assert_same(steps.apply(data=encode(pixels, "PNG"))["image"], pixels / np.float32(255))
    assert_same(classes(encode(CLASSES[..., 0], "PNG"), dtype="float32"), np.float32(CLASSES))
