"""Measures the host's CPU time for a sample of imagenet-train, with and without a device.

The device is the driver's double, told to run no copies and no kernels. So this says what is left
for the CPU to do, and nothing of a GPU's speed, nor of the time that a real driver takes.
"""

import argparse
import ctypes
import os
import sys
import time
from pathlib import Path

BUILD = Path(os.getenv("STOKER_BUILD", Path(__file__).resolve().parent.parent.parent / "build"))
sys.path.insert(0, str(BUILD / "python"))
import stoker as sk  # noqa: E402

TARGETS = {"indexed": 0.25, "first pass": 0.75}


def run_epochs(loader, samples):
    """Seconds of CPU time a sample, over whole epochs."""
    started, count = time.process_time(), 0
    while count < samples:
        count += sum(len(batch["index"]) for batch in loader)
    return (time.process_time() - started) / count


def main():
    parser = argparse.ArgumentParser("./dev bench-device", description=__doc__)
    parser.add_argument("source", help="a folder of classes of photos")
    parser.add_argument("--samples", type=int, default=1000, help="for each loader and round")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    double = ctypes.CDLL(BUILD / "tests/device/double/libcuda.so.1")
    pipeline = sk.recipe("imagenet-train", options.source)
    print("| host's CPU time a sample | CPU path | with a device | ratio | target |")
    print("| --- | --- | --- | --- | --- |")
    missed = False
    for name, target in TARGETS.items():
        # A first pass walks every file, as one without an index does.
        settings = {"shuffle": True, "threads": 1, "prefetch": 2, "seek_index": name == "indexed"}
        with (
            sk.Loader(pipeline, 64, **settings) as cpu,
            sk.Loader(pipeline, 64, device="cuda:0", **settings) as device,
        ):
            # The comparison of the first batch with the CPU's needs the kernels.
            double.double_skip_work(0)
            device.batch(0, 0)
            double.double_skip_work(1)
            times = {cpu: [], device: []}
            for _ in range(options.rounds + 1):
                for loader, found in times.items():
                    # It starts with batches ready, so it must not end before it has as many again.
                    run_epochs(loader, 1)
                    found.append(run_epochs(loader, options.samples))
                    time.sleep(0.3)
        plain, helped = (min(found[1:]) for found in times.values())
        missed |= helped / plain > target
        cells = f"{plain * 1e6:.0f} µs | {helped * 1e6:.0f} µs | {helped / plain:.2f} | {target}"
        print(f"| {name} | {cells} |", flush=True)
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main()
