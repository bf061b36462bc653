"""Geometry and boxes against torchvision.transforms.v2 with tv_tensors, and against DALI."""

import os

import numpy as np
import pytest
from PIL import Image
from scipy import stats

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
v2 = pytest.importorskip("torchvision.transforms.v2")
sk = pytest.importorskip("stoker")
tv, F = torchvision.tv_tensors, v2.functional
detection = torchvision.models.detection

# Keeps DALI's S3 client off the network.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

HEIGHT, WIDTH = 90, 124
RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
MASK = RANDOM.integers(0, 9, (HEIGHT, WIDTH), np.uint8)
BOXES = np.float32([[30, 20, 70, 58], [2, 3, 14, 15], [90, 60, 124, 90], [20.5, 44, 36, 74.25]])
POINTS = np.float32([[40.5, 30.5], [61, 45], [70.25, 50]])
START, END = [[0, 0], [123, 0], [123, 89], [0, 89]], [[9, 5], [111, 12], [119, 71], [3, 86]]
AFFINE = {"angle": 17.0, "translate": [5, -3], "scale": 1.13, "shear": [8.0, -5.0]}
SSD300 = {
    "grids": [38, 19, 10, 5, 3, 1],
    "steps": [8, 16, 32, 64, 100, 300],
    "scales": [0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05],
    "max_ratios": [2, 3, 3, 3, 2, 2],
}
steps = sk.Pipeline()
PAIRS = {
    "resize": (steps.resize(shorter=70, longer=90), lambda x: F.resize(x, [70], max_size=90)),
    "crop": (steps.crop(top=-4, left=25, height=60, width=70), lambda x: F.crop(x, -4, 25, 60, 70)),
    "center_crop": (steps.center_crop(size=(51, 77)), lambda x: F.center_crop(x, [51, 77])),
    "flip": (steps.flip(), F.horizontal_flip),
    "flip down": (steps.flip(axis="vertical"), F.vertical_flip),
    "pad": (steps.pad_image(padding=(1, 2, 3, 4)), lambda x: F.pad(x, [1, 2, 3, 4])),
    "rotate": (steps.rotate(angle=31), lambda x: F.rotate(x, 31)),
    "expand": (steps.rotate(angle=-50, expand=True), lambda x: F.rotate(x, -50, expand=True)),
    "center": (steps.rotate(angle=9, center=(20, 30)), lambda x: F.rotate(x, 9, center=[20, 30])),
    "affine": (
        steps.affine(angle=17, translate_x=5, translate_y=-3, scale=1.13, shear_x=8, shear_y=-5),
        lambda x: F.affine(x, **AFFINE),
    ),
    "perspective": (
        steps.perspective(startpoints=sum(START, []), endpoints=sum(END, [])),
        lambda x: F.perspective(x, START, END),
    ),
}


def their_boxes(boxes=BOXES, size=(HEIGHT, WIDTH)):
    return tv.BoundingBoxes(torch.tensor(boxes), format="XYXY", canvas_size=size)


def apart(one, other):
    one, other = np.asarray(one, float), np.asarray(other, float)
    assert one.shape == other.shape
    return np.abs(one - other)


@pytest.mark.parametrize("name", PAIRS)
def test_picture_mask_boxes_and_keypoints_are_torchvisions(name):
    ours, theirs = PAIRS[name]
    found = ours.apply(image=IMAGE, mask=MASK, boxes=BOXES, keypoints=POINTS)
    levels = 2 if name in ("resize", "perspective") else 0
    assert apart(found["image"], theirs(Image.fromarray(IMAGE))).max() <= levels
    boxes, _ = F.sanitize_bounding_boxes(theirs(their_boxes()), min_size=0.01, min_area=0)
    # With expand, torchvision moves annotations to a canvas that it has not rounded.
    pixels = 1 if name == "expand" else 0.001
    assert apart(found["boxes"], boxes).max() < pixels
    points = theirs(tv.KeyPoints(torch.tensor(POINTS), canvas_size=(HEIGHT, WIDTH))).numpy()
    # It flips keypoints as numbers of pixels, but boxes as points.
    points += {"flip": (1, 0), "flip down": (0, 1)}.get(name, 0)
    assert apart(found["keypoints"], points).max() < pixels
    if name == "resize":
        wanted = F.resize(torch.tensor(MASK)[None], [70], F.InterpolationMode.NEAREST_EXACT, 90)[0]
        assert (apart(found["mask"], wanted) > 0).mean() < 0.03
    else:
        assert (apart(found["mask"], theirs(tv.Mask(MASK))) > 0).mean() < 0.005


