"""decode_image's `reduce`, against libjpeg's own scaled decoding and against the exact path."""

import io
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageOps

ORIENTATION_TAG = 0x0112
SAMPLINGS = ["1x1", "2x1", "1x2", "2x2", "4x1", "1x4", "4x2", "2x4", "3x1", "2x2,2x1,1x1"]


def noise(height, width):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def waves(height, width, period):
    """Red changes down the picture and green across it, so any shift shows as a difference."""
    rows, columns = 128 + 100 * np.sin(np.indices((height, width)) * 2 * np.pi / period)
    planes = [rows, columns, np.full_like(rows, 128)]
    return Image.fromarray(np.stack(planes, axis=-1).round().astype(np.uint8))


def save_turned(folder, picture):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION_TAG] = orientation
        picture.save(folder / f"{orientation}.jpg", exif=exif, quality=98, subsampling=0)


def run(stoker, folder, steps, *options, **decoding):
    start = [{"op": "read_folder", "root": folder}, {"op": "decode_image", **decoding}]
    return stoker.rows([*start, *steps], "image", *options)


def drafted(path, factor):
    picture = Image.open(path)
    picture.draft(None, (picture.width // factor, picture.height // factor))
    return ImageOps.exif_transpose(picture).convert("RGB")


@pytest.mark.parametrize("factor", [2, 4, 8])
def test_a_whole_factor_gives_pillows_draft(stoker, tmp_path, factor):
    picture = noise(96, 96)
    save_turned(tmp_path, picture)
    picture.save(tmp_path / "progressive.jpg", progressive=True)
    picture.convert("L").save(tmp_path / "grey.jpg")
    picture.convert("CMYK").save(tmp_path / "cmyk.jpg")
    steps = [{"op": "resize", "size": [96 // factor] * 2}]
    found = run(stoker, tmp_path, steps, reduce=True)
    for path, ours in zip(sorted(tmp_path.iterdir()), found, strict=True):
        np.testing.assert_array_equal(ours, drafted(path, factor), path.name)


@pytest.mark.parametrize(("size", "factor"), [((24, 49), 2), ((24, 48), 4), ((5, 5), 8)])
def test_the_axis_that_shrinks_least_sets_the_factor(stoker, tmp_path, size, factor):
    noise(192, 192).save(tmp_path / "a.jpg")
    [ours] = run(stoker, tmp_path, [{"op": "resize", "size": size}], reduce=True)
    theirs = drafted(tmp_path / "a.jpg", factor).resize(size[::-1], Image.Resampling.BILINEAR)
    np.testing.assert_allclose(ours.astype(int), theirs, atol=1)


@pytest.mark.parametrize("name", ["bilinear", "lanczos"])
@pytest.mark.parametrize("factor", [2, 4, 8])
def test_no_crop_shifts_in_any_orientation(stoker, tmp_path, factor, name):
    save_turned(tmp_path, waves(44 * factor + 1, 46 * factor + 3, period=24 * factor))
    crop = {"op": "random_resized_crop", "size": [24, 25], "scale": [0.5, 1], "filter": name}
    steps = [crop, {"op": "flip", "p": 0.5}]
    exact, reduced = (
        np.stack(run(stoker, tmp_path, steps, "--epochs", 4, reduce=reduce)).astype(int)
        for reduce in (False, True)
    )
    for wanted, ours in zip(exact, reduced, strict=True):
        assert (wanted != ours).any()
        assert np.abs(wanted - ours).max() <= 6
        for axis in (0, 1):
            slope = np.gradient(wanted, axis=axis)
            shift = ((ours - wanted) * slope).sum() / (slope**2).sum()
            # In pixels of the result. One pixel of the file is at least 0.07 of those.
            assert abs(shift) < 0.02


@pytest.mark.skipif(not shutil.which("cjpeg"), reason="needs cjpeg")
@pytest.mark.parametrize("size", [[90, 130], [45, 60], [20, 31]])
def test_a_crop_of_the_result_is_that_part_of_the_whole(stoker, tmp_path, size):
    source = io.BytesIO()
    noise(203, 277).save(source, "PPM")
    for sampling in SAMPLINGS:
        for number, options in enumerate([[], ["-restart", "3B"], ["-progressive"]]):
            output = tmp_path / f"{sampling}-{number}.jpg"
            command = ["cjpeg", "-sample", sampling, *options, "-outfile", output]
            subprocess.run(command, input=source.getvalue(), check=True)
    resize, crop = {"op": "resize", "size": size}, {"op": "random_crop", "size": [7, 9]}
    # A step that changes nothing and is not joined, so that the whole picture is decoded.
    apart = [resize, {"op": "cast", "dtype": "uint8"}, crop]
    parts = run(stoker, tmp_path, [resize, crop], "--epochs", 5, reduce=True)
    wholes = run(stoker, tmp_path, apart, "--epochs", 5, "--no-seek-index", reduce=True)
    rows = zip(sorted(tmp_path.iterdir()) * 5, parts, wholes, strict=True)
    assert {path.name for path, part, whole in rows if (part != whole).any()} == set()


@pytest.mark.parametrize(
    ("suffix", "mode", "resize", "options"),
    [
        ("png", "rgb", {"size": [8, 8]}, []),
        ("jpg", "index", {"size": [8, 8]}, []),
        ("jpg", "rgb", {"size": [8, 33]}, []),
        ("jpg", "rgb", {"size": [8, 8], "filter": "nearest"}, []),
        ("jpg", "rgb", {"size": [8, 8]}, ["--no-fuse"]),
    ],
)
def test_otherwise_it_changes_nothing(stoker, tmp_path, suffix, mode, resize, options):
    noise(64, 64).convert("L").save(tmp_path / f"a.{suffix}")
    steps = [{"op": "resize", **resize}]
    ours = run(stoker, tmp_path, steps, *options, mode=mode, reduce=True)
    np.testing.assert_array_equal(ours, run(stoker, tmp_path, steps, mode=mode))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("size", [[1, 1], [2, 1], [3, 5]])
def test_a_flat_picture_stays_flat_up_to_its_edges(stoker, tmp_path, size, dtype):
    save_turned(tmp_path, Image.new("RGB", (43, 21), (200, 200, 200)))
    steps = [{"op": "random_resized_crop", "size": size, "scale": [0.005, 1], "filter": "bicubic"}]
    found = np.stack(run(stoker, tmp_path, steps, "--epochs", 20, dtype=dtype, reduce=True))
    assert (found == 200 * (np.iinfo(dtype).max // 255)).all()
