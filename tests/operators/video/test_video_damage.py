"""A bad media file costs one sample, prints nothing, and reaches no other file or address."""

import ctypes
import os
import re
import socket
import struct

import numpy as np
import pytest
from video_support import H264, H264_GROUPS, clip, encode, ffmpeg, run_script, sk

KINDS = {
    "h264.mp4": f"{H264_GROUPS} -movflags faststart",
    "tables-last.mp4": H264_GROUPS,
    "h264.mkv": H264_GROUPS,
    "h264.ts": H264_GROUPS,
    "h265.mp4": "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:keyint=12",
    "vp9.webm": "-c:v libvpx-vp9 -deadline realtime -g 12",
    "av1.mp4": "-c:v libaom-av1 -usage realtime -cpu-used 8 -g 12",
    "mpeg4.avi": "-c:v mpeg4 -bf 2",
}


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    pairs = ((f"{options} -pix_fmt yuv420p", folder / name) for name, options in KINDS.items())
    encode(*(part for pair in pairs for part in pair))
    return folder


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"\0\0\0\x20ftyp", "8 bytes are too few"),
        (b"\n<!DOCTYPE html><html><body>404</body></html>", "an HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "a git-lfs pointer"),
        (b"\x01\x02 nothing that anybody knows", "known format .it starts with 01 02"),
        (b"\x89PNG\r\n\x1a\n" + bytes(64), "png.*which is not read as audio or video"),
    ],
)
def test_a_file_that_is_no_video_says_what_it_is(data, cause):
    with pytest.raises(sk.SampleError, match=f"(?i){cause}"):
        clip(data)


def test_a_sound_file_has_no_video_stream():
    with pytest.raises(sk.SampleError, match="the file has no video stream"):
        clip(ffmpeg("-f lavfi -i sine=d=0.1 -f wav pipe:1"))


