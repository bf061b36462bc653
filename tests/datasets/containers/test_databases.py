"""read_lmdb and read_leveldb read what py-lmdb and plyvel write."""

import mmap
import struct

import numpy as np
import pytest
from conftest import needs_module
from support.writers import (
    bad_samples,
    encode,
    numbered,
    pairs,
    reader,
    refusal,
    write,
    write_database,
)

each_database = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=needs_module(kind)) for kind in ("lmdb", "leveldb")]
)
PIXELS = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
PLANES = PIXELS.transpose(2, 0, 1)
SHAPE = {"channels": 3, "height": 4, "width": 5}


def one_value(kind, tmp_path, value, **parameters):
    return reader(kind, write_database(kind, tmp_path / "data", [(b"key", value)]), **parameters)


@each_database
def test_a_datum_of_pixels_is_a_picture_with_or_without_a_decoder(stoker, tmp_path, kind):
    step = one_value(kind, tmp_path, encode("Datum", data=PLANES.tobytes(), label=-1, **SHAPE))
    for steps in [step], [step, {"op": "decode_image"}]:
        [batch] = stoker.batches(steps)
        assert np.array_equal(batch["image"][0], PIXELS) and batch["label"] == [-1]
    steps = [step | {"bgr": True}, {"op": "flip"}]
    assert np.array_equal(stoker.rows(steps, "image")[0], PIXELS[:, ::-1, ::-1])


@each_database
def test_a_datum_of_floats(stoker, tmp_path, kind):
    step = one_value(kind, tmp_path, encode("Datum", float_data=PLANES.ravel() / 4, **SHAPE))
    assert np.array_equal(stoker.rows([step], "image")[0], PIXELS / 4)


@each_database
def test_a_datum_of_the_wrong_size_is_a_bad_sample(stoker, tmp_path, kind):
    step = one_value(kind, tmp_path, encode("Datum", data=bytes(59), **SHAPE))
    message = bad_samples(stoker, step)[1][0]
    assert ": key: " in message and "59 values" in message


@each_database
def test_caffe2_tensors_by_number_and_by_name(stoker, tmp_path, kind):
    tensors = [
        {"data_type": 4, "string_data": [b"jpeg"]},
        {"data_type": 2, "int32_data": [-7]},
        {"data_type": 3, "dims": PIXELS.shape, "byte_data": PIXELS.tobytes(), "name": "pixels"},
        {"float_data": [0.5, 1.5]},
    ]
    step = one_value(kind, tmp_path, encode("TensorProtos", protos=tensors))
    assert pairs(stoker, step) == [(b"jpeg", -7)]
    [batch] = stoker.batches([step | {"fields": {"picture": "pixels", "weights": "3"}}])
    assert np.array_equal(batch["picture"][0], PIXELS) and batch["weights"][0].tolist() == [
        0.5,
        1.5,
    ]
    assert "has 0, 1, 2 (pixels), 3" in bad_samples(stoker, step | {"fields": {"x": "4"}})[1][0]


@each_database
def test_raw_values_come_in_the_order_of_their_keys(stoker, tmp_path, kind):
    entries = {b"image-2": b"\xff\xd8 2", b"\0\1": b"\xff", b"image-1": b"", b"__len__": b"3"}
    step = reader(kind, write_database(kind, tmp_path / "data", entries.items()))
    [batch] = stoker.batches([step])
    assert "label" not in batch
    assert [row.tobytes() for row in batch["data"]] == [b"\xff", b"", b"\xff\xd8 2"]
    chosen = step | {"prefix": "image-", "fields": {"key": "__key__"}}
    assert [str(key) for key in stoker.rows([chosen], "key")] == ["image-1", "image-2"]
    message = bad_samples(stoker, step | {"format": "caffe"})[1][0]
    assert "0x0001" in message and "not a Caffe Datum" in message


@each_database
def test_only_the_latest_values_count(stoker, tmp_path, kind):
    write(kind, tmp_path / "data", numbered(300))
    newer = [(b"newer" * 999, 5)] * 100
    assert pairs(stoker, write(kind, tmp_path / "data", newer)) == newer + numbered(300)[100:]


@each_database
def test_a_folder_that_is_no_database(stoker, tmp_path, kind):
    (tmp_path / "data").mkdir()
    assert "the folder has no" in refusal(stoker, reader(kind, tmp_path / "data"))
    assert not list((tmp_path / "data").iterdir())


@needs_module("leveldb")
def test_a_leveldb_that_another_process_has_locked(stoker, tmp_path):
    step = write("leveldb", tmp_path / "data", numbered(5))
    database = pytest.importorskip("plyvel").DB(str(tmp_path / "data"))
    assert pairs(stoker, step) == numbered(5)
    database.close()


@needs_module("leveldb")
def test_a_damaged_leveldb_table_is_refused(stoker, tmp_path):
    step = write("leveldb", tmp_path / "data", numbered(500))
    write("leveldb", tmp_path / "data", [])
    [table] = (tmp_path / "data").glob("*.ldb")
    data = bytearray(table.read_bytes())
    data[len(data) // 2] ^= 1
    table.write_bytes(data)
    assert "checksum" in refusal(stoker, step)
    # The footer's fourth number is the size of the table's index.
    table.write_bytes(data[:-48] + (bytes(3) + b"\xff" * 8 + b"\x3f").ljust(40, b"\0") + data[-8:])
    assert f"{table.name} is damaged" in refusal(stoker, step)


@needs_module("lmdb")
def test_an_lmdb_page_that_has_lost_entries_is_refused(stoker, tmp_path):
    step = write("lmdb", tmp_path / "data", numbered(10))
    file = tmp_path / "data/data.mdb"
    data = bytearray(file.read_bytes())
    # The one leaf is the last page. The end of its slots follows its number and its flags.
    data[len(data) - mmap.PAGESIZE + struct.calcsize("P") + 4] -= 6
    file.write_bytes(data)
    assert "its pages have 7 entries, and its header says 10" in refusal(stoker, step)


@needs_module("lmdb")
def test_a_cut_lmdb_is_refused_with_its_length(stoker, tmp_path):
    step = write("lmdb", tmp_path / "data", numbered(50, size=5000))
    file = tmp_path / "data/data.mdb"
    assert pairs(stoker, reader("lmdb", file)) == numbered(50, size=5000)
    file.write_bytes(file.read_bytes()[:200000])
    message = refusal(stoker, step)
    assert "ends at byte 200000" in message and "truncated" in message


@needs_module("lmdb")
def test_named_lmdb_databases_are_refused(stoker, tmp_path):
    with pytest.importorskip("lmdb").open(str(tmp_path / "data"), max_dbs=2) as environment:
        environment.open_db(b"images")
    assert "named databases" in refusal(stoker, reader("lmdb", tmp_path / "data"))
