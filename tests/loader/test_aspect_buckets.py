"""Dense batches of the nearest listed size."""

import numpy as np
import pytest
from PIL import Image
from support.package import sk

SIZES = [(32, 32), (24, 40), (40, 24)]
# A picture's height and width, its bucket, and the size that covers that.
SHAPES = [
    ((50, 52), (32, 32), (32, 33)),
    ((45, 100), (24, 40), (24, 53)),
    ((90, 48), (40, 24), (45, 24)),
    ((12, 20), (24, 40), (24, 40)),
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(22):
        shape = (*SHAPES[number % 4][0], 3)
        pixels = np.random.default_rng(number).integers(0, 256, shape, np.uint8)
        Image.fromarray(pixels).save(tmp_path / "photos" / f"{number:02}.png")
    return tmp_path


def bucketed(folder, **options):
    return sk.read_folder(folder).decode_image().bucket_by_aspect(sizes=SIZES, **options)


@pytest.mark.parametrize("crop", ["center", "random"])
@pytest.mark.parametrize("fuse", [True, False])
def test_pixels_and_fields_are_those_of_resizing_and_cropping_with_pillow(folder, crop, fuse):
    loader, corners = sk.Loader(bucketed(folder, crop=crop), 4, shuffle=True, fuse=fuse), set()
    for batch in loader:
        for row, index in enumerate(batch["index"]):
            original, size, covering = SHAPES[index % 4]
            assert batch["image"].shape[1:] == (*size, 3)
            assert tuple(batch["original_size"][row]) == original
            top, left = batch["crop_top_left"][row]
            picture = Image.open(folder / "photos" / f"{index:02}.png")
            resized = np.asarray(picture.resize(covering[::-1], Image.BILINEAR), int)
            expected = resized[top : top + size[0], left : left + size[1]]
            assert np.abs(batch["image"][row] - expected).max() <= 1
            corners.add((top, left))
    assert corners == {(0, 0), (0, 6), (2, 0)} if crop == "center" else len(corners) > 4


def test_later_steps_share_its_pass_and_leave_the_batch_dense(folder):
    steps = bucketed(folder, name="buckets").flip(p=0.5).normalize(mean=0.5, std=0.5, layout="CHW")
    loader = sk.Loader(steps, 4, last="drop")
    assert {batch["image"].shape for batch in loader} == {(4, 3, *size) for size in SIZES}
    assert "decode_image + buckets + buckets + flip + normalize" in loader.explain()
    with pytest.raises(sk.Error, match="different sizes"):
        list(sk.Loader(bucketed(folder).random_zoom_out(p=1), 4))


def test_masks_and_boxes_follow():
    mask = np.zeros((48, 120), np.uint8)
    mask[8:24, 40:60] = 1
    steps = sk.read_arrays(
        image=[np.dstack([mask] * 3)] * 2,
        mask=[mask] * 2,
        boxes=[np.array([[40, 8, 60, 24]], np.float32)] * 2,
    )
    [batch] = sk.Loader(steps.bucket_by_aspect(sizes=SIZES), 2)
    np.testing.assert_array_equal(batch["boxes"][0], [[10, 4, 20, 12]])
    assert batch["mask"].shape == (2, 24, 40)
    assert batch["mask"][0, 4:12, 10:20].sum() == batch["mask"][0].sum() == 80


def test_a_bad_file_costs_one_sample_and_its_substitute_fits_the_batch(folder):
    (folder / "photos" / "00.png").write_bytes(b"not a picture")
    cut = folder / "photos" / "02.png"
    cut.write_bytes(cut.read_bytes()[:200])
    with pytest.warns(sk.StokerWarning):
        batches = list(sk.Loader(bucketed(folder), 4, on_error="replace", last="pad"))
    good = [index for batch in batches for index in batch["index"][batch["valid"]]]
    assert sorted(good) == [1, *range(3, 22)]
    assert {batch["image"].shape for batch in batches} == {(4, *size, 3) for size in SIZES}


def test_a_turned_photo_goes_by_its_upright_shape_even_after_a_long_header(tmp_path):
    (tmp_path / "photos").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    noise = np.random.default_rng(0).integers(0, 256, (300, 500, 3), np.uint8)
    for name, comments in [("a", 0), ("b", 2)]:
        path = tmp_path / "photos" / f"{name}.jpg"
        Image.fromarray(noise).save(path, exif=exif, quality=95)
        data = path.read_bytes()
        path.write_bytes(data[:2] + (b"\xff\xfe\xff\xff" + bytes(65533)) * comments + data[2:])
    [batch] = sk.Loader(bucketed(tmp_path), 2)
    assert batch["image"].shape == (2, 40, 24, 3)


def test_of_sizes_with_one_shape_a_picture_takes_the_nearest_in_area():
    steps = sk.read_arrays(image=[np.zeros((side, side, 3), np.uint8) for side in (9, 30)])
    loader = sk.Loader(steps.bucket_by_aspect(sizes=[(8, 8), (32, 32)]), 2)
    assert {int(batch["index"][0]): batch["image"].shape[1] for batch in loader} == {0: 8, 1: 32}


def test_what_it_cannot_do_is_refused(folder):
    with pytest.raises(sk.InvalidError, match="pairs"):
        sk.read_folder(folder).decode_image().bucket_by_aspect(sizes=[(8, 8, 3), (4, 4, 3)])
    with pytest.raises(sk.InvalidError, match="inside another step"):
        sk.Loader(sk.concat([bucketed(folder), bucketed(folder)]), 2)
    with pytest.raises(sk.InvalidError, match="weighted or mix"):
        mixed = sk.mix([sk.read_folder(folder)] * 2, weights=[1, 1])
        sk.Loader(mixed.decode_image().bucket_by_aspect(sizes=SIZES), 2)
    with pytest.raises(sk.InvalidError, match="fixes the order"):
        sk.Loader(bucketed(folder).batch_by_size(field="image", limit=9999), 2)
