"""Times imagenet-train in Pillow-SIMD or Variopinta on one thread, as `stoker bench --json` would.

They have a Python of their own, since Pillow-SIMD takes Pillow's place. Neither is a loader, so
neither is charged for workers, nor Variopinta for a batch or for putting channels first.
"""

import argparse
import itertools
import json
import math
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from peers import MEAN, SIDE, STD

WARM_UP_SAMPLES, BATCH_SIZE = 16, 64

# Opens a file for the cache, and makes a sample from a path or from what was opened.
Peer = tuple[Callable[[Path], Any], Callable[[Any], np.ndarray]]


def random_box(width: int, height: int) -> tuple[int, int, int, int]:
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        aspect = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        across, down = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < across <= width and 0 < down <= height:
            break
    else:
        across, down = min(width, round(height * 4 / 3)), min(height, round(width * 4 / 3))
    left, top = random.randint(0, width - across), random.randint(0, height - down)
    return left, top, left + across, top + down


def pillow_simd(cached: bool) -> Peer:
    from PIL import Image, __version__

    assert ".post" in __version__, f"Pillow {__version__} is not Pillow-SIMD"
    scale = (1 / 255 / np.array(STD, np.float32)).reshape(3, 1, 1)
    offset = (-np.array(MEAN, np.float32) / np.array(STD, np.float32)).reshape(3, 1, 1)
    rows = itertools.cycle(np.ones((BATCH_SIZE, 3, SIDE, SIDE), np.float32))

    def decode(path: Path) -> Image.Image:
        picture = Image.open(path)
        picture.load()
        return picture if picture.mode == "RGB" else picture.convert("RGB")

    def sample(source: Any) -> np.ndarray:
        picture = source if cached else decode(source)
        box = random_box(*picture.size)
        picture = picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box=box)
        if random.random() < 0.5:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        row = next(rows)
        row[:] = np.asarray(picture).transpose(2, 0, 1)
        row *= scale
        row += offset
        return row

    return decode, sample


def variopinta(cached: bool) -> Peer:
    import variopinta as vp

    steps = [
        vp.RandomResizedCrop(SIDE, SIDE, antialias=True),
        vp.HorizontalFlip(p=0.5),
        vp.Normalize(mean=MEAN, std=STD),
    ]
    if cached:
        return vp.read_image, vp.Pipeline(steps, seed=0).compile()
    image = vp.Image(vp.Path(), name="image", decode_mode="rgb")
    pipeline = vp.Pipeline(steps, seed=0, targets=image).compile()
    return vp.read_image, lambda path: pipeline(image=image.bind(path)).image.array


PEERS = {"Pillow-SIMD": pillow_simd, "Variopinta": variopinta}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--cached", action="store_true", help="decode every file beforehand")
    options = parser.parse_args()

    decode, sample = PEERS[options.peer](options.cached)
    random.seed(0)
    paths = sorted(options.folder.glob("*/*"))
    random.shuffle(paths)
    sources = itertools.cycle([decode(path) for path in paths] if options.cached else paths)
    for _ in range(WARM_UP_SAMPLES):
        made = sample(next(sources))
        assert (made.dtype, made.size) == (np.float32, 3 * SIDE * SIDE), (made.dtype, made.shape)

    samples, started = 0, time.process_time()
    while (seconds := time.process_time() - started) < options.seconds:
        for source in itertools.islice(sources, 8):
            sample(source)
            samples += 1
    print(json.dumps({"samples": samples, "cpu_seconds": seconds}))


if __name__ == "__main__":
    main()
