"""Imports the built package, and holds what its tests share."""

import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, CACHE, SANITIZED
from PIL import Image

ROOT = Path(__file__).parent.parent.parent
ENVIRONMENT = os.environ | {"PYTHONPATH": str(BUILD / "python")}

# Without a build folder, the package is the installed one.
if CACHE.exists() and not any((BUILD / "python" / "stoker").glob("_native.*.so")):
    pytest.skip("built with STOKER_PYTHON off", allow_module_level=True)
if SANITIZED and Path(sys.executable).parent.name != "sanitized":
    pytest.skip("this build needs its own tests/sanitized/python3", allow_module_level=True)
sys.path.insert(0, ENVIRONMENT["PYTHONPATH"])
sk = importlib.import_module("stoker")


def needs(package):
    found = all(map(importlib.util.find_spec, (package.partition(".")[0], package)))
    return pytest.mark.skipif(not found, reason=f"needs {package}")


with_and_without_numba = pytest.mark.parametrize(
    "jit", [None, pytest.param("numba", marks=needs("numba"))]
)


def write_photos(folder, count=10):
    """Pictures of noise in two classes, each of its own size. Returns them in a reader's order."""
    pictures = []
    for number in range(count):
        shape = (20 + number, 30 - number, 3)
        pictures.append(np.random.default_rng(number).integers(0, 256, shape, np.uint8))
        path = folder / ("cat" if number < count / 2 else "dog") / f"{number:03}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pictures[-1]).save(path)
    return pictures


def numbers(count):
    return sk.read_arrays(number=np.arange(count))


def rows(source, field, **options):
    """One field of every row of an epoch, from a loader or a pipeline."""
    loader = source if isinstance(source, sk.Loader) else sk.Loader(source, 4, **options)
    return [row for batch in loader for row in batch[field]]


def assert_all_equal(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(found, expected):
        np.testing.assert_array_equal(one, other)
        assert np.shape(one) == np.shape(other)


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


def start_script(text, *arguments, env=None, cwd=None):
    source = "import os, sys, numpy as np, stoker as sk\n" + textwrap.dedent(text)
    return subprocess.Popen(
        [sys.executable, "-u", "-c", source, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=ENVIRONMENT | {name: str(value) for name, value in (env or {}).items()},
        cwd=cwd,
    )


def finish(process):
    """What a script printed. It must end, succeed, and write nothing to stderr."""
    try:
        output, errors = process.communicate(timeout=240)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, ""), output + errors
    return output


def run_script(text, *arguments, **options):
    return finish(start_script(text, *arguments, **options))
