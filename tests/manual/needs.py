"""What an example may need beyond the core, and the command that runs it where that is missing."""

import importlib.util
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from conftest import BUILD, has_module
from manual.blocks import AS_ROOT, DEV_LINE, ROOT

CUDA_DOUBLE = BUILD / "tests/device/double/libcuda.so.1"
WITH_NUMPY = ('framework="torch"', 'framework="numpy"')


class Need(NamedTuple):
    sign: str  # In the code of the examples that have this need.
    is_met: Callable[[], bool]
    command: str = "./dev test, with every module"
    instead: tuple[str, str] = ("", "")  # A replacement that lets the rest of the example run.


def succeeds(*command):
    found = shutil.which(command[0])
    return found and subprocess.run(command, capture_output=True, check=False).returncode == 0


def has_package(name):
    return all(map(importlib.util.find_spec, (name.partition(".")[0], name)))


@cache
def has_gpu():
    return has_module("cuda") and succeeds(sys.executable, ROOT / "tests/device/cuda_driver.py")


def torch_has_gpu():
    return has_gpu() and succeeds(sys.executable, "-c", "import torch; torch.zeros(1).cuda()")


def has_every_library():
    modules = {path.parent.name for path in ROOT.glob("src/modules/*/CMakeLists.txt")}
    return shutil.which("lowdown") and all(map(has_module, modules - {"cuda"}))


NEEDS = {
    "DALI": Need(r"nvidia\.dali", lambda: has_package("nvidia.dali"), "./dev compare"),
    # Ray listens on every address, so its cluster is started only where there is no network.
    "Ray": Need(r"stoker\.ray", lambda: False, "./dev check-scaling ray"),
    "CUDA": Need('"cuda|DEVICE_CUDA', lambda: has_gpu() or CUDA_DOUBLE.exists(), "./dev gpu-check"),
    "torch on a GPU": Need('"torch", device="cuda', torch_has_gpu, "./dev gpu-check", WITH_NUMPY),
    "torch": Need(
        "torch", lambda: has_package("torchvision"), "./dev check-frameworks", WITH_NUMPY
    ),
    "accelerate": Need("accelerate", lambda: has_package("accelerate"), "./dev check-frameworks"),
    "Lightning": Need("lightning", lambda: has_package("lightning"), "./dev check-frameworks"),
    "Trainer": Need(
        r"stoker\.transformers", lambda: has_package("accelerate"), "./dev check-frameworks"
    ),
    "JAX": Need("jax", lambda: has_package("jax"), "./dev check-frameworks"),
    "root": Need(AS_ROOT, lambda: False, "./dev check-packages manual"),
    "a new environment": Need("^(pip|conda) install ", lambda: False, "it from a shell"),
    "to be outside ./dev": Need(rf"\A({DEV_LINE})+\Z", lambda: False, "it from a shell"),
    "Numba": Need('jit="numba"', lambda: has_package("numba")),
    "pyzmq": Need("zmq", lambda: has_module("zmq") and has_package("zmq")),
    "USE_ZMQ": Need("^stoker (serve|keygen) |remote=", lambda: has_module("zmq")),
    "USE_FFMPEG": Need("audio|video|speech", lambda: has_module("ffmpeg")),
    "ffmpeg": Need("videos", lambda: shutil.which("ffmpeg")),
    "USE_FFTW": Need("spectrogram|whisper", lambda: has_module("fftw")),
    "USE_ARCHIVE": Need(r"read_webdataset|\.tar|shards/", lambda: has_module("archive")),
    "USE_ANNOTATIONS": Need(r"read_voc|data\.yaml", lambda: has_module("annotations")),
    "USE_LMDB": Need("lmdb", lambda: has_module("lmdb")),
    "USE_NIFTI": Need(
        "nifti|Task09|scans\\.fore|nibabel", lambda: has_module("nifti") and has_package("nibabel")
    ),
    "USE_GLOG": Need("glog", lambda: has_module("glog")),
    "protobuf": Need("read_tfrecord", lambda: has_package("google.protobuf")),
    "every library": Need("STOKER_USE_DEFAULT=ON", has_every_library),
}


@cache
def is_met(name):
    return bool(NEEDS[name].is_met())


def missing_for(code):
    signs = [name for name, need in NEEDS.items() if re.search(need.sign, code, re.M)]
    return [name for name in signs if not is_met(name)]
