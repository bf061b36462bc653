"""Writes picture files, and says what Pillow and Stoker make of them."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

DATA = Path(__file__).parent.parent / "data"
AWKWARD = DATA / "awkward"
GOOD = [path for path in sorted((AWKWARD / "ok").iterdir()) if path.suffix != ".tif"]
# Pillow clips 16 bits and refuses a JPEG without its end marker, so it cannot judge those files.
LIKE_PILLOW = [path for path in GOOD if "16" not in path.name and "no_end" not in path.name]
LIKE_PILLOW += sorted((DATA / "variants").iterdir())
# What brings a picture upright, by EXIF orientation.
TURNS = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: lambda pixels: np.rot90(pixels, -1),
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: np.rot90,
}


def noise(*shape, levels=256, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, levels, shape).astype(dtype)


def encode(picture, kind, **options):
    file = io.BytesIO()
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(file, kind, **options)
    return file.getvalue()


def pillow(file, mode=None):
    picture = Image.open(io.BytesIO(file))
    return np.atleast_3d(ImageOps.exif_transpose(picture).convert(mode or picture.mode))


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_16(values):
    """Pillow cannot write 16-bit colour."""
    height, width, channels = values.shape
    header = struct.pack(">IIBB3x", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    chunks = png_chunk(b"IHDR", header) + png_chunk(b"IDAT", rows) + png_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def exif(orientation):
    tags = Image.Exif()
    tags[0x112] = orientation
    return tags.tobytes()


def jpeg_with_xmp(jpeg, text):
    segment = b"http://ns.adobe.com/xap/1.0/\0" + text.encode()
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(segment) + 2) + segment + jpeg[2:]


def steps_for(stoker, files, **parameters):
    """Every file is named .jpg, so all of these tests also tell formats by content."""
    folder = stoker.folder / f"images-{next(stoker.numbers)}"
    folder.mkdir()
    for number, file in enumerate(files):
        (folder / f"{number:04}.jpg").write_bytes(file)
    return [{"op": "read_folder", "root": folder}, {"op": "decode_image", **parameters}]


def decode(stoker, files, **parameters):
    images = stoker.rows(steps_for(stoker, files, **parameters), "image")
    assert len(images) == len(files)
    return images


def refusal(stoker, file, **parameters):
    pipeline = stoker.pipeline(steps_for(stoker, [file], **parameters))
    message = stoker("run", pipeline, "--output", stoker.folder / "refused", code=1).stderr
    assert "decode_image" in message
    assert "0000.jpg" in message
    return message


def assert_same(actual, expected, name=""):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    np.testing.assert_array_equal(actual, expected, err_msg=str(name))


def expected_rgb(path):
    return np.asarray(Image.open(AWKWARD / "expected" / f"{path.name}.png").convert("RGB"))
