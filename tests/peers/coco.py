"""Compares read_coco with pycocotools, on random shapes and on a given annotation file.

With --write-fixtures it instead saves a few random shapes and pycocotools' masks for the tests.
"""

import argparse
import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

ROOT = Path(__file__).resolve().parents[2]
STOKER = Path(os.environ.get("STOKER_BUILD", ROOT / "build")) / "bin" / "stoker"
OBJECTS_AN_IMAGE = 10
IMAGES_AT_ONCE = 64
# Halves and tenths fall on the borders between pixels and between steps of the finer grid.
COORDINATE_STEPS = [1, 0.5, 0.1, 0.01, None]


def random_polygon(rng, height, width):
    reach = rng.choice([0, 0, 0.3, 5])
    points = rng.uniform(-reach, 1 + reach, (rng.integers(3, 10), 2)) * (width, height)
    if rng.random() < 0.2:
        points = points[0] + (points - points[0]) * 0.1
    if step := rng.choice(COORDINATE_STEPS):
        points = np.round(np.round(points / step) * step, 2)
    if rng.random() < 0.3:
        axes = [[0], [1], [0, 1]][rng.integers(3)]
        points[1, axes] = points[0, axes]
    return points.ravel().tolist()


def random_segmentation(rng, height, width):
    kind = rng.choice(["polygons", "runs", "text"], p=[0.8, 0.1, 0.1])
    if kind == "polygons":
        return [random_polygon(rng, height, width) for _ in range(rng.choice([1, 1, 2, 3]))]
    cuts = np.sort(rng.integers(0, height * width + 1, rng.integers(0, 30)))
    runs = {"size": [height, width], "counts": np.diff([0, *cuts, height * width]).tolist()}
    if kind == "text":
        runs["counts"] = coco_mask.frPyObjects(runs, height, width)["counts"].decode()
    return runs


def random_annotations(seed, images, longest_side):
    rng = np.random.default_rng(seed)
    document = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "shape"}]}
    for image in range(images):
        height, width = rng.integers(1, longest_side + 1, 2).tolist()
        document["images"].append(
            {"id": image, "file_name": "blank", "height": height, "width": width}
        )
        for _ in range(OBJECTS_AN_IMAGE):
            annotation = {
                "id": len(document["annotations"]),
                "image_id": image,
                "category_id": 1,
                "bbox": rng.uniform(0, longest_side, 4).round(2).tolist(),
                "segmentation": random_segmentation(rng, height, width),
            }
            document["annotations"].append(annotation)
    return document


def load(annotations):
    with contextlib.redirect_stdout(io.StringIO()):
        return COCO(annotations)


def expected_fields(coco, image_id):
    objects = coco.imgToAnns[image_id]
    image = coco.imgs[image_id]
    boxes = np.reshape([each["bbox"] for each in objects], (-1, 4)).astype(float)
    masks = np.zeros((len(objects), image["height"], image["width"]), np.uint8)
    for mask, each in zip(masks, objects):
        if each.get("segmentation"):
            mask[:] = coco.annToMask(each)
    return {
        "boxes": np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).astype(np.float32),
        "box_labels": [each["category_id"] for each in objects],
        "box_crowds": [bool(each.get("iscrowd")) for each in objects],
        "box_masks": masks,
    }


def read_samples(annotations, root, scratch):
    """Yields each sample's fields. Masks are large, so only one batch is on disk at a time."""
    pipeline, state = scratch / "pipeline.json", scratch / "state.json"
    reader = {"op": "read_coco", "annotations": str(annotations), "root": str(root), "masks": True}
    pipeline.write_text(json.dumps({"stoker": 1, "steps": [reader]}))
    state.unlink(missing_ok=True)
    while True:
        options = ["--batch-size", str(IMAGES_AT_ONCE), "--steps", "1", "--save-state", state]
        options += ["--resume", state] if state.exists() else []
        with tempfile.TemporaryDirectory(dir=scratch) as output:
            command = [STOKER, "run", pipeline, "--output", output, *options]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode:
                sys.exit(result.stderr)
            batch = next(Path(output).iterdir())
            for row in range(len(np.load(batch / "index.npy"))):
                fields = [path for path in batch.iterdir() if path.is_dir()]
                yield {path.name: np.load(path / f"{row:06}.npy") for path in fields}


def compare(title, annotations, root, scratch):
    coco = load(annotations)
    objects = pixels = differences = 0
    for image_id, sample in zip(coco.imgs, read_samples(annotations, root, scratch)):
        expected = expected_fields(coco, image_id)
        objects += len(expected["boxes"])
        pixels += expected["box_masks"].size
        for name, value in expected.items():
            if not np.array_equal(sample[name], value):
                differences += 1
                print(f"{title}: image {image_id}: {name} differs")
    print(f"{title}: {objects} objects, {pixels} mask pixels, {differences} fields differ")
    return differences


def write_fixtures(folder):
    annotations = folder / "shapes.json"
    annotations.write_text(json.dumps(random_annotations(1, 12, 48), separators=(",", ":")) + "\n")
    coco = load(annotations)
    masks = [expected_fields(coco, image_id)["box_masks"] for image_id in coco.imgs]
    np.savez_compressed(folder / "masks.npz", *masks)


def main():
    parser = argparse.ArgumentParser(prog="./dev compare-coco", description=__doc__)
    parser.add_argument("annotations", nargs="?", type=Path, help="a COCO file")
    parser.add_argument("root", nargs="?", type=Path, help="the folder of its images")
    parser.add_argument("--images", type=int, default=1000, help="random images (default 1000)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write-fixtures", action="store_true", help="into tests/data/coco")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="pycocotools")
    if arguments.write_fixtures:
        return write_fixtures(ROOT / "tests" / "data" / "coco")

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "blank").touch()
        shapes = scratch / "shapes.json"
        shapes.write_text(json.dumps(random_annotations(arguments.seed, arguments.images, 300)))
        differences = compare("random shapes", shapes, scratch, scratch)
        if given := arguments.annotations:
            root = arguments.root or given.parent
            differences += compare(given.name, given.resolve(), root.resolve(), scratch)
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
