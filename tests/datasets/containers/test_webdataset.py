"""read_webdataset reads tar and zip files as other programs write them."""

import gzip
import io
import json
import random
import shutil
import struct
import subprocess
import tarfile
import zipfile

import numpy as np
import pytest
from conftest import needs_module
from PIL import Image
from support.writers import (
    assert_survives,
    bad_samples,
    members_of,
    numbered,
    pairs,
    reader,
    refusal,
    write,
    write_tar,
)

pytestmark = needs_module("archive")

LONG = "folder.v1.2/" + "deep/" * 20 + "n" * 60
KEYS = ["a", "cat.v2/b", LONG, "猫/é"]


def keys_and_labels(stoker, path, **parameters):
    step = reader("webdataset", path, fields={"key": "__key__", "label": "cls"}, **parameters)
    batches = stoker.batches([step], env={"LC_ALL": "C"})
    return [(str(k), label) for batch in batches for k, label in zip(batch["key"], batch["label"])]


def tool(*command, cwd):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)


@pytest.fixture
def tree(tmp_path):
    """Four samples, one of them hard links, among things that are not samples."""
    root = tmp_path / "tree"
    for label, key in enumerate(KEYS):
        (root / key).parent.mkdir(parents=True, exist_ok=True)
        (root / f"{key}.cls").write_text(f"{label}\n")
        (root / f"{key}.JPG").write_text(key * 50)
    (root / "z.JPG").hardlink_to(root / "a.JPG")
    (root / "z.cls").hardlink_to(root / "cat.v2/b.cls")
    for junk in "._a.JPG", ".DS_Store", "README", "__MACOSX/a.JPG", ".git/x.cls", "Thumbs.db":
        (root / junk).parent.mkdir(exist_ok=True)
        (root / junk).write_text("junk")
    return root


TREE = sorted([((key * 50).encode(), label) for label, key in enumerate(KEYS)] + [(b"a" * 50, 1)])


@pytest.mark.parametrize("dialect", ["ustar", "gnu", "oldgnu", "posix"])
@pytest.mark.parametrize("compression", [[], ["--gzip"]])
def test_gnu_tar(stoker, tmp_path, tree, dialect, compression):
    path = tmp_path / "shard.tar"
    tool("tar", f"--format={dialect}", "--sort=name", *compression, "-cf", path, ".", cwd=tree)
    assert sorted(pairs(stoker, reader("webdataset", path))) == TREE
    assert dict(keys_and_labels(stoker, path)) == dict(zip(KEYS, range(4))) | {"z": 1}


@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_python_tarfile(stoker, tmp_path, tree, dialect):
    with tarfile.open(tmp_path / "shard", "w", format=dialect) as archive:
        archive.add(tree, ".")
    assert sorted(pairs(stoker, reader("webdataset", tmp_path / "shard"))) == TREE


