"""LMDBs whose samples have several keys, and those of LMDB 1.0."""

import struct

from conftest import needs_module
from support.writers import bad_samples, pairs, reader, refusal, write_database

pytestmark = needs_module("lmdb")


def words(count, **others):
    entries = {b"num-samples": b"%d" % count} | {key.encode(): v for key, v in others.items()}
    for number in range(1, count + 1):
        entries[b"image-%09d" % number] = b"picture %d" % number * (number % 900)
        entries[b"label-%09d" % number] = b"%03d" % number
    return entries


def test_pictures_come_with_their_words(stoker, tmp_path):
    entries = words(1000, **{"image-000001001": b"stale", "label-000001001": b"stale", "meta": b""})
    path = write_database("lmdb", tmp_path / "db", entries.items())
    expected = [(entries[b"image-%09d" % number], f"{number:03}") for number in range(1, 1001)]
    assert pairs(stoker, reader("lmdb", path, label_type="text")) == expected


def test_a_missing_label_moves_no_other(stoker, tmp_path):
    entries = words(4)
    del entries[b"label-000000002"]
    step = reader("lmdb", write_database("lmdb", tmp_path / "db", entries.items()))
    count, bad = bad_samples(stoker, step)
    assert (count, list(bad)) == (4, [1])
    assert [label for _, label in pairs(stoker, step, "--on-error", "skip", "-b", 4)] == [1, 3, 4]


def test_other_names_are_fields_and_a_count_is_not_needed(stoker, tmp_path):
    entries = {
        f"{name}-{n}".encode(): f"{name}{n}".encode() for name in ("hr", "lr") for n in (0, 1)
    }
    path = write_database("lmdb", tmp_path / "db", entries.items())
    fields = {"data": "lr", "label": "hr"}
    step = reader("lmdb", path, format="numbered", fields=fields, label_type="text")
    assert pairs(stoker, step) == [(b"lr0", "hr0"), (b"lr1", "hr1")]


def test_raw_and_a_prefix_give_the_entries_themselves(stoker, tmp_path):
    path = write_database("lmdb", tmp_path / "db", words(3).items())
    assert len(stoker.rows([reader("lmdb", path, format="raw")], "data")) == 7
    assert len(stoker.rows([reader("lmdb", path, prefix="image-")], "data")) == 3


def version_3(small, large, version=3, flags=8):
    """LMDB 1.0's pages for the key "odd" with a value in its leaf, and "wide" with one after it."""
    tree = struct.Struct("<IHH4Qq").pack
    pages = [
        struct.pack("<QQ4HIIQQ", number, 0, 0, 8, 0, 0, 0xBEEFC0DE, version, 0, 1 << 20)
        + tree(4096, flags, 0, 0, 0, 0, 0, -1)
        + (tree(0, 0, 1, 0, 1, 2, 2, 2) if number else tree(0, 0, 0, 0, 0, 0, 0, -1))
        + struct.pack("<QQ", 4, number)
        for number in (0, 1)
    ]
    first = struct.pack("<IHH4s", len(small), 0, 3, b"odd") + small
    second = struct.pack("<IHH4s3Q", len(large), 1, 4, b"wide", 3, 1, 2)
    leaf = struct.pack("<QQ4H2H", 2, 1, 0, 2, 4, 1000, 1000, 2000).ljust(1024, b"\0") + first
    pages += [leaf.ljust(2024, b"\0") + second, struct.pack("<QQHHI", 3, 1, 0, 4, 2) + large]
    return b"".join(page.ljust(4096, b"\0") for page in pages)


def test_lmdb_1_0_is_read_and_other_versions_are_named(stoker, tmp_path):
    values, path = [b"small", bytes(range(250)) * 20], tmp_path / "data.mdb"
    path.write_bytes(version_3(*values))
    assert [bytes(row) for row in stoker.rows([reader("lmdb", path)], "data")] == values
    path.write_bytes(version_3(*values, version=4))
    assert "in version 4 of LMDB's format" in refusal(stoker, reader("lmdb", path))
    path.write_bytes(version_3(*values, flags=0x2008))
    assert "is encrypted" in refusal(stoker, reader("lmdb", path))
