"""Spacing, rotation and changes of intensity against SciPy, and the affine that follows."""

import numpy as np
import pytest
from support.package import sk
from tensor_support import STEPS, UNLIKELY, applied, assert_close, assert_same, noise, result

ndimage = pytest.importorskip("scipy.ndimage")
stats = pytest.importorskip("scipy.stats")
Rotation = pytest.importorskip("scipy.spatial.transform").Rotation
SIZE = (9, 12, 141)
VOLUME, LABELS = noise(SIZE), noise(SIZE, "uint8")
AFFINE = np.array([[0, 0, 0.9, 5], [-2.3, 0, 0, 6], [0, 1.1, 0, 7], [0, 0, 0, 1]])
PLACED = STEPS.set_role("affine", "matrix")
ANGLES = {"depth_angle": 4, "vertical_angle": -7, "horizontal_angle": 31}


def in_layouts(volume):
    """With and without channels, and how to take the volume back."""
    yield volume, "", lambda found: found
    yield np.stack([-volume, volume]), "CDHW", lambda found: found[1]
    yield np.stack([-volume, volume, 0 * volume], -1), "DHWC", lambda found: found[..., 1]


@pytest.mark.parametrize("spacing", [(1.3, 1.7, 0.713), (2.3, 0, 0.902), (40, 0.51, 2.03)])
def test_resample_spacing_keeps_the_first_voxel_and_steps_exactly(spacing):
    present = np.array([2.3, 1.1, 0.9])
    steps = np.where(spacing, spacing / present, 1)
    size = np.rint((np.array(SIZE) - 1) / steps + 1).astype(int)

    def expected(volume, order):
        places = np.indices(size) * steps[:, None, None, None]
        return ndimage.map_coordinates(volume, places, order=order, mode="nearest")

    for volume, layout, back in in_layouts(VOLUME):
        fields = {"image": volume, "mask": LABELS, "affine": AFFINE}
        found = applied(PLACED.resample_spacing(spacing), {"image": layout}, **fields)
        assert_close(back(found["image"]), expected(VOLUME, 1), atol=1e-5)
        assert_same(found["mask"], expected(LABELS, 0))
        assert_close(found["affine"], AFFINE * [*steps, 1], "float64", atol=1e-12)
    listed = result(STEPS.resample_spacing(spacing, source="mm"), VOLUME, mm=present)
    assert_close(listed, expected(VOLUME, 1), atol=1e-5)


@pytest.mark.parametrize(
    ("present", "cause"),
    [([1, 0, 1], "spacing of 0"), ([1, 1], "3 axes"), ([1, 1, 1e9], "another unit")],
)
def test_a_spacing_that_cannot_be_right_is_refused(present, cause):
    with pytest.raises(sk.Error, match=cause):
        result(STEPS.resample_spacing(1, source="mm"), VOLUME, mm=np.array(present, float))


@pytest.mark.parametrize("mode", ["constant", "edge"])
@pytest.mark.parametrize(("shape", "size"), [(SIZE, (11, 8, 135)), ((1, 6, 1), (3, 4, 5))])
def test_affine_volume_equals_scipys(mode, shape, size):
    matrix = Rotation.from_euler("XYZ", list(ANGLES.values()), degrees=True).as_matrix() / 1.2
    shift = np.array([0.3, -1, 2])
    offset = (np.array(shape) - 1) / 2 - matrix @ ((np.array(size) - 1) / 2 + shift)
    border = "grid-constant" if mode == "constant" else "nearest"
    steps = STEPS.set_role("mask", "mask", fill=9).affine_volume(
        **ANGLES, scale=1.2, translate=shift, size=size, fill=-3, padding_mode=mode
    )
    image = noise(shape)
    for (volume, layout, back), dtype in zip(in_layouts(image), ["uint8", "int32", "int64"]):
        labels = noise(shape, "uint8").astype(dtype)
        found = applied(steps, {"image": layout}, image=volume, mask=labels)
        expected = ndimage.affine_transform(image, matrix, offset, size, None, 1, border, -3)
        assert_close(back(found["image"]), expected, atol=2e-4)
        expected = ndimage.affine_transform(labels, matrix, offset, size, None, 0, border, 9)
        assert found["mask"].dtype == dtype and np.mean(found["mask"] != expected) < 1e-3


def test_affine_volume_draws_rotation_and_scale_apart_and_otherwise_crops():
    steps = PLACED.affine_volume(**ANGLES, scale=2, rotate_p=0.3, scale_p=0.6, size=(4, 5, 6))
    counts = np.zeros((2, 2))
    for position in range(300):
        found = applied(steps, position=position, image=VOLUME, affine=np.eye(4))
        turned, scaled = found["affine"][0, 1] != 0, np.linalg.det(found["affine"]) < 0.5
        counts[int(turned), int(scaled)] += 1
        if not turned and not scaled:
            assert_same(found["image"], result(STEPS.crop_volume((4, 5, 6)), VOLUME))
    expected = 300 * np.outer([0.7, 0.3], [0.4, 0.6])
    assert stats.chisquare(counts.ravel(), expected.ravel()).pvalue > UNLIKELY


