"""What concat, one_of and views make of classes, roles and ranges of values."""

import json

import numpy as np
import pytest
from PIL import Image
from support.package import assert_all_equal, rows, sk

PHOTO = np.random.default_rng(1).integers(0, 256, (6, 8, 3), np.uint8)
PLANE = PHOTO[..., 0] // 64
STEPS = sk.Pipeline()


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("photo.png")


def coco(**ids):
    """One photo, with a box of each class."""
    path = "-".join(f"{name}{number}" for name, number in ids.items()) + ".json"
    boxes = [
        {"image_id": 0, "category_id": number, "bbox": [1, 1, 3, 3]} for number in ids.values()
    ]
    categories = [{"id": number, "name": name} for name, number in ids.items()]
    images = [{"id": 0, "file_name": "photo.png"}]
    with open(path, "w") as file:
        json.dump({"images": images, "categories": categories, "annotations": boxes}, file)
    return sk.read_coco(path, root=".")


def folders(tmp_path, *classes):
    root = tmp_path / "-".join(classes)
    for name in classes:
        (root / name).mkdir(parents=True)
        Image.fromarray(PHOTO).save(root / name / "0.png")
    return sk.read_folder(root)


def names(parts, field):
    loader = sk.Loader(sk.concat(parts))
    return [np.array(loader.classes)[labels].tolist() for labels in rows(loader, field)]


@pytest.mark.parametrize(
    "steps",
    [
        STEPS,
        STEPS.decode_image().flip().filter_boxes(),
        STEPS.decode_image().one_of([STEPS.flip(), STEPS.rot90(1)]),
    ],
)
def test_boxes_keep_their_classes(steps):
    parts = [coco(owl=1, bat=2).then(steps), coco(owl=2, elk=5).then(steps)]
    assert names(parts, "box_labels") == [["owl", "bat"], ["owl", "elk"]]
    assert 0 not in np.concatenate(rows(sk.concat(parts), "box_labels"))


def test_category_ids_that_agree_stay():
    parts = [coco(owl=1, bat=7), coco(bat=7, elk=3)]
    assert_all_equal(rows(sk.concat(parts), "box_labels"), [[1, 7], [7, 3]])
    assert names(parts, "box_labels") == [["owl", "bat"], ["bat", "elk"]]


def test_box_labels_that_the_user_has_aligned_stay():
    second = coco(bat=1).lookup_table(input="box_labels", table=[0, 2])
    assert_all_equal(rows(sk.concat([coco(owl=1, bat=2), second]), "box_labels"), [[1, 2], [2]])


def test_a_renamed_label_keeps_its_class(tmp_path):
    parts = [folders(tmp_path, "bat", "owl"), folders(tmp_path, "elk", "owl")]
    renamed = [part.rename("label", "target") for part in parts]
    assert names(renamed, "target") == ["bat", "owl", "elk", "owl"]
    with pytest.raises(sk.InvalidError, match="after concat"):
        sk.Loader(sk.concat([part.one_hot(3, output="target") for part in parts]))


def test_numbers_without_names_need_one_list_of_classes(tmp_path):
    (tmp_path / "more.txt").write_text("photo.png 1\n")
    more, first = sk.read_list("more.txt"), folders(tmp_path, "bat", "owl")
    assert names([first, more], "label") == ["bat", "owl", "owl"]
    with pytest.raises(sk.InvalidError, match="pipeline 3 gives class numbers without names"):
        sk.Loader(sk.concat([first, folders(tmp_path, "elk", "owl"), more]))


def test_a_role_from_any_part_holds_for_all():
    plain = sk.read_arrays(image=PHOTO[None], zones=PLANE[None])
    bound = plain.set_role(field="zones", role="mask", fill=9)
    expected = np.pad(PLANE, 1, constant_values=9)
    for parts in ([plain, bound], [bound, plain]):
        assert_all_equal(rows(sk.concat(parts).pad_image(padding=1), "zones"), [expected] * 2)


