"""Servers for a test, the data that they serve, and comparisons of batches."""

import contextlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from conftest import BUILD, needs_module
from support.package import sk, write_photos

STOKER = BUILD / "bin" / "stoker"
needs_zmq = needs_module("zmq")


class Server:
    """A `stoker serve`, which is listening once this has been made."""

    def __init__(self, pipeline_file, *options):
        command = [STOKER, "serve", pipeline_file, "--json", "--quiet", *map(str, options)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        assert self.address, "the server did not start"

    def stop(self):
        """Gives its counts."""
        self.process.terminate()
        output = self.process.communicate(timeout=60)[0]
        assert self.process.returncode == 0
        return json.loads(output)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1000


@contextlib.contextmanager
def servers():
    """Gives a function that serves a pipeline. The folder is short, as a socket's path must be."""
    folder, started = Path(tempfile.mkdtemp()), []

    def serve(pipeline, *options, bind="tcp://127.0.0.1:*"):
        path = folder / f"{len(started)}.json"
        pipeline.save(path)
        started.append(Server(path, "--bind", bind, "--threads", 2, *options))
        return started[-1]

    serve.ipc = f"ipc://{folder}/socket"
    try:
        yield serve
        # A server that does not end cleanly has crashed, or a sanitizer has found a fault.
        for server in started:
            if server.process.returncode is None:
                server.stop()
    finally:
        for server in started:
            server.kill()
        shutil.rmtree(folder)


def photos(folder, count=23, bad=()):
    """A pipeline with random steps and a dense and a ragged picture. Spoils the files in `bad`."""
    write_photos(folder, count)
    paths = sorted(folder.glob("*/*.png"))
    for number in bad:
        paths[number].write_bytes(b"not a picture")
    return (
        sk.read_folder(folder)
        .decode_image()
        .flip(p=0.5)
        .random_resized_crop(size=(8, 8), output="crop")
        .normalize(input="crop")
    )


def large(folder, count=16):
    """Samples of 786 KB, so that a batch travels in many pieces."""
    write_photos(folder, count)
    return sk.read_folder(folder).decode_image().random_resized_crop(size=256).normalize()


def plain(value):
    """Something that is equal only if every name, dtype, shape and byte is."""
    if isinstance(value, dict):
        return [(name, plain(field)) for name, field in value.items()]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tobytes()
    return value


def described(error):
    return type(error), str(error), error.index, error.key


def events(loader):
    """An iteration's batches and errors, in order."""
    found, batches = [], iter(loader)
    while True:
        try:
            found.append(plain(next(batches)))
        except StopIteration:
            return found
        except sk.SampleError as error:
            found.append(described(error))


def keys(folder, *names):
    for name in names:
        subprocess.run([STOKER, "keygen", "--quiet", folder / name], check=True)


# Options under which every kind of loader must give what a local one does.
OPTIONS = [
    {"batch_size": 4},
    {"batch_size": 5, "shuffle": True, "seed": 2**64 - 1, "on_error": "skip"},
    {"batch_size": 1, "on_error": "skip"},
    {"batch_size": 4, "shuffle": True, "last": "pad", "on_error": "replace"},
    {"batch_size": 3, "shuffle": True, "last": "drop", "rank": 1, "world_size": 2},
    {"batch_size": 2, "rank": 4, "world_size": 5, "outputs": ["crop", "valid"]},
]


def assert_same_epochs(found, expected):
    assert (len(found), found.classes) == (len(expected), expected.classes)
    for _ in range(2):
        assert events(found) == events(expected)
        assert (found.epoch, found.state_dict()) == (expected.epoch, expected.state_dict())
    assert list(map(described, found.errors)) == list(map(described, expected.errors))
