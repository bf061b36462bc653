"""reduce, standardize and linear_transform against NumPy and SciPy."""

import itertools

import numpy as np
import pytest
from support.package import sk
from tensor_support import (
    DTYPES,
    INTEGERS,
    STEPS,
    assert_close,
    assert_same,
    noise,
    one_batch,
    result,
)

stats = pytest.importorskip("scipy.stats")
STATISTICS = {
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "mean_square": lambda values, axes: np.mean(values**2, axes),
    "rms": lambda values, axes: np.sqrt(np.mean(values**2, axes)),
    "variance": np.var,
    "std": np.std,
}
SHAPES = [(5, 4, 3), (3, 301, 2), (2, 7, 300)]
AXES = [axes for count in (1, 2, 3) for axes in itertools.combinations(range(3), count)]


@pytest.mark.parametrize("statistic", STATISTICS)
def test_reduce_over_every_set_of_axes(statistic):
    for shape, axes in itertools.product(SHAPES, AXES):
        array = noise(shape, "float64") + 3
        found = result(STEPS.reduce(statistic, axes), array)
        assert_close(found, STATISTICS[statistic](array, axes), "float64", 1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
def test_reduce_keeps_integers_exact_and_floats_to_their_rounding(dtype):
    array = noise((300, 3), dtype)
    assert_same(result(STEPS.reduce("min", 0), array), array.min(0))
    assert_same(result(STEPS.reduce("max", keepdims=True), array), array.max(keepdims=True))
    if dtype in (*INTEGERS, "bool"):
        expected = array.sum(0, "uint64" if dtype == "uint64" else "int64")
        assert_same(result(STEPS.reduce("sum", 0), array), expected)
    found = result(STEPS.reduce("std", 0, ddof=1), array)
    assert_close(found, array.astype(float).std(0, ddof=1), "f8" if dtype == "float64" else "f4")


def test_reduce_with_a_large_mean_nan_and_nothing():
    array = noise(1000, "float64") + 1e9
    assert_close(result(STEPS.reduce("variance"), array), array.var(), "float64", 1e-9)
    for place, statistic in itertools.product([0, 500, 999], ["min", "max", "mean"]):
        assert np.isnan(result(STEPS.reduce(statistic), np.where(array == array[place], np.nan, 1)))
    assert_same(result(STEPS.reduce("sum", 0), np.ones((0, 2), "uint8")), [0, 0])
    assert_same(result(STEPS.reduce("max", 1), np.ones((0, 2))), np.ones(0))
    assert_same(result(STEPS.reduce("mean", dtype="uint8"), 2.6), np.uint8(3))
    with pytest.raises(sk.SampleError, match="there is no mean of 0 values"):
        result(STEPS.reduce("mean", 0), np.ones((0, 2)))
    with pytest.raises(sk.SampleError, match="there is no std of 1 values"):
        result(STEPS.reduce("std", ddof=1), np.ones(1))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_standardize_over_every_set_of_axes(dtype):
    for shape, axes in itertools.product(SHAPES, AXES):
        array = noise(shape, dtype)
        exact = array.astype(float)
        spread = exact.std(axes, keepdims=True)
        expected = (exact - exact.mean(axes, keepdims=True)) / np.where(spread, spread, 1)
        assert_close(result(STEPS.standardize(axes), array), expected, atol=1e-9)


def test_standardize_with_options_and_flat_values():
    array = noise((6, 9), "float64")
    assert_close(result(STEPS.standardize(0, ddof=1), array), stats.zscore(array, ddof=1), "f8")
    expected = (array - array.mean()) / np.sqrt(array.var() + 0.5)
    assert_close(
        result(STEPS.standardize(epsilon=0.5, dtype="float16"), array), expected, "f2", 1e-3
    )
    assert_same(result(STEPS.standardize(), np.full(1001, 0.1)), np.zeros(1001))
    assert_same(result(STEPS.standardize(), np.ones((0, 3))), np.ones((0, 3)))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("outputs", [1, 3, 20])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_linear_transform_along_an_axis(dtype, outputs, axis):
    array = noise(np.roll((5, 30, 47), axis), dtype)
    matrix, mean, offset = noise((5, outputs)), noise(5, seed=1), noise(outputs, seed=2)
    expected = (np.moveaxis(array, axis, -1).astype(float) - mean) @ matrix + offset
    for steps in (
        STEPS.linear_transform(matrix, mean=mean, offset=offset, axis=axis),
        STEPS.linear_transform(None, mean=mean, offset=offset, axis=axis, matrix_field="m"),
    ):
        found = np.moveaxis(result(steps, array, m=matrix), axis, -1)
        assert_close(found, expected, atol=1e-5 * np.abs(array).max())


def test_whitening_from_a_file_gives_unit_covariance(tmp_path):
    flat = noise((400, 12), "float64") @ noise((12, 12), "float64", 1) + 5
    values, vectors = np.linalg.eigh(np.cov(flat.T))
    np.save(tmp_path / "zca.npy", np.asfortranarray(vectors / np.sqrt(values) @ vectors.T))
    source = sk.read_arrays(image=flat.reshape(-1, 2, 2, 3))
    steps = source.linear_transform(matrix_file=tmp_path / "zca.npy", mean=flat.mean(0))
    white = one_batch(steps, 400)["image"]
    assert white.shape == (400, 2, 2, 3)
    np.testing.assert_allclose(np.cov(white.reshape(400, -1).T), np.eye(12), atol=1e-3)
    projected = one_batch(source.linear_transform(np.eye(12)[:, :2], dtype="int16"), 400)["image"]
    assert_same(projected, np.rint(flat[:, :2]).astype("int16"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give one of matrix"),
        ({"matrix": [1, 2]}, "must be a list of rows"),
        ({"matrix": [[1, 2], [3]]}, "rows of matrix differ in length"),
        ({"matrix": np.eye(3)}, "has 3 rows, but a vector 6 values"),
        ({"matrix": np.eye(3), "axis": 1, "mean": [1, 2]}, "mean and offset have 2 and 1"),
        ({"matrix_file": "absent.npy"}, "absent.npy: cannot open"),
        ({"matrix_field": "line"}, "no matrix's"),
    ],
)
def test_linear_transform_mistakes_are_named(options, message):
    for image in (np.ones((1, 2, 3)), [np.ones((2, 3))]):
        with pytest.raises(sk.Error, match=message):
            source = sk.read_arrays(image=image, line=np.ones((1, 3)))
            one_batch(source.linear_transform(**options), 1)
