"""Times shuffled 16-frame clips of 340x256 H.264, cropped and resized to 224, on one thread.

Every loader takes every clip of the same files, gives each a random resized crop with an
antialiasing bilinear filter, and runs in a fresh process that is pinned to one CPU.
"""

import argparse
import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import measure
import peers

FRAMES, SIDE, BATCH_SIZE = 16, 224, 4
FILES, FILE_FRAMES, RATE = 4, 500, 30
GROUPS = (30, 250)
MINUTES = (1, 10, 60)


def ffmpeg(*arguments: str | Path) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-y", "-v", "error", *arguments], check=True)


def make_videos(footage: Path | None, folder: Path, group: int) -> None:
    """x264's defaults, but for key frames at a fixed interval."""
    source: list[str | Path] = ["-f", "lavfi", "-i", "testsrc2=s=680x512,noise=alls=12:allf=t"]
    if footage:
        source = ["-stream_loop", "-1", "-i", footage]
    options = f"-an -sn -vf scale=340:256,setsar=1,fps={RATE} -frames:v {FILE_FRAMES} -c:v libx264 "
    options += f"-pix_fmt yuv420p -g {group} -keyint_min {group} -sc_threshold 0"
    folder.mkdir()
    ffmpeg(*source, *options.split(), folder / "0.mp4")
    for number in range(1, FILES):
        shutil.copy(folder / "0.mp4", folder / f"{number}.mp4")


def dali_batches(files: Sequence[Path]) -> Iterator[Any]:
    # Otherwise DALI's S3 client looks for a cloud's metadata service.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    from nvidia.dali import Pipeline, fn, types

    pipeline = Pipeline(BATCH_SIZE, 1, device_id=None, seed=0)
    with pipeline:
        clips = fn.experimental.readers.video(
            filenames=list(map(str, files)), sequence_length=FRAMES, random_shuffle=True
        )
        pipeline.set_outputs(
            fn.random_resized_crop(
                clips, size=(SIDE, SIDE), interp_type=types.INTERP_LINEAR, antialias=True
            )
        )
    pipeline.build()
    while True:
        batch = pipeline.run()[0]
        assert tuple(batch[0].shape()) == (FRAMES, SIDE, SIDE, 3)
        yield batch


def torchcodec_batches(files: Sequence[Path]) -> Iterator[Any]:
    """Each file stays open, which spares torchcodec its scan and is more than a real set allows."""
    import torch
    from torchcodec.decoders import VideoDecoder
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    crop = v2.RandomResizedCrop(SIDE, antialias=True)
    decoders = [VideoDecoder(file, num_ffmpeg_threads=1) for file in files]
    clips = list(itertools.product(decoders, range(0, FILE_FRAMES - FRAMES + 1, FRAMES)))
    while True:
        random.shuffle(clips)
        for decoder, start in clips:
            yield [crop(decoder.get_frames_in_range(start, start + FRAMES).data)]


PEERS: dict[str, Callable[[Sequence[Path]], Iterator[Any]]] = {
    "DALI": dali_batches,
    "torchcodec": torchcodec_batches,
}


def time_peer(name: str, folder: Path, seconds: float) -> None:
    batches = PEERS[name](sorted(folder.iterdir()))
    next(batches)
    peers.samples_per_second(batches, min(peers.WARM_UP_SECONDS, seconds), 1)
    started, cpu_started = time.perf_counter(), time.process_time()
    rate = peers.samples_per_second(batches, seconds, 1)
    report = {"seconds": time.perf_counter() - started, "samples_per_second": rate}
    print(json.dumps(report | {"cpu_seconds": time.process_time() - cpu_started}))


def stoker_command(reader: dict[str, Any], clip: dict[str, Any], path: Path) -> list[str | Path]:
    steps = [
        reader,
        {"op": "decode_video", "frames": FRAMES, **clip},
        {"op": "random_resized_crop", "size": [SIDE, SIDE]},
    ]
    path.write_text(json.dumps({"stoker": 1, "steps": steps}, default=str))
    options = ["--json", "--shuffle", "--threads=1", f"--batch-size={BATCH_SIZE}"]
    return [measure.STOKER, "bench", path, *options]


def per_cpu_second(reports: Sequence[measure.Report]) -> float:
    return statistics.median(
        report["samples_per_second"] * report["seconds"] / report["cpu_seconds"]
        for report in reports
    )


def compare_speed(work: Path, seconds: float, rounds: int) -> None:
    rows = []
    for group in GROUPS:
        folder = work / str(group)
        reader = {"op": "read_clips", "root": folder, "length": FRAMES}
        commands = {"Stoker": stoker_command(reader, {}, work / "a.json")}
        for name in PEERS:
            commands[name] = [sys.executable, __file__, folder, "--peer", name]
        timed = {name: [*command, f"--seconds={seconds}"] for name, command in commands.items()}
        reports = measure.alternate(timed, rounds)
        for name, own in reports.items():
            lead = per_cpu_second(reports["Stoker"]) / per_cpu_second(own)
            rates = [measure.speed(own), measure.ratio(reports["Stoker"], own)]
            rows.append([str(group), name, *rates, f"{per_cpu_second(own):.0f}", f"{lead:.2f}x"])
    heading = ["GOP", "loader", "clips/s", "Stoker's lead", "clips/CPU s", "lead by CPU time"]
    measure.print_table(f"Medians of {rounds} rounds of {seconds:g} s", heading, rows)


def compare_memory(work: Path) -> None:
    rows = []
    for minutes, container in itertools.product(MINUTES, ("mp4", "mkv")):
        path = work / "long" / f"a.{container}"
        path.parent.mkdir()
        source = work / str(GROUPS[0]) / "0.mp4"
        ffmpeg("-stream_loop", "-1", "-i", source, "-t", str(60 * minutes), "-c", "copy", path)
        reader = {"op": "read_folder", "root": path.parent}
        command = stoker_command(reader, {"sampling": "random"}, work / "a.json")
        report = measure.run([*command, "--seconds=1"])
        sizes = map(measure.megabytes, (path.stat().st_size, report["peak_memory_bytes"]))
        rows.append([f"{minutes} min", container, *sizes, f"{per_cpu_second([report]):.0f}"])
        shutil.rmtree(path.parent)
    heading = ["length", "container", "file", "peak memory", "clips/CPU s"]
    measure.print_table("Stoker on random clips of one video", heading, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, prog="./dev bench video")
    parser.add_argument(
        "footage", type=Path, nargs="?", help="a video to encode from; by default a test pattern"
    )
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=("speed", "memory"))
    parser.add_argument("--peer", choices=PEERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        time_peer(options.peer, options.footage, options.seconds)
        return
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for group in GROUPS:
            make_videos(options.footage, work / str(group), group)
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        if options.only != "memory":
            compare_speed(work, options.seconds, options.rounds)
        if options.only != "speed":
            compare_memory(work)


if __name__ == "__main__":
    main()
