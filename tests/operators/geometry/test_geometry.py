"""Resizing, cropping and flipping, against Pillow and NumPy."""

import itertools

import numpy as np
import pytest
from PIL import Image

FILTERS = {
    "nearest": Image.Resampling.NEAREST,
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
}
ALL_FILTERS = [*FILTERS, "bilinear_torch", "bicubic_torch"]
SIZES = [(1, 1), (2, 37), (33, 1), (48, 64), (97, 65), (125, 167), (375, 500), (30, 1500)]


def save(folder, pictures, suffix=".png", **options):
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{number:03}{suffix}", **options)
    return [{"op": "read_folder", "root": folder}, {"op": "decode_image"}]


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)


def places(height, width):
    """A picture whose red is its row and whose green is its column."""
    rows, columns = np.indices((height, width), dtype=np.uint8)
    return np.stack([rows, columns, np.full_like(rows, 255)], axis=-1)


def repeated(folder, picture, count):
    Image.fromarray(picture).save(folder / "a.png")
    (folder / "list.txt").write_text("a.png\n" * count)
    return [{"op": "read_list", "path": folder / "list.txt"}, {"op": "decode_image"}]


def pillow_resize(picture, height, width, name="bilinear"):
    return np.asarray(Image.fromarray(picture).resize((width, height), FILTERS[name]))


def assert_close_to_pillow(ours, theirs):
    assert ours.shape == theirs.shape
    difference = np.abs(ours.astype(int) - theirs)
    assert difference.max() <= 1
    assert difference.size < 100 or difference.mean() < 0.1


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("size", [(224, 224), (7, 300), (48, 5), (1, 1)])
def test_resize_equals_pillow_on_noise_and_hard_edges(stoker, tmp_path, name, size):
    pictures = [noise(*shape) for shape in SIZES]
    pictures += [np.where(picture > 127, 255, 0).astype(np.uint8) for picture in pictures]
    steps = [*save(tmp_path, pictures), {"op": "resize", "size": size, "filter": name}]
    for picture, ours in zip(pictures, stoker.rows(steps, "image"), strict=True):
        theirs = pillow_resize(picture, *size, name)
        assert_close_to_pillow(ours, theirs)
        assert name != "nearest" or np.array_equal(ours, theirs)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("width", [3, 50, 224, 499, 1300])
def test_resize_is_exactly_pillows_along_rows(stoker, tmp_path, name, width):
    """A level lost in the first pass could become two in the second."""
    pictures = [noise(200, 500), noise(200, 500, 1) // 128 * 255, noise(200, 37)]
    steps = [*save(tmp_path, pictures), {"op": "resize", "size": [200, width], "filter": name}]
    for picture, ours in zip(pictures, stoker.rows(steps, "image"), strict=True):
        np.testing.assert_array_equal(ours, pillow_resize(picture, 200, width, name))


@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
def test_torchs_filters_are_pillows_but_for_rounding(stoker, tmp_path, name):
    pictures = [noise(*shape) for shape in SIZES]
    steps = save(tmp_path, pictures)
    steps += [{"op": "resize", "size": [70, 90], "filter": f"{name}_torch"}]
    for picture, ours in zip(pictures, stoker.rows(steps, "image"), strict=True):
        difference = np.abs(ours.astype(int) - pillow_resize(picture, 70, 90, name))
        assert difference.max() <= 2 and difference.mean() < 0.1


@pytest.mark.parametrize("name", ALL_FILTERS)
def test_a_flat_picture_stays_flat(stoker, tmp_path, name):
    pictures = [np.full((*shape, 3), (255, 1, 254), np.uint8) for shape in [*SIZES, (9, 30000)]]
    steps = [*save(tmp_path, pictures), {"op": "resize", "size": [11, 13], "filter": name}]
    assert (np.stack(stoker.rows(steps, "image")) == (255, 1, 254)).all()


@pytest.mark.parametrize("name", ["bilinear", "lanczos"])
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_floats_are_resized_like_pillows_floats(stoker, tmp_path, name, layout):
    picture = noise(61, 83)
    steps = save(tmp_path, [picture])
    steps += [{"op": "cast", "dtype": "float32", "layout": layout}]
    steps += [{"op": "resize", "size": [40, 100], "filter": name}]
    planes = [pillow_resize(picture[..., c].astype(np.float32), 40, 100, name) for c in range(3)]
    [ours] = stoker.rows(steps, "image")
    np.testing.assert_allclose(ours, np.stack(planes, layout.index("C")), atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"shorter": 256}, [(256, 341), (384, 256), (256, 256)]),
        ({"longer": 100}, [(75, 100), (100, 66), (100, 100)]),
        ({"shorter": 256, "longer": 350}, [(256, 341), (350, 233), (256, 256)]),
    ],
)
def test_sides_are_rounded_like_torchvision(stoker, tmp_path, arguments, expected):
    steps = save(tmp_path, [noise(375, 500), noise(500, 333), noise(9, 9)])
    rows = stoker.rows([*steps, {"op": "resize", **arguments}], "image")
    assert [row.shape[:2] for row in rows] == expected