def assert_alike(ours, theirs):
    for one, other in zip(np.transpose(ours), np.transpose(theirs), strict=True):
        assert stats.ks_2samp(one, other).pvalue > 0.0005


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (steps.random_iou_crop(), v2.RandomIoUCrop()),
        (steps.random_zoom_out(p=0.5), v2.RandomZoomOut()),
        (steps.perspective(), v2.RandomPerspective(p=1)),
        (
            steps.affine(
                angle={"uniform": [-20, 20]},
                translate_x={"uniform": [-0.1, 0.1]},
                relative=True,
                scale={"uniform": [0.8, 1.1]},
                shear_x={"uniform": [-9, 9]},
            ),
            v2.RandomAffine(20, (0.1, 0), (0.8, 1.1), 9),
        ),
    ],
    ids=["iou_crop", "zoom_out", "perspective", "affine"],
)
def test_random_steps_are_distributed_as_torchvisions(ours, theirs):
    def describe(size, boxes):
        return [*size, len(boxes), *np.round(np.asarray(boxes[0]), 2)]

    torch.manual_seed(0)
    found, wanted = [], []
    for position in range(1000):
        sample = ours.apply(image=MASK, boxes=BOXES, position=position)
        found.append(describe(sample["image"].shape, sample["boxes"]))
        image, boxes = theirs(Image.fromarray(MASK), their_boxes())
        boxes, _ = F.sanitize_bounding_boxes(boxes, min_size=0.001, min_area=0)
        wanted.append(describe(image.size[::-1], boxes))
    assert_alike(found, wanted)


def test_elastic_moves_as_far_and_as_smoothly_as_torchvisions():
    def spreads(moves):
        inner = np.array(moves)[:, 10:-10, 10:-10]
        return [each.std() for each in (inner, np.diff(inner, axis=1), np.diff(inner, axis=2))]

    torch.manual_seed(0)
    grid = np.stack(np.meshgrid(np.arange(200), np.arange(150)), -1).astype("float32")
    planes = torch.tensor(grid).permute(2, 0, 1)
    ours = [steps.elastic().apply(image=grid, position=i)["image"] - grid for i in range(30)]
    theirs = [v2.ElasticTransform()(planes).permute(1, 2, 0).numpy() - grid for _ in range(30)]
    np.testing.assert_allclose(spreads(ours), spreads(theirs), rtol=0.05)


@pytest.mark.parametrize("name", ["xywh", "cxcywh"])
def test_formats_are_torchvisions(name):
    wanted = torchvision.ops.box_convert(torch.tensor(BOXES), "xyxy", name)
    assert apart(steps.convert_boxes(out_fmt=name).apply(boxes=BOXES)["boxes"], wanted).max() == 0


def test_filtering_is_torchvisions():
    wanted, _ = F.sanitize_bounding_boxes(their_boxes(), min_size=13, min_area=500)
    found = steps.filter_boxes(min_size=13, min_area=500).apply(image=IMAGE, boxes=BOXES)
    assert len(wanted) == 2 and apart(found["boxes"], wanted).max() == 0


def their_anchors(grids, max_ratios, **options):
    ratios = [list(range(2, most + 1)) for most in max_ratios]
    generator = detection.anchor_utils.DefaultBoxGenerator(ratios, **options)
    images = detection.image_list.ImageList(torch.zeros(1, 3, 300, 300), [(300, 300)])
    return generator(images, [torch.zeros(1, 1, side, side) for side in grids])[0]


def encoded(boxes, **options):
    pipeline = steps.center_crop(size=300).encode_boxes(**options)
    labels = np.arange(1, len(boxes) + 1)
    return pipeline.apply(image=np.zeros((300, 300), np.uint8), boxes=boxes, box_labels=labels)


