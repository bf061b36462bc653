"""TIFFs of several pages, many bands, floats and Lab, as tifffile and Pillow write them."""

import io
import struct

import numpy as np
import pytest
from conftest import needs_module
from module_support import decode, noise, refusal
from PIL import Image, ImageCms
from support.package import sk
from support.pictures import TURNS, assert_same, encode

tifffile = pytest.importorskip("tifffile")
pytestmark = [needs_module("tiff"), pytest.mark.usefixtures("nothing_is_printed")]
BANDS = {"photometric": "minisblack", "planarconfig": "contig"}
EXACT = 0x100  # Little CMS is not to interpolate in a table.


def written(*pages):
    """Each page is its values and tifffile's options."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for values, options in pages:
            writer.write(values, **{"metadata": None, **options})
    return file.getvalue()


def tiff(values, **options):
    return written((values, options))


def test_pages_are_channels_or_one_is_chosen():
    pages = noise((4, 6, 9), np.uint16)
    file = written(*[(page, {"compression": "zlib"}) for page in pages])
    assert_same(decode(file, mode="unchanged", dtype="uint16"), pages.transpose(1, 2, 0))
    assert_same(decode(file, mode="index", dtype="uint16", page=2)[..., 0], pages[2])
    crop = (
        sk.Pipeline()
        .decode_image(mode="unchanged", dtype="uint16")
        .crop(top=1, left=4, height=2, width=3)
    )
    assert_same(crop.apply(data=file)["image"], pages.transpose(1, 2, 0)[1:3, 4:7])
    for mode in ["rgb", "gray", "rgba", "index"]:
        assert "has 4 pages; choose one with page" in refusal(file, mode=mode, dtype="uint16")
    assert "no page 4: its pages are 0 to 3" in refusal(file, page=4)
    assert "every four count as a pixel" in refusal(
        written(*[(pages[0], {})] * 5), mode="unchanged", max_pixels=6 * 9
    )


def test_pages_with_palettes_are_stacked_as_colours():
    pages = [Image.fromarray(noise((6, 9, 3)) >> shift).convert("P") for shift in (0, 1)]
    file = encode(pages[0], "TIFF", save_all=True, append_images=pages[1:])
    assert_same(decode(file, mode="unchanged"), np.dstack([page.convert("RGB") for page in pages]))


def test_scans_of_nearly_one_size_are_pages():
    first, second = noise((40, 30)), noise((39, 28))
    file = written((first, {}), (second, {}))
    assert "has 2 pages" in refusal(file)
    assert "differ in size or kind" in refusal(file, mode="unchanged")
    assert_same(decode(file, mode="gray", page=1)[..., 0], second)


def test_thumbnails_levels_and_masks_are_no_pages():
    full = noise((33, 47, 3))
    half, nearly, marked = full[::2, ::2], full[1:, 1:], {"subfiletype": 1}
    mask = (np.ones((33, 47), bool), {"subfiletype": 4, "photometric": "mask"})
    for pages in [
        [(full, {}), (half, {}), (half[::2, ::2], {})],
        [(full, {}), (nearly, marked), mask],
        [(nearly, marked), (full, {})],
        [(half, {}), (full, {})],
        [(full, {"subifds": 1}), (half, marked)],
        [(half, {"subifds": 1, **marked}), (full, {})],
        [(full, marked)],
    ]:
        assert_same(decode(written(*pages)), full)
    two = written((full, {}), (half, marked), (255 - full, {}), (half, marked))
    assert_same(decode(two, page=1), 255 - full)


def test_a_stack_that_lacks_pages_says_so():
    page = noise((30, 30))
    file = written((page, {}), (page, {}))
    cut = file[: tifffile.TiffFile(io.BytesIO(file)).pages[1].offset + 20]
    assert "ends after 1 of its pictures (the file is truncated)" in refusal(cut)
    assert_same(decode(cut, mode="gray", page=0)[..., 0], page)


def test_a_damaged_directory_does_not_end_a_stack():
    file = bytearray(written(*[(noise((30, 30)), {})] * 4))
    third = tifffile.TiffFile(io.BytesIO(file)).pages[2].offset
    file[third : third + 2] = bytes(2)  # Its count of tags.
    assert "what follows its first 2 pages" in refusal(bytes(file), mode="unchanged")


def test_an_imagej_stack_with_one_directory_is_not_cut_to_its_first_page():
    file = io.BytesIO()
    tifffile.imwrite(file, noise((5, 8, 8)), imagej=True, truncate=True)
    assert "ImageJ stack of 5 pages" in refusal(file.getvalue(), mode="unchanged")


def test_other_formats_have_one_page():
    file = encode(noise((3, 3, 3)), "PNG")
    assert_same(decode(file, page=0), noise((3, 3, 3)))
    assert "there is no page 1" in refusal(file, page=1)


@pytest.mark.parametrize("form", [{}, {"tile": (16, 16)}, {"planarconfig": "separate"}], ids=str)
@pytest.mark.parametrize("count", [5, 13, 200])
def test_all_bands_come_in_mode_unchanged(count, form):
    values = noise((19, 21, count), np.uint16)
    stored = values.transpose(2, 0, 1) if "planarconfig" in form else values
    file = tiff(stored, **BANDS | form)
    assert_same(decode(file, mode="unchanged", dtype="uint16"), values)
    assert_same(decode(file, mode="unchanged"), np.rint(values / 257).astype(np.uint8))
    assert_same(decode(file, mode="unchanged", dtype="float32"), values / np.float32(65535))
    assert f"{count} bands are not colours" in refusal(file)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u4", "u8"])
def test_floats_and_wide_or_signed_values_come_as_stored(dtype, order):
    values = (noise((18, 7, 6), np.float64) * 30).clip(0 if "u" in dtype else -99).astype(dtype)
    if "f" in dtype:
        values[0, :4, 0] = np.nan, np.inf, -np.inf, 1e-7
    file = io.BytesIO()
    tifffile.imwrite(file, values, byteorder=order, compression="zlib", rowsperstrip=5, **BANDS)
    found = decode(file.getvalue(), mode="unchanged", dtype="float32")
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found, values.astype(np.float32))
    assert 'use dtype "float32"' in refusal(file.getvalue(), mode="unchanged")


def test_floats_take_every_mode_turn_and_resize():
    values = noise((12, 10, 3), np.float32)
    file = tiff(values, photometric="rgb", extratags=[(274, "H", 1, 6)])
    upright = TURNS[6](values)
    assert_same(decode(file, dtype="float32"), upright)
    assert_same(decode(file, dtype="float32", mode="rgba")[..., 3], np.ones((10, 12), np.float32))
    grey = decode(file, dtype="float32", mode="gray")[..., 0]
    np.testing.assert_allclose(grey, upright @ [0.299, 0.587, 0.114], atol=1e-6)
    depth = tiff(values[..., 0])
    assert_same(decode(depth, dtype="float32"), values[..., [0, 0, 0]])
    steps = sk.Pipeline().decode_image(mode="gray", dtype="float32").resize(size=[6, 4])
    expected = Image.fromarray(values[..., 0].copy()).resize((4, 6), Image.BILINEAR)
    np.testing.assert_allclose(steps.apply(data=depth)["image"][..., 0], expected, atol=1e-5)


def test_a_mask_of_wide_values_keeps_them_or_is_refused():
    ids = np.int32([[0, 3, 200], [-1, 70_000, 2**24 + 1]])
    assert_same(decode(tiff(ids), mode="index", dtype="int32")[..., 0], ids)
    flipped = sk.Pipeline().decode_image(mode="index", dtype="int32").flip(p=1)
    assert_same(flipped.apply(data=tiff(ids))["image"][..., 0], ids[:, ::-1])
    for small in (ids[:1], ids[:1].astype(np.float32)):
        assert_same(decode(tiff(small), mode="index")[..., 0], ids[:1].astype(np.uint8))
    assert 'value -1, which dtype "uint8" cannot hold' in refusal(tiff(ids), mode="index")
    assert "value 16777217" in refusal(tiff(ids), mode="index", dtype="float32")
    assert "value 0.5" in refusal(tiff(np.float32([[0.5]])), mode="index")


def test_lab_has_the_colours_that_little_cms_gives():
    srgb, lab = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    picture = ImageCms.profileToProfile(
        Image.fromarray(noise((20, 30, 3)) // 2 + 80), srgb, lab, outputMode="LAB"
    )
    expected = np.asarray(
        ImageCms.profileToProfile(picture, lab, srgb, outputMode="RGB", flags=EXACT), int
    )
    file = encode(picture, "TIFF")
    signed = tifffile.imread(io.BytesIO(file)).astype(np.uint16)
    deep = signed * np.uint16([257, 256, 256])
    offset = (signed ^ [0, 128, 128]).astype(np.uint8)
    for each in (file, relabelled(deep, 8), relabelled(offset, 9)):
        np.testing.assert_allclose(decode(each), expected, atol=2)


def relabelled(values, photometric):
    entry = struct.Struct("<HHIH").pack
    file = tiff(values, photometric="rgb")
    return file.replace(entry(262, 3, 1, 2), entry(262, 3, 1, photometric))


def test_colours_that_cannot_be_given_are_named():
    assert "camera's raw data" in refusal(relabelled(noise((4, 4, 3)), 34892))
    assert "complex values" in refusal(tiff(np.ones((2, 2), np.complex64)))
    jp2 = encode(noise((8, 8, 3)), "JPEG2000")
    lab = jp2.replace(b"colr\1\0\0\0\0\0\x10", b"colr\1\0\0\0\0\0\x0e")
    assert "JPEG 2000 in CIELab is not supported" in refusal(lab)


@pytest.mark.parametrize(("mode", "compression"), [("1", "group4"), ("RGB", "jpeg")])
def test_pixels_that_a_codec_would_make_up_are_an_error(mode, compression):
    file = encode(
        Image.fromarray(noise((64, 64, 3))).convert(mode), "TIFF", compression=compression
    )
    (size,) = Image.open(io.BytesIO(file)).tag_v2[279]
    entry = struct.Struct("<HHII").pack
    assert "damaged TIFF" in refusal(
        file.replace(entry(279, 4, 1, size), entry(279, 4, 1, size // 2))
    )


def test_dicom_is_named_unless_it_is_a_sound_tiff_too():
    rest = b"DICM" + bytes(200)
    for preamble in (b"", b"II*\0" + struct.pack("<I", 40000)):
        assert "the DICOM format is not supported" in refusal(preamble.ljust(128, b"\0") + rest)
    pixels = np.zeros((20, 20, 1), np.uint8)
    start = len(encode(pixels[..., 0], "TIFF")) - pixels.size
    pixels.flat[128 - start : 132 - start] = list(b"DICM")
    both = encode(pixels[..., 0], "TIFF")
    assert both[128:132] == b"DICM"
    assert_same(decode(both, mode="gray"), pixels)
