"""Annotations stay on their picture under other names, through EXIF turns and in batches."""

import io
import json

import numpy as np
import pytest
from PIL import Image, ImageOps
from support.package import assert_all_equal, rows, sk

PLANE = np.random.default_rng(2).integers(0, 200, (6, 8), np.uint8)
PHOTO = np.dstack([PLANE] * 3)
BOXES = np.float32([[0, 0, 1, 1], [3, 2, 5, 4]])
STEPS = sk.Pipeline()


@pytest.mark.parametrize("name", ["depth", "masks", "segmentation", "label"])
def test_a_map_under_a_usual_name_follows(name):
    found = STEPS.flip().crop(1, 0, 4, 5).apply({"image": PHOTO, name: PLANE})
    assert found[name].tolist() == PLANE[:, ::-1][1:5, :5].tolist()


def test_torchvisions_targets_leave_with_their_boxes():
    target = {"masks": np.stack([PLANE, ~PLANE]), "labels": [5, 9], "iscrowd": [0, 1]}
    found = STEPS.crop(1, 2, 4, 4).apply(image=PHOTO, bboxes=BOXES, **target)
    assert found["bboxes"].tolist() == [[1, 1, 3, 3]]
    assert (found["labels"].tolist(), found["iscrowd"].tolist()) == ([9], [1])
    assert found["masks"].tolist() == [(~PLANE)[1:5, 2:6].tolist()]
    kept = STEPS.filter_boxes(classes=[5]).apply(image=PHOTO, boxes=BOXES, labels=[5, 9])
    assert kept["boxes"].tolist() == [[0, 0, 1, 1]]


def test_a_label_follows_its_volume():
    scan = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    layout = {"image": "DHW", "label": "DHW"}
    found = STEPS.flip_volume(depth=1).apply(image=scan, label=scan % 5, layout=layout)
    assert found["label"].tolist() == (scan % 5)[::-1].tolist()


def test_fields_that_only_share_a_usual_name_stay():
    others = {"depth": 3.5, "labels": np.ones(5), "label": np.ones((3, 10)), "masks": "none"}
    found = STEPS.crop(1, 2, 4, 4).apply(image=PHOTO, boxes=BOXES, **others)
    assert_all_equal([found[name] for name in others], others.values())
    copied = STEPS.copy("boxes", "gt_boxes").flip().apply(image=PHOTO, boxes=BOXES)
    assert copied["gt_boxes"].tolist() == BOXES.tolist()


def test_a_map_that_the_pipeline_moves_itself_is_moved_once():
    found = STEPS.flip().flip(input="depth").rot90(1).apply(image=PHOTO, depth=PLANE)
    assert found["depth"].tolist() == np.rot90(PLANE[:, ::-1]).tolist()


def test_boxes_of_an_unknown_format_are_not_delivered_unmoved():
    objects = sk.read_arrays(image=[PHOTO], bbox=[np.float32([[1, 1, 2, 2]])])
    with pytest.raises(sk.InvalidError, match='without "bbox".*convert_boxes'):
        sk.Loader(objects.flip())
    assert len(rows(objects.flip().select(["image"]), "image")) == 1
    told = objects.convert_boxes(input="bbox", in_fmt="xywh", out_fmt="xyxy").flip()
    assert rows(told, "bbox")[0].tolist() == [[5, 1, 7, 3]]


def png(pixels, orientation=1):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(file, "PNG", exif=exif)
    return file.getvalue()


def upright(orientation):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(png(PLANE, orientation)))))


def both_orders(**options):
    mask, photo = STEPS.decode_image(input="mask", mode="index"), STEPS.decode_image(**options)
    return [mask.then(photo), photo.then(mask)]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_for_either_side_of_a_quarter_turn_lies_on_the_photo(orientation):
    expected = upright(orientation)
    for mask in (png(PLANE), png(expected), png(PLANE, orientation)):
        for steps in both_orders():
            found = steps.crop(1, 2, 5, 3).apply(data=png(PHOTO, orientation), mask=mask)
            assert_all_equal(
                [found[f][..., 0] for f in ("image", "mask")], [expected[1:6, 2:5]] * 2
            )


@pytest.mark.parametrize("orientation", [2, 3, 4])
def test_a_turn_that_keeps_the_size_needs_a_word_on_the_mask(orientation):
    photo, expected = png(PHOTO, orientation), upright(orientation)
    for steps in both_orders():
        with pytest.raises(sk.SampleError, match="EXIF.*orient=false.*upright_annotations"):
            steps.apply(data=photo, mask=png(PLANE))
    for options, mask, result in [
        ({}, png(PLANE, orientation), expected),
        ({"upright_annotations": True}, png(expected), expected),
        ({"orient": False}, png(PLANE), PLANE),
        ({"orient": False}, png(PLANE, orientation), PLANE),
    ]:
        for steps in both_orders(**options):
            found = steps.apply(data=photo, mask=mask)
            assert_all_equal([found["image"][..., 0], found["mask"][..., 0]], [result] * 2)


