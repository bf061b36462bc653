"""Frame i is frame i of a straight decode, however the stream is laid out."""

import struct

import numpy as np
import pytest
from video_support import (
    H264,
    H264_GROUPS,
    RAW,
    assert_frames,
    clip,
    decode,
    encode,
    ffmpeg,
    sk,
    to_rgb,
)

X264 = f"{H264} -x264-params keyint=12:scenecut=0:b-adapt=0"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:keyint=12:bframes=3"
VP9 = "-c:v libvpx-vp9 -g 12 -cpu-used 8 -deadline realtime"
AV1 = "-c:v libaom-av1 -g 12 -cpu-used 8 -lag-in-frames 8 -crf 40"
EIGHT, TEN = "-pix_fmt yuv420p", "-pix_fmt yuv420p10le"
UNSTEADY = "-vf setpts=PTS+floor(N/10)*7/25/TB -fps_mode passthrough"
KINDS = {
    "b-frames.mp4": H264_GROUPS,
    "b-frames.mkv": H264_GROUPS,
    "b-frames.ts": H264_GROUPS,
    "b-frames.flv": H264_GROUPS,
    "b-frames.avi": H264_GROUPS,
    "b-frames.h264": H264_GROUPS,
    "open.mp4": f"{X264}:open-gop=1:bframes=3",
    "open.ts": f"{X264}:open-gop=1:bframes=3",
    "intra.mp4": f"{H264} -g 1",
    "intra-refresh.mp4": f"{X264}:intra-refresh=1",
    "interlaced.mp4": f"{X264}:tff=1",
    # The edit list that some builds of FFmpeg 7.1 write would end before the last frame.
    "unsteady.mp4": f"{H264_GROUPS} {UNSTEADY} -use_editlist 0",
    "unsteady.mkv": f"{H264_GROUPS} {UNSTEADY}",
    "late.mp4": f"{H264_GROUPS} -output_ts_offset 7.5",
    "late.mkv": f"{H264_GROUPS} -output_ts_offset 7.5",
    "fragments.mp4": f"{H264_GROUPS} -movflags frag_keyframe+dash+global_sidx",
    "negative-offsets.mp4": f"{H264_GROUPS} -movflags negative_cts_offsets",
    "h264-10.mp4": f"{H264_GROUPS} {TEN}",
    "h265-open.mp4": f"{X265} {EIGHT}",
    "h265-layers.mp4": f"{X265}:temporal-layers=1 {EIGHT}",
    "h265-10.mkv": f"{X265} {TEN}",
    "vp9.webm": f"{VP9} {EIGHT}",
    "vp9-10.mp4": f"{VP9} {TEN}",
    "av1.mp4": f"{AV1} {EIGHT}",
    "av1-10.mkv": f"{AV1} {TEN}",
    "mpeg4.avi": f"-c:v mpeg4 -bf 2 {EIGHT}",
    "mpeg4.mp4": f"-c:v mpeg4 -bf 2 {EIGHT}",
}
# Copies that start between key frames: with an edit list, or with frames that lack references.
CUTS = {
    "edited.mp4": ("b-frames.mp4", "-ss 0.66", ""),
    "edited-open.mp4": ("open.mp4", "-ss 0.66", ""),
    "orphans.mkv": ("h265-open.mp4", "", "-ss 0.3"),
    "orphans.mp4": ("h265-open.mp4", "", "-ss 0.3"),
    "mid-group.ts": ("open.ts", "", "-ss 0.2 -copyinkf"),
}


def pixels_of(name):
    return "yuv420p10le" if "-10" in name else "yuv420p"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("kinds")
    encode(*(part for name, options in KINDS.items() for part in (options, made / name)))
    for name, (source, before, after) in CUTS.items():
        ffmpeg(before, "-i", made / source, after, "-c copy", made / name)
    inputs, outputs = [], []
    for number, name in enumerate([*KINDS, *CUTS]):
        inputs += ["-threads 1 -i", made / name]
        outputs += [f"-map {number} {RAW} {pixels_of(name)}", made / f"{name}.raw"]
    ffmpeg(*inputs, *outputs)
    return made