def large_boxes(seed):
    """A small box lies whole in several anchors of one size, and rounding picks among those."""
    random = np.random.default_rng(seed)
    starts = random.uniform(0, 150, (7, 2))
    return np.hstack([starts, starts + random.uniform(40, 150, (7, 2))]).astype("float32")


@pytest.mark.parametrize(
    "options",
    [SSD300, {"grids": [20, 10, 5], "max_ratios": [3] * 3}, {"grids": [7], "max_ratios": [2]}],
)
def test_anchors_are_torchvisions(options):
    wanted = torchvision.ops.box_convert(their_anchors(**options), "xyxy", "cxcywh") / 300
    assert apart(encoded(BOXES[:0], offsets=False, **options)["anchor_boxes"], wanted).max() < 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_targets_are_those_of_torchvisions_ssd(seed):
    anchors, boxes = their_anchors(**SSD300), torch.tensor(large_boxes(seed))
    rows = detection._utils.SSDMatcher(0.5)(torchvision.ops.box_iou(boxes, anchors))
    offsets = detection._utils.BoxCoder((10, 10, 5, 5)).encode_single(boxes[rows], anchors)
    found = encoded(boxes.numpy(), **SSD300)
    assert found["anchor_labels"].tolist() == (rows + 1).tolist()
    assert apart(found["anchor_boxes"], offsets * (rows >= 0)[:, None]).max() < 1e-4


def by_dali(make, *inputs):
    dali = pytest.importorskip("nvidia.dali")
    pipeline = dali.Pipeline(1, 1, device_id=None)
    with pipeline:
        layouts = ["HWC" if each.ndim == 3 else "" for each in inputs]
        sources = [dali.types.Constant(x, layout=name) for x, name in zip(inputs, layouts)]
        pipeline.set_outputs(*make(dali.fn, *sources))
    pipeline.build()
    return [np.array(output[0]) for output in pipeline.run()]


@pytest.mark.parametrize("offsets", [False, True])
def test_targets_are_dalis(offsets):
    anchors = (their_anchors(**SSD300) / 300).ravel().tolist()
    options = {"anchors": anchors, "offset": offsets, "stds": [0.1, 0.1, 0.2, 0.2]}
    boxes, labels = by_dali(
        lambda fn, *inputs: fn.box_encoder(*inputs, **options),
        large_boxes(0) / 300,
        np.arange(1, 8, dtype="int32"),
    )
    found = encoded(large_boxes(0), anchors=anchors, offsets=offsets)
    assert found["anchor_labels"].tolist() == labels.tolist()
    assert apart(found["anchor_boxes"], boxes).max() < 1e-4


MATRIX = [0.9, 0.2, -4, -0.1, 1.1, 3]


@pytest.mark.parametrize(
    ("ours", "theirs", "pixels"),
    [
        (
            steps.warp(matrix=MATRIX, inverse=True),
            lambda fn, x: fn.warp_affine(x, matrix=MATRIX),
            0.01,
        ),
        (steps.lens(bulge=1), lambda fn, x: fn.sphere(x), 1.5),
        (steps.wave(phase_y=90), lambda fn, x: fn.water(x), 1),
    ],
    ids=["warp_affine", "sphere", "water"],
)
def test_distortions_take_their_pixels_from_where_dalis_do(ours, theirs, pixels):
    grid = np.stack([*np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), np.ones_like(MASK)], -1)
    grid = grid.astype("float32")
    [wanted] = by_dali(lambda fn, image: [theirs(fn, image)], grid)
    found = ours.apply(image=grid)["image"]
    inside = (found[..., 2] > 0.999) & (wanted[..., 2] > 0.999)
    assert inside.mean() > 0.5 and apart(found, wanted)[inside].max() <= pixels


def test_boxes_on_a_canvas_are_dalis():
    options = {"ratio": 2, "paste_x": 0.25, "paste_y": 1, "ltrb": True}
    shares = BOXES / np.float32([WIDTH, HEIGHT] * 2)
    [wanted] = by_dali(lambda fn, boxes: [fn.bbox_paste(boxes, **options)], shares)
    ours = steps.random_zoom_out(side_range=2, align_x=0.25, align_y=1)
    found = ours.convert_boxes(out_fmt="xyxyn").apply(image=IMAGE, boxes=BOXES)["boxes"]
    assert apart(found, wanted).max() < 1e-6
