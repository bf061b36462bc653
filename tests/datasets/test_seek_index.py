"""The seek index changes no batch, keeps to its budget, and is stored as its page describes."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

COUNT = 12
CROPS = [{"op": "decode_image"}, {"op": "random_resized_crop", "size": [40, 40]}]


def save_photo(path, seed, size=(210, 150)):
    noise = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), dtype=np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(noise).save(path, quality=90, subsampling=seed % 3, optimize=seed % 2)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def photos(tmp_path):
    for number in range(COUNT):
        save_photo(tmp_path / "photos" / "a" / f"{number:02}.jpg", number)
    return tmp_path / "photos"


def crops_of(folder):
    return [{"op": "read_folder", "root": str(folder)}, *CROPS]


def counters(stoker, steps, *options):
    """After two epochs and more, one sample at a time."""
    options = ("--warm-up", 1, "--epochs", 1, "-j", 1, "-b", 1, "--json", *options)
    return json.loads(stoker("bench", stoker.pipeline(steps), *options).stdout)["seek_index"]


def assert_index_changes_nothing(stoker, steps, *options):
    indexed = stoker.rows(steps, "image", "--epochs", 3, *options)
    plain = stoker.rows(steps, "image", "--epochs", 3, "--no-seek-index")
    np.testing.assert_array_equal(indexed, plain)


def write_index(stoker, *source):
    (report,) = json.loads(stoker("index", *source, "--json").stdout)
    return Path(report["path"])


def test_it_is_built_by_default_within_three_percent_and_writes_nothing(stoker, photos, cache):
    found = counters(stoker, crops_of(photos))
    assert found["entries"] == COUNT
    assert found["found_in_memory"] >= COUNT
    assert found["budget_bytes"] == 2**30
    assert found["bytes"] <= 0.03 * sum(path.stat().st_size for path in photos.glob("*/*"))
    assert not cache.exists()
    assert_index_changes_nothing(stoker, crops_of(photos), "-j", 4)


def test_it_can_be_turned_off(stoker, photos):
    write_index(stoker, photos)
    assert counters(stoker, crops_of(photos), "--no-seek-index") is None


def test_reduced_decoding_gives_the_same_pixels_with_it(stoker, photos):
    steps = crops_of(photos)
    steps[1:] = [{"op": "decode_image", "reduce": True}, CROPS[1] | {"size": [12, 12]}]
    write_index(stoker, photos)
    assert_index_changes_nothing(stoker, steps)


@pytest.mark.parametrize("count, all_fit", [(1000, True), (2800, False)])
def test_a_small_budget_is_shared_out_and_never_exceeded(stoker, tmp_path, count, all_fit):
    save_photo(tmp_path / "photo.jpg", 0, (160, 240))
    content = (tmp_path / "photo.jpg").read_bytes()
    assert 0.03 * len(content) > 1e6 / 1000
    (tmp_path / "many" / "a").mkdir(parents=True)
    for number in range(count):
        (tmp_path / "many" / "a" / f"{number}.jpg").write_bytes(content + b"%d" % number)
    steps = [*crops_of(tmp_path / "many")[:2], {"op": "center_crop", "size": [8, 8]}]
    found = counters(stoker, steps, "--seek-index-megabytes", 1, "-b", 50)
    assert 0.5e6 < found["bytes"] <= 1e6
    assert (found["entries"] == count) == all_fit


def test_a_stored_index_serves_later_runs_whatever_their_steps(stoker, photos, tmp_path):
    stored = write_index(stoker, photos)
    assert stored.parent == tmp_path / "cache" / "indexes"
    (tmp_path / "link").symlink_to(photos)
    reader = crops_of(tmp_path / "link")[:1]
    twice = {"op": "concat", "pipelines": [reader, reader]}
    inside = {"op": "concat", "pipelines": [crops_of(photos)]}
    for steps in (crops_of(photos), [twice, {"op": "balance"}, *CROPS], [inside]):
        found = counters(stoker, steps)
        assert (found["entries"], found["found_stored"] >= COUNT) == (0, True)
    assert_index_changes_nothing(stoker, crops_of(photos))


def test_each_part_of_concat_gets_its_own_file(stoker, photos, tmp_path):
    save_photo(tmp_path / "more" / "a" / "0.jpg", 99)
    parts = [crops_of(photos), crops_of(tmp_path / "more")]
    pipeline = stoker.pipeline([{"op": "concat", "pipelines": parts}])
    reports = json.loads(stoker("index", pipeline, "--json").stdout)
    assert [report["jpegs"] for report in reports] == [COUNT, 1]
    assert counters(stoker, parts[1])["entries"] == 0


def test_shards_are_indexed_too(stoker, photos, tmp_path):
    stoker("pack", photos, "--output", tmp_path / "shards", "--format", "tfrecord")
    write_index(stoker, tmp_path / "shards")
    result = stoker("bench", "imagenet-train", tmp_path / "shards", "--epochs", 1, "--json")
    found = json.loads(result.stdout)["seek_index"]
    assert (found["entries"], found["found_stored"] >= COUNT) == (0, True)


def test_only_changed_and_new_files_are_indexed_again(stoker, photos):
    write_index(stoker, photos)
    save_photo(photos / "a" / "03.jpg", 50)
    save_photo(photos / "a" / "new.jpg", 51)
    (photos / "a" / "04.jpg").rename(photos / "a" / "renamed.jpg")
    assert counters(stoker, crops_of(photos))["entries"] == 2
    assert_index_changes_nothing(stoker, crops_of(photos))


def test_a_damaged_stored_entry_is_made_again_in_memory(stoker, photos):
    stored = write_index(stoker, photos)
    content = bytearray(stored.read_bytes())
    content[100] ^= 1
    stored.write_bytes(content)
    assert counters(stoker, crops_of(photos))["entries"] == 1
    assert_index_changes_nothing(stoker, crops_of(photos))


@pytest.mark.parametrize(
    "spoil", [lambda old: b"", lambda old: old[:-9], lambda old: old.replace(b"seek 1", b"seek 2")]
)
def test_a_cut_or_newer_stored_index_is_ignored_with_a_warning(stoker, photos, spoil):
    stored = write_index(stoker, photos)
    stored.write_bytes(spoil(stored.read_bytes()))
    assert "is not used" in stoker("explain", "imagenet-train", photos).stderr
    assert counters(stoker, crops_of(photos))["entries"] == COUNT


def test_files_that_can_have_no_entry_are_passed_over(stoker, photos):
    Image.open(photos / "a" / "00.jpg").save(photos / "a" / "other.png")
    Image.new("RGB", (8, 8)).save(photos / "a" / "tiny.jpg")
    (photos / "a" / "cut.jpg").write_bytes((photos / "a" / "00.jpg").read_bytes()[:9000])
    (photos / "a" / "empty.jpg").touch()
    assert f"indexed {COUNT} JPEGs in {COUNT + 4} samples" in stoker("index", photos).stderr


def test_writing_needs_a_cache_folder(stoker, photos):
    result = stoker("index", photos, env={"STOKER_CACHE_DIR": ""}, code=2)
    assert "STOKER_CACHE_DIR" in result.stderr
    blocked = {"STOKER_CACHE_DIR": str(photos / "a" / "00.jpg")}
    assert "Not a directory" in stoker("index", photos, env=blocked, code=1).stderr


def documented_hash(data):
    def mix(value):
        high, low = divmod(value * 0x9E3779B97F4A7C15, 2**64)
        return high ^ low

    lanes = list(range(1, 9))
    for i, (word,) in enumerate(struct.iter_unpack("<Q", data + bytes(64 - len(data) % 64))):
        lanes[i % 8] = mix(lanes[i % 8] ^ word)
    result = len(data)
    for lane in lanes:
        result = mix(result ^ lane)
    return result


def test_the_stored_file_is_as_documented(stoker, photos):
    content = write_index(stoker, photos).read_bytes()
    assert content[:16] == b"Stoker seek 1\n\0\0"
    table, homes = struct.unpack("<QQ", content[-16:])
    slots = list(struct.iter_unpack("<QQ", content[table:-16]))
    assert len(slots) == homes + 32
    for number in range(COUNT):
        photo = (photos / "a" / f"{number:02}.jpg").read_bytes()
        key = documented_hash(photo)
        offset, length = divmod(dict(slots[key % homes :][:32])[key], 2**24)
        entry = content[offset : offset + length]
        checksum, own_key, size, column_step, row_step = struct.unpack_from("<QQIHH", entry)
        assert (checksum, own_key, size) == (documented_hash(entry[8:]), key, len(photo))
        unit_width, unit_height = [(8, 8), (16, 8), (16, 16)][number % 3]
        across = len(range(0, 210, unit_width * column_step))
        down = len(range(0, 150, unit_height * row_step))
        positions = [point[0] for point in struct.iter_unpack("<I3H", entry[24:])]
        assert len(positions) == across * down
        assert positions[0] == 0 and positions == sorted(set(positions))
        assert length + 32 <= 0.03 * len(photo)
