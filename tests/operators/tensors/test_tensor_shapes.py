"""slice, take, transpose, reshape, concatenate and one_hot against NumPy."""

import itertools

import numpy as np
import pytest
from support.package import rows, sk
from tensor_support import (
    DTYPES,
    STEPS,
    UNLIKELY,
    applied,
    assert_close,
    assert_same,
    noise,
    one_batch,
    result,
)

stats = pytest.importorskip("scipy.stats")
BLOCK = noise((4, 5, 3), "int16")


def test_slice_equals_pythons_for_every_kind_of_bound():
    bounds = [None, -9, -5, -2, 0, 1, 4, 5, 9]
    for start, stop, step in itertools.product(bounds, bounds, [1, 2, -1, -3, 7]):
        assert_same(
            result(STEPS.slice(start, stop, step, axis=1), BLOCK), BLOCK[:, start:stop:step]
        )


def test_slice_of_a_length_pads_on_either_side():
    line = np.arange(1, 6)
    for start, length, step in itertools.product([-9, -5, -1, 0, 3, 8], [0, 2, 7], [1, 2, -1, -3]):
        places = [(start + 5 if start < 0 else start) + step * i for i in range(length)]
        expected = np.array([line[place] if 0 <= place < 5 else -1 for place in places], int)
        assert_same(result(STEPS.slice(start, step=step, length=length, fill=-1), line), expected)


def test_slice_takes_bounds_from_fields_and_a_length_makes_it_dense():
    source = sk.read_arrays(x=[np.arange(6), np.arange(9)], first=np.array([1, 4]))
    batch = one_batch(source.slice({"field": "first"}, length=3, input="x"), 2)
    assert_same(batch["x"], [[1, 2, 3], [4, 5, 6]])
    batch = one_batch(source.slice(stop={"field": "first"}, input="x"), 2)
    assert [row.tolist() for row in batch["x"]] == [[0], [0, 1, 2, 3]]


@pytest.mark.parametrize(("step", "firsts"), [(1, range(6)), (2, range(4)), (-2, range(4, 8))])
def test_slice_at_a_uniform_place_makes_every_start_as_likely(step, firsts):
    source = sk.read_arrays(image=np.tile(np.arange(8), (600, 1)))
    drawn = rows(source.slice(step=step, length=3, at={"uniform": [0, 1]}), "image")
    values, counts = np.unique([row[0] for row in drawn], return_counts=True)
    assert values.tolist() == list(firsts)
    assert stats.chisquare(counts).pvalue > UNLIKELY
    assert result(STEPS.slice(step=step, length=3, at=1), np.arange(8))[-1] == (
        7 if step > 0 else 0
    )


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_take_equals_numpys(axis):
    assert_same(result(STEPS.take([2, -1, 0, 0], axis), BLOCK), BLOCK.take([2, -1, 0, 0], axis))
    assert_same(result(STEPS.take(1, axis, keepdims=False), BLOCK), BLOCK.take(1, axis))
    for places in (np.int8(-2), np.array([[0, 1], [2, 2]], np.uint8), np.zeros(0, int)):
        assert_same(
            result(STEPS.take(indices_field="i", axis=axis), BLOCK, i=places),
            BLOCK.take(places, axis),
        )
    keep = np.arange(BLOCK.shape[axis]) % 2 == 0
    assert_same(
        result(STEPS.take(indices_field="i", axis=axis), BLOCK, i=keep), BLOCK.compress(keep, axis)
    )


@pytest.mark.parametrize("dtype", ["uint8", "float16", "int32", "float64"])
@pytest.mark.parametrize("shape", [(3, 37, 70, 2), (1, 2, 1100, 3), (2, 0, 3, 1)])
def test_transpose_equals_numpys_in_every_order(dtype, shape):
    array = noise(shape, dtype)
    for order in itertools.permutations(range(4)):
        assert_same(result(STEPS.transpose(order), array), array.transpose(order))
    assert_same(result(STEPS.transpose(), array), array.T)


def test_layouts_go_with_their_axes():
    steps = STEPS.transpose(layout="WCH").take(0, 1, keepdims=False).transpose(layout="HW")
    assert_same(result(steps, BLOCK, "HWC"), BLOCK[..., 0])
    steps = STEPS.reshape(layout="CHW").transpose(layout="HWC")
    assert_same(result(steps, BLOCK), BLOCK.transpose(1, 2, 0))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"shape": -1}, BLOCK.ravel()),
        ({"shape": (2, -1, 5)}, BLOCK.reshape(2, 6, 5)),
        ({"shape": (0, -1)}, BLOCK.reshape(4, 15)),
        ({"expand": (0, -1)}, BLOCK[None, ..., None]),
        ({"shape": (1, 60, 1), "squeeze": (0, 2), "expand": 1}, BLOCK.reshape(60, 1)),
        ({"dtype": "uint8"}, BLOCK.view("uint8")),
        ({"dtype": "uint16"}, BLOCK.view("uint16")),
        ({"dtype": "int64", "shape": (-1, 3)}, BLOCK.ravel().view("int64").reshape(5, 3)),
    ],
)
def test_reshape_equals_numpys(options, expected):
    assert_same(result(STEPS.reshape(**options), BLOCK), expected)
    ragged = sk.read_arrays(image=[BLOCK], layout="").reshape(**options)
    assert_same(one_batch(ragged, 1)["image"][0], expected)


