"""Indexes that are uploaded beside their shards."""

import pytest
from conftest import needs_module
from support.object_server import s3_error
from support.package import sk
from support.remote import add_shard, all_seen, contents

pytestmark = [needs_module("curl"), needs_module("archive")]
SUFFIX = ".stoker.v1.index"


@pytest.fixture
def published(server, stoker, tmp_path):
    samples = [add_shard(server, tmp_path, 20, 100_000, f"{number}.tar") for number in range(3)]
    stoker("index", tmp_path, "--output", tmp_path)
    server.add_folder(tmp_path)
    return [sample for shard in samples for sample in shard]


@pytest.mark.parametrize("source", ["s3://bucket/", "s3://bucket/*", "{url}/web/{{0..2}}.tar"])
def test_shards_open_without_being_read(server, published, tmp_path, source):
    assert sorted(server.objects) == [f"{n}.tar{end}" for n in range(3) for end in ["", SUFFIX]]
    steps = sk.read_webdataset(source.format(url=server.url))
    sk.Loader(steps).close()
    assert server.fetched(".tar") < 3 * 150_000
    assert all_seen(steps, shuffle=True) == all_seen(sk.read_webdataset(tmp_path), shuffle=True)


@pytest.mark.parametrize("change", ["shard", "index", "swap"])
def test_an_index_that_does_not_fit_is_not_used(server, published, tmp_path, change, caplog):
    index = server.objects["0.tar" + SUFFIX]
    if change == "shard":
        published[:20] = add_shard(server, tmp_path, 20, 100_000, "0.tar", seed=1)
    else:
        other = server.objects["1.tar" + SUFFIX]
        server.objects["0.tar" + SUFFIX] = other if change == "swap" else index[:-1] + b"?"
    assert contents(sk.read_webdataset("s3://bucket/")) == published
    assert f"0.tar{SUFFIX} is damaged or was made for other data" in caplog.text


def test_a_store_may_deny_an_index_that_is_not_there(server, tmp_path):
    expected = add_shard(server, tmp_path, 2, 1000)
    server.interfere = lambda _, reply: (
        s3_error(403, "AccessDenied") if reply.status == 404 else None
    )
    assert contents(sk.read_webdataset("s3://bucket/shard.tar")) == expected


def test_indexes_of_remote_shards_keep_their_folders(server, stoker, tmp_path):
    add_shard(server, tmp_path, 2, 1000)
    server.objects = dict.fromkeys(["a/x/0.tar", "a/y/0.tar"], server.objects["shard.tar"])
    stoker("index", "s3://bucket/a/*/0.tar", "--output", tmp_path / "new")
    stoker("index", tmp_path / "shard.tar", "--output", tmp_path)
    local = (tmp_path / f"shard.tar{SUFFIX}").read_bytes()
    assert [(tmp_path / f"new/{name}/0.tar{SUFFIX}").read_bytes() for name in "xy"] == [local] * 2


def test_only_shards_have_indexes_to_publish(stoker, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"a")
    assert "reads no shards" in stoker("index", tmp_path, "--output", tmp_path, code=2).stderr
