"""Colour operators and policies against torchvision itself, and grid_mask against DALI."""

import os
from collections import Counter
from unittest import mock

import numpy as np
import pytest
from operators.colour.colour_support import (
    apply,
    assert_close,
    jitter_order,
    noise,
    pillow,
    replays,
    scene,
    sk,
)
from scipy import stats

torch = pytest.importorskip("torch")
transforms = pytest.importorskip("torchvision.transforms")
functional = pytest.importorskip("torchvision.transforms.v2.functional")

FILL = (10, 20, 30)
FUNCTIONS = [
    ("brightness", {"factor": 1.4}, "adjust_brightness"),
    ("contrast", {"factor": 0.6}, "adjust_contrast"),
    ("saturation", {"factor": 1.9}, "adjust_saturation"),
    ("hue", {"factor": -0.17}, "adjust_hue"),
    ("sharpen", {"factor": 1.8}, "adjust_sharpness"),
    ("gamma", {"gamma": 0.7, "gain": 1.1}, "adjust_gamma"),
    ("posterize", {"bits": 3}, "posterize"),
    ("solarize", {"threshold": 0.5}, "solarize"),
    ("invert", {}, "invert"),
    ("equalize", {}, "equalize"),
    ("autocontrast", {}, "autocontrast"),
    ("grayscale", {"num_output_channels": 3}, "rgb_to_grayscale"),
]


def planes(picture):
    return torch.from_numpy(picture).permute(2, 0, 1).contiguous()


@pytest.mark.parametrize(
    ("name", "options", "theirs"), [*FUNCTIONS, ("jpeg", {"quality": 40}, "jpeg")]
)
def test_uint8_equals_the_pillow_path(name, options, theirs):
    for picture in (scene(), noise(50, 60, 3)):
        expected = getattr(functional, theirs)(pillow(picture), *options.values())
        assert_close(apply(name, picture, **options), expected)


@pytest.mark.parametrize(("name", "options", "theirs"), FUNCTIONS)
def test_floats_are_close_to_the_tensor_path(name, options, theirs):
    tensor = planes(scene()) / 255
    expected = getattr(functional, theirs)(tensor, *options.values()).numpy()
    # torchvision's luma has 0.2989 for red.
    tolerance = 1e-4 if name in ("contrast", "saturation", "grayscale") else 1e-5
    assert_close(apply(name, tensor.numpy(), **options), expected, tolerance)


@pytest.mark.parametrize("sigma", [0.1, 0.7, 2.0])
def test_gaussian_blur_is_within_a_level(sigma):
    tensor = planes(noise(50, 60, 3))
    for values, tolerance in ((tensor, 1), (tensor / 255, 1e-5)):
        expected = functional.gaussian_blur(values, [23, 23], [sigma, sigma]).numpy()
        assert_close(
            apply("gaussian_blur", values.numpy(), kernel_size=23, sigma=sigma), expected, tolerance
        )


def test_color_jitter_equals_torchvision_for_the_same_draws():
    picture, theirs = scene(), transforms.ColorJitter(0.8, 1.2, (0.5, 0.9), 0.2)
    ranges = theirs.brightness, theirs.contrast, theirs.saturation, theirs.hue
    options = {"brightness": 0.8, "contrast": 1.2, "saturation": (0.5, 0.9), "hue": 0.2}
    for draws, found in replays(picture, "color_jitter", 200, **options):
        factors = [low + (high - low) * drawn for (low, high), drawn in zip(ranges, draws)]
        with mock.patch.object(theirs, "get_params", return_value=(jitter_order(draws), *factors)):
            assert_close(found, theirs(pillow(picture)))


def with_integers(transform, picture, integers):
    with mock.patch("torch.randint", side_effect=[torch.tensor([value]) for value in integers]):
        return transform(pillow(picture))


def is_signed(member):
    return 1 <= member <= 9


