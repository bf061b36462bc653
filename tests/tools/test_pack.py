"""Other programs read what `stoker pack` writes, and it never leaves half a data set."""

import contextlib
import io
import os
import signal
import struct
import subprocess
import tarfile
import wave

import numpy as np
import pytest
from conftest import needs_module
from PIL import Image
from support.writers import (
    FORMATS,
    decode,
    example,
    pairs,
    reader,
    run_limited,
    tfrecord_frame,
    write,
)

each_format = pytest.mark.parametrize("kind", FORMATS[:2] + FORMATS[3:])


def examples_in(folder):
    for shard in sorted(folder.glob("*.tfrecord")):
        data = shard.read_bytes()
        while data:
            record = data[12 : 12 + struct.unpack_from("<Q", data)[0]]
            assert data.startswith(tfrecord_frame(record))
            data = data[len(record) + 16 :]
            yield {
                entry.key: list(entry.value.ListFields()[0][1].value)
                for entry in decode("Example", record).features.feature
            }


def members_in(folder):
    for shard in sorted(folder.glob("*.tar")):
        subprocess.run(["tar", "-tf", shard], check=True, capture_output=True)
        with tarfile.open(shard) as archive:
            yield from ((member.name, archive.extractfile(member).read()) for member in archive)


def values_in(kind, folder):
    if kind == "lmdb":
        environment = pytest.importorskip("lmdb").open(str(folder), readonly=True, lock=False)
        with environment, environment.begin() as transaction:
            return [value for _, value in transaction.cursor()]
    with contextlib.closing(pytest.importorskip("plyvel").DB(str(folder))) as database:
        return [value for _, value in database]


def pairs_by_others(kind, folder):
    if kind == "webdataset":
        contents = [content for _, content in members_in(folder)]
        return list(zip(contents[::2], map(int, contents[1::2])))
    if kind == "tfrecord":
        return [(e["image/encoded"][0], e["image/class/label"][0]) for e in examples_in(folder)]
    datums = [decode("Datum", value) for value in values_in(kind, folder)]
    assert all(datum.encoded for datum in datums)
    return [(datum.data, datum.label) for datum in datums]


@pytest.fixture
def photos(tmp_path):
    """Smooth pictures under awkward names; returns the (data, label) of each, in order."""
    samples = []
    for label, name in enumerate(["cat", "dog"]):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number, file in enumerate(["a.v1.jpg", "a.v2.png", "猫.jpeg"]):
            ramp = np.linspace([0, 40 * number, 255], [255, 90 * label, 0], 96).astype(np.uint8)
            Image.fromarray(np.tile(ramp, (64, 1, 1))).save(tmp_path / "photos" / name / file)
            samples.append(((tmp_path / "photos" / name / file).read_bytes(), label))
    return samples


def pack(stoker, tmp_path, kind, *options, source="photos", code=0):
    return stoker("pack", source, "-o", "out", "--format", kind, *options, cwd=tmp_path, code=code)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@each_format
def test_others_and_stoker_read_the_same_files_back(stoker, tmp_path, photos, kind):
    pack(stoker, tmp_path, kind)
    assert pairs(stoker, reader(kind, tmp_path / "out")) == photos
    assert (tmp_path / "out/classes.txt").read_text() == "cat\ndog\n"
    assert pairs_by_others(kind, tmp_path / "out") == photos


@each_format
def test_a_pack_is_a_source_for_another(stoker, tmp_path, photos, kind):
    pack(stoker, tmp_path, kind)
    (tmp_path / "out").rename(tmp_path / "first")
    pack(stoker, tmp_path, "tfrecord", source="first")
    assert pairs_by_others("tfrecord", tmp_path / "out") == photos


