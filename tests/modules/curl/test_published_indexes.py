"""Indexes that are uploaded beside their shards."""

import io
import tarfile
import zipfile

import pytest
from conftest import needs_module
from support.object_server import s3_error
from support.package import sk
from support.remote import add_shard, all_seen, contents, noise
from support.writers import image_record, write, write_tar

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


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("edit", ["label", "data", "name", "recordio label"])
def test_an_edit_of_the_same_size_is_refused(server, stoker, tmp_path, edit, on_error):
    kind, name = ("recordio", "0.rec") if "recordio" in edit else ("webdataset", "0.tar")
    samples = [(noise(number, 100_000), 1) for number in range(20)]
    step = write(kind, tmp_path / name, samples)["op"]
    stoker("index", tmp_path / name, "--output", tmp_path)
    server.add_folder(tmp_path)
    steps = getattr(sk, step)(f"s3://bucket/{name}")
    assert all_seen(steps) == all_seen(getattr(sk, step)(tmp_path / name))

    before, data = server.objects[name], samples[7][0]
    header = before.find(b"00007.cls")
    old, new = {
        "label": (before[header : header + 513], before[header : header + 512] + b"0"),
        "data": (data[:100], data[:100][::-1]),
        "name": (b"00007.cls", b"00070.cls"),
        "recordio label": (image_record(data, 1), image_record(data, 0)),
    }[edit]
    server.objects[name] = before.replace(old, new)
    for _ in ["at first", "with whatever that left in the cache"]:
        with pytest.raises(OSError, match=rf"{name}:0*7.*changed since the index beside it"):
            all_seen(steps, on_error=on_error)


def test_publishing_again_does_not_copy_the_old_index(server, stoker, tmp_path):
    add_shard(server, tmp_path, 20, 100_000)
    stoker("index", tmp_path / "shard.tar", "--output", tmp_path)
    server.add_folder(tmp_path)
    edited = bytearray(server.objects["shard.tar"])
    edited[edited.find(b"00007.cls") + 512] = ord("5")
    server.objects["shard.tar"] = bytes(edited)
    stoker("index", "s3://bucket/shard.tar", "--output", tmp_path / "new")
    (tmp_path / "shard.tar").write_bytes(edited)
    stoker("index", tmp_path / "shard.tar", "--output", tmp_path)
    name = "shard.tar" + SUFFIX
    assert (tmp_path / "new" / name).read_bytes() == (tmp_path / name).read_bytes()


def test_a_member_added_in_the_padding_of_a_tar_is_found(server, stoker, tmp_path, caplog):
    expected = add_shard(server, tmp_path, 20, 100_400)
    stoker("index", tmp_path / "shard.tar", "--output", tmp_path)
    with tarfile.open(tmp_path / "shard.tar", "a") as archive:
        for name in ["new.jpg", "new.cls"]:
            member = tarfile.TarInfo(name)
            member.size = 1
            archive.addfile(member, io.BytesIO(b"1"))
    assert (tmp_path / "shard.tar").stat().st_size == len(server.objects["shard.tar"])
    server.add_folder(tmp_path)
    assert contents(sk.read_webdataset("s3://bucket/shard.tar")) == [*expected, b"1"]
    assert "was made for other data" in caplog.text


def test_members_that_no_field_takes_are_not_fetched(server, stoker, tmp_path):
    kinds = {"jpg": 10, "mp4": 500_000, "cls": 0}
    members = [(f"{n}.{kind}", b"1" + noise(n, kinds[kind])) for n in range(10) for kind in kinds]
    stoker("index", write_tar(tmp_path / "0.tar", members), "--output", tmp_path)
    server.add_folder(tmp_path)
    steps = sk.read_webdataset("s3://bucket/0.tar")
    assert contents(steps, disk_cache_bytes=0) == [data for _, data in members[::3]]
    assert server.fetched(".tar") < 1_000_000


def test_a_zip_is_read_through_its_index(server, stoker, tmp_path, caplog):
    expected = [noise(number, 100_000) for number in range(20)]
    with zipfile.ZipFile(tmp_path / "0.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number, data in enumerate(expected):
            archive.writestr(f"{number:02}.jpg", data)
            archive.writestr(f"{number:02}.cls", "1")
    stoker("index", tmp_path / "0.zip", "--output", tmp_path)
    server.add_folder(tmp_path)
    assert contents(sk.read_webdataset("s3://bucket/0.zip")) == expected
    assert not caplog.text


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
