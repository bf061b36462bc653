"""A folder of src uses only those before it, but for the interfaces that are meant for that."""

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
    "kernels",
    "codecs",
    "formats",
    "net",
    "operators",
    "pipeline",
    "loader",
    "pack",
    "serve",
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


def functions_in(headers):
    return {name for path in headers for name in re.findall(r"(\w+)\(", path.read_text())}


@pytest.mark.skipif(not shutil.which("nm"), reason="needs nm")
def test_a_later_folder_is_called_only_through_an_interface():
    """Includes do not show this, since a function can be declared anywhere."""
    public = functions_in((ROOT / "include/stoker").glob("*.h"))
    for_operators = functions_in((SOURCE / "operators").glob("*.h"))
    later, upward = set(), {}
    for folder in reversed(LAYERS[: LAYERS.index("modules")]):
        upward[folder] = symbols(folder, "--undefined-only") & later
        later |= symbols(folder, "--defined-only")
    assert "stoker_sample_output" in upward["operators"]
    assert upward.pop("operators") - public - for_operators == set()
    assert upward.pop("kernels") | upward.pop("codecs") == set()
    assert set().union(*upward.values()) - public == set()
