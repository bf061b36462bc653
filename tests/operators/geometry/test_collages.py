"""mosaic, paste and copy_paste, on pictures whose pixels say which sample and place they are of."""

import numpy as np
import pytest
from scenes import box_around, coordinates, masks_of, most_apart, samples, sk, steps
from scipy import stats

COUNT = 6
STEPS = {
    "mosaic": steps.mosaic(size=(56, 70), fill=255),
    "paste": steps.paste(height={"uniform": [5, 40]}, width=22),
    "copy_paste": steps.copy_paste(),
}
each_step = pytest.mark.parametrize("name", STEPS)


def scene(number, same_size=True):
    """Object 10 * number + row has its label in `mask`, and a keypoint on one of its pixels."""
    height, width = (32, 40) if same_size else (28 + 3 * number, 50 - 3 * number)
    random = np.random.default_rng(number)
    starts = random.integers(0, 5, (3, 2)) + [[0, 0], [17, 0], [8, 14]]
    boxes = np.hstack([starts, starts + random.integers(5, 10, (3, 2))])[: number % 4]
    masks = masks_of(boxes, height, width) & (np.indices((height, width)).sum(0) % 3 > 0)
    labels = 10 * number + np.arange(1, len(boxes) + 1)
    points = [[*np.argwhere(mask)[7][::-1] + 0.5, 2] for mask in masks]
    places = coordinates(height, width).astype("uint8")
    return {
        "image": np.dstack([places, np.full((height, width), number, "uint8")]),
        "mask": (masks * labels[:, None, None]).sum(0).astype("int16"),
        "boxes": boxes.astype("float32"),
        "box_labels": labels,
        "box_masks": masks,
        "keypoints": np.float32(points).reshape(-1, 1, 3),
    }


def reader(scenes, without=(), **layouts):
    fields = {name: [each[name] for each in scenes] for name in scenes[0] if name not in without}
    layouts |= {name: "" for name in ("box_masks", "keypoints") if name in fields}
    return sk.read_arrays(**fields, layout=layouts)


def results(pipeline, seeds=8):
    return [sample for seed in range(seeds) for sample in samples(pipeline, seed=seed)]


