"""read_yolo, on pictures of 40 x 80 pixels."""

import numpy as np
import pytest
from conftest import needs_module
from support.detection import put, put_picture, write_yolo
from support.package import rows
from support.pictures import exif

sk = pytest.importorskip("stoker")
pytestmark = [needs_module("annotations"), pytest.mark.filterwarnings("error:.*left out")]

BOX, PIXELS = "1 0.5 0.25 0.25 0.5", [30, 0, 50, 20]
POSE = "names: [face]\nkpt_shape: [3, 3]\n"
FACE = "0 0.5 0.5 0.5 0.5  0.25 0.5 2  0.5 0.75 1  0 0 0"


def lists(steps, field):
    return [row.tolist() for row in rows(steps, field)]


def refusal(steps):
    with pytest.raises(sk.Error) as raised:
        rows(sk.Loader(steps, 4, on_error="raise"), "boxes")
    return str(raised.value)


def test_boxes_are_in_pixels_and_a_picture_without_labels_is_background(tmp_path):
    steps = sk.read_yolo(write_yolo(tmp_path, [f"{BOX}\n3.0 0.5 0.5 1.005 1\n", None, "", " \n\n"]))
    boxes = rows(steps, "boxes")
    np.testing.assert_allclose(boxes[0], [PIXELS, [-0.2, 0, 80.2, 40]], atol=1e-5)
    assert [each.shape for each in boxes[1:]] == [(0, 4)] * 3
    assert lists(steps, "box_labels") == [[1, 3], [], [], []]
    assert list(sk.Loader(steps, 1).classes) == ["ant", "bee", "cat", "dog"]


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{BOX}\r\n\r\n",
        f"\r{BOX}\r",
        BOX.replace(" ", "\t"),
        f"  {BOX}  ",
        BOX.replace(".", ","),
        "1.000e+00 5e-1 .25 0.250000 +0.5",
        f"{BOX}\n{BOX}0\n",
        BOX.encode("utf-16"),
        "1 0.375 0 0.625 0.1 0.5 0.5",
    ],
)
def test_a_label_file_as_tools_write_it(tmp_path, text):
    steps = sk.read_yolo(write_yolo(tmp_path, [text]))
    assert (lists(steps, "boxes"), lists(steps, "box_labels")) == ([[PIXELS]], [[1]])


@pytest.mark.parametrize(
    ("line", "task", "cause"),
    [
        ("4 0.5 0.5 0.1 0.1", "detect", "only 0 to 3 have names"),
        ("1.5 0.5 0.5 0.1 0.1", "detect", "no whole number"),
        ("-1 0.5 0.5 0.1 0.1", "detect", "no whole number"),
        ("cat 0.5 0.5 0.1 0.1", "detect", '"cat" is no number'),
        ("1 nan 0.5 0.1 0.1", "detect", '"nan" is no number'),
        ("1,0.5,0.5,0.1,0.1", "detect", "only blanks"),
        ("1 30 10 20 20", "detect", "30 is no share"),
        ("1 0.5 0.5 1.02 0.1", "detect", "1.02 is no share"),
        (BOX + " 0.9", "detect", "5 numbers follow"),
        ("1", "detect", "0 numbers follow"),
        (BOX, "segment", "a polygon has"),
        (BOX, "obb", "an oriented box has 8"),
    ],
)
def test_a_bad_line_is_named_and_costs_one_sample(tmp_path, line, task, cause):
    steps = sk.read_yolo(write_yolo(tmp_path, [None, f"\r\n{line}\n"]), task=task)
    message = refusal(steps)
    assert "labels/train/1.txt: line 2: " in message
    assert cause in message
    assert [list(batch["index"]) for batch in sk.Loader(steps, 2, on_error="skip")] == [[0]]


def test_polygons_become_masks(tmp_path):
    path = write_yolo(tmp_path, ["2 0.25 0.25 0.75 0.25 0.75 0.5 0.25 0.5", None])
    masks = rows(sk.read_yolo(path, task="segment"), "box_masks")
    expected = np.zeros((1, 40, 80), np.uint8)
    expected[0, 10:20, 20:60] = 1
    np.testing.assert_array_equal(masks[0], expected)
    assert masks[1].shape == (0, 40, 80)


