"""No member of an archive is lost or misnamed for its dots, its accents or its compression."""

import gzip
import io
import tarfile
import unicodedata
import zipfile

import numpy as np
import pytest
from conftest import needs_module
from support.package import sk
from support.writers import write_tar

pytestmark = [needs_module("archive"), pytest.mark.filterwarnings("ignore:.* are a stream")]
KINDS = ["zip", "tar", "tar.gz"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))


def archive(folder, kind, members):
    """A member that is given by its name alone holds that name."""
    members = [(each, each.encode()) if isinstance(each, str) else each for each in members]
    path = folder / f"shard.{kind}"
    if kind == "zip":
        with zipfile.ZipFile(path, "w") as file:
            for name, data in members:
                file.writestr(name, data)
    else:
        write_tar(path, members, format=tarfile.PAX_FORMAT)
    if kind == "tar.gz":
        path.write_bytes(gzip.compress(path.read_bytes()))
    return str(path)


def column(pipeline, field="data"):
    with sk.Loader(pipeline, batch_size=64) as loader:
        values = [value for batch in loader for value in batch[field][: batch["valid"].sum()]]
    return [bytes(value).decode() if field == "data" else value for value in values]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "names",
    [
        [f"train/{pet}.{number}.jpg" for pet in ("cat", "dog") for number in range(50)],
        ["a.jpg", "a.1.jpg", "a.2.png", "b.jpg"],
        ["1_jpg.rf.ab12.jpg", "1_jpg.rf.cd34.jpg", "St. Louis.JPG", "2020.01.31.tif"],
    ],
    ids=["numbered", "mixed", "words"],
)
def test_pictures_with_dots_in_their_names_all_come(tmp_path, kind, names):
    path = archive(tmp_path, kind, names)
    assert column(sk.read_webdataset(path)) == names
    keyed = sk.read_webdataset(path, fields={"data": "jpg;png;tif", "key": "__key__"})
    assert column(keyed, "key") == [name.rsplit(".", 1)[0] for name in names]


@pytest.mark.parametrize("kind", KINDS)
def test_they_keep_their_own_captions_and_folders(tmp_path, kind):
    stems = ["thé/a", "thé/a.1", "café/v1.2"]
    path = archive(tmp_path, kind, [f"{stem}.{end}" for stem in stems for end in ("jpg", "txt")])
    fields = {"data": "jpg", "text": "txt", "label": "__folder__"}
    shard = sk.read_webdataset(path, fields=fields, classes=["café", "thé"])
    assert column(shard, "text") == [f"{stem}.txt" for stem in stems]
    assert column(shard, "label") == [1, 1, 0]


@pytest.mark.parametrize("kind", KINDS)
def test_twins_are_an_error_whose_advice_works(tmp_path, kind):
    names = ["a.jpg", "a.png", "b.jpg", "b.png"]
    path = archive(tmp_path, kind, names)
    with pytest.raises(sk.Error, match=r'a\.jpg and a\.png could both .* fields, .* "none"'):
        column(sk.read_webdataset(path))
    assert column(sk.read_webdataset(path, group="none")) == names
    assert column(sk.read_webdataset(path, fields={"data": "png"})) == names[1::2]
    assert column(sk.read_webdataset(path, group="first_dot")) == names[::2]


@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_of_several_pictures_stays_one(tmp_path, kind):
    path = archive(tmp_path, kind, ["a.jpg", "a.png", "a.0.jpg", "a.seg.png", ("a.cls", b"7")])
    assert column(sk.read_webdataset(path)) == ["a.jpg"]
    assert column(sk.read_webdataset(path, fields={"data": "0.jpg"})) == ["a.0.jpg"]


def test_a_named_picture_is_a_field_in_a_tar_and_a_question_in_a_zip(tmp_path):
    names = ["a.jpg", "a.mask.png"]
    assert column(sk.read_webdataset(archive(tmp_path, "tar", names))) == ["a.jpg"]
    path = archive(tmp_path, "zip", names)
    with pytest.raises(sk.Error, match=r"a\.mask\.png could both"):
        column(sk.read_webdataset(path))
    assert column(sk.read_webdataset(path, group="last_dot")) == names


def test_a_stream_names_a_late_picture_that_it_would_lose(tmp_path):
    names = [f"{number}.jpg" for number in range(40)] + ["30.1.jpg"]
    path = archive(tmp_path, "tar.gz", names)
    with pytest.raises(sk.SampleError, match='set group to "last_dot"'):
        column(sk.read_webdataset(path))
    for remedy in ({"group": "last_dot"}, {"unpack": True}):
        assert sorted(column(sk.read_webdataset(path, **remedy))) == sorted(names)


def test_a_name_that_comes_again_in_a_large_group_starts_another_sample(tmp_path):
    names = [f"cat.{number}.jpg" for number in [*range(100), 99]]
    assert column(sk.read_webdataset(archive(tmp_path, "tar", names))) == names


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_stay_as_they_are_stored(tmp_path, kind, form):
    folders = [unicodedata.normalize(form, name) for name in ("été", "fin", "한글")]
    path = archive(tmp_path, kind, [f"{folder}/é.jpg" for folder in folders])
    fields = {"data": "jpg", "label": "__folder__", "key": "__key__"}
    for _ in "built", "cached":
        shard = sk.read_webdataset(path, fields=fields, unpack=True)
        assert column(shard, "key") == [f"{folder}/é" for folder in folders]
        assert column(shard, "label") == [sorted(folders).index(name) for name in folders]
    for classes in (folders[::-1], ["한글", "fin", "été"]):
        assert column(sk.read_webdataset(path, fields=fields, classes=classes), "label") == [
            2,
            1,
            0,
        ]


@pytest.mark.parametrize("kind", KINDS)
def test_gzipped_members_are_unpacked(tmp_path, kind):
    array, file = np.arange(5000), io.BytesIO()
    np.save(file, array)
    joined = gzip.compress(b"a long ") + gzip.compress(b"ramp")
    members = {"a.npy.gz": gzip.compress(file.getvalue()), "a.txt.gz": joined}
    path = archive(tmp_path, kind, [*members.items(), ("a.cls.gz", gzip.compress(b"7"))])
    (batch,) = sk.Loader(sk.read_webdataset(path).decode_numpy(), batch_size=1)
    np.testing.assert_array_equal(batch["data"][0], array)
    assert batch["label"][0] == 7
    assert column(sk.read_webdataset(path, fields={"text": "txt.gz"}), "text") == ["a long ramp"]
    stored = sk.read_webdataset(path, fields={"raw": "txt.gz"}, types={"raw": "bytes"})
    assert bytes(column(stored, "raw")[0]) == joined


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-8] + bytes(8)])
def test_a_damaged_gzipped_member_is_a_bad_sample(tmp_path, damage):
    path = archive(tmp_path, "tar", [("a.jpg.gz", damage(gzip.compress(b"pixels" * 99)))])
    with pytest.raises(sk.SampleError, match=r"member \.jpg\.gz: its gzip data is damaged"):
        column(sk.read_webdataset(path))
