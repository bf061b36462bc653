"""read_yolo, read_voc, oriented boxes and yolo-train against Ultralytics and torchvision."""

import os
import random
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from scipy import stats
from support.detection import put, put_picture, voc_object, voc_xml, write_voc, write_yolo
from support.package import ENVIRONMENT, ROOT, rows
from support.pictures import exif

# Keeps Ultralytics off the network, and away from the user's settings.
SETTINGS = tempfile.TemporaryDirectory()
os.environ |= {"YOLO_OFFLINE": "True", "YOLO_CONFIG_DIR": SETTINGS.name, "YOLO_VERBOSE": "False"}

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
v2 = pytest.importorskip("torchvision.transforms.v2")
augment = pytest.importorskip("ultralytics.data.augment")
ultralytics = pytest.importorskip("ultralytics")
sk = pytest.importorskip("stoker")
ops, tv, F = ultralytics.utils.ops, torchvision.tv_tensors, v2.functional

STEPS = sk.Pipeline()
SIZES = [(375, 500), (500, 333), (480, 640), (700, 900), (97, 61), (427, 640)]
DATA = {"names": dict(enumerate("abcd")), "nc": 4, "channels": 3}
POSE = {"kpt_shape": [3, 3], "flip_idx": [0, 2, 1]}


def random_line(draw, task, edge):
    size = draw.uniform(0.1, 0.5, 2)
    center = draw.uniform(size / 2, edge - size / 2)
    numbers = [*center, *size]
    if task in ("segment", "obb"):
        count = 4 if task == "obb" else draw.integers(5, 12)
        angles = (np.arange(count) + draw.random()) * 2 * np.pi / count
        numbers = (center + size / 2 * np.stack([np.cos(angles), np.sin(angles)], 1)).ravel()
    elif task == "pose":
        numbers += [x for _ in range(3) for x in (*draw.random(2), draw.integers(1, 3))]
    return f"{draw.integers(4)}.0 " + " ".join(f"{number:.6f}" for number in numbers)


def write_data_set(root, task="detect", edge=1.008):
    """Gives Ultralytics' training set of it."""
    draw = np.random.default_rng(0)
    for number, size in enumerate(SIZES * 2):
        turned = {"exif": exif(6)} if number == 7 else {}
        put_picture(root / f"images/train/{number}.jpg", *size, seed=number, **turned)
        count = 0 if number in (3, 4) else draw.integers(1, 8)
        if count or number == 4:
            lines = [random_line(draw, task, edge) + "\r\n" for _ in range(count)]
            put(root / f"labels/train/{number}.txt", "".join(lines))
    data = DATA | (POSE if task == "pose" else {})
    ultralytics.utils.YAML.save(root / "data.yaml", data | {"train": "images/train"})
    settings = ultralytics.cfg.get_cfg(overrides={"task": task})
    return ultralytics.data.build_yolo_dataset(settings, str(root / "images/train"), 16, data)


@pytest.mark.parametrize("task", ["detect", "segment", "pose", "obb"])
def test_read_yolo_is_within_a_thousandth_of_a_pixel_of_ultralytics(tmp_path, task):
    theirs = write_data_set(tmp_path, task).labels
    loader = sk.Loader(sk.read_yolo(tmp_path, task=task), len(theirs))
    (batch,) = loader
    assert len(batch["boxes"]) == len(theirs) == 12
    for row, label in enumerate(theirs):
        size = np.array(label["shape"][::-1])
        boxes = ops.xywh2xyxy(label["bboxes"]) * np.tile(size, 2)
        if task == "obb":
            boxes = np.reshape(label["segments"], (-1, 4, 2)) * size
        np.testing.assert_allclose(batch["boxes"][row], boxes, atol=1e-3)
        np.testing.assert_array_equal(batch["box_labels"][row], label["cls"].ravel())
        if task == "pose":
            points = label["keypoints"] * [*size, 1]
            np.testing.assert_allclose(batch["keypoints"][row], points, atol=1e-3)


