"""A file's name is data: it comes back exactly, and cannot steer a terminal or break JSON."""

import csv
import json
import re
import warnings

import pytest
from conftest import needs_module
from PIL import Image
from support.package import sk

# An escape sequence, line breaks, CSV's and JSON's marks, a C1 control, and a stray byte.
NAME = 'a\x1b[2J\r\n\t",\\%s\x9b\udcffé'
SHOWN = r'a\x1b[2J\x0d\x0a\x09",\%s\xc2\x9b\xffé'


def assert_plain(text):
    """No control character but the line break, and none of those is the name's."""
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]", text), ascii(text)
    assert not re.search(r"^(\\x09)?\",", text, re.M), ascii(text)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """The name is that of the data set, a class, a good file, a bad one, and the cache."""
    folder = tmp_path / NAME
    (folder / NAME).mkdir(parents=True)
    (folder / "plain").mkdir()
    for path in folder / NAME / f"{NAME}.jpg", folder / "plain/a.jpg":
        Image.new("RGB", (256, 256)).save(path, "JPEG")
    (folder / NAME / f"{NAME}2.jpg").write_bytes(b"")
    (folder / NAME / f"notes.{NAME}").write_bytes(b"")
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / f"{NAME}.cache"))
    monkeypatch.setenv("STOKER_MODULE_PATH", str(folder))
    return folder


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("run imagenet-val @ --output @.out --save-state @.state --on-error skip", 0),
        ("run imagenet-val @ --output @.out", 1),
        ("run read @ --output @.out --resume @.missing", 1),
        ("explain @.json", 1),
        ("bench imagenet-val @ --seconds 0.01 --batch-size 2 --on-error skip", 0),
        ("bench imagenet-val @ --seconds 0.01 --batch-size 2 --on-error skip --json", 0),
        ("preview imagenet-val @ --output @.png --on-error skip", 0),
        ("check imagenet-val @", 1),
        ("check imagenet-val @ --json", 1),
        ("explain imagenet-val @", 0),
        ("explain imagenet-val @ --json", 0),
        ("index @", 0),
        ("index @ --json", 0),
        ("pack @ --output @.packed --format tfrecord", 0),
        ("info", 0),
        ("info --json", 0),
        ("ops --module @.so", 1),
        ("@", 2),
        pytest.param("keygen @", 0, marks=needs_module("zmq")),
        pytest.param("serve read @ --bind ipc://@/missing/socket", 1, marks=needs_module("zmq")),
    ],
)
def test_a_command_prints_only_text(stoker, root, command, code):
    result = stoker(
        *(word.replace("@", NAME) for word in command.split()), code=code, cwd=root.parent
    )
    assert_plain(result.stdout + result.stderr)
    assert r"a\x1b[2J" in result.stdout + result.stderr or "--json" in command
    if "--json" in command:
        json.loads(result.stdout)


def test_json_gives_the_name_exactly(stoker, root):
    (bad,) = json.loads(stoker("check", "imagenet-val", root, "--json", code=1).stdout)["bad"]
    assert bad["key"] == str(root / NAME / f"{NAME}2.jpg")
    assert f"{SHOWN}2.jpg" in bad["message"]
    (index,) = json.loads(stoker("index", root, "--json").stdout)
    assert f"{SHOWN}.cache" in index["path"]


def test_python_gives_the_name_exactly_and_shows_it_as_text(root):
    pipeline = sk.read_folder(root).decode_image()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loader = sk.Loader(pipeline, 3)
        with pytest.raises(sk.SampleError, match=re.escape(f"{SHOWN}2.jpg")) as raised:
            list(loader)
    assert raised.value.key == loader.key(raised.value.index) == str(root / NAME / f"{NAME}2.jpg")
    assert loader.classes[0] == NAME
    with pytest.raises(sk.Error, match=re.escape(SHOWN)) as missing:
        sk.Loader(sk.read_folder(root / "missing"))
    replay = loader.replay(raised.value.index)
    assert f"{SHOWN}2.jpg (index" in repr(replay)
    shown = [
        pipeline,
        loader,
        replay,
        raised.value,
        missing.value,
        loader.explain(),
        loader.profile(),
    ]
    for each in [*shown, *(warning.message for warning in caught)]:
        assert_plain(f"{each}{each!r}")


@pytest.mark.parametrize(
    ("reader", "kind"),
    [(sk.read_list, "csv"), (sk.read_manifest, "csv"), (sk.read_manifest, "jsonl")],
)
@pytest.mark.filterwarnings("ignore::stoker.StokerWarning")
def test_a_table_can_name_the_file(tmp_path, reader, kind):
    # In a CSV file every kind of line end is read as \n, and a stray byte has no escape.
    name = re.sub("[\r\udcff]", "", f"{NAME}.jpg") if kind == "csv" else f"{NAME}.jpg"
    (tmp_path / name).write_bytes(b"content")
    with open(tmp_path / f"table.{kind}", "w", encoding="utf-8", errors="surrogateescape") as file:
        if kind == "csv":
            csv.writer(file).writerows([["file", "label"], [name, 1]])
        else:
            json.dump({"file": name, "label": 1}, file)
    (batch,) = sk.Loader(reader(tmp_path / f"table.{kind}"))
    assert batch["data"][0].tobytes() == b"content"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind",
    [
        "tfrecord",
        *(
            pytest.param(kind, marks=needs_module(module))
            for kind, module in [("webdataset", "archive"), ("lmdb", "lmdb")]
        ),
    ],
)
def test_a_packed_data_set_keeps_its_samples_and_classes(stoker, root, kind):
    output = root.parent / f"{NAME}.packed"
    for name in f"{NAME}2.jpg", f"notes.{NAME}":
        (root / NAME / name).unlink()
    stoker("pack", root, "--output", output, "--format", kind)
    loader = sk.Loader(getattr(sk, f"read_{kind}")(output), 2)
    assert [batch["label"].tolist() for batch in loader] == [[0, 1]]
    assert_plain(loader.key(0).replace(NAME + ".packed", ""))
    assert (output / "classes.txt").read_bytes().splitlines()[1:] == [b"plain"]
