"""adjust_hsv, against the standard library's colorsys."""

import colorsys

import numpy as np
import pytest

sk = pytest.importorskip("stoker")

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 41, 4), np.uint8)


def expected(hue, saturation, value):
    def change(rgb):
        h, s, v = colorsys.rgb_to_hsv(*rgb)
        return colorsys.hsv_to_rgb((h + hue) % 1, min(s * saturation, 1), min(v * value, 1))

    return np.apply_along_axis(change, 2, PIXELS[..., :3] / 255)


@pytest.mark.parametrize(("hue", "saturation", "value"), [(0.25, 1.5, 0.7), (-0.5, 0.4, 1.3)])
def test_floats_are_exact_and_bytes_within_half_a_step_of_hue(hue, saturation, value):
    steps = sk.Pipeline().adjust_hsv(hue=hue, saturation=saturation, value=value)
    wanted = expected(hue, saturation, value)
    floats = steps.apply(image=np.float32(PIXELS / 255))["image"]
    np.testing.assert_allclose(floats[..., :3], wanted, atol=1e-5)
    levels = steps.apply(image=PIXELS)["image"]
    # Half of one of 180 hues moves a channel by 255 / 60, and each factor is rounded down.
    np.testing.assert_allclose(levels[..., :3], 255 * wanted, atol=255 / 60 + 3)
    np.testing.assert_array_equal(levels[..., 3], PIXELS[..., 3])
    np.testing.assert_array_equal(floats[..., 3], np.float32(PIXELS / 255)[..., 3])


def test_a_grey_picture_stays_as_it_is():
    grey = PIXELS[..., :1]
    np.testing.assert_array_equal(
        sk.Pipeline().adjust_hsv(value=2).apply(image=grey)["image"], grey
    )
