"""Each type, encoding and codec of Parquet and Arrow gives the values that pyarrow gives."""

import json

import numpy as np
import pytest
from conftest import needs_module
from support.columns import COLUMNS, check_column, reader_of
from support.package import rows, sk

pytestmark = needs_module("parquet")
EXPECTED = json.loads((COLUMNS / "expected.json").read_text())
BOTH = pytest.mark.parametrize("name", ["types-snappy.parquet", "types-stream.arrow"])


def stored(column):
    return next(each["values"] for each in EXPECTED["columns"] if each["name"] == column)


def read(name, *columns, **options):
    return reader_of(name)(COLUMNS / name, fields=dict(zip("abcdefgh", columns)), **options)


@pytest.mark.parametrize("name", EXPECTED["files"])
def test_every_column_has_the_values_of_pyarrow(name):
    assert len(EXPECTED["files"][name]) > 20
    for number in EXPECTED["files"][name]:
        check_column(COLUMNS / name, **EXPECTED["columns"][number])


@BOTH
def test_fields_have_the_types_and_fixed_lengths_of_their_columns(name):
    columns = ["int8", "uint64", "flag", "half", "double", "vector"]
    batch = next(iter(sk.Loader(read(name, *columns, fill=dict.fromkeys("abc", "0")), 4)))
    dtypes = [batch[field].dtype for field in "abcdef"]
    assert dtypes == [np.int64, np.uint64, np.bool_, np.float32, np.float64, np.float64]
    assert batch["f"].shape == (4, 4)


@BOTH
def test_without_fill_a_null_is_nan_or_empty_and_among_integers_a_bad_sample(name):
    assert rows(read(name, "caption"), "a") == [text or "" for text in stored("caption")]
    np.testing.assert_array_equal(
        rows(read(name, "double"), "a"), np.array(stored("double"), float)
    )
    first = stored("int32").index(None)
    with pytest.raises(sk.SampleError, match=f'{name}:{first}.*column "int32": it is null; `fill`'):
        rows(read(name, "int32"), "a")
    with pytest.raises(sk.SampleError, match='column "tokens": its list has a null'):
        rows(read(name, "tokens"), "a")


@BOTH
def test_a_later_choice_stands_for_a_null(name):
    pairs = zip(stored("int8"), stored("uint8"))
    expected = [next(value for value in (*pair, 0) if value is not None) for pair in pairs]
    assert rows(read(name, "absent;int8;uint8", fill={"a": "0"}), "a") == expected


@BOTH
def test_a_row_without_boxes_has_the_shape_of_the_others(name):
    shapes = [boxes.shape for boxes in rows(read(name, "objects.bbox"), "a")]
    assert shapes == [(len(boxes or []), 4) for boxes in stored("objects.bbox")]
    assert (0, 4) in shapes


def test_lists_of_different_lengths_are_bad_samples_unless_flattened():
    with pytest.raises(sk.SampleError, match="its lists differ in length"):
        rows(read("ragged.parquet", "lists"), "a")
    flat = rows(read("ragged.parquet", "lists", types={"a": "ints"}), "a")
    assert [row.tolist() for row in flat] == [[1, 2, 3], [4, 5]]


def test_a_number_that_does_not_fit_its_type_is_never_rounded():
    for column in ["double", "uint64"]:
        with pytest.raises(sk.SampleError, match="does not fit the field's int64"):
            rows(read("types-snappy.parquet", column, types={"a": "int"}, fill={"a": "0"}), "a")


def test_arrow_dictionaries_are_extended_and_replaced():
    assert rows(sk.read_arrow(COLUMNS / "dictionaries.arrow"), "word") == list("aabacc")


def test_rows_chooses_and_orders_the_samples():
    chosen = [7, 39, 7, 0]
    steps = read("types-snappy.parquet", "vector", rows=chosen)
    assert [row.tolist() for row in rows(steps, "a")] == [stored("vector")[i] for i in chosen]
    with pytest.raises(sk.InvalidError, match="rows has 40, but the files have 40 rows"):
        sk.Loader(read("types-snappy.parquet", "vector", rows=[40]), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fill": {"a": "none"}}, 'the fill of a must be a whole number, not "none"'),
        ({"fill": {"z": "1"}}, 'fill has "z", which is not in fields'),
    ],
)
def test_a_wrong_fill_is_refused(options, message):
    with pytest.raises(sk.InvalidError, match=message):
        sk.Loader(read("types-snappy.parquet", "int8", **options), 1)


@BOTH
def test_filter_sees_the_values_and_nulls_of_pyarrow(name):
    conditions = {
        "int8 > 0": lambda value: value is not None and value > 0,
        "isnan(int8)": lambda value: value is None,
        "uint64 > 1e19": lambda value: value is not None and value > 1e19,
        "not flag": lambda value: not value,
        "half < 1": lambda value: value is not None and value < 1,
    }
    for condition, holds in conditions.items():
        (column,) = [each for each in ("int8", "uint64", "flag", "half") if each in condition]
        expected = [row for row, value in enumerate(stored(column)) if holds(value)]
        assert rows(read(name, "double").filter(condition), "index") == expected, condition
    with pytest.raises(sk.InvalidError, match='"vector" holds lists'):
        rows(read(name, "double").filter("vector > 0"), "index")
