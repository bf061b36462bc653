"""timm_rand_augment against Pillow, at the magnitudes that timm gives its changes."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from support.package import rows, sk

FILL = (124, 116, 104)
NOISE = np.random.default_rng(0).integers(20, 200, (6, 8, 3), np.uint8)
PICTURE = Image.fromarray(NOISE).resize((40, 30), Image.BICUBIC)


def changes(strength, increasing):
    """Every result that one change can have, by its name and direction."""
    values, (width, height) = np.asarray(PICTURE, int), PICTURE.size
    bits, threshold = int(strength * 4), int(strength * 256)
    found = {
        ("autocontrast", 0): ImageOps.autocontrast(PICTURE),
        ("equalize", 0): ImageOps.equalize(PICTURE),
        ("invert", 0): ImageOps.invert(PICTURE),
        ("posterize", 0): values & -(256 >> (4 - bits if increasing else bits)),
        ("solarize", 0): ImageOps.solarize(PICTURE, 256 - threshold if increasing else threshold),
        ("solarize_add", 0): np.where(values < 128, values + int(strength * 110), values),
    }
    for sign in (1, -1):
        amount, how = sign * strength, {"resample": Image.BILINEAR, "fillcolor": FILL}
        for name in ("Color", "Contrast", "Brightness", "Sharpness"):
            factor = 1 + amount * 0.9 if increasing else strength * 1.8 + 0.1
            found[name, sign * increasing] = getattr(ImageEnhance, name)(PICTURE).enhance(factor)
        found["move: rotate", sign] = PICTURE.rotate(amount * 30, **how)
        for name, matrix in {
            "shear x": (1, amount * 0.3, 0, 0, 1, 0),
            "shear y": (1, 0, 0, amount * 0.3, 1, 0),
            "along x": (1, 0, amount * 0.45 * width, 0, 1, 0),
            "along y": (1, 0, 0, 0, 1, amount * 0.45 * height),
        }.items():
            found[f"move: {name}", sign] = PICTURE.transform(
                PICTURE.size, Image.AFFINE, matrix, **how
            )
    return {key: np.asarray(result, int) for key, result in found.items()}


def results(config, count):
    pictures = sk.read_arrays(image=np.repeat(np.asarray(PICTURE)[None], count, 0))
    return rows(pictures.timm_rand_augment(config, filter="bilinear", fill=FILL), "image")


def named(result, known):
    for (name, sign), expected in known.items():
        if np.abs(result - expected).max() <= 2 * name.startswith("move"):
            return name, sign
    raise AssertionError("the result is none of timm's")


@pytest.mark.parametrize(
    ("config", "strength", "increasing"),
    [("rand-m7-n1-p1", 0.7, False), ("rand-m9-n1-p1.0-inc1", 0.9, True)]
    + [("rand-m30-mmax3-mstd0.5-n1-p1-inc1", 0.3, True)],
)
def test_each_of_the_fifteen_changes_is_pillows_and_equally_likely(config, strength, increasing):
    known = changes(strength, increasing)
    seen = Counter(named(result, known) for result in results(config, 900))
    assert set(seen) == set(known)
    by_name = Counter(name for name, _ in seen.elements())
    assert len(by_name) == 15 and all(35 < count < 90 for count in by_name.values())


def test_timms_weights_favour_moves():
    known = changes(0.9, True)
    seen = Counter(named(result, known)[0] for result in results("rand-m9-n1-p1-tweights", 600))
    assert seen["move: rotate"] / 600 == pytest.approx(3 / 10.1, abs=0.06)
    assert 0.84 < sum(count for name, count in seen.items() if "move" in name) / 600 < 0.94


def test_by_default_each_of_two_changes_is_made_half_of_the_time():
    unchanged = [np.array_equal(result, PICTURE) for result in results("rand-m9-inc1", 1000)]
    assert np.mean(unchanged) == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(("deviation", "mean", "spread"), [(1, 5, 1), (101, 2.5, 5 / 12**0.5)])
def test_the_magnitude_is_normal_or_uniform(deviation, mean, spread):
    steps = sk.Pipeline().source_matrix().timm_rand_augment(f"rand-m5-mstd{deviation}-n1-p1")
    pictures = sk.read_arrays(image=np.zeros((4000, 2, 2, 3), np.uint8))
    matrices = np.array(rows(pictures.then(steps), "source_matrix"))
    shears = np.abs(matrices[:, 0, 1] + matrices[:, 1, 0]) / 0.03
    assert shears[shears > 1e-9].mean() == pytest.approx(mean, abs=0.25)
    assert shears[shears > 1e-9].std() == pytest.approx(spread, abs=0.15)


@pytest.mark.parametrize(
    "config",
    ["", "random", "augmix-m3", "rand-", "rand-m", "rand-m1.5", "rand-p2", "rand-t3a", "rand-x1"],
)
def test_a_section_that_is_not_understood_is_refused(config):
    with pytest.raises(sk.InvalidError, match="config"):
        sk.Pipeline().timm_rand_augment(config).apply(image=NOISE)


def test_brightness_contrast_is_a_clipped_line():
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16, 1)
    steps = sk.Pipeline().brightness_contrast(gain=1.5, offset=-0.2)
    expected = np.clip(levels * 1.5 - 51, 0, 255)
    np.testing.assert_array_equal(steps.apply(image=levels)["image"], np.floor(expected))
    floats = steps.apply(image=np.float32(levels / 255))["image"]
    np.testing.assert_allclose(floats, expected / 255, atol=1e-6)
