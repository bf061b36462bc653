"""Formats, filters and anchor targets of boxes, against NumPy."""

import itertools

import numpy as np
import pytest
from scenes import masks_of, most_apart, noise, overlaps, sk, steps

IMAGE = noise(50, 100, 3)
FORMATS = {"xyxy": [10, 5, 40, 25], "xywh": [10, 5, 30, 20], "cxcywh": [25, 15, 30, 20]}
FORMATS |= {name + "n": np.divide(box, [100, 50, 100, 50]) for name, box in FORMATS.items()}
BOXES = np.float32(
    [[0, 0, 20, 20], [5, 5, 5.5, 30], [10, 10, 13, 13], [0, 40, 90, 45], [9, 9, 2, 2]]
)


@pytest.mark.parametrize(("first", "second"), list(itertools.product(FORMATS, repeat=2)))
def test_each_format_converts_to_each(first, second):
    pipeline = steps.convert_boxes(in_fmt=first, out_fmt=second)
    for shape in ((4,), (3, 4), (0, 4)):
        found = pipeline.apply(image=IMAGE, boxes=np.broadcast_to(FORMATS[first], shape))["boxes"]
        assert most_apart(found, np.broadcast_to(FORMATS[second], shape)) < 1e-6


def test_only_pixel_corners_move_with_the_picture():
    pipeline = steps.convert_boxes(input="yolo", in_fmt="cxcywhn").flip()
    found = pipeline.apply(image=IMAGE, yolo=np.array([FORMATS["cxcywhn"]]))
    assert most_apart(found["yolo"], [[60, 5, 90, 25]]) < 1e-6
    pipeline = steps.convert_boxes(out_fmt="xywhn").flip()
    with pytest.raises(sk.InvalidError, match="only xyxy moves"):
        pipeline.apply(image=IMAGE, boxes=np.array([FORMATS["xyxy"]]))


def filtered(**options):
    sample = {
        "boxes": BOXES,
        "box_labels": np.array([7, 7, 8, 9, 7]),
        "box_crowds": np.array([False, False, False, True, False]),
        "box_masks": masks_of(BOXES, 50, 100),
        "keypoints": np.arange(30, dtype="float32").reshape(5, 2, 3),
        "scores": np.arange(5) / 10,
    }
    pipeline = steps.set_role(field="scores", role="box_data").filter_boxes(**options)
    return sample, pipeline.apply(
        sample, image=IMAGE, ids=np.array([3, 0, 1, 3]), wrong=np.array([5])
    )


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, [0, 2, 3]),
        ({"min_size": 0, "min_area": 0}, [0, 1, 2, 3]),
        ({"min_size": 5}, [0, 3]),
        ({"min_area": 401}, [3]),
        ({"min_area": 1e6}, []),
        ({"max_ratio": 17}, [0, 2]),
        ({"classes": [9, 7]}, [0, 3]),
        ({"drop": "box_crowds"}, [0, 2]),
        ({"keep": "box_crowds"}, [3]),
        ({"max_count": 2}, [0, 2]),
        ({"rows": "ids"}, [3, 0, 3]),
    ],
)
def test_every_companion_loses_the_filtered_rows(options, rows):
    before, after = filtered(**options)
    for name, value in before.items():
        assert most_apart(after[name], value[rows]) == 0, name
    assert most_apart(after["image"], IMAGE) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": "wrong"}, "names row 5 of 5 boxes"),
        ({"keep": "ids"}, '"ids" has 4 numbers for 5 boxes'),
        ({"output": "other"}, "in place"),
    ],
)
def test_a_wrong_filter_is_named(options, message):
    with pytest.raises(sk.Error, match=message):
        filtered(**options)


def random_boxes(count, seed):
    random = np.random.default_rng(seed)
    starts = random.uniform(0, 0.6, (count, 2))
    return np.hstack([starts, starts + random.uniform(0.1, 0.4, (count, 2))])


def centred(boxes):
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])


def encoded(boxes, **options):
    pipeline = steps.center_crop(size=(50, 100)).encode_boxes(**options)
    labels = np.arange(1, len(boxes) + 1, dtype="int32")
    return pipeline.apply(image=IMAGE, boxes=boxes * [100, 50, 100, 50], box_labels=labels)


@pytest.mark.parametrize("threshold", [0.3, 0.5, 1])
def test_anchors_get_their_best_box_and_boxes_their_best_anchor(threshold):
    anchors, boxes = random_boxes(333, 0), random_boxes(9, 1)
    table = overlaps(boxes, anchors)
    rows = np.where(table.max(0) >= threshold, table.argmax(0), -1)
    rows[table.argmax(1)] = range(9)
    own = centred(anchors)
    matched = np.where(rows[:, None] < 0, own, centred(boxes)[rows])
    offsets = [10 * (matched - own)[:, :2] / own[:, 2:], 5 * np.log(matched / own)[:, 2:]]
    options = {"anchors": anchors.ravel().tolist(), "iou_threshold": threshold}
    found = encoded(boxes, **options)
    assert found["anchor_labels"].tolist() == (rows + 1).tolist()
    assert most_apart(found["anchor_boxes"], np.hstack(offsets)) < 1e-4
    assert most_apart(encoded(boxes, offsets=False, **options)["anchor_boxes"], matched) < 1e-6


def test_generated_anchors_are_those_of_the_ssd_paper():
    options = {"grids": (3, 1), "scales": (0.2, 0.8, 1), "max_ratios": (3, 2), "background": -1}
    found = encoded(np.zeros((0, 4)), offsets=False, **options)
    wanted = []
    for side, scale, larger, ratios in (
        (3, 0.2, 0.8, (2, 1 / 2, 3, 1 / 3)),
        (1, 0.8, 1, (2, 1 / 2)),
    ):
        sizes = [(scale, scale), ((scale * larger) ** 0.5,) * 2]
        sizes += [(min(scale * ratio**0.5, 1), min(scale / ratio**0.5, 1)) for ratio in ratios]
        for y, x in np.ndindex(side, side):
            wanted += [((x + 0.5) / side, (y + 0.5) / side, *size) for size in sizes]
    assert most_apart(found["anchor_boxes"], wanted) < 1e-6
    assert (found["anchor_labels"] == -1).all()


def test_a_box_without_area_gets_no_anchor():
    found = encoded(np.array([[0.5, 0.2, 0.5, 0.8]]), grids=4)
    assert not found["anchor_labels"].any() and not found["anchor_boxes"].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either anchors or grids"),
        ({"anchors": [0, 0, 1]}, "4 numbers for each"),
        ({"anchors": [0, 0, 1, 1, 0, 1, 1, 1]}, "anchor 1 has no area"),
        ({"grids": (2, 1), "scales": (0.1, 0.2)}, "scales one more"),
        ({"grids": 4000}, "the most is"),
    ],
)
def test_wrong_anchors_are_named(options, message):
    with pytest.raises(sk.Error, match=message):
        encoded(random_boxes(1, 0), **options)


def test_anchors_need_one_size():
    with pytest.raises(sk.Error, match="of one size"):
        steps.resize(shorter=9).encode_boxes(grids=2).apply(
            image=IMAGE, boxes=BOXES, box_labels=np.arange(5)
        )
