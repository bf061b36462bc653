"""Makes a folder that does all of gpu-check where there is only NVIDIA's driver and Python."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent.parent
MOST_BYTES = 34_000_000
SOURCES = ["tests/device/cuda_*.py", "tests/device/gpu_check.py", "tests/data/awkward/**/*"]
SOURCES += ["LICENSE"]
BUILT = ["bin/stoker", "lib/libstoker.so.?", "lib/stoker-?/cuda.*", "python/stoker/*.*"]
# The driver is built against the machine's own C library, so that one has to serve.
C_LIBRARY = re.compile(r"(ld-|lib(c|m|dl|rt|pthread|util)\.so)")
UNUSED_PYTHON = re.compile(
    r"(^|/)(__pycache__|tests?|config-.*|dist-packages|site-packages|distutils|ensurepip|idlelib"
    r"|lib2to3|pydoc_data|tkinter|f2py|include|sitecustomize\.py|.*\.(a|pyi)"
    r"|_(curses|dbm|ssl|hashlib|sqlite3|simd|test|tkinter).*\.so|(nis|readline)\..*so)(/|$)"
)
RUN = '''#!/usr/bin/env python3
"""Checks Stoker on this machine's GPU. See ./run --help."""

import sys
from pathlib import Path

if sys.version_info < (3, 11):
    sys.exit("this needs Python 3.11 or later")
here = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(here / "tests/device"))
import gpu_check

gpu_check.put_first("LD_LIBRARY_PATH", here / "libraries")
sys.exit(gpu_check.main(here / "build", Path("gpu-report.txt"), here / "photos"))
'''


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def copy_matches(source, patterns, target):
    found = [path for pattern in patterns for path in source.glob(pattern) if path.is_file()]
    for path in found:
        copy(path, target / path.relative_to(source))
    return found


def libraries_of(files):
    """By name. NumPy gets Debian's plain BLAS and LAPACK, which are far smaller than OpenBLAS."""
    plain = [f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/{x}" for x in ("blas", "lapack")]
    listed = subprocess.check_output(
        ["ldd", *(path for path in files if ".so" in path.name or path.parent.name == "bin")],
        text=True,
        env=os.environ | {"LD_LIBRARY_PATH": ":".join(plain)},
    )
    pairs = re.findall(r"^\t(\S+) => (/.*) \(0x", listed, re.M)
    return {name: Path(path) for name, path in pairs if not C_LIBRARY.match(Path(name).name)}


def pack_python(target):
    """For a machine whose Python has no NumPy, which is built for one version of Python."""
    library = Path(sysconfig.get_path("stdlib"))
    inside = f"lib/{library.name}"
    files = {"bin/python3": Path(sys.executable)}
    for folder, place in ((library, inside), (Path(np.__file__).parent, f"{inside}/numpy")):
        for path in folder.rglob("*"):
            name = str(path.relative_to(folder))
            if path.is_file() and not UNUSED_PYTHON.search(name):
                files[f"{place}/{name}"] = path
    files |= {f"libraries/{name}": path for name, path in libraries_of(files.values()).items()}
    with tarfile.open(target, "w:gz", compresslevel=4, dereference=True) as archive:
        for name, path in files.items():
            archive.add(path, name)


def size_of(folder):
    return sum(path.stat().st_size + 4096 for path in folder.rglob("*"))


def copy_photos(source, target, room):
    """A random choice of those that fit."""
    paths = sorted(path for path in source.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    for number in np.random.default_rng(0).permutation(len(paths)):
        size = paths[number].stat().st_size + 4096
        if size > room:
            break
        room -= size
        copy(paths[number], target / f"class/{number}.jpg")
    if not target.exists():
        sys.exit(f"there are no JPEGs that fit in {source}")


def main():
    parser = argparse.ArgumentParser("./dev gpu-bundle [--no-build]", description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument("photos", type=Path, nargs="?", help="JPEGs to time; by default made up")
    options = parser.parse_args()
    folder, build = options.folder, Path(os.getenv("STOKER_BUILD", ROOT / "build"))
    if folder.exists() and any(folder.iterdir()):
        sys.exit(f"{folder} is not empty")
    if options.photos and not options.photos.is_dir():
        sys.exit(f"{options.photos} is not a folder")
    if not any(build.glob("lib/stoker-?/cuda.so")):
        sys.exit(f"{build} has no cuda module")

    copy_matches(ROOT, SOURCES, folder)
    for name, path in libraries_of(copy_matches(build, BUILT, folder / "build")).items():
        if not name.startswith("libstoker"):
            copy(path, folder / "libraries" / name)
    subprocess.run(["strip", "--strip-debug", *folder.glob("build/lib/*.so.?")], check=True)
    pack_python(folder / "python.tar.gz")
    (folder / "run").write_text(RUN)
    (folder / "run").chmod(0o755)
    if options.photos:
        copy_photos(options.photos, folder / "photos", MOST_BYTES - size_of(folder))
    else:
        sys.path.insert(0, str(build / "python"))
        from cuda_speed import make_photos

        make_photos(folder / "photos")
    if size_of(folder) > MOST_BYTES + 2 * 4096:
        sys.exit(f"{folder} takes {size_of(folder) / 1e6:.1f} MB, which is too much")
    print(f"Copy {folder} ({size_of(folder) / 1e6:.1f} MB) to a machine with a GPU, and ./run it.")


if __name__ == "__main__":
    main()
