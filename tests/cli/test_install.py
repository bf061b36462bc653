"""An installed Stoker works from any folder, for the command, pkg-config, CMake and modules."""

import importlib.metadata
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD
from PIL import Image

EXAMPLES = Path(__file__).parent.parent.parent / "examples"


def output_of(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_setting(name):
    return re.findall(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[0]


def compiler_flags():
    """A program needs the same sanitizers as the library that it loads."""
    sanitizers = build_setting("STOKER_SANITIZE")
    return ["-Wall", "-Wextra", "-Werror", *([f"-fsanitize={sanitizers}"] if sanitizers else [])]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after installing, so that nothing can rely on where it was put."""
    if build_setting("CMAKE_INSTALL_PREFIX") == "/usr":
        pytest.skip("a build for /usr cannot be moved")
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def libraries(prefix):
    return prefix / build_setting("CMAKE_INSTALL_LIBDIR")


@pytest.fixture
def pkg_config(libraries):
    def ask(*question):
        answer = output_of(
            "pkg-config", *question, "stoker", PKG_CONFIG_PATH=libraries / "pkgconfig"
        )
        return shlex.split(answer)

    return ask


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(70):
        Image.new("RGB", (8, 8), (255, 100, 99)).save(tmp_path / "photos" / f"{number}.png")
    return tmp_path / "photos"


def assert_loads_an_epoch(text):
    batches = re.findall(r"(\d+) images, NCHW, from (\S+)", text)
    assert [int(rows) for rows, _ in batches] == [64, 6]
    assert float(batches[0][1]) == pytest.approx((1 - 0.485) / 0.229, abs=1e-4)


def test_the_command_finds_the_library_installed_with_it(prefix, libraries):
    info = json.loads(output_of(prefix / "bin" / "stoker", "info", "--json"))
    assert libraries / "stoker-0" in [Path(folder).resolve() for folder in info["module_folders"]]


def test_the_command_takes_no_library_from_the_working_directory(stoker, prefix, tmp_path):
    (tmp_path / "libjansson.so.4").write_text("not a library")
    stoker("info", cwd=tmp_path)
    stoker.program = prefix / "bin" / "stoker"
    stoker("info", cwd=tmp_path)


def test_the_example_builds_with_pkg_config(pkg_config, libraries, photos, tmp_path):
    flags = [*compiler_flags(), "-std=c11", "-pedantic", *pkg_config("--cflags", "--libs")]
    output_of("cc", EXAMPLES / "load.c", "-o", tmp_path / "load", *flags)
    assert_loads_an_epoch(output_of(tmp_path / "load", photos, LD_LIBRARY_PATH=libraries))


def test_the_example_builds_with_cmake(prefix, photos, tmp_path):
    build, flags = tmp_path / "build", " ".join(compiler_flags())
    output_of("cmake", "-S", EXAMPLES, "-B", build, CMAKE_PREFIX_PATH=prefix, CFLAGS=flags)
    output_of("cmake", "--build", build)
    assert_loads_an_epoch(output_of(build / "load", photos))


@pytest.mark.parametrize("name", ["stoker", "Stoker"])
def test_cmake_finds_the_modules_that_are_asked_for(prefix, libraries, tmp_path, name):
    (libraries / "stoker-0").mkdir(exist_ok=True)
    module = libraries / "stoker-0" / "present.so"

    def configure(arguments):
        (tmp_path / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.22)\nproject(user NONE)\n"
            f"find_package({name} {arguments})\n"
            f'message("${{{name}_FOUND}} ${{{name}_present_FOUND}} ${{{name}_absent_FOUND}}")'
        )
        command = ["cmake", "-S", tmp_path, "-B", tmp_path / "build"]
        command.append(f"-D{name}_DIR={libraries}/cmake/stoker")
        return subprocess.run(command, capture_output=True, text=True, check=False)

    module.touch()
    try:
        found = configure("REQUIRED COMPONENTS present OPTIONAL_COMPONENTS absent")
        refused = configure("REQUIRED COMPONENTS present absent")
    finally:
        module.unlink()
    assert found.returncode == 0 and "1 TRUE FALSE" in found.stderr
    assert refused.returncode != 0 and "module absent is not installed" in refused.stderr


def test_python_tools_see_the_installed_package(stoker, prefix):
    if build_setting("STOKER_PYTHON") != "ON":
        pytest.skip("STOKER_PYTHON is off")
    folder = prefix / build_setting("STOKER_PYTHON_INSTALL_DIR")
    (found,) = importlib.metadata.distributions(path=[str(folder)])
    assert (found.name, found.version) == ("stoker", stoker("--version").stdout.split()[1])
    assert found.requires == ["numpy>=1.24"]


def test_the_example_fits_in_30_lines():
    assert len((EXAMPLES / "load.c").read_text().splitlines()) <= 30


@pytest.mark.parametrize("header", ["stoker.h", "operator.h"])
def test_each_header_stands_alone_in_cpp(prefix, header):
    flags = ["-fsyntax-only", "-std=c++11", "-pedantic", f"-I{prefix}/include", *compiler_flags()]
    output_of("c++", *flags, "-x", "c++", "-include", f"stoker/{header}", os.devnull)


def test_a_module_works_once_installed(stoker, prefix, pkg_config, photos, tmp_path):
    folder = Path(*pkg_config("--variable=moduledir"))
    folder.mkdir(exist_ok=True)
    module = tmp_path / "example.so"
    flags = ["-shared", "-fPIC", *compiler_flags(), *pkg_config("--cflags", "--libs")]
    output_of("cc", EXAMPLES / "plugin.c", "-o", module, *flags)
    stoker.program = prefix / "bin" / "stoker"
    (folder / "example.json").write_text(stoker("ops", "--json", "--module", module).stdout)
    shutil.move(module, folder)

    assert "threshold" in stoker("ops", "binarize").stdout
    assert "example.so" in stoker("info").stdout
    steps = [
        {"op": "read_folder", "root": photos},
        {"op": "decode_image"},
        {"op": "binarize", "threshold": 100, "bright": 7},
    ]
    image = stoker.rows(steps, "image", "--steps=1", "--batch-size=1")[0]
    np.testing.assert_array_equal(image, np.full((8, 8, 3), (7, 7, 0)))
