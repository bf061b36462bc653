"""Times geometric steps against OpenCV's, on one thread, by CPU time."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
import stoker as sk
from measure import print_table, show_status

HEIGHT, WIDTH, PICTURES = 375, 500, 16
FILTERS = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}

Case = tuple[str, Any, Callable[[Any], Any]]


def warps(filter: str, mode: str) -> Iterator[Case]:
    steps, size = sk.Pipeline(), (WIDTH, HEIGHT)
    flags = FILTERS[filter]
    border = cv2.BORDER_CONSTANT if mode == "constant" else cv2.BORDER_REFLECT_101
    style = {"filter": filter, "padding_mode": mode}
    detail = filter if mode == "constant" else f"{filter}, {mode}"
    turn = cv2.getRotationMatrix2D(((WIDTH - 1) / 2, (HEIGHT - 1) / 2), 20, 1)
    yield (
        f"rotate, {detail}",
        steps.rotate(angle=20, **style),
        lambda image: cv2.warpAffine(image, turn, size, flags=flags, borderMode=border),
    )
    if mode != "constant":
        return
    tilt = np.array([[1.1, 0.1, -20], [0.05, 1.15, -15], [0.0002, 0.0003, 1]])
    yield (
        f"warp (projective), {detail}",
        steps.warp(matrix=tilt.ravel().tolist(), **style),
        lambda image: cv2.warpPerspective(image, tilt, size, flags=flags),
    )
    yield (
        f"remap, {detail}",
        steps.remap(map="map", kind="indices", **style),
        lambda image: cv2.remap(image, RIPPLE, None, flags),
    )


def cases() -> Iterator[Case]:
    steps = sk.Pipeline()
    yield "flip", steps.flip(), lambda image: cv2.flip(image, 1)
    yield "flip, vertical", steps.flip(axis="vertical"), lambda image: cv2.flip(image, 0)
    yield "rot90", steps.rot90(), lambda image: cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE)
    for mode, border in (("constant", cv2.BORDER_CONSTANT), ("reflect", cv2.BORDER_REFLECT_101)):
        yield (
            f"pad_image, {mode}",
            steps.pad_image(padding=32, padding_mode=mode),
            lambda image, border=border: cv2.copyMakeBorder(image, 32, 32, 32, 32, border),
        )
    # Of OpenCV's filters, only INTER_AREA is antialiased as Stoker's are.
    for filter, side, name in (
        ("nearest", 224, "INTER_NEAREST_EXACT"),
        ("bilinear", 224, "INTER_AREA"),
        ("bilinear", 224, "INTER_LINEAR"),
        ("bilinear", 640, "INTER_LINEAR"),
        ("bicubic", 640, "INTER_CUBIC"),
    ):
        flag = getattr(cv2, name)
        yield (
            f"resize to {side}, {filter} ({name})",
            steps.resize(size=side, filter=filter),
            lambda image, side=side, flag=flag: cv2.resize(image, (side, side), interpolation=flag),
        )
    for filter in FILTERS:
        yield from warps(filter, "constant")
    yield from warps("bilinear", "reflect")


def ripple() -> Any:
    grid = np.stack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), -1)
    return (grid + 6 * np.sin(grid[..., ::-1] / 20)).astype("float32")


RIPPLE = ripple()


def stoker_seconds(pipeline: Any, pictures: Any, seconds: float) -> float:
    """The step's own timer, which leaves out the reader's copy of the picture."""
    fields = {"image": list(pictures)}
    if "remap" in repr(pipeline):
        fields["map"] = [RIPPLE] * len(pictures)
    whole = sk.read_arrays(**fields).then(pipeline).select(fields="image")
    with sk.Loader(whole, 1, threads=1, prefetch=1) as loader:
        for _ in loader:
            pass
        before, started = step_timer(loader), time.perf_counter()
        while time.perf_counter() - started < seconds:
            for _ in loader:
                pass
        after = step_timer(loader)
    return (after[0] - before[0]) / (after[1] - before[1])


def step_timer(loader: Any) -> tuple[float, int]:
    step = loader.profile()["stages"][-1]
    return step["cpu_seconds"], step["samples"]


def opencv_seconds(work: Callable[[Any], Any], pictures: Any, seconds: float) -> float:
    """Each call works on a fresh copy, as a step does."""
    spent, calls, started = 0.0, 0, time.perf_counter()
    copy = pictures[0].copy()
    work(copy)
    while time.perf_counter() - started < seconds or not calls:
        copy[...] = pictures[calls % len(pictures)]
        before = time.thread_time()
        work(copy)
        spent += time.thread_time() - before
        calls += 1
    return spent / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.2, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--channels", type=int, nargs="+", default=[3, 1, 4])
    parser.add_argument("--only", default="", help="the steps whose name has this")
    options = parser.parse_args()
    cv2.setNumThreads(0)
    random = np.random.default_rng(0)
    for channels in options.channels:
        pictures = random.integers(0, 256, (PICTURES, HEIGHT, WIDTH, channels), np.uint8)
        rows = []
        for name, pipeline, work in cases():
            if options.only not in name:
                continue
            show_status(f"{channels} channels: {name}")
            rounds = [
                (
                    stoker_seconds(pipeline, pictures, options.seconds),
                    opencv_seconds(work, pictures, options.seconds),
                )
                for _ in range(options.rounds)
            ]
            ours, theirs = map(statistics.median, zip(*rounds))
            rows.append([name, f"{ours * 1e6:.0f}", f"{theirs * 1e6:.0f}", f"{ours / theirs:.2f}"])
        show_status("")
        print_table(
            f"Microseconds for uint8 {HEIGHT} x {WIDTH} x {channels}, on one thread",
            ["step", "Stoker", f"OpenCV {cv2.__version__}", "Stoker / OpenCV"],
            rows,
        )


if __name__ == "__main__":
    main()
