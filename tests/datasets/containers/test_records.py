"""read_tfrecord and read_recordio."""

import numpy as np
import pytest
from support.writers import (
    RECORDIO_MAGIC,
    bad_samples,
    example,
    image_example,
    image_record,
    numbered,
    pairs,
    reader,
    recordio_frame,
    refusal,
    tfrecord_frame,
    write,
)

FRAMES = {"tfrecord": image_example, "recordio": image_record}


def write_examples(path, *features):
    path.write_bytes(b"".join(tfrecord_frame(example(each)) for each in features))
    return path


def test_features_keep_their_kinds_and_lengths(stoker, tmp_path):
    path = write_examples(
        tmp_path / "data",
        {"x": [], "ids": [], "height": [3], "names": [], "mask": [b"m"]},
        {"x": [0.5], "ids": [-(2**63)], "height": [4], "names": [b"cat"], "mask": [b""]},
        {"x": [1.5, -2.0], "ids": [1, 2**40], "height": [5], "names": [b"a", b"b"], "mask": [b"n"]},
    )
    fields = {name: name for name in ("x", "ids", "height", "names", "mask")}
    step = reader("tfrecord", path, fields=fields, types={"height": "int", "names": "text"})
    [batch] = stoker.batches([step])
    assert [row.tolist() for row in batch["x"]] == [[], [0.5], [1.5, -2.0]]
    assert [row.tolist() for row in batch["ids"]] == [[], [-(2**63)], [1, 2**40]]
    assert (batch["x"][0].dtype, batch["ids"][0].dtype) == (np.float32, np.int64)
    assert batch["height"].tolist() == [3, 4, 5]
    assert [str(row) for row in batch["names"]] == ["", "cat", "a\nb"]
    assert [row.tobytes() for row in batch["mask"]] == [b"m", b"", b"n"]


def test_a_missing_feature_lists_the_others(stoker, tmp_path):
    path = write_examples(tmp_path / "data", {"image_raw": [b"x"], "label": [1]})
    [message] = bad_samples(stoker, reader("tfrecord", path))[1].values()
    assert '"image/encoded"' in message and message.endswith("the sample has image_raw, label")


def test_a_label_is_never_rounded_or_picked_from_a_list(stoker, tmp_path):
    path = write_examples(tmp_path / "data", {"y": [2.0]}, {"y": [2.5]}, {"y": [1.0, 2.0]})
    step = reader("tfrecord", path, fields={"label": "y"})
    bad = bad_samples(stoker, step)[1]
    assert list(bad) == [1, 2] and "2.5 is not a whole number" in bad[1] and "2 numbers" in bad[2]
    assert stoker.rows([step | {"label_type": "float"}], "label", "--on-error=skip") == [2.0, 2.5]


@pytest.mark.parametrize(
    ("kind", "frame"), [("tfrecord", tfrecord_frame), ("recordio", recordio_frame)]
)
def test_records_of_another_kind_can_be_read_whole(stoker, tmp_path, kind, frame):
    (tmp_path / "data").write_bytes(frame(b"\xff\xd8 plain"))
    assert "__record__" in bad_samples(stoker, reader(kind, tmp_path / "data"))[1][0]
    step = reader(kind, tmp_path / "data", fields={"data": "__record__"})
    assert stoker.rows([step], "data")[0].tobytes() == b"\xff\xd8 plain"


def test_a_length_that_looks_like_gzip_is_a_length(stoker, tmp_path):
    (tmp_path / "data").write_bytes(tfrecord_frame(bytes(0x088B1F)))
    step = reader("tfrecord", tmp_path / "data", fields={"data": "__record__"})
    assert len(stoker.rows([step], "data", "--shuffle")[0]) == 0x088B1F


@pytest.mark.parametrize(
    ("kind", "place", "cause"),
    [
        ("tfrecord", 1, "the checksum of a record's length is wrong"),
        ("tfrecord", 60, "the record's checksum is wrong"),
        ("recordio", 1, "a record's header is damaged"),
    ],
)
def test_a_damaged_record_costs_one_sample(stoker, tmp_path, kind, place, cause):
    path, samples = tmp_path / "data", numbered(5)
    step = write(kind, path, samples)
    offset = sum(len(FRAMES[kind](*sample)) for sample in samples[:2])
    data = bytearray(path.read_bytes())
    data[offset + place] ^= 0x40
    path.write_bytes(data)
    count, bad = bad_samples(stoker, step)
    assert (count, list(bad)) == (5, [2])
    assert f"{path}:2: at byte {offset}: {cause}" in bad[2]
    assert pairs(stoker, step, "--on-error=skip") == samples[:2] + samples[3:]


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize("kept", [3, 50])
def test_a_cut_file_gives_what_it_has_and_one_bad_sample(stoker, tmp_path, kind, kept):
    path, samples = tmp_path / "data", numbered(5)
    step = write(kind, path, samples)
    offset = sum(len(FRAMES[kind](*sample)) for sample in samples[:3])
    path.write_bytes(path.read_bytes()[: offset + kept])
    count, bad = bad_samples(stoker, step)
    assert (count, list(bad)) == (4, [3])
    assert f"{path}:3: at byte {offset}: the shard ends at byte {offset + kept}" in bad[3]


def test_the_wrong_reader_names_the_right_one(stoker, tmp_path):
    write("tfrecord", tmp_path / "data", numbered(2))
    assert "use read_tfrecord" in refusal(stoker, reader("recordio", tmp_path / "data"))


def test_recordio_joins_records_that_hold_its_magic_word(stoker, tmp_path):
    magic = RECORDIO_MAGIC
    samples = [(magic, 1), (b"abcd" + magic + magic + b"x", 2), (b"a" + magic, 3), (b"end", 4)]
    assert pairs(stoker, write("recordio", tmp_path / "data", samples)) == samples


def test_recordio_lists_of_labels_and_insightface_headers(stoker, tmp_path):
    records = [image_record(b"", [3.0, 4.0]), image_record(b"face", [7.0, 0.5], identity=2**40)]
    (tmp_path / "data").write_bytes(b"".join([*records, image_record(b"", [1.0, 2.0])]))
    fields = {"data": "data", "label": "label.0", "all": "label", "id": "id"}
    [batch] = stoker.batches(
        [reader("recordio", tmp_path / "data", fields=fields, types={"id": "int"})]
    )
    assert [row.tobytes() for row in batch["data"]] == [b"face"]
    assert (batch["label"][0], batch["all"][0].tolist(), batch["id"][0]) == (7, [7.0, 0.5], 2**40)
