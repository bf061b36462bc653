"""read_voc, on pictures of 40 x 80 pixels."""

import numpy as np
import pytest
from conftest import needs_module
from support.detection import put, put_picture, voc_object, voc_xml, write_voc
from support.package import rows

sk = pytest.importorskip("stoker")
pytestmark = [needs_module("annotations"), pytest.mark.filterwarnings("error:.*left out")]

CAT = voc_object("cat", [11, 1, 30, 40])
HARD_DOG = voc_object("dog", [" 60.5\n", 0, 80, "2e1"], "<difficult>1</difficult>")


def lists(steps, field):
    return [row.tolist() for row in rows(steps, field)]


def classes(steps):
    return list(sk.Loader(steps, 1).classes)


def refusal(steps):
    with pytest.raises(sk.Error) as raised:
        rows(sk.Loader(steps, 4, on_error="raise"), "boxes")
    return str(raised.value)


def test_corners_count_from_one_and_parts_are_no_objects(tmp_path):
    hand = voc_object("hand", [1, 2, 3, 4]).replace("object>", "part>")
    person = voc_object("person", [5, 6, 7, 8], hand)
    steps = sk.read_voc(write_voc(tmp_path, [voc_xml(person, HARD_DOG, CAT), voc_xml()]))
    assert lists(steps, "boxes") == [[[4, 5, 7, 8], [59.5, 0, 80, 20], [10, 0, 30, 40]], []]
    assert lists(steps, "box_labels") == [[2, 1, 0], []]
    assert lists(steps, "box_difficult") == [[False, True, False], []]
    assert classes(steps) == ["cat", "dog", "person"]
    assert lists(sk.read_voc(tmp_path, one_based=False), "boxes")[0][0] == [5, 6, 7, 8]
    assert lists(sk.read_voc(tmp_path, difficult=False), "box_labels") == [[2, 0], []]


def test_the_flags_follow_their_boxes(tmp_path):
    steps = sk.read_voc(write_voc(tmp_path, [voc_xml(CAT, HARD_DOG)])).decode_image()
    assert lists(steps.crop(top=0, left=40, height=40, width=40), "box_difficult") == [[True]]


def test_all_splits_number_the_classes_alike(tmp_path):
    write_voc(tmp_path, [voc_xml(CAT), voc_xml(HARD_DOG)], train=[0], val=[1], both=[1, 0])
    assert lists(sk.read_voc(tmp_path), "box_labels") == [[0]]
    assert lists(sk.read_voc(tmp_path, split="val"), "box_labels") == [[1]]
    named = sk.read_voc(tmp_path, split="both", classes=["background", "dog", "cat"])
    assert lists(named, "box_labels") == [[1], [2]]
    assert 'line 6: "cat" is not among the classes' in refusal(sk.read_voc(tmp_path, classes="dog"))
    assert "ImageSets/Main/test.txt" in refusal(sk.read_voc(tmp_path, split="test"))


def test_xml_files_may_lie_beside_their_pictures_in_a_folder_for_each_split(tmp_path):
    for split, thing in (("train", HARD_DOG), ("valid", CAT)):
        put_picture(tmp_path / split / "a.b.PNG")
        put(tmp_path / split / "a.b.xml", voc_xml(thing))
    assert lists(sk.read_voc(tmp_path), "box_labels") == [[1]]
    assert lists(sk.read_voc(tmp_path, split="valid"), "box_labels") == [[0]]
    assert "no folder val with XML files" in refusal(sk.read_voc(tmp_path, split="val"))
    put_picture(tmp_path / "train/c.png")
    with pytest.warns(match=r"without an XML file \(1\), such as train/c"):
        assert lists(sk.read_voc(tmp_path), "box_labels") == [[1]]
    (tmp_path / "train").rename(tmp_path / "Train")
    assert 'such as split="Train"' in refusal(sk.read_voc(tmp_path))


def test_a_size_of_zero_is_the_pictures_and_a_wrong_one_is_refused(tmp_path):
    write_voc(tmp_path, [voc_xml(CAT, height=0, width="")])
    assert len(rows(sk.read_voc(tmp_path), "boxes")) == 1
    write_voc(tmp_path, [voc_xml(CAT, height=400, width=800)])
    assert "is 40x80, but its annotations are for 400x800" in refusal(sk.read_voc(tmp_path))
    assert len(rows(sk.read_voc(tmp_path, check_size=False), "boxes")) == 1


@pytest.mark.parametrize(
    ("head", "encoding", "given"),
    [
        ("\ufeff", "utf-8", None),
        ("", "utf-16", None),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1", None),
        ('<?xml version="1.0" encoding="GB2312"?>', "gbk", "gbk"),
    ],
)
def test_a_name_is_the_same_in_any_encoding(tmp_path, head, encoding, given):
    text = head + voc_xml(voc_object("\n café &amp; <![CDATA[tea]]> ", [1, 1, 2, 2]))
    steps = sk.read_voc(write_voc(tmp_path, [text.encode(encoding)]), encoding=given)
    assert classes(steps) == ["café & tea"]
    assert lists(steps, "boxes") == [[[0, 0, 2, 2]]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (voc_xml(CAT)[:-9], "line 7: this is not XML"),
        (voc_xml(CAT).replace("cat", "é").encode("latin-1"), "give its encoding"),
        (voc_xml(voc_object("cat", [1, 2, 3])), "the object has no <ymax>"),
        (voc_xml(voc_object("", [1, 2, 3, 4])), "the object has no <name>"),
        (voc_xml(voc_object("cat", [1, "2,5", 3, 4])), '<ymin> has "2,5" in place of a number'),
        (voc_xml(voc_object("cat", [1, "", 3, 4])), '<ymin> has "" in place of a number'),
        (voc_xml(voc_object("a", [1, 2, 3, 4], "<name>b</name>")), "a second <name>"),
        (voc_xml(f"<objects>{CAT}</objects>"), "it has annotation/objects/object"),
        ("<annotations><image/></annotations>", "it is <annotations>"),
        pytest.param("<a>" * 100_000, "nested too deep", id="deep"),
    ],
)
def test_a_bad_file_is_named_and_costs_one_sample(tmp_path, text, cause):
    steps = sk.read_voc(write_voc(tmp_path, [voc_xml(CAT), text]))
    message = refusal(steps)
    assert "Annotations/1.xml: " in message
    assert cause in message
    batch = next(iter(sk.Loader(steps, 2, on_error="skip")))
    np.testing.assert_array_equal(batch["index"], [0])


def test_a_listed_name_without_files_is_a_bad_sample_and_a_wrong_list_an_error(tmp_path):
    write_voc(tmp_path, [voc_xml(CAT)], train=[0, 7], cat_train=["0  1"])
    assert "JPEGImages/7.jpg" in refusal(sk.read_voc(tmp_path))
    assert "no line is the name of a picture" in refusal(sk.read_voc(tmp_path, split="cat_train"))
