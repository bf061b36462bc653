"""Times each colour operator beside OpenCV's way to do the same, on one thread and one photo."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import stoker as sk
from measure import print_table, show_status

BATCH_SIZE = 16
LEVELS = np.arange(256, dtype=np.float32)
KERNEL = np.arange(25, dtype=np.float32).reshape(5, 5) / 300

Case = tuple[str, dict[str, Any], str, Callable[[], object]]


def table(values: Any) -> Any:
    return np.clip(values, 0, 255).astype(np.uint8)


class OpenCV:
    """The operations that take OpenCV several calls. Like Stoker, they reuse their memory."""

    def __init__(self, image: Any) -> None:
        self.image = image
        self.result, self.spare = np.empty_like(image), np.empty_like(image)
        self.grey = np.empty(image.shape[:2], np.uint8)
        self.planes = [self.grey.copy() for _ in range(3)]
        self.noise = np.empty(image.shape, np.int16)
        self.smoothing = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13

    def convert(self, code: int) -> Callable[[], object]:
        result = self.grey if code == cv2.COLOR_RGB2GRAY else self.result
        return lambda: cv2.cvtColor(self.image, code, result)

    def look_up(self, values: Any) -> Callable[[], object]:
        entries = table(values)
        return lambda: cv2.LUT(self.image, entries, self.result)

    def blur(self, size: int, sigma: float) -> Callable[[], object]:
        return lambda: cv2.GaussianBlur(self.image, (size, size), sigma, self.result)

    def contrast(self) -> None:
        mean = cv2.mean(cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY, self.grey))[0]
        cv2.addWeighted(self.image, 1.3, self.image, 0, -0.3 * mean, self.result)

    def saturation(self) -> None:
        cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY, self.grey)
        cv2.cvtColor(self.grey, cv2.COLOR_GRAY2RGB, self.spare)
        cv2.addWeighted(self.image, 1.3, self.spare, -0.3, 0, self.result)

    def hue(self) -> None:
        cv2.cvtColor(self.image, cv2.COLOR_RGB2HSV_FULL, self.spare)
        self.spare[..., 0] += 25
        cv2.cvtColor(self.spare, cv2.COLOR_HSV2RGB_FULL, self.result)

    def sharpen(self) -> None:
        kernel = -self.smoothing
        kernel[1, 1] += 2
        cv2.filter2D(self.image, -1, kernel, self.result)

    def equalize(self) -> None:
        planes = cv2.split(self.image, self.planes)
        cv2.merge([cv2.equalizeHist(plane, plane) for plane in planes], self.result)

    def autocontrast(self) -> None:
        planes = cv2.split(self.image, self.planes)
        stretched = [cv2.normalize(plane, plane, 0, 255, cv2.NORM_MINMAX) for plane in planes]
        cv2.merge(stretched, self.result)

    def gaussian_noise(self) -> None:
        cv2.randn(self.noise, (0, 0, 0), (25.5, 25.5, 25.5))
        cv2.add(self.image, self.noise, self.result, dtype=cv2.CV_8U)

    def jpeg(self) -> None:
        encoded = cv2.imencode(".jpg", self.image, [cv2.IMWRITE_JPEG_QUALITY, 50])[1]
        cv2.imdecode(encoded, cv2.IMREAD_COLOR)


def tone_cases(peer: OpenCV) -> list[Case]:
    image, result = peer.image, peer.result
    bits = np.full_like(image, 240)
    curve = 255 * (LEVELS / 255) ** 0.7
    return [
        (
            "brightness",
            {"factor": 1.3},
            "convertScaleAbs",
            lambda: cv2.convertScaleAbs(image, result, 1.3),
        ),
        ("contrast", {"factor": 1.3}, "cvtColor, mean, addWeighted", peer.contrast),
        ("saturation", {"factor": 1.3}, "cvtColor twice, addWeighted", peer.saturation),
        ("hue", {"factor": 0.1}, "cvtColor twice", peer.hue),
        ("gamma", {"gamma": 0.7}, "LUT", peer.look_up(curve)),
        ("lookup_table", {"table": table(curve).tolist()}, "LUT", peer.look_up(curve)),
        ("posterize", {"bits": 4}, "bitwise_and", lambda: cv2.bitwise_and(image, bits, result)),
        ("solarize", {"threshold": 128}, "LUT", peer.look_up(np.minimum(LEVELS, 255 - LEVELS))),
        ("invert", {}, "bitwise_not", lambda: cv2.bitwise_not(image, result)),
        ("equalize", {}, "split, equalizeHist, merge", peer.equalize),
        ("autocontrast", {}, "split, normalize, merge", peer.autocontrast),
    ]


def space_cases(peer: OpenCV) -> list[Case]:
    codes = {
        ("rgb", "bgr"): cv2.COLOR_RGB2BGR,
        ("rgb", "hsv"): cv2.COLOR_RGB2HSV_FULL,
        ("hsv", "rgb"): cv2.COLOR_HSV2RGB_FULL,
        ("rgb", "ycbcr"): cv2.COLOR_RGB2YCrCb,
        ("ycbcr", "rgb"): cv2.COLOR_YCrCb2RGB,
        ("rgb", "lab"): cv2.COLOR_RGB2Lab,
        ("lab", "rgb"): cv2.COLOR_Lab2RGB,
    }
    return [
        ("grayscale", {}, "cvtColor", peer.convert(cv2.COLOR_RGB2GRAY)),
        *(
            ("convert_color", {"source": source, "to": to}, "cvtColor", peer.convert(code))
            for (source, to), code in codes.items()
        ),
    ]


def filter_cases(peer: OpenCV) -> list[Case]:
    image, result = peer.image, peer.result
    floats = np.empty(image.shape, np.float32)
    return [
        ("sharpen", {}, "filter2D", peer.sharpen),
        *(
            (
                "gaussian_blur",
                {"kernel_size": size, "sigma": sigma},
                "GaussianBlur",
                peer.blur(size, sigma),
            )
            for size, sigma in ((3, 0.8), (7, 1.5), (23, 2.0))
        ),
        ("laplacian", {}, "Laplacian", lambda: cv2.Laplacian(image, cv2.CV_32F, floats)),
        (
            "filter2d",
            {"kernel": KERNEL.tolist()},
            "filter2D, 5x5",
            lambda: cv2.filter2D(image, -1, KERNEL, result),
        ),
        ("gaussian_noise", {}, "randn, add", peer.gaussian_noise),
        ("jpeg", {"quality": 50}, "imencode, imdecode", peer.jpeg),
    ]


def time_stoker(image: Any, name: str, options: dict[str, Any], seconds: float) -> float:
    """The step's own CPU time. Its result is left out of the batch, so it stays in the cache."""
    source = sk.read_arrays(image=image[None].repeat(BATCH_SIZE, 0), label=np.arange(BATCH_SIZE))
    pipeline = getattr(source, name)(**options).select(fields=["label"])
    with sk.Loader(pipeline, BATCH_SIZE, threads=1) as loader:
        started = time.process_time()
        while time.process_time() - started < seconds:
            list(loader)
        (stage,) = (stage for stage in loader.profile()["stages"] if name in stage["name"])
    return float(stage["cpu_seconds"] / stage["samples"])


