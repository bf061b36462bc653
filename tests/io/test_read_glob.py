"""read_glob against Python's glob. Each file holds its own name."""

import glob
import json
import shutil

import pytest

NAMES = ["a/10/x.jpg", "a/2/x.jpg", "a/2/y.png", "a/2/.z.jpg", "b/2/猫.jpg", "b/top.jpg"]


@pytest.fixture
def root(tmp_path):
    for name in NAMES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    return tmp_path


def reader(patterns, **arguments):
    return [{"op": "read_glob", "patterns": patterns, **arguments}]


def names(stoker, patterns):
    rows = stoker.rows(reader(patterns), "data", env={"LC_ALL": "C"})
    return [row.tobytes().decode() for row in rows]


@pytest.mark.parametrize("pattern", ["**/*.jpg", "a/*/?.*", "[ab]/2/*", "b/top.jpg", "a/2/.*"])
def test_matches_are_those_of_python_in_byte_order(stoker, root, pattern):
    expected = sorted(glob.glob(pattern, root_dir=root, recursive=True))
    assert names(stoker, root / pattern) == expected


def test_patterns_keep_their_order_and_give_each_file_once(stoker, root):
    patterns = [root / "b/*.jpg", root / "*/2/*.{png,jpg}", root / "a/*/x.jpg"]
    assert names(stoker, patterns) == [NAMES[i] for i in (5, 1, 2, 4, 0)]


def test_system_files_are_left_out(stoker, root):
    (root / "b/Thumbs.db").touch()
    shutil.copytree(root / "b/2", root / "b/__MACOSX")
    assert names(stoker, root / "b/**/*") == NAMES[4:]


@pytest.mark.parametrize(
    ("arguments", "labels"),
    [
        ({}, []),
        ({"label_type": "class"}, [0, 1, 1]),
        ({"label_type": "int"}, [10, 2, 2]),
        ({"label_type": "text"}, ["10", "2", "2"]),
        ({"classes": ["2", "7", "10"]}, [2, 0, 0]),
    ],
    ids=str,
)
def test_a_label_is_the_name_of_the_folder(stoker, root, arguments, labels):
    batch = stoker.batches(reader(root / "*/*/*.jpg", **arguments))[0]
    assert [row.item() for row in batch.get("label", [])] == labels


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("*.gif", "*.gif"), ("a", "add /**/*"), ("**/*.jpg", 'top.jpg: the label "b"')],
)
def test_errors_name_the_pattern_or_the_file(stoker, root, pattern, cause):
    pipeline = stoker.pipeline(reader(root / pattern, label_type="int"))
    assert cause in stoker("explain", pipeline, code=1).stderr


def test_a_state_is_valid_after_a_move(stoker, root):
    (root / "pipeline.json").write_text(json.dumps({"stoker": 1, "steps": reader("*/2/*")}))
    moved = shutil.copytree(root, stoker.folder / "moved")
    state = stoker.folder / "state.json"
    stoker("run", root / "pipeline.json", "-o", stoker.folder / "first", "--save-state", state)
    stoker("run", moved / "pipeline.json", "-o", stoker.folder / "second", "--resume", state)