def test_center_crop_rounds_and_pads_like_torchvision(stoker, tmp_path):
    pictures = [places(10 + rows, 10 + 2 - rows) for rows in range(-5, 9)]
    rows = stoker.rows([*save(tmp_path, pictures), {"op": "center_crop", "size": 10}], "image")
    for picture, ours in zip(pictures, rows, strict=True):
        lacking = [max(10 - side, 0) for side in picture.shape[:2]]
        padded = np.pad(picture, [(n // 2, (n + 1) // 2) for n in lacking] + [(0, 0)])
        top, left = (round((side - 10) / 2) for side in padded.shape[:2])
        assert np.array_equal(ours, padded[top : top + 10, left : left + 10])


@pytest.mark.parametrize("box", [(3, 5, 10, 12), (-4, -2, 9, 40), (15, 25, 10, 10), (50, 50, 2, 2)])
def test_crop_equals_pillow_inside_and_outside(stoker, tmp_path, box):
    top, left, height, width = box
    picture = noise(20, 30)
    crop = {"op": "crop", "top": top, "left": left, "height": height, "width": width}
    [ours] = stoker.rows([*save(tmp_path, [picture]), crop], "image")
    assert np.array_equal(
        ours, Image.fromarray(picture).crop((left, top, left + width, top + height))
    )


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
def test_padding_equals_numpy(stoker, tmp_path, mode):
    picture = noise(6, 5)
    crop = {"op": "random_crop", "size": [12, 9], "padding": [1, 2, 3, 4], "padding_mode": mode}
    [ours] = stoker.rows([*save(tmp_path, [picture]), crop | {"fill": [7, 8, 9]}], "image")
    for channel in range(3):
        fill = {"constant_values": 7 + channel} if mode == "constant" else {}
        expected = np.pad(picture[..., channel], [(2, 4), (1, 3)], mode, **fill)
        assert np.array_equal(ours[..., channel], expected)


def test_random_crop_takes_every_place_equally_often(stoker, tmp_path):
    steps = [*repeated(tmp_path, places(6, 8), 3000), {"op": "random_crop", "size": 4}]
    corners = np.stack(stoker.rows(steps, "image", "--batch-size", 1000))[:, 0, 0, :2]
    found, counts = np.unique(corners, axis=0, return_counts=True)
    assert found.tolist() == [list(pair) for pair in itertools.product(range(3), range(5))]
    assert 140 < counts.min() <= counts.max() < 260


def test_a_picture_too_small_to_crop_is_bad_unless_padded(stoker, tmp_path):
    steps = [*repeated(tmp_path, places(3, 8), 200), {"op": "random_crop", "size": 5}]
    refused = stoker("check", stoker.pipeline(steps), code=1).stdout
    assert "a.png: a picture of 3x8 is too small for a crop of 5x5" in refused
    steps[-1]["pad_if_needed"] = True
    inside = np.stack(stoker.rows(steps, "image"))[:, :, 0, 2] == 255
    assert (inside.sum(axis=1) == 3).all()
    assert set(inside.argmax(axis=1)) == {0, 1, 2}


def draw_rectangles(height, width, count):
    """The documented rule of torchvision's RandomResizedCrop, without its fallback."""
    random = np.random.default_rng(0)
    area = height * width * random.uniform(0.08, 1, count)
    ratio = np.exp(random.uniform(np.log(3 / 4), np.log(4 / 3), count))
    sides = np.rint(np.sqrt([area / ratio, area * ratio]))
    return sides[:, (sides[0] <= height) & (sides[1] <= width)]


def test_random_resized_crop_has_torchvisions_distribution(stoker, tmp_path):
    crop = {"op": "random_resized_crop", "size": [48, 64], "filter": "nearest"}
    steps = [*repeated(tmp_path, places(48, 64), 3000), crop]
    rows = np.stack(stoker.rows(steps, "image", "--batch-size", 1000)).astype(int)
    starts = rows[:, 0, 0, :2].T
    sides = rows[:, -1, -1, :2].T - starts + 1
    levels = [0.05, 0.25, 0.5, 0.75, 0.95]
    expected = np.quantile(draw_rectangles(48, 64, 100000), levels, axis=1)
    np.testing.assert_allclose(np.quantile(sides, levels, axis=1), expected, atol=1.1)
    np.testing.assert_allclose((starts + sides / 2).mean(axis=1), [24, 32], atol=0.6)


def test_random_resized_crop_filters_only_within_its_rectangle(stoker, tmp_path):
    picture = noise(10, 200)
    crop = {"op": "random_resized_crop", "size": 32, "scale": [0.9, 1]}
    [ours] = stoker.rows([*save(tmp_path, [picture]), crop], "image")
    # No draw can fit, so it falls back on the centre at a ratio of 4:3.
    assert_close_to_pillow(ours, pillow_resize(picture[:, 93:106], 32, 32))


@pytest.mark.parametrize(("name", "axis"), [("horizontal", 1), ("vertical", 0)])
def test_flip_mirrors(stoker, tmp_path, name, axis):
    pictures = [noise(*shape) for shape in SIZES]
    rows = stoker.rows([*save(tmp_path, pictures), {"op": "flip", "axis": name}], "image")
    for picture, ours in zip(pictures, rows, strict=True):
        assert np.array_equal(ours, np.flip(picture, axis))


def test_p_is_the_chance_that_a_step_runs(stoker, tmp_path):
    steps = [*repeated(tmp_path, places(2, 2), 2000), {"op": "flip", "p": 0.25}]
    flipped = np.stack(stoker.rows(steps, "image", "--batch-size", 1000))[:, 0, 0, 1]
    assert 0.21 < flipped.mean() < 0.29


def test_a_step_that_may_not_run_gives_a_ragged_field(stoker, tmp_path):
    steps = [*repeated(tmp_path, noise(9, 9), 40), {"op": "resize", "size": 4, "p": 0.5}]
    [batch] = stoker.batches(steps, "--batch-size", 40)
    assert isinstance(batch["image"], list)
    assert {row.shape for row in batch["image"]} == {(9, 9, 3), (4, 4, 3)}


@pytest.mark.parametrize(
    ("shorter", "expected"),
    [
        ({"uniform": [3, 6]}, {3, 4, 5, 6}),
        ({"choice": [2, 9]}, {2, 9}),
        ({"normal": [-50, 1]}, {1}),
    ],
)
def test_a_number_can_be_a_distribution(stoker, tmp_path, shorter, expected):
    steps = [*repeated(tmp_path, noise(8, 8), 100), {"op": "resize", "shorter": shorter}]
    assert {len(row) for row in stoker.rows(steps, "image")} == expected


def test_a_number_can_be_a_field(stoker, tmp_path):
    steps = [*repeated(tmp_path, noise(8, 8), 1), {"op": "resize", "shorter": {"field": "label"}}]
    (tmp_path / "list.txt").write_text("a.png 5\na.png 0\na.png 11\n")
    assert [len(row) for row in stoker.rows(steps, "image", "--on-error", "skip")] == [5, 11]
    assert "shorter must be from 1 to" in stoker("check", stoker.pipeline(steps), code=1).stdout


def test_an_absurd_enlargement_costs_one_sample(stoker, tmp_path):
    steps = save(tmp_path, [noise(1, 30000), noise(9, 9)])
    steps += [{"op": "resize", "shorter": 256}, {"op": "center_crop", "size": 224}]
    assert stoker.rows(steps, "index", "--on-error", "skip") == [1]


def random_step(random):
    size = random.integers(1, 90, 2).tolist()
    name = str(random.choice(ALL_FILTERS))
    top, left = random.integers(-5, 20, 2).tolist()
    steps = [
        {"op": "resize", "size": size, "filter": name},
        {"op": "resize", "shorter": size[0], "filter": name},
        {"op": "random_resized_crop", "size": size, "filter": name},
        {"op": "center_crop", "size": size},
        {"op": "random_crop", "size": size, "pad_if_needed": True, "padding_mode": "reflect"},
        {"op": "crop", "top": top, "left": left, "height": size[0], "width": size[1]},
        {"op": "flip"},
        {"op": "flip", "axis": "vertical"},
    ]
    return steps[random.integers(len(steps))] | {"p": float(random.choice([0.5, 1]))}


ENDINGS = [
    [],
    [{"op": "cast", "layout": "CHW"}],
    [{"op": "normalize", "mean": 0.4, "std": 0.2}],
    [{"op": "normalize", "dtype": "float16", "layout": "HWC"}],
    [{"op": "normalize", "dtype": "bfloat16"}, {"op": "resize", "size": 9}, {"op": "flip"}],
]


@pytest.mark.parametrize("seed", range(60))
def test_fusion_threads_and_instruction_set_change_no_byte(stoker, tmp_path, seed):
    random = np.random.default_rng(seed)
    pictures = [noise(*random.integers(8, 200, 2), seed=seed) for _ in range(6)]
    steps = save(tmp_path, pictures, ".jpg", subsampling=seed % 3, progressive=seed % 7 == 0)
    steps[-1] |= [{}, {"mode": "gray"}, {"mode": "rgba"}, {"dtype": "uint16"}][seed % 4]
    steps += [random_step(random) for _ in range(random.integers(1, 6))] + ENDINGS[seed % 5]
    fused = stoker.rows(steps, "image", "--threads", 3)
    plain = stoker.rows(steps, "image", "--no-fuse", "--threads", 1, env={"STOKER_CPU": "scalar"})
    assert len(fused) == len(pictures)
    for ours, reference in zip(fused, plain, strict=True):
        assert (ours.shape, ours.tobytes()) == (reference.shape, reference.tobytes())


def test_the_validation_recipe_equals_pillow(stoker, tmp_path):
    save(tmp_path, [noise(375, 500)], ".jpg")
    stoker("run", "imagenet-val", tmp_path, "--output", tmp_path / "out")
    [ours] = np.load(tmp_path / "out" / "000000" / "image.npy")
    resized = pillow_resize(np.asarray(Image.open(tmp_path / "000.jpg")), 256, 341)
    levels = (ours.transpose(1, 2, 0) * (0.229, 0.224, 0.225) + (0.485, 0.456, 0.406)) * 255
    np.testing.assert_allclose(levels, np.rint(levels), atol=1e-3)
    assert_close_to_pillow(np.rint(levels), resized[16:240, 58:282])
