"""What ./dev soak relies on: its data loads, and its verdict sees each kind of leak."""

import shutil
import subprocess
import sys

import pytest
from conftest import SANITIZED, has_module
from support.package import ENVIRONMENT, ROOT, run_script

BENCH = ROOT / "tests" / "bench"
MODULES = ["archive", "ffmpeg", "fftw", "leveldb", "lmdb", "opencv", "tiff", "zmq"]


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_one_round_mixes_good_and_bad_samples_and_is_no_pass():
    if not all(has_module(name) for name in MODULES):
        pytest.skip(f"needs the modules {', '.join(MODULES)}")
    command = [sys.executable, "-B", BENCH / "soak.py", "1e-9"]
    result = subprocess.run(
        command, env=ENVIRONMENT, capture_output=True, text=True, timeout=240, check=False
    )
    assert set(result.stderr.splitlines()) == {"the run was too short to judge by"}
    assert result.returncode == 1
    good = len(list((ROOT / "tests/data/awkward/ok").iterdir()))
    assert f"folder: {2 * good} good samples" in result.stdout  # A round has two epochs.


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory grows")
def test_each_kind_of_leak_is_named():
    script = """
        import contextlib, io, threading, time
        sys.dont_write_bytecode = True
        sys.path.insert(0, sys.argv[1])
        import soak
        leaks = [
            lambda: None,
            lambda: np.ones(4_000_000, np.uint8),
            lambda: os.open(os.devnull, os.O_RDONLY),
            lambda: threading.Thread(target=time.sleep, args=[1000], daemon=True).start(),
        ]
        for leak in leaks:
            kept = [(leak(), soak.usage_of(os.getpid())) for _ in range(soak.PARTS)]
            with contextlib.redirect_stdout(io.StringIO()):
                faults = soak.growth("it", [[usage] for _, usage in kept])
            print([fault.split()[1] for fault in faults])
    """
    expected = "[]\n['megabytes']\n['descriptors']\n['threads']\n"
    assert run_script(script, BENCH) == expected
