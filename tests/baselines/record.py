"""Records what this version promises, in a folder of its name."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from baselines.releases import HERE, VERSION, is_built
from conftest import Stoker

MODULES = [
    "annotations",
    "archive",
    "ffmpeg",
    "fftw",
    "heif",
    "jxl",
    "leveldb",
    "lmdb",
    "nifti",
    "opencv",
    "parquet",
    "tiff",
    "zmq",
]


def record(release, scratch):
    # Imported late, as some of these need what main() checks for.
    from baselines import (
        c_interface,
        command_line,
        conversation,
        python_interface,
        sample_data,
        schemas,
        stored,
        vectors,
    )

    os.environ["STOKER_CACHE_DIR"] = str(scratch / "cache")
    stoker = Stoker(scratch)
    sample_data.write(release / "data")
    for part in (
        c_interface,
        schemas,
        python_interface,
        stored,
        vectors,
        conversation,
        command_line,
    ):
        part.record(release, stoker)


def main():
    parser = argparse.ArgumentParser("./dev baselines", description=__doc__)
    parser.add_argument("--force", action="store_true", help="replace this version's record")
    target = HERE / VERSION
    if not parser.parse_args().force and target.exists():
        sys.exit(f"dev: {target} exists; raise the version, or if it is unreleased use --force")
    if missing := [module for module in MODULES if not is_built(module)]:
        sys.exit(f"dev: a record needs every module, and this build lacks {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        record(scratch / VERSION, scratch)
        if target.exists():
            shutil.rmtree(target)
        shutil.move(scratch / VERSION, target)
    print(f"Recorded {target}")


if __name__ == "__main__":
    main()
