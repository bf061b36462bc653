"""The cache of remote objects: what it spares, its bound, and what it survives."""

import hashlib
import json
import os
import random
import threading
import time

import pytest
from conftest import needs_module
from support.package import finish, sk
from support.remote import add_files, add_shard, contents, noise, start_child

pytestmark = needs_module("curl")
FILES = "s3://bucket/files/*"
DIGEST = """
    import hashlib
    with sk.Loader(eval(sys.argv[1]), 4, threads=2, shuffle=True, seed=int(sys.argv[2])) as loader:
        found = sorted(bytes(row) for batch in loader for row in batch["data"])
    print(hashlib.md5(b"".join(found)).hexdigest())
    """


def entries(cache):
    return sorted(cache.glob("objects/*/*.object"))


def bytes_on_disk(cache):
    return sum(path.stat().st_blocks * 512 for path in entries(cache))


def digest(samples):
    return hashlib.md5(b"".join(sorted(samples))).hexdigest() + "\n"


def test_a_second_epoch_makes_no_request(server):
    expected = add_files(server, 20, 50_000) + add_files(server, 1, 900_000, "files/long")
    with sk.Loader(sk.read_glob("s3://bucket/files/**"), 4, threads=2) as loader:
        assert contents(loader) == expected
        server.log.clear()
        assert contents(loader) == expected
    assert server.log == []


def test_a_new_loader_fetches_only_what_has_changed(server):
    expected = add_files(server, 10)
    contents(sk.read_glob(FILES))
    expected[3] = server.objects["files/0003.bin"] = noise("new", 1000)
    server.log.clear()
    assert contents(sk.read_glob(FILES)) == expected
    assert server.fetched() == 1000


def test_the_same_name_on_another_endpoint_is_another_object(server, other_server, monkeypatch):
    same_tag = lambda _, reply: reply.headers and reply.headers.update(ETag='"1"')  # noqa: E731
    for each, data in [(server, b"first"), (other_server, b"other")]:
        each.objects, each.interfere = {"files/a": data}, same_tag
        monkeypatch.setenv("AWS_ENDPOINT_URL", each.url)
        assert contents(sk.read_glob(FILES)) == [data]


def test_a_new_signature_finds_the_same_entry_but_another_query_does_not(server):
    add_files(server, 1)
    for query, fetched in [("id=1&Signature=a", 1000), ("id=1&Signature=b", 0), ("id=2", 1000)]:
        server.log.clear()
        contents(sk.read_glob(f"{server.url}/web/files/0000.bin?{query}"))
        assert server.fetched() == fetched


@needs_module("archive")
def test_indexing_streams_a_shard_once_and_leaves_it_in_the_cache(server, tmp_path):
    expected = add_shard(server, tmp_path, 100, 60_000)
    with sk.Loader(sk.read_webdataset("s3://bucket/shard.tar"), 4) as loader:
        assert server.fetched() <= len(server.objects["shard.tar"])
        assert len(server.log) < 25
        server.log.clear()
        assert contents(loader) == expected
    assert server.log == []


@needs_module("archive")
def test_eight_ranks_fetch_each_byte_once(server, stoker, tmp_path):
    samples = add_files(server, 40, 30_000) + add_shard(server, tmp_path, 60, 30_000)
    stoker("index", tmp_path / "shard.tar", "--output", tmp_path)
    server.add_folder(tmp_path)
    steps = f"sk.concat([sk.read_glob('{FILES}'), sk.read_webdataset('s3://bucket/shard.tar', "
    ranks = [start_child(DIGEST, steps + "fields={'data': 'jpg'})])", seed) for seed in range(8)]
    assert {finish(rank) for rank in ranks} == {digest(samples)}
    # A request that lags on a busy machine is sent twice.
    assert server.fetched() < 1.25 * sum(map(len, server.objects.values()))


def test_the_bound_holds_among_ranks(server, cache, monkeypatch):
    monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", "1M")
    samples = add_files(server, 80, 50_000)
    ranks = [start_child(DIGEST, f"sk.read_glob('{FILES}')", seed) for seed in range(4)]
    assert {finish(rank) for rank in ranks} == {digest(samples)}
    assert 2**19 < bytes_on_disk(cache) <= 2**20


