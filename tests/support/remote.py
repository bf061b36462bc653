"""What the tests of URLs share."""

import os
import random

import numpy as np
from support.package import sk, start_script
from support.writers import members_of, write_tar


def noise(seed, size):
    return random.Random(seed).randbytes(size)


def add_files(server, count, size=1000, folder="files"):
    """Gives their contents, in order."""
    files = {f"{folder}/{n:04}.bin": noise(f"{folder}{n}", size) for n in range(count)}
    server.objects |= files
    return list(files.values())


def add_shard(server, folder, count, size, name="shard.tar", seed=0):
    samples = [(noise(f"{name}{seed}{number}", size), number % 2) for number in range(count)]
    server.objects[name] = write_tar(folder / name, members_of(samples)).read_bytes()
    return [data for data, _ in samples]


def contents(source, **options):
    """The bytes of each sample of an epoch, from a loader or a pipeline."""
    if isinstance(source, sk.Loader):
        return [bytes(row) for batch in source for row in batch["data"]]
    with sk.Loader(source, 4, **{"threads": 2} | options) as loader:
        return contents(loader)


def plain(value):
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.tobytes()
    return value if isinstance(value, str) else [plain(row) for row in value]


def all_seen(steps, **options):
    with sk.Loader(steps, 2, threads=2, **options) as loader:
        batches = [{name: plain(value) for name, value in batch.items()} for batch in loader]
        return batches, loader.state_dict(), loader.classes


def start_child(text, *arguments):
    """A script with the test's present environment."""
    present = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return start_script(text, *arguments, env=present)
