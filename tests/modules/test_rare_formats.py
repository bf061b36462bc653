"""decode_image gives TIFF, JPEG 2000 and PAM files' own pixels, and prints nothing."""

import io
import struct
import zlib

import numpy as np
import pytest
from conftest import needs_module
from module_support import decode, noise, refusal
from PIL import Image
from support.package import sk
from support.pictures import AWKWARD, TURNS, assert_same, encode, expected_rgb

pytestmark = [needs_module("tiff"), pytest.mark.usefixtures("nothing_is_printed")]
GREY, RGB, PALETTE = 1, 2, 3


def pillow(file, mode):
    return np.atleast_3d(Image.open(io.BytesIO(file)).convert(mode))


def pieces_of(values, planar, tile, rows):
    height, width, bands = values.shape
    planes = np.split(values, bands, axis=2) if planar else [values]
    if not tile:
        return [plane[top : top + rows] for plane in planes for top in range(0, height, rows)]
    return [
        np.pad(plane, [(0, tile), (0, tile), (0, 0)])[top : top + tile, left : left + tile]
        for plane in planes
        for top in range(0, height, tile)
        for left in range(0, width, tile)
    ]


def packed(piece, bits, order):
    if bits % 8 == 0:
        return piece.astype(piece.dtype.newbyteorder(order)).tobytes()
    digits = piece.reshape(len(piece), -1, 1) >> np.arange(bits)[::-1] & 1
    return np.packbits(digits.reshape(len(piece), -1), axis=1).tobytes()


def tiff(
    values, kind, *, order="<", big=False, planar=False, tile=0, bits=0, deflate=False, tags=None
):
    """The forms that Pillow cannot write, with the directory before the pixels."""
    height, width, bands = values.shape
    bits = bits or 8 * values.itemsize
    pieces = [packed(piece, bits, order) for piece in pieces_of(values, planar, tile, rows=5)]
    pieces = [zlib.compress(piece) for piece in pieces] if deflate else pieces
    start, sizes = 4096, [len(piece) for piece in pieces]
    offsets = (start + np.cumsum([0, *sizes[:-1]])).tolist()
    fields = {256: [width], 257: [height], 258: [bits] * bands, 259: [8 if deflate else 1]}
    fields |= {262: [kind], 277: [bands], 284: [1 + planar]}
    if tile:
        fields |= {322: [tile], 323: [tile], 324: offsets, 325: sizes}
    else:
        fields |= {273: offsets, 278: [5], 279: sizes}
    fields |= tags or {}
    word = "Q" if big else "I"
    room = struct.calcsize(word)
    head = b"II" if order == "<" else b"MM"
    head += struct.pack(f"{order}HHHQ", 43, 8, 0, 16) if big else struct.pack(f"{order}HI", 42, 8)
    head += struct.pack(order + ("Q" if big else "H"), len(fields))
    lists = b""
    for tag, numbers in sorted(fields.items()):
        data = struct.pack(f"{order}{len(numbers)}I", *numbers)
        if len(data) > room:
            data, lists = struct.pack(order + word, 512 + len(lists)), lists + data
        head += struct.pack(f"{order}HH{word}", tag, 4, len(numbers)) + data.ljust(room, b"\0")
    return (head.ljust(512, b"\0") + lists).ljust(start, b"\0") + b"".join(pieces)


def pam(values, largest=255):
    height, width, depth = values.shape
    kind = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][depth - 1]
    header = f"P7\n# Noise\nWIDTH {width}\nHEIGHT {height}\nDEPTH {depth}\nMAXVAL {largest}\n"
    return f"{header}TUPLTYPE {kind}\nENDHDR\n".encode() + packed(values, 8, ">")


def picture_in(mode):
    picture = Image.fromarray(noise((37, 29, 4)))
    if mode == "CMYK":
        return Image.frombytes(mode, picture.size, picture.tobytes())
    return (picture if "A" in mode else picture.convert("RGB")).convert(mode)


@pytest.mark.parametrize("name", ["tiff_lzw.tif", "tiff_grey16.tif", "tiff_rgb16.tif"])
def test_awkward_tiffs_give_their_expected_pixels(name):
    path = AWKWARD / "ok" / name
    assert_same(decode(path.read_bytes()), expected_rgb(path))