def test_oriented_boxes_keep_their_corners_outside_the_picture_too(tmp_path):
    path = write_yolo(tmp_path, ["2 0.25 -0.25 0.5 0.25 0.25 0.75 0 0.25"])
    expected = [[[[20, -10], [40, 10], [20, 30], [0, 10]]]]
    assert lists(sk.read_yolo(path, task="obb"), "boxes") == expected


def test_keypoints_swap_as_flip_idx_says(tmp_path):
    path = write_yolo(tmp_path, [FACE], POSE + "flip_idx: [1, 0, 2]")
    steps = sk.read_yolo(path, task="pose")
    assert lists(steps, "keypoints") == [[[[20, 20, 2], [40, 30, 1], [0, 0, 0]]]]
    mirrored = [[[[40, 30, 1], [60, 20, 2], [0, 0, 0]]]]
    assert lists(steps.decode_image().flip(), "keypoints") == mirrored
    assert lists(sk.read_yolo(path), "boxes") == [[[20, 10, 60, 30]]]


def test_keypoints_without_sound_pairs_are_not_mirrored(tmp_path):
    steps = sk.read_yolo(write_yolo(tmp_path, [FACE], POSE), task="pose").decode_image().flip()
    assert "cannot be mirrored" in refusal(steps)
    write_yolo(tmp_path, [FACE], POSE + "flip_idx: [1, 2, 0]")
    assert "flip_idx must name a partner" in refusal(steps)


def test_keypoints_of_two_numbers_are_visible_unless_negative(tmp_path):
    path = write_yolo(tmp_path, [BOX + " 0.5 0.5 -0.01 0.5"])
    assert "needs that parameter" in refusal(sk.read_yolo(path, task="pose"))
    points = rows(sk.read_yolo(path, task="pose", kpt_shape=[2, 2]), "keypoints")[0]
    np.testing.assert_allclose(points, [[[40, 20, 1], [-0.8, 20, 0]]])


@pytest.mark.parametrize(
    ("settings", "classes"),
    [
        ("names:\n  1: traffic light\n  0: 'no'\n", ["no", "traffic light"]),
        ("nc: 2\nnames:\n- 7\n- é  # A comment.\ndownload: |\n  exit 1\n", ["7", "é"]),
        ("nc: 2\ntest:\nroboflow: {a: {b: [c]}}\n", ["class_0", "class_1"]),
        ("names: [a, b]\ntrain: [images/train]\nnames: {0: c, 1: d}\n", ["c", "d"]),
        ("all: &all [a, b]\nnames: *all\n", ["a", "b"]),
    ],
)
def test_names_are_a_list_a_map_or_a_count(tmp_path, settings, classes):
    assert (
        list(sk.Loader(sk.read_yolo(write_yolo(tmp_path, [BOX], settings)), 1).classes) == classes
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("nc: 3\nnames: [a, b]", "nc is 3, but there are 2 names"),
        ("names: {1: a, 2: b}", "line 2: the 2 names must have the numbers 0 to 1"),
        ("names: {a: 0}", 'names has "a" in place of a whole number'),
        ("names: a b", "names must be a list"),
        ("names:\n\t- a", "line 3: this is not YAML"),
        ("kpt_shape: [17]", "kpt_shape must be"),
        pytest.param("x: " + "[" * 1_000_000, "nested more than 64 deep", id="deep"),
    ],
)
def test_a_bad_data_yaml_is_refused_with_its_cause(tmp_path, settings, cause):
    message = refusal(sk.read_yolo(write_yolo(tmp_path, [BOX], settings)))
    assert "data.yaml: " in message
    assert cause in message


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ("set/data.yaml", "val: ../valid/images"),
        ("set/data.yaml", "path: /on/another/machine\nval: valid\\images"),
        ("set/data.yaml", "path: set\nvalidation: [./valid/images/]"),
        ("set/data.yaml", "val: [gone, lost]\nval: valid/images\nvalidation: gone"),
        ("configs/a.yml", "path: ../set\nval: valid/images"),
        ("set/data.yaml", "val: valid/dotted.txt"),
        ("set/data.yaml", "val: valid/rooted.txt"),
    ],
)
def test_the_pictures_are_found_where_data_sets_say(tmp_path, place, text):
    for name in ("b.v2", "sub/a"):
        put_picture(tmp_path / f"set/valid/images/{name}.jpg")
    put(tmp_path / "set/valid/labels/b.v2.txt", BOX)
    put(tmp_path / "set/valid/dotted.txt", "./images/sub/a.jpg\r\n\r\n./images/b.v2.jpg \r\n")
    put(tmp_path / "set/valid/rooted.txt", "valid\\images\\b.v2.jpg\nvalid\\images\\sub\\a.jpg")
    steps = sk.read_yolo(put(tmp_path / place, text), split="val")
    assert lists(steps, "boxes") == [[PIXELS], []]