@pytest.mark.parametrize(
    ("name", "stored", "turned"),
    [
        ("boxes", [[6.0, 0, 8, 2]], [[4.0, 6, 6, 8]]),
        ("keypoints", [[7.5, 1]], [[5, 7.5]]),
        ("mask", PLANE, np.rot90(PLANE, -1)),
    ],
)
def test_arrays_for_the_stored_photo_are_not_put_on_the_upright_one(name, stored, turned):
    photo = png(PHOTO, 6)
    with pytest.raises(sk.SampleError, match=f'"{name}" fits it as it is stored'):
        STEPS.decode_image().apply({"data": photo, name: stored})
    for orient, given in ((False, stored), (True, turned)):
        found = STEPS.decode_image(orient=orient).apply({"data": photo, name: given})
        assert_all_equal([found[name]], [given])


@pytest.mark.parametrize("between", [lambda steps: steps.cache(), lambda steps: sk.concat([steps])])
def test_a_mask_that_is_decoded_far_from_its_photo_is_right_or_refused(between):
    def masks(mask):
        photos = sk.read_arrays(data=[png(PHOTO, 6)], mask=[mask]).decode_image()
        return rows(between(photos).decode_image(input="mask", mode="index"), "mask")[0][..., 0]

    assert_all_equal([masks(png(upright(6))), masks(png(PLANE, 6))], [upright(6)] * 2)
    with pytest.raises(sk.SampleError, match="before cache or concat"):
        masks(png(PLANE))


def test_a_grey_file_named_label_turns_with_its_photo():
    steps = STEPS.decode_image().decode_image(input="label", output="label", mode="gray")
    found = steps.apply(data=png(PHOTO, 6), label=png(PLANE))
    assert_all_equal([found["label"][..., 0]], [upright(6)])


def test_a_mask_that_is_dropped_does_not_stop_its_turned_photo():
    photos = sk.read_arrays(data=[png(PHOTO, 3)], mask=[PLANE]).decode_image()
    assert_all_equal(rows(photos.select(["image"]), "image"), [PHOTO[::-1, ::-1]])


@pytest.mark.parametrize("name", ["segmentation_mask", "label_map", "annotation"])
def test_masks_as_data_set_hubs_name_them_follow(name):
    found = STEPS.crop(1, 2, 4, 4).apply({"image": PHOTO, name: PLANE})
    assert_all_equal([found[name]], [PLANE[1:5, 2:6]])


def test_a_reader_of_stored_annotations_needs_a_decoder_that_does_not_turn(tmp_path):
    (tmp_path / "a.png").write_bytes(png(PHOTO, 3))
    objects = [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 2, 2]}]
    document = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": objects}
    (tmp_path / "a.json").write_text(json.dumps(document))
    stored = sk.read_coco(tmp_path / "a.json", orient=False)
    with pytest.raises(sk.SampleError, match="the reader has orient=false"):
        rows(stored.decode_image(), "image")
    assert_all_equal(rows(stored.decode_image(orient=False), "image"), [PHOTO])


def test_class_0_is_not_taken_for_the_background():
    objects = sk.read_arrays(image=PHOTO[None], boxes=[[[0.0, 0, 4, 6]]], box_labels=[[0]])
    anchors = [0, 0, 0.5, 1, 0.5, 0, 1, 1]
    with pytest.raises(sk.Error, match="label 0.*background"):
        rows(objects.encode_boxes(anchors=anchors), "anchor_labels", on_error="skip")
    apart = objects.encode_boxes(anchors=anchors, background=-1)
    assert_all_equal(rows(apart, "anchor_labels"), [[0, -1]])
    shifted = objects.compute("box_labels + 1").encode_boxes(anchors=anchors)
    assert_all_equal(rows(shifted, "anchor_labels"), [[1, 0]])


def test_pad_rounds_up_pixels_but_not_objects_and_fills_a_mask_as_its_role_says():
    objects = sk.read_arrays(
        image=[PHOTO, PHOTO[:3]],
        mask=[PLANE, PLANE[:3]],
        boxes=[BOXES, BOXES[:1]],
        box_masks=[np.stack([PLANE] * 2), PLANE[None, :3]],
        layout={"box_masks": "OHW"},
    ).set_role(field="mask", role="mask", fill=255)
    (batch,) = sk.Loader(objects.pad(multiple=16), 2)
    assert batch["box_masks"].shape == (2, 2, 16, 16) and batch["boxes"].shape[:2] == (2, 2)
    assert (batch["mask"][1, 3:] == 255).all() and (batch["image"][1, 3:] == 0).all()
    (batch,) = sk.Loader(objects.pad("boxes", multiple=[16, 1]), 2)
    assert batch["boxes"].shape == (2, 16, 4)


def test_a_slice_may_not_part_a_picture_from_its_mask():
    sample, cut = {"image": PHOTO, "mask": PLANE}, STEPS.slice(step=-1, axis=1)
    for refused in (cut, STEPS.take([1, 0])):
        with pytest.raises(sk.InvalidError, match='"mask" would no longer match'):
            refused.apply(sample)
    found = cut.slice(step=-1, axis=1, input="mask").take([0], axis=-1).apply(sample)
    assert_all_equal([found["image"][..., 0], found["mask"]], [PLANE[:, ::-1]] * 2)


def test_a_map_may_not_be_decoded_after_its_picture_has_moved():
    sample = {"data": png(PHOTO), "depth": png(PLANE)}
    late = STEPS.decode_image().flip().decode_image(input="depth", output="depth", mode="index")
    with pytest.raises(sk.InvalidError, match='before "depth" is decoded'):
        late.apply(sample)
    assert (
        late.flip(input="depth").apply(sample)["depth"][..., 0].tolist() == PLANE[:, ::-1].tolist()
    )
