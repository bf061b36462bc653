"""Times imagenet-train in a wheel's command and a native build's, by turns. Fails beyond 5%."""

import argparse
import json
import statistics
import subprocess
import sys

TARGET = 0.95


def milliseconds(command, photos, seconds):
    bench = [command, "bench", "imagenet-train", photos, "--threads=1", f"--seconds={seconds}"]
    report = json.loads(subprocess.check_output([*bench, "--json"]))
    return 1000 * report["cpu_seconds"] / report["samples"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "wheel", "native", "photos":
        parser.add_argument(name)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    times = {"wheel": [], "native": []}
    for number in range(options.rounds):
        for name in sorted(times, reverse=number % 2 == 1):
            times[name].append(milliseconds(vars(options)[name], options.photos, options.seconds))
    for name, values in times.items():
        least, median = min(values), statistics.median(values)
        print(f"{name:7}{least:7.3f} ms of CPU a sample at least, {median:.3f} in the median")
    ratio = min(times["native"]) / min(times["wheel"])
    print(f"the wheel has {ratio:.1%} of the native build's speed")
    if ratio < TARGET:
        sys.exit(f"that is under {TARGET:.0%}")


if __name__ == "__main__":
    main()
