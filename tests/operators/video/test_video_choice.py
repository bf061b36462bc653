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
        ({"frames": 6, "sampling": "uniform"}, [0, 6, 13, 20, 26, 33]),
        ({"fps": 5, "max_frames": 8}, range(0, 40, 5)),
        ({"fps": 2, "max_frames": 99, "min_frames": 2, "frame_multiple": 2}, [0, 12, 25, 37]),
        ({"fps": 5, "max_frames": 4}, [0, 10, 20, 30]),
        ({"fps": 5, "frame_multiple": 3}, [0, 6, 13, 20, 26, 33]),
        ({"fps": 1, "min_frames": 3, "frame_multiple": 2}, [0, 10, 20, 30]),
        ({"fps": 1, "min_frames": 99}, range(40)),
        ({"fps": 25, "max_frames": 2, "offset": 0.4, "duration": 0.4}, [10, 15]),
        ({"max_frames": 5}, range(0, 40, 8)),
        ({"max_frames": 99}, range(40)),
        ({"frame_multiple": 2, "offset": 1.56}, [39, 39]),
        ({"fps": 2, "sampling": "uniform"}, [0, 13, 26]),
        ({"fps": 99, "sampling": "uniform"}, range(40)),
        ({"fps": 5, "max_frames": 3, "sampling": "even"}, [0, 19, 39]),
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
        ({"sampling": "uniform"}, "needs a count for frames, or fps or max_frames"),
        ({"sampling": "random", "max_frames": 4}, "needs a count"),
        ({"frames": 8, "max_frames": 4}, "cannot go with frames"),
        ({"min_frames": 8, "max_frames": 4}, "max_frames must be at least"),
        ({"min_frames": 5, "max_frames": 5, "frame_multiple": 2}, "max_frames must be at least"),
        ({"max_frames": 1, "frame_multiple": 2}, "max_frames must be at least"),
        ({"max_frames": 4, "start": 1}, "use offset and fps"),
        ({"max_frames": 4, "stride": 2}, "use offset and fps"),
    ],
)
def test_arguments_that_conflict_are_refused(path, arguments, cause):
    with pytest.raises(sk.InvalidError, match=cause):
        clip(path, **arguments)


def test_a_lowered_rate_goes_by_time_where_frames_are_uneven(tmp_path):
    timing = "-vf setpts='if(lt(N,30),N,30+(N-30)*9)' -fps_mode passthrough"
    uneven = encode(f"{timing} {H264_GROUPS}", tmp_path / "a.mkv")
    assert numbers(uneven, fps=5, max_frames=4) == [0, 30, 33, 36]


def test_videos_of_unlike_lengths_are_padded_with_their_timestamps(tmp_path):
    for count in (10, 40):
        encode(H264_GROUPS, tmp_path / f"{count}.mp4", count=count)
    steps = sk.read_folder(tmp_path).decode_video(fps=5, max_frames=4, timestamps=True)
    (batch,) = sk.Loader(steps.resize(size=(8, 8)).pad(), 2)
    assert batch["video"].shape == (2, 4, 8, 8, 3) and not batch["video"][0, 2:].any()
    assert batch["frame_numbers"].tolist() == [[0, 5, 0, 0], [0, 10, 20, 30]]


def test_a_list_of_one_frame_stays_a_list_in_a_file(path):
    steps = sk.read_folder(path.parent).decode_video(frames=[7])
    np.testing.assert_array_equal(rows(sk.from_json(steps.to_json()), "video")[0], clip(path)[7:8])


def test_only_a_fixed_choice_can_be_cached(path):
    reader = sk.read_folder(path.parent)
    np.testing.assert_array_equal(rows(reader.decode_video().cache(), "video")[0], clip(path))
    with pytest.raises(sk.Error, match="random"):
        rows(reader.decode_video(frames=2, sampling="random").cache(), "video")
