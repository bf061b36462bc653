"""What the tests of Stoker's own modules share."""

import shutil

import numpy as np
import pytest
from conftest import BUILD
from support.package import sk


def noise(shape, dtype=np.uint8, levels=None):
    random = np.random.default_rng(0)
    if np.issubdtype(dtype, np.floating):
        return random.normal(size=shape).astype(dtype)
    levels = levels or (2 if dtype is bool else np.iinfo(dtype).max + 1)
    return random.integers(0, levels, shape).astype(dtype)


def without_modules(folder):
    """The variables that make a program use a copy of the library with no module beside it."""
    shutil.copyfile(BUILD / "lib/libstoker.so.0", folder / "libstoker.so.0")
    return {"LD_LIBRARY_PATH": str(folder), "STOKER_MODULE_PATH": ""}


def decode(file, **parameters):
    return sk.Pipeline().decode_image(**parameters).apply(data=file)["image"]


def refusal(file, **parameters):
    with pytest.raises(sk.SampleError) as caught:
        decode(file, **parameters)
    return str(caught.value)
