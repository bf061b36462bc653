"""What happens without the CUDA module, without a driver, and without a GPU."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, needs_module

ROOT = Path(__file__).parent.parent.parent
PHOTOS = ROOT / "tests/data/awkward/expected"

# In another process, since this one may have loaded the driver's double.
LOAD = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]
HAS_DRIVER = subprocess.run(LOAD, capture_output=True, check=False).returncode == 0

without_driver = pytest.mark.skipif(HAS_DRIVER, reason="there is a CUDA driver")


def test_explain_shows_the_split_without_any_gpu(stoker):
    plan = stoker("explain", "imagenet-train", PHOTOS, "--device", "cuda:3").stdout
    assert "On the CPU: read_folder\n" in plan
    assert "On cuda:3: decode_image, random_resized_crop, flip, normalize\n" in plan
    assert "CHW, dense, made on the device\n" in plan
    assert "cuda" not in stoker("explain", "imagenet-train", PHOTOS, "--device", "cpu").stdout


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:2147483648"])
def test_a_wrong_device_is_misuse(stoker, name):
    result = stoker("explain", "imagenet-train", PHOTOS, "--device", name, code=2)
    assert "takes cpu, cuda or cuda:N" in result.stderr


def test_without_the_module_the_error_names_its_packages(stoker, tmp_path):
    if not (BUILD / "lib/libstoker.so.0").exists():
        pytest.skip("the library is elsewhere")
    shutil.copy(BUILD / "lib/libstoker.so.0", tmp_path)
    alone = {"LD_LIBRARY_PATH": str(tmp_path), "STOKER_MODULE_PATH": ""}
    result = stoker("bench", "imagenet-val", PHOTOS, "--device", "cuda", env=alone, code=1)
    assert "the cuda module is not installed" in result.stderr


@without_driver
@needs_module("cuda")
def test_without_a_driver_the_error_says_so(stoker):
    result = stoker("bench", "imagenet-val", PHOTOS, "--device", "cuda", code=1)
    assert "no CUDA driver" in result.stderr


@without_driver
def test_without_cuda_pinning_only_warns(stoker, tmp_path):
    result = stoker(
        "run", "imagenet-val", PHOTOS, "--pin-memory", "-b1", "--steps=2", "--output", tmp_path
    )
    assert result.stderr.count("batches are not pinned") == 1
    assert len(list(tmp_path.iterdir())) == 2


@without_driver
def test_without_cuda_python_refuses_a_device_at_once_and_warns_of_pinning():
    from support.package import run_script

    script = """
        import warnings
        warnings.simplefilter("error")
        for options in ({"device": "cuda:0"}, {"pin_memory": True}):
            try:
                sk.Loader(sk.read_arrays(number=np.arange(3)), **options)
            except (sk.UnavailableError, sk.StokerWarning) as problem:
                print(type(problem).__name__)
    """
    assert run_script(script).split() == ["UnavailableError", "StokerWarning"]


@without_driver
def test_without_a_gpu_gpu_check_says_that_it_skips():
    result = subprocess.run(
        [ROOT / "dev", "gpu-check"],
        capture_output=True,
        text=True,
        env=os.environ | {"STOKER_PYTHON": sys.executable},
        check=True,
    )
    assert "SKIPPED: gpu-check needs a GPU: no CUDA driver" in result.stderr