PILLOW_FILES = [
    *[("TIFF", mode, {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"]],
    *[("TIFF", "RGB", {"compression": name}) for name in ["tiff_lzw", "packbits", "jpeg"]],
    ("TIFF", "RGBA", {"compression": "tiff_adobe_deflate"}),
    ("TIFF", "YCbCr", {"compression": "jpeg"}),
    ("TIFF", "YCbCr", {"compression": "tiff_lzw"}),
    ("TIFF", "1", {"compression": "group4"}),
    ("TIFF", "L", {"save_all": True, "append_images": [Image.new("RGB", (3, 3))]}),
    *[("JPEG2000", mode, {}) for mode in ["L", "LA", "RGB", "RGBA"]],
    ("JPEG2000", "RGB", {"no_jp2": True, "irreversible": True, "quality_layers": [8]}),
    ("JPEG2000", "RGB", {"tile_size": (16, 16), "num_resolutions": 2}),
]


@pytest.mark.parametrize(("kind", "stored", "options"), PILLOW_FILES)
def test_every_mode_equals_pillows(kind, stored, options):
    file = encode(picture_in(stored), kind, **options)
    for mode, pillow_mode in {"rgb": "RGB", "gray": "L", "rgba": "RGBA"}.items():
        assert_same(decode(file, mode=mode), pillow(file, pillow_mode), mode)
    unchanged = {"1": "L", "P": "RGB", "YCbCr": "RGB"}.get(stored, stored)
    assert_same(decode(file, mode="unchanged"), pillow(file, unchanged))


def test_jpeg_2000_in_ycc_becomes_rgb():
    picture = picture_in("YCbCr")
    found = decode(encode(picture, "JPEG2000"))
    np.testing.assert_allclose(found, np.asarray(picture.convert("RGB")).astype(int), atol=1)


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"order": ">"},
        {"big": True},
        {"planar": True},
        {"tile": 16, "deflate": True},
        {"tile": 16, "planar": True, "order": ">", "big": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("bands", [1, 2, 3, 4])
def test_16_bits_are_kept_or_scaled_in_any_arrangement(bands, form):
    values = noise((21, 35, bands), np.uint16)
    file = tiff(values, RGB if bands > 2 else GREY, **form)
    assert_same(decode(file, mode="unchanged", dtype="uint16"), values)
    assert_same(decode(file, mode="unchanged"), np.rint(values / 257).astype(np.uint8))


def test_jpeg_2000_and_pam_keep_16_bits():
    values = noise((33, 34, 1), np.uint16)
    picture = Image.frombytes("I;16", (34, 33), values.astype("<u2").tobytes())
    for file in (encode(picture, "JPEG2000"), pam(values, 65535)):
        assert_same(decode(file, mode="index", dtype="uint16"), values)
        assert_same(decode(file, mode="gray"), np.rint(values / 257).astype(np.uint8))


@pytest.mark.parametrize("bits", [2, 4, 10, 12])
def test_odd_depths_are_scaled_or_given_as_stored(bits):
    values = noise((7, 9, 1), np.uint16, levels=2**bits)
    file = tiff(values, GREY, bits=bits)
    assert_same(decode(file, mode="index", dtype="uint16"), values)
    assert_same(decode(file, mode="gray"), np.rint(values / (2**bits - 1) * 255).astype(np.uint8))


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_pam_gives_its_values(depth):
    values = noise((5, 7, depth))
    assert_same(decode(pam(values), mode="unchanged"), values)


def test_index_mode_gives_a_palettes_indices():
    picture = picture_in("P")
    assert_same(decode(encode(picture, "TIFF"), mode="index")[..., 0], np.asarray(picture))
    assert "which is no index" in refusal(tiff(noise((4, 4, 3)), RGB), mode="index")


def test_white_as_zero_and_premultiplied_alpha_are_undone():
    file = tiff(noise((6, 5, 1)), 0)
    assert_same(decode(file, mode="gray"), pillow(file, "L"))
    values = noise((6, 5, 4))
    values[..., :3] = values[..., :3] * (values[..., 3:] / 255)
    file = tiff(values, RGB, tags={338: [1]})
    assert_same(decode(file, mode="rgba"), pillow(file, "RGBA"))


def test_bands_that_are_no_colours_come_only_unchanged():
    values = noise((6, 5, 4))
    infrared = tiff(values, RGB, tags={338: [0]})
    assert_same(decode(infrared, mode="unchanged"), values)
    assert_same(decode(infrared), values[..., :3])
    assert (decode(infrared, mode="rgba")[..., 3] == 255).all()
    assert_same(decode(tiff(values, GREY), mode="unchanged"), values)
    assert 'use mode "unchanged"' in refusal(tiff(values, GREY))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_comes_upright_and_crops_refer_to_that(orientation):
    values = noise((21, 35, 3))
    ycc = {"compression": "tiff_lzw", "tiffinfo": {274: orientation}}
    for file, stored in [
        (tiff(values, RGB, tags={274: [orientation]}), values),
        (
            encode(picture_in("YCbCr"), "TIFF", **ycc),
            pillow(encode(picture_in("YCbCr"), "TIFF", compression="tiff_lzw"), "RGB"),
        ),
    ]:
        upright = TURNS[orientation](stored)
        assert_same(decode(file), upright)
        assert_same(decode(file, orient=False), stored)
        crop = sk.Pipeline().decode_image().crop(top=2, left=5, height=9, width=4)
        assert_same(crop.apply(data=file)["image"], upright[2:11, 5:9])


def small_files():
    values = noise((12, 17, 3))
    return {
        "TIFF": tiff(values, RGB),
        "tiled TIFF": tiff(values, RGB, tile=16, deflate=True),
        "Pillow's TIFF": encode(picture_in("P"), "TIFF", compression="tiff_lzw"),
        "JP2": encode(values, "JPEG2000"),
        "codestream": encode(values, "JPEG2000", no_jp2=True),
        "PAM": pam(values),
    }


@pytest.mark.parametrize("name", small_files())
def test_a_crop_is_that_part_of_the_whole(name):
    file = small_files()[name]
    crop = sk.Pipeline().decode_image().crop(top=2, left=5, height=9, width=4)
    assert_same(crop.apply(data=file)["image"], decode(file)[2:11, 5:9])


@pytest.mark.parametrize("name", small_files())
def test_the_pixel_limit_holds(name):
    file = small_files()[name]
    height, width, _ = decode(file).shape
    assert decode(file, max_pixels=height * width).shape == (height, width, 3)
    assert f"gives {width}x{height}" in refusal(file, max_pixels=height * width - 1)


def test_a_huge_claim_is_refused_from_the_header():
    values, limit = noise((4, 4, 3)), "60000x60000, and max_pixels is 1073741824"
    assert limit in refusal(
        tiff(values, RGB, deflate=True, tags={256: [60000], 257: [60000], 278: [60000]})
    )
    stream = encode(values, "JPEG2000", no_jp2=True)
    assert limit in refusal(stream[:8] + struct.pack(">II", 60000, 60000) + stream[16:])
    huge_tiles = tiff(values, RGB, tile=16, deflate=True, tags={322: [65536], 323: [65536]})
    assert "tiles have 65536x65536 pixels" in refusal(huge_tiles)
    wide_tiles = {257: [4096], 322: [1 << 24], 323: [16]}
    assert "lie mostly outside" in refusal(
        tiff(values, RGB, tile=16, deflate=True, tags=wide_tiles)
    )


@pytest.mark.parametrize("name", small_files())
def test_a_cut_file_says_so(name):
    file = small_files()[name]
    for length in [12, 20, len(file) // 2, len(file) * 29 // 30]:
        assert "(the file is truncated)" in refusal(file[:length]), length


def test_corrupt_pixels_and_unsupported_values_are_named():
    file = tiff(noise((12, 17, 3)), RGB, deflate=True)
    assert "damaged TIFF: " in refusal(file[:4096] + bytes(8) + file[4104:])
    assert "32-bit floating-point" in refusal(encode(noise((3, 3), np.float32), "TIFF"))


@pytest.mark.parametrize("name", small_files())
def test_random_damage_costs_only_the_sample(name):
    file, random = small_files()[name], np.random.default_rng(1)
    steps, refused = sk.Pipeline().decode_image(max_pixels=100_000), 0
    used = np.flatnonzero(np.convolve(np.frombuffer(file, np.uint8) > 0, np.ones(7), "same"))
    for _ in range(300):
        damaged = np.frombuffer(file, np.uint8).copy()
        damaged[random.choice(np.r_[used[:150], used[-150:]], 2)] = random.integers(0, 256, 2)
        try:
            assert steps.apply(data=damaged.tobytes())["image"].shape[2] == 3
        except sk.SampleError:
            refused += 1
    assert refused > 0
