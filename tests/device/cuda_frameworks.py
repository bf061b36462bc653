"""Checks each installed framework with batches that it reads late, long after dropping them.

With the argument `cpu` it runs the same code without a GPU.
"""

import importlib
import os
import sys
import traceback

import numpy as np
import stoker as sk
from cuda_cases import cropped, noise
from gpu_check import NOTHING_CHECKED

# Large enough to be lent, and not copied at once.
PIPELINE = cropped(noise(), 192).normalize()
OPTIONS = {"batch_size": 4, "shuffle": True, "prefetch": 2, "last": "drop"}
EPOCHS = 12


class Missing(Exception):
    pass


def batches(**options):
    with sk.Loader(PIPELINE, **OPTIONS, **options) as loader:
        for _ in range(EPOCHS):
            yield from loader


def late_copies(source, ones, place=lambda array: array):
    """Each copy depends on a long product, which adds exactly 0."""
    kept = []
    for batch in source:
        zero = (ones @ ones)[0, 0] * 0
        kept.append((place(batch["image"]) + zero, place(batch["label"])))
    return kept


def prefetched(torch, source, ones):
    """As torch's prefetchers do, it drops a batch before its stream joins the side stream."""
    kept, side = [], torch.cuda.Stream()
    for batch in source:
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            kept += late_copies([batch], ones, lambda array: array.cuda(non_blocking=True))
        del batch
        torch.cuda.current_stream().wait_stream(side)
    return kept


def with_torch(device, side):
    torch = importlib.import_module("torch")
    if device != "cpu" and not torch.cuda.is_available():
        raise Missing("it has no CUDA")
    streams = [None] if device == "cpu" else [None, torch.cuda.Stream()]
    for stream in streams:
        for options in ({"device": device}, {"pin_memory": device != "cpu"}):
            with torch.cuda.stream(stream):
                kept = late_copies(
                    batches(framework="torch", **options),
                    torch.ones(side, side, device=device),
                    lambda array: array.to(device, non_blocking=True),
                )
                yield [[array.cpu().numpy() for array in pair] for pair in kept]
    if device != "cpu":
        for options in ({"device": device}, {"pin_memory": True}):
            ones = torch.ones(side, side, device=device)
            kept = prefetched(torch, batches(framework="torch", **options), ones)
            yield [[array.cpu().numpy() for array in pair] for pair in kept]
        assert next(batches(framework="torch", device=device))["image"].is_cuda
        assert next(batches(framework="torch", pin_memory=True))["image"].is_pinned()


def with_jax(device, side):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = importlib.import_module("jax")
    if device != "cpu" and jax.default_backend() != "gpu":
        raise Missing("it has no CUDA")
    kept = late_copies(batches(framework="jax", device=device), jax.numpy.ones((side, side)))
    yield [list(map(np.asarray, pair)) for pair in kept]


def with_cupy(device, side):
    cupy = importlib.import_module("cupy")
    if device == "cpu":
        raise Missing("it needs a GPU")
    for stream in (cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True)):
        with stream:
            ones = cupy.ones((side, side), "float32")
            kept = late_copies(batches(framework="cupy", device=device), ones)
            yield [[array.get() for array in pair] for pair in kept]


def main(device="cuda:0"):
    expected = [(batch["image"], batch["label"]) for batch in batches()]
    passed = []
    for name, check in (("torch", with_torch), ("JAX", with_jax), ("CuPy", with_cupy)):
        try:
            for found in check(device, 8 if device == "cpu" else 8192):
                np.testing.assert_equal([tuple(pair) for pair in found], expected)
        except (ImportError, Missing) as reason:
            print(f"  {name}: skipped: {reason}")
        except Exception:
            print(f"  {name}: FAILED:\n{traceback.format_exc()}")
            passed.append(False)
        else:
            print(f"  {name}: has the CPU's values")
            passed.append(True)
    return int(not all(passed)) if passed else NOTHING_CHECKED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
