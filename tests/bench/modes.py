"""Times imagenet-train in each state of the seek index and with a cache, on several photo sets."""

import itertools
import json
import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import peers
from measure import Command, Settings, alternate, print_table, ratio, speed

RECIPE = "imagenet-train"
INDEXED, INDEX_OFF = ("--warm-up=1",), ("--no-seek-index",)
QUALITY, LARGE_SIZE, LARGE_COUNT, LARGE_DISTINCT = 90, (2000, 1500), 64, 16
# Only one epoch is a first pass, so it has to be long.
FIRST_PASS_BYTES = 300e6
CACHE_MEGABYTES = 4096


def link(photos: Sequence[Path], folder: Path) -> None:
    for number, photo in enumerate(photos):
        (folder / f"{number}.jpg").symlink_to(photo)


def subsample(photos: Sequence[Path], folder: Path) -> None:
    from PIL import Image

    for number, photo in enumerate(photos):
        picture = Image.open(photo).convert("RGB")
        picture.save(folder / f"{number}.jpg", quality=QUALITY, subsampling="4:2:0")


def tile(photos: Sequence[Path], folder: Path) -> None:
    """Lays photos side by side, since an enlarged one has too little detail to be a fair load."""
    from PIL import Image

    supply = itertools.cycle(photos)
    for number in range(LARGE_DISTINCT):
        canvas, top = Image.new("RGB", LARGE_SIZE), 0
        while top < canvas.height:
            left, height = 0, canvas.height
            while left < canvas.width:
                picture = Image.open(next(supply)).convert("RGB")
                canvas.paste(picture, (left, top))
                left, height = left + picture.width, min(height, picture.height)
            top += height
        canvas.save(folder / f"{number}.jpg", quality=QUALITY, subsampling="4:2:0")
    for number in range(LARGE_DISTINCT, LARGE_COUNT):
        (folder / f"{number}.jpg").symlink_to(f"{number % LARGE_DISTINCT}.jpg")


def copy_until_long(photos: Sequence[Path], folder: Path) -> None:
    """A number after its end makes each copy a new file to the index, and changes no pixel."""
    rounds = math.ceil(FIRST_PASS_BYTES / sum(photo.stat().st_size for photo in photos))
    for number, photo in enumerate(list(photos) * rounds):
        (folder / f"{number}.jpg").write_bytes(photo.read_bytes() + str(number).encode())


def class_folder(root: Path) -> Path:
    (root / "all").mkdir(parents=True)
    return root / "all"


def write_cached_pipeline(folder: Path, path: Path) -> Path:
    steps = [
        {"op": "read_folder", "root": str(folder)},
        {"op": "decode_image"},
        {"op": "cache", "megabytes": CACHE_MEGABYTES},
        {"op": "random_resized_crop", "size": [peers.SIDE, peers.SIDE]},
        {"op": "flip", "p": 0.5},
        {"op": "normalize", "mean": peers.MEAN, "std": peers.STD},
    ]
    path.write_text(json.dumps({"stoker": 1, "steps": steps}))
    return path


def commands_for(settings: Settings, dali: str, scratch: Path) -> dict[str, Command]:
    folder, copies = scratch / "photos", scratch / "copies"
    copy_until_long(sorted(folder.glob("*/*")), class_folder(copies))
    cached = write_cached_pipeline(folder, scratch / "cached.json")
    return {
        "DALI": settings.peer(dali, RECIPE, folder),
        "indexed": settings.stoker(RECIPE, folder, *INDEXED),
        "building the index": settings.first_epoch(RECIPE, copies),
        "index off": settings.stoker(RECIPE, folder, *INDEX_OFF),
        "decoded images cached": settings.stoker(cached, "--shuffle", "--warm-up=1", *INDEX_OFF),
    }


def measure_kinds(settings: Settings, dali: str, photos: Sequence[Path]) -> Iterator[list[str]]:
    kinds = {
        f"{len(photos)} as given": link,
        f"as 4:2:0, quality {QUALITY}": subsample,
        f"tiled to {LARGE_SIZE[0]}x{LARGE_SIZE[1]}, 4:2:0": tile,
    }
    for kind, prepare in kinds.items():
        with tempfile.TemporaryDirectory() as scratch:
            prepare(photos, class_folder(Path(scratch) / "photos"))
            reports = alternate(commands_for(settings, dali, Path(scratch)), settings.rounds)
        for mode, runs in reports.items():
            yield [kind, mode, speed(runs), ratio(runs, reports["DALI"])]


def compare_modes(settings: Settings, dali: str, photos: Sequence[Path], unit: str) -> None:
    rows = list(measure_kinds(settings, dali, photos))
    heading = ("photos", "mode", "samples/s", "against DALI")
    print_table(f"{RECIPE} by mode, in {unit}", heading, rows)


def compare_reduced(settings: Settings, photos: Sequence[Path], unit: str) -> None:
    crops = {
        "random_resized_crop": [{"op": "random_resized_crop", "size": [peers.SIDE, peers.SIDE]}],
        "resize, center_crop": [
            {"op": "resize", "shorter": 256},
            {"op": "center_crop", "size": [peers.SIDE, peers.SIDE]},
        ],
    }
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "photos"
        tile(photos, class_folder(folder))
        for name, crop in crops.items():
            commands = {}
            for reduce in (False, True):
                reader = {"op": "read_folder", "root": str(folder)}
                steps = [reader, {"op": "decode_image", "reduce": reduce}, *crop]
                path = Path(scratch) / f"{reduce}.json"
                path.write_text(json.dumps({"stoker": 1, "steps": steps}))
                commands[f"reduce={reduce}"] = settings.stoker(path, *INDEXED)
            exact, reduced = alternate(commands, settings.rounds).values()
            rows.append([name, speed(exact), speed(reduced), ratio(reduced, exact)])
    title = f"Reduced-size decoding of {LARGE_SIZE[0]}x{LARGE_SIZE[1]} photos, in {unit}"
    print_table(title, ("steps", "exact", "reduced", "ratio"), rows)
