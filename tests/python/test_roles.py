"""Which fields follow a picture, and what is refused."""

import numpy as np
import pytest
from PIL import Image
from support.package import sk

STEPS = sk.Pipeline()
IMAGE = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
MASK = IMAGE[..., 0] // 50 * 50
BOXES = np.float32([[0, 0, 8, 8], [12, 6, 30, 18], [20, 12, 20, 15]])


def test_every_companion_follows_a_crop_a_resize_and_a_flip():
    masks = np.stack([level == MASK for level in (0, 50, 100)]).astype(np.uint8)
    points = np.float32([[[1, 1, 2], [2, 2, 2]], [[15, 7, 2], [35, 7, 1]], [[0, 0, 0], [11, 6, 1]]])
    steps = STEPS.set_role("keypoints", "keypoints", flip_pairs=[0, 1])
    result = (steps.crop(top=5, left=10, height=10, width=15).resize(size=(20, 45)).flip()).apply(
        image=IMAGE, mask=MASK, boxes=BOXES, box_labels=[7, 8, 9], box_masks=masks, keypoints=points
    )
    mask = np.fliplr(Image.fromarray(MASK[5:15, 10:25]).resize((45, 20), Image.NEAREST))
    assert np.array_equal(result["mask"], mask)
    assert np.array_equal(result["box_masks"], [mask == 50, mask == 100])
    assert result["boxes"].tolist() == [[0, 2, 39, 20], [15, 14, 15, 20]]
    assert result["box_labels"].tolist() == [8, 9]
    assert result["keypoints"].tolist() == [[[0, 0, 0], [30, 4, 2]], [[42, 2, 1], [0, 0, 0]]]


def test_a_second_picture_is_resampled_as_the_first():
    steps = STEPS.set_role("right", "picture").random_resized_crop(size=16).flip(p=0.5)
    for seed in range(8):
        result = steps.apply(image=IMAGE, right=IMAGE, seed=seed)
        assert np.array_equal(result["image"], result["right"])


def test_a_mask_has_its_own_fill():
    steps = STEPS.set_role("mask", "mask", fill=255).center_crop(size=(34, 40))
    result = steps.apply(image=IMAGE, mask=MASK)
    assert np.array_equal(result["mask"], np.pad(MASK, ((2, 2), (0, 0)), constant_values=255))
    assert not result["image"][:2].any()


def test_a_mask_is_not_interpolated_as_an_input_either():
    resized = STEPS.resize(size=(7, 9), input="mask").apply(mask=MASK)["mask"]
    assert np.array_equal(resized, Image.fromarray(MASK).resize((9, 7), Image.NEAREST))


@pytest.mark.parametrize(
    "steps",
    [
        STEPS.flip(output="mirrored"),
        STEPS.set_role("boxes", "none").flip(),
        STEPS.set_role("boxes", "boxes", picture="other").flip(),
        STEPS.flip(p=0),
    ],
)
def test_boxes_stay_where_their_picture_does(steps):
    assert np.array_equal(steps.apply(image=IMAGE, other=IMAGE, boxes=BOXES)["boxes"], BOXES)


def test_steps_and_companions_take_a_clip_where_there_is_no_image():
    clip = np.stack([IMAGE, 255 - IMAGE])
    result = STEPS.flip().apply(video=clip, boxes=BOXES[:1], layout={"video": "FHWC"})
    assert np.array_equal(result["video"], clip[:, :, ::-1])
    assert result["boxes"].tolist() == [[32, 0, 40, 8]]


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"mask": MASK[1:]}, sk.SampleError, '"mask" is 29x40 .* but "image" is 30x40'),
        ({"boxes": BOXES, "box_labels": [1]}, sk.SampleError, 'has 1 rows, but "boxes" has 3'),
        ({"boxes": np.float32([[5, 5, 2, 2]])}, sk.SampleError, "row 0 .* no x0, y0, x1, y1"),
        ({"boxes": np.float32([[0, 0, np.nan, 2]])}, sk.SampleError, "no x0, y0, x1, y1"),
        ({"mask": MASK.ravel()}, sk.InvalidError, "must be a decoded picture .* set_role"),
        ({"boxes": BOXES[:, :3]}, sk.InvalidError, r"must be boxes \[N, 4\]"),
    ],
)
def test_companions_that_do_not_fit_are_refused(fields, error, message):
    with pytest.raises(error, match=message):
        STEPS.flip().apply(image=IMAGE, **fields)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"field": "depht", "role": "mask"}, 'no field "depht"'),
        ({"field": "depth", "role": "mask", "flip_pairs": [0, 1]}, "only keypoints"),
        (
            {"field": "depth", "role": "keypoints", "flip_pairs": [0, 1, 1, 2]},
            "different keypoints",
        ),
        ({"field": "depth", "role": "mask", "picture": "depth"}, "cannot follow itself"),
    ],
)
def test_a_wrong_role_is_refused(arguments, message):
    with pytest.raises(sk.InvalidError, match=message):
        STEPS.set_role(**arguments).apply(image=IMAGE, depth=MASK)
