"""What the tests of tensor operators share."""

import numpy as np
from support.package import sk

STEPS = sk.Pipeline()
INTEGERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]
# Of a test of fit to a distribution. Seeds are fixed, so no run is unlucky.
UNLIKELY = 1e-3


def noise(shape, dtype="float32", seed=0):
    """Integers over their whole range, or floats around 0."""
    generator = np.random.default_rng(seed)
    if dtype == "bool":
        return np.asarray(generator.random(shape) < 0.5)
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return generator.normal(size=shape).astype(dtype)


def applied(steps, layouts=None, position=0, **fields):
    """The fields after the steps. They start with no layout but those that are given."""
    layout = dict.fromkeys(fields, "") | (layouts or {})
    return steps.apply(fields, layout=layout, position=position)


def result(steps, image, layout="", **fields):
    return applied(steps, {"image": layout}, image=image, **fields)["image"]


def one_batch(pipeline, rows, **options):
    with sk.Loader(pipeline, rows, threads=1, **options) as loader:
        return loader.batch(0, 0)


def assert_same(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(found, expected)


def assert_close(found, expected, dtype="float32", rtol=1e-6, atol=0):
    assert (np.asarray(found).dtype, np.shape(found)) == (dtype, np.shape(expected))
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol)
