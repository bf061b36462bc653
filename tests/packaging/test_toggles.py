"""A toggle is ON, OFF or AUTO, and ON fails at configure time without its library."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
NEEDS = {
    "pkg-config": ("PKG_CONFIG tape", {"tape.pc": "Name: tape\nDescription: x\nVersion: 1\n"}),
    "cmake": ("FIND_PACKAGE tape CONFIG", {"tape-config.cmake": ""}),
    "plain": ("HEADER tape.h LIBRARY tape", {"tape.h": "", "libtape.so": ""}),
}


class Project:
    """One toggle, over a library that the test can install."""

    def __init__(self, folder, kind):
        self.folder = folder
        needs, self.library_files = NEEDS[kind]
        (folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.22)\n"
            "project(trial NONE)\n"
            "find_package(PkgConfig REQUIRED)\n"
            f'include("{ROOT}/cmake/modules.cmake")\n'
            "set(stoker_packages_TAPE libtape-dev tape-devel tape)\n"
            f'stoker_toggle(TAPE "Tapes" {needs})\n'
            "stoker_report_modules()\n"
            'message(STATUS "built: [${STOKER_MODULES}]")\n'
        )

    def install_library(self):
        for name, text in self.library_files.items():
            (self.folder / name).write_text(text)

    def configure(self, *options, code=0):
        search = {"PKG_CONFIG_PATH": str(self.folder), "CMAKE_PREFIX_PATH": str(self.folder)}
        result = subprocess.run(
            ["cmake", "-S", self.folder, "-B", self.folder / "build", *options],
            capture_output=True,
            text=True,
            env=os.environ | search,
            check=False,
        )
        assert result.returncode == code, result.stderr
        return " ".join((result.stdout + result.stderr).split())


@pytest.fixture(params=NEEDS)
def project(request, tmp_path):
    return Project(tmp_path, request.param)


def test_auto_follows_the_library(project):
    assert "built: []" in project.configure()
    project.install_library()
    assert "built: [tape]" in project.configure()


def test_on_fails_without_the_library_and_says_what_to_do(project):
    message = project.configure("-DUSE_TAPE=ON", code=1)
    assert "tape was not found. Install it, or configure with -DUSE_TAPE=OFF" in message
    assert "Debian: apt install libtape-dev Fedora: dnf install tape-devel conda: " in message
    project.install_library()
    assert "built: [tape]" in project.configure()


def test_off_ignores_the_library(project):
    project.install_library()
    assert "built: []" in project.configure("-DUSE_TAPE=OFF")


def test_the_default_applies_to_toggles_that_are_not_set(project):
    project.install_library()
    assert "built: []" in project.configure("-DSTOKER_USE_DEFAULT=OFF")
    assert "built: [tape]" in project.configure("-DSTOKER_USE_DEFAULT=OFF", "-DUSE_TAPE=ON")


def test_a_misspelt_value_is_refused(project):
    assert 'must be ON, OFF or AUTO, not "OF"' in project.configure("-DUSE_TAPE=OF", code=1)


def test_a_build_says_what_it_has_and_what_the_rest_needs(project):
    needs = "libtape-dev (Debian) or tape-devel (Fedora) or tape (conda)"
    assert f"build: none left out: tape (Tapes), which needs {needs}" in project.configure()
    project.install_library()
    report = project.configure()
    assert "modules in this build: tape" in report and "left out" not in report


def test_a_missing_library_of_the_core_is_named_with_its_packages(tmp_path):
    for name in "libdeflate", "libjpeg", "libpng", "zlib":
        (tmp_path / f"{name}.pc").write_text(f"Name: {name}\nDescription: x\nVersion: 1\n")
    result = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path / "build"],
        capture_output=True,
        text=True,
        env=os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""},
        check=False,
    )
    message = " ".join(result.stderr.split())
    assert "cannot find the development files of libwebp, libwebpdemux." in message
    assert re.search("Debian: .*libwebp-dev .*Fedora: .*libwebp-devel .*conda: .*libwebp", message)
