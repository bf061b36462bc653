"""Manifests in several files and compressed, written by Python's own modules and by zstd."""

import bz2
import gzip
import json
import lzma
import random
import subprocess

import pytest
from support.package import rows, sk


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


PACKERS = {
    "gz": gzip.compress,
    "xz": lzma.compress,
    "bz2": lambda data: bz2.compress(data, 3),
    "zst": zstd,
}


def lines(numbers):
    return "".join(json.dumps({"n": n, "text": f"row {n}"}) + "\n" for n in numbers).encode()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("kind", PACKERS)
def test_a_compressed_manifest_is_read_whole_or_refused(tmp_path, kind):
    path = tmp_path / f"rows.jsonl.{kind}"
    packed = PACKERS[kind](lines(range(9000))) + PACKERS[kind](lines(range(9000, 9100)))
    path.write_bytes(packed)
    assert next(iter(sk.Loader(sk.read_manifest(path), 9100)))["n"].tolist() == list(range(9100))
    path.write_bytes(packed[:-20])
    with pytest.raises(sk.Error, match=f"rows.jsonl.{kind}"):
        sk.Loader(sk.read_manifest(path), 1)


@pytest.mark.parametrize("pattern", ["part-*", "part-{0..3}"])
def test_shards_follow_each_other_whatever_their_compression(tmp_path, pattern):
    shards = [b"", zstd(lines(range(3))), gzip.compress(b""), lines(range(3, 7))]
    for number, data in enumerate(shards):
        (tmp_path / f"part-{number}").write_bytes(data)
    loader = sk.Loader(sk.read_manifest(tmp_path / pattern), 4)
    assert rows(loader, "text") == [f"row {n}" for n in range(7)]
    assert loader.key(4) == f"{tmp_path}/part-3:2"


def test_columns_go_by_name_and_types_and_classes_by_all_shards(tmp_path):
    write(
        tmp_path,
        {
            "a.csv": "label,score\nfox,1\n",
            "b.csv": "label,score\n",
            "c.csv": "score;label\n2.5;ant\n",
        },
    )
    loader = sk.Loader(
        sk.read_manifest([tmp_path / name for name in ("a.csv", "b.csv", "c.csv")]), 4
    )
    assert list(loader.classes) == ["ant", "fox"]
    assert rows(loader, "label") == [1, 0]
    assert rows(loader, "score") == [1, 2.5]


def test_paths_start_at_their_own_shard(tmp_path):
    write(tmp_path, {"en/x.wav": "one", "de/x.wav": "eins", "x.wav": "root"})
    write(tmp_path, {f"{each}/rows.csv": "path,n\nx.wav,1\n" for each in ("en", "de")})
    found = rows(sk.read_manifest(tmp_path / "*/rows.csv"), "data")
    assert list(map(bytes, found)) == [b"eins", b"one"]
    found = rows(sk.read_manifest(tmp_path / "*/rows.csv", root=tmp_path), "data")
    assert list(map(bytes, found)) == [b"root", b"root"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("label,score\n1,2\n,3\n", r'b.csv: column "label": line 3: there is no value'),
        ("label,weight\n1,2\n", r"b.csv: line 2: only one of this file and .*a.csv has the column"),
        ("1,2\n3,4\n", r"b.csv: line 2: only one of .* same header"),
        ('{"label": 1}\n', r"b.csv: line 1: only one of this file and .*a.csv is JSON"),
    ],
)
def test_an_error_names_the_shard_and_its_own_line(tmp_path, second, message):
    write(tmp_path, {"a.csv": "label,score\n1,2\n3,4\n", "b.csv": second})
    with pytest.raises(sk.Error, match=message):
        sk.Loader(sk.read_manifest(tmp_path / "*.csv"), 1)


def test_shards_that_are_absent_empty_or_named_twice_are_refused(tmp_path):
    write(tmp_path, {"0.csv": "", "1.csv": "label,score\n"})
    for path, message in [
        (tmp_path / "{0..2}.csv", "2.csv"),
        (tmp_path / "*.csv", "have no samples"),
        ([tmp_path / "*.csv", tmp_path / "1.csv"], "1.csv twice"),
    ]:
        with pytest.raises(sk.Error, match=message):
            sk.Loader(sk.read_manifest(path), 1)


def test_flat_lines_of_json_give_what_python_reads(tmp_path):
    """They take a shortcut, which any unusual line leaves."""
    draw = random.Random(0)
    objects, text = [], ""
    for _ in range(3000):
        row = {
            "name": draw.choice(["", "a, b}", "é", 'say "x"', "1", None]),
            "size": round(draw.uniform(-1, 1) * 10 ** draw.randint(-6, 12), draw.randint(0, 17)),
            "ok": draw.random() < 0.5,
            "unread": draw.choice([[1], {"ok": 2}, 3, "x"]),
        }
        objects.append(dict(draw.sample(list(row.items()), 4)))
        gaps = draw.choice([(",", ":"), (", ", ": "), (" , ", " : ")])
        text += json.dumps(objects[-1], separators=gaps, ensure_ascii=False) + "\n"
    path, fields = tmp_path / "rows.jsonl", {name: name for name in ("name", "size", "ok")}
    path.write_text(text)
    (batch,) = sk.Loader(sk.read_manifest(path, fields=fields), len(objects))
    for name in fields:
        assert list(batch[name]) == [row[name] if row[name] is not None else "" for row in objects]
    for last in [
        '{"size": 1, "size": 2}',
        '{"size": 1x}',
        '{"size": -}',
        '{"size": 1} 2',
        '{"ok": -true}',
    ]:
        path.write_text(text + last + "\n")
        with pytest.raises(sk.Error, match="line 3001"):
            sk.Loader(sk.read_manifest(path, fields=fields), 1)
