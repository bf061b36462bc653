"""Measures the time and memory of opening large COCO files and manifests, which it makes."""

import argparse
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("STOKER_BUILD", Path(__file__).resolve().parents[2] / "build"))
OBJECTS_AN_IMAGE = 7
RUNS = 3
rng = random.Random(0)


def polygon():
    x, y = rng.uniform(100, 500), rng.uniform(100, 400)
    corners = [(x + rng.uniform(-60, 60), y + rng.uniform(-60, 60)) for _ in range(28)]
    return [[round(value, 2) for corner in corners for value in corner]]


def run_lengths():
    """Opening keeps the letters without drawing them, so any will do."""
    return {"size": [480, 640], "counts": "".join(rng.choices("0123LMNO", k=1000))}


def write_coco(stream, size, segmentation):
    def shape():
        box = [round(rng.uniform(0, 300), 2) for _ in range(4)]
        extra = {"segmentation": segmentation()} if segmentation else {}
        return json.dumps({"bbox": box, "area": 2765.15, "iscrowd": 0, **extra})[1:]

    shapes = [shape() for _ in range(1000)]
    images = size // (OBJECTS_AN_IMAGE * (len(shapes[0]) + 55) + 80)
    stream.write('{"categories": [{"id": 1, "name": "thing"}], "images": [')
    for i in range(images):
        image = f'"id": {i}, "file_name": "{i:012}.jpg", "height": 480, "width": 640'
        stream.write(f"{', ' * (i > 0)}{{{image}}}")
    stream.write('], "annotations": [')
    number = 0
    while stream.buffer.tell() < size:
        ids = f'"id": {number}, "image_id": {rng.randrange(images)}, "category_id": 1'
        stream.write(f"{', ' * (number > 0)}{{{ids}, {shapes[number % len(shapes)]}")
        number += 1
    stream.write("]}")


def write_manifest(stream, size, header, row):
    stream.write(header)
    number = 0
    while stream.buffer.tell() < size:
        stream.write(row % (number, number % 997))
        number += 1


NEMO_ROW = (
    '{"audio_filepath": "clips/%09d.flac", "duration": 3.%d, "text": "' + "word " * 20 + '"}\n'
)
COCO = {"op": "read_coco", "annotations": "file", "masks": True}
MANIFEST = {"op": "read_manifest", "path": "file"}
KINDS = {
    "polygons": (COCO, write_coco, [polygon]),
    "rle": (COCO, write_coco, [run_lengths]),
    "boxes": (COCO, write_coco, [None]),
    "csv": (MANIFEST, write_manifest, ["path,label\n", "images/%012d.jpg,%d\n"]),
    "nemo": (MANIFEST, write_manifest, ["", NEMO_ROW]),
}


def measure(pipeline):
    command = [BUILD / "bin" / "stoker", "explain", pipeline, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        samples = json.load(process.stdout)["samples"]
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("megabytes", type=int, nargs="+")
    arguments = parser.parse_args()
    step, write, details = KINDS[arguments.kind]
    for megabytes in arguments.megabytes:
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "file").open("w") as stream:
                write(stream, megabytes * 10**6, *details)
            pipeline = Path(folder, "pipeline.json")
            pipeline.write_text(json.dumps({"stoker": 1, "steps": [step]}))
            seconds, memory, samples = min(measure(pipeline) for _ in range(RUNS))
        print(f"{megabytes} MB, {samples} samples: {seconds:.2f} CPU s, {memory / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
