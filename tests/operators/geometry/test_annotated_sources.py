"""Keypoint pairs and picture folders of COCO files, read_masks, the two recipes, and the page."""

import json
import re
import warnings

import numpy as np
import pytest
from PIL import Image
from scenes import box_around, masks_of, most_apart, noise, samples, sk

MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
BOX = (20, 10, 70, 50)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_coco(path, pictures, skeletons=((),), count=1):
    """White objects on black; the last picture of several has none."""
    points = max(map(len, skeletons))
    objects = [
        {
            "image_id": number,
            "category_id": 1,
            "bbox": [20, 10, 50, 40],
            "segmentation": [[20, 10, 70, 10, 70, 50, 20, 50]],
            "keypoints": [value for i in range(points) for value in (30 + i, 20, 2)],
        }
        for number in range(max(count - 1, 1))
    ]
    for number in range(count):
        save(
            pictures / f"{number}.png",
            masks_of([BOX] * (number < len(objects)), 60, 90).sum(0, "uint8") * 255,
        )
    document = {
        "images": [{"id": number, "file_name": f"{number}.png"} for number in range(count)],
        "annotations": objects,
        "categories": [{"id": 1 + i, "keypoints": names} for i, names in enumerate(skeletons)],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def flipped_order(folder, *skeletons):
    path = write_coco(folder / "a.json", folder, skeletons)
    [sample] = samples(sk.read_coco(path, keypoints=True).decode_image().flip())
    return (60 - sample["keypoints"][0, :, 0]).tolist()


@pytest.mark.parametrize(
    "pair",
    [
        ("left_eye", "right_eye"),
        ("Right Ankle", "Left Ankle"),
        ("leftElbow", "rightElbow"),
        ("wheel-front-left", "wheel-front-right"),
        ("L_Hip", "R_Hip"),
        ("lwri", "rwri"),
        ("heel.L", "heel.R"),
        ("toe_l_1", "toe_r_1"),
        ("ElbowL", "ElbowR"),
    ],
)
def test_a_flip_swaps_keypoints_named_left_and_right(tmp_path, pair):
    names = ["nose", pair[0], "belly", "berly", None, "nose", ["left"], pair[1], "left_alone"]
    assert flipped_order(tmp_path, names, [], names) == [0, 7, 2, 3, 4, 5, 6, 1, 8]


def test_skeletons_that_disagree_are_not_mirrored(tmp_path):
    with pytest.raises(sk.InvalidError, match="cannot be mirrored.*flip_pairs"):
        flipped_order(tmp_path, ["left", "right", "top"], ["top", "left", "right"])


@pytest.mark.parametrize(
    ("file", "pictures"),
    [
        ("annotations/instances_val2017.json", "val2017"),
        ("annotations/person_keypoints_val2017.json", "images/val2017"),
        ("train.json", "train"),
        ("instances.json", "images"),
        ("labels.json", "data"),
        ("annotations/all.json", "."),
    ],
)
def test_pictures_are_found_in_the_usual_folders(tmp_path, file, pictures):
    path = write_coco(tmp_path / file, tmp_path / pictures)
    [sample] = samples(sk.read_coco(path))
    assert sample["data"].tobytes() == (tmp_path / pictures / "0.png").read_bytes()


def test_the_detection_recipe_gives_dense_targets_for_what_it_shows(tmp_path):
    path = write_coco(tmp_path / "instances.json", tmp_path / "images", count=8)
    [batch] = sk.Loader(sk.recipe("coco-detection", path), 8)
    assert batch["image"].shape == (8, 3, 300, 300)
    assert batch["anchor_boxes"].shape == (8, 8732, 4)
    assert batch["anchor_labels"].max(1).tolist() == [1] * 7 + [0]
    assert len({tuple(boxes.ravel()) for boxes in batch["boxes"]}) > 4
    for image, [box] in zip(batch["image"][:7, 0], batch["boxes"]):
        bright = image >= (image.min() + image.max()) / 2 - 0.01
        assert most_apart(box_around(bright), box) <= 1
    with pytest.raises(sk.InvalidError, match="takes a COCO annotation file"):
        sk.recipe("coco-detection", tmp_path)


def write_pairs(images, masks, names, mask_suffix=""):
    """Each mask is its picture's red, divided by 50."""
    for number, name in enumerate(names):
        classes = (noise(3, 4, seed=number) % 5).repeat(30, 0).repeat(30, 1)
        save(images / f"{name}.bmp", np.dstack([classes * 50] * 3))
        save(masks / f"{name}{mask_suffix}.png", classes)


@pytest.mark.parametrize("folders", [("images", "masks"), ("JPEGImages", "SegmentationClass")])
def test_masks_are_paired_by_name(tmp_path, folders):
    images, masks = (tmp_path / name for name in folders)
    names = ["a/1", "a/1.5", "b/1"]
    write_pairs(images, masks, names)
    found = samples(sk.read_masks(tmp_path))
    assert len(found) == 3
    for sample, name in zip(found, sorted(names, key=lambda name: name + ".bmp")):
        assert sample["data"].tobytes() == (images / f"{name}.bmp").read_bytes()
        assert sample["mask"].tobytes() == (masks / f"{name}.png").read_bytes()


@pytest.mark.parametrize("masks", ["masks", "SegmentationClass"])
@pytest.mark.parametrize("lonely", ["picture", "mask"])
def test_a_file_without_a_partner_is_left_out_only_on_request_or_in_voc(tmp_path, masks, lonely):
    write_pairs(tmp_path / "images", tmp_path / masks, ["a", "c"])
    save(tmp_path / ("images" if lonely == "picture" else masks) / "b.png", noise(2, 2))
    assert len(samples(sk.read_masks(tmp_path, unpaired="skip"))) == 2
    options = {}
    if (lonely, masks) == ("picture", "SegmentationClass"):
        assert len(samples(sk.read_masks(tmp_path))) == 2
        options = {"unpaired": "error"}
    with pytest.raises(sk.DataError, match=rf'{lonely}s without .* b.png; .*unpaired to "skip"'):
        samples(sk.read_masks(tmp_path, **options))


def test_suffixes_choose_among_masks_and_mistakes_are_named(tmp_path):
    write_pairs(tmp_path / "left", tmp_path / "fine", ["x"], "_ids")
    (tmp_path / "left" / "x.bmp").rename(tmp_path / "left" / "x_8bit.bmp")
    save(tmp_path / "fine" / "x_colour.png", noise(2, 2))
    options = {"images": "left", "masks": "fine", "image_suffix": "_8bit"}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        [sample] = samples(sk.read_masks(tmp_path, mask_suffix="_ids", **options))
    assert sample["mask"].tobytes() == (tmp_path / "fine" / "x_ids.png").read_bytes()
    with pytest.raises(sk.DataError, match='no folder "images"'):
        samples(sk.read_masks(tmp_path))
    with pytest.raises(sk.DataError, match="see image_suffix and mask_suffix"):
        samples(sk.read_masks(tmp_path, **options))
    save(tmp_path / "fine" / "x_ids.bmp", noise(2, 2))
    with pytest.raises(sk.DataError, match="two masks of this name"):
        samples(sk.read_masks(tmp_path, mask_suffix="_ids", **options))


@pytest.mark.parametrize("source", [".", "pairs.csv"])
def test_the_segmentation_recipe_keeps_mask_and_picture_together(tmp_path, source):
    write_pairs(tmp_path / "images", tmp_path / "masks", range(16))
    rows = [f"images/{number}.bmp,masks/{number}.png" for number in range(16)]
    (tmp_path / "pairs.csv").write_text("\n".join(["image,mask", *rows]))
    [batch] = sk.Loader(sk.recipe("segmentation", tmp_path / source), 16)
    assert batch["mask"].shape == (16, 480, 480) and batch["image"].shape == (16, 3, 480, 480)
    red, mask = (batch["image"] * STD + MEAN)[:, 0] * 255, batch["mask"]
    assert set(np.unique(mask)) == {0, 1, 2, 3, 4, 255}
    assert np.abs(red[mask == 255]).max() < 0.01
    assert (np.abs(red / 50 - mask) < 0.5)[mask < 255].mean() > 0.97


def test_a_mask_of_another_size_costs_one_sample(tmp_path):
    write_pairs(tmp_path / "images", tmp_path / "masks", "abc")
    save(tmp_path / "masks" / "b.png", noise(9, 9))
    with sk.Loader(sk.recipe("segmentation", tmp_path), 3, on_error="skip") as loader:
        [batch] = loader
        assert batch["index"].tolist() == [0, 2]
        assert re.search(r'b.bmp: "mask" is 9x9', str(loader.errors[0]))
