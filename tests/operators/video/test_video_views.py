"""Several clips and three crops of a video."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support.package import ENVIRONMENT
from video_support import H264_GROUPS, ROOT, clip, decode, encode, numbers, rows, scene, sk


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """40 frames, at 25 a second."""
    return encode(H264_GROUPS, tmp_path_factory.mktemp("views") / "run/a.mp4")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"clips": 3, "frames": 2, "stride": 3}, [[0, 3], [18, 21], [36, 39]]),
        ({"clips": 1, "frames": 2}, [[0, 1]]),
        ({"clips": 2, "frames": 2, "stride": 3, "sampling": "center"}, [[9, 12], [27, 30]]),
        ({"clips": 3, "frames": 3, "stride": 18}, [[0, 18, 36], [1, 19, 37], [3, 21, 39]]),
        ({"clips": 2, "frames": 3, "stride": 30, "short": "loop"}, [[0, 30, 20]] * 2),
        ({"clips": 2, "frames": 2, "fps": 5}, [[0, 5], [30, 35]]),
        ({"clips": 2, "frames": 2, "offset": 0.4, "duration": 0.4}, [[10, 11], [18, 19]]),
    ],
)
def test_clips_have_these_frames(path, arguments, expected):
    found = decode(path, timestamps=True, **arguments)
    assert found["frame_numbers"].tolist() == expected
    np.testing.assert_allclose(found["timestamps"], np.divide(expected, 25))
    np.testing.assert_array_equal(found["video"], clip(path)[expected])


def test_random_clips_and_segments_are_drawn_one_by_one(path):
    drawn = np.array(numbers(path, clips=40, frames=3, stride=18, sampling="random"))
    assert set(map(tuple, drawn)) == {(first, first + 18, first + 36) for first in range(4)}
    drawn = np.array(numbers(path, clips=20, frames=10, sampling="segments"))
    assert (drawn // 4 == np.arange(10)).all() and len(set(map(tuple, drawn))) == 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"clips": 2}, "clips needs a count"),
        ({"clips": 2, "frames": [1, 2]}, "clips needs a count"),
        ({"clips": 2, "frames": 2, "sampling": "even"}, "all clips the same"),
        ({"clips": 2000, "frames": 2000}, "at most 1048576"),
    ],
)
def test_clips_that_make_no_sense_are_refused(path, arguments, cause):
    with pytest.raises(sk.InvalidError, match=cause):
        clip(path, **arguments)


@pytest.mark.parametrize("fuse", [True, False])
def test_steps_treat_several_clips_as_one_long_one(path, fuse):
    steps = sk.Pipeline().random_resized_crop(size=20).rotate(angle=9).equalize().normalize()
    listed = numbers(path, clips=3, frames=3, stride=18)
    several, long = (
        sk.Loader(sk.read_folder(path.parent).decode_video(**choice).then(steps), fuse=fuse)
        for choice in (
            {"clips": 3, "frames": 3, "stride": 18},
            {"frames": np.ravel(listed).tolist()},
        )
    )
    found, expected = (loader.batch(0, 0)["video"] for loader in (several, long))
    np.testing.assert_array_equal(found, expected.reshape(1, 3, 3, 3, 20, 20))


def three_crop(array, layout, size):
    return rows(sk.read_arrays(image=[array], layout=layout).three_crop(size=size), "image")[0]


@pytest.mark.parametrize(
    ("shape", "size", "corners"),
    [
        ((8, 21), (8, 8), [(0, 0), (0, 6), (0, 13)]),
        ((23, 10), (8, 8), [(0, 1), (8, 1), (15, 1)]),
        ((12, 12), (8, 8), [(2, 0), (2, 2), (2, 4)]),
        ((12, 20), (4, 18), [(0, 1), (4, 1), (8, 1)]),
    ],
)
def test_three_crops_lie_along_the_side_with_more_to_spare(shape, size, corners):
    clips = scene(4, *shape).reshape(2, 2, *shape, 3)
    cuts = [clips[:, :, top : top + size[0], left : left + size[1]] for top, left in corners]
    views = np.stack(cuts, 1).reshape(6, 2, *size, 3)
    np.testing.assert_array_equal(three_crop(clips, "VFHWC", size), views)
    np.testing.assert_array_equal(three_crop(clips[0], "FHWC", size), views[:3])
    np.testing.assert_array_equal(three_crop(clips[0, 0, ..., 0], "HW", size), views[:3, 0, ..., 0])
    planar = np.moveaxis(clips, -1, 2).astype(np.float32, order="C")
    np.testing.assert_array_equal(three_crop(planar, "VFCHW", size), np.moveaxis(views, -1, 2))


def test_three_crops_of_a_small_picture_are_padded():
    picture = scene(1, 4, 6)[0]
    padded = np.pad(picture, [(2, 2), (1, 1), (0, 0)])
    np.testing.assert_array_equal(three_crop(picture, "HWC", 8), [padded] * 3)


def test_three_crops_leave_no_boxes_behind():
    source = sk.read_arrays(image=scene(1), boxes=np.float32([[[1, 1, 5, 5]]]))
    with pytest.raises(sk.InvalidError, match=r'"boxes" moves with "image", and cannot follow'):
        rows(source.three_crop(size=8), "image")
    assert rows(source.three_crop(size=8, output="crops"), "crops")[0].shape == (3, 8, 8, 3)


def test_kinetics_val_gives_three_crops_of_five_clips(tmp_path):
    whole = clip(encode(H264_GROUPS, tmp_path / "run/a.mp4", count=69))
    recipe = sk.recipe("kinetics-val", tmp_path)
    (found,) = sk.Loader(recipe, 1).batch(0, 0)["video"]
    assert found.shape == (15, 16, 3, 224, 224)
    resized = np.stack([Image.fromarray(f).resize((373, 224), Image.BILINEAR) for f in whole])
    for view, frames in enumerate(found):
        start, left = 2 * (view // 3), (0, 74, 149)[view % 3]
        levels = (frames.transpose(0, 2, 3, 1) * 0.225 + 0.45) * 255
        assert np.abs(levels - resized[start::4][:16, :, left : left + 224]).max() < 1.01
    recipe.preview().save(tmp_path / "sheet.png")
    assert Image.open(tmp_path / "sheet.png").width > 8 * 192


def test_the_example_scores_each_video_once(tmp_path):
    still = scene(1).repeat(40, 0)
    for name, pictures in (("moving/a", scene(40)), ("moving/b", still), ("still/c", still)):
        encode(H264_GROUPS, tmp_path / f"{name}.mp4", pictures=pictures)
    command = [sys.executable, ROOT / "examples/video_views.py", tmp_path, "--size=32"]
    printed = subprocess.check_output(command, env=ENVIRONMENT, text=True)
    assert printed == "top-1 accuracy 66.67% on 3 videos\n"