def test_reshape_makes_a_field_dense_and_gives_the_bytes_of_text():
    source = sk.read_arrays(image=[np.arange(6), np.arange(5), np.arange(6)], note=["é", "", "b"])
    batch = one_batch(
        source.reshape((2, 3)).reshape(dtype="uint8", input="note"), 3, on_error="skip"
    )
    assert_same(batch["image"], np.tile(np.arange(6).reshape(2, 3), (2, 1, 1)))
    assert [bytes(row) for row in batch["note"]] == ["é".encode(), b"b"]


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_concatenate_equals_numpys(axis):
    other = BLOCK.take([0, 2], axis)
    joined = result(STEPS.concatenate(["image", "b", "image"], axis=axis), BLOCK, b=other)
    assert_same(joined, np.concatenate([BLOCK, other, BLOCK], axis))
    stacked = STEPS.concatenate(["b", "image"], "image", axis=axis, new_axis=True)
    assert_same(result(stacked, BLOCK, b=-BLOCK), np.stack([-BLOCK, BLOCK], axis))


def test_concatenate_joins_numbers_and_ragged_fields():
    source = sk.read_arrays(a=[np.arange(2), np.arange(0)], b=np.array([7, 8]))
    steps = source.concatenate(["b", "b"], new_axis=True).concatenate(["a", "b"])
    assert [row.tolist() for row in one_batch(steps, 2)["a"]] == [[0, 1, 7, 7], [8, 8]]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot_equals_rows_of_the_identity(dtype, axis):
    labels = noise((3, 5), "uint8") % 4
    found = applied(STEPS.one_hot(4, axis=axis, dtype=dtype), label=labels)["label"]
    assert_same(found, np.moveaxis(np.eye(4, dtype=dtype)[labels], -1, axis))


def test_one_hot_smooths_ignores_and_names_its_axis():
    steps = STEPS.one_hot(4, smoothing=0.2, ignore_index=255).transpose(layout="CHW", input="label")
    found = applied(steps, {"label": "HW"}, label=np.array([[1, 255]], np.uint8))["label"]
    assert_close(found[:, 0].T, [[0.05, 0.85, 0.05, 0.05], [0, 0, 0, 0]])
    assert_same(applied(STEPS.one_hot(3), label=2)["label"], np.float32([0, 0, 1]))


@pytest.mark.parametrize(
    ("steps", "kind", "message"),
    [
        (STEPS.slice(axis=3), sk.InvalidError, "no axis 3 among 3"),
        (STEPS.slice(step=0), sk.InvalidError, "step cannot be 0"),
        (STEPS.slice(stop=1, length=1), sk.InvalidError, "stop or length"),
        (STEPS.slice(fill=0), sk.InvalidError, "need length"),
        (STEPS.slice(2, length=3), sk.SampleError, "has length 4, which lacks some of 3 places"),
        (STEPS.slice(length=2**30, fill=0), sk.InvalidError, "over the limit"),
        (STEPS.slice(input="note"), sk.InvalidError, "is text"),
        (STEPS.take(4), sk.SampleError, "has length 4, and so no index 4"),
        (STEPS.take(), sk.InvalidError, "either indices or indices_field"),
        (STEPS.take(indices_field="real"), sk.InvalidError, "needs integers"),
        (STEPS.take(indices_field="flags"), sk.SampleError, "indices_field has 2 bools"),
        (STEPS.transpose([0, 0, 1]), sk.InvalidError, "axis 0 twice"),
        (STEPS.transpose([1, 0]), sk.InvalidError, "axes has 2 values"),
        (STEPS.transpose(layout="CHW"), sk.InvalidError, "is no order of"),
        (STEPS.reshape((7, -1)), sk.InvalidError, r"\[4, 5, 3\] cannot become int16 \[7, \?\]"),
        (STEPS.reshape((-1, -1)), sk.InvalidError, "only one -1"),
        (STEPS.reshape((2**40, 2**40, -1)), sk.InvalidError, "cannot become"),
        (STEPS.reshape(squeeze=0), sk.InvalidError, "cannot be squeezed"),
        (STEPS.reshape(expand=range(5)), sk.InvalidError, "7 axes at most"),
        (STEPS.reshape(layout="HH"), sk.InvalidError, "a different capital"),
        (STEPS.reshape(dtype="bool"), sk.InvalidError, "use cast"),
        (STEPS.concatenate(["image", "real"]), sk.InvalidError, "cast one first"),
        (STEPS.slice(1, output="b").concatenate(["image", "b"], axis=1), sk.InvalidError, "joined"),
        (STEPS.one_hot(3, input="real"), sk.InvalidError, "must be integers"),
        (STEPS.one_hot(3, input="image"), sk.SampleError, "is not among 3 classes"),
        (STEPS.one_hot(2**30, input="image"), sk.InvalidError, "over the limit"),
    ],
)
def test_shape_mistakes_are_named(steps, kind, message):
    with pytest.raises(kind, match=message):
        result(steps, BLOCK, note="text", real=1.5, flags=np.ones(2, bool))
