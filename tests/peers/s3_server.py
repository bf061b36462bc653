"""Reads from `rclone serve s3` on loopback, which checks signatures. ./dev check-s3 runs this."""

import contextlib
import socket
import subprocess
import time

import pytest
from support.package import sk
from support.remote import all_seen, contents, noise
from support.writers import members_of, write_tar

ODD_NAMES = ["a b", "a+b", "100%", "%41", "é/ü", "a&b=c", "q?r#s", "~(1)!'", "a:b@c,d"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    bucket = tmp_path_factory.mktemp("store") / "bucket"
    files = {f"files/{name}.bin": noise(name, 100) for name in [*ODD_NAMES, *map(str, range(1100))]}
    for name, data in (
        files | {"files/empty.bin": b"", "files/long.bin": noise(0, 5 << 20)}
    ).items():
        (bucket / name).parent.mkdir(parents=True, exist_ok=True)
        (bucket / name).write_bytes(data)
    (bucket / "shards").mkdir()
    for shard in range(3):
        samples = [(noise(f"{shard} {number}", 50_000), number % 2) for number in range(20)]
        write_tar(bucket / f"shards/{shard}.tar", members_of(samples))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    options = [f"--addr=127.0.0.1:{address[1]}", "--auth-key=reader,right/secret+", "--quiet"]
    with subprocess.Popen(["rclone", "serve", "s3", *options, bucket.parent]) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection(address):
                    break
                time.sleep(0.1)
            yield bucket, f"http://127.0.0.1:{address[1]}"
        finally:
            server.kill()


@pytest.fixture
def bucket(store, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", store[1])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "right/secret+")
    return store[0]


def test_files_of_any_name_are_listed_and_read(bucket):
    local = contents(sk.read_glob(f"{bucket}/files/**/*.bin"))
    assert len(local) == 1111
    assert contents(sk.read_glob("s3://bucket/files/**/*.bin")) == local


def test_shards_give_the_batches_and_the_state_of_local_ones(bucket):
    remote, local = (sk.read_webdataset(f"{at}/shards") for at in ["s3://bucket", bucket])
    assert all_seen(remote, shuffle=True) == all_seen(local, shuffle=True)


def test_a_wrong_signature_is_refused(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(sk.DataError, match="SignatureDoesNotMatch"):
        sk.Loader(sk.read_webdataset("s3://bucket/shards/0.tar"))


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(sk.DataError, match="no bucket named absent"):
        sk.Loader(sk.read_glob("s3://absent/*"))
