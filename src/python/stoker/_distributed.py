"""The options for running among several processes."""

from __future__ import annotations

import numbers
import os
import sys
from typing import Any

from ._errors import InvalidError, file_path
from ._runtime import info

RANK_AUTO = -1
_FOREVER = -1
# Where one of these is set, the library shares the host's CPUs out by itself.
_RANKS_ON_HOST = (
    "LOCAL_WORLD_SIZE",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "SLURM_STEP_TASKS_PER_NODE",
)


def _running_group() -> tuple[int, int, int] | None:
    """The rank, the world size and the ranks on this host, from a framework that knows them."""
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        # Asking the other ranks would hang whenever one of them makes no loader.
        size = group.get_world_size()
        return group.get_rank(), size, min(size, sys.modules["torch"].cuda.device_count() or size)
    # Before JAX 0.5 nothing public tells whether it runs, short of starting its back ends.
    runtime = sys.modules.get("jax._src.distributed")
    if runtime and runtime.global_state.client:
        return sys.modules["jax"].process_index(), sys.modules["jax"].process_count(), 1
    return None


def with_group_rank(options: dict[str, Any]) -> dict[str, Any]:
    """Does for torch.distributed and jax.distributed what the library does for launchers."""
    if options["world_size"] or options["rank"] > 0 or not (group := _running_group()):
        return options
    rank, world_size, neighbours = group
    if options["rank"] != RANK_AUTO and world_size > 1:
        raise InvalidError(
            f"this process is one of {world_size} ranks, and its loader has no rank; give "
            'rank "auto" to share the data out, or rank 0 and world_size 1 for each process to '
            "read all of it"
        )
    return _with_threads(options | {"rank": rank, "world_size": world_size}, neighbours)


def _with_threads(options: dict[str, Any], neighbours: int) -> dict[str, Any]:
    chooses_threads = not options.get("threads") and not options.get("remote")
    if chooses_threads and not any(name in os.environ for name in _RANKS_ON_HOST):
        return options | {"threads": max(1, info()["default_threads"] // neighbours)}
    return options


def group_options(options: dict[str, Any], group: Any) -> dict[str, Any]:
    """A loader's options for this process's place, as it is now, among a torch group's ranks."""
    running = _running_group()
    if options.get("rank", "auto") != "auto" or "world_size" in options:
        found = {}
    elif group is not None:
        group = group() if callable(group) else group
        group = group.get_group() if hasattr(group, "get_group") else group
        if not hasattr(group, "rank"):
            raise InvalidError(
                f"group takes a process group that this rank is in, or a DeviceMesh, not {group!r}"
            )
        found = {"rank": group.rank(), "world_size": group.size()}
    else:
        found = {"rank": running[0], "world_size": running[1]} if running else {"rank": "auto"}
    return _with_threads(options | found, running[2]) if running else options | found


def check_worker_share(rank: int, world_size: int) -> None:
    """Each worker of a DataLoader runs an IterableDataset whole, so each needs its own share."""
    data = sys.modules.get("torch.utils.data")
    worker = data.get_worker_info() if data else None
    if not (data and worker and isinstance(worker.dataset, data.IterableDataset)):
        return
    count = worker.num_workers
    if world_size % count or rank % count != worker.id:
        raise InvalidError(
            f"each of a DataLoader's {count} workers would give the same samples; a loader has "
            "threads of its own, so set num_workers=0, or open it in the worker with "
            f"rank=rank * {count} + get_worker_info().id and world_size=world_size * {count}"
        )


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
