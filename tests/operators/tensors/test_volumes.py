"""The steps on volumes against NumPy and SciPy, and their distributions."""

import itertools
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from support.package import sk
from tensor_support import (
    STEPS,
    UNLIKELY,
    applied,
    assert_close,
    assert_same,
    noise,
    one_batch,
    result,
)

ndimage = pytest.importorskip("scipy.ndimage")
stats = pytest.importorskip("scipy.stats")
SIZE = (6, 9, 11)
PLACES = np.arange(np.prod(SIZE), dtype="int32").reshape(SIZE)


def window(volume, start, size, fill=0):
    wide = np.pad(volume, 20, constant_values=fill)
    return wide[tuple(slice(20 + first, 20 + first + length) for first, length in zip(start, size))]


def in_layouts(volume):
    """With and without channels, and how to take the first channel back."""
    yield volume, "", lambda found: found
    yield np.stack([volume, -volume]), "CDHW", lambda found: -found[1]
    yield np.stack([volume, -volume, volume], -1), "DHWC", lambda found: -found[..., 1]


@pytest.mark.parametrize("start", [(1, 2, 3), (-2, 7, -1), (-9, 0, 0), (0, 0, 12)])
def test_crop_volume_pads_image_and_mask_with_their_own_fills(start):
    steps = STEPS.set_role("mask", "mask", fill=255).crop_volume((4, 3, 13), start)
    for volume, layout, back in in_layouts(PLACES):
        found = applied(steps, {"image": layout}, image=volume, mask=PLACES.astype("uint8"))
        assert_same(back(found["image"]), window(PLACES, start, (4, 3, 13)))
        assert_same(found["mask"], window(PLACES.astype("uint8"), start, (4, 3, 13), 255))


def test_crop_volume_is_centred_like_center_crop():
    for size in range(1, 15):
        plane = result(STEPS.center_crop(size), PLACES[2], "HW")
        assert_same(result(STEPS.crop_volume((2, size, size)), PLACES)[0], plane)
    assert_same(
        result(STEPS.crop_volume(8, fill=-1), PLACES), window(PLACES, (-1, 0, 2), [8] * 3, -1)
    )


def draws(steps, count, image=PLACES, mask=PLACES):
    fields = {"image": image, "mask": mask}
    many = {name: np.broadcast_to(one, (count, *one.shape)).copy() for name, one in fields.items()}
    layout = dict.fromkeys(fields, "DHW")
    return one_batch(sk.read_arrays(**many, layout=layout).then(steps), count)


def assert_even(drawn, allowed):
    counts = Counter(map(tuple, drawn))
    assert set(counts) == set(allowed)
    assert stats.chisquare(list(counts.values())).pvalue > UNLIKELY


def test_random_crop_volume_lies_anywhere_alike():
    batch = draws(STEPS.random_crop_volume((5, 7, 8)), 600)
    assert_same(batch["mask"], batch["image"])
    starts = np.transpose(np.unravel_index(batch["image"][:, 0, 0, 0], SIZE))
    assert_even(starts, np.ndindex(2, 3, 4))
    assert_same(batch["image"], [window(PLACES, start, (5, 7, 8)) for start in starts])
    padded = draws(STEPS.random_crop_volume((8, 9, 11), pad_if_needed=True, fill=-1), 200)["image"]
    assert_even([[block[:, 0, 0].tolist().index(0)] for block in padded], [(0,), (1,), (2,)])


def test_flip_volume_equals_numpys_and_draws_each_axis_by_itself():
    for axes in [(0,), (1,), (2,), (0, 2), (0, 1, 2)]:
        steps = STEPS.flip_volume(
            depth=int(0 in axes), vertical=int(1 in axes), horizontal=int(2 in axes)
        )
        for volume, layout, back in in_layouts(PLACES):
            found = applied(steps, {"image": layout}, image=volume, mask=PLACES)
            assert_same(back(found["image"]), np.flip(PLACES, axes))
            assert_same(found["mask"], np.flip(PLACES, axes))
    corners = draws(STEPS.flip_volume(depth=0.5, vertical=0.5, horizontal=0.5), 400)["mask"][
        :, 0, 0, :1
    ]
    assert_even(corners, [(corner,) for corner in PLACES[::5, ::8, ::10].flat])


