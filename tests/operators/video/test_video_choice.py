"""Which frames make a clip."""

import numpy as np
import pytest
from video_support import H264_GROUPS, clip, decode, encode, numbers, rows, sk


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """40 frames, at 25 a second."""
    return encode(H264_GROUPS, tmp_path_factory.mktemp("choice") / "a.mp4")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, range(40)),
        ({"stride": 7, "start": 2}, range(2, 40, 7)),
        ({"frames": 5}, range(5)),
        ({"frames": [5]}, [5]),
        ({"frames": [30, 2, 2, -1]}, [30, 2, 2, 39]),
        ({"frames": [0, 3], "start": 10}, [10, 13]),
        ({"frames": 4, "stride": 3, "start": 11}, [11, 14, 17, 20]),
        ({"frames": 4, "stride": 3, "sampling": "center"}, [15, 18, 21, 24]),
        ({"frames": 6, "sampling": "even"}, np.linspace(0, 39, 6).astype(int)),
        ({"frames": 1, "sampling": "even"}, [0]),
        ({"frames": 50, "sampling": "even"}, np.arange(50) * 39 // 49),
        ({"frames": 4, "stride": 15}, [0, 15, 30, 39]),
        ({"frames": 4, "stride": 15, "short": "loop"}, [0, 15, 30, 5]),
        ({"frames": 4, "stride": 13, "short": "error"}, [0, 13, 26, 39]),
        ({"frames": 3, "stride": 30, "sampling": "random"}, [0, 30, 39]),
        ({"fps": 5}, range(0, 40, 5)),
        ({"fps": 10, "frames": 3, "stride": 2, "start": 1}, [2, 7, 12]),
        ({"fps": 50, "frames": 5}, [0, 0, 1, 1, 2]),
        ({"fps": 0.01}, [0]),
        ({"offset": 0.4, "duration": 0.2}, range(10, 15)),
        ({"offset": 0.41, "duration": 0.2}, range(10, 16)),
        ({"offset": 1.5, "duration": 9}, [37, 38, 39]),
        ({"offset": 0.4, "duration": 0.4, "fps": 5}, [10, 15]),
        ({"offset": 0.4, "duration": 0.4, "frames": 2, "sampling": "even"}, [10, 19]),
    ],
)
def test_the_arguments_choose_these_frames(path, arguments, expected):
    found = decode(path, timestamps=True, **arguments)
    assert found["frame_numbers"].tolist() == list(expected)
    np.testing.assert_array_equal(found["video"], clip(path)[list(expected)])


def test_a_random_clip_starts_anywhere_that_it_fits(path):
    clips = [numbers(path, seed=s, frames=3, stride=18, sampling="random") for s in range(40)]
    assert set(map(tuple, clips)) == {(first, first + 18, first + 36) for first in range(4)}


def test_segments_draw_a_frame_from_each_part(path):
    drawn = np.array([numbers(path, seed=s, frames=10, sampling="segments") for s in range(20)])
    assert (drawn // 4 == np.arange(10)).all()
    assert set(drawn.ravel() % 4) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frames": 4, "stride": 14, "short": "error"}, "needs 43 frames, but the video has 40"),
        ({"frames": 41, "sampling": "even", "short": "error"}, "needs 41 frames"),
        ({"frames": [40]}, "needs 41 frames"),
        ({"frames": [-41]}, "needs 41 frames"),
        ({"start": 40}, "needs 41 frames, but the video has 40"),
        ({"offset": 1.6}, "offset is 1.6 s, but the video lasts 1.6 s"),
        ({"fps": 1e6}, "the most is 1048576"),
        ({"max_pixels": 3839}, "too many pixels: the header gives 80x48"),
        ({"max_pixels": 100_000}, "too many pixels: the clip has 40 frames of 80x48"),
    ],
)
def test_what_the_video_lacks_makes_a_bad_sample(path, arguments, cause):
    with pytest.raises(sk.SampleError, match=cause):
        clip(path, **arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frames": 0}, "a count from 1"),
        ({"frames": []}, "takes 1 to"),
        ({"sampling": "random"}, "needs a count"),
        ({"frames": [1, 2], "stride": 2}, "stride cannot go with a list"),
        ({"frames": 2, "sampling": "even", "stride": 2}, "stride cannot go with frames that"),
    ],
)
def test_arguments_that_conflict_are_refused(path, arguments, cause):
    with pytest.raises(sk.InvalidError, match=cause):
        clip(path, **arguments)


def test_a_list_of_one_frame_stays_a_list_in_a_file(path):
    steps = sk.read_folder(path.parent).decode_video(frames=[7])
    np.testing.assert_array_equal(rows(sk.from_json(steps.to_json()), "video")[0], clip(path)[7:8])


def test_only_a_fixed_choice_can_be_cached(path):
    reader = sk.read_folder(path.parent)
    np.testing.assert_array_equal(rows(reader.decode_video().cache(), "video")[0], clip(path))
    with pytest.raises(sk.Error, match="random"):
        rows(reader.decode_video(frames=2, sampling="random").cache(), "video")