def time_opencv(work: Callable[[], object], seconds: float) -> float:
    work()
    started, calls = time.thread_time(), 0
    while (elapsed := time.thread_time() - started) < seconds:
        for _ in range(BATCH_SIZE):
            work()
        calls += BATCH_SIZE
    return elapsed / calls


def compare(image: Any, case: Case, options: argparse.Namespace) -> list[str]:
    name, arguments, calls, work = case
    shown = ", ".join(
        f"{key}={value}" for key, value in arguments.items() if type(value) is not list
    )
    show_status(name)
    pairs = [
        (time_stoker(image, name, arguments, options.seconds), time_opencv(work, options.seconds))
        for _ in range(options.rounds)
    ]
    ours, theirs = (statistics.median(times) for times in zip(*pairs))
    return [
        f"{name}({shown})",
        f"{ours * 1e6:.1f}",
        f"{theirs * 1e6:.1f}",
        f"{ours / theirs:.2f}",
        calls,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench colour", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="its first JPEG is used")
    parser.add_argument("--size", type=int, default=224, help="of the picture (default 224)")
    parser.add_argument("--seconds", type=float, default=0.2, help="of each run (default 0.2)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each (default 5)")
    parser.add_argument("--only", default="", help="the operators whose names contain this")
    options = parser.parse_args()
    if min(options.size, options.seconds, options.rounds) <= 0:
        parser.error("--size, --seconds and --rounds must be above 0")
    photos = (
        path for path in options.folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg")
    )
    if not (photo := min(photos, default=None)):
        parser.error(f"{options.folder} has no JPEG")

    cv2.setNumThreads(1)
    image = cv2.resize(cv2.imread(str(photo)), (options.size, options.size))
    peer = OpenCV(image)
    cases = [*tone_cases(peer), *space_cases(peer), *filter_cases(peer)]
    rows = [compare(image, case, options) for case in cases if options.only in case[0]]
    show_status("")
    title = (
        f"Microseconds of CPU for {options.size}x{options.size} uint8 RGB, beside OpenCV "
        f"{cv2.__version__}: medians of {options.rounds} alternating runs"
    )
    print_table(title, ("step", "Stoker", "OpenCV", "share", "OpenCV's calls"), rows)


if __name__ == "__main__":
    main()
