"""Windows of long FLAC files, and single channels."""

from pathlib import Path

import numpy as np
import pytest
from audio_support import STEPS, decode, encode, needs_command, needs_ffmpeg, sound
from support.package import bytes_read, sk

pytestmark = [needs_ffmpeg, needs_command]
RATE = 16000


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    """Two minutes whose bytes are spread very unevenly: noise, silence and tones."""
    noise = np.random.default_rng(0).uniform(-1, 1, 40 * RATE)
    audio = np.concatenate([noise, np.zeros(60 * RATE), sound(20 * RATE)])
    audio = np.float32(np.floor(audio * 32767) / 32768)
    path = tmp_path_factory.mktemp("long") / "a.flac"
    encode(audio, RATE, "-sample_fmt", "s16", "-compression_level", 0, path)
    return path, audio


@pytest.mark.parametrize("declares_length", [True, False])
def test_every_window_is_found(long_file, declares_length):
    path, audio = long_file
    data = bytearray(path.read_bytes())
    if not declares_length:
        data[22:26] = bytes(4)
    for first in [*range(0, len(audio), 48017), 1151, 1152, len(audio) - 1]:
        found = decode(data, offset=first / RATE, duration=0.1)
        assert np.array_equal(found, audio[first : first + 1600])


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="needs /proc/self/io")
@pytest.mark.parametrize(
    "steps",
    [
        STEPS.decode_audio(offset=110, duration=1),
        STEPS.decode_audio().random_crop_audio(duration=1),
    ],
)
def test_a_window_reads_little_of_the_file(long_file, steps):
    path, _ = long_file
    loader = sk.Loader(sk.read_glob(str(path)).then(steps), 1, threads=1, seed=0)
    before = bytes_read()
    next(iter(loader))
    assert bytes_read() - before < path.stat().st_size / 3


def cropped(data, seed, between=STEPS, crop=None, **options):
    steps = STEPS.decode_audio(**options).then(between).random_crop_audio(**crop or {"size": 999})
    return steps.apply(data=np.frombuffer(data, np.uint8), seed=seed)["audio"]


@pytest.fixture(scope="module", params=["flac", "wav"])
def stereo(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("stereo") / f"a.{request.param}"
    encode(sound(123457, 2), RATE, path)
    return path.read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mono": False, "crop": {"duration": 0.5}},
        {"rate": 22050, "crop": {"duration": 0.1}},
        {"offset": 1.5, "duration": 4},
        {"offset": 2, "duration": 40, "rate": 8000},
    ],
    ids=str,
)
def test_a_crop_is_the_same_whether_or_not_the_decoder_makes_it(stereo, options):
    for seed in range(4):
        expected = cropped(stereo, seed, STEPS.gain(0), **options)
        assert np.array_equal(cropped(stereo, seed, **options), expected)


def test_a_crop_trusts_no_wrong_length(long_file, tmp_path):
    data = bytearray(long_file[0].read_bytes())
    encode(sound(123457), RATE, tmp_path / "a.wav")
    for whole in (data, (tmp_path / "a.wav").read_bytes()):
        with pytest.raises(sk.SampleError, match="truncated"):
            cropped(whole[:-5000], 0)
    with pytest.raises(sk.SampleError, match="max_duration"):
        cropped(data, 0, max_duration=60)
    expected = cropped(data, 0)
    data[22:26] = (100 * 1152).to_bytes(4, "big")
    assert np.array_equal(cropped(data, 0), expected)


@pytest.mark.parametrize("kind", ["flac", "wav"])
def test_a_channel_is_given_alone(kind):
    data = encode(sound(9000, 3), RATE, "-f", kind, "pipe:")
    whole = decode(data, mono=False)
    assert np.array_equal(decode(data, channel=2), whole[2])
    assert np.array_equal(decode(data, channel=1, mono=False), whole[1:2])
    with pytest.raises(sk.SampleError, match="no channel 3: the audio has 3"):
        decode(data, channel=3)
