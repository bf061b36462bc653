"""AVIF, HEIC and JPEG XL give the pixels that their own tools do, upright."""

import shutil
import subprocess

import numpy as np
import pytest
from conftest import needs_module
from module_support import decode, noise, refusal
from PIL import Image, ImageCms
from support.package import sk
from support.pictures import DATA, TURNS, assert_same, encode, exif, png_16

heif, jxl = needs_module("heif"), needs_module("jxl")
AVIF = "avifenc --speed 10 --jobs 1"
# Smooth, but of strong colours and no symmetry, and of odd sides.
PICTURE = np.asarray(Image.fromarray(noise((5, 7, 3))).resize((75, 67), Image.BICUBIC))


@pytest.fixture
def convert(tmp_path):
    def run(command, source, ending, given="png"):
        if not shutil.which(command.split()[0]):
            pytest.skip(f"{command.split()[0]} is not installed")
        paths = tmp_path / f"in.{given}", tmp_path / f"out.{ending}"
        paths[0].write_bytes(source if isinstance(source, bytes) else encode(source, "PNG"))
        between = ["-o"] if command.startswith("heif-enc") else []
        subprocess.run(
            [*command.split(), paths[0], *between, paths[1]], check=True, capture_output=True
        )
        return paths[1].read_bytes()

    return run


def assert_near(found, expected, most, mean=None):
    errors = np.abs(found.astype(int) - np.atleast_3d(expected))
    assert found.shape == np.atleast_3d(expected).shape
    assert errors.max() <= most
    assert errors.mean() <= (mean or most)


def ramp(name):
    return pytest.param(
        (DATA / "modern" / name).read_bytes(), id=name, marks=jxl if "jxl" in name else heif
    )


EACH_FORMAT = pytest.mark.parametrize(
    "file", [ramp(f"ramp.{end}") for end in ("avif", "heic", "jxl")]
)


@heif
@pytest.mark.parametrize(
    "options",
    [
        "--lossless",
        "--yuv 444 --cicp 1/13/1 --range limited",
        "--yuv 422 --cicp 1/13/6 --depth 10",
        "--yuv 420 --cicp 1/13/6",
        "--yuv 420 --cicp 1/13/9 --range limited --depth 12",
        "--yuv 444 --cicp 1/13/8",
    ],
)
def test_avif_equals_libavifs(convert, options, nothing_is_printed):
    file = convert(f"{AVIF} {options}", PICTURE, "avif")
    expected = decode(convert("avifdec", file, "png", "avif"))
    assert_near(decode(file), expected, most=0 if options == "--lossless" else 1)
    assert_near(decode(file), PICTURE, most=60, mean=8)
    crop = sk.Pipeline().decode_image().crop(top=3, left=5, height=64, width=70)
    assert_same(crop.apply(data=file)["image"], decode(file)[3:, 5:])


@heif
@pytest.mark.parametrize("levels", ["full", "limited"])
def test_a_grey_avif_has_one_channel_of_the_whole_range(convert, levels):
    file = convert(f"{AVIF} --min 0 --max 0 --yuv 400 --range {levels}", PICTURE[..., 0], "avif")
    assert_near(decode(file, mode="unchanged"), PICTURE[..., 0], most=2, mean=0.6)


@heif
def test_a_grid_of_tiles_is_one_picture(convert):
    large = np.asarray(Image.fromarray(PICTURE).resize((128, 192)))
    file = convert(f"{AVIF} --grid 2x3 --min 0 --max 0 --yuv 444 --cicp 1/13/1", large, "avif")
    assert_near(decode(file), large, most=3, mean=1)


@heif
@pytest.mark.parametrize("mirror", [None, 0, 1])
@pytest.mark.parametrize("quarters", range(4))
def test_heif_is_cropped_then_turned_then_mirrored(convert, quarters, mirror):
    options = f"--lossless --crop 4,6,30,20 --irot {quarters}"
    options += "" if mirror is None else f" --imir {mirror}"
    file = convert(f"{AVIF} {options}", PICTURE, "avif")
    upright = np.rot90(PICTURE[6:26, 4:34], quarters)
    assert_same(decode(file), upright if mirror is None else np.flip(upright, mirror))
    assert_same(decode(file, orient=False), PICTURE[6:26, 4:34])


@heif
def test_heic_has_its_size_its_colours_and_its_alpha(convert):
    assert_near(decode(convert("heif-enc -q 100", PICTURE, "heic")), PICTURE, most=24, mean=4)
    assert_near(
        decode(convert("heif-enc -L", PICTURE[..., 0], "heic"), mode="gray"),
        PICTURE[..., 0],
        most=0,
    )
    deep = png_16(PICTURE * np.uint16(257))
    assert_near(decode(convert("heif-enc -L -b 10 -p chroma=444", deep, "heic")), PICTURE, most=2)
    pixels = np.dstack([PICTURE, PICTURE[::-1, :, 0]])
    for matrix in (1, 6):
        command = f"heif-enc -L -p chroma=444 --matrix_coefficients {matrix} --thumb 64"
        assert_near(
            decode(convert(command, pixels, "heic"), mode="unchanged"), pixels, most=3, mean=1
        )