def test_a_data_set_larger_than_the_cache_keeps_its_share(server, cache, monkeypatch):
    monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", "5000000")
    expected = add_files(server, 100, 100_000)
    with sk.Loader(sk.read_glob(FILES), 4, threads=1) as loader:
        contents(loader)
        kept = [path for path in entries(cache) if path.stat().st_size > 100_000]
        server.log.clear()
        assert contents(loader) == expected
    assert len(kept) > 40
    assert not {name for name, _, _ in server.log} & {
        f"/bucket/files/{n:04}.bin" for n in range(20)
    }
    assert all(path.exists() for path in kept)
    assert bytes_on_disk(cache) <= 5_000_000


def test_an_idle_data_set_makes_room_for_a_new_one(server, cache, monkeypatch):
    monkeypatch.setenv("STOKER_DISK_CACHE_BYTES", "2000000")
    add_files(server, 18, 100_000, "old")
    expected = add_files(server, 15, 100_000)
    contents(sk.read_glob("s3://bucket/old/*"))
    for path in entries(cache):
        os.utime(path, (time.time() - 3600,) * 2)
    contents(sk.read_glob(FILES))
    server.log.clear()
    assert contents(sk.read_glob(FILES)) == expected
    assert server.fetched() == 0
    assert bytes_on_disk(cache) <= 2_000_000


def test_a_loader_sets_the_bound_while_it_is_open(server, cache):
    expected = add_files(server, 10, 10_000)
    assert contents(sk.read_glob(FILES), disk_cache_bytes=0) == expected
    assert not (cache / "objects").exists()
    assert contents(sk.read_glob(FILES), disk_cache_bytes=50_000) == expected
    assert 0 < bytes_on_disk(cache) <= 50_000
    assert contents(sk.read_glob(FILES)) == expected
    assert bytes_on_disk(cache) > 100_000


def test_no_damaged_entry_is_used(server, cache):
    expected, draws = add_files(server, 40, 20_000), random.Random(0)
    contents(sk.read_glob(FILES))
    paths = entries(cache)
    for number, path in enumerate(paths[2:]):
        data = bytearray(path.read_bytes())
        place = draws.randrange(60) if number % 2 else draws.randrange(4096, len(data))
        data[place] ^= 0x10
        path.write_bytes(data[:place] if number % 3 == 0 else data)
    paths[0].write_bytes(paths[1].read_bytes())
    (cache / "objects/usage").write_bytes(b"x")
    assert contents(sk.read_glob(FILES)) == expected


def test_a_rank_that_is_killed_while_it_fetches_blocks_nobody(server):
    samples, asked, killed = add_files(server, 8, 900_000), threading.Event(), threading.Event()

    def hold_second_parts(request, reply):
        if not request.headers.get("Range", "bytes=0-").startswith("bytes=0-"):
            asked.set()
            killed.wait(60)

    server.interfere = hold_second_parts
    with start_child(DIGEST, f"sk.read_glob('{FILES}')", 0) as rank:
        assert asked.wait(60)
        rank.kill()
    killed.set()
    assert sorted(contents(sk.read_glob(FILES))) == sorted(samples)


def test_a_full_disk_costs_only_time(server):
    samples = add_files(server, 8, 50_000)
    script = """
    import resource, warnings, logging
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
    logging.getLogger("stoker").addHandler(logging.StreamHandler(sys.stdout))
    warnings.showwarning = lambda message, *_: print(message)
    """
    output = finish(start_child(script + DIGEST, f"sk.read_glob('{FILES}')", 0))
    assert output.count("the cache cannot be written") == 1
    assert output.endswith(digest(samples))
    assert contents(sk.read_glob(FILES)) == samples


def test_the_command_shows_and_clears_the_cache(server, stoker, cache):
    def shown(*words, **variables):
        return json.loads(stoker("cache", *words, "--json", env=variables).stdout)

    disk = os.statvfs(cache)
    assert shown()["most_bytes"] == pytest.approx(disk.f_bavail * disk.f_frsize / 2, rel=0.2)
    expected = add_files(server, 3, 10_000)
    with sk.Loader(sk.read_glob(FILES), 3) as loader:
        contents(loader)
        usage = {"folder": f"{cache}/objects", "objects": 3, "bytes": bytes_on_disk(cache)}
        (cache / "seek").mkdir()
        (cache / "seek/0.v1.shared").write_bytes(b"12345")
        usage |= {"most_bytes": 2**31, "seek_index_bytes": 5, "unpacked_bytes": 0, "index_bytes": 0}
        assert shown(STOKER_DISK_CACHE_BYTES="2G") == usage
        assert shown("clear")["objects"] == len(entries(cache)) == 0
        assert not list(cache.glob("seek/*"))
        assert contents(loader) == expected
    assert "objects  " in stoker("cache").stdout
    stoker("cache", "empty", code=2)
