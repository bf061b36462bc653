"""Other libraries' ways to round sizes and crops, and to resize without antialiasing."""

import numpy as np
import pytest
from PIL import Image
from support.package import sk

STEPS = sk.Pipeline()


def noise(height, width, channels=3):
    return np.random.default_rng(height).integers(0, 256, (height, width, channels), np.uint8)


def size_after(steps, height, width):
    return steps.apply(image=np.zeros((height, width, 1), np.uint8))["image"].shape[:2]


@pytest.mark.parametrize(
    ("arguments", "before", "after"),
    [
        ({"shorter": 800, "longer": 1333}, (333, 640), (693, 1333)),
        ({"shorter": 800, "longer": 1333, "rounding": "transformers"}, (333, 640), (694, 1333)),
        ({"shorter": 800, "longer": 1333, "rounding": "transformers"}, (640, 480), (1066, 800)),
        ({"shorter": 80, "longer": 133, "rounding": "transformers"}, (67, 134), (66, 133)),
        ({"shorter": 80, "longer": 133, "rounding": "transformers"}, (10, 134), (10, 134)),
        ({"shorter": 256, "rounding": "nearest"}, (333, 501), (256, 385)),
        ({"shorter": 256, "rounding": "nearest"}, (333, 502), (256, 386)),
        ({"shorter": 1, "rounding": "floor"}, (49, 490), (1, int(490 * (1 / 49)))),
        ({"longer": 10, "rounding": "timm"}, (20, 7), (10, 4)),
        ({"size": (30, 50), "fit": "inside"}, (100, 100), (30, 30)),
        ({"size": (30, 50), "fit": "cover"}, (100, 100), (50, 50)),
        ({"size": (30, 50), "fit": "inside", "scale": 2}, (10, 100), (10, 100)),
        ({"scale": 0.25}, (40, 83), (10, 20)),
        ({"scale": 0.001}, (40, 83), (1, 1)),
    ],
)
def test_sides_are_rounded_as_asked(arguments, before, after):
    assert size_after(STEPS.resize(**arguments), *before) == after


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shorter": 4, "fit": "cover"}, "fit needs a size"),
        ({"size": 4, "scale": 2}, "needs a fit"),
        ({"longer": 4, "rounding": "transformers"}, "needs shorter"),
        ({"size": 4, "filter": "lanczos", "antialias": False}, "only the filters bilinear and"),
    ],
)
def test_arguments_that_would_be_ignored_are_refused(arguments, message):
    with pytest.raises(sk.InvalidError, match=message):
        size_after(STEPS.resize(**arguments), 8, 8)


@pytest.mark.parametrize(
    ("rounding", "cut", "padded"),
    [("even", [3, 4], [0, 1, 2, 0, 0]), ("floor", [2, 3], [0, 0, 1, 2, 0])]
    + [("truncate", [2, 3], [0, 1, 2, 0, 0])],
)
def test_a_centre_crop_rounds_an_odd_margin_as_asked(rounding, cut, padded):
    def cropped(length, size):
        row = np.arange(1, length + 1, dtype=np.uint8).reshape(1, length, 1)
        steps = STEPS.center_crop(size=(1, size), rounding=rounding)
        return steps.apply(image=row)["image"].ravel().tolist()

    assert (cropped(5, 2), cropped(2, 5)) == (cut, padded)


def interpolation(before, after, name):
    """The matrix of Keys's cubic with a = -0.75, or of the tent, with the edge repeated."""
    matrix = np.zeros((after, before))
    for output in range(after):
        centre = (output + 0.5) * before / after - 0.5
        for pixel in range(int(np.floor(centre)) - 1, int(np.floor(centre)) + 3):
            x, a = abs(pixel - centre), -0.75
            near, far = (a + 2) * x**3 - (a + 3) * x**2 + 1, a * (x**3 - 5 * x**2 + 8 * x - 4)
            weight = max(0, 1 - x) if name == "bilinear" else near if x < 1 else far
            matrix[output, np.clip(pixel, 0, before - 1)] += weight
    return matrix


@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("size", [(7, 5), (31, 47), (150, 301), (61, 19), (1, 1)])
def test_without_antialiasing_each_pixel_is_interpolated_at_its_centre(name, channels, size):
    picture = noise(61, 203, channels) // 2 + 64  # No overshoot leaves the range.
    down, across = (interpolation(*sides, name) for sides in zip(picture.shape, size))
    expected = np.einsum("yh,hwc,xw->yxc", down, picture, across, optimize=True)
    steps = STEPS.resize(size=size, filter=name, antialias=False)
    assert np.abs(steps.apply(image=picture)["image"] - expected).max() < 1.3
    found = steps.flip().apply(image=picture.astype(np.float32))["image"]
    np.testing.assert_allclose(found, expected[:, ::-1], atol=1e-3)


def test_a_jpeg_is_not_reduced_for_a_resize_without_antialiasing(tmp_path):
    (tmp_path / "a").mkdir()
    Image.fromarray(noise(200, 300)).save(tmp_path / "a" / "noise.jpg")
    steps = STEPS.resize(size=20, antialias=False).center_crop(size=12)
    expected = steps.apply(image=np.asarray(Image.open(tmp_path / "a" / "noise.jpg")))["image"]
    loader = sk.Loader(sk.read_folder(tmp_path).decode_image(reduce=True).then(steps))
    np.testing.assert_array_equal(loader.batch(0, 0)["image"][0], expected)


def test_a_random_filter_is_bilinear_or_bicubic_equally_often():
    picture = noise(40, 40)
    kinds = [np.asarray(Image.fromarray(picture).resize((16, 16), kind), int) for kind in (2, 3)]
    steps = STEPS.random_resized_crop(size=16, scale=(1, 1), ratio=(1, 1), filter="random")
    results = [steps.apply(image=picture, position=i)["image"] for i in range(200)]
    counts = [sum(np.abs(result - kind).max() <= 1 for result in results) for kind in kinds]
    assert sum(counts) == 200 and min(counts) > 70
