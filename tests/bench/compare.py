"""Compares Stoker with its peers on a folder of photos that has a folder per class."""

import argparse
import functools
import itertools
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import peers
from measure import (
    STOKER,
    LoaderError,
    Settings,
    alternate,
    median,
    megabytes,
    print_table,
    ratio,
    speed,
)
from modes import INDEX_OFF, INDEXED, compare_modes, compare_reduced
from picture_kinds import compare_pictures

TRAIN, VALIDATION = "imagenet-train", "imagenet-val"
HUGE_SIZE, HUGE_COUNT, PHOTOS_BESIDE_HUGE = (6000, 5000), 3, 200
PHOTOS_FOR_MODES, PHOTOS_FOR_PICTURES = 1000, 200
TRIAL_ROUNDS, TRIAL_SECONDS = 3, 2.0
SPEED_UNIT = "samples/s: median (slowest to fastest run)"


def find_photos(folder: Path, limit: int) -> list[Path]:
    photos = (path for path in folder.glob("*/*") if path.suffix.lower() in (".jpg", ".jpeg"))
    return sorted(itertools.islice(photos, limit))


def describe_machine(settings: Settings) -> None:
    info = json.loads(subprocess.check_output([STOKER, "info", "--json"]))
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = {package.name.lower(): package.version for package in metadata.distributions()}
    dali = next((versions[name] for name in versions if "dali" in name), "absent")
    print(f"{(models or [platform.machine()])[0]}, {len(os.sched_getaffinity(0))} CPUs")
    print(f"Load average before starting: {os.getloadavg()[0]:.2f}")
    print(
        f"Stoker {info['version']} ({info['instruction_set']}), DALI {dali}, "
        f"torchvision {versions.get('torchvision', 'absent')}"
    )
    print(
        f"Unless a table says otherwise: {settings.threads} threads, batch {settings.batch_size}, "
        f"{settings.rounds} alternating runs of {settings.seconds:g} s after a warm-up\n"
        "Files are in the page cache. Unless a row says otherwise, Stoker's seek index is on,\n"
        "and is built in memory as it runs; no stored index is used.",
        flush=True,
    )


@functools.cache
def fastest_dali(settings: Settings, recipe: str) -> str:
    trial = replace(settings, seconds=min(settings.seconds, TRIAL_SECONDS))
    commands = {
        name: trial.peer(name, recipe, settings.folder) for name in peers.DALI_METHODS[recipe]
    }
    reports = alternate(commands, min(settings.rounds, TRIAL_ROUNDS))
    ranking = sorted(reports, key=lambda name: -median(reports[name]))
    rows = [(name, speed(reports[name])) for name in ranking]
    print_table(f"Ways to write {recipe} in DALI; the first is used", ("way", "samples/s"), rows)
    return ranking[0]


def compare_speed(settings: Settings) -> None:
    rows = []
    for recipe in (TRAIN, VALIDATION):
        commands = {
            "indexed": settings.stoker(recipe, settings.folder, *INDEXED),
            "index off": settings.stoker(recipe, settings.folder, *INDEX_OFF),
            "DALI": settings.peer(fastest_dali(settings, recipe), recipe, settings.folder),
            "torchvision": settings.peer("torchvision", recipe, settings.folder),
        }
        reports = alternate(commands, settings.rounds)
        others = [reports.pop(name) for name in ("DALI", "torchvision")]
        for mode, ours in reports.items():
            ratios = [ratio(ours, other) for other in others]
            rows.append((recipe, mode, speed(ours), *map(speed, others), *ratios))
    against = ("against DALI", "against torchvision")
    heading = ("recipe", "Stoker's mode", "Stoker", "DALI", "torchvision", *against)
    print_table(f"Speed, in {SPEED_UNIT}", heading, rows)
    print("\nindexed: after one epoch has built the seek index. index off: no cache of any kind.")


def mix_in_huge_photos(folder: Path, scratch: Path) -> Path:
    from PIL import Image

    mixed = scratch / "mixed"
    mixed.mkdir()
    photos = find_photos(folder, PHOTOS_BESIDE_HUGE)
    for number, photo in enumerate(photos):
        (mixed / f"{number}.jpg").symlink_to(photo)
    for number, photo in enumerate(photos[:HUGE_COUNT]):
        huge = Image.open(photo).convert("RGB").resize(HUGE_SIZE)
        huge.save(mixed / f"huge-{number}.jpg", quality=90)
    return mixed


def compare_scaling(settings: Settings) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        mixed = mix_in_huge_photos(settings.folder, Path(scratch))
        cases = {
            f"batch {settings.batch_size}": settings,
            "batch 1": replace(settings, batch_size=1),
            f"with {HUGE_COUNT} of {HUGE_SIZE[0]}x{HUGE_SIZE[1]}": replace(settings, folder=mixed),
        }
        for name, case in cases.items():
            commands = {
                f"{name}, one thread": replace(case, threads=1).stoker(TRAIN, case.folder),
                name: case.stoker(TRAIN, case.folder),
            }
            one, several = alternate(commands, settings.rounds).values()
            rows.append((name, speed(one), speed(several), ratio(several, one)))
    heading = (TRAIN, "1 thread", f"{settings.threads} threads", "ratio")
    print_table(f"Scaling, in {SPEED_UNIT}", heading, rows)


