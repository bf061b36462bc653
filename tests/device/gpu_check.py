"""Times, compares and sanitizes the CUDA back end on GPU 0, and writes one report.

It goes on after a failure, ends within eight minutes, and names whatever it has to skip.
Options that are not listed here are for the timing: --batch-size, --threads, --seconds, --rounds.
"""

import argparse
import contextlib
import os
import platform
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from pathlib import Path

CHECKS = Path(__file__).resolve().parent
ROOT = CHECKS.parent.parent
SECONDS = 450
NOTHING_CHECKED = 77  # The exit status of a part that had to skip everything.
SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck", "initcheck")


def put_first(variable, *folders):
    os.environ[variable] = os.pathsep.join(map(str, filter(None, [*folders, os.getenv(variable)])))


def imports(python, modules):
    command = [python, "-c", f"import {modules}"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def choose_python(folder):
    """This one, which has the user's frameworks, unless it lacks NumPy and a bundle has a spare."""
    spare = ROOT / "python.tar.gz"
    if imports(sys.executable, "numpy.random"):
        return sys.executable
    if not spare.exists():
        sys.exit("gpu-check needs a Python with NumPy; name one in STOKER_PYTHON")
    with tarfile.open(spare) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    os.environ["PYTHONHOME"] = str(folder)
    put_first("LD_LIBRARY_PATH", folder / "libraries")
    return str(folder / "bin/python3")


def find_sanitizer():
    beside_nvcc = Path(shutil.which("nvcc") or "/").resolve().parent
    folders = [os.getenv("PATH", ""), str(beside_nvcc), "/usr/local/cuda/bin"]
    return shutil.which("compute-sanitizer", path=os.pathsep.join(folders))


def manual_command(python):
    tests = ROOT / "tests/manual/test_examples.py"
    if not tests.exists():
        return "needs the source tree, to compile the examples"
    if not imports(python, "pytest, PIL"):
        return "needs pytest and Pillow"
    return [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "cuda.md", tests]


def list_parts(python, timing_options):
    """Each is a name, its share of the time, and a command or else the reason to skip it."""
    cases = [python, CHECKS / "cuda_cases.py"]
    parts = [
        ("timing", 8, [python, CHECKS / "cuda_speed.py", *timing_options]),
        ("comparison", 3, cases),
        ("frameworks", 4, [python, CHECKS / "cuda_frameworks.py"]),
        ("manual", 2, manual_command(python)),
    ]
    sanitizer = find_sanitizer()
    for tool in SANITIZER_TOOLS:
        command = [sanitizer, "--tool", tool, "--error-exitcode", "1", *cases, "--brief"]
        parts.append((tool, 1, command if sanitizer else "needs compute-sanitizer"))
    return parts


def run_part(command, seconds, say):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    late = threading.Event()
    try:
        process = subprocess.Popen(command, start_new_session=True, **output)
    except OSError as error:
        return f"FAILED: {error}"

    def stop():
        late.set()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    alarm = threading.Timer(seconds, stop)
    alarm.start()
    with process:
        try:
            for line in process.stdout:
                say(line.rstrip())
            process.wait()
        finally:
            alarm.cancel()
            if process.returncode is None:
                stop()
    if late.is_set():
        return f"FAILED: it was stopped after {seconds:.0f} s"
    if process.returncode == NOTHING_CHECKED:
        return "SKIPPED: it found nothing to check"
    return f"FAILED with status {process.returncode}" if process.returncode else "passed"


def run_parts(parts, deadline, say):
    results = {}
    for number, (name, share, command) in enumerate(parts):
        if isinstance(command, str):
            results[name] = f"SKIPPED: it {command}"
            continue
        shares = sum(each[1] for each in parts[number:] if not isinstance(each[2], str))
        say(f"\n== {name}")
        results[name] = run_part(command, (deadline - time.monotonic()) * share / shares, say)
    return results


def main(build, report, photos=None):
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.usage = "%(prog)s [DIR] [OPTIONS], where DIR has the JPEGs to time"
    parser.add_argument("--report", type=Path, default=report, help="default: %(default)s")
    parser.add_argument("--limit", type=float, default=SECONDS, help="seconds for everything")
    options, timing_options = parser.parse_known_args()
    deadline = time.monotonic() + options.limit
    if photos and (not timing_options or timing_options[0].startswith("-")):
        timing_options.insert(0, photos)
    put_first("PYTHONPATH", build / "python")
    os.environ.update(STOKER_BUILD=str(build), STOKER_MANUAL_NEEDS="CUDA")
    os.environ.update(PYTHONDONTWRITEBYTECODE="1", PYTHONUNBUFFERED="1")

    with tempfile.TemporaryDirectory() as folder, options.report.open("w") as file:

        def say(line):
            for stream in (sys.stdout, file):
                print(line, file=stream, flush=True)

        probe = [sys.executable, CHECKS / "cuda_driver.py"]
        found = subprocess.run(probe, capture_output=True, text=True, check=False)
        gpu = (found.stdout + found.stderr).strip()
        if found.returncode:
            say(f"Nothing was checked, as there is no GPU: {gpu}")
            return 1
        say(f"{gpu}, {platform.platform()}, {len(os.sched_getaffinity(0))} CPUs")
        results = run_parts(list_parts(choose_python(Path(folder)), timing_options), deadline, say)
        say(f"\n== Results on {gpu}")
        for name, result in results.items():
            say(f"{name}: {result}")
    print(f"\nThe report is in {options.report}")
    return int(any(result.startswith("FAILED") for result in results.values()))


if __name__ == "__main__":
    folder = Path(os.getenv("STOKER_BUILD", ROOT / "build"))
    sys.exit(main(folder, folder / "gpu-report.txt"))
