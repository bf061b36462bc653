"""A server of batches inside a Python program, and its keys."""

from __future__ import annotations

import json
import os
import threading
from typing import Any, Self

from . import _native
from ._distributed import check_address, key_file
from ._errors import file_path, flag, optional_count, whole_number
from ._pipeline import Path, Pipeline, native_steps
from ._runtime import POLL_MS, report_messages, with_data

_INT64 = 2**63 - 1


class Server:
    """Computes batches for remote loaders, on threads of its own, from when it is made.

    It is `stoker serve`, but can also run read_arrays() and Numba steps. Each client chooses its
    own batch size, order, rank and policies.

    Args:
        address: tcp://HOST:PORT, where port * is any free one, or ipc://PATH. One that other
            machines can reach needs both files of keys.
        secret_key: The file of the server's secret key, from make_keys().
        allowed_keys: The file of the clients' public keys, one on each line.
        max_batch_size: The most rows that a client may ask for.
        memory_bytes: For batches that are being computed, or are kept for other clients.

    The other arguments are Loader's.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        address: str = "tcp://127.0.0.1:7867",
        *,
        secret_key: str | os.PathLike[str] | None = None,
        allowed_keys: str | os.PathLike[str] | None = None,
        max_batch_size: int = 4096,
        memory_bytes: int = 2**31,
        threads: int | None = None,
        fuse: bool = True,
        seek_index: bool = True,
        seek_index_bytes: int = 2**30,
    ) -> None:
        steps = native_steps("a server", pipeline)
        serving = (
            check_address("address", address),
            key_file("secret_key", secret_key),
            key_file("allowed_keys", allowed_keys),
            whole_number("max_batch_size", max_batch_size, 1, _INT64),
            whole_number("memory_bytes", memory_bytes, 1, _INT64),
        )
        loading = {
            "threads": optional_count("threads", threads, lowest=0),
            "fuse": flag("fuse", fuse),
            "seek_index": flag("seek_index", seek_index),
            "seek_index_bytes": whole_number("seek_index_bytes", seek_index_bytes, 1, _INT64),
        }
        self._closed = threading.Event()
        self._native, self._address = with_data(
            lambda wanted: _native.serve((steps, wanted), serving, **loading)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<stoker.Server at {self._address}>"

    @property
    def address(self) -> str:
        """Where it listens, with the port that it got."""
        return self._address

    def wait(self) -> None:
        """Blocks until Ctrl-C, or until another thread closes the server."""
        while not self._closed.wait(POLL_MS / 1000):
            report_messages()

    def profile(self) -> dict[str, Any]:
        """The batches computed and sent, the requests refused, and batch memory."""
        counts: dict[str, Any] = json.loads(self._native.profile())
        report_messages()
        return counts

    def close(self) -> None:
        """Stops serving, as dropping the server does."""
        self._native.close()
        self._closed.set()
        report_messages()


def make_keys(name: Path) -> None:
    """Writes a secret key to NAME.key, which only you can read, and its public key to NAME.pub.

    It replaces no file.
    """
    _native.make_keys(file_path("name", name))
