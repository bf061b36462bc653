"""Patterns, many shards, and compressed shards."""

import bz2
import gzip
import lzma
import random
import shutil
import subprocess
import zlib

import pytest
from conftest import needs_module
from support.package import sk
from support.writers import (
    FORMATS,
    image_record,
    numbered,
    pairs,
    reader,
    refusal,
    run_limited,
    write,
)

each_sharded_format = pytest.mark.parametrize("kind", FORMATS[:3])


def zstd(data):
    if not shutil.which("zstd"):
        pytest.skip("zstd is not installed")
    return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout


def gzip_in_parts(data):
    return gzip.compress(data[:700]) + gzip.compress(data[700:]) + bytes(100)


def compressed(kind, path, samples, pack=gzip.compress):
    step = write(kind, path, samples)
    path.write_bytes(pack(path.read_bytes()))
    return step


@pytest.fixture
def shards(tmp_path):
    """Each shard has one sample, whose label is the shard's number."""
    folder = tmp_path / "[2024] {a,b}"
    (folder / "deep/er").mkdir(parents=True)
    names = {8: "s-8.rec", 9: "s-9.rec", 10: "s-10.rec", 1: "t-001.rec", 2: "t-002.rec"}
    for label, name in (names | {3: "deep/er/u.rec", 4: ".hidden.rec", 5: "T[1].rec"}).items():
        (folder / name).write_bytes(image_record(b"x", label))
    (folder / "t-001.idx").write_text("0\t0\n")
    return folder


@pytest.mark.parametrize(
    ("patterns", "labels"),
    [
        (["s-{8..10}.rec"], [8, 9, 10]),
        (["s-{10..8..2}.rec"], [10, 8]),
        (["{t-{001..002},s-9}.rec"], [1, 2, 9]),
        (["s-*.rec"], [10, 8, 9]),
        (["t-*"], [1, 2]),
        (["{t-00[2-9],s-?,none*}.rec"], [8, 9, 2]),
        (["**/u.rec", "*/*/*.rec", "deep/**"], [3, 3, 3]),
        (["T[1].rec"], [5]),
        ([""], [5, 10, 8, 9, 1, 2]),
    ],
)
def test_patterns(stoker, shards, patterns, labels):
    step = reader("recordio", [f"{shards}/{pattern}" for pattern in patterns])
    assert stoker.rows([step], "label") == labels


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("s-{8..11}.rec", "s-11.rec: No such file"),
        ("*.tar", "*.tar: no file matches"),
        ("shallow/*.rec", "there is no folder"),
    ],
)
def test_a_pattern_that_misses_is_named(stoker, shards, pattern, cause):
    assert cause in refusal(stoker, reader("recordio", f"{shards}/{pattern}"))


def test_an_empty_shard_among_others_is_a_warning(stoker, tmp_path):
    for number, count in enumerate([0, 2, 0, 1, 0]):
        write("tfrecord", tmp_path / f"train-0000{number}-of-00005", numbered(count))
    assert pairs(stoker, reader("tfrecord", tmp_path)) == numbered(2) + numbered(1)
    assert "00002-of-00005 has no samples" in refusal(stoker, reader("tfrecord", tmp_path), code=0)


def test_5000_shards_need_few_descriptors(stoker, tmp_path):
    for number in range(5000):
        (tmp_path / f"{number:04}.rec").write_bytes(image_record(b"x" * 40, number))
    pipeline = stoker.pipeline([reader("recordio", tmp_path / "{0000..4999}.rec")])
    for expected in "indexed 5000 of 5000", "checked 5000 samples: 0 bad":
        result = run_limited(stoker, "-n 256", "check", pipeline, "--threads=8")
        assert result.returncode == 0 and expected in result.stderr, result.stderr