def test_parts_that_disagree_on_boxes_cannot_be_moved_until_that_is_settled():
    corners = sk.read_arrays(image=[PHOTO], boxes=[np.float32([[1, 1, 3, 4]])])
    both = sk.concat([corners, corners.convert_boxes(out_fmt="xywh")])
    assert len(rows(both, "boxes")) == 2
    for refused in (both.flip, lambda: both.convert_boxes(out_fmt="cxcywh")):
        with pytest.raises(sk.InvalidError, match="different roles, fills or box formats"):
            refused()
    settled = both.convert_boxes(in_fmt="xywh", out_fmt="xyxy").flip()
    assert rows(settled, "boxes")[1].tolist() == [[5, 1, 7, 4]]


def test_parts_that_pair_keypoints_differently_cannot_be_mirrored():
    points = sk.read_arrays(image=[PHOTO], keypoints=[np.float32([[1, 1], [2, 2], [3, 3]])])
    pairs = ([0, 1], [1, 2])
    both = sk.concat([points.set_role("keypoints", "keypoints", flip_pairs=p) for p in pairs])
    assert len(rows(both.resize(size=4), "keypoints")) == 2
    with pytest.raises(sk.Error, match="flip_pairs"):
        rows(both.flip(), "keypoints", on_error="skip")


def test_what_is_known_of_values_passes_through_every_joining_step():
    photos = sk.read_arrays(image=PHOTO[None])
    unit, raw = STEPS.cast("float32", scale=True), STEPS.cast("float32")
    for refused in (
        lambda: sk.concat([photos.then(unit), photos.then(raw)]).brightness(1.1),
        lambda: photos.one_of([unit, raw]).brightness(1.1),
        lambda: photos.then(raw).views([STEPS.brightness(1.1)]),
        lambda: (
            photos.then(raw).rename("image", "x").slice(0, 2, input="x").brightness(1.1, input="x")
        ),
    ):
        with pytest.raises(sk.InvalidError, match="earlier cast"):
            refused()


@pytest.mark.parametrize("keep", [False, True])
def test_steps_in_a_view_go_by_its_own_companions(keep):
    mask = np.zeros((6, 8), np.uint8)
    mask[1, 0] = 1
    boxes = np.float32([[0, 0, 2, 2], [3, 3, 6, 5]])
    sample = {"image": PHOTO, "mask": mask, "boxes": boxes, "box_labels": np.array([4, 7])}
    view = (
        STEPS.flip()
        .filter_boxes(classes=[4])
        .random_crop_around(size=1, mask="mask", foreground=1)
        .set_role(field="mask", role="mask", fill=3)
        .pad_image(padding=1)
        .lookup_table(input="mask", table=[0, 5, 0, 6])
        .convert_boxes(out_fmt="xywh")
    )
    found = STEPS.views([view], outputs=["a", "b"], keep=keep).apply(sample)
    for name in "ab":
        assert found[name][1, 1].tolist() == PHOTO[1, 0].tolist()
        assert found[f"{name}_mask"].tolist() == [[6, 6, 6], [6, 5, 6], [6, 6, 6]]
        assert found[f"{name}_boxes"].tolist() == [[1, 1, 1, 1]]
        assert found[f"{name}_box_labels"].tolist() == [4]
    assert not keep or np.array_equal(found["mask"], mask)


@pytest.mark.parametrize("p", [None, 1])
def test_a_function_in_a_view_works_on_that_view(p):
    view = STEPS.map(np.invert, p=p).map(lambda mask: mask + 1, input="mask", p=p)
    masked = sk.read_arrays(image=PHOTO[None], mask=PLANE[None])
    (batch,) = sk.Loader(masked.views([view, STEPS, view]))
    assert_all_equal([batch[f"view{n}"][0] for n in (1, 2, 3)], [~PHOTO, PHOTO, ~PHOTO])
    assert_all_equal([batch[f"view{n}_mask"][0] for n in (1, 2, 3)], [PLANE + 1, PLANE, PLANE + 1])
