"""The CUDA module as it is built, and the programs that use it, against the driver's double."""

import os
import re
import shutil
import subprocess
import sys
import venv

import numpy as np
import pytest
from cli.test_install import build_setting
from conftest import SANITIZERS, has_module, module_file
from support.package import BUILD, ROOT, run_script, sk, write_photos

# isort: split
import cuda_cases as cases
import cuda_frameworks
import gpu_check
from cuda_double import DOUBLE, WITH_DOUBLE, double_driver, needs_double
from cuda_sources import DATA

pytestmark = needs_double
driver = pytest.fixture(double_driver, name="driver")


def test_the_command_writes_the_same_batches_from_a_device(stoker, tmp_path):
    write_photos(tmp_path)
    steps = [
        {"op": "read_folder", "root": tmp_path},
        {"op": "decode_image"},
        {"op": "resize", "size": [8, 8], "output": "small"},
    ]
    expected = stoker.batches(steps, "-b", 4, "--last", "pad")
    for options in (["--device", "cuda:1"], ["--pin-memory"]):
        found = stoker.batches(steps, "-b", 4, "--last", "pad", *options, env=WITH_DOUBLE)
        np.testing.assert_equal(found, expected)
    missing = stoker("bench", stoker.pipeline(steps), "--device=cuda:2", env=WITH_DOUBLE, code=1)
    assert "there is no device cuda:2" in missing.stderr


def test_nothing_of_cuda_is_loaded_until_it_is_asked_for_and_a_new_loader_survives_a_fork():
    script = """
        pipeline = sk.read_arrays(image=np.ones((2, 4, 4, 3), "u1")).flip()
        list(sk.Loader(pipeline))
        assert "cuda.so" not in open("/proc/self/maps").read()
        loader = sk.Loader(pipeline, 2, device="cuda")
        assert "libcuda.so" in open("/proc/self/maps").read()
        if os.fork() == 0:
            os._exit(int(next(iter(loader))["image"].numpy().sum()))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        kept = next(iter(loader))
    """
    assert run_script(script, env=WITH_DOUBLE) == "96\n"


def test_a_remote_loader_puts_its_batches_on_the_device(driver, stoker, tmp_path):
    if not has_module("zmq"):
        pytest.skip("USE_ZMQ is off")
    write_photos(tmp_path / "photos")
    pipeline, address = sk.read_folder(tmp_path / "photos").decode_image(), f"ipc://{tmp_path}/s"
    pipeline.save(tmp_path / "pipeline.json")
    command = [stoker.program, "serve", tmp_path / "pipeline.json", "--bind", address, "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            with sk.Loader(remote=address, batch_size=4, device="cuda") as remote:
                cases.assert_same_batch(remote._next(), sk.Loader(pipeline, 4)._next())
        finally:
            server.terminate()


def test_no_kernel_spills_registers_on_sm_90(tmp_path):
    command = [build_setting("CMAKE_CUDA_COMPILER"), "-cubin", "-arch=sm_90", "-fmad=false"]
    command += ["-Xptxas=-v", "-Iinclude", "-Isrc", "src/modules/cuda/kernels.cu"]
    report = subprocess.check_output(
        [*command, "-o", tmp_path / "cubin"], cwd=ROOT, stderr=subprocess.STDOUT, text=True
    )
    assert re.findall(r"(\d+) bytes spill stores", report) == ["0"] * 7, report


def test_the_module_links_only_libc_and_asks_for_names_that_nvidias_driver_has():
    module = module_file("cuda")
    dynamic = subprocess.check_output(["readelf", "--dynamic", module], text=True)
    needed = set(re.findall(r"NEEDED.*\[lib([a-z]+)", dynamic))
    assert {"stoker", "c"} <= needed <= {"stoker", "c", "dl", "pthread", "asan", "ubsan", "tsan"}
    toolkit = os.path.dirname(os.path.dirname(os.path.realpath(shutil.which("nvcc") or "/")))
    stub = f"{toolkit}/lib64/stubs/libcuda.so"
    if not os.path.exists(stub):
        pytest.skip("this toolkit has no stub of the driver")
    names = re.findall(r'F\(\w+, "(\w+)"', (ROOT / "src/modules/cuda/api.h").read_text())
    exported = subprocess.check_output(["nm", "-D", "--defined-only", stub], text=True).split()
    assert len(names) > 30 and set(names) <= set(exported)


QUICK_TIMING = ["--seconds=0", "--rounds=1", "--batch-size=1", "--threads=2"]


def test_gpu_check_times_first_and_goes_on_after_a_failure(tmp_path):
    sanitizer, report = tmp_path / "compute-sanitizer", tmp_path / "report.txt"
    sanitizer.write_text('#!/bin/sh\necho "given $*"\n[ "$2" != racecheck ]\n')
    sanitizer.chmod(0o755)
    result = subprocess.run(
        [ROOT / "dev", "gpu-check", "--no-build", f"--report={report}", *QUICK_TIMING],
        capture_output=True,
        text=True,
        env=os.environ
        | WITH_DOUBLE
        | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "STOKER_BUILD": str(BUILD)}
        | {"STOKER_PYTHON": sys.executable},
        check=False,
    )
    text = report.read_text()
    assert result.returncode == 1 and result.stdout.startswith(text), result.stderr
    not_passed = re.findall(r"^(\w+): (FAILED|SKIPPED)", text, re.M)
    assert not_passed == [("frameworks", "SKIPPED"), ("racecheck", "FAILED")], text
    assert re.findall(r"^== (\w+)", text, re.M)[0] == "timing"
    assert "All have the CPU's bytes" in text
    assert re.search(r"^[1-9]\d* passed, ", text, re.M), "the manual's examples"
    assert len(re.findall(r"^given --tool \w+ .*cuda_cases.py --brief$", text, re.M)) == 4
    assert re.search(r'device="cuda"` \| \d+', text)
    assert "none of these figures is a measurement" in text


def test_the_check_of_frameworks_goes_on_after_one_has_failed(monkeypatch, capsys):
    def wrong(device, side):
        yield [(0, 0)]

    for name in ("with_torch", "with_jax"):
        monkeypatch.setattr(cuda_frameworks, name, wrong)
    assert cuda_frameworks.main("cpu") == 1
    assert re.findall(r"^  (\w+): FAILED", capsys.readouterr().out, re.M) == ["torch", "JAX"]


def test_a_part_of_gpu_check_that_hangs_is_stopped():
    result = gpu_check.run_part([sys.executable, "-c", "import time; time.sleep(60)"], 0.1, print)
    assert result.startswith("FAILED: it was stopped")


def test_the_bundle_runs_with_a_python_that_has_no_numpy(tmp_path):
    if SANITIZERS:
        pytest.skip("a sanitized build cannot be bundled")
    bundle, bare = tmp_path / "bundle", tmp_path / "bare"
    command = [ROOT / "dev", "gpu-bundle", "--no-build", bundle, DATA / "ok"]
    subprocess.run(command, env=os.environ | {"STOKER_BUILD": str(BUILD)}, check=True)
    assert sum(path.stat().st_size for path in bundle.rglob("*")) < 35e6
    venv.create(bare, symlinks=True)
    result = subprocess.run(
        [bundle / "run", *QUICK_TIMING],
        cwd=tmp_path,
        env={"PATH": str(bare / "bin"), "LD_LIBRARY_PATH": str(DOUBLE.parent)},
        check=False,
    )
    text = (tmp_path / "gpu-report.txt").read_text()
    assert "timing: passed\ncomparison: passed\nframeworks: SKIPPED" in text, text
    assert result.returncode == ("FAILED" in text)
