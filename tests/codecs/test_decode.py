"""decode_image gives Pillow's pixels, and says what is wrong with a bad file."""

import io
import json

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from support.pictures import (
    AWKWARD,
    GOOD,
    LIKE_PILLOW,
    TURNS,
    assert_same,
    decode,
    encode,
    exif,
    expected_rgb,
    jpeg_with_xmp,
    noise,
    pillow,
    png_16,
    png_chunk,
    refusal,
    steps_for,
)


def test_awkward_files_give_their_expected_pixels(stoker):
    for path, image in zip(GOOD, decode(stoker, [path.read_bytes() for path in GOOD])):
        assert_same(image, expected_rgb(path), path)


@pytest.mark.parametrize("options", [[], ["--no-fuse"]])
def test_crops_refer_to_the_upright_picture_in_every_format(stoker, options):
    paths = [path for path in GOOD if "1x1" not in path.name]
    steps = steps_for(stoker, [path.read_bytes() for path in paths])
    steps.append({"op": "crop", "top": 19, "left": 33, "height": 21, "width": 14})
    images = stoker.rows(steps, "image", *options)
    assert len(images) == len(paths)
    for path, image in zip(paths, images):
        assert_same(image, expected_rgb(path)[19:40, 33:47], path)


def test_a_folder_is_read_for_the_usual_extensions(stoker, tmp_path):
    names = ["jpg", "JPEG", "jpe", "jfif", "png", "webp", "bmp", "gif", "pbm", "pgm", "ppm", "pnm"]
    names += ["pam", "tif", "TIFF", "jp2", "j2k", "avif", "HEIC", "heif", "hif", "jxl"]
    for extension in [*names, "dcm", "txt"]:
        (tmp_path / f"a.{extension}").write_bytes(encode(noise(2, 2), "PNG"))
    steps = [{"op": "read_folder", "root": tmp_path}, {"op": "decode_image"}]
    assert len(stoker.rows(steps, "image")) == len(names)
    assert "data" not in stoker.batches(steps)[0]


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize(("mode", "pillow_mode"), [("rgb", "RGB"), ("gray", "L"), ("rgba", "RGBA")])
def test_modes_equal_pillows_conversions(stoker, mode, pillow_mode):
    files = [path.read_bytes() for path in LIKE_PILLOW]
    for path, file, image in zip(LIKE_PILLOW, files, decode(stoker, files, mode=mode)):
        assert_same(image, pillow(file, pillow_mode), path)


def test_unchanged_keeps_the_stored_channels_and_expands_palettes(stoker):
    modes = {
        "jpeg_grey.jpg": "L",
        "jpeg_420.jpg": "RGB",
        "jpeg_cmyk.jpg": "CMYK",
        "jpeg_ycck.jpg": "CMYK",
        "png_1bit.png": "L",
        "png_grey_alpha.png": "LA",
        "png_palette.png": "RGB",
        "png_palette_trns.png": "RGBA",
        "png_key.png": "RGB",
        "webp_lossy.webp": "RGB",
        "webp_alpha.webp": "RGBA",
        "bmp_grey.bmp": "L",
        "bmp_32_bits.bmp": "RGB",
        "bmp_alpha.bmp": "RGBA",
        "gif_palette.gif": "RGB",
        "gif_transparent.gif": "RGBA",
        "pnm_4.pbm": "L",
    }
    files = {path.name: path.read_bytes() for path in LIKE_PILLOW if path.name in modes}
    assert len(files) == len(modes)
    for name, image in zip(files, decode(stoker, files.values(), mode="unchanged")):
        assert_same(image, pillow(files[name], modes[name]), name)


def test_long_gifs_survive_a_full_dictionary(stoker):
    pictures = [noise(300, 200), noise(300, 200, levels=2), np.full((3000, 3000), 7, np.uint8)]
    files = [encode(picture, "GIF") for picture in pictures]
    for picture, image in zip(pictures, decode(stoker, files, mode="gray")):
        assert_same(image[..., 0], picture)


