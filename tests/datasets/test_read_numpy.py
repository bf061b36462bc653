"""read_numpy on files that NumPy wrote."""

import io
import json
import random
import subprocess

import numpy as np
import pytest
from conftest import has_module
from numpy.lib import format as npy

DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def numbered(shape, dtype="i4"):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def saved(array, version=None):
    stream = io.BytesIO()
    npy.write_array(stream, array, version)
    return stream.getvalue()


def write(folder, files):
    for number, content in enumerate(files):
        path = folder / f"{number:03}.npy"
        path.write_bytes(content if isinstance(content, bytes) else saved(content))


def reader(path, **arguments):
    return [{"op": "read_numpy", "path": path, **arguments}]


def assert_same(rows, expected):
    assert len(rows) == len(expected)
    for row, array in zip(rows, expected):
        native = np.asarray(array).astype(array.dtype.newbyteorder("="))
        np.testing.assert_array_equal(np.asarray(row), native, strict=True)


def bad_samples(stoker, steps):
    report = json.loads(stoker("check", stoker.pipeline(steps), "--json", code=1).stdout)
    assert report["complete"]
    return {each["index"]: each["message"] for each in report["bad"]}


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_order_byte_order_and_version(stoker, tmp_path, dtype):
    array = np.random.default_rng(0).uniform(0, 120, (3, 5, 37)).astype(dtype)
    forms = [
        saved(np.asarray(array, array.dtype.newbyteorder(bytes_order), order), version)
        for order in "CF"
        for bytes_order in "<>"
        for version in [(1, 0), (2, 0), (3, 0)]
    ]
    write(tmp_path, forms)
    assert_same(stoker.rows(reader(tmp_path), "data"), [array] * len(forms))


@pytest.mark.parametrize("shape", [(), (0,), (4,), (2, 0), (1, 3), (2, 3, 1, 2, 2, 1, 3)], ids=str)
def test_every_rank(stoker, tmp_path, shape):
    arrays = [numbered(shape), numbered(shape).copy("F")]
    write(tmp_path, arrays)
    assert_same(stoker.rows(reader(tmp_path), "data"), arrays)


def test_headers_of_other_writers(stoker, tmp_path):
    header = b'{"shape":(2L,3L),"fortran_order":False,"descr":"<i4"}'.ljust(5000) + b"\n"
    array = numbered((2, 3), "<i4")
    write(tmp_path, [b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + bytes(array)])
    assert_same(stoker.rows(reader(tmp_path), "data"), [array])


def test_the_field_is_ragged_until_shape_fixes_it(stoker, tmp_path):
    arrays = [numbered((4, 6, 3), "u1")] * 2
    write(tmp_path, arrays)
    assert isinstance(stoker.batches(reader(tmp_path))[0]["data"], list)
    steps = [*reader(tmp_path, shape=[4, 6, 3], layout="HWC", output="image"), {"op": "flip"}]
    np.testing.assert_array_equal(stoker.batches(steps)[0]["image"], np.flip(arrays, 2))
    assert stoker.batches(steps)[0]["image"].shape == (2, 4, 6, 3)
    write(tmp_path, [numbered((5, 6, 3), "u1")])
    assert "has length 5" in bad_samples(stoker, steps)[0]


def test_class_folders_and_patterns(stoker, tmp_path):
    for value, name in enumerate(["cat", "dog"]):
        (tmp_path / name).mkdir()
        write(tmp_path / name, [np.int8([value]), np.int8([value + 10])])
    assert stoker.rows(reader(tmp_path), "label") == [0, 0, 1, 1]
    patterns = [tmp_path / "dog/001.npy", tmp_path / "*/000.npy"]
    batch = stoker.batches(reader(patterns, shape=[1], classes=["dog", "cat"]))[0]
    assert (batch["data"].ravel().tolist(), batch["label"].tolist()) == ([11, 0, 1], [0, 1, 0])


@pytest.mark.parametrize("order", "CF")
def test_rows_of_several_arrays_with_labels(stoker, tmp_path, order):
    whole = numbered((1200, 3, 2), ">f4")
    write(tmp_path, [part.copy(order) for part in np.split(whole, [0, 1100, 1100])])
    labels = numbered(1200, ">i2") - 5
    np.save(stoker.folder / "labels.npy", labels)
    steps = reader(tmp_path, rows=True, shape=[3, 2], labels=stoker.folder / "labels.npy")
    batch = stoker.batches(steps, "--shuffle", "--batch-size", 1200)[0]
    assert sorted(batch["index"]) == list(range(1200))
    assert_same(batch["data"], whole[batch["index"]])
    assert_same(batch["label"], labels[batch["index"]].astype(np.int64))


def test_labels_that_are_not_classes_keep_their_dtype_and_shape(stoker, tmp_path):
    targets = numbered((3, 2, 2), "f2").copy("F")
    write(tmp_path, [numbered(3), targets])
    steps = reader(tmp_path / "000.npy", rows=True, labels=tmp_path / "001.npy")
    assert_same(stoker.rows(steps, "data"), numbered(3))
    assert_same(stoker.rows(steps, "label"), targets)


def test_sampling_by_class_uses_the_labels(stoker, tmp_path):
    write(tmp_path, [numbered(400), np.uint8([0] * 390 + [1] * 10)])
    steps = [*reader(tmp_path / "000.npy", rows=True, labels=tmp_path / "001.npy")]
    labels = stoker.rows([*steps, {"op": "balance"}], "label", "--batch-size", 400)
    assert 0.4 < np.mean(labels) < 0.6


