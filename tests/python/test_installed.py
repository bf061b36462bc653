"""The installed package, and a plugin that is built against the installed headers alone."""

import shlex
import subprocess

import numpy as np
import pytest
from conftest import SETTINGS
from support.package import BUILD, ROOT, run_script

RECORDS = np.random.default_rng(0).integers(0, 256, (5, 3073), np.uint8)
BINARIZED = np.where(RECORDS[:, 1:].reshape(5, 3, 32, 32) >= 100, 255, 0)


def setting(name):
    return next(
        line.split("=", 1)[1] for line in SETTINGS.splitlines() if line.startswith(f"{name}:")
    )


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    package_folder = setting("STOKER_PYTHON_INSTALL_DIR")
    if setting("CMAKE_INSTALL_PREFIX") == "/usr" or package_folder.startswith("/"):
        pytest.skip("this build cannot be installed elsewhere")
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def environment(prefix, tmp_path_factory):
    modules = tmp_path_factory.mktemp("modules")
    described = prefix / setting("CMAKE_INSTALL_LIBDIR") / "pkgconfig" / "stoker.pc"
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", described], text=True)
    command = ["cc", "-shared", "-fPIC", ROOT / "examples/plugin.c", "-o", modules / "example.so"]
    subprocess.run([*command, *shlex.split(flags)], check=True)
    package_folder = prefix / setting("STOKER_PYTHON_INSTALL_DIR")
    return {"STOKER_MODULE_PATH": str(modules), "PYTHONPATH": str(package_folder)}


@pytest.fixture
def records(tmp_path):
    (tmp_path / "records.bin").write_bytes(RECORDS.tobytes() + b"and a part of one")
    return tmp_path / "records.bin"


def test_the_package_uses_the_library_installed_with_it(prefix, environment):
    script = 'print(*{line.split()[-1] for line in open("/proc/self/maps") if "libstoker" in line})'
    (library,) = run_script(script, env=environment).split()
    assert library.startswith(str(prefix))
    for name in ("py.typed", "_operators.pyi"):
        assert (prefix / setting("STOKER_PYTHON_INSTALL_DIR") / "stoker" / name).exists()


def test_the_package_takes_no_library_from_the_working_directory(environment, tmp_path):
    (tmp_path / "libjansson.so.4").write_text("not a library")
    (tmp_path / "libc.so.6").write_text("not a library")
    run_script("", cwd=tmp_path)
    run_script("", cwd=tmp_path, env=environment)


def test_the_command_runs_a_plugin(stoker, prefix, environment, records):
    stoker.program = prefix / "bin" / "stoker"
    steps = [{"op": "read_cifar", "path": records}, {"op": "binarize", "threshold": 100}]
    (batch,) = stoker.batches(steps, "--on-error=skip", env=environment)
    np.testing.assert_array_equal(batch["image"], BINARIZED)
    np.testing.assert_array_equal(batch["label"], RECORDS[:, 0])


def test_a_plugins_operators_appear_in_python(environment, records, tmp_path):
    script = """
        import inspect, logging, stoker.stubs
        logging.disable()
        loader = sk.Loader(sk.read_cifar("records.bin").binarize(100), 6, on_error="skip")
        np.savez("batch.npz", **next(iter(loader)))
        print(loader.errors[0], sk.read_cifar.__doc__.splitlines()[0], sep="\\n")
        print(inspect.signature(sk.Pipeline().binarize), "read_cifar" in dir(sk))
        sys.argv[1:] = ["stubs.pyi"]
        stoker.stubs.main()
    """
    assert run_script(script, env=environment, cwd=tmp_path).splitlines() == [
        "read_cifar: record 5: cut short",
        "Reads the binary form of CIFAR-10: a label byte and a picture in each record.",
        "(threshold=128, *, bright=255, p=1, input='image', output=None, name=None) True",
    ]
    np.testing.assert_array_equal(np.load(tmp_path / "batch.npz")["image"], BINARIZED)
    assert "threshold: float | _Varying = 128" in (tmp_path / "stubs.pyi").read_text()
