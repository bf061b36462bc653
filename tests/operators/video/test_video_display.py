"""A clip is what a player shows: the main stream, upright, at its width and in its colours."""

import numpy as np
import pytest
from video_support import H264, H264_GROUPS, clip, encode, ffmpeg, scene, sk

X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none"
TO_709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
# BT.709 colours in units of reference white. The first three lie below the knee.
LIGHTS = np.array([(0, 0, 0), (0.18, 0.18, 0.18), (0.45, 0.05, 0.1), (1, 1, 1), (3, 1.5, 0.3)])


def hdr_signals(curve):
    """By BT.2100, in the direction opposite to the decoder's."""
    nits = 203 * LIGHTS @ np.linalg.inv(TO_709).T
    if curve == "smpte2084":
        power = (nits / 10000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    luminance = np.maximum(nits @ [0.2627, 0.678, 0.0593] / 1000, 1e-9)[:, None]
    light = nits / 1000 / luminance ** (0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
    return np.where(light <= 1 / 12, np.sqrt(3 * light), upper)


@pytest.mark.parametrize("curve", ["smpte2084", "arib-std-b67"])
@pytest.mark.parametrize("pixels", ["yuv444p12le", "gbrp12le"])
def test_hdr_is_tone_mapped(tmp_path, curve, pixels):
    signals, path = hdr_signals(curve), tmp_path / "a.mkv"
    red, green, blue = signals.T
    luma = signals @ [0.2627, 0.678, 0.0593]
    planes = 16 * np.array(
        [16 + 219 * luma, 128 + 224 * (blue - luma) / 1.8814, 128 + 224 * (red - luma) / 1.4746]
    )
    planes = planes if "yuv" in pixels else 4095 * np.array([green, blue, red])
    raw = np.round(planes.T).astype("<u2").repeat(16 * 16).tobytes()
    tags = f"-vf setparams=color_trc={curve}:color_primaries=bt2020"
    ffmpeg(f"-f rawvideo -pix_fmt {pixels} -s 16x16 -i pipe:0 -c:v ffv1 {tags}", path, data=raw)
    brightest = LIGHTS.max(1, keepdims=True).clip(0.5)
    expected = (LIGHTS / brightest * (1 - 0.25 / brightest)) ** (1 / 2.4)
    assert np.abs(clip(path) - 255 * expected[:, None, None]).max() < 1.5
    assert np.abs(clip(path, dtype="uint16") / 65535 - expected[:, None, None]).max() < 0.004
    assert np.abs(clip(path, tone_map=False) - 255 * signals[:, None, None]).max() < 1.5


def test_a_crop_of_hdr_is_that_part_of_the_whole(tmp_path):
    path = encode(
        f"{X265} -pix_fmt yuv420p10le -vf setparams=color_trc=smpte2084",
        tmp_path / "a.mp4",
        count=2,
    )
    steps = sk.Pipeline().decode_video().crop(top=3, left=5, height=20, width=31)
    found = steps.apply(data=path.read_bytes())["video"]
    np.testing.assert_array_equal(found, clip(path)[:, 3:23, 5:36])
    assert not np.array_equal(clip(path), clip(path, tone_map=False))


def test_colours_that_are_no_ycbcr_are_refused(tmp_path):
    with pytest.raises(sk.SampleError, match="the colours are YCgCo"):
        clip(
            encode(
                f"{H264} -bsf:v h264_metadata=matrix_coefficients=8", tmp_path / "a.mp4", count=1
            )
        )


@pytest.mark.parametrize(("codec", "header"), [(H264_GROUPS, b"\x06"), (X265, b"\x4e\x01")])
@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("flip", [False, True])
def test_an_orientation_in_the_stream_turns_every_frame(tmp_path, codec, header, quarters, flip):
    name = "a.hevc" if codec == X265 else "a.h264"
    plain = encode(f"{codec} -pix_fmt yuv420p", tmp_path / name, count=14).read_bytes()
    # A message that flips and then turns anticlockwise, and holds for the rest of the stream.
    bits = flip << 22 | quarters << 19 | (0b11000 if codec == X265 else 0b01001)
    payload = bits.to_bytes(3, "big") + b"\x80"
    at = plain.index(b"\0\0\1" + header)
    (tmp_path / name).write_bytes(
        plain[:at] + b"\0\0\1" + header + b"\x2f\x03" + payload + plain[at:]
    )
    stored = clip(plain)
    expected = np.rot90(stored[:, :, ::-1] if flip else stored, quarters, (1, 2))
    np.testing.assert_array_equal(clip(tmp_path / name), expected)
    np.testing.assert_array_equal(clip(tmp_path / name, frames=[13]), expected[13:])
    np.testing.assert_array_equal(clip(tmp_path / name, orient=False), stored)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_clip_from_a_later_group_is_turned_too(tmp_path, name):
    turned = "-bsf:v h264_metadata=display_orientation=insert:rotate=180"
    encode(H264_GROUPS, tmp_path / "plain.mp4", f"{H264_GROUPS} {turned}", tmp_path / name)
    expected = clip(tmp_path / "plain.mp4")[30:, ::-1, ::-1]
    np.testing.assert_array_equal(clip(tmp_path / name, start=30), expected)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", H264), ("a.ts", H264), ("a.mkv", "-c:v ffv1 -pix_fmt gbrp")]
)
@pytest.mark.parametrize("stored", [40, 120])
def test_pixels_that_are_not_square_are_stretched(tmp_path, name, codec, stored):
    path = encode(f"-vf setsar=1,scale={stored}:48 {codec} -crf 10", tmp_path / name, count=2)
    assert np.abs(clip(path) - scene(2).astype(int)).mean() < 12
    assert clip(path, square_pixels=False).shape == (2, 48, stored, 3)


def test_a_scalers_rounding_is_not_undone(tmp_path):
    path = encode(f"-vf setsar=1,scale=82:48 {H264}", tmp_path / "a.mp4", count=1)
    assert clip(path).shape == (1, 48, 82, 3)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
@pytest.mark.parametrize(
    ("seconds", "flags", "main"),
    [(0.04, "default 0", 1), (0.04, "0 0", 1), (1, "0 default", 1), (1, "default default", 0)],
)
def test_the_main_stream_is_the_first_default_that_moves(tmp_path, name, seconds, flags, main):
    inputs = f"-f lavfi -i color=s=16x16:d={seconds} -f lavfi -i color=s=32x32:d=1 -map 0 -map 1"
    marks = "-disposition:0 {} -disposition:1 {}".format(*flags.split())
    ffmpeg(inputs, H264, marks, tmp_path / name)
    assert clip(tmp_path / name).shape[1] == (16, 32)[main]
    assert clip(tmp_path / name, stream=0).shape[1] == 16


@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [("a.apng", "", 0), ("a.mjpeg", "-q:v 1", 5), ("a.dv", "-pix_fmt yuv420p", 8)],
)
def test_streams_without_a_container(tmp_path, name, options, tolerance):
    pictures = scene(4, 576, 720) if name == "a.dv" else scene(4)
    whole = clip(encode(options, tmp_path / name, pictures=pictures))
    assert np.abs(whole - pictures.astype(int)).mean() <= tolerance
    found = sk.Pipeline().decode_video(frames=[3, 1], timestamps=True)
    found = found.apply(data=(tmp_path / name).read_bytes())
    np.testing.assert_array_equal(found["video"], whole[[3, 1]])
    np.testing.assert_allclose(found["timestamps"], [0.12, 0.04], atol=1e-4)


def test_one_jpeg_is_no_video(tmp_path):
    with pytest.raises(sk.SampleError, match="one JPEG picture"):
        clip(encode("", tmp_path / "a.jpg", count=1))
