"""Times the recipe yolo-train against Ultralytics' training loader, on boxes drawn over photos.

Both use Ultralytics' defaults at 640 pixels, and give uint8 CHW batches with their boxes. Its three
other pictures of a mosaic come from a buffer of decoded ones; Stoker draws them from the epoch.
The measure is CPU time, of all threads and worker processes.
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import measure

SIDE, CLASSES = 640, 80
OBJECTS = 7  # A picture of COCO has about so many on average.
# Well over Ultralytics' buffer of 8 batches, so that it decodes a sample's own picture, as it does
# on real data.
PICTURES = 4000


def write_data_set(photos: Path, root: Path) -> None:
    draw = random.Random(0)
    files = sorted(p for p in photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))[:PICTURES]
    if not files:
        sys.exit(f"{photos} has no JPEG files")
    images, labels = root / "images/train", root / "labels/train"
    images.mkdir(parents=True)
    labels.mkdir(parents=True)
    for number in range(PICTURES):
        # Copies, since Ultralytics rewrites the JPEG files that it takes for damaged.
        if number < len(files):
            shutil.copyfile(files[number], images / f"{number}.jpg")
        else:
            os.link(images / f"{number % len(files)}.jpg", images / f"{number}.jpg")
        lines = []
        for _ in range(draw.randint(1, 2 * OBJECTS - 1)):
            size = [0.05 + 0.75 * draw.random() ** 2 for _ in "wh"]
            box = [draw.uniform(side / 2, 1 - side / 2) for side in size] + size
            lines.append(f"{draw.randrange(CLASSES)} " + " ".join(f"{x:.6f}" for x in box))
        (labels / f"{number}.txt").write_text("\n".join(lines))
    (root / "data.yaml").write_text(f"train: images/train\nnc: {CLASSES}\n")


def stoker_batches(options: argparse.Namespace) -> Iterator[Any]:
    import stoker as sk

    steps = sk.recipe("yolo-train", options.source)
    index = {"seek_index": False} if options.no_seek_index else {}
    loader = sk.Loader(steps, options.batch_size, shuffle=True, threads=options.threads, **index)
    while True:
        for batch in loader:
            yield batch["image"]


def ultralytics_batches(options: argparse.Namespace) -> Iterator[Any]:
    os.environ |= {
        "YOLO_OFFLINE": "True",
        "YOLO_VERBOSE": "False",
        "YOLO_CONFIG_DIR": str(options.source),
    }
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_dataloader, build_yolo_dataset

    data = {"names": {i: str(i) for i in range(CLASSES)}, "nc": CLASSES, "channels": 3}
    images = str(options.source / "images/train")
    data_set = build_yolo_dataset(get_cfg(), images, options.batch_size, data)
    loader = build_dataloader(data_set, options.batch_size, options.workers)
    while True:
        for batch in loader:
            yield batch["img"]


def cpu_seconds() -> float:
    import psutil

    workers = [child.cpu_times() for child in psutil.Process().children(recursive=True)]
    return time.process_time() + float(sum(each.user + each.system for each in workers))


def time_loader(options: argparse.Namespace) -> None:
    batches = (stoker_batches if options.loader == "stoker" else ultralytics_batches)(options)
    for _ in range(8):
        assert tuple(next(batches).shape) == (options.batch_size, 3, SIDE, SIDE)
    samples, cpu, start = 0, cpu_seconds(), time.perf_counter()
    while time.perf_counter() - start < options.seconds:
        samples += len(next(batches))
    wall, cpu = time.perf_counter() - start, cpu_seconds() - cpu
    print(json.dumps({"samples_per_second": samples / wall, "cpu_ms": 1000 * cpu / samples}))


def compare(options: argparse.Namespace, root: Path) -> None:
    settings = measure.Settings(
        root, options.threads, options.batch_size, options.seconds, options.rounds
    )
    start = [sys.executable, __file__, str(root), *settings.options()]
    commands = {
        "Stoker": [*start, "--loader=stoker"],
        "Stoker, no seek index": [*start, "--loader=stoker", "--no-seek-index"],
        "Ultralytics": [*start, "--loader=ultralytics", f"--workers={options.threads}"],
        "Ultralytics, no workers": [*start, "--loader=ultralytics", "--workers=0"],
    }
    reports = measure.alternate(commands, options.rounds)
    least = {name: min(report["cpu_ms"] for report in each) for name, each in reports.items()}
    measure.print_table(
        f"yolo-train, {options.threads} threads, batches of {options.batch_size}",
        ["loader", "images a second", "least CPU ms an image", "Stoker is"],
        [
            [name, measure.speed(reports[name]), f"{cpu:.2f}", f"{cpu / least['Stoker']:.2f}x"]
            for name, cpu in least.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a folder of JPEG photos")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=3, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--loader", choices=["stoker", "ultralytics"], help=argparse.SUPPRESS)
    parser.add_argument("--workers", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--no-seek-index", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.loader:
        time_loader(options)
        return
    with tempfile.TemporaryDirectory() as folder:
        write_data_set(options.source, Path(folder))
        compare(options, Path(folder))


if __name__ == "__main__":
    main()
