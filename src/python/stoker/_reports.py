"""What a loader says about itself, in forms that read well in a terminal and a notebook."""

from __future__ import annotations

import dataclasses
import os
import re
from typing import Any

from ._errors import SampleError, file_path


class Profile(dict[str, Any]):
    """Where a loader's time has gone: a dict that prints as a table."""

    def __repr__(self) -> str:
        total = sum(stage["cpu_seconds"] for stage in self["stages"]) or 1
        rows = [
            f"{1000 * stage['cpu_seconds'] / max(stage['samples'], 1):13.3f}"
            f"{stage['cpu_seconds'] / total:7.0%}  {stage['name']}"
            for stage in self["stages"]
        ]
        wait_ms = 1000 * self["wait_seconds"] / max(self["batches"], 1)
        return "\n".join(
            [
                f"delivered        {self['samples']} samples, {self['batches']} batches",
                f"bad samples      {self['bad_samples']}",
                f"threads          {self['threads']}",
                f"consumer waited  {self['wait_seconds']:.2f} s, {wait_ms:.2f} ms a batch",
                f"batch memory     {self['peak_batch_bytes'] / 1e6:.1f} MB at most",
                *(_device_lines(self["device"]) if "device" in self else []),
                "",
                "CPU ms/sample  share  step",
                *rows,
            ]
        )

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


def _device_lines(device: dict[str, Any]) -> list[str]:
    lines = [f"pinned memory    {device['peak_pinned_bytes'] / 1e6:.1f} MB at most"]
    if batches := device["batches"]:
        lines += [
            f"device memory    {device['peak_device_bytes'] / 1e6:.1f} MB at most",
            f"device time      {1000 * device['copy_seconds'] / batches:.2f} ms a batch to copy, "
            f"{1000 * device['kernel_seconds'] / batches:.2f} ms in kernels",
        ]
    return lines


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Preview:
    """A contact sheet: `png` is the picture, and `keys` names its samples row by row."""

    png: bytes
    keys: list[str]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the PNG file."""
        with open(file_path("path", path), "wb") as file:
            file.write(self.png)

    def _repr_png_(self) -> bytes:
        return self.png

    def __repr__(self) -> str:
        return f"<stoker.Preview of {len(self.keys)} samples; save(path) writes it as a PNG file>"


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReplayedStep:
    """What one step did to one sample.

    `parameters` has "ran"; "numbers", the per-sample parameters; "draws", what the step took from
    its random stream; and for a crop, resize or flip, "region". `fields` has what it wrote.
    """

    name: str
    operator: str
    parameters: dict[str, Any]
    fields: dict[str, Any]

    def __repr__(self) -> str:
        written = ", ".join(f"{name} {_summary(value)}" for name, value in self.fields.items())
        lines = [f"{self.name}: {written if self.parameters['ran'] else 'did not run'}"]
        for title, values in self.parameters.items():
            if title != "ran" and values:
                lines.append(f"    {title}: {_listed(values)}")
        return "\n".join(lines)


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Replay:
    """One sample's way through a pipeline: the steps that succeeded, then its error or None."""

    key: str
    index: int
    epoch: int
    steps: list[ReplayedStep]
    error: SampleError | None

    def __repr__(self) -> str:
        ending = [f"failed: {self.error}"] if self.error else []
        title = f"{_as_text(self.key)} (index {self.index}) in epoch {self.epoch}"
        return "\n".join([title, *map(repr, self.steps), *ending])


def _as_text(name: str) -> str:
    """With control characters and stray bytes as the library's messages show them."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\udc80-\udcff]",
        lambda found: "".join(
            f"\\x{byte:02x}" for byte in found[0].encode(errors="surrogateescape")
        ),
        name,
    )


def _summary(value: Any) -> str:
    if isinstance(value, str):
        return repr(value)
    return f"{value.dtype} {list(value.shape) if value.ndim else value}"


def _listed(values: Any) -> str:
    if isinstance(values, dict):
        return ", ".join(f"{name}={_listed(value)}" for name, value in values.items())
    if isinstance(values, list):
        return ", ".join(map(_listed, values))
    return f"{values:.6g}" if isinstance(values, float) else str(values)
