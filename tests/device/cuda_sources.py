"""Small data sets for comparing a device with the CPU. They need only NumPy."""

from pathlib import Path

import numpy as np
import stoker as sk

DATA = Path(__file__).parent.parent / "data/awkward"
COUNT = 11


def photos(kinds=("ok/jpeg_4*", "ok/exif_6*", "ok/png_rgba*"), **options):
    return sk.read_glob([str(DATA / kind) for kind in kinds]).decode_image(**options)


def noise(channels=(3,), dtype=np.uint8, before=(), layout=None, **fields):
    """Pictures of several sizes, and a label. A further field is a function of the size."""
    random = np.random.default_rng(0)
    sizes = [(50 + 9 * number, 110 - 7 * number) for number in range(COUNT)]
    images = [random.integers(0, 256, before + size + channels).astype(dtype) for size in sizes]
    others = {name: [make(*size) for size in sizes] for name, make in fields.items()}
    return sk.read_arrays(image=images, label=np.arange(COUNT) % 4, layout=layout, **others)


def clips():
    frames = np.random.default_rng(0).integers(0, 256, (COUNT, 2, 50, 60, 3), np.uint8)
    return sk.read_arrays(image=frames, label=np.arange(COUNT) % 4, layout="FHWC")


def y4m(random, height, width, colours):
    """A raw video of four frames of noise."""
    depth = int(colours[4:]) if colours[3:4] == "p" else 8
    chroma = -(-height // (1 + ("420" in colours))) * -(-width // (2 - ("444" in colours)))
    samples = height * width + (0 if colours == "mono" else 2 * chroma)
    frames = random.integers(0, 2**depth, (4, samples)).astype("<u2" if depth > 8 else "u1")
    header = f"YUV4MPEG2 W{width} H{height} F25:1 Ip A1:1 C{colours}\n".encode()
    return np.frombuffer(header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames), "u1")


def videos(**choice):
    """The grey one goes up as RGB."""
    random, kinds = np.random.default_rng(0), ["420jpeg", "422", "444p12", "420p10", "mono"]
    files = [y4m(random, 41 + 5 * n, 70 - 3 * n, colours) for n, colours in enumerate(kinds)]
    return sk.read_arrays(data=files, label=np.arange(len(files)) % 4).decode_video(**choice)


def annotated():
    return noise(
        mask=lambda height, width: (np.arange(height * width) % 7).astype("u1").reshape(-1, width),
        boxes=lambda height, width: np.float32([[1, 2, 9, 8], [20, 10, width - 2, height - 3]]),
        box_labels=lambda height, width: np.int64([height, width]),
        caption=lambda height, width: f"{height} by {width}",
    )
