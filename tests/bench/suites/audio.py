"""Times FLAC to an 80-bin log-mel spectrogram with n_fft 400, on one thread: Stoker, DALI, librosa.

FOLDER holds mono FLAC files at 16 kHz, such as LibriSpeech's. Each loader reads, decodes and
transforms whole passes over them, and must first show that its results are librosa's.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import measure

RATE, N_FFT, HOP, BANDS = 16000, 400, 160, 80
MOST_FILES, WARM_UP_SECONDS = 200, 0.5
# DALI's window and its last frame differ a little from librosa's.
LARGEST_MEAN_DIFFERENCE_DB = 0.1
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")

# Gives the spectrogram of each file.
Pass = Callable[[], Sequence[Any]]


def prepare_stoker(files: list[str]) -> Pass:
    import stoker as sk

    steps = (
        sk.read_glob(files)
        .decode_audio()
        .mel_spectrogram(n_fft=N_FFT, hop_length=HOP, n_mels=BANDS)
        .to_decibels()
    )
    loader = sk.Loader(steps, len(files), threads=1)
    return lambda: [row for batch in loader for row in batch["audio"]]


def prepare_dali(files: list[str]) -> Pass:
    # Otherwise DALI's S3 client looks for a cloud's metadata service.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    import numpy as np
    from nvidia.dali import Pipeline, fn

    pipeline = Pipeline(len(files), 1, device_id=None)
    with pipeline:
        audio, _ = fn.decoders.audio(fn.readers.file(files=files)[0], downmix=True)
        powers = fn.spectrogram(
            audio,
            nfft=N_FFT,
            window_length=N_FFT,
            window_step=HOP,
            window_fn=np.hanning(N_FFT + 1)[:-1].tolist(),
            reflect_padding=False,
        )
        bands = fn.mel_filter_bank(powers, nfilter=BANDS, sample_rate=RATE)
        pipeline.set_outputs(fn.to_decibels(bands, reference=1.0, cutoff_db=-100))
    pipeline.build()
    return lambda: pipeline.run()[0]


def prepare_librosa(files: list[str]) -> Pass:
    import librosa

    def log_mel(file: str) -> Any:
        audio, rate = librosa.load(file, sr=None)
        return librosa.power_to_db(
            librosa.feature.melspectrogram(
                y=audio, sr=rate, n_fft=N_FFT, hop_length=HOP, n_mels=BANDS
            )
        )

    return lambda: list(map(log_mel, files))


def prepare_tuned_librosa(files: list[str]) -> Pass:
    """Makes the filters and the window once, and keeps the transform in float32."""
    import librosa
    import soundfile

    filters = librosa.filters.mel(sr=RATE, n_fft=N_FFT, n_mels=BANDS)
    window = librosa.filters.get_window("hann", N_FFT).astype("float32")

    def log_mel(file: str) -> Any:
        audio, _ = soundfile.read(file, dtype="float32")
        spectra = librosa.stft(audio, n_fft=N_FFT, hop_length=HOP, window=window)
        return librosa.power_to_db(filters @ abs(spectra) ** 2)

    return lambda: list(map(log_mel, files))


LOADERS = {
    "Stoker": prepare_stoker,
    "DALI": prepare_dali,
    "librosa": prepare_librosa,
    "librosa, tuned by hand": prepare_tuned_librosa,
}


def check(found: Sequence[Any], files: list[str]) -> None:
    import numpy as np

    expected = prepare_librosa(files[:1])()[0]
    first = np.asarray(found[0])
    difference = np.abs(np.maximum(first, first.max() - 80) - expected).mean()
    if len(found) != len(files) or difference > LARGEST_MEAN_DIFFERENCE_DB:
        sys.exit(f"the results are {difference:.3f} dB from librosa's on average")


def time_passes(one_pass: Pass, seconds: float) -> tuple[float, float]:
    """The seconds that a pass takes, by the clock and of CPU time."""
    started, cpu_started, passes = time.perf_counter(), time.process_time(), 0
    while (elapsed := time.perf_counter() - started) < seconds or not passes:
        one_pass()
        passes += 1
    return elapsed / passes, (time.process_time() - cpu_started) / passes


def time_loader(name: str, files: list[str], seconds: float) -> None:
    one_pass = LOADERS[name](files)
    check(one_pass(), files)
    time_passes(one_pass, WARM_UP_SECONDS)
    clock, cpu = time_passes(one_pass, seconds)
    print(json.dumps({"clock": clock, "cpu": cpu}))


def compare(options: argparse.Namespace, files: list[str]) -> None:
    import soundfile

    facts = list(map(soundfile.info, files))
    if {(fact.samplerate, fact.channels) for fact in facts} != {(RATE, 1)}:
        sys.exit(f"{options.folder} must hold FLAC files, all mono and at {RATE} Hz")
    audio_seconds = sum(fact.duration for fact in facts)
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    command = [sys.executable, __file__, options.folder, f"--seconds={options.seconds}"]
    commands = {name: [*command, f"--only={name}"] for name in LOADERS}
    reports = measure.alternate(commands, options.rounds)

    def cells(name: str, key: str) -> list[str]:
        costs = sorted(1000 * report[key] / audio_seconds for report in reports[name])
        middle, own = (measure.median(reports[each], key) for each in (name, "Stoker"))
        return [
            f"{1000 * middle / audio_seconds:.3f} ({costs[0]:.3f} to {costs[-1]:.3f})",
            f"{middle / own:.2f}x",
        ]

    measure.print_table(
        f"FLAC to log-mel on one thread: {len(files)} files, {audio_seconds:.0f} s of audio",
        ["loader", "ms per second of audio", "Stoker's lead", "CPU ms", "Stoker's lead in CPU"],
        [[name, *cells(name, "clock"), *cells(name, "cpu")] for name in LOADERS],
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench audio", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=3, help="for each run (default 3)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each loader (default 5)")
    parser.add_argument("--only", choices=LOADERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    files = sorted(map(str, options.folder.resolve().rglob("*.flac")))[:MOST_FILES]
    if options.only:
        time_loader(options.only, files, options.seconds)
    else:
        compare(options, files)


if __name__ == "__main__":
    main()
