"""The stored index is what docs/indexes.md says, and the cache survives what happens to it."""

import fcntl
import os
import struct
import subprocess
import tarfile

import pytest
from conftest import needs_module
from support.writers import (
    crc32c,
    fnv,
    image_example,
    members_of,
    numbered,
    pairs,
    reader,
    refusal,
    sized,
    varint,
    write,
    write_tar,
)


def index_by_the_manual(cache, kind, path, records):
    """`records` are (key, parts), and a part is (name, offset, size, kept)."""
    identity, facts = f"{kind}\n\n{path.resolve()}".encode(), path.stat()
    stamp = fnv(facts.st_size, *divmod(facts.st_mtime_ns, 10**9), *divmod(facts.st_ctime_ns, 10**9))
    body, hashed = sized(identity), []
    for key, parts in records:
        description = sized(key)
        hashed += [len(key), key]
        for name, offset, size, kept in parts:
            description += sized(name) + varint(0) + varint(offset) + varint(size) + sized(kept)
            hashed += [len(name), name, size, len(kept), kept]
        body += sized(description)
    rest = struct.pack("<4Q", stamp, len(records), 0, fnv(*hashed)) + body
    name = f"{fnv(identity, bytes(1)):016x}.v1.index"
    return cache / "indexes" / name, b"STOKERIX" + struct.pack("<2I", 1, crc32c(rest)) + rest


@needs_module("archive")
def test_version_1_is_written_byte_for_byte(stoker, tmp_path, cache):
    path = write_tar(tmp_path / "shard", members_of([(bytes(600), 17)]))
    pairs(stoker, reader("webdataset", path))
    parts = [(b"jpg", 512, 600, b""), (b"cls", 2048, 2, b"17")]
    file, content = index_by_the_manual(cache, "archive", path, [(b"00000", parts)])
    assert file.read_bytes() == content


def test_version_1_is_read(stoker, tmp_path, cache):
    samples = numbered(3)
    step = write("tfrecord", tmp_path / "shard", samples)
    first, second = (len(image_example(*sample)) for sample in samples[:2])
    only_second = [(b"", [(b"", first, second, b"")])]
    file, content = index_by_the_manual(cache, "tfrecord", tmp_path / "shard", only_second)
    file.parent.mkdir(parents=True)
    file.write_bytes(content)
    assert pairs(stoker, step) == [samples[1]]


def test_an_index_that_is_damaged_or_from_the_future_is_replaced(stoker, tmp_path, cache):
    step = write("recordio", tmp_path / "shard", numbered(4))
    pairs(stoker, step)
    [file] = (cache / "indexes").iterdir()
    good = file.read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 2]) + good[at + 1 :] for at in range(0, len(good), 8)]
    for damaged in [b"", good[:20], good[:-1], good + b"\0", *flipped]:
        file.write_bytes(damaged)
        assert "indexed" in refusal(stoker, step, code=0)
        assert file.read_bytes() == good


def test_a_rank_waits_for_another_and_takes_over_when_that_dies(stoker, tmp_path, cache):
    for name in "01":
        write("recordio", tmp_path / name, numbered(4))
    file, _ = index_by_the_manual(cache, "recordio", tmp_path / "0", [])
    file.parent.mkdir(parents=True)
    pipeline = stoker.pipeline([reader("recordio", tmp_path / "{0,1}")])
    with file.with_suffix(".index.partial").open("wb", buffering=0) as partial:
        fcntl.flock(partial, fcntl.LOCK_EX)
        partial.write(b"half an index" * 100)
        rank = subprocess.Popen([stoker.program, "check", pipeline], stderr=subprocess.PIPE)
        with pytest.raises(subprocess.TimeoutExpired):
            rank.wait(0.3)
    assert b"checked 8 samples: 0 bad" in rank.communicate(timeout=60)[1]
    assert [path.suffix for path in file.parent.iterdir()] == [".index"] * 2
    assert "indexed" not in stoker("check", pipeline).stderr


def test_only_changed_shards_are_indexed_again(stoker, tmp_path):
    for name in "012":
        write("recordio", tmp_path / name, numbered(4))
    step = reader("recordio", tmp_path / "{0..2}")
    assert "indexed 3 of 3" in refusal(stoker, step, code=0)
    write("recordio", tmp_path / "1", numbered(5))
    assert "indexed 1 of 3" in refusal(stoker, step, code=0)


@pytest.mark.parametrize("whole_second", [False, True])
def test_an_index_survives_new_permissions_and_a_move(stoker, tmp_path, whole_second):
    samples = numbered(4)
    step = write("recordio", tmp_path / "shard", samples)
    if whole_second:
        os.utime(tmp_path / "shard", (1, 1))
        if subprocess.check_output(["stat", "-c", "%W", tmp_path / "shard"]).strip() == b"0":
            pytest.skip("this file system keeps no time of birth")
    assert "indexed" in refusal(stoker, step, code=0)
    (tmp_path / "shard").chmod(0o400)
    assert "indexed" not in refusal(stoker, step, code=0)
    moved = reader("recordio", (tmp_path / "shard").rename(tmp_path / "moved"))
    assert "indexed" not in refusal(stoker, moved, code=0)
    assert pairs(stoker, moved) == samples


@needs_module("archive")
@pytest.mark.parametrize(
    ("name", "time_ns"), [("a.tar", 10**9 + 5), ("b.tar", 10**9)], ids=["in place", "beside"]
)
def test_a_shard_that_only_looks_the_same_gets_its_own_index(stoker, tmp_path, name, time_ns):
    """They have one size and one time, and differ in one byte of four million."""
    for file, label in [("a.tar", 1), (name, 2)]:
        samples = [(bytes(100_000), label), (bytes(4_000_000), 0)]
        os.utime(write_tar(tmp_path / file, members_of(samples)), ns=(time_ns, time_ns))
        assert pairs(stoker, reader("webdataset", tmp_path / file)) == samples


@pytest.mark.parametrize(
    ("xdg", "place"), [("{}/xdg", "xdg/stoker"), ("", ".cache/stoker"), ("xdg", ".cache/stoker")]
)
def test_the_cache_is_the_users_own(stoker, tmp_path, monkeypatch, xdg, place):
    monkeypatch.delenv("STOKER_CACHE_DIR")
    step = write("recordio", tmp_path / "shard", numbered(1))
    pairs(stoker, step, env={"HOME": str(tmp_path), "XDG_CACHE_HOME": xdg.format(tmp_path)})
    assert len(list((tmp_path / place / "indexes").iterdir())) == 1
    assert (tmp_path / place).stat().st_mode & 0o077 == 0


@needs_module("archive")
def test_an_index_with_composed_keys_gives_the_stored_ones_and_keeps_its_fingerprint(
    stoker, tmp_path
):
    """Release 0.1.0 wrote such indexes, and its states hold their fingerprint."""
    path = write_tar(tmp_path / "a.tar", [("e\u0301.txt", b"text")], format=tarfile.PAX_FORMAT)
    records = [("\u00e9".encode(), [(b"txt", 1536, 4, b"text")])]
    stored, old = index_by_the_manual(tmp_path / "cache", "archive", path, records)
    stored.parent.mkdir(parents=True)
    stored.write_bytes(old)
    step = reader("webdataset", path, fields={"key": "__key__"})
    (batch,) = stoker.batches([step], env={"STOKER_CACHE_DIR": str(tmp_path / "cache")})
    assert str(batch["key"][0]) == "e\u0301"
    assert stored.read_bytes()[40:48] == old[40:48]
