"""Runs the built `stoker` command on pipelines and reads its batches back."""

import itertools
import json
import os
import random
import re
import signal
import site
import socket
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from support.object_server import ObjectServer

BUILD = Path(os.environ.get("STOKER_BUILD", Path(__file__).parent.parent / "build"))
CACHE = BUILD / "CMakeCache.txt"  # An installed Stoker has none.
SETTINGS = CACHE.read_text() if CACHE.exists() else ""
SANITIZERS = "".join(re.findall("^STOKER_SANITIZE:STRING=(.*)", SETTINGS, re.M))
SANITIZED = bool(SANITIZERS)

forks_among_busy_threads = pytest.mark.skipif(
    "address" in SANITIZERS, reason="a child can inherit the sanitizer's own allocator locked"
)
starts_threads_after_a_fork = pytest.mark.skipif(
    "thread" in SANITIZERS,
    reason="the thread sanitizer cannot start a thread in the child of a process with threads",
)


ENDPOINT_VARIABLES = [
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_STS",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "STORAGE_EMULATOR_HOST",
    "HF_ENDPOINT",
]
ACCOUNT_VARIABLE = re.compile(
    r"(AWS|GCS|GOOGLE|HF|HUGGING_FACE|STOKER_(AWS|GCS|DISK))_.*|.*_PROXY|XDG_CACHE_HOME", re.I
)


def keep_off_the_network(config):
    """Leaves no test, fixture or child process a credential, a proxy or a default host. Every
    endpoint is a port on loopback that this process holds, and that refuses connections."""
    port, home = socket.socket(), tempfile.TemporaryDirectory()
    config.add_cleanup(port.close)
    config.add_cleanup(home.cleanup)
    port.bind(("127.0.0.1", 0))
    for name in filter(ACCOUNT_VARIABLE.fullmatch, list(os.environ)):
        del os.environ[name]
    os.environ |= dict.fromkeys(ENDPOINT_VARIABLES, f"http://127.0.0.1:{port.getsockname()[1]}")
    os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "PYTHONUSERBASE": site.getuserbase()}
    os.environ["HOME"] = home.name


def pytest_configure(config):
    # A shell starts its background jobs with Ctrl-C ignored, which every child would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    keep_off_the_network(config)


def pytest_addoption(parser):
    parser.addoption(
        "--strict-skips", action="store_true", help="fail on a skip that is not expected"
    )


def fail_if_unexpected(report, config):
    if not config.getoption("strict_skips") or not report.skipped or hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    lines = Path(__file__).with_name("expected_skips.txt").read_text().splitlines()
    if not any(re.search(line, reason) for line in lines if line and not line.startswith("#")):
        report.outcome, report.longrepr = "failed", f"an unexpected skip: {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    fail_if_unexpected((yield).get_result(), item.config)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    fail_if_unexpected((yield).get_result(), collector.config)


def skip_the_rest_if_sanitized():
    """Goes before a test's last assertion, about how much memory was used."""
    if SANITIZED:
        pytest.skip("a sanitizer keeps memory of its own, so memory was not measured")


@pytest.fixture(scope="session")
def slow_storage_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("preloaded") / "slow_storage.so"
    source = Path(__file__).parent / "support/slow_storage.c"
    subprocess.check_call(["cc", "-shared", "-fPIC", source, "-o", library])
    return library


@pytest.fixture
def slow_storage(slow_storage_library, monkeypatch):
    """In the processes that the test starts, a FIFO stands for a file on storage that hangs."""
    preloaded = [*os.environ.get("LD_PRELOAD", "").split(), str(slow_storage_library)]
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    variables = {"LD_PRELOAD": " ".join(preloaded), "ASAN_OPTIONS": options}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


def module_file(name):
    """Debian installs modules under the architecture's name."""
    return next(BUILD.glob("lib/*/stoker-0"), BUILD / "lib/stoker-0") / f"{name}.so"


def has_module(name):
    return module_file(name).exists()


def needs_module(name):
    return pytest.mark.skipif(not has_module(name), reason=f"USE_{name.upper()} is off")


@pytest.fixture
def nothing_is_printed(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def read_batch(folder):
    """A dense field is FIELD.npy; a ragged one is FIELD/ROW.npy, and comes back as a list."""
    return {
        path.name.removesuffix(".npy"): (
            [np.load(row) for row in sorted(path.iterdir())] if path.is_dir() else np.load(path)
        )
        for path in folder.iterdir()
    }


class Stoker:
    def __init__(self, folder):
        self.folder = folder
        self.build = BUILD
        self.program = BUILD / "bin" / "stoker"
        self.numbers = itertools.count()

    def __call__(self, *arguments, code=0, env=None, cwd=None):
        """Run the command, insist on its exit code, and return the finished process."""
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=os.environ | (env or {}),
            cwd=cwd,
            timeout=120,
            check=False,
        )
        assert result.returncode == code, result.stderr
        return result

    def pipeline(self, steps):
        """Write steps to a pipeline file."""
        path = self.folder / f"pipeline-{next(self.numbers)}.json"
        path.write_text(json.dumps({"stoker": 1, "steps": steps}, default=str))
        return path

    def batches(self, steps, *options, env=None):
        """Every batch of `stoker run`, each as a dict."""
        output = self.folder / f"batches-{next(self.numbers)}"
        self("run", self.pipeline(steps), "--output", output, *options, env=env)
        return [read_batch(folder) for folder in sorted(output.iterdir())]

    def rows(self, steps, field, *options, env=None):
        """One field of every row, in order."""
        return [row for batch in self.batches(steps, *options, env=env) for row in batch[field]]


@pytest.fixture
def stoker(tmp_path_factory):
    return Stoker(tmp_path_factory.mktemp("stoker"))


@pytest.fixture(autouse=True)
def _same_draws_in_every_run():
    """Pipeline.apply() takes its seed from here."""
    random.seed(0)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Each test has an empty cache of its own, and none touches the user's."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("STOKER_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def server(monkeypatch, tmp_path_factory):
    """A server of objects on loopback, to which every endpoint leads."""
    with ObjectServer() as started:
        for name in ENDPOINT_VARIABLES:
            monkeypatch.setenv(name, started.url)
        monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield started


@pytest.fixture
def other_server():
    with ObjectServer() as started:
        yield started