@pytest.mark.parametrize(
    "method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)
def test_python_zipfile(stoker, tmp_path, tree, method):
    with zipfile.ZipFile(tmp_path / "shard", "w", method) as archive:
        for file in sorted(tree.rglob("*")):
            archive.write(file, file.relative_to(tree))
    assert sorted(pairs(stoker, reader("webdataset", tmp_path / "shard"))) == TREE
    assert ("猫/é", 3) in keys_and_labels(stoker, tmp_path / "shard")


@pytest.mark.parametrize("option", ["-0", "-9", "-fz", "-fd"])
def test_info_zip(stoker, tmp_path, tree, option):
    tool("zip", "-r", option, tmp_path / "shard.zip", ".", cwd=tree)
    assert sorted(pairs(stoker, reader("webdataset", tmp_path / "shard.zip"))) == TREE


def gzip_with_extra(tmp_path, samples, extra):
    packed = gzip.compress(write_tar(tmp_path / "plain", members_of(samples)).read_bytes())
    return packed[:3] + b"\4" + packed[4:10] + struct.pack("<H", len(extra)) + extra + packed[10:]


def zip_with_extra(tmp_path, samples, extra):
    with zipfile.ZipFile(tmp_path / "plain", "w") as archive:
        for name, content in members_of(samples):
            member = zipfile.ZipInfo(name)
            member.extra = extra
            archive.writestr(member, content)
    return (tmp_path / "plain").read_bytes()


@pytest.mark.parametrize("pack", [gzip_with_extra, zip_with_extra])
@pytest.mark.parametrize(("field", "number"), [(b"\xe7" * 8, 0), (bytes(8), 0), (b"5xxxxxxx", 5)])
def test_bytes_that_sum_like_a_tar_header_by_chance(stoker, tmp_path, pack, field, number):
    """A tar's sum stands in bytes 148 to 155, which count as spaces. Old tars summed with signs."""
    content = bytearray(pack(tmp_path, numbered(3), b"xx" + struct.pack("<H", 600) + bytes(600)))
    content[148:156] = b" " * 8
    excess = sum(struct.unpack("512b", content[:512])) - number
    content[200:500] = struct.pack("300b", *((i - excess) // 300 for i in range(300)))
    assert sum(struct.unpack("512b", content[:512])) == number
    content[148:156] = field
    (tmp_path / "shard").write_bytes(content)
    assert pairs(stoker, reader("webdataset", tmp_path / "shard")) == numbered(3)


@pytest.mark.parametrize("comment", [b"", b"nothing passed the filter"])
def test_an_empty_zip_adds_no_samples(stoker, tmp_path, comment):
    with zipfile.ZipFile(tmp_path / "0.zip", "w") as archive:
        archive.comment = comment
    assert "no samples" in refusal(stoker, reader("webdataset", tmp_path / "0.zip"))
    write_tar(tmp_path / "1.tar", members_of(numbered(3)))
    assert pairs(stoker, reader("webdataset", tmp_path)) == numbered(3)


def test_a_zip_of_class_folders_is_labelled_by_them(stoker, tmp_path):
    with zipfile.ZipFile(tmp_path / "pets.zip", "w") as archive:
        for name in "pets/dog/1.jpg", "pets/cat/1.jpg", "pets/dog/2.jpg":
            archive.writestr(name, name)
    fields = {"data": "jpg", "label": "__folder__"}
    assert stoker.rows([reader("webdataset", tmp_path, fields=fields)], "label") == [1, 0, 1]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_members_need_not_be_adjacent(stoker, tmp_path, pack):
    members = members_of(numbered(9))
    notes = [(f"{number:05}.json", b"{}") for number in range(9)]
    path = write_tar(tmp_path / "shard", members[::2] + members[1::2][::-1] + notes)
    path.write_bytes(pack(path.read_bytes()))
    assert pairs(stoker, reader("webdataset", path)) == numbered(9)


def test_the_key_ends_at_the_first_dot_and_fields_have_types(stoker, tmp_path):
    members = {"jpg": b"J", "png": b"P", "seg.png": b"M", "txt": "é\n".encode("utf-16")}
    members |= {"tags.json": b"[1, -2]", "score": b" 0.5\r\n", "cls": b"\xef\xbb\xbf5000000000"}
    path = write_tar(
        tmp_path / "shard", [(f"a.b/c.{name}", data) for name, data in members.items()]
    )
    fields = {"data": "webp;png;jpg", "mask": "seg.png", "caption": "txt", "key": "__key__"}
    fields |= {"tags": "tags.json", "score": "score", "label": "cls"}
    step = reader("webdataset", path, fields=fields, types={"tags": "ints", "score": "float"})
    row = {name: np.asarray(rows[0]).tolist() for name, rows in stoker.batches([step])[0].items()}
    expected = {"data": list(b"P"), "mask": list(b"M"), "caption": "é\n", "key": "a.b/c"}
    expected |= {"tags": [1, -2], "score": 0.5, "label": 5000000000, "index": 0, "valid": True}
    assert row == expected


def test_names_as_labels(stoker, tmp_path):
    step = write("webdataset", tmp_path / "shard", [(b"1", "dog"), (b"2", "cat\n"), (b"3", "dog")])
    assert 'the label "dog" is not a plain number' in bad_samples(stoker, step)[1][0]
    assert stoker.rows([step | {"label_type": "class"}], "label") == [1, 0, 1]
    assert stoker.rows([step | {"classes": ["dog", "fox", "cat"]}], "label") == [0, 2, 0]


def test_pictures_without_labels_are_decoded(stoker, tmp_path):
    pixels, file = np.arange(60, dtype=np.uint8).reshape(4, 5, 3), io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    step = reader("webdataset", write_tar(tmp_path / "shard", [("a.png", file.getvalue())]))
    [batch] = stoker.batches([step, {"op": "decode_image"}])
    assert "label" not in batch
    assert np.array_equal(batch["image"][0], pixels)


def test_a_missing_member_is_one_bad_sample_that_lists_the_others(stoker, tmp_path):
    members = [*members_of(numbered(2)), ("x.cls", b"1"), ("x.json", b"{}")]
    path = write_tar(tmp_path / "shard", members)
    samples, bad = bad_samples(stoker, reader("webdataset", path))
    assert (samples, list(bad)) == (3, [2])
    assert f"{path}:x: " in bad[2] and bad[2].endswith("the sample has cls, json")


def test_links_that_lead_nowhere_and_sparse_members_say_so(stoker, tmp_path):
    (tmp_path / "a.jpg").symlink_to("elsewhere.jpg")
    with (tmp_path / "b.jpg").open("wb") as sparse:
        sparse.seek(2**20)
        sparse.write(b"end")
    (tmp_path / "c.jpg").write_text("good")
    tool("tar", "--sparse", "-cf", "shard", "a.jpg", "b.jpg", "c.jpg", cwd=tmp_path)
    with tarfile.open(tmp_path / "shard") as archive:
        is_sparse = archive.getmember("b.jpg").issparse()
    samples, bad = bad_samples(stoker, reader("webdataset", tmp_path / "shard"))
    assert (samples, len(bad)) == (3, 1 + is_sparse)
    assert "symbolic link" in bad[0] and (not is_sparse or "sparse" in bad[1])


@pytest.mark.parametrize("size", [1, 5000])
def test_a_hard_link_leads_to_the_latest_member_of_that_name_before_it(stoker, tmp_path, size):
    with tarfile.open(tmp_path / "shard", "w") as archive:
        for number, letter in enumerate([b"x", b"y", b"z"]):
            member, link = tarfile.TarInfo("a.jpg"), tarfile.TarInfo(f"link{number}.jpg")
            member.size, link.type, link.linkname = size, tarfile.LNKTYPE, "a.jpg"
            archive.addfile(member, io.BytesIO(letter * size))
            archive.addfile(link)
    (batch,) = stoker.batches([reader("webdataset", tmp_path / "shard", fields={"data": "jpg"})])
    assert [bytes(row) for row in batch["data"]] == [bytes([n]) * size for n in b"xxyyzz"]


def test_archives_joined_with_cat_keep_all_their_samples(stoker, tmp_path):
    step = write("webdataset", tmp_path / "shard", numbered(3))
    step["paths"].write_bytes(step["paths"].read_bytes() * 2)
    assert pairs(stoker, step) == numbered(3) * 2


@pytest.mark.parametrize(
    ("past_header", "whole_samples", "cause"),
    [(0, 3, "before the mark that ends"), (100, 3, "inside a member"), (700, 3, "inside this")],
)
def test_a_cut_tar_gives_what_it_has_and_one_bad_sample(
    stoker, tmp_path, past_header, whole_samples, cause
):
    path, samples = tmp_path / "shard", numbered(5, size=900)
    step = write("webdataset", path, samples)
    with tarfile.open(path) as archive:
        header = archive.getmember("00003.jpg").offset
    path.write_bytes(path.read_bytes()[: header + past_header])
    count, bad = bad_samples(stoker, step)
    assert (count, list(bad)) == (whole_samples + 1, [3])
    assert all(part in bad[3] for part in (str(path), f"at byte {header}:", cause, "truncated"))
    assert pairs(stoker, step, "--on-error=skip") == samples[:3]
    assert "truncated" in refusal(stoker, step, code=0)


def test_reading_goes_on_after_a_damaged_header(stoker, tmp_path):
    path, samples = tmp_path / "shard", numbered(5, size=3000)
    step = write("webdataset", path, samples)
    with tarfile.open(path) as archive:
        header = archive.getmember("00002.jpg").offset
    data = bytearray(path.read_bytes())
    data[header + 2] ^= 1
    path.write_bytes(data)
    assert f"at byte {header}: a member's header is damaged" in bad_samples(stoker, step)[1][2]
    assert pairs(stoker, step, "--on-error=skip") == samples[:2] + samples[3:]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_member_with_a_wrong_checksum_is_one_bad_sample(stoker, tmp_path, method):
    path, noise = tmp_path / "shard", random.Random(0)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name in "abc":
            archive.writestr(f"{name}.jpg", noise.randbytes(1000))
        header = archive.getinfo("b.jpg").header_offset
    data = bytearray(path.read_bytes())
    data[header + 500] ^= 1
    path.write_bytes(data)
    samples, bad = bad_samples(stoker, reader("webdataset", path))
    assert (samples, list(bad)) == (3, [1])
    assert f"at byte {header}:" in bad[1] and "CRC" in bad[1]

    path.write_bytes(data[:2500])
    assert "truncated" in refusal(stoker, reader("webdataset", path))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_a_zip_damaged_anywhere_ends_in_an_answer_or_a_message(stoker, tmp_path, method):
    path, noise = tmp_path / "shard", random.Random(method)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members_of(numbered(4)):
            archive.writestr(name, content)
    original, pipeline = path.read_bytes(), stoker.pipeline([reader("webdataset", path)])
    for _ in range(30):
        data = bytearray(original)
        for _ in range(3):
            data[noise.randrange(len(data))] = noise.randrange(256)
        path.write_bytes(data)
        assert_survives(stoker, pipeline)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"<!DOCTYPE html><p>Sign in", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\xff\xd8" * 999, "not a tar or zip file"),
        (bytes(10240), "no samples"),
    ],
    ids=["empty", "html", "lfs", "other", "no members"],
)
def test_what_is_no_archive_is_named(stoker, tmp_path, content, cause):
    (tmp_path / "shard.tar").write_bytes(content)
    message = refusal(stoker, reader("webdataset", tmp_path / "shard.tar"))
    assert "shard.tar" in message and cause in message


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"types": {"lable": "int"}}, 'did you mean "label"'),
        ({"types": {"label": "long"}}, "must be bytes, text, int"),
        ({"fields": {"data": ""}}, "does not say where"),
    ],
)
def test_wrong_arguments_are_explained(stoker, parameters, cause):
    assert cause in refusal(stoker, reader("webdataset", "a.tar") | parameters, code=2)


def test_a_recipe_takes_shards(stoker, tmp_path):
    for name in "01":
        write("webdataset", tmp_path / f"train-{name}.tar", numbered(3))
    for source in tmp_path, tmp_path / "train-{0..1}.tar", tmp_path / "*.tar":
        assert (
            json.loads(stoker("explain", "imagenet-val", source, "--json").stdout)["samples"] == 6
        )
