"""Everything that lists the modules, the version or the exported functions agrees."""

import json
import re
from pathlib import Path

import pytest
from cli.test_install import output_of
from conftest import BUILD, module_file

ROOT = Path(__file__).parent.parent.parent

pytestmark = pytest.mark.skipif(
    not (ROOT / "debian").is_dir(), reason="this source archive has no debian/"
)


def find(pattern, path):
    return re.findall(pattern, (ROOT / path).read_text(), re.M)


MODULES = [name.lower() for name in find(r"^stoker_toggle\((\w+)", "configure.cmake")]


def stanzas():
    """Those of debian/control by package, with the source's under None."""
    fields = [
        dict(re.findall(r"^([\w-]+):\s*(.*(?:\n .*)*)", stanza, re.M))
        for stanza in (ROOT / "debian/control").read_text().split("\n\n")
    ]
    return {stanza.get("Package"): stanza for stanza in fields}


def known_modules():
    rows = find(
        r'\{"(\w+)",\s*"(\w+)",\s*(?:"([\w-]+)"|NULL),\s*OPERATORS\(([^)]*)\)',
        "src/pipeline/known_modules.c",
    )
    return {name: (toggle, conda, re.findall(r'"(\w+)"', ops)) for name, toggle, conda, ops in rows}


def conda_packages():
    """The package of each module, or "" if conda-forge lacks its library."""
    outputs = (ROOT / "conda/recipe.yaml").read_text().split("- package:")[1:]
    return {"nifti": ""} | {
        module: re.findall(r"name: (\S+)", output)[0]
        for output in outputs
        for files, built in re.findall(r"stoker-0/\{?([\w,]+)\}?\.\*|MODULES: (.*)", output)
        for module in (files or built).split(",")
    }


def conda_modules_built():
    lists = find(r"MODULES: (?:>-\s+)?([a-z0-9 \n]+)\n", "conda/recipe.yaml")
    return ["nifti", *" ".join(lists).split()]


LISTS = {
    "a folder in src/modules": lambda: [
        path.parent.name for path in ROOT.glob("src/modules/*/CMakeLists.txt")
    ],
    "a package in debian/control": lambda: find(r"^Package: libstoker0-(.*)", "debian/control"),
    "a row in docs/packaging.md": lambda: map(
        str.lower, find(r"^\| `USE_(\w+)`", "docs/packaging.md")
    ),
    "a row in src/pipeline/known_modules.c": known_modules,
    "a name in MODULES in conda/recipe.yaml": conda_modules_built,
    "its files in a package of conda/recipe.yaml": conda_packages,
}


@pytest.mark.parametrize("place", LISTS)
def test_the_toggles_are_the_modules_listed(place):
    assert MODULES
    assert sorted(LISTS[place]()) == sorted(MODULES), f"each toggle needs {place}, and no other"


def test_a_build_can_name_the_packages_that_each_toggle_needs():
    rows = find(r"^set\(stoker_packages_(\w+)", "cmake/packages.cmake")
    assert set(MODULES) <= set(map(str.lower, rows)), "add a row to cmake/packages.cmake"


@pytest.mark.parametrize("name", MODULES)
def test_one_profile_drops_a_package_and_its_build_dependency(name):
    package = stanzas()[f"libstoker0-{name}"]
    in_contrib = package["Section"].startswith("contrib/")
    profile = f"pkg.stoker.{name}" if in_contrib else f"!pkg.stoker.no{name}"
    assert package["Build-Profiles"] == f"<{profile}>"
    assert re.search(rf"<{re.escape(profile)}[ >]", stanzas()[None]["Build-Depends"])
    assert "libstoker0 (= ${binary:Version})" in package["Depends"]


@pytest.mark.parametrize("name", MODULES)
def test_errors_and_docs_name_the_packages_that_have_a_module(name):
    toggle, conda, operators = known_modules()[name]
    assert (toggle, conda) == (f"USE_{name.upper()}", conda_packages()[name])
    manifest = json.loads((ROOT / f"src/modules/{name}/manifest.json").read_text())
    assert sorted(operators) == [operator["name"] for operator in manifest]
    (row,) = find(rf"^\| `{toggle}`.*", "docs/packaging.md")
    assert f"`libstoker0-{name}`" in row and (f"`{conda}`" if conda else "| none") in row


@pytest.mark.parametrize("name", MODULES)
def test_the_manifest_for_cross_builds_is_current(stoker, name):
    module = module_file(name)
    if not module.exists():
        pytest.skip(f"USE_{name.upper()} is off")
    answer = stoker("ops", "--json", "--module", module).stdout
    assert module.with_suffix(".json").read_text() == answer
    assert (ROOT / f"src/modules/{name}/manifest.json").read_text() == answer, (
        f"run: cmake --build {BUILD} --target update_manifests"
    )


def test_the_packages_have_the_version_of_the_library(stoker):
    version = stoker("--version").stdout.split()[1]
    assert find(r"^stoker \(([\d.]+)", "debian/changelog")[0] == version
    assert find(r"^  version: ([\d.]+)", "conda/recipe.yaml") == [version]


def test_the_symbols_file_has_every_exported_function():
    exported = output_of("nm", "-D", "--defined-only", BUILD / "lib/libstoker.so")
    listed = find(r"^ (stoker_\w+)@", "debian/libstoker0.symbols")
    assert set(re.findall(r" T (\w+)", exported)) == set(listed), (
        "run scripts/package/update-symbols"
    )
