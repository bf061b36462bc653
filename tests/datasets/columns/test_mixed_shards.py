"""Shards that disagree on a column's type, since their writer took it from each one's rows."""

import numpy as np
import pytest
from conftest import needs_module
from support.columns import COLUMNS, reader_of
from support.package import rows, sk

pytestmark = needs_module("parquet")


def reader(names, kind="parquet", **options):
    paths = [COLUMNS / f"{name}.{kind}" for name in names]
    return reader_of(paths[0])(paths, **options)


def values(names, column, **options):
    steps = reader(names, fields={"value": column}, **options)
    return [batch["value"][0] for batch in sk.Loader(steps, 1)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_shard_of_nulls_and_empty_lists_takes_the_types_of_the_others(order):
    def read(column, **options):
        found = values(["bare", "annotated"][::order], column, **options)
        return found if order == 1 else [*found[1:], found[0]]

    boxes = read("boxes")
    assert [each.shape for each in boxes] == [(0, 4), (0, 4), (2, 4)]
    assert boxes[2].tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert read("tags", fill={"value": "none"}) == ["", "none", "a\nb"]
    assert read("note", fill={"value": "none"}) == ["none", "none", "c"]
    assert [int(each) for each in read("id", fill={"value": "-1"})] == [-1, -1, 2**53 + 1]


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_shard_of_nulls_takes_the_members_and_keys_of_the_others(kind, order):
    names = ["hollow", "structs"][::order]

    def ends(column):
        return values(names, column, kind=kind, rows=[0, 1100])[::order]

    empty, boxes = ends("objects.bbox")
    assert (empty.shape, boxes.tolist()) == ((0, 4), [[1, 2, 3, 4]])
    assert ends("objects.name") == ["", "owl"]
    assert ends("size.width;spare") == [7, 5]
    assert ends("json.width;spare") == [7, 6]
    with sk.Loader(reader(names, kind, rows=[0, 1100]), 2, on_error="skip") as loader:
        (batch,) = loader
        assert [bytes(each) for each in batch["data"]] == [b"encoded"]
        assert (batch["label"].tolist(), list(loader.classes)) == ([0], ["night"])


@pytest.mark.parametrize(
    ("kind", "column", "later_ns"),
    [(kind, "timestamp", 1000) for kind in ("parquet", "arrow")]
    + [(kind, "time", 1) for kind in ("parquet", "arrow")]
    + [("arrow", "date", 86400 * 10**9), ("arrow", "duration", 10**9)],
)
def test_times_in_two_units_are_not_mixed(kind, column, later_ns):
    assert values(["others"], column, kind=kind) == [0]  # Its index must not serve below.
    cause = rf"others\.{kind}.*units of {later_ns} ns.* first file in units of 1000000 ns"
    with pytest.raises(sk.DataError, match=cause):
        values(["milliseconds", "others"], column, kind=kind)


@pytest.mark.parametrize(("order", "cause"), [(1, "times"), (-1, "plain numbers")])
def test_times_and_plain_numbers_are_not_mixed(order, cause):
    with pytest.raises(sk.DataError, match=f"it holds {cause}, unlike"):
        values(["untimed", "others"][::order], "timestamp")


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_default_fields_learn_their_types_beside_a_list_of_files(kind):
    assert rows(reader(["unnamed", "named"], kind), "frames_path") == ["", "b.png"]


@pytest.mark.parametrize(("column", "dtype"), [("x", "float32"), ("y", "float64")])
def test_a_later_number_is_not_rounded_to_the_first_shards_type(column, dtype):
    with pytest.raises(sk.SampleError, match=f"wide.parquet.*does not fit the field's {dtype}"):
        values(["narrow", "wide"], column)


def test_a_type_or_a_fill_that_was_asked_for_may_round():
    assert values(["narrow", "wide"], "y", types={"value": "float"}) == [0.5, 1.5, 2.0**53]
    assert values(["narrow"], "x", fill={"value": "0.1"}) == [0.5, np.float32(0.1)]


def test_the_largest_uint64_is_written_out():
    assert values(["wide"], "hash", types={"value": "text"}) == [str(2**64 - 1)]


def test_a_column_with_a_name_of_the_loaders_is_named():
    with pytest.raises(sk.InvalidError, match=r'narrow.parquet: column "index": .* with fields'):
        sk.Loader(sk.read_parquet(COLUMNS / "narrow.parquet"), 1)
