"""A folder of src includes only from those before it."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent.parent / "src"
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
    barred = "|".join(name for name in [r"\.\.", *later] if name != folder)
    paths = [path for path in (SOURCE / folder).rglob("*") if re.match(r"\.[ch]", path.suffix)]
    assert paths
    pattern = re.compile(rf'^#\s*include ["<]((?:{barred})/.*)[">]', re.M)
    assert [
        (path.name, found) for path in paths for found in pattern.findall(path.read_text())
    ] == []