def zoomed(volume, size):
    factors = np.divide(size, volume.shape)
    return ndimage.zoom(volume.astype(float), factors, order=1, mode="nearest", grid_mode=True)


@pytest.mark.parametrize(
    "size", [(3, 4, 5), (13, 20, 23), (6, 30, 2), (17, 2, 11), (1, 1, 1), SIZE]
)
def test_resize_volume_equals_zoom_and_never_blends_the_mask(size):
    image = noise(SIZE)
    nearest = [(2 * np.arange(new) + 1) * old // (2 * new) for old, new in zip(SIZE, size)]
    for volume, layout, back in in_layouts(image):
        found = applied(STEPS.resize_volume(size), {"image": layout}, image=volume, mask=image)
        assert_close(back(found["image"]), zoomed(image, size), atol=1e-5)
        assert_same(found["mask"], image[np.ix_(*nearest)])
        picked = result(STEPS.resize_volume(size, filter="nearest"), volume, layout)
        assert_same(back(picked), image[np.ix_(*nearest)])
    alone = applied(STEPS.resize_volume(size, input="mask"), mask=image)["mask"]
    assert_same(alone, image[np.ix_(*nearest)])
    whole = noise(SIZE, "int16")
    assert_close(result(STEPS.resize_volume(size), whole), zoomed(whole, size), "i2", 0, 0.52)


def test_resize_volume_by_factors_and_from_one_voxel():
    found = result(STEPS.resize_volume(scale=2, axis_scales=(1, 0.01, 0.7)), noise(SIZE))
    assert_close(found, zoomed(noise(SIZE), (12, 1, 15)), atol=1e-5)
    assert_same(result(STEPS.resize_volume(3), np.full((1, 1, 1), 5.0)), np.full((3, 3, 3), 5.0))


@pytest.mark.parametrize("size", [(2, 4, 3), (5, 13, 1), (1, 2, 8)])
def test_antialiasing_equals_pillows_on_each_axis(size):
    def planes(volume, height, width):
        resized = [Image.fromarray(each).resize((width, height), Image.BILINEAR) for each in volume]
        return np.stack([np.asarray(each) for each in resized])

    across = planes(noise(SIZE), *size[1:]).swapaxes(0, 1).copy()
    expected = planes(across, size[0], size[2]).swapaxes(0, 1)
    assert_close(
        result(STEPS.resize_volume(size, antialias=True), noise(SIZE)), expected, atol=1e-5
    )


def test_foreground_crop_draws_a_class_evenly_and_centres_a_voxel_of_it():
    mask = np.zeros(SIZE, "uint8")
    mask[2, 3, 4:7], mask[3, 5, 2], mask[5, 8, 10] = 1, 7, 9
    batch = draws(STEPS.foreground_crop_volume(3, foreground=1, origin_output="at"), 900, mask=mask)
    assert_same(batch["image"], [window(PLACES, start, [3] * 3) for start in batch["at"]])
    assert_same(batch["mask"], [window(mask, start, [3] * 3) for start in batch["at"]])
    counts = Counter(map(tuple, batch["at"]))
    expected = {(1, 2, 3): 100, (1, 2, 4): 100, (1, 2, 5): 100, (2, 4, 1): 300, (3, 6, 8): 300}
    assert set(counts) == set(expected)
    assert stats.chisquare([counts[at] for at in expected], [*expected.values()]).pvalue > UNLIKELY
    chosen = draws(
        STEPS.foreground_crop_volume(1, foreground=1, classes=[9, 7, 4]), 100, mask=mask
    )["mask"]
    assert_even(chosen.reshape(-1, 1), [(7,), (9,)])


def test_foreground_crop_is_on_the_foreground_as_often_as_asked_and_else_anywhere():
    mask = np.full(SIZE, -1.0)
    mask[1, 1, 1] = 0
    hits = (
        draws(STEPS.foreground_crop_volume(1, background=-1), 1000, mask=mask)["mask"] == 0
    ).sum()
    assert stats.binomtest(int(hits), 1000, 0.33 + 0.67 / mask.size).pvalue > UNLIKELY
    batch = draws(
        STEPS.foreground_crop_volume((7, 7, 10), foreground=1, origin_output="at"),
        400,
        mask=PLACES * 0,
    )
    assert_even(batch["at"], itertools.product((-1, 0), range(3), range(2)))


@pytest.mark.parametrize(
    ("shape", "density"), [((5, 6, 7), 0.3), ((1, 12, 13), 0.5), ((6, 1, 9), 0.5)]
)
def test_foreground_crop_finds_the_objects_that_scipy_does(shape, density):
    mask = np.random.default_rng(1).random(shape) < density
    objects = ndimage.find_objects(ndimage.label(mask)[0])
    chances = np.zeros(shape)
    for bounds in objects:
        chances[bounds] += 1 / chances[bounds].size / len(objects)
    steps = STEPS.foreground_crop_volume(1, foreground=1, pick="object", origin_output="at")
    counts = np.zeros(shape)
    np.add.at(counts, tuple(draws(steps, 8000, mask, mask)["at"].T), 1)
    assert not counts[chances == 0].any()
    assert stats.chisquare(counts[chances > 0], chances[chances > 0] * 8000).pvalue > UNLIKELY


def test_foreground_crop_holds_an_object_that_fits():
    mask = np.zeros(SIZE, "uint8")
    mask[0:2, 3:5, 4:7] = 1
    batch = draws(
        STEPS.foreground_crop_volume(4, foreground=1, pick="object", origin_output="at"),
        300,
        mask=mask,
    )
    assert_even(batch["at"], itertools.product([0], (1, 2, 3), (3, 4)))


@pytest.mark.parametrize(
    ("steps", "fields", "kind", "message"),
    [
        (STEPS.crop_volume(2), {"image": np.ones((2, 2))}, sk.InvalidError, "needs a layout with"),
        (STEPS.crop_volume(2), {"mask": PLACES[1:]}, sk.SampleError, "does not match its volume"),
        (STEPS.crop_volume(2), {"boxes": np.ones((1, 4))}, sk.InvalidError, "only masks"),
        (STEPS.crop_volume(2**20), {}, sk.InvalidError, "over the limit"),
        (STEPS.random_crop_volume(7), {}, sk.SampleError, "axis D has length 6"),
        (STEPS.flip_volume(), {}, sk.InvalidError, "give the chance"),
        (STEPS.resize_volume(), {}, sk.InvalidError, "give size"),
        (STEPS.resize_volume(scale=1000), {}, sk.SampleError, "over the limit"),
        (STEPS.resize_volume(2), {"image": PLACES[:0]}, sk.SampleError, "length 0"),
        (STEPS.foreground_crop_volume(2), {}, sk.InvalidError, 'no field "mask"'),
        (
            STEPS.foreground_crop_volume(2, mask="y"),
            {"y": PLACES[1:]},
            sk.SampleError,
            "each voxel",
        ),
    ],
)
def test_volume_mistakes_are_named(steps, fields, kind, message):
    with pytest.raises(kind, match=message):
        applied(steps, **{"image": PLACES} | fields)


def test_scans_and_their_labels_stay_together_from_files_to_batches(tmp_path):
    for number in range(5):
        labels = (noise((14 + number, 20, 17), "uint8", number) % 50 == 0) * np.uint8(3)
        np.save(tmp_path / f"case{number}_x.npy", np.stack([labels, 1 - labels.astype("f4")]))
        np.save(tmp_path / f"case{number}_y.npy", labels[1:] if number == 2 else labels)
    pipeline = (
        sk.read_numpy(tmp_path / "*_x.npy", layout="CDHW", output="image")
        .sample_key()
        .load_file(replace=["_x.npy", "_y.npy"])
        .decode_numpy(output="mask")
        .resize_volume(scale={"uniform": [0.8, 1.3]}, filter="nearest")
        .foreground_crop_volume(8, foreground=1)
        .flip_volume(depth=0.5, vertical=0.5, horizontal=0.5)
        .stack()
    )
    first, again = (
        next(iter(sk.Loader(pipeline, 5, on_error="skip", threads=threads))) for threads in (1, 3)
    )
    assert (first["image"].shape, first["index"].tolist()) == ((4, 2, 8, 8, 8), [0, 1, 3, 4])
    assert_same(first["mask"], first["image"][:, 0].astype("uint8"))
    assert first["mask"].any((1, 2, 3)).all()
    assert_same(again["image"], first["image"])
