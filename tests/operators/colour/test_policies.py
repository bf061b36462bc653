"""The policies against Pillow, member by member, and their distributions."""

from collections import Counter

import numpy as np
import pytest
from colour_support import BY_FACTOR, apply, assert_close, pillow, replays, scene, sk, step
from PIL import Image, ImageOps
from scipy import stats

MEMBERS = [
    *("identity", "shear_x", "shear_y", "translate_x", "translate_y", "rotate"),
    *("brightness", "saturation", "contrast", "sharpen", "posterize", "solarize"),
    *("autocontrast", "equalize", "invert"),
]
USUAL = {"shear": 0.3, "rotate": 30, "factor": 0.9, "bits": 4}
WIDE = {"shear": 0.99, "rotate": 135, "factor": 0.99, "bits": 6, "translate": 32}
FILL = (10, 20, 30)


def spaced(first, last, number, bins):
    """torch.linspace, which works in float32 from the nearer end."""
    first, last = np.float32(first), np.float32(last)
    step = float((last - first) / np.float32(bins - 1))
    value = (
        float(first) + step * number
        if number < bins // 2
        else float(last) - step * (bins - 1 - number)
    )
    return float(np.float32(value))


def in_pillow(image, member, number, negative, bins=31, most=USUAL):
    def size(largest):
        return spaced(0, largest, number, bins) * (-1 if negative else 1)

    kind, _, axis = member.partition("_")
    if axis:
        matrix, row = [1, 0, 0, 0, 1, 0], "xy".index(axis)
        if kind == "shear":
            matrix[1 + 2 * row] = size(most["shear"])
        else:
            matrix[2 + 3 * row] = -int(size(most.get("translate", 150 / 331 * image.size[row])))
        return image.transform(image.size, Image.AFFINE, matrix, fillcolor=FILL)
    if member == "rotate":
        return image.rotate(size(most["rotate"]), fillcolor=FILL)
    if member in BY_FACTOR:
        return BY_FACTOR[member](image, 1 + size(most["factor"]))
    if member == "posterize":
        return ImageOps.posterize(image, 8 - round(number / ((bins - 1) / most["bits"])))
    if member == "solarize":
        return ImageOps.solarize(image, spaced(255, 0, number, bins))
    return image if member == "identity" else getattr(ImageOps, member)(image)


def assert_even(values, kinds):
    counts = Counter(values)
    assert sorted(counts) == list(range(kinds))
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize(
    "options", [{}, {"num_ops": 3, "magnitude": 30}, {"num_ops": 1, "magnitude": 0}]
)
def test_rand_augment_equals_pillow_and_draws_evenly(options):
    picture, members, signs = scene(30, 41), [], []
    for draws, found in replays(picture, "rand_augment", 150, fill=FILL, **options):
        assert len(draws) == 2 * options.get("num_ops", 2)
        expected = pillow(picture)
        for member, negative in zip(draws[::2], draws[1::2]):
            expected = in_pillow(expected, MEMBERS[member], options.get("magnitude", 9), negative)
        assert_close(found, expected)
        members += draws[::2]
        signs += draws[1::2]
    assert_even(members, 14)
    assert_even(signs, 2)


def test_trivial_augment_equals_pillow_and_draws_evenly():
    picture, seen = scene(40, 51), []
    for (member, number, negative), found in replays(picture, "trivial_augment", 500, fill=FILL):
        assert_close(
            found, in_pillow(pillow(picture), MEMBERS[member], number, negative, most=WIDE)
        )
        seen.append((member, number, negative))
    for values, kinds in zip(zip(*seen), (14, 31, 2)):
        assert_even(values, kinds)


# The first and last pair of each list, from the paper: member, chance and magnitude.
PAIRS = {
    "imagenet": {
        0: [("posterize", 0.4, 8), ("rotate", 0.6, 9)],
        24: [("equalize", 0.8, 0), ("equalize", 0.6, 0)],
    },
    "cifar10": {
        0: [("invert", 0.1, 0), ("contrast", 0.2, 6)],
        24: [("translate_y", 0.7, 9), ("autocontrast", 0.9, 0)],
    },
    "svhn": {
        0: [("shear_x", 0.9, 4), ("invert", 0.2, 0)],
        24: [("shear_x", 0.7, 2), ("invert", 0.1, 0)],
    },
}


@pytest.mark.parametrize("policy", PAIRS)
def test_auto_augment_equals_pillow_and_draws_evenly(policy):
    picture, pairs, chances = scene(24, 31), [], []
    for (pair, *draws), found in replays(picture, "auto_augment", 500, policy=policy, fill=FILL):
        pairs.append(pair)
        chances += draws[::2]
        if pair in PAIRS[policy]:
            expected = pillow(picture)
            for (member, chance, number), drawn, negative in zip(
                PAIRS[policy][pair], draws[::2], draws[1::2]
            ):
                if drawn / 10 < chance:
                    expected = in_pillow(expected, member, number, negative, bins=10)
            assert_close(found, expected)
    assert_even(pairs, 25)
    assert_even(chances, 10)


def test_a_drawn_magnitude_stops_at_the_last_bin():
    for position in range(10):
        found = apply("rand_augment", scene(), position=position, magnitude={"uniform": [40, 50]})
        assert_close(found, apply("rand_augment", scene(), position=position, magnitude=30))


def test_floats_get_the_same_changes_as_uint8():
    picture = scene()
    for position in range(60):
        options = {"position": position, "num_ops": 1, "filter": "bilinear"}
        floats = apply("rand_augment", (picture / 255).astype(np.float32), **options)
        assert_close(floats * 255, apply("rand_augment", picture, **options), 2)


@pytest.mark.parametrize("name", ["rand_augment", "trivial_augment", "auto_augment"])
def test_companions_move_with_the_picture(name):
    mask = np.zeros((100, 120), np.uint8)
    mask[45:55, 50:70] = 1
    fields = {
        "image": np.repeat(mask[..., None] * 100 + 20, 3, 2),
        "mask": mask,
        "boxes": np.array([[50, 45, 70, 55]], np.float32),
        "keypoints": np.array([[60, 50]], np.float32),
    }
    pipeline = step(name, **({"policy": "svhn"} if name == "auto_augment" else {}))
    moved = 0
    for position in range(80):
        found = pipeline.apply(fields, position=position)
        inside = found["mask"] == 1
        y, x = np.nonzero(inside)
        if not len(x) or inside[[0, -1]].any() or inside[:, [0, -1]].any():
            continue
        moved += (found["mask"] != mask).any()
        values = found["image"][..., 0]
        assert np.ptp(values) == 0 or not np.isin(values[inside], values[~inside]).any()
        # The box around a box that has been turned twice is loose, but has the same centre.
        corners = found["boxes"].reshape(2, 2)
        slack = (corners - [[x.min(), y.min()], [x.max() + 1, y.max() + 1]]) * [[-1], [1]]
        assert slack.min() >= -1 and slack.max() < 5
        assert_close(corners.mean(0), [x.mean() + 0.5, y.mean() + 0.5], 1)
        assert_close(found["keypoints"], [[x.mean() + 0.5, y.mean() + 0.5]], 1)
    assert moved > 10


def test_a_policy_that_writes_another_field_leaves_companions_alone():
    mask = scene(channels=1)[..., 0]
    pipeline = sk.Pipeline().rand_augment(num_ops=9, output="strong")
    assert_close(pipeline.apply(image=scene(), mask=mask)["mask"], mask)
