"""Sound and picture of one file share one clock, and lost packets move nothing."""

import json
import subprocess

import numpy as np
import pytest
from video_support import H264, H264_GROUPS, clip, encode, ffmpeg, rows, sk

STEPS, RATE = sk.Pipeline(), 48000
PCM, KEEP_TIMES = "-c:a pcm_s16le", "-fps_mode passthrough"
GAP = "-af aselect=not(between(t\\,0.3\\,0.7))"


def sources(picture_delay=0.0, sound_delay=0.0, seconds=2):
    """A player shows a flash and sounds a beep together, at 1.6 s."""
    frame, second = round((1.6 - picture_delay) * 25), 1.6 - sound_delay
    flash = f"color=s=32x32:r=25:d=2,geq=lum='if(gte(N,{frame}),235,16+N)':cb=128:cr=128"
    beep = f"aevalsrc='sin(6000*t)*if(gte(t,{second}),0.8,0.05)':s={RATE}:d={seconds}"
    inputs = (picture_delay, flash), (sound_delay, beep)
    return " ".join(f"-itsoffset {delay} -f lavfi -i {source}" for delay, source in inputs)


KINDS = {
    "a.mp4": H264,
    "fragments.mp4": f"{H264} -movflags frag_keyframe+empty_moov+delay_moov",
    "a.mov": f"{H264} -c:a alac",
    "a.mkv": f"{H264} -c:a aac",
    "a.webm": "-c:v libvpx -deadline realtime -c:a libopus",
    "a.flv": f"{H264} -c:a aac",
    "a.ts": f"{H264} -c:a aac -pes_payload_size 0",
    "wraps.ts": f"{H264} -c:a ac3 -pes_payload_size 0 -output_ts_offset 95442.1",
}
CASES = {
    "together": (sources(), ""),
    "late sound": (sources(sound_delay=0.4), ""),
    "late picture": (sources(picture_delay=0.4), ""),
    "gap": (sources(), GAP),
}


@pytest.fixture(scope="module", params=CASES)
def folder(request, tmp_path_factory):
    made, (inputs, filters) = tmp_path_factory.mktemp("clock"), CASES[request.param]
    pairs = ((f"{options} {filters} {KEEP_TIMES}", made / name) for name, options in KINDS.items())
    ffmpeg(inputs, *(part for pair in pairs for part in pair))
    return made


def sound_of(data, **arguments):
    return STEPS.decode_audio(**arguments).apply(data=data)["audio"]


def beep_time(sound):
    return np.flatnonzero(np.abs(sound) > 0.4)[0] / RATE


def flash_time(frames):
    return np.flatnonzero(frames.mean((1, 2, 3)) > 200)[0] / 25


@pytest.mark.parametrize("name", KINDS)
def test_the_beep_sounds_with_the_flash(folder, name):
    data = (folder / name).read_bytes()
    whole = sound_of(data)
    assert beep_time(whole) == pytest.approx(flash_time(clip(data)), abs=0.02)
    for offset in (0.2, 0.6, 1):
        window = sound_of(data, offset=offset, duration=0.7)
        np.testing.assert_array_equal(window, whole[round(offset * RATE) :][: round(0.7 * RATE)])
    assert beep_time(sound_of(data, offset=1.1, exact=False)) == pytest.approx(
        beep_time(whole) - 1.1, abs=0.001
    )


