"""The steps that change a waveform, and SpecAugment."""

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from audio_support import STEPS, assert_close, needs_ffmpeg, run, sk, sound


def level(audio):
    return 10 * np.log10(np.mean(np.square(audio, dtype=float)))


def tone(hertz, rate, count):
    return np.sin(2 * np.pi * hertz / rate * np.arange(count))


def test_gain():
    audio = sound(100, 2)
    assert_close(run(STEPS.gain(db=20), audio), audio * 10, 1e-6)
    steps = STEPS.gain(db={"uniform": [-6, 6]})
    changes = [level(run(steps, audio, position=i)) - level(audio) for i in range(40)]
    assert -6 <= min(changes) < -4 < 4 < max(changes) <= 6


def test_preemphasis_is_scipys_filter():
    audio = sound(500, 2)
    first, second = audio[:, :1], audio[:, 1:2]
    states = {"librosa": 2 * first - second, "edge": -0.9 * first, "reflect": -0.9 * second}
    for border, state in (states | {"constant": 0 * first}).items():
        expected, _ = scipy.signal.lfilter([1, -0.9], [1], audio, zi=state)
        assert_close(run(STEPS.preemphasis(coef=0.9, pad_mode=border), audio), expected, 1e-6)


@pytest.mark.parametrize(("frame", "hop"), [(2048, 512), (301, 100), (50, 333)])
@pytest.mark.parametrize("ref", [None, 3.0])
def test_silence_is_trimmed_from_both_ends_of_all_channels(frame, hop, ref):
    time = np.arange(20000)
    audio = sound(20000, 2) * np.exp(-np.abs(time - [[8000], [11000]]) / 700).astype(np.float32)
    padded = np.pad(audio.astype(float), [(0, 0), (frame // 2, frame // 2)])
    frames = np.lib.stride_tricks.sliding_window_view(padded, frame, -1)[:, ::hop]
    levels = np.sqrt(np.mean(frames**2, -1)).max(0)
    loud = np.flatnonzero(levels > (ref or levels.max()) / 1000)
    start, end = loud[0] * hop, (loud[-1] + 1) * hop
    assert 0 < start < end < 20000
    steps = STEPS.trim_silence(frame_length=frame, hop_length=hop, ref=ref, interval_output="kept")
    found = steps.apply(audio=audio)
    assert found["kept"].tolist() == [start, end]
    assert_close(found["audio"], audio[:, start:end], 0)


def test_trimming_silence_alone_and_nan():
    silence = np.zeros(3000, np.float32)
    assert len(run(STEPS.trim_silence(), silence)) == 3000
    assert len(run(STEPS.trim_silence(ref=1), silence)) == 0
    silence[9] = np.nan
    with pytest.raises(sk.SampleError, match="NaN"):
        run(STEPS.trim_silence(), silence)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_fix_length_is_numpys_pad(mode):
    audio = sound(7, 2)
    steps = STEPS.fix_length(duration=0.003, mode=mode)
    assert_close(run(steps, audio, 1000), audio[:, :3], 0)
    assert_close(run(steps, audio, 4000), np.pad(audio, [(0, 0), (0, 5)], mode), 0)


def test_fix_length_fills_a_spectrogram():
    found = run(STEPS.fix_length(size=3, fill=-80), np.ones((2, 2), np.float32), layout="FT")
    assert found.tolist() == [[1, 1, -80]] * 2


def test_a_random_crop_reaches_every_start_and_pads_what_is_short():
    audio = np.arange(20, dtype=np.float32).reshape(2, 10)
    steps = STEPS.random_crop_audio(duration=0.007)
    crops = [run(steps, audio, 1000, position=i) for i in range(40)]
    assert {crop[0, 0] for crop in crops} == {0, 1, 2, 3}
    assert all(np.array_equal(crop, audio[:, :7] + crop[0, 0]) for crop in crops)
    assert_close(run(steps, audio, 2000), np.pad(audio, [(0, 0), (0, 4)]), 0)


def test_a_duration_is_dense_only_at_a_constant_rate():
    source = sk.read_arrays(audio=sound(100, 2), sample_rate=np.array([10, 20]))
    ragged = next(iter(sk.Loader(source.random_crop_audio(duration=2), 2)))["audio"]
    assert [len(row) for row in ragged] == [20, 40]
    source = sk.read_arrays(audio=sound(100, 2))
    dense = next(iter(sk.Loader(source.random_crop_audio(duration=2, sr=10), 2)))["audio"]
    assert dense.shape == (2, 20)


def test_noise_is_white_gaussian_at_the_ratio_or_level():
    audio = sound(20001, 2)
    noise = run(STEPS.add_noise(snr=7), audio) - audio
    assert level(audio) - level(noise) == pytest.approx(7, abs=1e-4)
    noise = run(STEPS.add_noise(level=0.1), audio, position=1) - audio
    assert level(noise) == pytest.approx(-20, abs=1e-4)
    assert scipy.stats.kstest(noise.ravel() * 10, "norm").pvalue > 0.001
    other = run(STEPS.add_noise(level=0.1), audio, position=2) - audio
    related = np.corrcoef([noise[0, 1:], noise[0, :-1], noise[1, 1:], other[0, 1:]]) - np.eye(4)
    assert np.abs(related).max() < 0.03


@pytest.mark.parametrize("length", [7, 30])
def test_recorded_noise_is_a_random_stretch(length):
    audio, recording = sound(20, 2), np.arange(1, length + 1, dtype=np.float32)
    steps, starts = STEPS.add_noise(snr=0, noise="hum"), set()
    for position in range(80):
        noise = run(steps, audio, hum=recording, position=position) - audio
        start = round(noise[0, 0] / np.median(np.diff(noise[0]))) - 1
        stretch = np.take(recording, np.arange(start, start + 20), mode="wrap")
        expected = stretch * 10 ** ((level(audio) - level(stretch)) / 20)
        assert_close(noise, np.stack([expected] * 2), 1e-6)
        starts.add(start)
    assert starts == set(range(7 if length == 7 else 11))
    assert_close(run(steps, audio, hum=0 * recording), audio, 0)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("old", "new"), [(44100, 16000), (48000, 8000), (8000, 22050), (16001, 16000), (100, 30)]
)
def test_resampling_keeps_a_tone_and_has_one_length_formula(old, new):
    steps, hertz = STEPS.resample(rate=new), 0.41 * min(old, new)
    for count in (0, 1, 2, 3, 441, 1000, 4 * old, 4 * old + 1):
        assert len(run(steps, sound(count), old)) == -(-count * new // old)
    count = max(9 * old, 120000)
    audio = np.float32([tone(hertz / 5, old, count), tone(hertz, old, count)])
    found = steps.apply(audio=audio, sample_rate=np.int64(old))
    assert found["sample_rate"] == new
    inner = np.s_[1000:-1000]
    low, high = found["audio"]
    assert_close(low[inner], tone(hertz / 5, new, len(low))[inner], 1e-4)
    assert_close(high[inner], tone(hertz, new, len(low))[inner], 2e-3)


@needs_ffmpeg
@pytest.mark.parametrize("hertz", [8010, 9000, 15000, 22000])
def test_a_tone_above_the_new_limit_is_removed_not_aliased(hertz):
    found = run(STEPS.resample(rate=16000), np.float32(tone(hertz, 44100, 400000)), 44100)
    assert np.abs(found[1000:-1000]).max() < 10 ** (-110 / 20)


@needs_ffmpeg
@pytest.mark.parametrize("factor", [0.9, 1, 1.1, 1.0371, 3])
def test_speed_changes_length_and_pitch(factor):
    audio = np.float32([tone(440, 16000, 12345), tone(100, 16000, 12345)])
    count = int(np.ceil(12345 / factor))
    expected = np.array([tone(440 * factor, 16000, count), tone(100 * factor, 16000, count)])
    found = run(STEPS.speed(factor=factor), audio)
    assert found.shape == expected.shape
    assert_close(found[:, 500:-500], expected[:, 500:-500], 1e-4)


def test_spec_augment_hides_whole_columns_and_rows_of_every_width():
    picture = np.abs(sound(2 * 12 * 30)).reshape(2, 12, 30) + 1
    steps = STEPS.spec_augment(
        n_time_masks=1, time_mask_fraction=0.2, n_freq_masks=1, freq_mask_param=3, fill=0
    )
    times, bands = [], []
    for position in range(300):
        found = run(steps, picture, layout="CFT", position=position)
        columns, rows = ~found.any((0, 1)), ~found.any((0, 2))
        assert np.array_equal(found, np.where(columns | rows[:, None], 0, picture))
        times.append(np.flatnonzero(columns))
        bands.append(np.flatnonzero(rows))
    for masks, widest, extent in [(times, 6, 30), (bands, 3, 12)]:
        assert all((np.diff(mask) == 1).all() for mask in masks)
        assert set(map(len, masks)) == set(range(widest + 1))
        assert set(np.concatenate(masks)) == set(range(extent))
    found = run(STEPS.spec_augment(), picture, layout="CFT")
    assert found[found != picture] == pytest.approx(picture.mean())
    assert (found != picture).any()


def test_the_time_warp_is_two_straight_lines():
    ramp = np.arange(40, dtype=np.float32)
    steps, shifts = STEPS.spec_augment(n_time_masks=0, n_freq_masks=0, time_warp=3), set()
    for position in range(60):
        places, squares = run(steps, np.stack([ramp, ramp**2]), layout="FT", position=position)
        knee = np.abs(places - ramp).argmax()
        source = round(places[knee])
        assert_close(places, np.interp(ramp, [0, knee, 39], [0, source, 39]), 1e-4)
        assert_close(squares, np.interp(places, ramp, ramp**2), 1e-3)
        shifts.add(knee - source)
    assert shifts == set(range(-3, 4))


def test_the_draws_never_change():
    """Users' results depend on these."""
    noise = run(STEPS.add_noise(level=1), np.zeros(4, np.float32))
    assert_close(noise, np.array([1.041708, -1.263298, 0.917164, 0.691182]), 1e-5)
    assert run(STEPS.random_crop_audio(size=1), np.arange(1000, dtype=np.float32)) == [200]
    steps = STEPS.spec_augment(fill=0, time_mask_param=4, freq_mask_param=4)
    found = run(steps, np.ones((20, 20), np.float32), layout="FT")
    assert np.flatnonzero(~found.any(0)).tolist() == [4, 5, 6]
    assert np.flatnonzero(~found.any(1)).tolist() == [0, 1, 6, 7, 8]


@pytest.mark.parametrize("shape", [(0,), (1,), (2, 0), (0, 5), (2, 1)])
def test_every_step_takes_almost_nothing(shape):
    steps = STEPS.gain(db=1).preemphasis().add_noise(snr=1).trim_silence()
    found = run(steps.random_crop_audio(size=2).fix_length(size=4), np.ones(shape, np.float32))
    assert found.shape == (*shape[:-1], 4)
    assert np.isfinite(found).all()
    picture = np.ones((1, *shape), np.float32)
    layout = "CFT"[-picture.ndim :]
    assert_close(run(STEPS.spec_augment(time_warp=5), picture, layout=layout), picture, 0)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (STEPS.add_noise, "either snr or level"),
        (lambda: STEPS.add_noise(snr=1, noise="sample_rate"), "sample_rate must be a waveform"),
        (lambda: STEPS.fix_length(size=1, duration=1), "either size or duration"),
        (lambda: STEPS.fix_length(duration=1e8), "over the limit"),
        (STEPS.spec_augment, "must be a spectrogram"),
        pytest.param(lambda: STEPS.resample(rate=1), "factor of over 256", marks=needs_ffmpeg),
    ],
)
def test_a_wrong_request_says_why(steps, message):
    with pytest.raises(sk.Error, match=message):
        run(steps(), sound(1000))