@pytest.mark.parametrize(
    "step",
    [
        STEPS.crop_volume((4, 5, 6), (1, 2, 3)),
        STEPS.random_crop_volume(5),
        STEPS.foreground_crop_volume(3, margin=1, origin_output="origin"),
        STEPS.flip_volume(depth=1, horizontal=1),
        STEPS.resize_volume((5, 7, 50)),
        STEPS.resample_spacing(1.7),
        STEPS.affine_volume(**ANGLES, scale=1.5, size=4),
    ],
)
def test_the_affine_tells_where_each_voxel_came_from(step):
    def places(affine, size):
        return np.einsum("ij,j...->i...", affine[:3], [*np.indices(size), np.ones(size)])

    world = places(AFFINE, SIZE).astype("float32")
    found = applied(PLACED.then(step), {"image": "CDHW"}, image=world, mask=LABELS, affine=AFFINE)
    inner = np.s_[:, 1:-1, 1:-1, 1:-1]
    expected = places(found["affine"], found["mask"].shape)
    assert_close(found["image"][inner], expected[inner], atol=1e-4)


@pytest.mark.parametrize("name", ["label", "seg"])
@pytest.mark.parametrize("layout", ["", "DHW", "CDHW"])
def test_arrays_with_usual_names_for_labels_follow_a_volume(name, layout):
    labels = LABELS[None] if layout == "CDHW" else LABELS
    layouts = {"image": "CDHW", name: layout}
    found = applied(STEPS.flip_volume(horizontal=1), layouts, image=VOLUME[None], **{name: labels})
    assert_same(found[name], labels[..., ::-1])


def test_a_margin_surrounds_the_block_even_outside_the_volume():
    labels = np.zeros(SIZE, "uint8")
    labels[0, 5, 140] = 1
    steps = STEPS.foreground_crop_volume(3, foreground=1, margin=(2, 0, 1), origin_output="at")
    found = applied(steps, image=VOLUME, mask=labels)
    assert found["at"].tolist() == [-2, 4, 137]
    assert_same(found["image"], np.pad(VOLUME[:5, 4:7, 137:], [(2, 0), (0, 0), (0, 1)]))


def gamma(values, power, retain_stats=True):
    bent = ((values - values.min()) / np.ptp(values)) ** power * np.ptp(values) + values.min()
    return stats.zscore(bent, None) * values.std() + values.mean() if retain_stats else bent


def low_resolution(values):
    coarse = ndimage.zoom(values, 1 / 3, order=0, grid_mode=True, mode="nearest")
    return ndimage.zoom(coarse, 3, order=1, grid_mode=True, mode="nearest")


EDITS = [
    (STEPS.brightness_volume(1.2), lambda x: x * 1.2),
    (
        STEPS.contrast_volume(1.3),
        lambda x: (x.mean() + (x - x.mean()) * 1.3).clip(x.min(), x.max()),
    ),
    (STEPS.gamma_volume(0.7), lambda x: gamma(x, 0.7)),
    (STEPS.gamma_volume(9, retain_stats=False), lambda x: gamma(x, 9, False)),
    (STEPS.gamma_volume(1.5, invert=True), lambda x: -gamma(-x, 1.5)),
    (STEPS.blur_volume(0.8), lambda x: ndimage.gaussian_filter(x, 0.8, mode="mirror", truncate=3)),
    (STEPS.blur_volume(7), lambda x: ndimage.gaussian_filter(x, 7, mode="mirror", truncate=3)),
    (STEPS.low_resolution_volume(1 / 3), low_resolution),
]


@pytest.mark.parametrize(("step", "expected"), EDITS)
def test_each_channel_is_changed_by_itself_and_the_mask_is_not(step, expected):
    values = VOLUME * 100 + 1000
    for volume, layout, back in in_layouts(values):
        found = applied(step, {"image": layout}, image=volume, mask=LABELS)
        assert_close(back(found["image"]), expected(values.astype(float)), atol=5e-3)
        assert_same(found["mask"], LABELS)
    whole = values.astype("int16")
    assert_close(result(step, whole), expected(whole.astype(float)), "int16", atol=0.51)
    flat = np.full((1, 1, 1), 7, "float32")
    assert np.isfinite(result(step, flat)).all()
    with pytest.raises(ValueError, match="is a mask"):
        applied(
            STEPS.set_role("image", "mask", picture="scan").then(step), image=LABELS, scan=VOLUME
        )


def test_each_channel_has_its_own_chance_and_factor():
    ones = np.ones((2000, 1, 1, 1), "float32")
    factors = result(STEPS.brightness_volume((0.5, 3), channel_p=0.4), ones, "CDHW").ravel()
    counts = [np.sum(factors < 1), np.sum(factors == 1), np.sum(factors > 1)]
    assert stats.chisquare(counts, [400, 1200, 400]).pvalue > UNLIKELY
    assert stats.kstest(factors[factors < 1], "uniform", (0.5, 0.5)).pvalue > UNLIKELY
    assert stats.kstest(factors[factors > 1], "uniform", (1, 2)).pvalue > UNLIKELY


def test_noise_is_normal_unclipped_and_differs_between_channels():
    volume = np.stack([VOLUME, VOLUME])
    added = (result(STEPS.noise_volume(3), volume, "CDHW") - volume).reshape(2, -1)
    assert stats.kstest(added.ravel(), "norm", (0, 3)).pvalue > UNLIKELY
    assert stats.pearsonr(*added).pvalue > UNLIKELY
