"""Files that shrink or vanish while a loader runs cost their samples, and nothing else."""

import gzip
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import needs_module
from support.package import sk
from support.writers import FORMATS, members_of, numbered, write

SAMPLES = numbered(40, size=5000)
KINDS = [*FORMATS, "numpy", "numpy files", "folder", "unpacked"]
KINDS += [
    pytest.param("zip", marks=needs_module("archive")),
    pytest.param("tables", marks=needs_module("leveldb")),
]
CHANGES = {
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: os.truncate(path, 0),
    "removed": os.remove,
}


def store_compressed(path, samples, **options):
    write("recordio", path, samples)
    path.write_bytes(gzip.compress(path.read_bytes(), 0))
    return sk.read_recordio(path, **options)


def store(kind, path):
    if kind == "unpacked":
        return store_compressed(path, SAMPLES, unpack=True)
    if kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members_of(SAMPLES):
                archive.writestr(name, content)
        return sk.read_webdataset(path)
    if kind == "tables":
        write("leveldb", path, SAMPLES)
        database = pytest.importorskip("plyvel").DB(str(path), compression=None)
        database.compact_range()
        database.close()
        assert sum(table.stat().st_size for table in path.glob("*.ldb")) > 100_000
        return sk.read_leveldb(path)
    if kind == "numpy files":
        path.mkdir()
        for data, number in SAMPLES:
            np.save(path / f"{number:02}", np.frombuffer(data[:5000], np.uint8))
        return sk.read_numpy(path)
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
@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_is_right_or_an_error_that_names_its_file(tmp_path, monkeypatch, kind, change):
    """The stored indexes and unpacked shards suffer the same."""
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path / "cache"))
    with sk.Loader(store(kind, tmp_path / "data"), batch_size=1, prefetch=1) as loader:
        assert loader.batch(0, 0)["data"][0].tobytes()[:5000] == SAMPLES[0][0]
        for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
            CHANGES[change](path)
        for step, (data, _) in enumerate(SAMPLES):
            try:
                read = loader.batch(0, step)["data"][0].tobytes()
            except sk.Error as error:
                assert str(tmp_path) in str(error)
                continue
            # A whole file is a sample, and so is whatever it holds when it is read.
            stored = Path(loader.key(step)).read_bytes() if kind == "folder" else data
            assert read[:5000] == stored[:5000]


@pytest.mark.filterwarnings("ignore::stoker.StokerWarning")
@pytest.mark.parametrize("change", ["halved", "emptied"])
def test_a_stream_that_shrinks_gives_right_samples_and_then_an_error(tmp_path, change):
    samples, read = numbered(100, size=100_000), []
    loader = sk.Loader(store_compressed(tmp_path / "data", samples), 1, prefetch=1, threads=1)
    with loader, pytest.raises(sk.Error, match=str(tmp_path)):
        for batch in loader:
            read.append(batch["data"][0].tobytes())
            if len(read) == 1:
                CHANGES[change](tmp_path / "data")
    assert read == [data for data, _ in samples[: len(read)]]