@pytest.mark.parametrize("size", [(224, 224), (75, 331)])
@pytest.mark.parametrize("magnitude", range(31))
def test_rand_augment_equals_torchvision_for_the_same_draws(magnitude, size):
    picture, theirs = scene(*size), transforms.RandAugment(magnitude=magnitude, fill=FILL)
    for draws, found in replays(picture, "rand_augment", 40, magnitude=magnitude, fill=FILL):
        used = [value for i, value in enumerate(draws) if i % 2 == 0 or is_signed(draws[i - 1])]
        assert_close(found, with_integers(theirs, picture, used))


@pytest.mark.parametrize("size", [(64, 64), (45, 67)])
def test_trivial_augment_equals_torchvision_for_the_same_draws(size):
    picture, theirs = scene(*size), transforms.TrivialAugmentWide(fill=FILL)
    for draws, found in replays(picture, "trivial_augment", 3000, fill=FILL):
        assert_close(found, with_integers(theirs, picture, draws))


@pytest.mark.parametrize("policy", transforms.AutoAugmentPolicy)
def test_auto_augment_equals_torchvision_for_the_same_draws(policy):
    picture, theirs = scene(), transforms.AutoAugment(policy, fill=FILL)
    for (pair, *draws), found in replays(
        picture, "auto_augment", 2500, policy=policy.value, fill=FILL
    ):
        drawn = (
            pair,
            [(tenth + 0.5) / 10 for tenth in draws[::2]],
            [1 - sign for sign in draws[1::2]],
        )
        with mock.patch.object(theirs, "get_params", return_value=drawn):
            assert_close(found, theirs(pillow(picture)))


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("rand_augment", transforms.RandAugment(num_ops=2)),
        ("trivial_augment", transforms.TrivialAugmentWide()),
        ("auto_augment", transforms.AutoAugment()),
    ],
)
def test_a_policys_results_are_as_frequent_as_torchvisions(name, theirs):
    picture, count = scene(24, 24), 8000
    (batch,) = sk.Loader(
        getattr(sk.read_arrays(image=picture[None].repeat(count, 0)), name)(), count
    )
    torch.manual_seed(0)
    ours = Counter(row.tobytes() for row in batch["image"])
    others = Counter(theirs(pillow(picture)).tobytes() for _ in range(count))
    counts = [(ours[key], others[key]) for key, total in (ours + others).items() if total >= 10]
    assert np.sum(counts, 0).min() > 0.9 * count
    assert stats.chi2_contingency(counts).pvalue > 0.001


def test_random_erasing_has_the_same_distribution():
    ones, count = np.ones((1, 40, 90), np.uint8), 3000
    source = sk.read_arrays(image=ones.reshape(1, 40, 90, 1).repeat(count, 0))
    (batch,) = sk.Loader(source.random_erasing(), count)
    torch.manual_seed(0)
    theirs = np.concatenate(
        [transforms.RandomErasing(p=1)(torch.from_numpy(ones)).numpy() for _ in range(count)]
    )
    for axis in (1, 2):
        lines = [(images == 0).any(axis) for images in (batch["image"][..., 0], theirs)]
        for measure in (np.sum, np.argmax):
            assert stats.ks_2samp(*(measure(line, 1) for line in lines)).pvalue > 0.001


def test_grid_mask_is_dalis_but_for_edges():
    # Otherwise DALI's S3 client looks for a cloud's metadata service.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    dali = pytest.importorskip("nvidia.dali")
    picture, options = (
        noise(90, 120, 3, low=1),
        {"tile": 21, "ratio": 0.4, "shift_x": 3.3, "shift_y": -5.1},
    )
    with dali.Pipeline(1, 1, device_id=None) as pipeline:
        images = dali.fn.external_source(lambda: [picture], layout="HWC")
        pipeline.set_outputs(dali.fn.grid_mask(images, angle=np.radians(25), **options))
    expected = np.array(pipeline.run()[0][0])
    assert (apply("grid_mask", picture, angle=25, **options) != expected).mean() < 0.001
