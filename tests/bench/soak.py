"""Loads mixed good and bad data for a long time, and fails if memory, descriptors or threads grow.

Each source has one loader that lasts throughout, and in every round two that are opened, resumed
and closed. One source is served by another process, which is watched too.
"""

import argparse
import collections
import contextlib
import functools
import logging
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import stoker as sk
from soak_data import STOKER, make_pipelines

PARTS = 4
ALLOWED_GROWTH_MB = 4
READER = "stoker-reader"
Opener = Callable[..., sk.Loader]


class Usage(NamedTuple):
    megabytes: float
    descriptors: int
    threads: int


def thread_names(process: int) -> list[str]:
    names = []
    for thread in Path(f"/proc/{process}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            names.append((thread / "comm").read_text().strip())
    return names


def usage_of(process: int) -> Usage:
    """Leaves out what comes and goes at any time: pages of files, and threads that read ahead."""
    status = Path(f"/proc/{process}/status").read_text()
    kibibytes = sum(map(int, re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", status)))
    threads = sum(name != READER for name in thread_names(process))
    return Usage(kibibytes * 1024 / 1e6, len(os.listdir(f"/proc/{process}/fd")), threads)


def readers_end() -> bool:
    """Once every loader is closed. A thread that is busy outlives its loader for a while."""
    deadline = time.monotonic() + 10
    while READER in thread_names(os.getpid()):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


@contextlib.contextmanager
def serving(pipeline: sk.Pipeline, path: Path) -> Iterator[tuple[int, str]]:
    """Gives the process and address of a server, whose memory for batches is soon full."""
    pipeline.save(path)
    options = ["--bind=tcp://127.0.0.1:*", "--threads=2", "--memory-megabytes=4", "--quiet"]
    with subprocess.Popen([STOKER, "serve", path, *options], stdout=subprocess.PIPE) as server:
        try:
            yield server.pid, server.stdout.readline().decode().strip()
        finally:
            server.terminate()
            server.communicate()
    if server.returncode:
        sys.exit(f"the server ended with status {server.returncode}")


def good_rows(loader: sk.Loader) -> Iterator[list[int]]:
    """The indexes in each batch of an iteration, under any policy for errors."""
    batches = iter(loader)
    while True:
        try:
            batch = next(batches)
        except sk.SampleError:
            continue
        except StopIteration:
            return
        yield batch["index"][batch["valid"]].tolist()


def run_round(lasting: sk.Loader, open_loader: Opener, counts: collections.Counter) -> None:
    """An epoch, and the same one from a loader that is closed while busy and one that resumes."""
    whole = sum(good_rows(lasting), [])
    with open_loader(on_error="skip") as first:
        first.set_epoch(lasting.epoch)
        start = next(good_rows(first))
        state = first.state_dict()
    with open_loader(on_error="raise") as second:
        second.load_state_dict(state)
        if start + sum(good_rows(second), []) != whole:
            sys.exit(f"a resumed loader gave other samples in epoch {lasting.epoch}")
    counts["good"] += 2 * len(whole)
    counts["bad"] += len(lasting.errors) + len(first.errors) + len(second.errors)
    lasting.errors.clear()  # It would fill up to its own limit, slowly.


def soak(openers: dict[str, Opener], processes: dict[str, int], seconds: float) -> dict:
    """For each process and each part of the time, the usage after each round."""
    lasting = {name: open_loader(on_error="replace") for name, open_loader in openers.items()}
    counts = {name: collections.Counter() for name in openers}
    usages = {name: [[] for _ in range(PARTS)] for name in processes}
    rounds, share, started = 0, 0.0, time.monotonic()
    while share < 1:
        for name, open_loader in openers.items():
            run_round(lasting[name], open_loader, counts[name])
        for name, process in processes.items():
            usages[name][int(share * PARTS)].append(usage_of(process))
        rounds += 1
        share = (time.monotonic() - started) / seconds
    for loader in lasting.values():
        loader.close()
    for name, count in [*counts.items(), ("in all", sum(counts.values(), collections.Counter()))]:
        print(f"{name}: {count['good']} good samples, {count['bad']} bad")
        if not (count["good"] and count["bad"]):
            sys.exit("that is not a mixture")
    print(f"{rounds} rounds, {2 * rounds * len(openers)} loaders opened and closed")
    return usages


def level(usages: list[Usage]) -> Usage:
    """Sockets and threads take a moment to close, so the least count is the one that stays."""
    megabytes, descriptors, threads = zip(*usages)
    return Usage(statistics.median(megabytes), min(descriptors), min(threads))


def growth(name: str, parts: list[list[Usage]]) -> list[str]:
    """Prints each part's level, and says what grew after the first, which fills the pools."""
    if not all(parts):
        return ["the run was too short to judge by"]
    levels = [level(part) for part in parts]
    for number, usage in enumerate(levels, 1):
        figures = "{:.1f} MB, {:g} descriptors, {:g} threads".format(*usage)
        print(f"{name}, quarter {number}: {figures}")
    allowed = Usage(ALLOWED_GROWTH_MB, 0, 0)
    return [
        f"{name}: {what} grew from {before:g} to {after:g}"
        for what, before, after, slack in zip(Usage._fields, levels[1], levels[-1], allowed)
        if after > before + slack
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=20)
    minutes = parser.parse_args().minutes
    warnings.simplefilter("ignore", sk.StokerWarning)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STOKER_CACHE_DIR"] = f"{folder}/cache"
        pipelines = make_pipelines(Path(folder))
        with serving(pipelines["served"], Path(folder, "served.json")) as (server, address):
            openers = {
                name: functools.partial(
                    sk.Loader,
                    **({"remote": address} if name == "served" else {"pipeline": pipeline}),
                    batch_size=4,
                    shuffle=name != "stream",
                    threads=2,
                )
                for name, pipeline in pipelines.items()
            }
            usages = soak(openers, {"loaders": os.getpid(), "server": server}, 60 * minutes)
    faults = [fault for name, parts in usages.items() for fault in growth(name, parts)]
    if not readers_end():
        faults.append("a thread that reads ahead outlived its loader")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
