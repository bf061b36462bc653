"""NIfTI files and the steps on volumes against MONAI, and against nibabel on its own sample scans.

A tolerance is a share of the values' range. Masks are equal, but for at most one voxel in a
thousand after a rotation, where float32 decides which of two voxels is nearer.
"""

from pathlib import Path

import numpy as np
import pytest
from support.package import sk

nibabel = pytest.importorskip("nibabel")
monai = pytest.importorskip("monai.transforms")
torch = pytest.importorskip("torch")
STEPS = sk.Pipeline()
SCANS = Path(nibabel.__file__).parent / "tests/data"
# Big-endian; oblique and 4-D; version 2; scaled.
NAMES = ["anatomical.nii", "example4d.nii.gz", "example_nifti2.nii.gz", "functional.nii"]
ANGLES = ["depth_angle", "vertical_angle", "horizontal_angle"]
RANDOM = np.random.default_rng(0)
VOLUME = RANDOM.normal(size=(2, 20, 26, 30)).astype("float32")
LABELS = RANDOM.integers(0, 5, VOLUME.shape[1:], "uint8")


def assert_near(found, expected, tolerance):
    expected = np.asarray(expected)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.ptp(expected))


def changed(step):
    return step.apply(image=VOLUME, mask=LABELS, layout={"image": "CDHW", "mask": "DHW"})


@pytest.mark.parametrize("name", NAMES)
def test_values_and_affine_equal_nibabels(name):
    expected = nibabel.load(SCANS / name)
    steps = STEPS.decode_nifti(layout="DHWC", dtype="float64")
    found = steps.apply(data=(SCANS / name).read_bytes())
    np.testing.assert_array_equal(found["image"].reshape(expected.shape), expected.get_fdata())
    np.testing.assert_array_equal(found["affine"], expected.affine)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("letters", "spacing"), [("RAS", (1.3, 1.7, 2.9)), ("IPL", (3.1,) * 3)])
def test_loading_orientation_and_spacing_equal_monais(name, letters, spacing):
    loaded = monai.LoadImage(ensure_channel_first=True)(SCANS / name)
    loaded = monai.Orientation(letters, labels=None)(loaded)
    for ours, theirs in (("trilinear", "bilinear"), ("nearest", "nearest")):
        # Where a voxel lies midway between two, the last bit of MONAI's affine chooses.
        wanted = np.multiply(spacing, 1.0013 if ours == "nearest" else 1)
        expected = monai.Spacing(wanted, mode=theirs)(loaded)
        steps = STEPS.decode_nifti(orientation=letters).resample_spacing(wanted, filter=ours)
        found = steps.apply(data=(SCANS / name).read_bytes())
        assert_near(found["image"], expected, 1e-5)
        assert_near(found["affine"], expected.affine, 1e-5)


def test_scans_that_are_oblique_and_sheared_are_turned_as_nibabel_turns_them():
    steps = STEPS.decode_nifti(orientation="RAS", layout="DHW")
    for matrix in np.random.default_rng(0).normal(size=(300, 3, 3)).astype("float32"):
        image = nibabel.Nifti1Image(VOLUME[0, :2, :3, :4], nibabel.affines.from_matvec(matrix))
        expected = nibabel.as_closest_canonical(image).dataobj
        np.testing.assert_array_equal(steps.apply(data=image.to_bytes())["image"], expected)


@pytest.mark.parametrize(("mode", "theirs"), [("constant", "zeros"), ("edge", "border")])
@pytest.mark.parametrize("size", [(20, 26, 30), (12, 30, 16)])
def test_affine_volume_equals_monais(mode, theirs, size):
    for _ in range(5):
        angles, scale = RANDOM.uniform(-180, 180, 3), RANDOM.uniform(0.7, 1.4)
        affine = monai.Affine(
            list(np.radians(angles)),
            scale_params=[1 / scale] * 3,
            spatial_size=size,
            padding_mode=theirs,
            image_only=True,
        )
        found = changed(
            STEPS.affine_volume(
                **dict(zip(ANGLES, angles)), scale=scale, size=size, padding_mode=mode
            )
        )
        assert_near(found["image"], affine(VOLUME, mode="bilinear"), 1e-4)
        assert np.mean(found["mask"] != np.asarray(affine(LABELS[None], mode="nearest"))[0]) < 1e-3


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("retain_stats", [False, True])
@pytest.mark.parametrize("gamma", [0.7, 1.5])
def test_gamma_volume_equals_monais(gamma, invert, retain_stats):
    theirs = monai.AdjustContrast(gamma, invert, retain_stats)
    found = changed(STEPS.gamma_volume(gamma, invert=invert, retain_stats=retain_stats))["image"]
    assert_near(found, [np.asarray(theirs(channel[None]))[0] for channel in VOLUME], 1e-5)


@pytest.mark.parametrize("factor", [0.75, 1.25])
def test_brightness_and_contrast_equal_monais(factor):
    brighter = monai.ScaleIntensity(None, None, factor - 1)
    assert_near(changed(STEPS.brightness_volume(factor))["image"], brighter(VOLUME), 1e-6)
    harder = monai.ScaleIntensityFixedMean(factor - 1, preserve_range=True, channel_wise=True)
    assert_near(changed(STEPS.contrast_volume(factor))["image"], harder(VOLUME), 1e-6)


def test_blur_volume_equals_monais_away_from_the_border():
    """MONAI pads with zeros, and cuts its Gaussian off at four sigmas."""
    inner = np.s_[:, 4:-4, 4:-4, 4:-4]
    expected = monai.GaussianSmooth(0.9, approx="sampled")(VOLUME)[inner]
    assert_near(changed(STEPS.blur_volume(0.9))["image"][inner], expected, 1e-3)


@pytest.mark.parametrize("scale", [0.5, 0.77])
def test_low_resolution_volume_equals_pytorchs(scale):
    interpolate, size = torch.nn.functional.interpolate, VOLUME.shape[1:]
    small = [round(extent * scale) for extent in size]
    coarse = interpolate(torch.from_numpy(VOLUME)[None], small, mode="nearest-exact")
    expected = interpolate(coarse, size, mode="trilinear")[0]
    assert_near(changed(STEPS.low_resolution_volume(scale))["image"], expected, 1e-5)