def test_a_negative_offset_reaches_the_sound_before_the_first_frame(tmp_path):
    ffmpeg(sources(picture_delay=0.4), H264, PCM, KEEP_TIMES, tmp_path / "a.mkv")
    track = np.frombuffer(ffmpeg("-i", tmp_path / "a.mkv", "-f f32le -"), np.float32)
    data = (tmp_path / "a.mkv").read_bytes()
    np.testing.assert_array_equal(sound_of(data), track[round(0.4 * RATE) :])
    np.testing.assert_array_equal(sound_of(data, offset=-0.5), np.pad(track, (RATE // 10, 0)))


def test_a_cut_between_key_frames_keeps_its_sound_in_step(tmp_path):
    ffmpeg(sources(), H264_GROUPS, tmp_path / "a.mp4")
    ffmpeg("-ss 0.68 -i", tmp_path / "a.mp4", "-c copy", tmp_path / "edited.mp4")
    ffmpeg("-i", tmp_path / "a.mp4", "-ss 0.2 -c copy -copyinkf", tmp_path / "mid-group.ts")
    for name in ("edited.mp4", "mid-group.ts"):
        data = (tmp_path / name).read_bytes()
        assert beep_time(sound_of(data)) == pytest.approx(flash_time(clip(data)), abs=0.005)


def test_each_clip_has_its_own_sound_and_silence_where_that_has_ended(tmp_path):
    ffmpeg(sources(seconds=1), H264, PCM, tmp_path / "a.mov")
    track = np.frombuffer(ffmpeg("-i", tmp_path / "a.mov", "-f f32le -"), np.float32)
    expected = np.pad(track, (0, RATE)).reshape(5, -1)
    clips = sk.read_clips(tmp_path, length=10)
    np.testing.assert_array_equal(rows(clips.decode_audio(), "audio"), expected)
    found = rows(clips.decode_audio(offset=0.1, duration=9), "audio")
    np.testing.assert_array_equal(found, expected[:, RATE // 10 :])


def test_the_readers_stream_is_the_decoders(tmp_path):
    second = "-f lavfi -i color=s=16x16:r=10:d=2 -map 0 -map 1 -map 2"
    ffmpeg(sources(), second, H264, PCM, tmp_path / "a.mkv")
    views = [STEPS.decode_video(), STEPS.decode_audio()]
    steps = sk.read_clips(tmp_path, length=5, stream=1)
    both = steps.views(views, input="data", outputs=["video", "audio"])
    assert [frames.shape for frames in rows(both, "video")] == [(5, 16, 16, 3)] * 4
    assert [len(sound) for sound in rows(both, "audio")] == [RATE // 2] * 4


def test_a_segments_fields_cut_the_picture_too(tmp_path):
    data = encode(H264, tmp_path / "a.mp4").read_bytes()
    found = STEPS.decode_video(offset=0.2).apply(data=data, offset=0.4, duration=0.6)
    np.testing.assert_array_equal(found["video"], clip(data)[15:25])


def without_packet(path, kind, number, reach=8):
    """Zeroes the bytes around the start of a packet, which hold its header."""
    command = ["ffprobe", "-v", "error", "-select_streams", kind, "-show_entries", "packet=pos"]
    packets = json.loads(subprocess.check_output([*command, "-of", "json", path]))["packets"]
    data, start = path.read_bytes(), int(packets[number]["pos"])
    return data[: start - reach] + bytes(2 * reach) + data[start + reach :]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", f"{H264_GROUPS} -cluster_time_limit 200"),
        ("a.webm", "-c:v libvpx -deadline realtime -g 12 -cluster_time_limit 200"),
        ("a.avi", "-c:v mjpeg"),
        ("b.avi", "-c:v mpeg4 -g 1"),
        ("a.ts", f"{H264} -g 1"),
        ("a.flv", f"{H264} -g 1"),
        ("a.ogv", "-c:v libtheora -g 1 -page_duration 40000"),
    ],
)
@pytest.mark.parametrize("number", [14, 36])
def test_a_lost_frame_does_not_give_its_number_to_the_next(tmp_path, name, options, number):
    data = without_packet(encode(options, tmp_path / name), "v", number)
    with pytest.raises(sk.SampleError, match="frames are lost after the first"):
        clip(data, frames=[-1])


@pytest.mark.parametrize("name", ["a.ts", "a.m2ts"])
def test_a_frame_that_is_lost_with_its_pes_header_is_noticed(tmp_path, name):
    parts = encode(f"{H264} -g 1", tmp_path / name).read_bytes().split(b"\0\0\1\xe0")
    data = b"\0\0\1\xe0".join(parts[:10]) + bytes(4) + b"\0\0\1\xe0".join(parts[10:])
    with pytest.raises(sk.SampleError, match="frames are lost after the first 9"):
        clip(data, frames=[20])


def test_an_mpeg_picture_that_the_decoder_passes_over_is_noticed(tmp_path):
    data = bytearray(encode("-c:v mpeg2video -g 1", tmp_path / "a.ts").read_bytes())
    at = -1
    for _ in range(10):
        at = data.index(b"\0\0\1\0", at + 1)
    data[at : at + 6] = bytes(6)
    with pytest.raises(sk.SampleError, match="frames are lost"):
        clip(bytes(data), frames=[20])


@pytest.mark.parametrize("box", [b"moof", b"mdat"])
def test_a_lost_fragment_is_noticed_and_a_trailer_is_not(tmp_path, box):
    path = encode(f"{H264_GROUPS} -movflags frag_keyframe+empty_moov", tmp_path / "a.mp4")
    data = path.read_bytes()
    at = data.index(box, data.index(box) + 4)
    for start in (at, at - 4):
        with pytest.raises(sk.SampleError, match="fragments of the MP4 are lost"):
            clip(data[:start] + bytes(at + 4 - start) + data[at + 4 :], frames=[15])
    assert len(clip(data + bytes(100))) == 40


def test_transport_streams_that_were_joined_lose_nothing(tmp_path):
    parts = [
        encode(f"{H264} -bf 0 -output_ts_offset {start}", tmp_path / "a.ts", count=10).read_bytes()
        for start in (0, 0.4)
    ]
    np.testing.assert_array_equal(clip(b"".join(parts)), np.concatenate([clip(parts[0])] * 2))


def test_lost_sound_is_not_closed_up(tmp_path):
    ffmpeg(sources(), KINDS["a.ts"], tmp_path / "a.ts", "-c:v mpeg4", PCM, tmp_path / "a.avi")
    whole = sound_of((tmp_path / "a.ts").read_bytes())
    assert beep_time(sound_of(without_packet(tmp_path / "a.ts", "a", 20))) == pytest.approx(
        beep_time(whole), abs=0.001
    )
    with pytest.raises(sk.SampleError, match="the audio is damaged after 0.4"):
        sound_of(without_packet(tmp_path / "a.avi", "a", 20), offset=1, duration=0.1)


def test_sound_that_loses_its_last_cluster_is_not_just_shorter(tmp_path):
    ffmpeg(sources(), "-vn -c:a flac", tmp_path / "a.mka")
    with pytest.raises(sk.SampleError, match="the audio is damaged after 1"):
        sound_of(without_packet(tmp_path / "a.mka", "a", -4, reach=3))
    assert len(sound_of((tmp_path / "a.mka").read_bytes() + bytes(64))) == 2 * RATE
