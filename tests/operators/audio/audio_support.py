"""Sounds, the files that the ffmpeg command makes of them, and NumPy references."""

import shutil
import subprocess

import numpy as np
import pytest
import scipy.signal
from conftest import needs_module
from support.package import sk

needs_fftw, needs_ffmpeg = needs_module("fftw"), needs_module("ffmpeg")
needs_command = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg command")
STEPS = sk.Pipeline()


def sound(length, channels=None, seed=0):
    """Gliding tones in bursts over noise, so that codecs switch blocks and substitute noise."""
    random = np.random.default_rng(seed)
    time = np.arange(length)
    pitch = random.uniform(0.02, 0.2, (channels or 1, 1))
    tones = np.sin(pitch * time + 40 * np.sin(time / 3000)) * (time % 9000 < 6000)
    mixed = (0.4 * tones + random.normal(0, 0.03, tones.shape)).astype(np.float32)
    return mixed if channels else mixed[0]


def run(steps, audio, rate=16000, **options):
    layout = {"audio": options.pop("layout", "CT"[-audio.ndim :])}
    options.setdefault("seed", 0)
    return steps.apply(audio=audio, sample_rate=np.int64(rate), layout=layout, **options)["audio"]


def ffmpeg(*arguments, given=None):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def encode(audio, rate, *outputs):
    rows = np.atleast_2d(audio)
    source = ("-f", "f32le", "-ar", rate, "-ac", len(rows), "-i", "pipe:")
    return ffmpeg(*source, *outputs, given=rows.T.tobytes())


def decode(data, **options):
    return STEPS.decode_audio(**options).apply(data=np.frombuffer(data, np.uint8))["audio"]


def stft_power(
    audio,
    n_fft=2048,
    hop_length=None,
    win_length=None,
    window="hann",
    center=True,
    pad_mode="constant",
    power=2.0,
):
    win_length = win_length or n_fft
    weights = np.zeros(n_fft)
    start = (n_fft - win_length) // 2
    weights[start : start + win_length] = scipy.signal.get_window(window, win_length)
    margins = [(0, 0)] * (audio.ndim - 1) + [(n_fft // 2 * center,) * 2]
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, margins, pad_mode), n_fft, -1)
    spectra = np.fft.rfft(frames[..., :: hop_length or win_length // 4, :] * weights)
    return np.abs(spectra).swapaxes(-1, -2) ** power


def mel_filters(rate, n_fft, n_mels=128, fmin=0.0, fmax=None, htk=False, norm="slaney"):
    ends = np.array([fmin, fmax or rate / 2])
    if htk:
        corners = np.geomspace(*(ends + 700), n_mels + 2) - 700
    else:
        above = 15 + 27 * np.log(np.maximum(ends, 1) / 1000) / np.log(6.4)
        mels = np.linspace(*np.where(ends < 1000, ends * 0.015, above), n_mels + 2)
        corners = np.where(mels < 15, mels / 0.015, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(n_fft, 1 / rate)
    filters = np.array([np.interp(hertz, corners[i : i + 3], [0, 1, 0]) for i in range(n_mels)])
    return filters * (2 / (corners[2:] - corners[:-2]))[:, None] if norm == "slaney" else filters


def decibels(powers):
    levels = 10 * np.log10(np.maximum(powers, 1e-10))
    return np.maximum(levels, levels.max() - 80)


def log_mel(audio, rate):
    return decibels(mel_filters(rate, 2048) @ stft_power(audio))


def assert_close(found, expected, tolerance):
    assert found.dtype == np.float32
    assert found.shape == expected.shape
    assert np.abs(found - expected).max(initial=0) <= tolerance