@needs_module("archive")
def test_shards_are_cut_named_and_reproducible(stoker, tmp_path, photos):
    pack(stoker, tmp_path, "webdataset", "--shard-samples=4")
    assert names_in(tmp_path / "out") == ["classes.txt", "shard-000000.tar", "shard-000001.tar"]
    names = [name for name, _ in members_in(tmp_path / "out")]
    assert names[:4] == [f"000000000{end}" for end in ("0_a.jpg", "0_a.cls", "1_a.png", "1_a.cls")]
    before = (tmp_path / "out/shard-000001.tar").read_bytes()
    pack(stoker, tmp_path, "webdataset", "--shard-samples=4", "--force", "-j3", "-b1")
    assert (tmp_path / "out/shard-000001.tar").read_bytes() == before
    pack(stoker, tmp_path, "webdataset", "--shuffle", "--force")
    shuffled = pairs_by_others("webdataset", tmp_path / "out")
    assert shuffled != photos and sorted(shuffled) == sorted(photos)


@pytest.mark.parametrize(
    ("option", "kind", "most"), [("--lossless", "PNG", 2), ("--quality=95", "JPEG", 12)]
)
def test_resized_pictures_are_pillows(stoker, tmp_path, photos, option, kind, most):
    pack(stoker, tmp_path, "tfrecord", "--shorter=32", option)
    packed = pairs_by_others("tfrecord", tmp_path / "out")
    assert [label for _, label in packed] == [label for _, label in photos]
    for (data, _), (original, _) in zip(packed, photos):
        picture = Image.open(io.BytesIO(data))
        expected = Image.open(io.BytesIO(original)).resize((48, 32), Image.BILINEAR)
        assert (picture.format, picture.size) == (kind, (48, 32))
        assert np.abs(np.asarray(picture, int) - np.asarray(expected)).max() <= most


@each_format
def test_every_field_of_a_pipeline_is_kept(stoker, tmp_path, kind):
    features = {"data": [b"bytes"], "label": [2**40], "x": [0.5, -1.0], "caption": ["é".encode()]}
    (tmp_path / "source").write_bytes(tfrecord_frame(example(features)))
    step = reader("tfrecord", tmp_path / "source", fields=list(features), types={"caption": "text"})
    pack(stoker, tmp_path, kind, source=stoker.pipeline([step]))
    assert pairs(
        stoker,
        reader(kind, tmp_path / "out")
        | ({"fields": {"data": "bin", "label": "cls"}} if kind == "webdataset" else {}),
    ) == [(b"bytes", 2**40)]
    if kind == "webdataset":
        members = {name.partition(".")[2]: data for name, data in members_in(tmp_path / "out")}
        numbers, caption = np.load(io.BytesIO(members["x.npy"])), members["caption.txt"]
    elif kind == "tfrecord":
        [stored] = examples_in(tmp_path / "out")
        numbers, [caption] = stored["x"], stored["caption"]
    else:
        [value] = values_in(kind, tmp_path / "out")
        tensors = {tensor.name: tensor for tensor in decode("TensorProtos", value).protos}
        numbers, [caption] = tensors["x"].float_data, tensors["caption"].string_data
    assert (list(numbers), caption.decode()) == ([0.5, -1.0], "é")