@pytest.mark.parametrize(
    ("start", "crop"),
    [
        ([1, 2, 3], [2, 5, 7]),
        ([0, 0, 10], [-1, -1, 1090]),
        ([2, 0, 0], [1, -1, -1]),
        ([0, 30, 0], [-1, 3, -1]),
        ([0, 0, 1099], [-1, -1, 1]),
        ([1, 1, 1], [-1, -1, -1]),
    ],
    ids=str,
)
def test_a_crop_equals_a_slice(stoker, tmp_path, start, crop):
    array = numbered((3, 40, 1100))
    write(tmp_path, [array, array.astype(">i4", order="F")])
    region = tuple(slice(at, None if n < 0 else at + n) for at, n in zip(start, crop))
    rows = stoker.rows(reader(tmp_path, crop=crop, crop_start=start), "data")
    assert_same(rows, [array[region]] * 2)


def test_random_crops_reach_every_place_and_repeat(stoker, tmp_path):
    array = numbered((4, 5))
    write(tmp_path, [np.stack([array] * 200)])
    steps = reader(tmp_path, rows=True, crop=[2, 3], crop_at="random")
    rows = stoker.rows(steps, "data")
    corners = [divmod(int(row[0, 0]), 5) for row in rows]
    assert set(corners) == {(top, left) for top in range(3) for left in range(3)}
    assert_same(rows, [array[top : top + 2, left : left + 3] for top, left in corners])
    assert_same(stoker.rows(steps, "data", "--threads", 1), rows)


def test_a_crop_of_a_volume_far_larger_than_memory(stoker, tmp_path):
    volume = npy.open_memmap(tmp_path / "sparse.npy", "w+", np.int32, (4096, 4096, 4096))
    volume[2046:2050, 2046:2050, 2046:2050] = numbered((4, 4, 4))
    volume.flush()
    rows = stoker.rows(reader(tmp_path, crop=[4, 4, 4]), "data")
    (tmp_path / "sparse.npy").unlink()
    assert_same(rows, [numbered((4, 4, 4))])


def test_a_bad_file_costs_one_sample_even_the_first(stoker, tmp_path):
    good = saved(numbered((4, 4)))
    archive = io.BytesIO()
    np.savez(archive, numbered(2))
    files = {
        "the file is empty": b"",
        "": good,
        "ends after 63 of 64 bytes": good[:-1],
        "the header ends early": good[:50],
        "not a .npy file": b"<html></html>",
        ".npz file is truncated": archive.getvalue()[:-30],
        "pickled": np.array([{}]),
        "named fields": np.zeros(2, "i4,f4"),
        "dtype <c8": np.zeros(2, "<c8"),
        "format 9.0": good[:6] + b"\x09" + good[7:],
        "impossibly large": good.replace(b"(4, 4), }" + b" " * 18, b"(4" + b"0" * 18 + b", 4), }"),
        "this is float32 of rank 2, but the first sample is int32": numbered((4, 4), "f4"),
        "int32 of rank 1": numbered(4),
        "axis 1 has length 2, but the crop needs 3": numbered((4, 2)),
    }
    if not has_module("archive"):
        del files[".npz file is truncated"]
    write(tmp_path, files.values())
    bad = bad_samples(stoker, reader(tmp_path, crop=[3, 3]))
    assert len(bad) == len(files) - 1
    for index, cause in enumerate(files):
        assert not cause or (cause in bad[index] and f"{index:03}.npy" in bad[index])


def test_a_bad_row_is_named(stoker, tmp_path):
    write(tmp_path, [numbered((2, 2)), numbered((2, 3))])
    assert "001.npy[1]" in bad_samples(stoker, reader(tmp_path, rows=True, shape=[2]))[3]


def test_cut_and_damaged_files(stoker, tmp_path):
    good = saved(numbered((3, 4, 2), "i2").copy("F"))
    rng = random.Random(0)
    places = [(rng.randrange(80), rng.choice(b"()',09- \0\xff")) for _ in range(500)]
    cut = [good[:length] for length in range(len(good))]
    write(tmp_path, [good, *cut, *(good[:at] + bytes([to]) + good[at + 1 :] for at, to in places)])
    assert set(bad_samples(stoker, reader(tmp_path))) >= set(range(1, len(cut) + 1))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"shape": [4]}, "shape is for 1 axes, but the first sample is int32 [4, 4]"),
        ({"layout": "HWC"}, "layout is for 3 axes"),
        ({"layout": "hw"}, "capital"),
        ({"crop": [2, 2], "shape": [4, 4]}, "shape is after the crop"),
        ({"crop": [2, 2], "crop_start": [0]}, "crop_start has 1"),
        ({"crop_at": "random"}, "needs crop"),
        ({"labels": "000.npy"}, "4 labels for 1 samples; to read an array's rows, set rows"),
    ],
    ids=str,
)
def test_arguments_that_do_not_fit(stoker, arguments, cause):
    write(stoker.folder, [numbered((4, 4))])
    pipeline = stoker.pipeline(reader("000.npy", **arguments))
    command = [stoker.program, "explain", pipeline]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode in (1, 2) and cause in result.stderr
