"""Measures what Python and Numba cost: importing, the main job, and a step of one's own."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import time

import numpy as np
import stoker as sk
from measure import STOKER, print_table

ROUNDS = 5
BATCH_SIZE = 64


def rate(pipeline, seconds, batch_size=BATCH_SIZE, **options):
    """Samples a second, over as many epochs as it takes, after a quarter as long to warm up."""
    with sk.Loader(pipeline, batch_size, **options) as loader:
        batches = itertools.chain.from_iterable(itertools.repeat(loader))
        for length in (seconds / 4, seconds):
            start, samples = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - start) < length:
                samples += len(next(batches)["index"])
    return samples / elapsed


def medians(*measures):
    """In turns, so that a drifting machine favours none."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds)]


def measure_import(_):
    script = "import time, numpy; t = time.perf_counter(); import stoker; "
    script += "print(time.perf_counter() - t)"
    # An installed package has its bytecode, whatever the environment says about writing any.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", script]
    times = [float(subprocess.check_output(command, env=environment)) for _ in range(15)]
    row = ["stoker, after numpy", f"{1000 * statistics.median(times):.1f}"]
    print_table("Importing, in new processes", ["module", "ms"], [row])


def measure_job(folder):
    def command():
        arguments = ["imagenet-train", folder, f"--batch-size={BATCH_SIZE}", "--seconds=3"]
        result = subprocess.check_output([STOKER, "bench", "--json", *arguments])
        return json.loads(result)["samples_per_second"]

    pipeline = sk.recipe("imagenet-train", folder)
    native, python = medians(command, lambda: rate(pipeline, 3, shuffle=True))
    row = ["imagenet-train", f"{native:.0f}", f"{python:.0f}", f"{python / native:.2f}x"]
    print_table("The main job, in samples/s", ["recipe", "command", "Python", "ratio"], [row])


def unchanged(x):
    return x


def with_a_draw(x, rng):
    x[0] = rng.random()
    return x


def first_value(x, out):
    out[0] = x[0]


def measure_overhead(_):
    small = sk.read_arrays(x=np.zeros((100_000, 16), np.float32))
    large = sk.read_arrays(x=np.zeros((1, 224 * 224 * 3), np.uint8).repeat(256, 0))
    cases = [
        ("64 bytes, returned", small, unchanged, "numba"),
        ("64 bytes, a draw written in place", small, with_a_draw, "numba"),
        ("64 bytes, returned", small, unchanged, None),
        ("150 KB, filled", large, first_value, "numba"),
        ("150 KB, returned", large, unchanged, "numba"),
        ("150 KB, a draw written in place", large, with_a_draw, "numba"),
    ]
    rows = []
    for title, source, function, jit in cases:
        batch_size = 1024 if source is small else BATCH_SIZE
        without, added = medians(
            *(
                lambda pipeline=pipeline, size=batch_size: rate(pipeline, 0.3, size, threads=1)
                for pipeline in (source, source.map(function, jit=jit, shape="same"))
            )
        )
        rows.append([title, jit or "none", f"{1e6 / added - 1e6 / without:.2f}"])
    print_table("A step of one's own, on one thread", ["step", "jit", "microseconds"], rows)


def busy(x):
    for _ in range(20_000):
        x = np.sqrt(x + 2.0)
    return x


def measure_scaling(_):
    pipeline = sk.read_arrays(x=np.arange(10_000.0)).map(busy, jit="numba")
    counts = sorted({1, 2, sk.info()["default_threads"]})
    rates = medians(*(lambda count=count: rate(pipeline, 0.6, threads=count) for count in counts))
    rows = [
        [str(count), f"{each:.0f}", f"{each / rates[0]:.2f}x"] for count, each in zip(counts, rates)
    ]
    print_table("A busy Numba step", ["threads", "samples/s", "ratio"], rows)


if __name__ == "__main__":
    measures = {
        "import": measure_import,
        "job": measure_job,
        "overhead": measure_overhead,
        "scaling": measure_scaling,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="photos, for the main job")
    parser.add_argument("--only", nargs="+", choices=measures, default=measures)
    given = parser.parse_args()
    for name in given.only:
        measures[name](given.folder)
