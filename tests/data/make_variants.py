#!/usr/bin/env python3
"""Write variants/: small, valid files for the decoders' paths that awkward/ does not reach.

Needs Pillow and numpy. Tests compare them with what Pillow reads.
"""

import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

FOLDER = Path(__file__).parent / "variants"
WIDTH, HEIGHT = 21, 13
RANDOM = np.random.default_rng(0)


def noise(*shape, levels=256):
    return RANDOM.integers(0, levels, shape, dtype=np.uint8)


def bmp(name, bits, pixels, compression=0, height=HEIGHT, masks=(), header_bytes=40):
    header = struct.pack("<IiiHHI20x", header_bytes, WIDTH, height, 1, bits, compression)
    header = (header + struct.pack(f"<{len(masks)}I", *masks)).ljust(header_bytes, b"\0")
    header += noise(1 << bits, 4).tobytes() if bits <= 8 else b""
    offset = 14 + len(header)
    start = b"BM" + struct.pack("<III", offset + len(pixels), 0, offset)
    (FOLDER / name).write_bytes(start + header + pixels)


def bmp_rows(bits):
    return noise(HEIGHT, (WIDTH * bits + 31) // 32 * 4).tobytes()


def bmp_runs(literal_pixels, literal_bytes):
    """Each row is a run, then literal pixels with their padding, then an end of row."""
    rows = [
        bytes([WIDTH - literal_pixels, 17 * row + 1, 0, literal_pixels])
        + noise(literal_bytes).tobytes()
        + b"\0" * (literal_bytes % 2 + 2)
        for row in range(HEIGHT)
    ]
    return b"".join(rows) + b"\0\1"


def make_bmps():
    for bits in (1, 4, 8, 16, 32):
        bmp(f"bmp_{bits}_bits.bmp", bits, bmp_rows(bits))
    bmp("bmp_top_down.bmp", 24, bmp_rows(24), height=-HEIGHT)
    bmp("bmp_565.bmp", 16, bmp_rows(16), compression=3, masks=(0xF800, 0x7E0, 0x1F))
    masks = (0xFF, 0xFF00, 0xFF0000, 0xFF000000)
    bmp("bmp_alpha.bmp", 32, bmp_rows(32), compression=3, masks=masks, header_bytes=124)
    bmp("bmp_rle8.bmp", 8, bmp_runs(5, 5), compression=1)
    bmp("bmp_rle4.bmp", 4, bmp_runs(6, 3), compression=2)


def make_os2_bmp():
    header = struct.pack("<IHHHH", 12, WIDTH, HEIGHT, 1, 4) + noise(16, 3).tobytes()
    pixels, offset = bmp_rows(4), 14 + len(header)
    start = b"BM" + struct.pack("<III", offset + len(pixels), 0, offset)
    (FOLDER / "bmp_os2.bmp").write_bytes(start + header + pixels)


def make_grey_png():
    header = struct.pack(">IIB4x", WIDTH, HEIGHT, 4)
    rows = b"".join(b"\0" + row.tobytes() for row in noise(HEIGHT, (WIDTH + 1) // 2))
    file = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"):
        file += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (FOLDER / "png_grey_4_bits.png").write_bytes(file)


def make_gifs():
    # Pillow interlaces from 16 rows and columns on.
    Image.fromarray(noise(19, WIDTH, 3)).quantize(32).save(FOLDER / "gif_interlaced.gif")
    path = FOLDER / "gif_offset.gif"
    Image.fromarray(noise(HEIGHT, WIDTH, 3)).quantize(8).save(path)
    size = struct.pack("<HH", WIDTH, HEIGHT)
    file = path.read_bytes().replace(size, struct.pack("<HH", 30, 20), 1)
    path.write_bytes(file.replace(b",\0\0\0\0" + size, b",\5\0\3\0" + size))


def make_pnms():
    def write(name, header, body):
        (FOLDER / name).write_bytes(header.format(f"{WIDTH} {HEIGHT}").encode() + body)

    def text(values, separator=" "):
        return separator.join(map(str, values)).encode()

    count = WIDTH * HEIGHT
    write("pnm_1.pbm", "P1\n# a comment\n{}\n", text(noise(count, levels=2), ""))
    write("pnm_2.pgm", "P2 {} # 7 7\n9\n", text(noise(count, levels=10), "\r\n"))
    write("pnm_3.ppm", "P3\t{}\t6\n", text(noise(3 * count, levels=7)))
    write("pnm_4.pbm", "P4\n{}\n", noise(HEIGHT, (WIDTH + 7) // 8).tobytes())
    write("pnm_5.pgm", "P5\n{}\n100\n", noise(count, levels=101).tobytes())
    ten_bits = RANDOM.integers(0, 1001, 3 * count).astype(">u2")
    write("pnm_6.ppm", "P6\n{}\n1000\n", ten_bits.tobytes())


def make_with_pillow():
    rgba, other = (Image.fromarray(noise(HEIGHT, WIDTH, 4)) for _ in range(2))
    few = rgba.convert("RGB").quantize(4)
    few.save(FOLDER / "png_2_bits.png", bits=2, transparency=1)
    few.convert("RGB").save(FOLDER / "png_key.png", transparency=tuple(few.getpalette()[:3]))
    few.save(FOLDER / "gif_transparent.gif", transparency=2)
    few.save(FOLDER / "gif_animated.gif", save_all=True, append_images=[other.quantize(9)])
    rgba.convert("L").save(FOLDER / "bmp_grey.bmp")

    exif = Image.Exif()
    exif[0x112] = 1
    profile = exif.tobytes()
    text = PngImagePlugin.PngInfo()
    text.add_text("Raw profile type exif", f"\nexif\n{len(profile)}\n{profile.hex()}\n", zip=True)
    text.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="1"/>', zip=True)
    few.save(FOLDER / "png_metadata.png", pnginfo=text, exif=exif)
    rgba.save(FOLDER / "webp_metadata.webp", exif=exif, xmp=b'<x tiff:Orientation="1"/>')

    # The encoder trims a first frame's transparent border, which gives the frame an offset.
    inset = Image.new("RGBA", (WIDTH, HEIGHT))
    inset.paste(rgba.crop((0, 0, 9, 6)), (4, 2))
    inset.save(FOLDER / "webp_animated.webp", save_all=True, append_images=[other], lossless=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    make_bmps()
    make_pnms()
    make_with_pillow()
    make_os2_bmp()
    make_grey_png()
    make_gifs()
