"""gaussian_blur, laplacian and filter2d, against SciPy and OpenCV."""

import cv2
import numpy as np
import pytest
from colour_support import apply, assert_close, noise, scene, sk, step
from scipy import ndimage, stats

SCIPY_MODES = {
    "constant": "constant",
    "edge": "nearest",
    "reflect": "mirror",
    "symmetric": "reflect",
}
SHAPES = [(40, 53, 3), (31, 70, 1), (1, 1, 3), (2, 3, 4), (9, 20, 5)]


def blurred(picture, sigma, size):
    radii = (size[0] // 2, size[1] // 2, 0)
    return ndimage.gaussian_filter(
        picture.astype(float), (sigma, sigma, 0), mode="mirror", radius=radii
    )


@pytest.mark.parametrize(
    ("sigma", "size"),
    [(0.1, (23, 23)), (0.8, (3, 3)), (2, (23, 23)), (1.5, (1, 9)), (30, (49, 49)), (12, (73, 5))],
)
def test_gaussian_blur_is_close_to_scipy(sigma, size):
    for shape in SHAPES:
        picture = noise(*shape)
        expected, options = blurred(picture, sigma, size), {"sigma": sigma, "kernel_size": size}
        found = apply("gaussian_blur", picture, "HWC", **options)
        assert_close(found, expected, 0.75)
        assert picture.size < 1000 or abs((found - expected).mean()) < 0.1
        assert_close(apply("gaussian_blur", picture / 255, "HWC", **options), expected / 255, 1e-6)
        words = picture.astype(np.uint16) * 257
        assert_close(apply("gaussian_blur", words, "HWC", **options), expected * 257, 0.55)


def test_gaussian_blur_keeps_every_flat_level():
    clip = np.arange(256, dtype=np.uint8).repeat(2 * 40).reshape(256, 2, 40)
    for sigma in (0.3, 0.5, 1, 2.7, 5, 8, 100):
        assert_close(apply("gaussian_blur", clip, "FHW", sigma=sigma, kernel_size=49), clip)


def test_gaussian_blur_sizes_its_kernel_by_sigma():
    assert_close(apply("gaussian_blur", scene(), sigma=1.5), blurred(scene(), 1.5, (11, 11)), 0.75)
    assert_close(apply("gaussian_blur", scene(), sigma=0, kernel_size=5), scene())


def test_gaussian_blur_draws_sigma_as_torchvision_by_default():
    points = np.zeros((300, 1, 9), np.float32)
    points[..., 4] = 1
    source = sk.read_arrays(image=points[..., None])
    (batch,) = sk.Loader(source.gaussian_blur(kernel_size=3), 300)
    middle, beside = batch["image"][:, 0, 4:6, 0].T
    sigmas = np.sqrt(0.5 / np.log(middle / np.maximum(beside, 1e-20)))
    assert stats.kstest(sigmas, "uniform", (0.1, 1.9)).pvalue > 0.001


@pytest.mark.parametrize("size", [1, 3, 5, 7])
def test_laplacian_equals_opencv(size):
    picture = noise(30, 41, 3)
    found = apply("laplacian", picture, kernel_size=size)
    assert found.dtype == np.float32
    assert_close(found, cv2.Laplacian(picture, cv2.CV_64F, ksize=size))
    found = apply("laplacian", picture, kernel_size=size, scale=-0.25, dtype="int16")
    expected = cv2.Laplacian(picture, cv2.CV_64F, ksize=size, scale=-0.25)
    assert_close(found, expected.round().clip(-32768, 32767))


@pytest.mark.parametrize("mode", SCIPY_MODES)
@pytest.mark.parametrize("size", [(1, 1), (3, 3), (2, 4), (7, 1), (5, 9)])
def test_filter2d_is_close_to_scipy(mode, size):
    kernel = np.random.default_rng(0).normal(1, 2, size) / np.prod(size)
    options = {"kernel": kernel, "padding_mode": mode, "fill": 9}
    for shape in SHAPES:
        picture = noise(*shape)
        expected = ndimage.correlate(
            picture.astype(float), kernel[..., None], mode=SCIPY_MODES[mode], cval=9
        )
        assert_close(apply("filter2d", picture, "HWC", **options), expected.clip(0, 255), 0.501)
        assert_close(apply("filter2d", picture, "HWC", dtype="float32", **options), expected, 1e-3)
        assert_close(apply("filter2d", picture.astype("f4"), "HWC", **options), expected, 1e-3)


def test_filter2d_takes_rows_or_each_samples_kernel():
    kernel = np.array([[0, -1, 0], [-2, 5, 0], [0, -1, 0]], np.float32)
    expected = cv2.filter2D(scene(), -1, kernel)
    assert_close(apply("filter2d", scene(), kernel=kernel.tolist()), expected)
    pipeline = step("filter2d", kernel_field="kernel")
    assert_close(pipeline.apply(image=scene(), kernel=kernel)["image"], expected)
    with pytest.raises(sk.Error, match="not finite"):
        pipeline.apply(image=scene(), kernel=kernel + np.nan)
    with pytest.raises(sk.Error, match="the kernel is 0x3"):
        pipeline.apply(image=scene(), kernel=kernel[:0])
