"""The audio steps against librosa, transformers and DALI."""

import os

import numpy as np
import pytest

librosa = pytest.importorskip("librosa")
soundfile = pytest.importorskip("soundfile")
sk = pytest.importorskip("stoker")

# Otherwise DALI's S3 client looks for a cloud's metadata service.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

STEPS = sk.Pipeline()


def sound(length, channels=1):
    """Gliding tones over noise that swell and fade to nothing."""
    random, time = np.random.default_rng(0), np.arange(length)
    tones = np.sin(random.uniform(0.02, 0.2, (channels, 1)) * time + 40 * np.sin(time / 3000))
    mixed = 0.5 * tones + random.normal(0, 0.01, tones.shape)
    return np.float32(mixed * np.sin(np.pi * time / length) ** 8).squeeze()


def run(steps, audio, rate=22050, layout=None):
    layout = {"audio": layout or "CT"[-audio.ndim :]}
    return steps.apply(audio=audio, sample_rate=np.int64(rate), layout=layout)["audio"]


def assert_close(found, expected, tolerance):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= tolerance


def write(folder, name, audio, rate):
    soundfile.write(folder / name, audio.T, rate)
    return folder / name


@pytest.mark.parametrize("rate", [16000, 22050, 44100])
def test_the_log_mel_recipe_is_librosas(tmp_path, rate):
    path = write(tmp_path, "a.flac", sound(3 * rate, 2), rate)
    audio, _ = librosa.load(path, sr=None)
    expected = librosa.power_to_db(librosa.feature.melspectrogram(y=audio, sr=rate))
    assert_close(
        next(iter(sk.Loader(sk.recipe("log-mel", tmp_path), 1)))["audio"][0], expected, 0.01
    )


@pytest.mark.parametrize(("rate", "seconds"), [(16000, 3), (16000, 33), (44100, 6)])
def test_the_whisper_recipe_is_transformers(tmp_path, rate, seconds):
    extractor = pytest.importorskip("transformers").WhisperFeatureExtractor()
    audio, _ = librosa.load(write(tmp_path, "a.flac", sound(rate * seconds), rate), sr=16000)
    expected = extractor(audio, sampling_rate=16000, return_tensors="np").input_features
    assert_close(next(iter(sk.Loader(sk.recipe("whisper", tmp_path), 1)))["audio"], expected, 1e-3)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3"])
@pytest.mark.parametrize("rate", [None, 16000])
def test_decoding_is_librosas(tmp_path, name, rate):
    path = write(tmp_path, name, sound(250000, 2), 44100)
    found = STEPS.decode_audio(rate=rate).apply(data=np.fromfile(path, np.uint8))["audio"]
    exact = rate is None and name in ("a.wav", "a.flac")
    assert_close(found, librosa.load(path, sr=rate)[0], 0 if exact else 1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"n_fft": 400, "hop_length": 160, "n_mels": 80, "pad_mode": "reflect"},
        {"n_fft": 511, "win_length": 300, "n_mels": 40, "window": "hamming", "center": False},
        {"htk": True, "fmin": 50.0, "fmax": 7600.0, "power": 1.0},
    ],
    ids=str,
)
def test_mel_spectrograms_and_mfccs_are_librosas(options):
    audio = sound(30000, 2)
    expected = librosa.power_to_db(librosa.feature.melspectrogram(y=audio, **options))
    assert_close(run(STEPS.mel_spectrogram(**options).to_decibels(), audio), expected, 0.01)
    expected = librosa.feature.mfcc(y=audio, lifter=22, **options)
    found = run(STEPS.mfcc(lifter=22, **options), audio)
    assert_close(found, expected, 1e-5 * np.abs(expected).max())


