"""Spectrograms, mel bands, decibels and MFCCs against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.fft
from audio_support import (
    STEPS,
    assert_close,
    decibels,
    log_mel,
    mel_filters,
    needs_fftw,
    run,
    sk,
    sound,
    stft_power,
)
from conftest import forks_among_busy_threads
from modules.module_support import without_modules
from support.package import run_script

pytestmark = needs_fftw
PADDINGS = ["constant", "edge", "reflect", "symmetric", "wrap"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_fft": 400, "hop_length": 160},
        {"n_fft": 512, "win_length": 401, "center": False},
        {"n_fft": 251, "power": 1.0},
        {"n_fft": 64, "hop_length": 700, "power": 0.6},
        {"n_fft": 2, "win_length": 1, "hop_length": 1},
        *({"n_fft": 128, "window": name} for name in ["hamming", "blackman", "bartlett", "boxcar"]),
        *({"n_fft": 256, "pad_mode": mode} for mode in PADDINGS),
    ],
    ids=str,
)
@pytest.mark.parametrize("channels", [None, 3])
def test_a_spectrogram_is_numpys(options, channels):
    audio = sound(5003, channels)
    audio[..., 2000:3000] = 0
    expected = stft_power(audio, **options)
    assert_close(run(STEPS.spectrogram(**options), audio), expected, 1e-5 * expected.max())


@pytest.mark.parametrize("mode", PADDINGS)
def test_audio_shorter_than_a_frame_is_padded(mode):
    steps = STEPS.spectrogram(n_fft=32, hop_length=2, pad_mode=mode)
    for length in range(1, 36):
        audio = sound(length, seed=length)
        expected = stft_power(audio, 32, 2, pad_mode=mode)
        assert_close(run(steps, audio), expected, 1e-5 * expected.max())
    assert_close(run(steps, sound(0)), np.zeros((17, 1)), 0)


def test_log_mel_follows_each_samples_rate():
    steps = STEPS.mel_spectrogram().to_decibels()
    for rate in (8000, 22050, 48000, 8000):
        audio = sound(20000, seed=rate)
        assert_close(run(steps, audio, rate), log_mel(audio, rate), 0.01)
    without_a_field = STEPS.mel_spectrogram(sr=8000).to_decibels().apply(audio=audio)
    assert_close(without_a_field["audio"], log_mel(audio, 8000), 0.01)


def test_a_pure_tone_is_right_down_to_the_floor():
    audio = np.sin(0.3 * np.arange(30000)).astype(np.float32)
    expected = log_mel(audio, 22050)
    assert np.ptp(expected) == pytest.approx(80)
    assert_close(run(STEPS.mel_spectrogram().to_decibels(), audio, 22050), expected, 0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"n_mels": 80},
        {"n_mels": 1},
        {"n_mels": 300},
        {"htk": True, "norm": "none", "n_mels": 40},
        {"fmin": 1200.0, "fmax": 7000.0},
        {"fmin": 20.0, "fmax": 12000.0},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_fft", [400, 401])
def test_mel_filters_on_a_waveform_and_on_a_spectrogram(options, n_fft):
    audio = sound(9000, 2)
    expected = mel_filters(16000, n_fft, **options) @ stft_power(audio, n_fft, 512)
    found = run(STEPS.mel_spectrogram(n_fft=n_fft, **options), audio)
    assert_close(decibels(found), decibels(expected), 0.01)
    # An even n_fft follows from the number of rows.
    told = {"n_fft": n_fft} if n_fft % 2 else {}
    apart = STEPS.spectrogram(n_fft=n_fft, hop_length=512).mel_spectrogram(**told, **options)
    assert_close(run(apart, audio), found, 0)


def test_decibels():
    powers = np.geomspace(1e-14, 50, 203).astype(np.float32)
    exact = np.log10(powers.astype(float))
    for options, expected in [
        ({}, decibels(powers.astype(float))),
        ({"top_db": 1000}, 10 * np.maximum(exact, -10)),
        ({"ref_max": True, "top_db": 30}, np.maximum(10 * (exact - exact.max()), -30)),
        ({"multiplier": 20, "amin": 1e-5, "ref": 10, "top_db": 200}, 20 * exact.clip(-5) - 20),
    ]:
        assert_close(run(STEPS.to_decibels(**options), powers), expected, 1e-4)
    odd = run(STEPS.to_decibels(), np.float32([np.nan, -1, 0, 1]))
    np.testing.assert_allclose(odd, [np.nan, -80, -80, 0], atol=1e-4)
    assert_close(run(STEPS.to_decibels(ref_max=True), np.zeros(3, np.float32)), np.zeros(3), 1e-4)


@pytest.mark.parametrize("norm", ["ortho", "none"])
@pytest.mark.parametrize("kind", [1, 2, 3, 4])
def test_mfcc_is_scipys_cosine_transform(kind, norm):
    audio = sound(9000, 2)
    bands = log_mel(audio, 16000)
    whole = scipy.fft.dct(bands, kind, axis=-2, norm=norm if norm == "ortho" else None)
    tolerance = 1e-5 * np.abs(whole).max()
    assert_close(run(STEPS.mfcc(dct_type=kind, norm=norm), audio), whole[:, :20], tolerance)
    lifted = whole * (1 + np.sin(np.pi * np.arange(1, 129) / 2))[:, None]
    steps = STEPS.mfcc(n_mfcc=128, dct_type=kind, norm=norm, lifter=2)
    assert_close(run(steps, bands.astype(np.float32), layout="CFT"), lifted, 2 * tolerance)


def test_a_fixed_length_gives_dense_batches():
    steps = sk.read_arrays(audio=sound(900, 4)).fix_length(size=1600).mfcc(sr=16000, n_mfcc=13)
    assert next(iter(sk.Loader(steps, 4)))["audio"].shape == (4, 13, 4)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda: STEPS.spectrogram(n_fft=64, win_length=65), "win_length must not exceed n_fft"),
        (lambda: STEPS.spectrogram(center=False), "1000 samples are too few for a frame of 2048"),
        (lambda: STEPS.spectrogram().spectrogram(), "must be a waveform"),
        (lambda: STEPS.spectrogram(n_fft=1 << 20, hop_length=1).gain(db=1), "must be a waveform"),
        (lambda: STEPS.fix_length(size=9000).spectrogram(n_fft=1 << 18, hop_length=1), "limit"),
        (lambda: STEPS.mel_spectrogram(fmin=9000), "fmin must be below half the sample rate"),
        (lambda: STEPS.mel_spectrogram(fmin=90, fmax=90), "fmin must be below fmax"),
        (lambda: STEPS.mfcc(n_mels=10), "from 20 to 4096 mel bands, not 10"),
        (lambda: STEPS.cast(input="audio", dtype="int16").mfcc(), "must be float32, not int16"),
        (lambda: STEPS.to_decibels(ref=2, ref_max=True), "either ref or ref_max"),
    ],
)
def test_what_cannot_work_says_why(steps, message):
    with pytest.raises(sk.Error, match=message):
        run(steps(), sound(1000))


def test_a_waveform_without_a_rate_needs_sr():
    with pytest.raises(sk.InvalidError, match="give sr"):
        STEPS.mel_spectrogram().apply(audio=sound(1000))


def test_a_sample_rate_of_zero_is_a_bad_sample():
    with pytest.raises(sk.SampleError, match="sample rate must be a whole number from 1"):
        run(STEPS.mel_spectrogram(), sound(1000), rate=0)


def test_threads_and_instruction_sets_give_the_same_bytes():
    script = """
        import hashlib
        audio = np.random.default_rng(0).normal(size=(12, 5000)).astype(np.float32)
        steps = sk.read_arrays(audio=audio).mel_spectrogram(sr=16000, n_fft=400).to_decibels()
        batch = next(iter(sk.Loader(steps, 12, threads=int(sys.argv[1]))))
        print(hashlib.sha256(np.stack(batch["audio"])).hexdigest())
    """
    assert run_script(script, 1, env={"STOKER_CPU": "scalar"}) == run_script(script, 4)


@forks_among_busy_threads
def test_planning_goes_on_beside_other_threads_and_forks():
    script = """
        import itertools, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        done = threading.Event()

        def first_bin(n_fft):
            steps = sk.Pipeline().spectrogram(n_fft=n_fft, window="boxcar", center=False, power=1)
            return round(float(steps.apply(audio=np.ones(n_fft, np.float32))["audio"][0, 0]))

        def plan(start):
            for n_fft in itertools.takewhile(lambda _: not done.is_set(), itertools.count(start)):
                assert first_bin(n_fft) == n_fft

        first_bin(8)
        threads = [threading.Thread(target=plan, args=(1000 * i,)) for i in (1, 2, 3)]
        for thread in threads:
            thread.start()
        for _ in range(10):
            if not (child := os.fork()):
                os._exit(first_bin(400) != 400)
            assert os.waitpid(child, 0)[1] == 0
        done.set()
    """
    run_script(script)


@pytest.mark.parametrize(("step", "module"), [("spectrogram", "fftw"), ("decode_audio", "ffmpeg")])
def test_without_its_module_a_step_names_the_package(stoker, tmp_path, step, module):
    np.save(tmp_path / "a.npy", sound(100))
    reader = {"op": "read_numpy", "path": tmp_path / "a.npy", "output": "audio"}
    if step == "decode_audio":
        reader = {"op": "read_folder", "root": tmp_path}
    pipeline = stoker.pipeline([reader, {"op": step}])
    failed = stoker("explain", pipeline, code=1, env=without_modules(tmp_path))
    assert f"the {module} module is not installed" in failed.stderr


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (STEPS.mel_spectrogram(sr=8000).mfcc(), "put to_decibels before it"),
        (STEPS.spectrogram().to_decibels().mel_spectrogram(sr=8000), "before to_decibels"),
        (STEPS.spectrogram().to_decibels().to_decibels(), "in decibels already"),
    ],
)
def test_a_step_on_the_wrong_scale_is_refused(steps, message):
    with pytest.raises(sk.InvalidError, match=message):
        steps.apply(audio=np.zeros(4000, np.float32))


def test_none_switches_off_the_floor_and_the_norm():
    power = np.float32([1e-10, 1e4])
    assert_close(run(STEPS.to_decibels(top_db=None), power), np.float32([-100, 40]), 1e-4)
    audio = np.random.default_rng(0).standard_normal(4000).astype(np.float32)
    found, plain, usual = (
        STEPS.mel_spectrogram(sr=8000, norm=norm).apply(audio=audio)["audio"]
        for norm in (None, "none", "slaney")
    )
    assert np.array_equal(found, plain) and not np.allclose(found, usual)
