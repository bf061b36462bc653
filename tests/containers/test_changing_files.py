"""Files that shrink or vanish while a loader runs cost their samples, and nothing else."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from writers import FORMATS, numbered, write

sys.path.insert(0, str(Path(__file__).parent.parent / "python"))
from support import sk

SAMPLES = numbered(40, size=5000)
# LMDB maps its file, so one that is cut short while it is open ends the process.
CHANGEABLE = [kind for kind in FORMATS if getattr(kind, "values", ()) != ("lmdb",)]
CHANGES = {
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: os.truncate(path, 0),
    "removed": os.remove,
}


def store(kind, path):
    if kind == "numpy":
        np.save(path, np.stack([np.frombuffer(data[:5000], np.uint8) for data, _ in SAMPLES]))
        return sk.read_numpy(f"{path}.npy", rows=True)
    if kind == "folder":
        path.mkdir()
        for data, number in SAMPLES:
            (path / f"{number:02}.bin").write_bytes(data)
        return sk.read_folder(path, extensions=["bin"])
    step = write(kind, path, SAMPLES)
    return getattr(sk, step.pop("op"))(**step)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("kind", [*CHANGEABLE, "numpy", "folder"])
def test_a_sample_is_right_or_an_error_that_names_its_file(tmp_path, kind, change):
    with sk.Loader(store(kind, tmp_path / "data"), batch_size=1, prefetch=1) as loader:
        assert loader.batch(0, 0)["data"][0].tobytes()[:5000] == SAMPLES[0][0]
        for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
            CHANGES[change](path)
        for step, (data, _) in enumerate(SAMPLES):
            try:
                read = loader.batch(0, step)["data"][0].tobytes()
            except sk.Error as error:
                assert str(tmp_path) in str(error) or kind == "leveldb"
                continue
            # A whole file is a sample, and so is whatever it holds when it is read.
            stored = Path(loader.key(step)).read_bytes() if kind == "folder" else data
            assert read[:5000] == stored[:5000]
