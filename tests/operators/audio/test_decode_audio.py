"""decode_audio, on files that the ffmpeg command makes."""

import io
import json
import re
import tarfile
import wave

import numpy as np
import pytest
from audio_support import (
    STEPS,
    assert_close,
    decode,
    encode,
    ffmpeg,
    log_mel,
    mel_filters,
    needs_command,
    needs_ffmpeg,
    needs_fftw,
    run,
    sk,
    sound,
    stft_power,
)
from support.package import BUILD

pytestmark = [needs_ffmpeg, needs_command]

RATE = 48000
STEREO = np.round(sound(3 * RATE + 78, 2) * 128) / 128
LOSSLESS = {
    "8.wav": "-c:a pcm_u8",
    "16.wav": "",
    "24.wav": "-c:a pcm_s24le",
    "float.wav": "-c:a pcm_f32le",
    "double.wav": "-c:a pcm_f64le",
    "rf64.wav": "-rf64 always",
    "16.flac": "-sample_fmt s16",
    "24.flac": "",
    "a.aiff": "",
    "a.au": "",
    "a.w64": "",
    "a.caf": "",
    "a.wv": "",
    "alac.m4a": "-c:a alac",
    "flac.oga": "",
    "flac.mka": "-c:a flac",
}
LOSSY = {
    "a.mp3": "",
    "variable.mp3": "-q:a 9",
    "bare.mp3": "-write_xing 0 -b:a 32k",
    "a.ogg": "-c:a libvorbis",
    "a.opus": "-c:a libopus",
    "opus.webm": "-c:a libopus",
    "a.m4a": "-b:a 48k -aac_coder fast",
    "a.aac": "-b:a 48k -aac_coder fast",
    "a.ts": "",
    "adpcm.wav": "-c:a adpcm_ms",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("audio")
    outputs = [[*options.split(), made / name] for name, options in (LOSSLESS | LOSSY).items()]
    encode(STEREO, RATE, *sum(outputs, []))
    inputs = [["-i", made / name] for name in LOSSY]
    raw = [["-map", i, "-f", "f32le", made / f"{name}.raw"] for i, name in enumerate(LOSSY)]
    ffmpeg(*sum(inputs + raw, []))
    return made


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_lossless_file_gives_its_samples(folder, name):
    data = (folder / name).read_bytes()
    assert_close(decode(data, mono=False), STEREO, 0)
    found = STEPS.decode_audio().apply(data=np.frombuffer(data, np.uint8))
    assert (set(found), found["sample_rate"]) == ({"audio", "sample_rate"}, RATE)
    assert_close(found["audio"], STEREO.mean(0), 0)


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_file_equals_the_commands_decode(folder, name):
    expected = np.fromfile(folder / f"{name}.raw", np.float32).reshape(-1, 2).T
    # The command gives all of the last frame, past the end of the edit list.
    expected = expected[:, : STEREO.shape[1]] if name == "a.m4a" else expected
    data = (folder / name).read_bytes()
    if name == "adpcm.wav":  # Likewise past the count that the file states.
        at = data.index(b"fact") + 8
        expected = expected[:, : int.from_bytes(data[at : at + 4], "little")]
    assert_close(decode(data, mono=False), expected, 1e-6)


FLAC_OPTIONS = [
    *(
        f"-lpc_type levinson -min_prediction_order {n} -max_prediction_order {n}"
        for n in range(1, 14)
    ),
    *(f"-lpc_type fixed -min_prediction_order {n} -max_prediction_order {n}" for n in range(5)),
    *(f"-ch_mode {mode}" for mode in ["indep", "left_side", "right_side", "mid_side"]),
    *(f"-frame_size {size}" for size in [16, 192, 300, 1024]),
    "-compression_level 12",
    "-lpc_type none",
]


@pytest.mark.parametrize(("bits", "rate"), [(16, 11025), (24, 37000)])
def test_every_kind_of_flac_frame(tmp_path, bits, rate):
    random, full = np.random.default_rng(0), 2 ** (bits - 1)
    smooth = np.round(sound(3000, 2) * full)
    clicks = (random.random((2, 5000)) < 0.002) * (full - 1)
    extremes = random.choice([-full, full - 1], (2, 5000))
    parts = [smooth, smooth // 64 * 64, np.full((2, 9000), -3), clicks, extremes, smooth[:, :1001]]
    audio = np.float32(np.concatenate(parts, 1) / full)
    sample_format = ["-sample_fmt", "s16" if bits == 16 else "s32"]
    paths = [tmp_path / f"{number}.flac" for number in range(len(FLAC_OPTIONS))]
    outputs = [[*sample_format, *each.split(), path] for each, path in zip(FLAC_OPTIONS, paths)]
    encode(audio, rate, *sum(outputs, []))
    for path in paths:
        assert_close(decode(path.read_bytes(), mono=False), audio, 0)


def test_six_channels_keep_their_order():
    audio = np.round(sound(5000, 6) * 32768) / 32768
    for kind in ("flac", "wav"):
        data = encode(audio, 100010, "-f", kind, "pipe:")
        assert_close(decode(data, mono=False), audio, 0)
        assert_close(decode(data), audio.mean(0), 1e-7)


def test_a_long_file_is_read_from_its_place_on_disk(tmp_path):
    audio = np.round(sound(400000, 2) * 32768) / 32768
    encode(audio, 8000, tmp_path / "a.wav", "-sample_fmt", "s16", tmp_path / "b.flac")
    assert min(path.stat().st_size for path in tmp_path.iterdir()) > 1 << 20
    (batch,) = sk.Loader(sk.read_folder(tmp_path).decode_audio(mono=False, offset=40), 2)
    assert_close(np.stack(batch["audio"]), np.stack([audio[:, 320000:]] * 2), 0)


def assert_windows_are_slices(data, rate, windows, /, **options):
    whole = decode(data, mono=False, **options)
    length = whole.shape[1]
    starts = np.random.default_rng(0).integers(0, length, windows)
    for first in [0, 1, length - 1, length - 700, *starts]:
        found = decode(data, mono=False, offset=first / rate, duration=1500 / rate, **options)
        assert_close(found, whole[:, first : first + 1500], 0)
    assert_close(decode(data, mono=False, offset=2, **options), whole[:, 2 * rate :], 0)
    for first in (length, length + 1, 100 * length):
        with pytest.raises(sk.SampleError, match="the audio ends before the offset"):
            decode(data, offset=first / rate, **options)


@pytest.mark.parametrize("name", LOSSLESS | LOSSY)
def test_a_window_is_that_slice_of_the_whole(folder, name):
    assert_windows_are_slices((folder / name).read_bytes(), RATE, 8)


@pytest.mark.parametrize(("rate", "channels", "seconds"), [(24000, 2, 16), (8000, 1, 9)])
def test_a_window_of_an_mp3_with_tiny_frames(tmp_path, rate, channels, seconds):
    encode(sound(rate * seconds, channels), rate, "-b:a", "8k", tmp_path / "a.mp3")
    assert_windows_are_slices((tmp_path / "a.mp3").read_bytes(), rate, 20)


@pytest.mark.parametrize("rate", [16000, 48000])
def test_a_resampled_window_is_that_slice_too(tmp_path, rate):
    audio = sound(12 * 22050 + 3, 2)
    encode(audio, 22050, "-c:a", "pcm_f32le", tmp_path / "a.wav")
    data = (tmp_path / "a.wav").read_bytes()
    assert_windows_are_slices(data, rate, 5, rate=rate)
    whole = run(STEPS.resample(rate=rate), audio, 22050)
    assert_close(decode(data, mono=False, rate=rate), whole, 0)
    found = decode(data, mono=False, rate=rate, offset=3.99, duration=5)
    assert_close(found, whole[:, round(3.99 * rate) :][:, : 5 * rate], 0)


def spoil(data, start, count=3000):
    return data[:start] + np.random.default_rng(1).bytes(count) + data[start + count :]


def test_a_late_window_does_not_decode_what_lies_far_before_it(folder):
    data = (folder / "16.flac").read_bytes()
    found = decode(spoil(data, len(data) * 2 // 5), offset=2.5)
    assert_close(found, STEREO.mean(0)[round(2.5 * RATE) :], 0)


@pytest.mark.parametrize("name", ["a.opus", "opus.webm", "a.m4a", "a.aac"])
def test_an_inexact_window_lies_at_the_same_samples(folder, name):
    data = (folder / name).read_bytes()
    exact, quick = (decode(data, offset=2.2, exact=choice) for choice in (True, False))
    assert exact.shape == quick.shape
    errors = [np.std(np.roll(quick, shift) - exact) for shift in (0, -1, 1)]
    assert errors[0] < min(*errors[1:], 0.2 * np.std(exact))


def test_a_videos_sound_tracks(tmp_path):
    mono = STEREO[0, :8000]
    video = ["-f", "lavfi", "-i", "color=s=16x16:d=1", "-map", "1", "-c:v", "mpeg4"]
    tracks = ["-map", "0", "-map", "0", "-c:a", "pcm_s16le", "-filter:a:1", "areverse"]
    encode(mono, 8000, *video, *tracks, tmp_path / "a.mov", *video[4:], tmp_path / "mute.mp4")
    data = (tmp_path / "a.mov").read_bytes()
    assert_close(decode(data), mono, 0)
    assert_close(decode(data, stream=1), mono[::-1], 0)
    with pytest.raises(sk.SampleError, match="no audio stream 2: the file has 2"):
        decode(data, stream=2)
    with pytest.raises(sk.SampleError, match="no audio stream"):
        decode((tmp_path / "mute.mp4").read_bytes())


@pytest.mark.parametrize("kind", ["wav", "flac", "au"])
def test_a_file_that_was_written_to_a_pipe_has_no_length_and_loads(kind):
    assert_close(decode(encode(STEREO, RATE, "-f", kind, "pipe:"), mono=False), STEREO, 0)


@pytest.mark.parametrize("name", ["a.mp3", "bare.mp3", "16.flac", "16.wav", "a.ogg"])
def test_a_tag_after_the_audio_is_no_damage(folder, name):
    data = (folder / name).read_bytes()
    tag = b"LYRICSBEGIN la la la LYRICS200" * name.endswith("mp3") + b"TAG" + bytes(125)
    assert_close(decode(data + tag), decode(data), 0)


@pytest.mark.parametrize("name", sorted(set(LOSSLESS | LOSSY) - {"a.ts"}))
@pytest.mark.parametrize("kept", [0.31, 0.6, 0.97])
def test_a_cut_file_says_so(folder, name, kept):
    data = (folder / name).read_bytes()
    end = int(len(data) * kept)
    # A bare stream that is cut just before a frame's first byte is a whole, shorter one.
    end += 9 * (0xFF in data[end - 1 : end + 1])
    with pytest.raises(sk.SampleError, match="the file is truncated"):
        decode(data[:end])


@pytest.mark.parametrize("name", ["16.flac", "a.mp3", "bare.mp3", "a.ogg", "a.opus", "a.m4a"])
@pytest.mark.parametrize("place", [0.4, 0.5, 0.65])
def test_a_damaged_file_says_so(folder, name, place):
    data = (folder / name).read_bytes()
    with pytest.raises(sk.SampleError, match=r"the audio is damaged after \d"):
        decode(spoil(data, int(len(data) * place), 1000))


@pytest.mark.parametrize("name", ["16.flac", "a.ogg", "a.opus"])
def test_damage_at_either_end_is_found(folder, name):
    data = (folder / name).read_bytes()
    pages = [found.start() for found in re.finditer(b"OggS", data)]
    first = data.index(b"\xff\xf8") if name == "16.flac" else pages[2]
    for start in first, first + 100:
        with pytest.raises(sk.SampleError, match="damaged"):
            decode(spoil(data, start, 50), duration=0.1)
    with pytest.raises(sk.SampleError, match="damaged|truncated"):
        decode(spoil(data, len(data) - 100, 50))


def test_a_part_that_was_copied_out_of_a_file_is_whole(folder, tmp_path):
    for name in ("16.flac", "a.mp3", "a.ogg"):
        ffmpeg("-ss", 0.33, "-i", folder / name, "-c", "copy", tmp_path / name)
        assert_windows_are_slices((tmp_path / name).read_bytes(), RATE, 2)


def test_an_ape_tag_with_a_picture_is_no_damage(folder):
    data = (folder / "a.mp3").read_bytes()
    tag = b"APETAGEX" + np.random.default_rng(0).bytes(50000)
    # FFmpeg keeps the encoder's padding if a file is much longer than its header says.
    whole, tagged = decode(data), decode(data + tag)
    assert_close(tagged[: len(whole)], whole, 0)
    assert len(tagged) < len(whole) + 1152


@pytest.mark.parametrize("lost", [1, 4])
@pytest.mark.parametrize("after", [0, 100])
@pytest.mark.parametrize("window", [{}, {"offset": 2, "duration": 0.1}])
def test_an_mp3_that_lacks_whole_frames_is_known_by_its_header(folder, lost, after, window):
    data, frame_bytes = (folder / "a.mp3").read_bytes(), 128000 // 8 * 1152 // RATE
    end = len(data) - after * frame_bytes
    with pytest.raises(sk.SampleError, match=f"has {127 - lost} of 127 frames"):
        decode(data[: end - lost * frame_bytes] + data[end:], **window)


def test_one_wrong_bit_in_a_flac_file_is_found(folder):
    data = bytearray((folder / "16.flac").read_bytes())
    data[len(data) // 2] ^= 1
    with pytest.raises(sk.SampleError, match="the audio is damaged after 1"):
        decode(data)


@pytest.mark.parametrize("name", LOSSLESS | LOSSY)
def test_any_header_gives_audio_or_a_bad_sample(folder, name, capfd):
    data, random = (folder / name).read_bytes(), np.random.default_rng(0)
    for _ in range(6):
        changed = np.frombuffer(data, np.uint8).copy()
        changed[random.integers(0, 100, 2)] = random.choice([0, 1, 127, 255], 2)
        try:
            assert decode(changed, rate=8000, offset=0.9, duration=0.1).size <= 800
        except sk.SampleError as error:
            assert "\n" not in str(error)
    assert capfd.readouterr() == ("", "")


def test_a_change_of_rate_or_channels_inside_a_file(folder):
    first = (folder / "a.aac").read_bytes()
    with pytest.raises(sk.SampleError, match="sample rate changes from 48000 to 8000 after 3.0"):
        decode(first + encode(sound(4000, 2), 8000, "-f", "adts", "pipe:"))
    mixed = first + encode(sound(4000), RATE, "-f", "adts", "pipe:")
    with pytest.raises(sk.SampleError, match="channels change from 2 to 1"):
        decode(mixed, mono=False)
    assert len(decode(mixed)) >= len(decode(first)) + 4000


def test_the_limit_on_duration(folder):
    data = (folder / "16.flac").read_bytes()
    with pytest.raises(sk.SampleError, match="longer than max_duration, which is 3 s"):
        decode(data, max_duration=3)
    assert len(decode(data, max_duration=3, duration=3)) == 3 * RATE
    assert len(decode(data, duration=0)) == 0


def test_a_file_far_longer_than_its_size_suggests():
    silence = np.zeros((2, 600000), np.float32)
    silence[:, ::100000] = [[0.5], [-0.25]]
    assert_close(decode(encode(silence, 8000, "-f", "flac", "pipe:"), mono=False), silence, 0)


def wav(samples, rate=16000):
    written = io.BytesIO()
    with wave.open(written, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(np.int16(samples * 32768).tobytes())
    return written.getvalue()


def test_bad_files_cost_one_sample_each_from_any_reader(folder, tmp_path):
    flac = (folder / "16.flac").read_bytes()
    files = [flac, b"", flac[:50000], wav(sound(0)), b"<html>404</html>", wav(sound(5))]
    (tmp_path / "all").mkdir()
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        for number, data in enumerate(files):
            (tmp_path / "all" / f"{number}.flac").write_bytes(data)
            archive.add(tmp_path / "all" / f"{number}.flac", f"{number}.flac")
    readers = [sk.read_folder(tmp_path / "all")]
    if (BUILD / "lib/stoker-0/archive.so").exists():
        readers.append(sk.read_webdataset(tmp_path / "all.tar", fields={"data": "flac"}))
    for reader in readers:
        loader = sk.Loader(reader.decode_audio(), 6, on_error="skip")
        (batch,) = loader
        assert batch["index"].tolist() == [0, 5]
        assert batch["sample_rate"].tolist() == [RATE, 16000]
        causes = ["empty", "truncated", "no samples", "HTML"]
        assert [cause in str(error) for cause, error in zip(causes, loader.errors)] == [True] * 4


def test_a_nemo_manifest_gives_windows(folder, tmp_path):
    rows = [
        {"audio_filepath": str(folder / "16.flac"), "offset": 1.25, "duration": 0.5, "text": "a"},
        {"audio_filepath": str(folder / "16.wav"), "duration": 2, "text": "b"},
    ]
    (tmp_path / "rows.json").write_text("\n".join(map(json.dumps, rows)))
    window = {"offset": {"field": "offset"}, "duration": {"field": "duration"}}
    (batch,) = sk.Loader(sk.read_manifest(tmp_path / "rows.json").decode_audio(**window), 2)
    assert_close(batch["audio"][0], STEREO.mean(0)[60000:84000], 0)
    assert_close(batch["audio"][1], STEREO.mean(0)[:96000], 0)


@needs_fftw
def test_the_recipes(tmp_path):
    clips = [np.round(sound(16000 * seconds) * 32768) / 32768 for seconds in (2, 31)]
    for number, clip in enumerate(clips):
        (tmp_path / f"{number}.wav").write_bytes(wav(clip))
    (batch,) = sk.Loader(sk.recipe("log-mel", tmp_path), 2)
    assert_close(batch["audio"][0], log_mel(clips[0], 16000), 0.01)
    (batch,) = sk.Loader(sk.recipe("whisper", tmp_path), 2)
    assert batch["audio"].shape == (2, 80, 3000)
    for found, clip in zip(batch["audio"], clips):
        powers = stft_power(np.pad(clip, (0, 480000))[:480000], 400, 160, pad_mode="reflect")
        levels = np.log10(np.maximum(mel_filters(16000, 400, 80) @ powers[:, :-1], 1e-10))
        assert_close(found, (np.maximum(levels, levels.max() - 8) + 4) / 4, 1e-3)