@pytest.mark.parametrize("name", [*KINDS, *CUTS])
def test_any_frames_equal_those_of_a_straight_decode(folder, name, capfd):
    data = (folder / name).read_bytes()
    whole = clip(data)
    assert_frames(whole, to_rgb((folder / f"{name}.raw").read_bytes(), pixels_of(name)))
    count = len(whole)
    assert (count == 40) == (name in KINDS)
    assert len({frame.tobytes() for frame in whole}) == count
    draws = np.random.default_rng(0)
    lists = [[i] for i in range(count)] + [draws.integers(count, size=n) for n in (2, 3, 5, 9, 30)]
    for wanted in lists:
        np.testing.assert_array_equal(clip(data, frames=list(wanted)), whole[wanted], str(wanted))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", [name for name in KINDS if name.startswith(("b-", "late", "uns"))])
def test_timestamps_count_from_the_first_frame(folder, name):
    wanted = np.array([39, 0, 9, 10, 25])
    gaps = wanted // 10 * 7 if name.startswith("unsteady") else 0
    found = decode(folder / name, frames=list(wanted), timestamps=True)
    np.testing.assert_allclose(found["timestamps"], (wanted + gaps) / 25, atol=1e-4)
    assert found["frame_numbers"].tolist() == wanted.tolist()


@pytest.mark.parametrize("name", ["unsteady.mp4", "unsteady.mkv"])
@pytest.mark.parametrize("fps", [5, 25, 60])
def test_a_frame_rate_takes_the_frame_that_is_showing(folder, name, fps):
    ticks = np.arange(40) + np.arange(40) // 10 * 7
    moments = np.arange(np.ceil(61 / 25 * fps - 0.1)) / fps
    expected = np.searchsorted(ticks, moments * 25 + 1e-6, "right") - 1
    found = decode(folder / name, fps=fps, timestamps=True)
    assert found["frame_numbers"].tolist() == expected.tolist()
    np.testing.assert_array_equal(found["video"], clip(folder / name)[expected])


@pytest.mark.parametrize("name", ["b-frames.mp4", "h265-open.mp4"])
def test_a_frame_that_nothing_refers_to_is_decoded_only_if_it_is_wanted(folder, name):
    data = bytearray((folder / name).read_bytes())
    # Packets come as frames 0, 4, 2, 1, 3. This spoils frame 1, after its length and type.
    sizes = struct.unpack_from(">4I", data, data.rindex(b"stsz") + 16)
    start = data.index(b"mdat") + 4 + sum(sizes[:3])
    data[start + 8 : start + sizes[3]] = b"\xff" * (sizes[3] - 8)
    with pytest.raises(sk.SampleError, match="the data is damaged"):
        clip(bytes(data), frames=[1])
    np.testing.assert_array_equal(
        clip(bytes(data), frames=[0, 3, 6]), clip(folder / name)[[0, 3, 6]]
    )


@pytest.mark.parametrize("name", ["b-frames.mp4", "open.mp4", "vp9-10.mp4"])
def test_an_edit_list_cuts_what_it_does_for_ffmpeg(folder, tmp_path, name):
    data = bytearray((folder / name).read_bytes())
    at = data.rindex(b"elst") + 12
    _, delay = struct.unpack_from(">II", data, at)
    # In milliseconds, of which the last frame starts at 1560, and in the track's ticks.
    edits = [(1600, 0), (1561, 0), (1560, 0), (1441, 0), (9000, 0), (1600, 1), (1600, 512)]
    inputs, outputs, counts = [], [], set()
    for number, (length, late) in enumerate(edits):
        struct.pack_into(">II", data, at, length, delay + late)
        (tmp_path / f"{number}.mp4").write_bytes(data)
        inputs += ["-threads 1 -i", tmp_path / f"{number}.mp4"]
        outputs += [f"-map {number} {RAW} {pixels_of(name)}", tmp_path / f"{number}.raw"]
    ffmpeg(*inputs, *outputs)
    for number in range(len(edits)):
        found = clip(tmp_path / f"{number}.mp4")
        assert_frames(found, to_rgb((tmp_path / f"{number}.raw").read_bytes(), pixels_of(name)))
        counts.add(len(found))
    assert counts == {37, 39, 40}
