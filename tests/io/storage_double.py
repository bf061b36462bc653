"""Runs in the child processes of test_storage.py, where storage_double.c is the module for URLs."""

import ctypes
import os
import tempfile

import numpy as np
import stoker as sk

ABSENT, DAMAGED, NOT_NOW, REFUSED = 1, 2, 3, 4
FOR_EVER = 2**62


class Double:
    """The variables of storage_double.c, as attributes."""

    def __init__(self):
        sk.load_module("curl")
        vars(self)["library"] = ctypes.CDLL(os.environ["STOKER_MODULE_PATH"] + "/curl.so")

    def __getattr__(self, name):
        return ctypes.c_long.in_dll(self.library, name).value

    def __setattr__(self, name, value):
        ctypes.c_long.in_dll(self.library, name).value = value

    def fail(self, first=1, last=FOR_EVER, failure=NOT_NOW):
        self.last_failing = self.calls = self.failures = 0
        self.failure, self.first_failing, self.last_failing = failure, first, last

    def recover(self):
        self.last_failing = 0


double = Double()


def url(path):
    return f"double://host{path}"


def plain(value):
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, value.tobytes()  # As bytes, a NaN equals itself.
    return value if isinstance(value, str) else [plain(row) for row in value]


def epoch(steps, attempt=lambda action: action()):
    """All that a user sees of a data set. Whatever may touch storage goes through `attempt`."""
    with attempt(lambda: sk.Loader(steps, 2, threads=1, on_error="skip")) as loader:
        batches, seen = iter(loader), []
        while batch := attempt(lambda: next(batches, None)):
            seen.append({name: plain(value) for name, value in batch.items()})
        return seen, attempt(loader.state_dict), loader.classes, loader.errors


def with_empty_cache():
    os.environ["STOKER_CACHE_DIR"] = tempfile.mkdtemp(dir=os.getcwd())


def fail_each_call(make_steps, root):
    """Gives how many calls there were to fail, and how many of the failures were reported."""
    expected, reported = epoch(make_steps(root)), []
    assert len(expected[0]) > 1
    assert not expected[-1]
    steps = make_steps(url(root))

    def once_more_after_an_error(action):
        try:
            return action()
        except sk.DataError as error:
            reported.append(str(error))
        assert "the double is down" in reported[-1], reported[-1]
        assert url(root) in reported[-1], reported[-1]
        return action()

    with_empty_cache()
    double.fail(FOR_EVER)
    assert epoch(steps) == expected
    calls = double.calls
    for number in range(1, calls + 1):
        for seconds, attempt in [("5", lambda action: action()), ("0", once_more_after_an_error)]:
            os.environ["STOKER_RETRY_SECONDS"] = seconds
            with_empty_cache()
            double.fail(number, number)
            assert epoch(steps, attempt) == expected, f"call {number}, with retries for {seconds} s"
            assert double.open_handles == 0
        double.recover()
        if os.listdir(os.environ["STOKER_CACHE_DIR"]):
            assert epoch(steps) == expected, f"the cache kept something of call {number}"
    return calls, len(reported)