@needs_module("archive")
def test_a_sound_from_a_record_is_named_by_its_content(stoker, tmp_path):
    with wave.open(sound := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
    source = write("recordio", tmp_path / "source", [(sound.getvalue(), 0)])
    pack(stoker, tmp_path, "webdataset", source=stoker.pipeline([source]))
    assert [name.partition(".")[2] for name, _ in members_in(tmp_path / "out")] == ["wav", "cls"]


@needs_module("archive")
def test_the_largest_unsigned_number_keeps_its_value(stoker, tmp_path):
    np.save(tmp_path / "a.npy", np.array([2**64 - 1], np.uint64))
    source = {"op": "read_numpy", "path": tmp_path / "a.npy", "rows": True}
    pack(stoker, tmp_path, "webdataset", source=stoker.pipeline([source]))
    assert [int(text) for _, text in members_in(tmp_path / "out")] == [2**64 - 1]


def test_each_class_has_one_line_whatever_its_name(stoker, tmp_path, photos):
    (tmp_path / "photos/cat").rename(tmp_path / "photos/c\na\rt")
    pack(stoker, tmp_path, "tfrecord")
    assert (tmp_path / "out/classes.txt").read_bytes() == b"c a t\ndog\n"


def test_a_sample_that_is_left_out_is_named_once(stoker, tmp_path, photos):
    (tmp_path / "photos/cat/bad.jpg").write_text("no picture")
    result = pack(stoker, tmp_path, "tfrecord", "--shorter=8", "--on-error=skip")
    assert result.stderr.count("bad.jpg") == 1


@needs_module("lmdb")
def test_a_label_that_a_datum_would_wrap_is_refused(stoker, tmp_path, photos):
    (tmp_path / "list.txt").write_text("photos/cat/a.v1.jpg 5000000000\n")
    assert "caffe2" in pack(stoker, tmp_path, "lmdb", source="list.txt", code=2).stderr
    pack(stoker, tmp_path, "lmdb", "--encoding=caffe2", source="list.txt")
    assert pairs(stoker, reader("lmdb", tmp_path / "out")) == [(photos[0][0], 5000000000)]


@needs_module("lmdb")
def test_an_lmdb_grows_past_one_transaction(stoker, tmp_path):
    (tmp_path / "large.bin").write_bytes(bytes(range(256)) * 2**15)
    (tmp_path / "list.txt").write_text("large.bin\n" * 10)
    pack(stoker, tmp_path, "lmdb", "-b1", source="list.txt")
    assert values_in("lmdb", tmp_path / "out") == [bytes(range(256)) * 2**15] * 10


def test_nothing_is_overwritten_unasked_nor_ever_other_files(stoker, tmp_path, photos):
    (tmp_path / "out").mkdir()
    pack(stoker, tmp_path, "tfrecord", "--shard-samples=1")
    assert "--force" in pack(stoker, tmp_path, "tfrecord", code=1).stderr
    for name in "notes.txt", "2024.log", "240131-training.log", "shard-000001-mine.tar":
        (tmp_path / "out" / name).touch()
        assert name in pack(stoker, tmp_path, "tfrecord", "--force", code=1).stderr
        assert len(names_in(tmp_path / "out")) == 8
        (tmp_path / "out" / name).unlink()
    pack(stoker, tmp_path, "tfrecord", "--force")
    assert names_in(tmp_path / "out") == ["classes.txt", "shard-000000.tfrecord"]
    assert names_in(tmp_path) == ["out", "photos"]


def test_a_bad_sample_stops_the_pack_unless_it_is_skipped(stoker, tmp_path, photos):
    (tmp_path / "photos/dog/z.jpg").touch()
    assert "z.jpg" in pack(stoker, tmp_path, "tfrecord", "--shorter=8", "-b1", code=1).stderr
    assert names_in(tmp_path) == ["photos"]
    skipped = pack(stoker, tmp_path, "tfrecord", "--shorter=8", "-b1", "--on-error=skip")
    assert "z.jpg" in skipped.stderr and len(pairs_by_others("tfrecord", tmp_path / "out")) == 6


@each_format
def test_a_full_disk_leaves_nothing(stoker, tmp_path, photos, kind):
    result = run_limited(
        stoker, "-f 3", "pack", "photos", "-o", "out", "--format", kind, cwd=tmp_path
    )
    assert result.returncode == 1, result.stderr
    assert names_in(tmp_path) == ["photos"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_pack_leaves_the_old_one(stoker, tmp_path, photos, number, slow_storage):
    pack(stoker, tmp_path, "tfrecord")
    os.mkfifo(tmp_path / "stalls.jpg")
    (tmp_path / "list.txt").write_text("photos/cat/a.v1.jpg 0\n" * 200 + "stalls.jpg 0\n")
    command = [stoker.program, "pack", "list.txt", "-o", "out", "--format=tfrecord", "--force"]
    process = subprocess.Popen([*command, "-b1", "--shard-samples=50"], cwd=tmp_path)
    while not list(tmp_path.glob(".out.partial-*/shard-000003.tfrecord")):
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.01)
    process.send_signal(number)
    assert process.wait(60) == -number
    assert pairs_by_others("tfrecord", tmp_path / "out") == photos
    assert bool(list(tmp_path.glob(".out*"))) == (number == signal.SIGKILL)
