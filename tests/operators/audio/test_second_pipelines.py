"""reverb, and the noises and impulse responses that are drawn from other pipelines."""

import pickle

import numpy as np
import pytest
import scipy.io.wavfile
import scipy.signal
from audio_support import STEPS, assert_close, needs_ffmpeg, needs_fftw, run, sound
from support.package import sk

pytestmark = [needs_fftw, needs_ffmpeg]


def room(length, delay, seed=0):
    response = np.random.default_rng(seed).normal(0, 0.05, length) * np.geomspace(1, 1e-3, length)
    response[delay] = 1
    return np.float32(response)


def reverberated(audio, response, normalized=True):
    start = response.argmax()
    heard = scipy.signal.fftconvolve(audio.astype(float), response)[start : start + len(audio)]
    return heard * (np.linalg.norm(audio) / np.linalg.norm(heard) if normalized else 1)


def folder_of(path, sounds, rate=16000):
    path.mkdir()
    for number, each in enumerate(sounds):
        scipy.io.wavfile.write(path / f"{number}.wav", rate, each)
    return sk.read_glob(str(path / "*.wav")).decode_audio()


@pytest.mark.parametrize(("length", "taps"), [(50000, 3000), (700, 9000), (20000, 1), (1, 40)])
@pytest.mark.parametrize("normalized", [True, False])
def test_reverb_is_a_convolution_that_starts_at_the_direct_sound(length, taps, normalized):
    audio, response = sound(length), room(taps, taps // 30)
    found = run(STEPS.reverb(rir="room", normalize_output=normalized), audio, room=response)
    assert_close(found, reverberated(audio, response, normalized), 1e-5)


def test_each_channel_has_its_own_response_and_early_only_keeps_50_ms():
    audio, rooms = sound(9000, 2), np.stack([room(2000, 9), room(2000, 50, 1)])
    found = run(STEPS.reverb(rir="room", early_only=True), audio, room=rooms)
    assert_close(found, np.stack(list(map(reverberated, audio, rooms[:, :800]))), 1e-5)


def test_every_response_of_every_pipeline_is_drawn(tmp_path):
    audio, rooms = sound(3000), [room(500, 5, seed) for seed in range(4)]
    parts = [folder_of(tmp_path / "a", rooms[:1]), folder_of(tmp_path / "b", rooms[1:])]
    steps, expected = STEPS.reverb(parts), np.stack([reverberated(audio, each) for each in rooms])
    errors = [np.abs(expected - run(steps, audio, seed=seed)).max(1) for seed in range(90)]
    assert np.min(errors, 1).max() < 1e-5
    counts = np.bincount(np.argmin(errors, 1), minlength=4)
    assert 30 < counts[0] < 60
    assert counts.min() > 5


def test_a_response_of_another_rate_is_resampled(tmp_path):
    rooms, audio = folder_of(tmp_path / "a", [room(6000, 30)], 48000), sound(3000)
    expected = run(STEPS.reverb(rooms.resample(rate=16000)), audio)
    assert np.array_equal(run(STEPS.reverb(rooms), audio), expected)


@pytest.mark.parametrize("later", [STEPS, STEPS.gain(0)], ids=["window", "whole"])
def test_noise_is_a_stretch_from_anywhere_in_a_long_file(tmp_path, later):
    ramp, audio = np.arange(1, 160001, dtype=np.float32), np.ones(8000, np.float32)
    steps = STEPS.add_noise(pipelines=folder_of(tmp_path / "a", [ramp]).then(later), snr=-60)
    starts = []
    for seed in range(40):
        added = np.float64(run(steps, audio, seed=seed)) - 1
        assert np.sqrt(np.mean(added**2)) == pytest.approx(1000, rel=1e-5)
        slope, first = np.polyfit(np.arange(8000), added, 1)
        assert np.abs(first + slope * np.arange(8000) - added).max() < 0.01
        starts.append(first / slope)
    assert set(np.int64(starts) // 38001) == {0, 1, 2, 3}


def test_threads_saving_and_pickling_change_no_draw(tmp_path):
    speech = folder_of(tmp_path / "speech", [sound(4000, seed=seed) for seed in range(8)])
    noises = folder_of(tmp_path / "noise", [sound(size, seed=size) for size in (900, 30000)], 8000)
    rooms = folder_of(tmp_path / "rooms", [room(size, 5) for size in (300, 5000)])
    steps = speech.reverb(rooms, p=0.5).add_noise(pipelines=[noises.gain(3), noises], snr=10)
    steps.save(tmp_path / "steps.json")
    copies = [steps, sk.load(tmp_path / "steps.json"), pickle.loads(pickle.dumps(steps))]
    first, *others = (
        np.stack(list(next(iter(sk.Loader(each, 8, seed=1, threads=threads)))["audio"]))
        for threads, each in enumerate(copies, 1)
    )
    assert all(np.array_equal(first, each) for each in others)


def test_a_bad_noise_file_is_named_and_not_read_unless_the_step_runs(tmp_path):
    noises = folder_of(tmp_path / "noise", [sound(100)])
    (tmp_path / "noise/0.wav").write_text("<html>")
    with pytest.raises(sk.SampleError, match=r"add_noise: decode_audio of \S+/noise/0.wav: "):
        run(STEPS.add_noise(pipelines=noises, snr=0), sound(100))
    assert np.array_equal(
        run(STEPS.add_noise(pipelines=noises, snr=0, p=0), sound(100)), sound(100)
    )


def test_pipelines_that_give_no_waveform_are_refused(tmp_path):
    rooms = folder_of(tmp_path / "rooms", [room(100, 5)])
    for options, cause in [
        ({}, "give the impulse responses"),
        ({"pipelines": sk.read_folder(tmp_path)}, "end it with decode_audio"),
        ({"pipelines": STEPS.gain(1)}, "must start with a reader"),
        ({"pipelines": rooms.spectrogram()}, "must be a waveform"),
        ({"pipelines": rooms.pad()}, "no per-batch step"),
        ({"pipelines": rooms, "rir": "audio"}, "either rir or pipelines"),
    ]:
        with pytest.raises(sk.InvalidError, match=cause):
            sk.Loader(rooms.reverb(**options), 1)
    with pytest.raises(sk.InvalidError, match="reverb"):
        sk.Loader(rooms.reverb(rooms).cache(), 1)
    with pytest.raises(sk.SampleError, match="the impulse response is silent"):
        run(STEPS.reverb(rir="room"), sound(100), room=np.zeros(9, np.float32))
