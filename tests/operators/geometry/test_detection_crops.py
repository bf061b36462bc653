"""Crops that look at boxes or at a mask: what they promise, and their distribution."""

from collections import Counter

import numpy as np
import pytest
from scenes import box_around, coordinates, most_apart, overlaps, sk, steps
from scipy import ndimage, stats

BOXES = np.float32([[10, 10, 50, 45], [55, 20, 75, 55], [5, 48, 20, 58]])
GRID = coordinates(60, 80)


def crops(pipeline, count, **fields):
    """x0, y0, x1, y1 of each crop, and the samples."""
    found = [pipeline.apply(image=GRID, position=i, **fields) for i in range(count)]
    corners = [[*each["image"][0, 0] - 0.5, *each["image"][-1, -1] + 0.5] for each in found]
    return np.array(corners), found


def centres_inside(crop):
    centres = (BOXES[:, :2] + BOXES[:, 2:]) / 2
    return ((centres > crop[:2]) & (centres < crop[2:])).all(1)


def test_an_iou_crop_overlaps_a_box_and_keeps_those_centred_in_it():
    pipeline = steps.random_iou_crop(sampler_options=0.5)
    for crop, sample in zip(*crops(pipeline, 100, boxes=BOXES, box_labels=np.arange(3))):
        inside = centres_inside(crop)
        assert overlaps(BOXES[inside], [crop]).max() >= 0.5
        assert sample["box_labels"].tolist() == np.flatnonzero(inside).tolist()
        wanted = BOXES[inside].reshape(-1, 2).clip(crop[:2], crop[2:]) - crop[:2]
        assert most_apart(sample["boxes"], wanted.reshape(-1, 4)) == 0


def test_iou_crops_are_distributed_as_by_rejection():
    random = np.random.default_rng(0)
    sizes = (random.uniform(0.3, 1, (3000, 2)) * (80, 60)).astype(int)
    starts = (random.uniform(size=(3000, 2)) * ((80, 60) - sizes)).astype(int)
    wanted = np.array(
        [
            crop
            for crop, size in zip(np.hstack([starts, starts + sizes]), sizes)
            if 0.5 <= size[0] / size[1] <= 2
            and overlaps(BOXES[centres_inside(crop)], [crop]).max(initial=0) >= 0.3
        ]
    )
    found, _ = crops(steps.random_iou_crop(sampler_options=(0.3, 1)), 1000, boxes=BOXES)
    whole = (found == (0, 0, 80, 60)).all(1)
    assert stats.binomtest(int(whole.sum()), 1000).pvalue > 0.001
    for side in range(4):
        assert stats.ks_2samp(found[~whole, side], wanted[:, side]).pvalue > 0.001


@pytest.mark.parametrize("boxes", [BOXES[:0], BOXES / 50, BOXES + 1000])
def test_an_iou_crop_that_finds_nothing_leaves_the_picture_whole(boxes):
    found, _ = crops(steps.random_iou_crop(sampler_options=0.9), 2, boxes=boxes)
    assert (found == (0, 0, 80, 60)).all()


def assert_even(found, wanted):
    counts = Counter(map(tuple, np.asarray(found).tolist()))
    assert set(counts) == set(map(tuple, np.asarray(wanted).tolist()))
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize(
    ("roi", "lefts", "tops"),
    [
        ([30, 20, 38, 29], range(28, 31), range(19, 21)),
        ([0.5, 52.2, 3, 70], range(1), range(50, 51)),
        ([30, 20, 43, 29.5], range(30, 34), range(20, 21)),
    ],
)
def test_a_crop_around_a_box_is_any_that_has_the_most_of_it(roi, lefts, tops):
    found, _ = crops(steps.random_crop_around(size=10, boxes="roi"), 120, roi=np.float32(roi))
    wanted = [(left, top, left + 10, top + 10) for left in lefts for top in tops]
    assert set(map(tuple, found.tolist())) == set(wanted)
    if len(wanted) > 1:
        assert_even(found, wanted)


def test_each_box_in_the_picture_is_as_likely():
    rois = np.vstack([BOXES, BOXES + 100, BOXES * np.nan])
    assert_even(crops(steps.random_crop_around(boxes="roi"), 150, roi=rois)[0], BOXES)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32"])
def test_pixels_classes_and_objects_of_a_mask_are_as_likely(dtype):
    mask = np.zeros((60, 80), dtype)
    mask[3:5, 77:80], mask[59, 0], mask[20, 20:22], mask[30:40, 30:40] = 7, 7, 2, 255
    options = {"mask": "map", "background": (0, 255)}
    found, _ = crops(steps.random_crop_around(size=1, **options), 300, map=mask)
    assert_even(found[:, 1::-1], np.argwhere((mask == 7) | (mask == 2)))
    found, _ = crops(steps.random_crop_around(pick="class", **options), 100, map=mask)
    assert_even(found, [box_around(mask == 7), box_around(mask == 2)])
    found, _ = crops(steps.random_crop_around(mask="map", pick="object", classes=7), 100, map=mask)
    assert_even(found, [(77, 3, 80, 5), (0, 59, 1, 60)])


def test_objects_are_scipys():
    mask = np.zeros((60, 80), bool)
    mask[10:22, 10:28] = np.random.default_rng(0).random((12, 18)) < 0.55
    objects, count = ndimage.label(mask)
    found, _ = crops(steps.random_crop_around(mask="map", pick="object"), 15 * count, map=mask)
    assert_even(found, [box_around(objects == number + 1) for number in range(count)])


def test_without_a_target_the_crop_lies_anywhere():
    mask = np.zeros((60, 80), np.uint8)
    pipeline = steps.random_crop_around(size=(59, 78), mask="map")
    assert_even(crops(pipeline, 150, map=mask)[0][:, :2], list(np.ndindex(3, 2)))
    mask[30, 30] = 1
    found, _ = crops(steps.random_crop_around(size=1, mask="map", foreground=0.3), 400, map=mask)
    assert stats.binomtest(int((found[:, :2] == 30).all(1).sum()), 400, 0.3).pvalue > 0.001


@pytest.mark.parametrize(
    ("operator", "options", "message"),
    [
        ("random_iou_crop", {}, "has no boxes"),
        ("random_iou_crop", {"min_scale": 0.9, "max_scale": 0.5}, "above its maximum"),
        ("random_crop_around", {"size": 5}, "either boxes or mask"),
        ("random_crop_around", {"mask": "map"}, "needs a size"),
        ("random_crop_around", {"size": 5, "mask": "map"}, "one value for each pixel"),
        ("random_crop_around", {"size": 5, "mask": "image"}, "one value for each pixel"),
        ("random_crop_around", {"boxes": "map"}, r"\[N, 4\] or \[4\]"),
    ],
)
def test_mistakes_are_named(operator, options, message):
    with pytest.raises(sk.Error, match=message):
        getattr(steps, operator)(**options).apply(image=GRID, map=np.ones((5, 5)))
