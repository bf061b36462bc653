"""kaldi_fbank against Kaldi's formulas in NumPy, and the steps that take its frames."""

import numpy as np
import pytest
from audio_support import STEPS, assert_close, needs_fftw, run, sound
from support.package import sk

pytestmark = needs_fftw
EPSILON = np.finfo(np.float32).eps


def mels(hertz):
    return 1127 * np.log1p(hertz / 700)


def frames_of(audio, length, shift, snip_edges=True):
    count = 1 + (len(audio) - length) // shift
    if not snip_edges:
        count = (len(audio) + shift // 2) // shift
        audio = np.pad(audio, 2 * length, "symmetric")[2 * length + shift // 2 - length // 2 :]
    frames = np.lib.stride_tricks.sliding_window_view(np.float64(audio), length)[::shift][:count]
    return frames - frames.mean(1, keepdims=True)


def reference(frames, bands=23, rate=16000, size=512, high=None, window=None, warp=None, power=2):
    window = np.hanning(frames.shape[1]) ** 0.85 if window is None else window
    emphasized = frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    spectra = np.abs(np.fft.rfft(emphasized * window, size)) ** power
    corners = np.linspace(mels(20), mels(high or rate / 2), bands + 2)
    if warp:
        corners = mels(np.interp(700 * np.expm1(corners / 1127), *warp))
    places = mels(np.fft.rfftfreq(size, 1 / rate))
    filters = [np.interp(places, corners[i : i + 3], [0, 1, 0]) for i in range(bands)]
    return np.log(np.maximum(spectra @ np.transpose(filters), EPSILON))


AUDIO = sound(5000) + np.float32(0.1)
FRAMES = frames_of(AUDIO, 400, 160)
WARP = [20, 110, 7500, 8000], [20, 100, 7500 / 1.1, 8000]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, reference(FRAMES)),
        ({"num_mel_bins": 80, "high_freq": -400}, reference(FRAMES, 80, high=7600)),
        ({"snip_edges": False}, reference(frames_of(AUDIO, 400, 160, False))),
        (
            {"frame_length": 5, "snip_edges": False},
            reference(frames_of(AUDIO, 80, 160, False), size=128),
        ),
        ({"scale": 32768}, reference(32768 * FRAMES)),
        ({"round_to_power_of_two": False}, reference(FRAMES, size=400)),
        ({"window_type": "hamming"}, reference(FRAMES, window=np.hamming(400))),
        ({"window_type": "blackman"}, reference(FRAMES, window=np.blackman(400))),
        ({"use_power": False}, reference(FRAMES, power=1)),
        ({"vtln_warp": 1.1}, reference(FRAMES, warp=WARP)),
        ({"subtract_mean": True}, reference(FRAMES) - reference(FRAMES).mean(0)),
    ],
)
def test_features_follow_kaldis_formulas(options, expected):
    assert_close(run(STEPS.kaldi_fbank(**options), AUDIO), expected, 2e-3)


@pytest.mark.parametrize(("htk_compat", "column"), [(False, 0), (True, 23)])
def test_energy_is_one_more_column(htk_compat, column):
    energy = np.log(np.maximum((FRAMES**2).sum(1), 31))
    found = run(STEPS.kaldi_fbank(use_energy=True, energy_floor=31, htk_compat=htk_compat), AUDIO)
    assert_close(found, np.insert(reference(FRAMES), column, energy, 1), 2e-3)


def test_dither_has_its_deviation_and_follows_the_seed():
    steps = STEPS.kaldi_fbank(dither=3, use_energy=True, scale=32768)
    first, again, other = (run(steps, np.zeros(16000, np.float32), seed=s) for s in (1, 1, 2))
    assert np.exp(first[:, 0]).mean() == pytest.approx(399 * 3**2, rel=0.03)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_one_of_several_channels_must_be_chosen():
    both = np.stack([sound(5000, seed=1), AUDIO])
    assert_close(run(STEPS.kaldi_fbank(channel=1), both), reference(FRAMES), 2e-3)
    with pytest.raises(sk.SampleError, match="2 channels; set channel"):
        run(STEPS.kaldi_fbank(), both)


def test_another_rate_and_too_short_a_sound_are_bad_samples():
    with pytest.raises(
        sk.SampleError, match="sample_frequency is 16000, but the sample rate is 8000"
    ):
        run(STEPS.kaldi_fbank(), AUDIO, 8000)
    with pytest.raises(sk.SampleError, match="399 samples are too few"):
        run(STEPS.kaldi_fbank(), AUDIO[:399])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"frame_length": 0.025}, "in milliseconds"),
        ({"high_freq": 9000}, "at most half of sample_frequency"),
        ({"vtln_warp": 0.9, "vtln_low": 10}, "must rise"),
    ],
)
def test_impossible_arguments_are_refused(options, cause):
    with pytest.raises(sk.InvalidError, match=cause):
        run(STEPS.kaldi_fbank(**options), AUDIO)


@pytest.mark.parametrize(
    "steps",
    [
        STEPS.spec_augment(time_warp=5, time_mask_param=9, freq_mask_param=7, fill=3),
        STEPS.random_crop_audio(size=20),
        STEPS.fix_length(size=70, fill=2),
        STEPS.fix_length(size=170, mode="reflect"),
    ],
)
def test_steps_treat_frames_as_they_treat_the_transposed_spectrogram(steps):
    frames = np.random.default_rng(0).normal(size=(50, 23)).astype(np.float32)
    expected = run(steps, np.ascontiguousarray(frames.T), layout="FT").T
    assert np.array_equal(run(steps, frames, layout="TF"), expected)


def test_frames_are_bucketed_by_their_number():
    sounds = [{"audio": sound(length)} for length in [500, 4000, 510, 4010] * 2]
    steps = sk.read_python(sounds).kaldi_fbank().bucket_by_length(batch_size=4, field="audio")
    lengths = [{len(row) for row in batch["audio"]} for batch in sk.Loader(steps, 4)]
    assert sorted(map(sorted, lengths)) == [[1], [23]]
