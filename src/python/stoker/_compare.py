"""Runs Stoker's steps and another library's transform on the same pictures."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import InvalidError, file_path, whole_number
from ._frameworks import need
from ._loader import Loader
from ._pipeline import Path, Pipeline, native_steps
from ._reports import Preview
from ._steps import Step

# What is measured of each result, and by how many levels or pixels rounding may move it.
_MEASURES = {
    "brightness": 1.0,
    "contrast": 1.0,
    "colourfulness": 1.0,
    "detail": 0.5,
    "left - right": 1.0,
    "top - bottom": 1.0,
    "height": 0.0,
    "width": 0.0,
}
_CRITICAL = 2.3  # Kolmogorov's distribution exceeds this once in 20,000 draws.
_CELL, _GAP, _PAIRS_IN_A_ROW, _MOST_PAIRS = 192, 12, 3, 12
_TIMINGS, _TIMED_BATCH = 3, 8


@dataclasses.dataclass(frozen=True)
class Distribution:
    """One measure over all results. The pairs are a mean and a standard deviation."""

    stoker: tuple[float, float]
    original: tuple[float, float]
    distance: float  # Kolmogorov and Smirnov's, from 0 to 1.
    differs: bool  # The distance is more than chance explains.


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison:
    """What compare() found. It prints as a table, and a notebook also shows its sheet.

    Differences are in levels, of which white has 255, and are None for random steps and where
    shapes differ. Speeds are pictures for each second of CPU time on one thread, from decoding to
    batches of 8, as the best of three alternating runs. For random steps, `distributions` compares
    brightness, contrast, colourfulness, detail, the balance of the halves, and size.
    """

    pictures: int
    random: bool
    largest_difference: float | None
    mean_difference: float | None
    mismatch: str | None  # The first difference of shape or type.
    distributions: dict[str, Distribution]
    stoker_speed: float
    original_speed: float
    sheet: Preview  # Pairs: the original's result, then Stoker's.

    @property
    def speedup(self) -> float:
        """Stoker's speed over the original's."""
        return self.stoker_speed / self.original_speed

    def __repr__(self) -> str:
        lines = [
            f"pictures    {self.pictures}, through {'random' if self.random else 'fixed'} steps"
        ]
        if self.mismatch:
            lines.append(f"mismatch    {self.mismatch}")
        if self.largest_difference is not None:
            lines.append(
                f"difference  largest {self.largest_difference:.2f}, "
                f"mean {self.mean_difference:.4f} (levels of 255)"
            )
        lines.append(
            f"speed       Stoker {self.stoker_speed:.0f}, original {self.original_speed:.0f} "
            f"pictures a CPU second: {self.speedup:.1f}x"
        )
        if self.distributions:
            lines += ["", f"{'':14}{'Stoker':>17}{'original':>17}  distance"]
        for name, found in self.distributions.items():
            pairs = "".join(
                f"{mean:9.1f} ±{sd:6.1f}" for mean, sd in (found.stoker, found.original)
            )
            lines.append(f"{name:14}{pairs}{found.distance:10.2f}{'  differs' * found.differs}")
        return "\n".join(lines)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        import base64
        import html

        table, sheet = html.escape(repr(self)), base64.b64encode(self.sheet.png).decode()
        return {"text/html": f'<pre>{table}</pre><img src="data:image/png;base64,{sheet}">'}


def _caller(transform: Any) -> Callable[[Sequence[bytes]], Any]:
    """From files' bytes to a batch of results, as a loader of the transform's library goes."""
    pillow = need("PIL.Image", "compare")
    homes = {base.__module__.partition(".")[0] for base in type(transform).__mro__}

    def opened(data: bytes) -> Any:
        picture = pillow.open(io.BytesIO(data))
        return picture if picture.mode == "RGB" else picture.convert("RGB")

    def result_of(picture: Any) -> Any:
        if "albumentations" in homes:
            result = transform(image=np.asarray(picture))
        else:
            result = transform(picture)
        if isinstance(result, Mapping):
            return result["pixel_values"][0] if "pixel_values" in result else result["image"]
        return result

    def call(files: Sequence[bytes]) -> Any:
        if "transformers" in homes:  # A processor pads the pictures of a call to one size.
            results = transform(images=[opened(data) for data in files])["pixel_values"]
        else:
            results = [result_of(opened(data)) for data in files]
        arrays = [np.asarray(result) for result in results]
        return np.stack(arrays) if len({array.shape for array in arrays}) == 1 else arrays

    return call


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """As in a DataLoader's worker. Idle threads spin, which would count against the original."""
    pools = [
        ("torch", "get_num_threads", "set_num_threads"),
        ("cv2", "getNumThreads", "setNumThreads"),
    ]
    with contextlib.ExitStack() as stack:
        for name, get, put in pools:
            if module := sys.modules.get(name):
                stack.callback(getattr(module, put), getattr(module, get)())
                getattr(module, put)(1)
        yield


