"""Masks, boxes and keypoints stay on what they mark, through every geometric step."""

import numpy as np
import pytest
from scenes import box_around, coordinates, masks_of, most_apart, noise, samples, sk, steps
from scipy import ndimage

HEIGHT, WIDTH = 60, 84
BOXES = np.float32([[30, 20, 50, 38], [2, 3, 14, 15], [60, 40, 84, 60], [20, 44, 36, 54]])
SMOOTH = {"filter": "bilinear"}
SWIRL = coordinates(50, 70) * 1.1 + 3 * np.sin(coordinates(50, 70)[..., ::-1] / 9)
STEPS = {
    "resize": steps.resize(size=(75, 70)),
    "resize by sides": steps.resize(shorter={"uniform": [60, 90]}, longer=110),
    "crop": steps.crop(top={"uniform": [-8, 20]}, left=17, height=50, width={"uniform": [30, 90]}),
    "center_crop": steps.center_crop(size=(70, 40)),
    "random_crop": steps.random_crop(size=50, padding=6),
    "random_resized_crop": steps.random_resized_crop(size=64, scale=(0.4, 1)),
    "flip": steps.flip(p=0.5),
    "flip down": steps.flip(axis="vertical"),
    "pad_image": steps.pad_image(padding=(3, 9), multiple=16, align_x=0.5),
    "random_zoom_out": steps.random_zoom_out(side_range=(1, 2)),
    "letterbox": steps.letterbox(size=96),
    "random_iou_crop": steps.random_iou_crop(),
    "random_crop_around": steps.random_crop_around(size=40, mask="mask"),
    "rot90": steps.rot90(k={"uniform": [0, 3]}),
    "rotate": steps.rotate(angle={"uniform": [-180, 180]}, **SMOOTH),
    "rotate and expand": steps.rotate(angle={"uniform": [-180, 180]}, expand=True, **SMOOTH),
    "affine": steps.affine(angle=20, scale=1.3, shear_x={"normal": [0, 9]}, size=70, **SMOOTH),
    "warp": steps.warp(matrix=[-1, 0.1, 80, 0, 1.1, 2, 0.001, 0.002, 1]),
    "perspective": steps.perspective(distortion_scale=0.3),
    "elastic": steps.elastic(alpha=40, sigma=6),
    "remap": steps.remap(map="swirl"),
    "lens": steps.lens(k1=0.1, bulge=0.2),
    "wave": steps.wave(amplitude_x=4, amplitude_y=3, wavelength_x=60),
    "a chain": steps.flip().resize(shorter=80).crop(top=9, left=9, height=60, width=70).rot90(),
    "one_of": steps.one_of([steps.flip(), steps.rot90(), steps.letterbox(size=90)]),
}
each_step = pytest.mark.parametrize("pipeline", STEPS.values(), ids=STEPS)


def scene(boxes=BOXES):
    """The picture has x, y and 1 inside; a fill of zeros shows as less than 1."""
    masks = masks_of(boxes, HEIGHT, WIDTH)
    labels = np.arange(1, len(boxes) + 1)
    shares = np.float32([0.2, 0.5, 0.9])[:, None]
    points = boxes[:, None, :2] * (1 - shares) + boxes[:, None, 2:] * shares
    return {
        "image": np.dstack([coordinates(HEIGHT, WIDTH), np.ones((HEIGHT, WIDTH), "float32")]),
        "mask": (masks * labels[:, None, None] * 50).sum(0).astype("int32"),
        "boxes": boxes,
        "box_labels": labels,
        "box_masks": masks,
        "keypoints": np.dstack([points, np.full((len(boxes), 3), 2)]).astype("float32"),
        "swirl": SWIRL.astype("float32"),
    }


def run(pipeline, sample, position=0, layout="HWC", picture="image"):
    layouts = {picture: layout, "box_masks": "", "keypoints": ""}
    return pipeline.apply(sample, position=position, layout=layouts)


