"""What a release stored opens whole, and what a later one may store is refused clearly."""

import json
import shutil
import struct

import numpy as np
import pytest
from baselines import vectors
from baselines.releases import copy_of, each_entry, each_release, read
from baselines.vector_cases import DECODE, FOLDER, op
from PIL import Image
from support.writers import crc32c, fnv, sized


@each_release
def test_a_pipeline_file_gives_the_same_batches(release, stoker):
    recorded = read(release, "pipeline_results")
    found = vectors.batches(stoker, release / "pipeline.json", *recorded["options"].split())
    assert vectors.changed_fields(recorded["fields"], vectors.summary(found)) == []


@each_entry("states")
def test_a_state_resumes_where_it_was(release, entry, stoker):
    vectors.skip_without_reader(entry["steps"])
    copy = copy_of(release, stoker)
    (copy / "state.json").write_text(json.dumps(entry["state"]))
    found = vectors.run(stoker, copy, entry["steps"], "--resume state.json -b 2 --epochs 2")
    assert vectors.order(found) == entry["order"]


@each_release
@pytest.mark.parametrize(
    ("reader", "old", "added", "folders"),
    [
        ("read_folder", "png", "heic", ["photos"]),
        ("read_masks", "png", "jxl", ["photos", "masks"]),
        ("read_clips", "mp4", "qt", ["videos"]),
    ],
)
def test_a_state_resumes_in_a_folder_of_which_more_is_read(
    release, stoker, reader, old, added, folders
):
    entry = read(release, "states")[reader]
    vectors.skip_without_reader(entry["steps"])
    copy = stoker.folder / "release"
    shutil.copytree(release / "data", copy / "data")
    for folder in folders:
        first = min((copy / "data" / folder).rglob(f"*.{old}"))
        shutil.copy(first, first.with_name(f"added.{added}"))
    (copy / "state.json").write_text(json.dumps(entry["state"]))
    (step,), options = entry["steps"], "--resume state.json -b 2 --epochs 2"
    later = [DECODE] if reader == "read_folder" else []
    with vectors.pipeline_file(copy, [step, *later]) as name:
        refusal = stoker("run", name, *options.split(), "--output", "out", cwd=copy, code=2).stderr
    assert f"give {reader} extensions=[" in refusal
    assert f'"{old}" ({entry["state"]["samples"]})' in refusal and f'"{added}" (' in refusal
    found = vectors.run(stoker, copy, [step | {"extensions": [old]}, *later], options)
    assert vectors.order(found) == entry["order"]


@each_entry("packs")
@pytest.mark.parametrize("fields", ["named", "default"])
def test_a_packed_data_set_holds_what_was_put_in(release, entry, stoker, fields):
    vectors.skip_without_reader(entry["steps"])
    (step,), content = entry["steps"], entry["content"]
    if fields == "default":
        step = step | {"fields": None, "types": None}
        content = {name: rows for name, rows in content.items() if name in ("data", "label")}
    (batch,) = vectors.run(stoker, copy_of(release, stoker), [step], "")
    files = [list((release / path).read_bytes()) for path in content["data"]]
    found = {name: [row.tolist() for row in batch[name]] for name in content}
    assert found == content | {"data": files}


def stamp(path, *start):
    if path.is_dir():
        return sum(stamp(file, file.name.encode() + b"\0") for file in path.iterdir()) % 2**64
    facts = path.stat()
    times = (*divmod(facts.st_mtime_ns, 10**9), *divmod(facts.st_ctime_ns, 10**9))
    return fnv(*start, facts.st_size, *times)


