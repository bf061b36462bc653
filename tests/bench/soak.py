"""Loads mixed good and bad data for a long time, and fails if memory or descriptors grow."""

import argparse
import itertools
import logging
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import warnings
from pathlib import Path

import stoker as sk

AWKWARD = Path(__file__).parent.parent / "data" / "awkward"
PARTS, EPOCHS_A_LOADER = 4, 3
ALLOWED_GROWTH_MB = 8
SOUND = ["-f", "lavfi", "-i", "sine=440:duration=2"]
FILM = ["-f", "lavfi", "-i", "testsrc2=size=160x120:duration=2", "-pix_fmt", "yuv420p"]


def write_media(folder: Path, source: list[str], extensions: list[str]) -> None:
    """Each kind of file whole, cut in half, and empty."""
    folder.mkdir()
    for extension in extensions:
        whole = folder / f"whole.{extension}"
        subprocess.run(["ffmpeg", "-v", "error", *source, whole], check=True)
        (folder / f"cut.{extension}").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
        (folder / f"empty.{extension}").touch()


def make_pipelines(folder: Path) -> list[sk.Pipeline]:
    for kind in ("ok", "bad"):
        shutil.copytree(AWKWARD / kind, folder / "photos" / kind)
    with tarfile.open(folder / "photos.tar", "w") as archive:
        for number, path in enumerate(sorted((folder / "photos").glob("*/*"))):
            archive.add(path, f"{number}.jpg")
    write_media(folder / "sounds", SOUND, ["wav", "flac", "mp3", "ogg", "opus", "m4a"])
    write_media(folder / "films", FILM, ["mp4", "mkv", "webm"])
    steps = sk.Pipeline()
    mixes = [steps.mixup(num_classes=2), steps.cutmix(num_classes=2)]
    return [
        sk.recipe("imagenet-randaugment", folder / "photos").one_of(mixes),
        sk.recipe("simclr", folder / "photos.tar"),
        sk.read_folder(folder / "photos").decode_image().mosaic(size=128).elastic().clahe(),
        sk.recipe("log-mel", folder / "sounds"),
        sk.recipe("kinetics-train", folder / "films"),
    ]


def usage() -> tuple[float, int, int]:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    megabytes = pages * os.sysconf("SC_PAGESIZE") / 1e6
    return megabytes, len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))


def soak(pipelines: list[sk.Pipeline], seconds: float) -> list[list[tuple[float, int, int]]]:
    """The usage after each round, for each part of the time. Half the loaders last throughout."""

    def open_loader(pipeline: sk.Pipeline, on_error: str) -> sk.Loader:
        return sk.Loader(pipeline, 4, shuffle=True, threads=2, on_error=on_error)

    lasting = [open_loader(pipeline, "replace") for pipeline in pipelines]
    parts: list[list[tuple[float, int, int]]] = [[] for _ in range(PARTS)]
    good = bad = 0
    started = time.monotonic()
    while (share := (time.monotonic() - started) / seconds) < 1:
        for pipeline, loader in zip(pipelines, lasting):
            with open_loader(pipeline, "skip") as brief:
                for batch in itertools.chain(loader, *[brief] * EPOCHS_A_LOADER):
                    good += int(batch["valid"].sum())
                    bad += int((~batch["valid"]).sum())
            loader.errors.clear()  # It would fill up to its own limit, slowly.
        parts[int(share * PARTS)].append(usage())
    print(f"{good} good samples, and {bad} bad ones replaced by the lasting loaders")
    if not (good and bad and all(parts)):
        sys.exit("that is too little to judge by")
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=20)
    minutes = parser.parse_args().minutes
    warnings.simplefilter("ignore", sk.StokerWarning)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STOKER_CACHE_DIR"] = f"{folder}/cache"
        parts = soak(make_pipelines(Path(folder)), 60 * minutes)
    medians = [[statistics.median(column) for column in zip(*part)] for part in parts]
    for number, (megabytes, descriptors, threads) in enumerate(medians, 1):
        print(f"quarter {number}: {megabytes:.1f} MB, {descriptors} descriptors, {threads} threads")
    # The first quarter fills the pools.
    before, after = medians[1], medians[-1]
    if after[0] > before[0] + ALLOWED_GROWTH_MB or after[1] > before[1] or after[2] > before[2]:
        sys.exit("usage grew")


if __name__ == "__main__":
    main()