@each_step
@pytest.mark.parametrize("position", range(4))
def test_annotations_stay_on_their_pixels(pipeline, position):
    before = scene()
    after = run(pipeline, before, position)
    image, rows = after["image"], after["box_labels"] - 1
    height, width = image.shape[:2]
    assert len(rows) > 0 and after["box_masks"].shape == (len(rows), height, width)
    assert set(np.unique(after["mask"])) <= {0, 50, 100, 150, 200}

    # Away from a pixel's edge, the mask has the value of the pixel that the picture came from.
    clear = (np.abs(image[..., :2] % 1 - 0.5) < 0.3).all(-1) & (image[..., 2] > 0.9999)
    x, y = image[clear][:, :2].astype(int).T
    assert clear.sum() > 100
    np.testing.assert_array_equal(after["mask"][clear], before["mask"][y, x])
    np.testing.assert_array_equal(after["box_masks"][:, clear], before["box_masks"][rows][:, y, x])
    assert not after["mask"][image[..., 2] == 0].any()

    for box, mask in zip(after["boxes"], after["box_masks"]):
        assert 0 <= box[0] < box[2] <= width and 0 <= box[1] < box[3] <= height
        tight = box_around(mask) if mask.any() else box
        assert (box[:2] <= tight[:2] + 1).all() and (box[2:] >= tight[2:] - 1).all()
        if (tight[:2] > 1).all() and (tight[2:] < (width - 1, height - 1)).all():
            assert most_apart(box, tight) < 1.5

    points, first = after["keypoints"].reshape(-1, 3), before["keypoints"][rows].reshape(-1, 3)
    inner = (points[:, :2] > 1).all(1) & (points[:, :2] < (width - 1, height - 1)).all(1)
    places = points[inner, 1::-1].T - 0.5
    shown = [ndimage.map_coordinates(image[..., axis], places, order=1) for axis in (0, 1)]
    assert inner.any() and most_apart(np.transpose(shown), first[inner, :2]) < 0.15
    assert (points[inner, 2] == 2).all()
    nearest = np.linalg.norm(image[2:-2, 2:-2, None, :2] - first[:, :2], axis=-1).min((0, 1))
    assert (points[nearest < 0.5, 2] == 2).all()


