"""The CPU time for a sample of imagenet-train on each kind of picture, against the fastest peer."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import modes
import peers
from measure import HERE, Command, Report, Settings, alternate, print_table

FAST_PEERS = ("Pillow-SIMD", "Variopinta")
MOST_SECONDS = 0.6
# The first epoch builds the index or fills the cache, and by the second the batches have memory.
WARM_UP = "--warm-up=2"


class Row(NamedTuple):
    name: str
    prepare: Callable[[Sequence[Path], Path], None]
    indexed: bool = True
    cached: bool = False


def saved_as(suffix: str, **options: object) -> Callable[[Sequence[Path], Path], None]:
    def save(photos: Sequence[Path], folder: Path) -> None:
        from PIL import Image

        for number, photo in enumerate(photos):
            Image.open(photo).convert("RGB").save(folder / f"{number}{suffix}", **options)

    return save


ROWS = (
    Row("JPEGs as given, no index", modes.link, indexed=False),
    Row("the same, by default (indexed)", modes.link),
    Row("saved as 4:2:0", modes.subsample),
    Row("{}x{}".format(*modes.LARGE_SIZE), modes.tile),
    Row("progressive", saved_as(".jpg", quality=modes.QUALITY, progressive=True)),
    Row("PNG", saved_as(".png")),
    Row("decoded and cached", modes.link, cached=True),
)


def commands_for(
    settings: Settings, row: Row, folder: Path, baseline: Path | None
) -> dict[str, Command]:
    pipeline: list[str | Path] = [modes.RECIPE, folder]
    if row.cached:
        pipeline = [modes.write_cached_pipeline(folder, folder.with_suffix(".json")), "--shuffle"]
    ours = settings.stoker(*pipeline, WARM_UP, *(() if row.indexed else modes.INDEX_OFF))
    commands = {"Stoker": ours} | ({"baseline": [baseline, *ours[1:]]} if baseline else {})
    options = [f"--seconds={settings.seconds}", *(["--cached"] if row.cached else [])]
    python = Path(os.environ["STOKER_FAST_PEERS"])
    for peer in FAST_PEERS:
        commands[peer] = [python, HERE / "fast_peers.py", peer, folder, *options]
    if row.prepare is modes.link and not row.cached:
        commands["DALI"] = settings.peer(peers.DALI_METHODS[modes.RECIPE][0], modes.RECIPE, folder)
    return commands


def least_milliseconds(reports: Sequence[Report]) -> float:
    return min(1000 * report["cpu_seconds"] / report["samples"] for report in reports)


def compare_pictures(settings: Settings, photos: Sequence[Path], baseline: Path | None) -> None:
    if not Path(os.environ["STOKER_FAST_PEERS"]).exists():
        print("\nThe table of pictures is left out: Pillow-SIMD needs a processor with AVX2.")
        return
    settings = replace(settings, threads=1, seconds=min(settings.seconds, MOST_SECONDS))
    plans = {}
    with tempfile.TemporaryDirectory() as scratch:
        folders: dict[object, Path] = {}
        for row in ROWS:
            if row.prepare not in folders:
                folders[row.prepare] = Path(scratch) / str(len(folders))
                row.prepare(photos, modes.class_folder(folders[row.prepare]))
            commands = commands_for(settings, row, folders[row.prepare], baseline)
            plans[row.name] = {name: tuple(command) for name, command in commands.items()}
        # Rows on the same files share their peers' runs.
        distinct = {
            command: f"{row}: {name}"
            for row, plan in plans.items()
            for name, command in plan.items()
        }
        reports = alternate({name: command for command, name in distinct.items()}, settings.rounds)

    columns = ("Stoker", *FAST_PEERS, "DALI")
    rows = []
    for row, plan in plans.items():
        times = {name: least_milliseconds(reports[distinct[plan[name]]]) for name in plan}
        fastest = min(times[name] for name in columns[1:] if name in times)
        cells = [f"{times[name]:.3f}" if name in times else "" for name in columns]
        rows.append([row, *cells, f"{fastest / times['Stoker']:.2f}x"])
        if baseline:
            rows[-1] += [f"{times['baseline']:.3f}", f"{times['baseline'] / times['Stoker']:.2f}x"]
    heading = ["pictures", *columns, "against the fastest"]
    title = (
        f"CPU milliseconds for a sample of {modes.RECIPE} on one thread: the least of "
        f"{settings.rounds} alternating runs of {settings.seconds:g} s"
    )
    print_table(title, heading + (["baseline", "against it"] if baseline else []), rows)
