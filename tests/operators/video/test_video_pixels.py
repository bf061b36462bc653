"""Colours, rotation and crops of decoded frames."""

import struct

import numpy as np
import pytest
from video_support import H264, assert_frames, clip, encode, ffmpeg, scene, sk, straight

TAGS = {"bt601": "smpte170m", "bt709": "bt709", "bt2020": "bt2020nc"}
COLOURS = [(matrix, full) for matrix in TAGS for full in (False, True)]
PATCHES = np.array([(200, 30, 40), (20, 210, 60), (30, 40, 220), (0, 0, 0), (255, 255, 255)], "u1")


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    folder, outputs = tmp_path_factory.mktemp("colours"), []
    for matrix, full in COLOURS:
        levels = "pc" if full else "tv"
        outputs += [
            f"-vf scale=out_color_matrix={matrix}:out_range={levels}:flags=accurate_rnd "
            f"-c:v libx264 -qp 0 -pix_fmt yuv444p10le -colorspace {TAGS[matrix]} "
            f"-color_range {levels}",
            folder / f"{matrix}-{full}.mp4",
        ]
    encode(*outputs, pictures=np.broadcast_to(PATCHES[:, None, None], (5, 16, 48, 3)))
    return folder


@pytest.mark.parametrize(("matrix", "full"), COLOURS)
def test_colours_come_back_as_they_were_encoded(colours, matrix, full):
    found = clip(colours / f"{matrix}-{full}.mp4").astype(int)
    assert np.abs(found - PATCHES[:, None, None]).max() <= 1


@pytest.mark.parametrize("pixels", ["yuvj420p", "yuv422p", "yuv444p", "yuv422p10le"])
def test_each_subsampling_follows_the_formula(tmp_path, pixels):
    path = encode(f"{H264} -pix_fmt {pixels} -colorspace bt709", tmp_path / "a.mp4", count=3)
    expected = straight(path, pixels, matrix="bt709", full="j" in pixels)
    assert_frames(clip(path), expected)
    assert_frames(clip(path, dtype="uint16"), expected)


def test_rgb_and_grey_streams_are_exact(tmp_path):
    grey = scene(3)[..., :1].repeat(3, -1)
    np.testing.assert_array_equal(
        clip(encode("-c:v libx264rgb -qp 0", tmp_path / "a.mp4")), scene(40)
    )
    path = encode("-c:v ffv1 -pix_fmt gray", tmp_path / "a.mkv", pictures=grey)
    np.testing.assert_array_equal(clip(path), grey)


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    path = tmp_path_factory.mktemp("odd") / "odd.mp4"
    options = "-c:v libvpx-vp9 -deadline realtime -pix_fmt yuv420p"
    return encode(options, path, pictures=scene(3, 45, 71))


def test_an_odd_size_is_kept(odd):
    assert_frames(clip(odd), straight(odd, size=(45, 71)))


def with_matrix(path, a, b, c, d):
    data = bytearray(path.read_bytes())
    matrix = [value << 16 for value in (a, b, 0, c, d, 0, 0, 0, 1 << 14)]
    struct.pack_into(">9i", data, data.rindex(b"tkhd") + 44, *matrix)
    return bytes(data)


# ISO 14496-12 takes the point x, y to a x + c y, b x + d y, with y downwards.
TURNS = {
    (1, 0, 0, 1): lambda video: video,
    (0, 1, -1, 0): lambda video: np.rot90(video, -1, (1, 2)),
    (-1, 0, 0, -1): lambda video: np.rot90(video, 2, (1, 2)),
    (0, -1, 1, 0): lambda video: np.rot90(video, 1, (1, 2)),
    (-1, 0, 0, 1): lambda video: video[:, :, ::-1],
    (1, 0, 0, -1): lambda video: video[:, ::-1],
    (0, 1, 1, 0): lambda video: video.swapaxes(1, 2),
    (0, -1, -1, 0): lambda video: video.swapaxes(1, 2)[:, ::-1, ::-1],
}


@pytest.mark.parametrize("matrix", TURNS)
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_frames_are_upright_and_a_crop_is_that_part_of_them(odd, matrix, dtype):
    data = with_matrix(odd, *matrix)
    upright = TURNS[matrix](clip(odd, dtype=dtype))
    np.testing.assert_array_equal(clip(data, dtype=dtype), upright)
    np.testing.assert_array_equal(clip(data, orient=False), clip(odd))
    for top, left, height, width in [(0, 0, 1, 1), (3, 5, 1, 1), (1, 2, 37, 33), (2, 1, 43, 44)]:
        steps = sk.Pipeline().decode_video(dtype=dtype)
        steps = steps.crop(top=top, left=left, height=height, width=width)
        found = steps.apply(data=np.frombuffer(data, np.uint8))["video"]
        np.testing.assert_array_equal(found, upright[:, top : top + height, left : left + width])


def test_a_phones_rotation_is_undone_as_the_ffmpeg_command_undoes_it(tmp_path):
    path = encode(H264, tmp_path / "a.mp4", count=2)
    path.write_bytes(with_matrix(path, 0, 1, -1, 0))
    assert_frames(clip(path), straight(path, size=(80, 48)))


def test_frames_take_the_size_of_the_clips_first_when_a_stream_changes_its(tmp_path):
    small = encode(f"{H264} -s 40x24", tmp_path / "small.h264", count=2).read_bytes()
    large = encode(H264, tmp_path / "large.h264", count=2).read_bytes()
    found = clip(large + small)
    np.testing.assert_array_equal(found[:2], clip(large))
    assert np.abs(found[2:] - scene(2).astype(int)).mean() < 20
    np.testing.assert_array_equal(clip(large + small, start=2), clip(small))


def test_a_stream_is_chosen_among_the_video_streams(tmp_path):
    first = encode(f"{H264} -s 32x16", tmp_path / "b.mp4", H264, tmp_path / "a.mp4", count=4)
    both = tmp_path / "both.mkv"
    inputs = ["-f lavfi -i sine=d=0.2 -i", first, "-i", tmp_path / "b.mp4"]
    ffmpeg(*inputs, "-map 0 -map 1 -map 2 -c copy", both)
    np.testing.assert_array_equal(clip(both), clip(first))
    assert_frames(clip(both, stream=1), straight(both, size=(16, 32), stream=1))
    with pytest.raises(sk.Error, match="no video stream 2: the file has 2"):
        clip(both, stream=2)