def compare_output_types(settings: Settings) -> None:
    steps = [
        {"op": "read_folder", "root": str(settings.folder)},
        {"op": "decode_image"},
        {"op": "random_resized_crop", "size": [peers.SIDE, peers.SIDE]},
        {"op": "flip", "p": 0.5},
    ]
    with tempfile.TemporaryDirectory() as scratch:
        pipeline = Path(scratch) / "uint8.json"
        pipeline.write_text(json.dumps({"stoker": 1, "steps": steps}))
        commands = {
            "float32": settings.stoker(TRAIN, settings.folder),
            "uint8": settings.stoker(pipeline, "--shuffle"),
        }
        floats, integers = alternate(commands, settings.rounds).values()
    heading = ("recipe", "normalised float32 CHW", "uint8 HWC", "ratio")
    row = (TRAIN, speed(floats), speed(integers), ratio(integers, floats))
    print_table(f"Output types, in {SPEED_UNIT}", heading, [row])


def compare_memory(settings: Settings) -> None:
    commands = {recipe: settings.stoker(recipe, settings.folder) for recipe in (TRAIN, VALIDATION)}
    rows = []
    for recipe, reports in alternate(commands, settings.rounds).items():
        sizes = [(report["peak_memory_bytes"], report["peak_batch_bytes"]) for report in reports]
        peak, batches = max(sizes, key=lambda size: size[0] - size[1])
        rows.append((recipe, megabytes(peak), megabytes(batches), megabytes(peak - batches)))
    heading = ("recipe", "peak resident", "batches in flight", "the rest")
    print_table("Memory, in the run with the largest rest", heading, rows)


def write_long_list(folder: Path, scratch: Path, lines: int) -> Path:
    """Names the same photos over and over, by paths about as long as ImageNet's."""
    photos = find_photos(folder, 1000)
    entries = []
    for label, photo in enumerate(photos):
        link = Path(f"n{label:08}") / f"n{label:08}_12345.JPEG"
        (scratch / link.parent).mkdir()
        (scratch / link).symlink_to(photo)
        entries.append(f"{link} {label}\n")
    path = scratch / "list.txt"
    with path.open("w") as file:
        file.writelines(itertools.islice(itertools.cycle(entries), lines))
    return path


def compare_long_list(settings: Settings, lines: int) -> None:
    brief = replace(settings, seconds=0.1)
    with tempfile.TemporaryDirectory() as scratch:
        path = write_long_list(settings.folder, Path(scratch), lines)
        commands = {
            "Stoker": brief.stoker(TRAIN, path),
            "DALI": brief.peer(peers.DALI_METHODS[TRAIN][0], TRAIN, path),
        }
        reports = alternate(commands, settings.rounds).values()
    seconds = [median(runs, "first_batch_seconds") for runs in reports]
    memory = [median(runs, "peak_memory_bytes") for runs in reports]
    rows = [
        ("first batch", *(f"{value:.2f} s" for value in seconds), f"{seconds[0] / seconds[1]:.2f}"),
        ("peak resident", *map(megabytes, memory), f"{memory[0] / memory[1]:.2f}"),
    ]
    title = f"A list of {lines:,} lines: medians. Python is in DALI's memory, not in its time"
    print_table(title, ("", "Stoker", "DALI", "share"), rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--threads", type=int, default=2, help="for each loader (default 2)")
    parser.add_argument("--batch-size", type=int, default=64, help="(default 64)")
    parser.add_argument("--seconds", type=float, default=4, help="of each run (default 4)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each loader (default 5)")
    parser.add_argument("--lines", type=int, default=10**7, help="for --list (default 10 million)")
    parser.add_argument(
        "--baseline", type=Path, metavar="STOKER", help="for --pictures: another build's command"
    )
    tables = parser.add_argument_group("tables (by default, --pictures and --speed)")
    for name, meaning in {
        "--pictures": "CPU time on each kind of picture, beside Pillow-SIMD, Variopinta and DALI",
        "--speed": "both recipes, indexed and with no cache, beside DALI and torchvision",
        "--modes": "indexed, building the index, index off and cached; also 4:2:0 and large photos",
        "--reduce": "reduced-size decoding of large photos against exact decoding",
        "--scaling": "several threads against one, also at batch 1 and with huge photos",
        "--uint8": "uint8 output against normalised output",
        "--memory": "peak memory beside the batches in flight",
        "--list": "time and memory to the first batch of a very long list, beside DALI",
        "--all": "every table",
    }.items():
        tables.add_argument(name, action="store_true", help=meaning)

    options = parser.parse_args()
    for name in ("threads", "batch_size", "seconds", "rounds", "lines"):
        if not getattr(options, name) > 0:
            parser.error(f"--{name.replace('_', '-')} must be above 0")
    if not find_photos(options.folder, 1):
        parser.error(f"the peers need DIR/CLASS/PHOTO.jpg, and {options.folder} has none")
    return options


def main() -> None:
    options = parse_options()
    settings = Settings(
        options.folder.resolve(),
        options.threads,
        options.batch_size,
        options.seconds,
        options.rounds,
    )
    tables = {
        "pictures": lambda: compare_pictures(
            settings, find_photos(settings.folder, PHOTOS_FOR_PICTURES), options.baseline
        ),
        "speed": lambda: compare_speed(settings),
        "modes": lambda: compare_modes(
            settings,
            fastest_dali(settings, TRAIN),
            find_photos(settings.folder, PHOTOS_FOR_MODES),
            SPEED_UNIT,
        ),
        "reduce": lambda: compare_reduced(
            settings, find_photos(settings.folder, PHOTOS_FOR_MODES), SPEED_UNIT
        ),
        "scaling": lambda: compare_scaling(settings),
        "uint8": lambda: compare_output_types(settings),
        "memory": lambda: compare_memory(settings),
        "list": lambda: compare_long_list(settings, options.lines),
    }
    # A stored seek index would make a first pass look like a later one.
    os.environ["STOKER_CACHE_DIR"] = ""
    describe_machine(settings)
    chosen = [name for name in tables if options.all or getattr(options, name)]
    try:
        for name in chosen or ["pictures", "speed"]:
            tables[name]()
    except LoaderError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
