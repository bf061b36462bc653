"""What the tests against the driver's double share."""

import ctypes
import gc

import pytest
from support.package import BUILD, sk

# isort: split
import cuda_cases as cases
from cuda_driver import Driver

DOUBLE = BUILD / "tests/device/double/libcuda.so.1"
WITH_DOUBLE = {"LD_LIBRARY_PATH": f"{DOUBLE.parent}:{BUILD / 'lib'}", "CUDA_VISIBLE_DEVICES": "0,1"}
COUNTS = ["faults", "contexts", "modules", "streams", "events", "device_blocks", "pinned_blocks"]
COUNTS += ["starts", "allocations", "uploads", "launches", "waits"]
PIPELINE = cases.cropped(cases.noise()).normalize()

needs_double = pytest.mark.skipif(not DOUBLE.exists(), reason="needs USE_CUDA and STOKER_TESTS")


class Counts(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in COUNTS]


def double_driver(monkeypatch):
    """A fixture's body. Once it is loaded, the double is what the name libcuda.so.1 finds."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    ctypes.CDLL(DOUBLE)
    driver = Driver()
    if not driver.is_double:
        pytest.skip("a real driver is already loaded")
    driver.library.double_count.restype = Counts
    driver.counts = driver.library.double_count
    faults = driver.counts().faults
    yield driver
    driver.wait()
    if driver.counts().contexts > 1:
        gc.collect()
    driver.close()
    left = driver.counts()
    assert (left.faults, left.device_blocks, left.pinned_blocks, left.events) == (faults, 0, 0, 0)


def first_batch(pipeline=PIPELINE, **options):
    with sk.Loader(pipeline, 4, **options) as loader:
        return loader.batch(0, 0)
