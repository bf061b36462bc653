"""What every colour operator promises: layouts, clips, instruction sets, odd input and recipes."""

import numpy as np
import pytest
from colour_support import apply, assert_close, noise, scene, sk
from support.package import write_photos

STEPS = {
    "brightness": {"factor": {"uniform": [0.5, 1.5]}},
    "contrast": {"factor": {"uniform": [0.5, 1.5]}},
    "saturation": {"factor": {"uniform": [0.5, 1.5]}},
    "hue": {"factor": {"uniform": [-0.5, 0.5]}},
    "color_jitter": {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.1},
    "grayscale": {},
    "convert_color": {"to": "lab"},
    "gamma": {"gamma": {"uniform": [0.5, 2]}},
    "posterize": {"bits": {"uniform": [2, 6]}},
    "solarize": {"threshold": 100},
    "invert": {},
    "equalize": {},
    "autocontrast": {},
    "sharpen": {},
    "gaussian_blur": {},
    "laplacian": {"kernel_size": 5},
    "filter2d": {"kernel": [[0.1, 0.2], [0.3, 0.4]]},
    "gaussian_noise": {},
    "shot_noise": {},
    "salt_and_pepper_noise": {},
    "jpeg": {"quality": {"uniform": [10, 90]}},
    "random_erasing": {"noise": True},
    "erase": {"top": 1, "left": {"uniform": [0, 9]}, "height": 9, "width": 9, "fill": [1, 2, 3]},
    "grid_mask": {"tile": 8, "angle": {"uniform": [0, 90]}},
    "rand_augment": {"num_ops": 12, "fill": [1, 2, 3]},
    "trivial_augment": {},
    "auto_augment": {},
}
each_step = pytest.mark.parametrize("name", STEPS)


def run(name, picture, layout):
    return apply(name, picture, layout, **STEPS[name])


@each_step
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_layouts_agree_and_frames_share_their_draws(name, dtype):
    white = {"uint8": 255, "uint16": 65535, "float32": 1}[dtype]
    first, second = (
        (picture * (white / 255)).astype(dtype) for picture in (scene(), noise(45, 67, 3))
    )
    tolerance = 1e-4 if name in ("filter2d", "laplacian") and dtype == "float32" else 0
    expected = run(name, first, "HWC")
    assert_close(run(name, first.transpose(2, 0, 1), "CHW"), expected.transpose(2, 0, 1), tolerance)
    grey = run(name, first[..., :1], "HWC")
    assert_close(run(name, first[..., 0], "HW").reshape(grey.shape), grey)
    clip = run(name, np.stack([first, second]), "FHWC")
    assert_close(clip[0], expected)
    if not name.endswith("noise"):
        assert_close(clip[1], run(name, second, "HWC"))
    planes = np.stack([first, second]).transpose(0, 3, 1, 2)
    assert_close(run(name, planes, "FCHW"), clip.transpose(0, 3, 1, 2), tolerance)


@each_step
def test_the_instruction_set_changes_no_bit(name, monkeypatch):
    pictures = [scene(), scene(channels=4), (scene() / 255).astype(np.float32)]
    fastest = [run(name, picture, "HWC") for picture in pictures]
    monkeypatch.setenv("STOKER_CPU", "scalar")
    for picture, expected in zip(pictures, fastest):
        assert_close(run(name, picture, "HWC"), expected)


@each_step
def test_tiny_empty_and_not_finite_pictures_do_no_harm(name):
    odd = np.full((9, 40, 3), 0.5, np.float32)
    odd[4, :4].flat = [np.nan, np.inf, -np.inf, -5, 1e38, 0]
    for picture in (
        odd,
        noise(1, 1, 3),
        noise(1, 70, 1),
        noise(70, 1, 4),
        noise(0, 5, 3),
        noise(5, 0, 3),
    ):
        try:
            assert run(name, picture, "HWC").shape[:2] == picture.shape[:2]
        except sk.Error as error:
            assert picture.size == 0 and "empty" in str(error)


@each_step
def test_what_is_no_picture_is_refused(name):
    with pytest.raises(sk.InvalidError, match="must be a picture"):
        run(name, np.zeros(9, np.uint8), None)


@pytest.mark.parametrize(
    ("name", "options", "picture", "message"),
    [
        ("invert", {}, scene().astype(np.int32), "uint8, uint16 or float, not int32"),
        ("hue", {"factor": 0.6}, scene(), "factor must be from -0.5 to 0.5"),
        ("saturation", {"factor": 1}, scene(channels=5), "has 5 channels"),
        ("rand_augment", {}, scene(channels=5), "has 5 channels"),
        ("rand_augment", {"magnitude": 31}, scene(), "below num_magnitude_bins"),
        ("color_jitter", {"hue": -0.1}, scene(), "not negative"),
        ("color_jitter", {"contrast": (2, 1)}, scene(), r"contrast must be \[low, high\]"),
        ("grayscale", {"num_output_channels": 2}, scene(), "1 or 3"),
        ("convert_color", {"source": "hsv", "to": "rgb"}, scene(channels=1), "cannot be hsv"),
        ("gaussian_blur", {"kernel_size": 4}, scene(), "must be odd"),
        ("laplacian", {"kernel_size": 4}, scene(), "must be odd"),
        ("filter2d", {"kernel": [1, 2]}, scene(), "a list of rows"),
        ("filter2d", {}, scene(), "either kernel or kernel_field"),
        ("lookup_table", {"table": [300]}, scene(), "uint8 cannot hold 300"),
        ("lookup_table", {"table": [1, 2], "channels": 2}, scene(), "for 2 channels"),
        ("lookup_table", {"table": [1, 2], "channels": 3}, scene(), "do not make 3 tables"),
        ("lookup_table", {"table": [1]}, scene() / 2, "must be integers"),
        ("erase", {"top": 1}, scene(), "give either"),
        ("random_erasing", {"scale": (0.5, 0.1)}, scene(), r"scale must be \[low, high\]"),
        ("jpeg", {"quality": 9}, noise(1, 65501, 1), "over 65500 pixels"),
    ],
)
def test_mistakes_are_named(name, options, picture, message):
    with pytest.raises(sk.Error, match=message):
        apply(name, picture, "HWC", **options)


def recipe_batch(stoker, folder, recipe, *options):
    output = folder.parent / f"batches{len(options)}"
    stoker("run", recipe, folder, "--output", output, "--batch-size=6", *options)
    return {path.stem: np.load(path) for path in min(output.iterdir()).iterdir()}


@pytest.mark.parametrize(
    ("recipe", "fields"), [("imagenet-randaugment", ["image"]), ("simclr", ["view1", "view2"])]
)
def test_recipes_give_their_fields_whatever_the_plan(stoker, tmp_path, recipe, fields):
    write_photos(tmp_path / "photos", 6)
    batch = recipe_batch(stoker, tmp_path / "photos", recipe)
    apart = recipe_batch(stoker, tmp_path / "photos", recipe, "--no-fuse", "--threads=1")
    assert set(batch) == {*fields, "label", "index", "valid"}
    for field in fields:
        assert (batch[field].shape, batch[field].dtype) == ((6, 3, 224, 224), np.float32)
        assert np.array_equal(batch[field], apart[field])
    assert len({row.tobytes() for field in fields for row in batch[field]}) == 6 * len(fields)
