"""Oriented boxes, against a mask that is painted inside them and moved with the same picture."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support.detection import put, put_picture

sk = pytest.importorskip("stoker")

STEPS = sk.Pipeline()
# Sides of 50 and 20 pixels, the longer along 4, 3.
SHIP = np.float32([[[30, 10], [70, 40], [58, 56], [18, 26]]])
ANGLE = np.arctan2(3, 4)


def painted(corners, height, width):
    """The pixels whose centres lie inside."""
    fine = Image.new("L", (5 * width, 5 * height))
    ImageDraw.Draw(fine).polygon([tuple(point) for point in 5 * corners - 0.5], fill=1)
    return np.array(fine)[2::5, 2::5]


def moved(steps, boxes=SHIP, **more):
    image = np.zeros((70, 90, 3), np.uint8)
    return steps.apply(image=image, boxes=boxes, box_labels=np.arange(len(boxes)), **more)


@pytest.mark.parametrize(
    "steps",
    [
        STEPS.flip(),
        STEPS.rot90(),
        STEPS.resize(size=[140, 120]),
        STEPS.rotate(angle=25, expand=True),
        STEPS.affine(angle=-40, shear_x=15, scale=0.9),
        STEPS.perspective(),
        STEPS.letterbox(size=128),
        STEPS.pad_image(multiple=64).random_zoom_out(),
        STEPS.random_crop_around(size=66, boxes="boxes"),
    ],
)
def test_the_corners_hold_the_object_after_each_step(steps):
    result = moved(steps, mask=painted(SHIP[0], 70, 90))
    inside = painted(result["boxes"][0], *result["mask"].shape)
    assert (inside & result["mask"]).sum() / (inside | result["mask"]).sum() > 0.93


def test_a_cut_box_keeps_its_angle_and_ends_where_its_object_does():
    result = moved(STEPS.crop(top=0, left=0, height=70, width=46))
    # The last of it is where its far long side leaves, at 46, 47: 35 pixels along from 18, 26.
    np.testing.assert_allclose(
        result["boxes"], [[[30, 10], [58, 31], [46, 47], [18, 26]]], atol=1e-4
    )


def test_a_box_goes_with_its_rows_when_only_its_bounds_are_left():
    boxes = np.concatenate([SHIP, [[[62, 10], [68, 10], [68, 14], [62, 14]]]]).astype(np.float32)
    result = moved(STEPS.crop(top=0, left=60, height=20, width=30), boxes)
    assert result["box_labels"].tolist() == [1]
    assert result["boxes"].tolist() == [[[2, 10], [8, 10], [8, 14], [2, 14]]]


@pytest.mark.parametrize(("least", "count"), [(0.49, 1), (0.51, 0)])
def test_visibility_is_a_share_of_the_oriented_area(least, count):
    steps = STEPS.set_role(field="boxes", role="boxes", min_visibility=least)
    assert len(moved(steps.crop(top=0, left=0, height=70, width=44))["boxes"]) == count


@pytest.mark.parametrize(("least", "count"), [(19, 1), (21, 0)])
def test_filter_boxes_measures_along_the_sides(least, count):
    assert len(moved(STEPS.filter_boxes(min_size=least))["boxes"]) == count


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (STEPS.elastic(), "only steps that keep lines straight"),
        (STEPS.wave(), "only steps that keep lines straight"),
        (STEPS.encode_boxes(anchors=[[0, 0, 1, 1]]), "takes no oriented boxes"),
        (STEPS.convert_boxes(out_fmt="xywh"), "takes no oriented boxes"),
        (STEPS.convert_oriented_boxes(out_fmt="cxcywhr").flip(), "is cxcywhr, but only"),
        (STEPS.warp(matrix=[1, 0, 0, 0, 1, 0, 0.02, 0, -1]), "crosses the horizon"),
    ],
)
def test_what_cannot_keep_four_corners_is_refused(steps, cause):
    with pytest.raises(sk.Error, match=cause):
        moved(steps)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"out_fmt": "xyxy"}, [18, 10, 70, 56]),
        ({"out_fmt": "cxcywhr"}, [44, 33, 50, 20, ANGLE]),
        ({"out_fmt": "cxcywhr", "degrees": True}, [44, 33, 50, 20, -np.degrees(ANGLE)]),
        ({"out_fmt": "cxcywhrn"}, [44 / 90, 33 / 70, 50 / 90, 20 / 70, ANGLE]),
    ],
)
def test_formats_do_not_depend_on_which_corner_is_first(arguments, expected):
    steps = STEPS.convert_oriented_boxes(**arguments)
    for boxes in (SHIP, np.roll(SHIP, 1, 1), SHIP[:, ::-1], SHIP.reshape(1, 8)):
        np.testing.assert_allclose(moved(steps, boxes)["boxes"], [expected], rtol=1e-5)


def test_a_centre_and_an_angle_become_corners_that_move():
    result = moved(STEPS.convert_oriented_boxes().flip(), np.float32([[44, 33, 50, 20, ANGLE]]))
    np.testing.assert_allclose(result["boxes"], SHIP * [-1, 1] + [90, 0], atol=1e-4)


@pytest.mark.parametrize(
    "step", [STEPS.mosaic(size=120), STEPS.paste(height=40, width=40), STEPS.copy_paste()]
)
def test_joined_pictures_have_a_box_around_all_that_shows_of_each_object(tmp_path, step):
    for number, corners in enumerate([SHIP[0], [90, 70] - SHIP[0] * 0.7]):
        pixels = np.uint8(255) * painted(corners, 70, 90)
        Image.fromarray(pixels).save(put_picture(tmp_path / f"{number}.png"))
        put(tmp_path / f"{number}.txt", "0 " + " ".join(map(str, (corners / [90, 70]).ravel())))
    steps = sk.read_yolo(tmp_path, task="obb").decode_image().then(step)
    for epoch in range(6):
        batch = sk.Loader(steps, 2).batch(epoch, 0)
        for image, boxes in zip(batch["image"], batch["boxes"]):
            white = image[..., 0] > 0
            insides = [painted(box, *white.shape) > 0 for box in boxes]
            assert (white & ~np.any(insides, axis=0)).sum() <= 0.05 * white.sum()
            assert all(white[inside].mean() > 0.3 for inside in insides if inside.sum() > 50)