@each_step
def test_every_annotation_is_of_the_pixels_under_it(name):
    scenes = [scene(number, name == "copy_paste") for number in range(COUNT)]
    found = results(reader(scenes).then(STEPS[name]))
    assert any(len(set(sample["box_labels"] // 10)) > 1 for sample in found)
    for sample in found:
        image, mask = sample["image"], sample["mask"]
        wanted = np.zeros_like(mask)
        for number, each in enumerate(scenes):
            here = image[..., 2] == number
            wanted[here] = each["mask"][image[here][:, 1], image[here][:, 0]]
        assert most_apart(mask, wanted) == 0
        assert most_apart(np.tensordot(sample["box_labels"], sample["box_masks"], 1), mask) == 0
        rows = zip(*(sample[field] for field in ("box_labels", "boxes", "box_masks", "keypoints")))
        for label, box, own, [(x, y, visibility)] in rows:
            if own.any():
                assert most_apart(box, box_around(own)) <= 2
            first = scenes[label // 10]["keypoints"][label % 10 - 1, 0, :2].astype(int)
            shows = (image[own > 0] == (*first, label // 10)).all(-1).any()
            assert visibility == 2 * shows
            assert not shows or (own[int(y), int(x)] and (image[int(y), int(x), :2] == first).all())


@each_step
def test_planes_and_clips_are_joined_alike(name):
    scenes = [scene(number) for number in range(COUNT)]
    wanted = samples(reader(scenes).then(STEPS[name]))
    for layout, arrange in (
        ("CHW", lambda image: image.transpose(2, 0, 1)),
        ("FHWC", lambda image: np.stack([image, image]).astype("float32")),
    ):
        changed = [each | {"image": arrange(each["image"])} for each in scenes]
        found = samples(reader(changed, image=layout).then(STEPS[name]), threads=3)
        for one, other in zip(found, wanted):
            for field, value in (other | {"image": arrange(other["image"])}).items():
                assert most_apart(one[field], value) == 0, (layout, field)


def test_a_mosaic_meets_at_an_even_point_and_draws_evenly():
    pictures = np.stack([scene(number)["image"] for number in range(COUNT)])
    centres, others = [], []
    for sample in results(sk.read_arrays(image=pictures).mosaic(size=(64, 80), fill=255), 50):
        image = sample["image"]
        y, x = np.argwhere((image == (39, 31, sample["index"])).all(-1))[0] + 1
        numbers = image[y - 1 : y + 1, x - 1 : x + 1, 2].ravel()
        canvas = np.full((64 + 64, 80 + 80, 3), 255, np.uint8)
        four = np.vstack([np.hstack(pictures[numbers[:2]]), np.hstack(pictures[numbers[2:]])])
        canvas[y : y + 64, x : x + 80] = four
        assert most_apart(image, canvas[32:96, 40:120]) == 0
        centres.append((y - 16, x - 20))
        others += list(numbers[1:])
    for drawn, choices in zip((*np.transpose(centres), others), (32, 40, COUNT)):
        counts = np.bincount(drawn)
        assert len(counts) == choices and stats.chisquare(counts).pvalue > 0.001


def test_a_given_rectangle_is_pasted_as_far_as_both_pictures_reach():
    pictures = np.stack([scene(number)["image"] for number in range(COUNT)])
    options = {"height": 10, "width": 30, "top": -2, "left": 5, "source_top": 4, "source_left": 20}
    for sample in samples(sk.read_arrays(image=pictures).paste(**options)):
        wanted = pictures[sample["index"]].copy()
        wanted[:8, 5:25] = pictures[sample["image"][0, 5, 2], 6:14, 20:]
        assert most_apart(sample["image"], wanted) == 0
    outside = sk.read_arrays(image=pictures).paste(**options | {"left": 40})
    assert most_apart([sample["image"] for sample in samples(outside)], pictures) == 0


def test_a_pasted_rectangle_lies_anywhere():
    pictures = np.stack([scene(number)["image"] for number in range(COUNT)])
    options = {"height": 30, "width": 37}
    drawn = []
    for sample in results(sk.read_arrays(image=pictures).paste(**options), 60):
        foreign = np.argwhere(sample["image"][..., 2] != sample["index"])
        drawn += [(*corner, *sample["image"][tuple(corner)][1::-1]) for corner in foreign[:1]]
    for places, choices in zip(np.transpose(drawn), (3, 4, 3, 4)):
        counts = np.bincount(places)
        assert len(counts) == choices and stats.chisquare(counts).pvalue > 0.001


def test_covered_boxes_shrink_or_go():
    boxes = np.float32([[[12, 12, 18, 18], [5.5, 12, 15, 18], [5, 5, 15, 15], [25, 1, 30, 5]]] * 2)
    options = {"height": 10, "width": 10, "top": 10, "left": 10, "source_top": 22, "source_left": 0}
    pipeline = sk.read_arrays(image=np.zeros((2, 32, 40, 3), "uint8"), boxes=boxes).paste(**options)
    assert samples(pipeline)[0]["boxes"].tolist() == [
        [5.5, 12, 10, 18],
        [5, 5, 15, 15],
        [25, 1, 30, 5],
    ]


def test_copy_paste_takes_its_share_of_boxes_at_this_pictures_size():
    small = {"image": np.full((20, 20), 1, "uint8"), "boxes": np.float32([[0, 0, 5, 5]])}
    large = {"image": np.full((40, 60), 2, "uint8"), "boxes": np.float32([[30, 20, 60, 40]])}
    found = results(reader([small, large]).copy_paste(share=1), 10)
    joined = [each for each in found if each["index"] == 1 and len(each["boxes"]) == 2]
    assert joined[0]["boxes"].tolist() == [[30, 20, 60, 40], [0, 0, 15, 10]]
    assert most_apart(joined[0]["image"], 2 - masks_of([[0, 0, 15, 10]], 40, 60)[0]) == 0

    apart = [
        small | {"boxes": np.float32([[i % 20, i // 20, i % 20 + 1, i // 20 + 1]])}
        for i in range(400)
    ]
    found = samples(reader(apart).copy_paste(share=0.3))
    pasted = sum(len(each["boxes"]) - 1 for each in found)
    assert stats.binomtest(pasted, 400, 0.3).pvalue > 0.001


@each_step
def test_a_sample_with_unsound_annotations_costs_only_itself(name):
    scenes = [scene(number) for number in range(COUNT)]
    scenes[1]["mask"] = scenes[1]["mask"][1:]
    scenes[2]["boxes"][0, 0] = np.nan
    found = samples(reader(scenes).then(STEPS[name]), on_error="skip")
    assert [each["index"] for each in found] == [0, 3, 4, 5]


def test_mistakes_are_named():
    pictures = sk.read_arrays(image=np.zeros((2, 8, 8, 3), "uint8"), keypoints=np.zeros((2, 5, 2)))
    for make, message in (
        (lambda: samples(pictures.mosaic(size=1)), "at least 2x2"),
        (lambda: samples(pictures.mosaic(size=9)), '"keypoints" cannot gain rows'),
        (lambda: samples(pictures.select(fields="image").copy_paste()), "has no boxes"),
        (lambda: steps.mosaic(size=9).apply(image=np.zeros((8, 8))), "needs a reader"),
    ):
        with pytest.raises(sk.Error, match=message):
            make()
