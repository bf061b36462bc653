"""A folder of src uses only those before it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD

ROOT = Path(__file__).parent.parent.parent
SOURCE = ROOT / "src"
LAYERS = [
    "base",
    "io",
    "kernels",
    "codecs",
    "datasets",
    "pipeline",
    "device",
    "engine",
    "operators",
    "loader",
    "serving",
    "tools",
    "modules",
]
CLIENTS = ["cli", "python"]


@pytest.mark.parametrize("folder", sorted(path.name for path in SOURCE.iterdir() if path.is_dir()))
def test_a_folder_includes_only_from_earlier_ones(folder):
    assert folder in LAYERS + CLIENTS, "give the new folder a place among the layers"
    later = CLIENTS + LAYERS if folder in CLIENTS else CLIENTS + LAYERS[LAYERS.index(folder) :]
    barred = "|".join(name for name in [r".*\.\.?", "", *later] if name != folder)
    paths = [path for path in (SOURCE / folder).rglob("*") if re.match(r"\.[ch]", path.suffix)]
    assert paths
    pattern = re.compile(rf'^\s*#\s*include\s*["<]((?:{barred})/.*)[">]', re.M)
    assert [
        (path.name, found) for path in paths for found in pattern.findall(path.read_text())
    ] == []


def symbols(folder, kind):
    built = BUILD / "src/CMakeFiles/stoker_core.dir"
    objects = [
        path
        for path in (built / folder).rglob("*.o")
        if (SOURCE / path.relative_to(built).with_suffix("")).exists()
    ]
    assert objects
    listed = subprocess.check_output(["nm", "--extern-only", kind, *objects], text=True)
    return {line.split()[-1] for line in listed.splitlines() if " " in line and line[-1] != ":"}


@pytest.mark.skipif(not shutil.which("nm"), reason="needs nm")
def test_no_folder_calls_a_later_one():
    """Includes do not show this, since a function can be declared anywhere."""
    assert "stoker_sample_output" in symbols("operators", "--undefined-only") & symbols(
        "engine", "--defined-only"
    )
    later, upward = set(), []
    for folder in reversed(LAYERS[: LAYERS.index("modules")]):
        upward += [(folder, name) for name in symbols(folder, "--undefined-only") & later]
        later |= symbols(folder, "--defined-only")
    assert upward == []


def test_the_tests_have_a_folder_for_each_of_the_sources():
    assert [name for name in LAYERS + CLIENTS if not (ROOT / "tests" / name).is_dir()] == []
