#!/usr/bin/env python3
"""Times the library of ./dev deb against a -march=native build of the same source."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

BUILD = Path(
    os.environ.get("STOKER_BUILD", Path(__file__).parent.parent.parent / "build")
).resolve()
PACKAGES, WORK = BUILD / "deb", BUILD / "compare-speed"
TARGET = 0.97


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def prepare() -> dict[str, tuple[Path, Path]]:
    """Gives the command and the library's folder of each build, making them the first time."""
    source = next(PACKAGES.glob("*.dsc"), None) or sys.exit(f"no packages in {PACKAGES}: ./dev deb")
    folder = WORK / source.stem
    packaged, native = folder / "packaged", folder / "native"
    if not folder.exists():
        folder.mkdir(parents=True)
        run("dpkg-source", "--extract", source, folder / "source")
        for package in [*PACKAGES.glob("libstoker0_*.deb"), *PACKAGES.glob("stoker_*.deb")]:
            run("dpkg-deb", "--extract", package, packaged)
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_FLAGS=-march=native"]
        run("cmake", "-S", folder / "source", "-B", native, *options)
    run("cmake", "--build", native, "--target", "stoker_command", f"-j{os.cpu_count()}")
    return {
        "packaged": (packaged / "usr/bin/stoker", next(packaged.glob("usr/lib/*-*"))),
        "native": (native / "bin/stoker", native / "lib"),
    }


def speed(program: Path, libraries: Path, photos: Path, seconds: float) -> float:
    command = [str(program), "bench", "imagenet-train", str(photos), f"--seconds={seconds}"]
    environment = os.environ | {"LD_LIBRARY_PATH": str(libraries)}
    report = json.loads(subprocess.check_output([*command, "--json"], env=environment))
    return float(report["samples_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos")
    parser.add_argument("--rounds", type=int, default=20, help="pairs of runs (default 20)")
    parser.add_argument("--seconds", type=float, default=2, help="of each run (default 2)")
    arguments = parser.parse_args()

    builds = prepare()
    speeds: dict[str, list[float]] = {name: [] for name in builds}
    for number in range(arguments.rounds):
        # Taking turns to go first cancels a drift in the machine's speed.
        for name in sorted(builds, reverse=number % 2 == 1):
            speeds[name].append(speed(*builds[name], arguments.photos, arguments.seconds))
    for name, values in speeds.items():
        print(f"{name:9}{statistics.median(values):6.0f} images/s")
    ratios = [ours / native for ours, native in zip(speeds["packaged"], speeds["native"])]
    ratio = statistics.median(ratios)
    print(f"ratio    {ratio:6.1%} (pairs from {min(ratios):.1%} to {max(ratios):.1%})")
    if ratio < TARGET:
        sys.exit(f"that is under {TARGET:.0%}")


if __name__ == "__main__":
    main()
