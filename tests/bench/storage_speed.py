"""Times imagenet-train with a delay added to each open of a photo, as on a network file system."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from measure import STOKER, alternate, print_table, ratio, speed

SLOW_STORAGE = Path(__file__).parent.parent / "support/slow_storage.c"


def main():
    parser = argparse.ArgumentParser(prog="./dev bench-storage", description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--delays", type=int, nargs="+", default=[1, 8, 30], metavar="MS")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    photos = options.photos.resolve()
    bench = [STOKER, "bench", "imagenet-train", photos, "--json", f"--seconds={options.seconds}"]
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/slow_storage.so"
        subprocess.check_call(["cc", "-O2", "-shared", "-fPIC", SLOW_STORAGE, "-o", library])
        slow = ["env", f"LD_PRELOAD={library}", f"SLOW_ROOT={photos}"]
        commands = {"none": bench} | {
            f"{delay} ms": [*slow, f"SLOW_OPEN_MS={delay}", *bench] for delay in options.delays
        }
        reports = alternate(commands, options.rounds)
    print_table(
        "Slow storage",
        ["added to each open", "images a second", "of the plain rate"],
        [[name, speed(runs), ratio(runs, reports["none"])] for name, runs in reports.items()],
    )


if __name__ == "__main__":
    main()