def test_masks_differ_from_those_of_ultralytics_within_two_pixels_of_the_outline(tmp_path):
    import cv2

    theirs = write_data_set(tmp_path, "segment").labels
    ours = rows(sk.read_yolo(tmp_path, task="segment"), "box_masks")
    for masks, label in zip(ours, theirs, strict=True):
        for mask, polygon in zip(masks, label["segments"], strict=True):
            corners = (polygon * label["shape"][::-1]).ravel()
            filled = ultralytics.data.utils.polygon2mask(label["shape"], [corners])
            square = np.ones((5, 5), np.uint8)
            assert (cv2.erode(filled, square)[2:-2, 2:-2] <= mask[2:-2, 2:-2]).all()
            assert (mask <= cv2.dilate(filled, square)).all()


def test_read_voc_gives_the_objects_of_torchvision(tmp_path):
    draw = np.random.default_rng(0)
    part = voc_object("hand", [1, 2, 3, 4]).replace("object>", "part>")

    def thing():
        corners = np.sort(draw.integers(2, 80, (2, 2)), 0).ravel() / 2
        more = f"<difficult>{draw.integers(2)}</difficult>" + part * draw.integers(3)
        return voc_object(draw.choice(["cat", "dog", "person"]), corners, more)

    files = [voc_xml(*(thing() for _ in range(number % 4))) for number in range(12)]
    root = write_voc(tmp_path / "VOCdevkit/VOC2012", files, val=[9, 2, 4, 7, 11, 3])
    theirs = torchvision.datasets.VOCDetection(tmp_path, image_set="val")
    loader = sk.Loader(sk.read_voc(root, split="val", one_based=False).decode_image(), 6)
    (batch,) = loader
    for row in range(6):
        image, target = theirs[row]
        objects = target["annotation"]["object"]
        np.testing.assert_array_equal(batch["image"][row], image)
        assert batch["boxes"][row].tolist() == [
            [float(corner) for corner in each["bndbox"].values()] for each in objects
        ]
        assert [loader.classes[i] for i in batch["box_labels"][row]] == [o["name"] for o in objects]
        assert batch["box_difficult"][row].tolist() == [o["difficult"] == "1" for o in objects]


def test_adjust_hsv_is_within_one_level_of_ultralytics():
    image = np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8)
    for seed in range(20):
        np.random.seed(seed)
        theirs = augment.RandomHSV(0.5, 0.7, 0.4)({"img": image[..., ::-1].copy()})["img"]
        gains = np.random.RandomState(seed).uniform(-1, 1, 3) * [0.5, 0.7, 0.4] + [0, 1, 1]
        steps = STEPS.adjust_hsv(hue=gains[0], saturation=gains[1], value=gains[2])
        ours = steps.apply(image=image)["image"]
        assert np.abs(ours.astype(int) - theirs[..., ::-1]).max() <= 1


RECTANGLES = np.random.default_rng(1).uniform([70, 70, 5, 5, -3], [130, 130, 40, 40, 3], (200, 5))
RECTANGLES = RECTANGLES.astype(np.float32)


def test_oriented_formats_are_within_a_thousandth_of_those_of_ultralytics():
    corners = STEPS.convert_oriented_boxes().apply(boxes=RECTANGLES)["boxes"]
    theirs = ops.xywhr2xyxyxyxy(RECTANGLES)
    np.testing.assert_allclose(np.sort(corners, 1), np.sort(theirs, 1), atol=1e-3)
    back = STEPS.convert_oriented_boxes(out_fmt="cxcywhr").apply(boxes=corners)["boxes"]
    np.testing.assert_allclose(back, ops.xyxyxyxy2xywhr(corners), atol=1e-3)


@pytest.mark.parametrize(
    ("steps", "transform"),
    [
        (STEPS.flip(), F.horizontal_flip),
        (STEPS.rotate(angle=33), lambda boxes: F.rotate(boxes, 33)),
        (STEPS.resize(size=300), lambda boxes: F.resize(boxes, [300, 300])),
        (STEPS.center_crop(size=180), lambda boxes: F.center_crop(boxes, [180, 180])),
        (
            STEPS.affine(angle=17, translate_x=5, translate_y=-3, scale=1.1),
            lambda boxes: F.affine(boxes, 17, [5, -3], 1.1, [0.0, 0.0]),
        ),
    ],
)
def test_oriented_boxes_move_within_a_thousandth_of_a_pixel_of_torchvision(steps, transform):
    given = RECTANGLES * np.float32([1, 1, 1, 1, 60])
    boxes = transform(tv.BoundingBoxes(given, format="CXCYWHR", canvas_size=(200, 200)))
    theirs = F.convert_bounding_box_format(boxes, new_format="XYXYXYXY").numpy().reshape(-1, 4, 2)
    start = STEPS.convert_oriented_boxes(degrees=True)
    ours = start.then(steps).apply(image=np.zeros((200, 200, 3), np.uint8), boxes=given)["boxes"]
    np.testing.assert_allclose(np.sort(ours, 1), np.sort(theirs, 1), atol=1e-3)