@pytest.mark.parametrize("name", [name for name in STEPS if name != "random_iou_crop"])
def test_a_box_stays_as_long_as_its_object_shows(name):
    for position in range(4):
        after = run(STEPS[name], scene(), position)
        assert set(np.unique(after["mask"]) // 50) - {0} <= set(after["box_labels"])


@each_step
def test_layouts_and_clips_move_alike(pipeline):
    sample = scene() | {"image": noise(HEIGHT, WIDTH, 3)}
    frames = np.stack([sample["image"], 255 - sample["image"]])
    wanted = [run(pipeline, sample | {"image": frame}, 1) for frame in frames]
    clip = np.stack([each["image"] for each in wanted])
    for layout, image, result in (
        ("CHW", frames[0].transpose(2, 0, 1), clip[0].transpose(2, 0, 1)),
        ("HW", frames[0, ..., 1], clip[0, ..., 1]),
        ("FHWC", frames, clip),
        ("FCHW", frames.transpose(0, 3, 1, 2), clip.transpose(0, 3, 1, 2)),
    ):
        found = run(pipeline, sample | {"image": image}, 1, layout)
        for name, value in (wanted[0] | {"image": result}).items():
            assert most_apart(found[name], value) == 0, (layout, name)


@each_step
def test_no_boxes_stay_none(pipeline):
    after = run(pipeline, scene(BOXES[:0]))
    assert after["boxes"].shape == (0, 4) and after["keypoints"].shape == (0, 3, 3)
    assert after["box_masks"].shape == (0, *after["image"].shape[:2])


@each_step
def test_tiny_and_empty_pictures_do_no_harm(pipeline):
    for height, width in ((1, 1), (1, 50), (50, 2), (0, 5)):
        sample = {"image": noise(height, width, 3), "mask": noise(height, width)}
        sample |= {"boxes": np.float32([[0, 0, 1, 1]]), "swirl": SWIRL}
        try:
            after = pipeline.apply(sample)
        except sk.Error as error:
            assert "too small" in str(error) or (height == 0 and "empty" in str(error))
        else:
            assert after["mask"].shape == after["image"].shape[:2]


@each_step
def test_fusion_and_threads_change_nothing(pipeline):
    fields = {name: [value] * 6 for name, value in scene().items()}
    fields["image"] = [noise(HEIGHT, WIDTH, 3, seed=seed) for seed in range(6)]
    whole = sk.read_arrays(**fields).then(pipeline).flip(p=0.5).resize(size=33)
    for one, other in zip(samples(whole), samples(whole, threads=3, fuse=False)):
        for name, value in one.items():
            assert most_apart(other[name], value) == 0, name


@pytest.mark.parametrize(
    ("pipeline", "mirrors"),
    [
        (steps.flip(), True),
        (steps.flip(axis="vertical"), True),
        (steps.flip().flip(axis="vertical"), False),
        (steps.rotate(angle=180), False),
        (steps.warp(matrix=[0, 1, 0, 1, 0, 0]), True),
        (steps.warp(matrix=[0, -2, 0, -2, 0, 0, 0, 0, -2]), True),
        (steps.warp(matrix=[-1, 0, 0, 0, -1, 0, 0, 0, -1]), False),
        (steps.warp(matrix=[-1, 0, 0, 0, -1, 0, 0, 0, -1], inverse=True), False),
        (steps.remap(map="mirror"), True),
        (steps.wave(amplitude_x=1, amplitude_y=1), False),
    ],
)
def test_left_and_right_swap_in_a_mirror_image_only(pipeline, mirrors):
    paired = steps.set_role(field="keypoints", role="keypoints", flip_pairs=[0, 2]).then(pipeline)
    points = np.float32([[5, 6, 1], [9, 9, 2], [12, 6, 3]])
    mirror = coordinates(20, 20)[:, ::-1]
    after = paired.apply(image=noise(20, 20), keypoints=points, mirror=mirror)
    assert after["keypoints"][:, 2].tolist() == ([3, 2, 1] if mirrors else [1, 2, 3])


def test_roles_choose_fill_filter_and_picture():
    pipeline = (
        steps.set_role(field="mask", role="mask", fill=255)
        .set_role(field="depth", role="picture")
        .set_role(field="boxes", role="none")
        .rotate(angle=30, fill=9, **SMOOTH)
    )
    plane = noise(20, 30)
    after = pipeline.apply(image=plane, depth=plane, mask=plane, boxes=BOXES)
    assert (
        most_apart(after["depth"], steps.rotate(angle=30, **SMOOTH).apply(image=plane)["image"])
        == 0
    )
    assert (
        most_apart(after["mask"], steps.rotate(angle=30, fill=255).apply(image=plane)["image"]) == 0
    )
    assert most_apart(after["boxes"], BOXES) == 0


@pytest.mark.parametrize("name", ["flip", "letterbox", "rotate", "random_iou_crop"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mask": np.zeros((9, 9), "int32")}, '"mask" is 9x9'),
        ({"box_masks": np.zeros((4, 60, 83), "uint8")}, '"box_masks" is 60x83'),
        ({"box_labels": np.arange(3)}, '"box_labels" has 3 rows'),
        ({"boxes": BOXES[:, ::-1]}, "no x0, y0, x1, y1"),
        ({"boxes": BOXES * np.nan}, "no x0, y0, x1, y1"),
        ({"boxes": BOXES[:, :3]}, r"\[N, 4\]"),
    ],
)
def test_annotations_that_do_not_match_are_a_bad_sample(name, change, message):
    pipeline = steps.flip() if name == "flip" else STEPS[name]
    with pytest.raises(sk.InvalidError if "N, 4" in message else sk.SampleError, match=message):
        run(pipeline, scene() | change)
