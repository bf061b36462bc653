"""Holds the tables of ./dev bench-all against Stoker's targets, and draws the chart."""

import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

import chart
from measure import print_table


class Cells(NamedTuple):
    """A column of a suite's tables, in the rows whose cells, joined by commas, match a pattern."""

    suite: str
    column: str
    rows: str = ""
    title: str = ""


def images(recipe: str, mode: str) -> Cells:
    return Cells("images", "against DALI", f"^imagenet-{recipe},{mode},")


def modes(mode: str) -> Cells:
    return Cells("images", "against DALI", f",{mode},", "imagenet-train by mode")


def recipes(name: str, mode: str = "") -> Cells:
    return Cells("recipes", "against the faster", f"^{name},{mode}")


def pictures(row: str) -> Cells:
    return Cells("images", "against the fastest", f"^{row},")


DETECTION = Cells("detection", "Stoker is", "^(DALI|torchvision)")
AUDIO = Cells("audio", "Stoker's lead", r"^(DALI|librosa),\d")
LEAST, MOST = "at least", "at most"
TARGETS = [
    (
        "JPEG with no index, over the fastest peer",
        pictures("JPEGs as given, no index"),
        LEAST,
        "2.5x",
    ),
    ("JPEG with the seek index, over the fastest peer", pictures("the same.*"), LEAST, "4x"),
    ("4:2:0 JPEG, over the fastest peer", pictures("saved as 4:2:0"), LEAST, "3.2x"),
    ("large JPEG, over the fastest peer", pictures("2000x1500"), LEAST, "4x"),
    ("progressive JPEG, over the fastest peer", pictures("progressive"), LEAST, "1.8x"),
    ("PNG, over the fastest peer", pictures("PNG"), LEAST, "1.15x"),
    ("imagenet-train and -val with no cache, over DALI", images(".*", "index off"), LEAST, "1.8x"),
    ("imagenet-train with the seek index, over DALI", modes("indexed"), LEAST, "3x"),
    ("the pass that builds the index, over DALI", modes("building the index"), LEAST, "1.5x"),
    ("decoded images cached, over DALI", modes("decoded images cached"), LEAST, "15x"),
    ("two threads over one", Cells("images", "ratio", title="Scaling"), LEAST, "1.8x"),
    ("memory beside the batches", Cells("images", "the rest"), MOST, "30 MB"),
    ("time and memory for a long list, over DALI's", Cells("images", "share"), MOST, "0.5x"),
    ("imagenet-randaugment, over the faster peer", recipes("imagenet-randaugment"), LEAST, "3x"),
    ("simclr, over the faster peer", recipes("simclr"), LEAST, "2x"),
    ("coco-detection, over the faster peer", DETECTION, LEAST, "2x"),
    ("yolo-train, over Ultralytics", Cells("yolo", "Stoker is", "^Ultralytics"), LEAST, "3x"),
    ("a colour step's time, over OpenCV's", Cells("colour", "share"), MOST, "1.2x"),
    ("a geometric step's time, over OpenCV's", Cells("geometry", "Stoker / OpenCV"), MOST, "1.2x"),
    ("log-mel, over the faster of DALI and librosa", AUDIO, LEAST, "2x"),
    ("volume-segmentation, over MONAI", Cells("volumes", "Stoker's lead"), LEAST, "2x"),
    ("asr-train, over Lhotse", Cells("speech", "Stoker's lead", "^asr-train"), LEAST, "3x"),
    ("video clips, over DALI", Cells("video", "Stoker's lead", ",DALI,"), LEAST, "1.5x"),
    (
        "a container, over a folder",
        Cells("containers", "of the folder", "^(?!folder)"),
        LEAST,
        "1x",
    ),
    ("a container, over DALI", Cells("containers", "of DALI", "^(?!folder)"), LEAST, "1.8x"),
    ("opening a million records", Cells("opening", "later", ",1,000,000,"), MOST, "0.2 s"),
    ("import stoker", Cells("python", "ms"), MOST, "30 ms"),
    ("Python, over the command", Cells("python", "ratio", title="The main job"), LEAST, "0.95x"),
    ("a Numba step's cost", Cells("python", "microseconds", ",numba,"), MOST, "5 µs"),
    (
        "CPU time of four trainers on a local server, over four loaders",
        Cells("scaling", "against local", "^4 trainers"),
        MOST,
        "0.5x",
    ),
]
BARS = [
    ("ImageNet JPEGs, no index", pictures("JPEGs as given, no index")),
    ("ImageNet JPEGs, indexed", pictures("the same.*")),
    ("4:2:0 JPEG", pictures("saved as 4:2:0")),
    ("2000x1500 JPEG", pictures("2000x1500")),
    ("progressive JPEG", pictures("progressive")),
    ("PNG", pictures("PNG")),
    ("decoded and cached", pictures("decoded and cached")),
]


def split(cell: str) -> tuple[float, str]:
    """The number that a cell starts with, and what follows it."""
    if not (match := re.fullmatch(r"(-?[\d.]+)(.*)", cell)):
        sys.exit(f"{cell!r} is no figure")
    return float(match[1]), match[2]


def figures(folder: Path, cells: Cells) -> list[float]:
    path = folder / f"{cells.suite}.jsonl"
    found = [
        split(row[table["heading"].index(cells.column)])[0]
        for table in map(json.loads, path.read_text("utf-8").splitlines())
        if table["title"].startswith(cells.title) and cells.column in table["heading"]
        for row in table["rows"]
        if re.search(cells.rows, ",".join(row))
    ]
    if not found:
        sys.exit(f"{path} has no figure for {cells}")
    return found


def judge(found: list[float], side: str, target: str) -> list[str]:
    bound, unit = split(target)
    misses = sum(value < bound if side == LEAST else value > bound for value in found)
    worst = min(found) if side == LEAST else max(found)
    result = f"**missed** in {misses} of {len(found)}" if misses else "met"
    return [f"{side} {target}", f"{worst:g}{unit}", result]


def main(folder: Path) -> None:
    rows = [[name, *judge(figures(folder, cells), *target)] for name, cells, *target in TARGETS]
    print_table("Targets", ["what", "target", "worst case", "result"], rows)
    bars = [(name, min(figures(folder, cells))) for name, cells in BARS]
    picture = chart.draw("imagenet-train: Stoker's speed over the fastest peer's", bars)
    (folder / "speed.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
