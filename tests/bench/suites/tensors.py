"""Times the steps on tensors, batches and volumes against NumPy and PyTorch, on one thread.

The data is generated. A figure is the CPU time of the step alone, with that of making its result.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import measure

ROWS, WARM_UP_EPOCHS = 2, 6
Case = tuple[str, Any, Any, str, Callable[[], Any]]


def cases() -> Iterator[Case]:
    import numpy as np
    import stoker as sk
    import torch

    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    steps = sk.Pipeline()

    def of(layout: str, **fields: Any) -> Any:
        rows = {name: np.stack([one] * ROWS) for name, one in fields.items()}
        return sk.read_arrays(**rows, layout={"image": layout})

    def numpy(name: str, source: Any, step: Any, function: Callable[[], Any]) -> Case:
        return name, source, step, "NumPy", function

    byte = random.integers(0, 256, (224, 224, 3), np.uint8)
    real, mask = byte.astype(np.float32), byte[..., 0] % 20
    mixer = random.random((3, 3), np.float32)
    bytes_, reals = of("HWC", image=byte, mask=mask), of("HWC", image=real, other=real)
    yield numpy(
        "transpose HWC to CHW, uint8",
        bytes_,
        steps.transpose(layout="CHW"),
        lambda: byte.transpose(2, 0, 1).copy(),
    )
    yield numpy(
        "transpose H and W, float32",
        reals,
        steps.transpose(layout="WHC"),
        lambda: real.transpose(1, 0, 2).copy(),
    )
    yield numpy("take channels 2, 1, 0", bytes_, steps.take([2, 1, 0], -1), byte[..., ::-1].copy)
    yield numpy(
        "concatenate channels",
        reals,
        steps.concatenate(["image", "other"], axis=-1),
        lambda: np.concatenate([real, real], -1),
    )
    yield numpy(
        "one_hot of a mask, 20 classes",
        bytes_,
        steps.one_hot(20, input="mask"),
        lambda: np.eye(20, dtype=np.float32).take(mask, 0),
    )
    yield numpy(
        "reduce: mean of each channel",
        bytes_,
        steps.reduce("mean", (0, 1)),
        lambda: np.einsum("ijk->k", byte, dtype=np.float32) / mask.size,
    )
    yield numpy("reduce: max, float32", reals, steps.reduce("max"), real.max)
    yield numpy(
        "reduce: sum over channels",
        reals,
        steps.reduce("sum", -1),
        lambda: np.einsum("ijk->ij", real),
    )
    yield numpy(
        "standardize", reals, steps.standardize(), lambda: (real - real.mean()) / real.std()
    )
    yield numpy(
        "compute a * 0.3 + b * 0.7",
        reals,
        steps.compute("image * 0.3 + other * 0.7"),
        lambda: real * 0.3 + real * 0.7,
    )
    yield numpy(
        "compute where(mask > 3, image, 0)",
        bytes_,
        steps.compute("where(mask > 3, image, 0)"),
        lambda: np.where(mask[..., None] > 3, byte, 0),
    )
    yield numpy(
        "linear_transform of colours",
        bytes_,
        steps.linear_transform(mixer, axis=-1),
        lambda: byte.reshape(-1, 3).astype(np.float32) @ mixer,
    )

    scan = random.random((1, 96, 128, 128), np.float32)
    labels = np.zeros(scan.shape[1:], np.uint8)
    labels[30:60, 40:90, 50:80] = 1
    scans, both = of("CDHW", image=scan), of("CDHW", image=scan, mask=labels)

    def crop_on_foreground() -> Any:
        places = np.flatnonzero(labels.view(bool))
        centre = np.unravel_index(random.choice(places), labels.shape)
        block = tuple(slice(max(at - 32, 0), max(at - 32, 0) + 64) for at in centre)
        return scan[0][block].copy(), labels[block].copy()

    yield numpy(
        "flip_volume",
        scans,
        steps.flip_volume(depth=1, vertical=1, horizontal=1),
        lambda: np.flip(scan).copy(),
    )
    yield numpy(
        "foreground_crop_volume",
        both,
        steps.foreground_crop_volume(64, foreground=1),
        crop_on_foreground,
    )
    for size in (64, 160):

        def interpolate(size: int = size) -> Any:
            return torch.nn.functional.interpolate(
                torch.from_numpy(scan)[None], size, mode="trilinear"
            )

        yield f"resize_volume to {size}", scans, steps.resize_volume(size), "PyTorch", interpolate


def time_step(source: Any, step: Any, seconds: float) -> float:
    import stoker as sk

    with sk.Loader(source.then(step), ROWS, threads=1, prefetch=1) as loader:
        for _ in range(WARM_UP_EPOCHS):
            list(loader)
        before, end = loader.profile()["stages"][-1], time.monotonic() + seconds
        while time.monotonic() < end:
            list(loader)
        after = loader.profile()["stages"][-1]
    return float(
        (after["cpu_seconds"] - before["cpu_seconds"]) / (after["samples"] - before["samples"])
    )


def time_function(function: Callable[[], Any], seconds: float) -> float:
    function()
    end, started, calls = time.monotonic() + seconds, time.thread_time(), 0
    while time.monotonic() < end:
        function()
        calls += 1
    return (time.thread_time() - started) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    table = []
    for name, source, step, peer, function in cases():
        measure.show_status(name)
        rounds = [
            (time_step(source, step, options.seconds), time_function(function, options.seconds))
            for _ in range(options.rounds)
        ]
        ours, theirs = map(statistics.median, zip(*rounds))
        table.append(
            [name, f"{ours * 1e3:.3f}", peer, f"{theirs * 1e3:.3f}", f"{theirs / ours:.1f}x"]
        )
    measure.show_status("")
    title = "A 224x224x3 picture or a 96x128x128 volume, in ms of CPU time"
    measure.print_table(title, ["step", "Stoker", "peer", "peer's", "speed-up"], table)


if __name__ == "__main__":
    main()
