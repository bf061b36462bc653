"""filter on shards at URLs, where each sample's JSON is a request."""

import json

import pytest
from conftest import needs_module
from support.object_server import s3_error
from support.package import sk
from support.writers import write_tar

pytestmark = needs_module("curl")


def test_members_are_fetched_together_and_a_refusal_costs_no_sample(server, tmp_path):
    members = []
    for n in range(100):
        members += [(f"{n:03}.json", json.dumps({"tag": f"t{n % 7}", "more": "x" * 99}).encode())]
        members += [(f"{n:03}.bin", bytes(20_000))]
    server.objects["0.tar"] = write_tar(tmp_path / "0.tar", members).read_bytes()
    shard = sk.read_webdataset("s3://bucket/0.tar", fields={"name": "__key__"})
    sk.Loader(shard, disk_cache_bytes=0)
    server.delay, server.most_in_flight = 0.05, 0
    (batch,) = sk.Loader(shard.filter("json.tag == 't3'"), 100, disk_cache_bytes=0)
    assert list(batch["name"]) == [f"{n:03}" for n in range(3, 100, 7)]
    assert server.most_in_flight > 10

    refusal = s3_error(403, "AccessDenied")
    server.interfere = lambda _, reply: refusal if b'"t5"' in reply.body else None
    with pytest.raises(sk.Error, match="403"):
        sk.Loader(shard.filter("json.tag == 't3'"), disk_cache_bytes=0)