@pytest.mark.parametrize(
    ("scale", "shift", "center"), [(1, 0, 0.5), (0.55, 0.08, 0.3), (1.45, -0.1, 0.7)]
)
def test_given_the_same_draws_yolo_train_makes_the_sample_of_ultralytics(
    tmp_path, monkeypatch, scale, shift, center
):
    """Boxes are within 0.01 pixels, and the pixels within 1.5 levels on average.

    Its warp puts pixels at whole coordinates, so they lie up to a quarter pixel off its own boxes.
    """
    data_set = write_data_set(tmp_path, edge=0.9)
    steps = sk.read_yolo(tmp_path).subset(indices=[0]).decode_image()
    steps = (
        steps.resize(longer=640, antialias=False, rounding="ceil")
        .mosaic(size=1280, fill=114, center_range=[center, center])
        .set_role(field="boxes", role="boxes", min_visibility=0.1)
        .affine(
            size=640,
            scale=scale,
            translate_x=640 * shift,
            translate_y=640 * shift,
            filter="bilinear",
            fill=114,
        )
        .filter_boxes(min_size=2, max_ratio=100)
        .adjust_hsv(hue=0.015 / 2, saturation=1 + 0.7 / 2, value=1 + 0.4 / 2)
        .flip()
        .cast(layout="CHW")
        .convert_boxes(out_fmt="cxcywhn")
    )
    ours = sk.Loader(steps, 1).batch(0, 0)
    by_range = {(320, 960): 1280 * center, (0.5, 1.5): scale, (0.4, 0.6): 0.5 + shift, (0, 1): 0.5}
    monkeypatch.setattr(random, "uniform", lambda low, high: by_range.get((low, high), 0))
    monkeypatch.setattr(random, "random", lambda: 0.25)
    monkeypatch.setattr(np.random, "uniform", lambda *_: np.full(3, 0.5))
    theirs = data_set[0]
    np.testing.assert_allclose(ours["boxes"][0], theirs["bboxes"], atol=0.01 / 640)
    np.testing.assert_array_equal(ours["box_labels"][0], theirs["cls"].ravel())
    assert np.abs(ours["image"][0].astype(int) - theirs["img"].numpy()).mean() < 1.5


def test_yolo_train_draws_as_ultralytics_does(tmp_path):
    """No measure of 360 samples differs at the 0.1% level of a Kolmogorov-Smirnov test."""

    def measures(image, boxes):
        image, boxes = np.asarray(image)[:, ::8, ::8], np.asarray(boxes)
        chroma = np.ptp(image, axis=0)
        sizes = boxes.mean(0) if len(boxes) else np.zeros(4)
        return [len(boxes), image.max(0).mean(), chroma.mean(), (chroma == 0).mean(), *sizes]

    data_set = write_data_set(tmp_path)
    data_set.transforms[0][0].buffer_enabled = False
    random.seed(0)
    np.random.seed(0)
    samples = (data_set[index % 12] for index in range(360))
    theirs = [measures(sample["img"], sample["bboxes"]) for sample in samples]
    loader = sk.Loader(sk.recipe("yolo-train", tmp_path), 12)
    batches = (batch for _ in range(30) for batch in loader)
    ours = [measures(*row) for batch in batches for row in zip(batch["image"], batch["boxes"])]
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 0.001


def test_the_example_trains_a_detector(tmp_path):
    path = write_yolo(tmp_path, ["1 0.5 0.5 0.5 0.5"] * 2)
    command = [sys.executable, ROOT / "examples/train_yolo.py", path]
    printed = subprocess.check_output(
        command, cwd=tmp_path, env=os.environ | ENVIRONMENT, text=True
    )
    assert 0 < float(printed.split()[-1]) < 100
    assert torch.load(tmp_path / "detector.pt")