@heif
def test_premultiplied_alpha_is_undone(convert):
    pixels = np.dstack([PICTURE, PICTURE[::-1, :, 0] // 2 + 128])
    file = convert(f"{AVIF} --lossless --premultiply", pixels, "avif")
    assert_near(decode(file, mode="rgba"), pixels, most=2)


def pq(nits):
    power = (np.asarray(nits) / 10000) ** (2610 / 16384)
    return ((107 / 128 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


@pytest.mark.parametrize("kind", [pytest.param("avif", marks=heif), pytest.param("jxl", marks=jxl)])
def test_hdr_is_tone_mapped_unless_it_is_to_be_unchanged(convert, kind):
    """Up to half of the reference white of 203 cd/m2, light is kept, with a gamma of 2.4."""
    nits = np.broadcast_to(np.linspace(2, 100, 64)[:, None], (64, 64, 3))
    signal = np.rint(pq(nits) * 65535).astype(np.uint16)
    if kind == "avif":
        file = convert(f"{AVIF} --min 0 --max 0 --depth 12 --cicp 9/16/9", png_16(signal), kind)
    else:
        ppm = b"P6 64 64 65535\n" + signal.astype(">u2").tobytes()
        file = convert("cjxl -d 0 -e 1 -x color_space=RGB_D65_202_Rel_PeQ", ppm, kind, "ppm")
    expected = np.rint(255 * (nits / 203) ** (1 / 2.4))
    assert_near(decode(file), expected, most=1)
    assert_near(decode(file, mode="rgba"), np.dstack([expected, np.full((64, 64), 255)]), most=1)
    assert_near(decode(file, mode="unchanged", dtype="uint16"), signal, most=32)


@jxl
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_lossless_jpeg_xl_gives_its_values(convert, channels, dtype):
    values = noise((21, 35, channels), dtype)
    if channels % 2 == 0:
        # Some versions of cjxl keep 8 bits of any alpha.
        values[..., -1] = noise((21, 35)).astype(dtype) * (np.iinfo(dtype).max // 255)
    source = png_16(values) if dtype is np.uint16 else values.squeeze()
    file = convert("cjxl -d 0 -e 1", source, "jxl")
    assert_same(decode(file, mode="unchanged", dtype=dtype.__name__), values)


@jxl
def test_jpeg_xl_of_10_bits_or_floats_comes_as_stored(convert):
    values = noise((9, 7, 1), np.uint16, levels=1024)
    file = convert(
        "cjxl -d 0 -e 1 --override_bitdepth=10", png_16(np.rint(values / 1023 * 65535)), "jxl"
    )
    assert_same(decode(file, mode="index", dtype="uint16"), values)
    floats = noise((9, 7, 3), np.float32)
    file = convert(
        "cjxl -d 0 -e 1", b"PF\n7 9\n-1.0\n" + floats[::-1].astype("<f4").tobytes(), "jxl", "pfm"
    )
    assert_same(decode(file, dtype="float32"), floats)
    assert 'use dtype "float32"' in refusal(file)


@jxl
def test_lossy_jpeg_xl_is_in_srgb_with_or_without_a_profile(convert):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # Curves a little apart from one another have no name, so the encoder must keep the profile.
    at = profile.index(b"para") + 14
    odd = profile[:at] + bytes([profile[at] ^ 8]) + profile[at + 1 :]
    for source in (PICTURE, encode(PICTURE, "PNG", icc_profile=odd)):
        assert_near(decode(convert("cjxl -d 0.3 -e 3", source, "jxl")), PICTURE, most=40, mean=2.5)


@jxl
@pytest.mark.parametrize("orientation", [1, 3, 5, 6])
def test_a_repacked_jpeg_comes_upright(convert, orientation):
    jpeg = encode(PICTURE, "JPEG", subsampling=0, exif=exif(orientation))
    file = convert("cjxl --lossless_jpeg=1", jpeg, "jxl", "jpg")
    stored = decode(jpeg, orient=False)
    assert_near(decode(file), TURNS[orientation](stored), most=12, mean=1.5)
    assert_near(decode(file, orient=False), stored, most=12, mean=1.5)


@EACH_FORMAT
def test_the_pixel_limit_holds_and_a_cut_file_says_so(file):
    assert_near(
        decode(file, mode="gray", max_pixels=4096), np.arange(4096).reshape(64, 64) // 16, most=1
    )
    assert "header gives 64x64" in refusal(file, max_pixels=4095)
    for length in range(12, len(file) - 1, 7):
        assert "(the file is truncated)" in refusal(file[:length]), length


@EACH_FORMAT
def test_random_damage_costs_only_the_sample(file):
    steps, random, refused = (
        sk.Pipeline().decode_image(max_pixels=100_000),
        np.random.default_rng(1),
        0,
    )
    for _ in range(300):
        damaged = np.frombuffer(file, np.uint8).copy()
        damaged[random.integers(0, len(file), 2)] = random.integers(0, 256, 2)
        try:
            assert steps.apply(data=damaged.tobytes())["image"].shape[2] == 3
        except sk.SampleError:
            refused += 1
    assert refused > 0
