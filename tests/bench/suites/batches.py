"""How well batch_by_size fills its budget, and what it costs to open a large manifest with it.

The lengths are drawn to resemble LibriSpeech's: three in four near 14.6 s, most others shorter.
With a folder of photos, it also times how long bucket_by_aspect takes to open that.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import stoker as sk

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from measure import print_table

OPEN = """
import sys, time, stoker as sk
started, used = time.perf_counter(), time.process_time()
sk.Loader({}, 1000, shuffle=True, rank=0, world_size=8).state_dict()
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(f"{{time.perf_counter() - started:.2f}} {{time.process_time() - used:.2f}}", int(peak) // 977)
"""


def like_librispeech(count):
    random = np.random.default_rng(0)
    kinds = random.random(count)
    usual = np.clip(random.normal(14.6, 1.3, count), 10, 17.2)
    short, long = random.uniform(1, 12, count), random.uniform(17, 35, count)
    return np.select([kinds < 0.25, kinds < 0.252], [short, long], usual).round(3)


def filling(lengths, limit):
    steps = sk.read_arrays(duration=lengths).batch_by_size(limit=limit)
    padded = [len(b["index"]) * b["duration"].max() for b in sk.Loader(steps, 1000, shuffle=True)]
    padding, fill = 1 - lengths.sum() / sum(padded), lengths.sum() / limit / len(padded)
    return [f"{limit} s", f"{padding:.1%}", f"{fill:.1%}"]


def opening(pipeline, path, cache):
    command = [sys.executable, "-Wignore", "-c", OPEN.format(pipeline), path]
    environment = os.environ | {"STOKER_CACHE_DIR": str(cache)}
    return subprocess.check_output(command, env=environment, text=True).split()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?")
    parser.add_argument("--rows", type=int, default=10_000_000)
    options = parser.parse_args()
    lengths = like_librispeech(100_000)
    rows = [filling(lengths, limit) for limit in (60, 200, 600, 2000)]
    print_table("batch_by_size", ["limit", "padding", "budget filled with speech"], rows)

    with tempfile.TemporaryDirectory() as folder:
        manifest, cache = Path(folder, "speech.jsonl"), Path(folder, "cache")
        with manifest.open("w") as file:
            for row, seconds in enumerate(like_librispeech(options.rows).tolist()):
                name = f"{row // 1000:05}/{row:08}.flac"
                file.write(f'{{"audio_filepath": "{name}", "duration": {seconds}}}\n')
        read = "sk.read_manifest(sys.argv[1])"
        cases = [
            (f"{options.rows:,} rows of a manifest", read, manifest),
            ("the same with batch_by_size", read + ".batch_by_size(limit=600)", manifest),
        ]
        if options.photos:
            read = "sk.read_folder(sys.argv[1]).decode_image()"
            bucketed = read + ".bucket_by_aspect(sizes=[(512, 512), (448, 576), (576, 448)])"
            cases += [
                ("the photos", read, options.photos),
                ("the same with bucket_by_aspect", bucketed, options.photos),
                ("the same from the cache", bucketed, options.photos),
            ]
        rows = [[name, *opening(pipeline, path, cache)] for name, pipeline, path in cases]
    print_table("Opening a loader", ["data", "seconds", "CPU seconds", "peak MB"], rows)


if __name__ == "__main__":
    main()
