"""Empty and one-value axes give NumPy's result or a clear error, in every step and dtype."""

import contextlib
import itertools

import numpy as np
import pytest
from support.package import sk
from tensor_support import STEPS, applied, noise

CASES = [
    (STEPS.slice(step=-2, axis=1), lambda x: x[:, ::-2]),
    (STEPS.slice(length=3, fill=0), lambda x: np.pad(x, [(0, 3 - len(x)), (0, 0), (0, 0)])),
    (STEPS.take([0, -1], 2), lambda x: np.stack([x[..., 0], x[..., -1]], -1)),
    (STEPS.transpose([1, 2, 0]), lambda x: x.transpose(1, 2, 0)),
    (STEPS.reshape(-1), np.ravel),
    (STEPS.concatenate(["image", "mask"], axis=1), lambda x: np.concatenate([x, x], 1)),
    (STEPS.reduce("sum", (0, 2)), lambda x: x.astype(float).sum((0, 2))),
    (STEPS.reduce("max", 1), lambda x: x.max(1)),
    (STEPS.standardize(1).reduce("sum", 1), lambda x: np.zeros(x.shape).sum(1)),
    (STEPS.compute("image * mask > 0.5"), lambda x: x.astype(float) ** 2 > 0.5),
    (STEPS.compute("image != 0").one_hot(2, input="image"), lambda x: np.eye(2)[(x != 0) * 1]),
    (STEPS.linear_transform([[1], [0]], axis=2), lambda x: x.astype(float) @ [[1], [0]]),
    (STEPS.constant("image", 1, like="image"), np.ones_like),
    (STEPS.flip_volume(depth=1, vertical=1, horizontal=1), np.flip),
    (STEPS.crop_volume(2, 0), lambda x: np.pad(x, [(0, 2 - extent) for extent in x.shape])),
    (STEPS.resize_volume(1), lambda x: x.astype(float).mean(keepdims=True) + 0 * x.flat[0]),
    (
        STEPS.foreground_crop_volume(2, foreground=1, pick="object").reduce("sum"),
        lambda x: x.astype(float).sum(),
    ),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["int8", "float16", "float64"])
@pytest.mark.parametrize(("steps", "reference"), CASES, ids=[str(case[0])[19:39] for case in CASES])
def test_axes_of_length_0_1_and_2(steps, reference, dtype):
    for shape in itertools.product(range(3), repeat=3):
        array, expected = noise(shape, dtype), None
        with contextlib.suppress(ValueError, IndexError):
            expected = reference(array)
        if expected is None:
            with pytest.raises(sk.Error, match="axis|values"):
                applied(steps, image=array, mask=array)
            continue
        found = applied(steps, image=array, mask=array)["image"]
        assert np.shape(found) == np.shape(expected)
        rounding = 0.5 if np.asarray(found).dtype == "int8" else 2e-3
        np.testing.assert_allclose(np.asarray(found, float), expected, rtol=0, atol=rounding)
