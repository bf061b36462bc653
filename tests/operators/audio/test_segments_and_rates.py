"""A manifest's offset and duration apply unasked, and each waveform keeps its own rate."""

import json

import numpy as np
import pytest
from audio_support import STEPS, assert_close, encode, needs_command, needs_ffmpeg, sk

pytestmark = [needs_ffmpeg, needs_command]

RAMP = np.arange(4000, dtype=np.float32) / 4096


def wav(audio, rate):
    return encode(np.float32(audio), rate, "-c:a", "pcm_f32le", "-f", "wav", "pipe:")


@pytest.fixture(scope="module")
def ramp():
    """4 s, at a sample a millisecond."""
    return wav(RAMP, 1000)


@pytest.mark.parametrize(
    ("fields", "arguments", "first", "end"),
    [
        ({"offset": 1.0, "duration": 0.5}, {}, 1000, 1500),
        ({"offset": 1.0}, {}, 1000, 4000),
        ({"duration": 2.5}, {}, 0, 2500),
        ({"offset": 1.0, "duration": np.nan}, {}, 1000, 4000),
        ({"offset": 1.0, "duration": 0.0}, {}, 1000, 4000),
        ({"offset": 1.0, "duration": 2.0}, {"offset": 0.5}, 1500, 3000),
        ({"offset": 1.0, "duration": 2.0}, {"duration": 0.5}, 1000, 1500),
        ({"offset": 1.0, "duration": 2.0}, {"duration": 30}, 1000, 3000),
        ({"offset": 1.0, "duration": 2.0}, {"offset": {"field": "offset"}}, 1000, 3000),
        ({"offset": 1.0, "begin": 3.0}, {"offset": {"field": "begin"}}, 3000, 4000),
        ({"duration": 1.0, "seconds": 2.0}, {"duration": {"field": "seconds"}}, 0, 2000),
    ],
)
def test_arguments_choose_within_the_segment_that_fields_name(ramp, fields, arguments, first, end):
    found = STEPS.decode_audio(**arguments).apply(data=ramp, **fields)
    assert_close(found["audio"], RAMP[first:end], 0)


def test_a_segment_outside_its_file_says_so(ramp):
    with pytest.raises(sk.SampleError, match="ends before the offset of 9 s"):
        STEPS.decode_audio().apply(data=ramp, offset=9.0)
    with pytest.raises(sk.SampleError, match='the field "offset" says where'):
        STEPS.decode_audio().apply(data=ramp, offset=-1.0)
    with pytest.raises(sk.SampleError, match='offset is 2 s, but the field "duration" is 1 s'):
        STEPS.decode_audio(offset=2).apply(data=ramp, duration=1.0)


def test_a_manifests_segment_is_of_its_main_file_under_any_name(ramp, tmp_path):
    (tmp_path / "a.wav").write_bytes(ramp)
    row = {"audio_filepath": "a.wav", "noise": "a.wav", "offset": 2, "duration": 0.25}
    (tmp_path / "rows.json").write_text(json.dumps(row))
    fields = {
        "data": "audio_filepath",
        "noise": "noise",
        "offset": "offset",
        "duration": "duration",
    }
    steps = sk.read_manifest(tmp_path / "rows.json", fields=fields)
    steps = steps.rename(input="data", output="bytes").decode_audio(input="noise", output="noise")
    (batch,) = sk.Loader(steps.views([STEPS.decode_audio()], input="bytes", outputs=["a", "b"]), 1)
    assert_close(batch["a"][0], RAMP[2000:2250], 0)
    assert_close(batch["b"][0], RAMP[2000:2250], 0)
    assert_close(batch["noise"][0], RAMP, 0)


@pytest.fixture(scope="module")
def files():
    hum = np.sin(2 * np.pi * 700 * np.arange(12000) / 6000)
    return {"data": wav(np.zeros(16000), 16000), "noise": wav(hum, 6000)}


SPEECH, NOISE = STEPS.decode_audio(), STEPS.decode_audio(input="noise", output="noise")
LOUDER = [STEPS.gain(input="noise", db=1), STEPS.gain(input="noise", db=2)]
ORDERS = {
    "noise last": SPEECH.then(NOISE),
    "noise first": NOISE.then(SPEECH),
    "named": SPEECH.decode_audio(input="noise", output="noise", rate_output="other"),
    "after other steps": NOISE.then(SPEECH).one_of(LOUDER).slice(input="noise", stop=5400),
}


@pytest.mark.parametrize("order", ORDERS)
def test_each_waveform_is_measured_at_its_own_rate(files, order):
    found = (
        ORDERS[order].fix_length(duration=2).fix_length(input="noise", duration=2).apply(**files)
    )
    assert (len(found["audio"]), len(found["noise"])) == (32000, 12000)
    assert found["sample_rate"] == 16000


@pytest.mark.parametrize("order", ORDERS)
def test_noise_keeps_its_pitch(files, order):
    mixed = ORDERS[order].add_noise(noise="noise", level=0.1).apply(**files)["audio"]
    powers = np.abs(np.fft.rfft(mixed)) ** 2
    assert powers[700] > 0.99 * powers.sum()


def test_a_second_rate_gets_a_field_of_its_own(files):
    found = SPEECH.then(NOISE).resample(input="noise", rate=3000).apply(**files)
    assert (found["sample_rate"], found["noise_sample_rate"]) == (16000, 3000)
    assert STEPS.decode_audio(output="wave").apply(data=files["data"])["sample_rate"] == 16000


def test_resampling_one_view_leaves_the_rate_of_the_other(files):
    views = [STEPS.resample(rate=8000).fix_length(duration=2), STEPS.fix_length(duration=2)]
    found = SPEECH.views(views, input="audio", outputs=["low", "high"]).apply(data=files["data"])
    assert (len(found["low"]), len(found["high"])) == (16000, 32000)
    assert (found["low_sample_rate"], found["sample_rate"]) == (8000, 16000)


def test_a_rate_that_a_cache_cannot_keep_is_refused(files):
    steps = sk.read_arrays(**{name: [data] for name, data in files.items()})
    with pytest.raises(sk.InvalidError, match='"noise" is gone before cache.*rate_output'):
        sk.Loader(steps.then(NOISE).then(SPEECH).cache().add_noise(noise="noise", level=1), 1)