def install_index(release, entry, cache):
    """Gives it the path and the times that its shard has here, as docs/indexes.md has them."""
    stored, shard = (
        (release / f"indexes/{entry['kind']}.index").read_bytes(),
        release / entry["shard"],
    )
    length, start = (
        (stored[48], 49) if stored[48] < 128 else (stored[48] - 128 + 128 * stored[49], 50)
    )
    identity = f"{entry['kind']}\n\n{shard}".encode()
    body = (
        struct.pack("<Q", stamp(shard)) + stored[24:48] + sized(identity) + stored[start + length :]
    )
    path = cache / "indexes" / f"{fnv(identity, bytes(1)):016x}.v1.index"
    path.parent.mkdir()
    path.write_bytes(stored[:12] + struct.pack("<I", crc32c(body)) + body)
    return path


@each_entry("indexes")
def test_a_shards_index_is_used_and_not_built_again(release, entry, stoker, cache):
    vectors.skip_without_reader(entry["steps"])
    copy = copy_of(release, stoker)
    path = install_index(copy, entry, cache)
    before = path.stat().st_ino
    found = vectors.run(stoker, copy, entry["steps"], "")
    assert vectors.changed_fields(entry["fields"], vectors.summary(found)) == []
    assert [file.stat().st_ino for file in path.parent.iterdir()] == [before]


def install_seek_index(release, cache):
    identity = f"read_folder\n{release.resolve()}/data/jpegs/\0".encode()
    (cache / "indexes").mkdir()
    return shutil.copy(release / "indexes/jpegs.seek", cache / f"indexes/{fnv(identity):016x}.seek")


def crop_of_jpeg(release):
    crop = op("crop", top=50, left=70, height=30, width=40)
    return [op("read_folder", root=release / "data/jpegs"), DECODE, crop]


@each_release
def test_a_seek_index_is_used_and_gives_pillows_pixels(release, stoker, cache):
    install_seek_index(release, cache)
    pipeline = stoker.pipeline(crop_of_jpeg(release))
    report = stoker("bench", pipeline, "--json", "--warm-up", 0, "--epochs", 1).stdout
    counts = json.loads(report)["seek_index"]
    # An entry that fails its check is made again in memory.
    assert (counts["found_stored"] > 0, counts["entries"]) == (True, 0)
    with Image.open(release / "data/jpegs/noise/noise.jpg") as picture:
        expected = np.asarray(picture)[50:80, 70:110]
    assert np.array_equal(stoker.rows(crop_of_jpeg(release), "image"), [expected])


@each_release
def test_a_seek_index_of_a_later_format_is_passed_over(release, stoker, cache):
    path = install_seek_index(release, cache)
    path.write_bytes(path.read_bytes().replace(b"Stoker seek 1", b"Stoker seek 9"))
    result = stoker("run", stoker.pipeline(crop_of_jpeg(release)), "--output", cache / "batches")
    assert "of another version, and is not used" in result.stderr


@each_release
def test_a_shards_index_of_a_later_format_is_passed_over(release, stoker, cache):
    entry, copy = read(release, "indexes")["tfrecord"], copy_of(release, stoker)
    path = install_index(copy, entry, cache)
    sound = path.read_bytes()
    path.write_bytes(sound[:8] + struct.pack("<I", 9) + sound[12:])
    vectors.run(stoker, copy, entry["steps"], "")
    assert path.read_bytes() == sound


@pytest.mark.parametrize("rest", [{"steps": []}, {"graph": {}}])
def test_a_pipeline_file_of_a_later_format_is_refused(stoker, tmp_path, rest):
    (tmp_path / "later.json").write_text(json.dumps({"stoker": 9} | rest))
    message = stoker("explain", tmp_path / "later.json", code=2).stderr
    assert "later.json" in message
    assert "has format 9" in message


@each_release
def test_a_state_of_a_later_format_is_refused(release, stoker, tmp_path):
    (tmp_path / "later.json").write_text('{"stoker_state": 9}')
    pipeline = stoker.pipeline([FOLDER | {"root": release / FOLDER["root"]}])
    options = "--output", tmp_path / "batches", "--resume", tmp_path / "later.json"
    assert "has format 9" in stoker("run", pipeline, *options, code=2).stderr