def _in_levels(result: Any, steps: list[Step]) -> Any:
    """HWC, with the steps' normalisation undone."""
    values = np.atleast_3d(np.asarray(result, np.float32))
    if values.ndim != 3:
        raise InvalidError(f"compare needs one picture from each side, not shape {values.shape}")
    values = np.moveaxis(values, 0, -1) if values.shape[0] <= 4 < values.shape[2] else values
    if result.dtype.kind != "f":
        return values
    scaled = False
    for step in reversed(steps):
        if step.operator == "normalize":
            mean, std = step.arguments.get("mean", 0), step.arguments.get("std", 1)
            if {np.size(mean), np.size(std)} <= {1, values.shape[2]}:
                values = values * np.float32(std) + np.float32(mean)
        scaled |= step.operator == "normalize" or step.arguments.get("scale") is True
    return values * 255 if scaled else values


def _measure(levels: Any) -> list[float]:
    grey, (height, width) = levels.mean(axis=2), levels.shape[:2]
    rows, columns = grey.mean(axis=1), grey.mean(axis=0)
    return [
        grey.mean(),
        grey.std(),
        np.abs(levels - grey[..., None]).mean(),
        sum(np.abs(np.diff(grey, axis=axis)).sum() for axis in (0, 1)) / grey.size,
        (columns - columns[::-1])[: (width + 1) // 2].mean(),
        (rows - rows[::-1])[: (height + 1) // 2].mean(),
        height,
        width,
    ]


def _distribution(ours: Any, theirs: Any, slack: float) -> Distribution:
    """Each is [draws, pictures]. A picture's own mean is taken out, as pictures differ far more."""
    centre = (ours.mean(axis=0) + theirs.mean(axis=0)) / 2
    one, other = (np.sort(each - centre, axis=None) for each in (ours, theirs))
    ahead = max(
        (np.searchsorted(low, low, "right") - np.searchsorted(high, low + slack, "right")).max()
        for low, high in ((one, other), (other, one))
    )
    distance = max(0, int(ahead)) / one.size
    spreads = [(float(each.mean()), float(each.std())) for each in (ours, theirs)]
    return Distribution(
        spreads[0], spreads[1], distance, distance > _CRITICAL * (2 / one.size) ** 0.5
    )


def _sheet(pairs: list[tuple[Any, Any]], keys: list[str]) -> Preview:
    pillow, step = need("PIL.Image", "compare"), 2 * _CELL + _GAP
    rows = -(-len(pairs) // _PAIRS_IN_A_ROW)
    size = min(len(pairs), _PAIRS_IN_A_ROW) * step - _GAP, rows * (_CELL + _GAP) - _GAP
    sheet = pillow.new("RGB", size, "white")
    for number, pair in enumerate(pairs):
        row, column = divmod(number, _PAIRS_IN_A_ROW)
        for side, levels in enumerate(pair):
            pixels = np.nan_to_num(levels).clip(0, 255).round().astype(np.uint8)
            cell = pillow.fromarray(pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0])
            cell.thumbnail((_CELL, _CELL))
            sheet.paste(cell, (column * step + side * _CELL, row * (_CELL + _GAP)))
    file = io.BytesIO()
    sheet.save(file, "PNG", compress_level=1)
    return Preview(png=file.getvalue(), keys=keys)


def _speeds(ours: Callable[[], object], theirs: Callable[[], object], count: int) -> list[float]:
    """In turns, and each at its best, so that other work on the machine counts against neither."""
    least = [float("inf")] * 2
    for _ in range(_TIMINGS):
        for side, run in enumerate((ours, theirs)):
            start = time.process_time()
            run()
            least[side] = min(least[side], time.process_time() - start)
    return [count / max(seconds, 1e-9) for seconds in least]


def _choose_files(folder: Path, count: int) -> Pipeline:
    files = Pipeline()._with(Step("read_folder", {"root": file_path("folder", folder)}))
    with Loader(files, 1, world_size=1) as loader:
        total = len(loader)
    count = min(count, total)
    return files._with(Step("subset", {"indices": [i * total // count for i in range(count)]}))


def compare(
    steps: Pipeline,
    transform: Any,
    folder: Path,
    *,
    count: int = 48,
    draws: int = 8,
    seek_index: bool = False,
) -> Comparison:
    """Runs `steps` and `transform` on pictures of a folder, and tells how they differ.

    The transform is one of torchvision, timm or Albumentations, an image processor, or any
    function of a Pillow image. Neither side turns pictures by their EXIF data. It needs Pillow.

    Args:
        steps: What follows decode_image(), as a converter gives it.
        count: How many pictures to take, spread evenly over the folder.
        draws: How often each goes through random steps.
        seek_index: Time Stoker as in the epochs after the first, in which that index helps.
    """
    native_steps("compare", steps)
    if not callable(transform):
        raise InvalidError(f"compare needs a transform to call, not a {type(transform).__name__}")
    draws = whole_number("draws", draws, 2, 2**31 - 1)
    files = _choose_files(folder, whole_number("count", count, 1, 2**31 - 1))
    with Loader(files._with(Step("sample_key", {})), 1, world_size=1) as loader:
        keys, contents = zip(*((batch["key"][0], bytes(batch["data"][0])) for batch in loader))
    pipeline = files._with(Step("decode_image", {"orient": False})).then(steps)
    options: dict[str, Any] = {"threads": 1, "world_size": 1, "seek_index": seek_index}
    with (
        _one_thread(),
        Loader(pipeline, 1, **options) as loader,
        Loader(pipeline, _TIMED_BATCH, **options) as timed,
    ):
        return _Trial(loader, timed, steps._steps(), _caller(transform), keys, contents).run(draws)


@dataclasses.dataclass
class _Trial:
    loader: Loader  # Of single pictures, which nothing pads.
    timed: Loader
    steps: list[Step]
    original: Callable[[Sequence[bytes]], Any]
    keys: Sequence[str]
    contents: Sequence[bytes]

    def pairs(self, epoch: int) -> Iterator[tuple[Any, Any]]:
        """Stoker's result and the original's, for each file."""
        for place, (key, data) in enumerate(zip(self.keys, self.contents)):
            try:
                theirs = self.original([data])[0]
            except Exception as error:
                error.add_note(f"compare: the original failed on {key}")
                raise
            yield self.loader.batch(epoch, place)["image"][0], theirs

    def is_random(self) -> bool:
        return not all(
            np.array_equal(one, other, equal_nan=True)
            for first, second in zip(self.pairs(0), self.pairs(1))
            for one, other in zip(first, second)
        )

    def run(self, draws: int) -> Comparison:
        random, mismatch = self.is_random(), None
        measures: list[Any] = []
        gaps: list[tuple[float, float]] = []
        shown: list[tuple[Any, Any]] = []
        for epoch in range(draws if random else 1):
            for key, pair in zip(self.keys, self.pairs(epoch)):
                ours, theirs = pair
                fits = random or ours.shape == theirs.shape
                if not mismatch and (not fits or ours.dtype != theirs.dtype):
                    mismatch = (
                        f"{key}: Stoker gives {ours.dtype} {list(ours.shape)}, "
                        f"the original {theirs.dtype} {list(theirs.shape)}"
                    )
                ours, theirs = _in_levels(ours, self.steps), _in_levels(theirs, self.steps)
                if random:
                    measures.append([_measure(ours), _measure(theirs)])
                elif fits:
                    gap = np.abs(ours - theirs)
                    gaps.append((gap.max(), gap.mean()))
                if epoch == 0 and len(shown) < _MOST_PAIRS:
                    shown.append((theirs, ours))
        count = len(self.keys)
        table = np.reshape(measures, (-1, count, 2, len(_MEASURES)))
        batches = [self.contents[at : at + _TIMED_BATCH] for at in range(0, count, _TIMED_BATCH)]
        speeds = _speeds(
            # Iterating would work ahead, during the original's turn.
            lambda: sum(self.timed.batch(0, step) is not None for step in range(len(batches))),
            lambda: sum(self.original(files) is not None for files in batches),
            count,
        )
        return Comparison(
            pictures=count,
            random=random,
            largest_difference=round(float(np.max(gaps, 0)[0]), 3) if len(gaps) == count else None,
            mean_difference=float(np.mean(gaps, 0)[1]) if len(gaps) == count else None,
            mismatch=mismatch,
            distributions={
                name: _distribution(table[:, :, 0, place], table[:, :, 1, place], slack)
                for place, (name, slack) in enumerate(_MEASURES.items())
                if random
            },
            stoker_speed=speeds[0],
            original_speed=speeds[1],
            sheet=_sheet(shown, list(self.keys[: len(shown)])),
        )
