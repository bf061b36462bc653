"""Runs loaders in turn, each in a fresh process, and formats what they report."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
STOKER = Path(os.environ.get("STOKER_BUILD", HERE.parent.parent / "build")) / "bin" / "stoker"

Command = Sequence[str | Path]
Report = Mapping[str, float]


class LoaderError(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    folder: Path
    threads: int
    batch_size: int
    seconds: float
    rounds: int

    def options(self) -> list[str]:
        return [
            f"--threads={self.threads}",
            f"--batch-size={self.batch_size}",
            f"--seconds={self.seconds}",
        ]

    def stoker(self, *pipeline: str | Path) -> Command:
        return [STOKER, "bench", *pipeline, "--json", *self.options()]

    def first_epoch(self, *pipeline: str | Path) -> Command:
        timeless = [word for word in self.stoker(*pipeline) if "--seconds=" not in str(word)]
        return [*timeless, "--warm-up=0", "--epochs=1"]

    def peer(self, loader: str, recipe: str, source: Path) -> Command:
        return [sys.executable, HERE / "peers.py", loader, recipe, source, *self.options()]


def run(command: Command) -> Report:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        words = " ".join(map(str, command))
        raise LoaderError(f"{words} ended with status {result.returncode}:\n{result.stderr}")
    report: Report = json.loads(result.stdout)
    return report


def alternate(commands: Mapping[str, Command], rounds: int) -> dict[str, list[Report]]:
    """Each round runs all, starting one later, so that a machine's drift touches them alike."""
    names = list(commands)
    reports: dict[str, list[Report]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            show_status(f"round {number + 1} of {rounds}: {name}")
            reports[name].append(run(commands[name]))
    show_status("")
    return reports


def show_status(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{text}\033[K", end="", file=sys.stderr, flush=True)


def median(reports: Sequence[Report], key: str = "samples_per_second") -> float:
    return statistics.median(report[key] for report in reports)


def speed(reports: Sequence[Report]) -> str:
    rates = [report["samples_per_second"] for report in reports]
    return f"{median(reports):.0f} ({min(rates):.0f} to {max(rates):.0f})"


def ratio(these: Sequence[Report], those: Sequence[Report]) -> str:
    return f"{median(these) / median(those):.2f}x"


def megabytes(count: float) -> str:
    return f"{count / 1e6:.1f} MB"


def print_table(title: str, heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A Markdown table that also lines up in a terminal, and a line of JSON for summary.py."""
    if log := os.environ.get("STOKER_BENCH_LOG"):
        with open(log, "a", encoding="utf-8") as file:
            print(json.dumps({"title": title, "heading": heading, "rows": rows}), file=file)
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    print(f"\n{title}\n")
    for row in (heading, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |")
    sys.stdout.flush()
