"""Keys inside JSON as fields: of a manifest's column, a Parquet column, or a tar's member."""

import gzip
import json

import numpy as np
import pytest
from support.package import rows, sk
from support.tables import write_csv, write_jsonl, write_parquet
from support.writers import write_tar

METAS = [
    {
        "size": {"width": 640},
        "said": [{"text": 'a "b"\né'}, {"text": "1"}],
        "a.b": 0.25,
        "ok": True,
    },
    {"ok": False, "a.b": None, "a": 7, "said": [{"text": None}, {}], "size": {"width": 2.5}},
]


@pytest.fixture(params=["jsonl", "csv", "parquet", "tar", "tar of .json.gz"])
def reader(request, tmp_path):
    """Makes a pipeline whose field `value` comes from a key."""
    texts = [{"n": n, "meta": json.dumps(meta, indent=1)} for n, meta in enumerate(METAS)]
    read, outer = sk.read_manifest, "meta"
    if request.param == "jsonl":
        path = write_jsonl(tmp_path / "rows.jsonl", [{"meta": meta} for meta in METAS])
    elif request.param == "csv":
        path = write_csv(tmp_path / "rows.csv", texts)
    elif request.param == "parquet":
        read, path = sk.read_parquet, write_parquet(tmp_path, texts)
    else:
        ending, pack = (".gz", gzip.compress) if "gz" in request.param else ("", bytes)
        members = {
            f"{row['n']}.json{ending}": pack(row["meta"].replace("\n", "\r\n").encode())
            for row in texts
        }
        read, outer, path = (
            sk.read_webdataset,
            "json",
            write_tar(tmp_path / "0.tar", members.items()),
        )
    return lambda keys, **more: read(path, fields={"value": f"{outer}.{keys}"}, **more)


@pytest.mark.filterwarnings("ignore:.*is given as NaN")
def test_keys_lead_through_objects_and_lists(reader):
    assert rows(reader("size.width"), "value") == [640, 2.5]
    assert rows(reader("said.0.text"), "value") == ['a "b"\né', ""]
    assert rows(reader("ok"), "value") == [True, False]
    assert list(map(json.loads, rows(reader("size"), "value"))) == [m["size"] for m in METAS]
    np.testing.assert_equal(rows(reader("a.b"), "value"), [0.25, np.nan])
    assert rows(reader("size.width", types={"value": "text"}), "value") == ["640", "2.5"]


def test_a_key_that_no_row_has_is_refused(reader):
    with pytest.raises(sk.Error, match=r"size\.widht"):
        sk.Loader(reader("size.widht"), 1)


def test_a_column_of_the_whole_name_comes_before_a_key(tmp_path):
    path = write_csv(tmp_path / "rows.csv", [{"image": "not JSON", "image.width": 3}])
    assert rows(sk.read_manifest(path, fields={"width": "image.width"}), "width") == [3]


def test_a_key_may_name_files_and_have_a_default(tmp_path):
    (tmp_path / "a.wav").write_text("sound")
    objects = [{"in": {"at": "a.wav", "gain": 2}}, {"in": {"at": "a.wav"}}]
    steps = sk.read_manifest(
        write_jsonl(tmp_path / "rows.jsonl", objects),
        fields={"data": "in.at", "gain": "in.gain"},
        defaults={"gain": "1"},
    )
    assert list(map(bytes, rows(steps, "data"))) == [b"sound"] * 2
    assert rows(steps, "gain") == [2, 1]


def test_broken_json_in_a_manifest_names_the_line(tmp_path):
    path = write_csv(
        tmp_path / "rows.csv", [{"n": 0, "meta": '{"w": 1}'}, {"n": 1, "meta": '{"w": 12'}]
    )
    with pytest.raises(sk.Error, match='rows.csv: line 3: column "meta": the JSON ends early'):
        sk.Loader(sk.read_manifest(path, fields={"w": "meta.w"}), 1)


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (b'{"w": 12', "the member .json: the JSON ends early"),
        (b'{"h": 1}', 'there is no "json.w"'),
        (b'{"w": 9007199254740993}', "float64 would round"),
    ],
)
def test_a_bad_member_costs_one_sample(tmp_path, member, message):
    path = write_tar(tmp_path / "0.tar", {"0.json": b'{"w": 1}', "1.json": member}.items())
    loader = sk.Loader(sk.read_webdataset(path, fields={"w": "json.w"}), 1, on_error="raise")
    batches = iter(loader)
    assert next(batches)["w"].tolist() == [1]
    with pytest.raises(sk.Error, match=message):
        next(batches)


def test_a_label_comes_from_a_key(tmp_path):
    members = {f"{n}.json": json.dumps({"kind": kind}).encode() for n, kind in enumerate("bab")}
    steps = sk.read_webdataset(
        write_tar(tmp_path / "0.tar", members.items()),
        fields={"label": "json.kind"},
        label_type="class",
    )
    assert rows(steps, "label") == [1, 0, 1]