def test_the_other_steps_are_librosas():
    audio = sound(200001, 2)
    powers = np.abs(librosa.stft(audio)) ** 2
    assert_close(run(STEPS.spectrogram(), audio), powers, 1e-5 * powers.max())
    for steps, expected in [
        (STEPS.to_decibels(ref_max=True), librosa.power_to_db(powers, ref=np.max)),
        (STEPS.to_decibels(multiplier=20, amin=1e-5), librosa.amplitude_to_db(powers)),
    ]:
        assert_close(run(steps, powers, layout="CFT"), expected, 1e-4)
    noise = np.random.default_rng(0).uniform(-1, 1, (2, 200001)).astype(np.float32)
    for steps, expected, tolerance in [
        (STEPS.preemphasis(), librosa.effects.preemphasis(noise), 1e-6),
        (STEPS.fix_length(size=300000), librosa.util.fix_length(noise, size=300000), 0),
        (STEPS.resample(rate=16000), librosa.resample(noise, orig_sr=22050, target_sr=16000), 1e-5),
        (STEPS.resample(rate=48000), librosa.resample(noise, orig_sr=22050, target_sr=48000), 1e-5),
        (STEPS.speed(factor=1.07), librosa.resample(noise, orig_sr=1.07, target_sr=1), 1e-5),
    ]:
        assert_close(run(steps, noise), expected, tolerance)
    for options in [{}, {"top_db": 20, "frame_length": 401, "hop_length": 99}, {"ref": 1.0}]:
        expected, _ = librosa.effects.trim(audio, **options)
        assert expected.size < audio.size
        assert_close(run(STEPS.trim_silence(**options), audio), expected, 0)


def through_dali(operator, array, layout, **arguments):
    dali = pytest.importorskip("nvidia.dali")
    pipeline = dali.Pipeline(1, 1, device_id=None)
    with pipeline:
        given = dali.fn.external_source(lambda: [array], layout=layout)
        pipeline.set_outputs(getattr(dali.fn, operator)(given, **arguments))
    pipeline.build()
    return np.array(pipeline.run()[0][0])


def test_the_equivalents_of_dalis_operators():
    audio = sound(20000) + np.float32(0.1)
    window = np.hanning(513)[:-1].tolist()
    powers = through_dali("spectrogram", audio, "t", nfft=512, window_fn=window)
    steps = STEPS.spectrogram(n_fft=512, hop_length=256, pad_mode="reflect")
    assert_close(run(steps, audio), powers, 1e-5 * powers.max())
    bands = through_dali("mel_filter_bank", powers, "ft", sample_rate=22050.0, nfilter=40)
    levels = through_dali("to_decibels", bands, "ft", cutoff_db=-60.0)
    cepstra = through_dali("mfcc", levels, "ft", normalize=True, lifter=22.0)
    for steps, given, expected in [
        (STEPS.mel_spectrogram(n_mels=40), powers, bands),
        (STEPS.to_decibels(ref_max=True, top_db=60), bands, levels),
        (STEPS.mfcc(lifter=22), levels, cepstra),
    ]:
        assert_close(run(steps, given, layout="FT"), expected, 1e-4 * np.abs(expected).max())
    expected = through_dali("preemphasis_filter", audio, "t")
    assert_close(run(STEPS.preemphasis(pad_mode="edge"), audio), expected, 1e-6)
    expected = through_dali("power_spectrum", audio[:1000], "t", nfft=1024)
    steps = STEPS.fix_length(size=1024).spectrogram(n_fft=1024, window="boxcar", center=False)
    assert_close(run(steps, audio[:1000])[:, 0], expected, 1e-5 * expected.max())


def test_dalis_nonsilent_region_is_within_a_frame():
    dali = pytest.importorskip("nvidia.dali")
    audio = sound(100000)
    pipeline = dali.Pipeline(1, 1, device_id=None)
    with pipeline:
        pipeline.set_outputs(*dali.fn.nonsilent_region(dali.fn.external_source(lambda: [audio])))
    pipeline.build()
    start, length = (np.array(output[0]).item() for output in pipeline.run())
    found = STEPS.trim_silence(interval_output="kept").apply(audio=audio)["kept"]
    assert_close(found, np.array([start, start + length]), 2048)