@each_sharded_format
@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        gzip_in_parts,
        zlib.compress,
        *(
            pytest.param(pack, marks=needs_module("archive"))
            for pack in (bz2.compress, lzma.compress, zstd)
        ),
    ],
)
def test_compression_is_found_by_content(stoker, tmp_path, kind, pack):
    samples = numbered(12, size=20000) if kind == "webdataset" else numbered(12)
    step = compressed(kind, tmp_path / "shard", samples, pack)
    assert pairs(stoker, step, "--epochs=2", "--batch-size=5") == samples * 2
    shuffled = pairs(stoker, step | {"unpack": True}, "--shuffle")
    assert shuffled != samples and sorted(shuffled) == sorted(samples)


@each_sharded_format
def test_a_stream_of_mixed_shards_is_shared_and_resumed(stoker, tmp_path, kind):
    samples, state = numbered(20), tmp_path / "state.json"
    write(kind, tmp_path / "0", samples[:9])
    compressed(kind, tmp_path / "1", samples[9:])
    step = reader(kind, tmp_path / "{0..1}")
    assert pairs(stoker, step, "--rank=1", "--world-size=2") == samples[1::2]
    pairs(stoker, step, "--batch-size=4", "--steps=3", "--save-state", state)
    assert pairs(stoker, step, "--resume", state) == samples[12:]
    refused = stoker("explain", stoker.pipeline([step]), "--shuffle", code=2)
    assert "set unpack" in refused.stderr


def test_a_shard_is_unpacked_once_and_again_when_either_copy_changes(stoker, tmp_path, cache):
    step = compressed("recordio", tmp_path / "shard", numbered(5)) | {"unpack": True}
    assert "indexed" in refusal(stoker, step, code=0)
    assert "indexed" not in refusal(stoker, step, code=0)
    [copy] = (cache / "unpacked").iterdir()
    assert copy.read_bytes() == gzip.decompress(step["paths"].read_bytes())
    copy.write_bytes(b"")
    assert pairs(stoker, step) == numbered(5)
    compressed("recordio", tmp_path / "shard", numbered(7))
    assert pairs(stoker, step) == numbered(7)
    assert list((cache / "unpacked").iterdir()) == [copy]
    with sk.Loader(sk.read_recordio(step["paths"], unpack=True), 1):
        stoker("cache", "clear")
        assert copy.exists()
    stoker("cache", "clear")
    assert not copy.exists()
    assert pairs(stoker, step) == numbered(7)
    assert "no cache" in refusal(stoker, step, env={"STOKER_CACHE_DIR": ""})


@each_sharded_format
@pytest.mark.parametrize("unpack", [False, True])
@pytest.mark.parametrize("cause", ["truncated", "incorrect data check"])
def test_damaged_gzip_is_a_bad_sample_and_the_next_shard_is_read(
    stoker, tmp_path, kind, unpack, cause
):
    noise = random.Random(0)
    samples = [(noise.randbytes(2000), label) for label in range(10)]
    compressed(kind, tmp_path / "0", samples)
    compressed(kind, tmp_path / "1", numbered(2))
    data = bytearray((tmp_path / "0").read_bytes())
    data[-6] ^= 1
    (tmp_path / "0").write_bytes(data[:11500] if cause == "truncated" else data)
    step = reader(kind, tmp_path / "{0,1}", unpack=unpack)
    failed = stoker("run", stoker.pipeline([step]), "-o", tmp_path / "batches", "--quiet", code=1)
    assert all(part in failed.stderr for part in (f"{tmp_path}/0:", "at byte", cause))
    good = samples[:5] if cause == "truncated" else samples
    assert pairs(stoker, step, "--on-error=skip") == good + numbered(2)


@each_sharded_format
def test_check_goes_through_a_stream(stoker, tmp_path, kind):
    step = compressed(kind, tmp_path / "shard", numbered(5))
    assert "checked 5 samples: 0 bad" in stoker("check", stoker.pipeline([step])).stderr
    result = stoker("check", stoker.pipeline([step, {"op": "decode_image"}]), code=1)
    assert result.stdout.count(f"decode_image: {tmp_path}/shard:") == 5
