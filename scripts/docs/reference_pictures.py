"""Runs an example through Stoker, and draws its input beside its results."""

import functools
import importlib
import io
from typing import Any

import numpy as np
import reference_scene as scene
from PIL import Image  # type: ignore[import-not-found, unused-ignore]
from reference_examples import Example
from reference_scene import Array

sk = importlib.import_module("stoker")

Sample = dict[str, Any]
PAPER, GAP, ARROW_GAP = 255, 8, 24
MOST_BYTES, QUALITIES = 15_000, range(80, 0, -10)
LABEL_COLOURS = np.array([(0, 0, 0), (255, 0, 255), (0, 255, 255)])
draw = functools.cache(scene.draw)


def encode(pixels: Array, quality: int, **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(
        file, "JPEG", quality=quality, subsampling=0, optimize=True, **options
    )
    return file.getvalue()


def make_sample(example: Example, season: int) -> Sample:
    image, masks = draw(season)
    y, x = np.indices(image.shape[:2])
    sample: Sample = {"image": image, "label": season, "swirl": scene.swirl()}
    if example.annotated:
        sample |= scene.annotations(masks)
    if example.source == "dull":
        sample["image"] = image // 4 + 90
    elif example.source == "specked":
        chance = np.random.RandomState(0).rand(*x.shape, 1)
        sample["image"] = np.select([chance < 0.02, chance > 0.98], [0 * image, image | 255], image)
    elif example.source == "mosaic":
        sample["image"] = image[y, x, y % 2 + x % 2][..., None]
    elif example.source == "volume":
        sample = {name: np.stack([sample[name]] * 8) for name in ("image", "mask")}
    elif example.source == "file":
        tags = Image.Exif()
        tags[0x112] = 6
        stored = np.rot90(image)
        sample = {"image": stored, "data": encode(stored, 95, exif=tags.tobytes())}
    return sample


def run(example: Example, samples: list[Sample], seed: int) -> list[Sample]:
    """What becomes of the first sample, as one for each picture that the step gives."""
    columns = {name: [sample[name] for sample in samples] for name in samples[0]}
    if example.source == "file":
        del columns["image"]
    arrays = {name: rows if name == "data" else np.stack(rows) for name, rows in columns.items()}
    volume = example.source == "volume"
    layouts = {"image": "DHWC", "mask": "DHW"} if volume else {"image": "HWC"}
    layouts = {name: layout for name, layout in layouts.items() if name in arrays}
    source = sk.read_arrays(**arrays, layout=layouts)
    names = {"source": source, "sk": sk, "anchors": scene.anchors().ravel().tolist()}
    pipeline = eval(f"source.{example.code}", names)
    with sk.Loader(pipeline, batch_size=len(samples), seed=seed, threads=1) as loader:
        result = {name: rows[0] for name, rows in next(iter(loader)).items()}
    if "anchor_labels" in result:
        matched = result["anchor_labels"] > 0
        boxes, labels = (
            scene.anchors()[matched] * ([scene.WIDTH, scene.HEIGHT] * 2),
            result["anchor_labels"][matched],
        )
        result = {"image": result["image"], "boxes": boxes, "box_labels": labels}
    return [result | {"image": result[name]} for name in example.outputs]


def as_rgb(image: Array) -> Array:
    if image.ndim >= 3 and image.shape[0] == 3:
        image = np.hstack(list(image))
    if image.dtype != np.uint8:
        image = np.rint((image - image.min()) / np.ptp(image) * 255)
    return np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3)).astype(np.uint8)


def shown(sample: Sample) -> Array:
    """Masks are tinted, boxes outlined in their label's colour, and visible keypoints dotted."""
    image, mask = sample["image"], sample.get("mask")
    if image.ndim == 4 and mask is None:
        image = np.hstack(list(image))
    elif image.ndim == 4 and mask is not None:
        image, mask = image[len(image) // 2], mask[len(image) // 2]
    pixels = as_rgb(image)
    y, x = np.indices(pixels.shape[:2]) + 0.5
    if "box_masks" in sample:
        mask = (sample["box_masks"] * sample["box_labels"][:, None, None]).max(axis=0, initial=0)
    if mask is not None:
        pixels[mask > 0] = (0.6 * pixels + 0.4 * LABEL_COLOURS[mask])[mask > 0]
    for (left, top, right, bottom), label in zip(
        sample.get("boxes", ()), sample.get("box_labels", ())
    ):
        depth = np.minimum.reduce([x - left, y - top, right - x, bottom - y])
        pixels[(depth > 0) & (depth <= 1)] = LABEL_COLOURS[label]
    for across, down, visible in np.reshape(sample.get("keypoints", ()), (-1, 3)):
        distance = np.hypot(x - across, y - down) + (np.inf if not visible else 0)
        pixels[distance < 3] = 0
        pixels[distance < 2] = 255
    return pixels


def arrow() -> Array:
    y, x = np.indices((13, ARROW_GAP))
    inside = (x >= 5) & ((abs(y - 6) <= 1) & (x < 14) | (x >= 12) & (abs(y - 6) <= 18 - x))
    return as_rgb(np.where(inside, 90, PAPER).astype(np.uint8))


def compose(example: Example) -> Array:
    samples = [make_sample(example, season) for season in range(len(scene.SEASONS))]
    panels = [shown(samples[0]), arrow()]
    for seed in example.seeds:
        for result in run(example, samples, seed):
            panels += [shown(result), np.full((1, GAP, 3), PAPER, np.uint8)]
    height = max(map(len, panels))
    spare = [height - len(panel) for panel in panels]
    rows = [[(extra // 2, extra - extra // 2), (0, 0), (0, 0)] for extra in spare]
    padded = [np.pad(panel, each, constant_values=PAPER) for panel, each in zip(panels, rows)]
    return np.hstack(padded[:-1])


def picture(example: Example) -> bytes:
    """The best JPEG file that is small enough."""
    pixels = compose(example)
    files = (encode(pixels, quality) for quality in QUALITIES)
    return next(file for file in files if len(file) <= MOST_BYTES)
