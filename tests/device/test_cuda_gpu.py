"""The comparisons of ./dev gpu-check, which need a real GPU."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import has_module
from support.package import ENVIRONMENT

# isort: split
from gpu_check import NOTHING_CHECKED


def run(name):
    command = [sys.executable, Path(__file__).with_name(name)]
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, check=False)


@pytest.mark.parametrize("script", ["cuda_cases.py", "cuda_frameworks.py"])
def test_a_real_gpu_gives_the_values_of_the_cpu(script):
    if (found := run("cuda_driver.py")).returncode:
        pytest.skip(f"needs a GPU: {found.stdout.strip()}")
    if not has_module("cuda"):
        pytest.skip("USE_CUDA is off")
    result = run(script)
    if result.returncode == NOTHING_CHECKED:
        pytest.skip("needs a GPU: torch, JAX and CuPy have none")
    assert result.returncode == 0, result.stdout + result.stderr