def test_cmyk_equals_pillow_for_every_ink_and_black(stoker):
    ink, black = np.indices((256, 256), np.uint8)
    values = np.dstack([ink, ink[::-1], ink // 2, black])
    file = encode(Image.frombytes("CMYK", (256, 256), values.tobytes()), "JPEG", quality=100)
    assert_same(decode(stoker, [file])[0], pillow(file, "RGB"))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bits_are_kept_or_scaled_with_rounding(stoker, channels):
    values = np.arange(65536 * channels).astype(np.uint16).reshape(128, 512, channels)
    files = [png_16(values)]
    assert_same(decode(stoker, files, mode="unchanged", dtype="uint16")[0], values)
    assert_same(decode(stoker, files, mode="unchanged")[0], np.rint(values / 257).astype(np.uint8))


def test_8_bits_are_scaled_to_fill_uint16(stoker):
    file = encode(noise(9, 7, 3), "JPEG")
    expected = pillow(file, "RGBA").astype(np.uint16) * 257
    assert_same(decode(stoker, [file], mode="rgba", dtype="uint16")[0], expected)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_index_mode_gives_a_mask_as_stored(stoker, dtype):
    classes = noise(11, 14, levels=4)
    mask = Image.frombytes("P", (14, 11), classes.tobytes())
    mask.putpalette(noise(12).tobytes())
    files = [
        encode(mask, "PNG", bits=2, transparency=0),
        encode(mask, "GIF", optimize=False),
        encode(mask, "BMP"),
        encode(classes, "PNG"),
        encode(np.dstack([classes, classes + 9]), "PNG"),
        b"P5 14 11 3\n" + classes.tobytes(),
    ]
    for number, image in enumerate(decode(stoker, files, mode="index", dtype=dtype)):
        assert_same(image[..., 0], classes.astype(dtype), number)


def test_index_mode_gives_a_depth_map_exactly(stoker):
    depth = noise(5, 8, 1, levels=4096, dtype=np.uint16)
    files = [png_16(depth), b"P5 8 5 4095\n" + depth.astype(">u2").tobytes()]
    for image in decode(stoker, files, mode="index", dtype="uint16"):
        assert_same(image, depth)


def test_index_mode_refuses_what_it_cannot_give_exactly(stoker):
    assert "which is no index" in refusal(stoker, encode(noise(4, 4, 3), "PNG"), mode="index")
    assert 'needs dtype "uint16"' in refusal(stoker, png_16(noise(4, 4, 1)), mode="index")


def oriented_files(pixels, orientation):
    """One picture with its orientation in each of the places where a file can have it."""
    tags, jpeg, png = exif(orientation), encode(pixels, "JPEG"), encode(pixels, "PNG")
    attribute = f'<x tiff:Orientation="{orientation}"/>'
    yield encode(pixels, "JPEG", exif=tags)
    yield jpeg_with_xmp(jpeg, attribute)
    yield jpeg_with_xmp(jpeg, f"<tiff:Orientation>{orientation}</tiff:Orientation>")
    yield jpeg_with_xmp(encode(pixels, "JPEG", exif=tags), '<x tiff:Orientation="3"/>')
    yield encode(pixels, "WEBP", exif=tags)
    yield encode(pixels, "WEBP", xmp=attribute.encode())
    yield encode(pixels, "PNG", exif=tags)
    yield png[:-12] + png_chunk(b"eXIf", tags[6:]) + png[-12:]
    for packed in (False, True):
        profile, xmp = PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
        profile.add_text("Raw profile type exif", f"\nexif\n{len(tags)}\n{tags.hex()}\n", packed)
        xmp.add_itxt("XML:com.adobe.xmp", attribute, zip=packed)
        yield encode(pixels, "PNG", pnginfo=profile)
        yield encode(pixels, "PNG", pnginfo=xmp)


@pytest.mark.parametrize("orientation", range(10))
def test_pictures_come_upright_unless_asked_not_to(stoker, orientation):
    files = list(oriented_files(noise(70, 67, 3), orientation))
    stored = [np.asarray(Image.open(io.BytesIO(file)).convert("RGB")) for file in files]
    for number, image in enumerate(decode(stoker, files)):
        assert_same(image, TURNS.get(orientation, TURNS[1])(stored[number]), number)
    for number, image in enumerate(decode(stoker, files, orient=False)):
        assert_same(image, stored[number], number)


def damaged_files():
    png = encode(noise(8, 8, 3), "PNG")
    return {
        "pixel checksum": png[:-16] + b"\0\0\0\0" + png[-12:],
    }


@pytest.mark.parametrize("name", damaged_files())
def test_damage_that_pillow_accepts_is_decoded_with_a_warning(stoker, name):
    file = damaged_files()[name]
    steps = steps_for(stoker, [file])
    assert_same(stoker.rows(steps, "image")[0], pillow(file, "RGB"))
    log = stoker("run", stoker.pipeline(steps), "--output", stoker.folder / "warned").stderr
    assert "0000.jpg" in log
    assert "damaged PNG" in log


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_pillow_would_fill_with_grey_is_a_bad_sample(stoker, progressive):
    jpeg = encode(noise(64, 64, 3), "JPEG", progressive=progressive)
    steps = steps_for(stoker, [jpeg[: len(jpeg) // 2] + b"\xff\xd9"])
    result = stoker("check", stoker.pipeline(steps), code=1)
    assert "0000.jpg: damaged JPEG: " in result.stdout


CAUSES = {
    "empty.jpg": "the file is empty",
    "git_lfs_pointer.jpg": "git-lfs pointer",
    "html_error_page.jpg": "HTML page",
    "jpeg_claims_60000x60000.jpg": "60000x60000, and max_pixels is 1073741824",
    "jpeg_cut_in_half.jpg": "of 64 rows (the file is truncated)",
    "jpeg_header_only.jpg": "after 0 of 64 rows (the file is truncated)",
    "png_claims_60000x60000.png": "60000x60000, and max_pixels is 1073741824",
    "png_cut_in_half.png": "of 64 rows (the file is truncated)",
}


@pytest.mark.parametrize("name", CAUSES)
def test_a_bad_file_is_refused_with_its_name_and_cause(stoker, name):
    assert CAUSES[name] in refusal(stoker, (AWKWARD / "bad" / name).read_bytes())


def test_bad_files_cost_only_their_own_samples_under_any_crop(stoker):
    good = AWKWARD / "ok" / "jpeg_no_end_marker.jpg"
    bad = [(AWKWARD / "bad" / name).read_bytes() for name in CAUSES]
    steps = steps_for(stoker, [file for broken in bad for file in (broken, good.read_bytes())])
    steps.append({"op": "crop", "top": 0, "left": 0, "height": 2, "width": 2})
    (batch,) = stoker.batches(steps, "--batch-size", 16, "--on-error", "skip")
    assert batch["index"].tolist() == list(range(1, 16, 2))
    assert_same(batch["image"], np.stack([expected_rgb(good)[:2, :2]] * 8))
    report = json.dumps(
        json.loads(stoker("check", stoker.pipeline(steps), "--json", code=1).stdout)
    )
    assert all(cause in report for cause in CAUSES.values())


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "BMP", "GIF", "PPM"])
def test_a_truncated_file_says_how_far_it_got(stoker, kind):
    file = encode(noise(200, 100, 3), kind)
    message = refusal(stoker, file[: len(file) // 2])
    assert "of 200 rows (the file is truncated)" in message
    assert 60 <= int(message.split("ends after ")[1].split()[0]) <= 100


UNSUPPORTED = {
    "DICOM": bytes(128) + b"DICM",
    "PDF": b"%PDF-1.7\n%and so on",
    "SVG": b'<?xml version="1.0"?>\n<svg width="1" height="1"/>',
}


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_an_unsupported_format_is_named(stoker, name):
    assert f"the {name} format is not supported" in refusal(stoker, UNSUPPORTED[name])


def test_the_pixel_limit_can_be_set(stoker):
    file = encode(noise(10, 10), "JPEG")
    assert decode(stoker, [file], max_pixels=100)[0].shape == (10, 10, 3)
    assert "too many pixels" in refusal(stoker, file, max_pixels=99)