def test_a_folder_needs_no_data_yaml(tmp_path):
    write_yolo(tmp_path / "split", [BOX]).unlink()
    put_picture(tmp_path / "split/images/val/0.png")
    put_picture(tmp_path / "images/0.png")
    put(tmp_path / "images/0.txt", BOX)
    put(tmp_path / "images/classes.txt", "ant\nbig bee\n")
    for folder in ("split", "split/images/train", "images"):
        assert lists(sk.read_yolo(tmp_path / folder), "boxes") == [[PIXELS]]
    assert list(sk.Loader(sk.read_yolo(tmp_path / "images"), 1).classes) == ["ant", "big bee"]
    assert "no folder images/test" in refusal(sk.read_yolo(tmp_path / "split", split="test"))


@pytest.mark.parametrize("name", ["classes.txt", "labels/classes.txt", "obj.names"])
def test_a_class_has_the_number_of_its_line(tmp_path, name):
    write_yolo(tmp_path, [BOX]).unlink()
    put(tmp_path / name, "a\r\n#\r\nb\r\n\r\n")
    assert list(sk.Loader(sk.read_yolo(tmp_path), 1).classes) == ["a", "#", "b"]
    put(tmp_path / name, "a\n\nb\n")
    assert f"{name}: line 2 is empty" in refusal(sk.read_yolo(tmp_path))


def test_a_folder_stands_for_its_only_yaml_file(tmp_path):
    write_yolo(tmp_path, [FACE], POSE).rename(tmp_path / "faces.yml")
    put(tmp_path / "._faces.yml", b"\0")
    assert list(sk.Loader(sk.read_yolo(tmp_path, task="pose"), 1).classes) == ["face"]
    put(tmp_path / "hyp.yaml", "lr0: 0.01")
    assert "several YAML files" in refusal(sk.read_yolo(tmp_path))


@pytest.mark.parametrize("layout", ["{kind}/{split}2017", "{split}/{kind}"])
def test_splits_of_other_names_are_not_read_as_one(tmp_path, layout):
    for split in ("Training", "Validation"):
        put_picture(tmp_path / layout.format(kind="images", split=split) / "0.png")
        put(tmp_path / layout.format(kind="labels", split=split) / "0.txt", BOX)
    advised = refusal(sk.read_yolo(tmp_path)).split('split="')[1].rstrip('"')
    assert advised.startswith("Training")
    assert lists(sk.read_yolo(tmp_path, split=advised), "boxes") == [[PIXELS]]


def test_a_split_that_is_not_there_or_has_no_labels_is_refused(tmp_path):
    path = write_yolo(tmp_path, [None], "val: gone\nextra: test://elsewhere/images")
    assert "no picture has a label file, such as" in refusal(sk.read_yolo(path))
    assert "gone, are not there" in refusal(sk.read_yolo(path, split="val"))
    assert 'it has no "test"' in refusal(sk.read_yolo(path, split="test"))
    assert "is on another host" in refusal(sk.read_yolo(path, split="extra"))


def test_shares_are_of_the_upright_photo(tmp_path):
    put_picture(tmp_path / "0.jpg", exif=exif(6))
    put(tmp_path / "0.txt", "0 0.5 0.5 1 1")
    assert lists(sk.read_yolo(tmp_path).decode_image(), "boxes") == [[[0, 0, 40, 80]]]
    assert lists(sk.read_yolo(tmp_path, orient=False), "boxes") == [[[0, 0, 80, 40]]]
