"""Times the steps that OpenBLAS and oneDNN take over, with them and with Stoker's own code."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import measure
import numpy as np
import stoker as sk


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32) + np.float32(0.01)


def cases(folder):
    """By title: the module, the step, and one sample with its layout."""
    steps = sk.Pipeline()

    def product(rows, columns, **parameters):
        path = Path(folder, f"{rows}.npy")
        np.save(path, noise(rows, columns))
        return steps.linear_transform(matrix_file=path, **parameters)

    def blur(side):
        return steps.filter2d(kernel=noise(side, side).tolist())

    return {
        "`mfcc`, 128 bands x 431 frames": ("openblas", steps.mfcc(input="image"), (128, 431), "FT"),
        "`linear_transform`, whitening 16x16x3": (
            "openblas",
            product(768, 768),
            (16, 16, 3),
            "HWC",
        ),
        "`linear_transform`, 200 to 32 bands, 64x64": (
            "openblas",
            product(200, 32, axis=2),
            (64, 64, 200),
            "HWC",
        ),
        "`filter2d` 13x13, 224x224x3": ("onednn", blur(13), (224, 224, 3), "HWC"),
        "`filter2d` 31x31, 224x224x3": ("onednn", blur(31), (224, 224, 3), "HWC"),
        "`filter2d` 11x11, 3x512x512": ("onednn", blur(11), (3, 512, 512), "CHW"),
        "`resize_volume` 64 to 48, 8 channels": (
            "onednn",
            steps.resize_volume(size=48),
            (64, 64, 64, 8),
            "DHWC",
        ),
        "`resize_volume` 32 to 64, 16 channels": (
            "onednn",
            steps.resize_volume(size=64),
            (32, 32, 32, 16),
            "DHWC",
        ),
    }


def median_epoch(loader, seconds):
    """The first epochs take new memory and generate code, and do not count."""
    warm_up, times, end = 4, [], time.monotonic() + seconds
    while time.monotonic() < end or len(times) < 2 * warm_up:
        start = time.process_time()
        for _ in loader:
            pass
        times.append(time.process_time() - start)
    return statistics.median(times[warm_up:])


def time_cases(seconds):
    """CPU milliseconds for a sample on one worker, which includes reading it from memory."""
    report = {}
    with tempfile.TemporaryDirectory() as folder:
        for title, (module, step, shape, layout) in cases(folder).items():
            samples = np.broadcast_to(noise(*shape), (4, *shape)).copy()
            source = sk.read_arrays(image=samples, layout={"image": layout})
            with sk.Loader(source.then(step), batch_size=4, threads=1) as loader:
                report[title] = 1000 * median_epoch(loader, seconds) / len(samples)
            report[module] = f"/stoker-0/{module}.so" in Path("/proc/self/maps").read_text()
    return report


def main():
    parser = argparse.ArgumentParser(prog="./dev bench accelerators", description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each case in each run")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(time_cases(options.seconds)))
        return
    child = [sys.executable, __file__, "--child", f"--seconds={options.seconds}"]
    # OpenBLAS's idle threads spin for a while after it is loaded, on the process's clock.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    commands = {way: ["env", f"STOKER_ACCELERATORS={way}", *child] for way in ("off", "on")}
    reports = measure.alternate(commands, options.rounds)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for title, (module, *_) in cases(folder).items():
            own, library = ([report[title] for report in reports[way]] for way in commands)
            ratio = statistics.median(np.divide(own, library))
            times = [f"{statistics.median(each):.3f} ms" for each in (own, library)]
            name = module if reports["on"][0][module] else f"{module} (not installed)"
            rows.append([title, name, *times, f"{ratio:.2f}x"])
    heading = ["float32 step", "module", "Stoker's own", "with the module", "ratio"]
    measure.print_table("CPU time for a sample on one worker", heading, rows)
    if "OPENBLAS_CORETYPE" in os.environ:
        print(f"\nOPENBLAS_CORETYPE holds OpenBLAS to {os.environ['OPENBLAS_CORETYPE']} kernels.")
    print("\nWithout AVX-512 kernels, OpenBLAS and oneDNN's filter are not used on x86.")


if __name__ == "__main__":
    main()
