"""The options for running among several processes."""

from __future__ import annotations

import numbers
import os
import sys
from typing import Any

from ._errors import InvalidError, file_path
from ._runtime import info

_FOREVER = -1
# Where one of these is set, the library shares the host's CPUs out by itself.
_RANKS_ON_HOST = (
    "LOCAL_WORLD_SIZE",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "SLURM_STEP_TASKS_PER_NODE",
)


def with_torch_rank(options: dict[str, Any]) -> dict[str, Any]:
    """Takes the rank from torch.distributed if that is running, and otherwise changes nothing."""
    group = sys.modules.get("torch.distributed")
    if options["world_size"] or not (group and group.is_available() and group.is_initialized()):
        return options
    found = {"rank": group.get_rank(), "world_size": group.get_world_size()}
    chooses_threads = not options["threads"] and not options["remote"]
    if chooses_threads and not any(name in os.environ for name in _RANKS_ON_HOST):
        # Asking the other ranks would hang whenever one of them makes no loader.
        neighbours = min(found["world_size"], sys.modules["torch"].cuda.device_count() or 2**31)
        found["threads"] = max(1, info()["default_threads"] // neighbours)
    return options | found


def key_file(name: str, path: str | os.PathLike[str] | None) -> bytes:
    """Absolute, so that a copy of the loader finds it from any folder."""
    if path is None:
        return b""
    if not isinstance(path, str | os.PathLike):
        raise InvalidError(f"{name} takes the path of a key's file, not a {type(path).__name__}")
    return os.path.abspath(file_path(name, path))


def check_address(name: str, address: Any) -> bytes:
    if not (isinstance(address, str) and address and "\0" not in address):
        raise InvalidError(f'{name} takes an address, as "tcp://127.0.0.1:7867", not {address!r}')
    return os.fsencode(address)


def _milliseconds(timeout: Any) -> int:
    if timeout is None:
        return _FOREVER
    if isinstance(timeout, bool) or not isinstance(timeout, numbers.Real) or not float(timeout) > 0:
        raise InvalidError(f"remote_timeout takes seconds above 0, or None, not {timeout!r}")
    return _FOREVER if float(timeout) > 2**31 else max(1, round(float(timeout) * 1000))


def remote_options(
    remote: str | None,
    secret_key: str | os.PathLike[str] | None,
    server_key: str | os.PathLike[str] | None,
    timeout: float | None,
) -> dict[str, Any]:
    return {
        "remote": b"" if remote is None else check_address("remote", remote),
        "secret_key": key_file("secret_key", secret_key),
        "server_key": key_file("server_key", server_key),
        "remote_timeout_ms": _milliseconds(timeout),
    }