@pytest.mark.parametrize("name", KINDS)
def test_a_cut_file_is_bad_even_if_the_clip_lies_before_the_cut(good, name):
    data = (good / name).read_bytes()
    for size in (len(data) // 2 | 1, len(data) - 1):
        with pytest.raises(sk.SampleError, match="the file is truncated"):
            clip(data[:size], frames=1)


@pytest.mark.parametrize("name", ["h264.mp4", "h265.mp4"])
def test_damage_costs_the_clips_that_depend_on_it(good, name):
    data = bytearray((good / name).read_bytes())
    start = data.index(b"mdat") + 4
    first_size = struct.unpack_from(">I", data, data.index(b"stsz") + 16)[0]
    data[start + first_size - 150 : start + first_size + 150] = bytes(range(150)) * 2
    with pytest.raises(sk.SampleError, match="the data is damaged"):
        clip(bytes(data), frames=[8])
    np.testing.assert_array_equal(clip(bytes(data), frames=[30]), clip(good / name, frames=[30]))


def with_words(data, box, first, *words):
    """Overwrites 32-bit words of an MP4 box's content."""
    at = data.index(box) + 4 + 4 * first
    return data[:at] + struct.pack(f">{len(words)}I", *words) + data[at + 4 * len(words) :]


def test_a_header_cannot_claim_more_frames_than_there_are_bytes(good):
    data, count = (good / "h264.mp4").read_bytes(), 5_000_000
    data = with_words(with_words(data, b"stsz", 1, 1, count), b"stts", 2, count)
    with pytest.raises(sk.SampleError, match=f"claims {count} frames in {len(data)} bytes"):
        clip(with_words(data, b"stsc", 3, count), frames=1)


def test_a_cut_file_that_does_not_give_its_length_is_one_bad_sample(good, tmp_path):
    data = with_words((good / "h264.mp4").read_bytes(), b"mdat", -2, 0)
    assert len(clip(data)) == 40
    (tmp_path / "cut.mp4").write_bytes(data[:-1000])
    steps = sk.read_clips(tmp_path, length=2).decode_video(frames=2)
    with sk.Loader(steps, 1) as loader:
        assert len(loader) == 1
        with pytest.raises(sk.SampleError, match="the file is truncated"):
            next(iter(loader))


def test_a_track_of_the_other_kind_is_not_read(good, tmp_path):
    both = tmp_path / "both.mp4"
    ffmpeg("-f lavfi -i sine=d=1 -i", good / "h264.mp4", "-map 0 -map 1 -c:v copy", both)
    data = both.read_bytes()
    data = data[: data.index(b"moov")] + with_words(data[data.index(b"moov") :], b"stsd", 1, 0)
    np.testing.assert_array_equal(clip(data), clip(good / "h264.mp4"))
    with pytest.raises(sk.SampleError, match="the header is damaged"):
        sk.Pipeline().decode_audio().apply(data=np.frombuffer(data, np.uint8))
    with pytest.raises(sk.SampleError, match="the file has no audio stream"):
        sk.Pipeline().decode_audio().apply(data=np.fromfile(good / "h264.mp4", np.uint8))


def test_a_clip_does_not_depend_on_whether_its_file_was_met_before(tmp_path):
    """The stream starts with frames that lack references, and has its headers only there."""
    options = "keyint=12:scenecut=0:b-adapt=0:open-gop=1:bframes=3"
    whole = encode(f"{H264} -x264-params {options}", tmp_path / "whole.ts", count=90)
    data = ffmpeg("-i", whole, "-ss 0.3 -c copy -f mpegts pipe:1")
    at = data.index(b"\0\0\1\x68") + 4
    unknown = re.sub(b"\0\0\1[\x67\x68]", b"\0\0\1\x1e", data[at:])
    filler = b"\x47\x1f\xff\x10".ljust(188, b"\xff") * 6000
    (tmp_path / "a.ts").write_bytes(data[:at] + unknown + filler)

    def outcome(loader):
        try:
            return loader.batch(0, 0)["video"][0].tobytes()
        except sk.SampleError:
            return None

    with sk.Loader(sk.read_glob(f"{tmp_path}/a.ts").decode_video(frames=[-1]), 1) as loader:
        assert outcome(loader) == outcome(loader)


def test_files_with_random_damage_cost_one_sample_each_and_repeat(stoker, good, tmp_path):
    draws = np.random.default_rng(0)
    for name in KINDS:
        whole = np.fromfile(good / name, np.uint8)
        for number in range(25):
            data, count = whole.copy(), number**2 // 8
            data[draws.integers(len(data), size=count)] = draws.integers(256, size=count)
            data.tofile(tmp_path / f"{number:02}-{name}")
    steps = [
        {"op": "read_folder", "root": tmp_path},
        {"op": "decode_video", "frames": 5, "sampling": "segments", "max_pixels": 10**6},
        {"op": "resize", "size": [8, 8]},
    ]
    options = ("--on-error", "skip", "--batch-size", 200)
    (first,), (again,) = (stoker.batches(steps, *options, "--threads", n) for n in (1, 3))
    assert set(range(len(KINDS))) < set(first["index"]) < set(range(200))
    np.testing.assert_array_equal(first["video"], again["video"])


def test_ffmpeg_prints_nothing_for_stoker_and_still_prints_for_the_program(good):
    script = """
        import ctypes, tempfile
        data = np.fromfile(sys.argv[1], np.uint8)
        data[data.tobytes().index(b"mdat") + 4 :] = 7
        with tempfile.TemporaryFile() as printed:
            kept = os.dup(2)
            os.dup2(printed.fileno(), 2)
            try:
                sk.Pipeline().decode_video().apply(data=data)
            except sk.SampleError:
                maps = open("/proc/self/maps")
                path = next(row.split()[-1] for row in maps if "libavutil" in row)
                ctypes.CDLL(path).av_log(None, 16, b"the program's own")
            os.dup2(kept, 2)
            printed.seek(0)
            print(printed.read().decode())
        """
    plain = {"AV_LOG_FORCE_NOCOLOR": 1}
    assert run_script(script, good / "h264.mp4", env=plain) == "the program's own\n"
    assert "NAL" in run_script(script, good / "h264.mp4", env=plain | {"STOKER_FFMPEG_LOG": 1})


def referring_movie(data, target):
    """Makes the movie's data reference an alias for the absolute path `target`."""
    path = b"/" + bytes(target).replace(b"/", b":").lstrip(b":")
    record = bytearray(150)
    record[50 : 51 + len(target.name)] = bytes([len(target.name)]) + target.name.encode()
    struct.pack_into(">hh", record, 130, 1, 1)
    record += struct.pack(">hH", 2, len(path)) + path + bytes(len(path) % 2) + b"\xff\xff\0\0"
    entry = struct.pack(">I4sI", len(record) + 12, b"alis", 0) + record
    data = bytearray(
        data[: data.index(b"mdat") - 4]
        + struct.pack(">I", 8)
        + b"mdat"
        + data[data.rindex(b"moov") - 4 :]
    )
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = data.index(box) - 4
        struct.pack_into(">I", data, at, struct.unpack_from(">I", data, at)[0] + len(entry) - 12)
    at = data.index(b"url ", data.index(b"dref")) - 4
    return bytes(data[:at] + entry + data[at + 12 :])


def lists_of(target):
    yield f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.6,\n{target}\n#EXT-X-ENDLIST\n"
    yield f"ffconcat version 1.0\nfile '{target}'\n"
    yield (
        '<?xml version="1.0"?><MPD type="static" mediaPresentationDuration="PT1S" '
        'profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet '
        f'contentType="video"><Representation id="0"><BaseURL>{target}</BaseURL>'
        "</Representation></AdaptationSet></Period></MPD>"
    )


class Watch:
    """Tells whether any of some files has been opened since the last question."""

    def __init__(self, *paths):
        in_open, libc = 0x20, ctypes.CDLL(None)
        self.descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        for path in paths:
            assert libc.inotify_add_watch(self.descriptor, bytes(path), in_open) >= 0

    def opened(self):
        try:
            return bool(os.read(self.descriptor, 4096))
        except BlockingIOError:
            return False


@pytest.mark.parametrize("decoder", ["decode_video", "decode_audio"])
def test_a_file_cannot_make_stoker_open_another_or_an_address(good, tmp_path, monkeypatch, decoder):
    monkeypatch.chdir(tmp_path)
    stream, movie = tmp_path / "secret.ts", tmp_path / "secret.mov"
    source = ("-f lavfi -i sine=d=1 -i", good / "h264.ts")
    mapped = "-map 1 -c copy" if decoder == "decode_video" else "-map 0 -c aac"
    ffmpeg(*source, mapped, stream, mapped, movie)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        targets = (stream.name, stream, f"file:{stream}", f"http://{address}/a.ts")
        files = [text.encode() for target in targets for text in lists_of(target)]
        # Behind a tag, a list is still one to FFmpeg.
        files += [b"ID3\3\0\0\0\0\0\x0a" + bytes(10) + data for data in files]
        files.append(referring_movie(movie.read_bytes(), movie))
        for number, data in enumerate(files):
            (tmp_path / f"{number:02}.mp4").write_bytes(data)

        watch = Watch(stream, movie)
        steps = getattr(sk.read_glob("*.mp4"), decoder)()
        with sk.Loader(steps, 1) as loader:
            for number in range(len(files)):
                cause = "a playlist or a list of other files" if number < len(files) // 2 else None
                with pytest.raises(sk.SampleError, match=cause):
                    loader.batch(0, number)
        assert not watch.opened()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

    # These are no harmless files: the ffmpeg command does follow them.
    for options, number in (("-f hls", 0), ("-f concat", 1), ("-enable_drefs 1", len(files) - 1)):
        ffmpeg(options, "-i", tmp_path / f"{number:02}.mp4", "-f null -")
        assert watch.opened()
    os.close(watch.descriptor)
