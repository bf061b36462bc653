"""Times the asr-train recipe against Lhotse's on-the-fly features, and windows of a long file.

FOLDER holds mono FLAC files at 16 kHz, such as LibriSpeech's. Both loaders read the same manifest
of cuts on one thread, and give padded batches of 80 log-mel bands after speed perturbation and
SpecAugment. Lhotse's DataLoader has no workers, so it pays nothing for moving batches.
"""

import argparse
import json
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import measure

RATE, BANDS, BATCH_SIZE, LEAST_CUTS, MOST_FILES = 16000, 80, 10, 60, 200
SNR, HALF = [10, 20], 0.5
LONG_SECONDS, WINDOW_SECONDS = 1800, 2
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
RECIPE, FEATURES, NOISY = WORK = ["asr-train", "features alone", "with reverb and noise"]

# Gives each batch of an epoch, as its features and their lengths.
Epoch = Callable[[], Iterable[tuple[Any, Any]]]


def write_data(files: list[Path], folder: Path) -> float:
    """Returns the seconds of speech in an epoch."""
    import numpy as np
    import soundfile
    from lhotse import CutSet, Recording, SupervisionSegment

    def write_cuts(name: str, paths: list[Path]) -> float:
        cuts = [Recording.from_file(path, f"{name}{n}").to_cut() for n, path in enumerate(paths)]
        for cut in cuts if name == "cuts" else []:
            cut.supervisions = [SupervisionSegment(cut.id, cut.id, 0, cut.duration, text="words")]
        CutSet(cuts).to_file(folder / f"{name}.jsonl.gz")
        return float(sum(cut.duration for cut in cuts))

    random = np.random.default_rng(0)
    room = random.normal(0, 0.1, RATE) * np.geomspace(1, 1e-3, RATE)
    soundfile.write(folder / "room.wav", room, RATE)
    soundfile.write(folder / "noise.wav", random.normal(0, 0.1, 60 * RATE), RATE)
    write_cuts("rooms", [folder / "room.wav"])
    write_cuts("noises", [folder / "noise.wav"])
    speech = np.concatenate([soundfile.read(file, dtype="int16")[0] for file in files])
    soundfile.write(folder / "long.flac", np.resize(speech, LONG_SECONDS * RATE), RATE)
    soundfile.write(folder / "short.flac", speech[: WINDOW_SECONDS * RATE], RATE)
    return write_cuts("cuts", files * -(-LEAST_CUTS // len(files)))


def prepare_stoker(work: str, folder: Path) -> Epoch:
    import stoker as sk

    steps = sk.recipe("asr-train", folder / "cuts.jsonl.gz")
    if work == FEATURES:
        steps = sk.read_lhotse(folder / "cuts.jsonl.gz").decode_audio()
        steps = steps.kaldi_fbank(num_mel_bins=BANDS, snip_edges=False, high_freq=-400)
        steps = steps.pad(input="audio")
    elif work == NOISY:
        rooms, noises = (
            [[{"op": "read_lhotse", "path": f"{name}.jsonl.gz"}, {"op": "decode_audio"}]]
            for name in ("rooms", "noises")
        )
        document = json.loads(steps.to_json())
        document["steps"][3:3] = [
            {"op": "reverb", "pipelines": rooms, "p": HALF},
            {"op": "add_noise", "pipelines": noises, "snr": {"uniform": SNR}, "p": HALF},
        ]
        (folder / "noisy.json").write_text(json.dumps(document))
        steps = sk.load(folder / "noisy.json")
    loader = sk.Loader(steps, BATCH_SIZE, threads=1, seed=0)
    return lambda: ((batch["audio"], batch["audio_length"]) for batch in loader)


def prepare_lhotse(work: str, folder: Path) -> Epoch:
    import lhotse
    import torch
    from lhotse import dataset

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    lhotse.fix_random_seed(0)
    cuts, rooms, noises = (
        lhotse.load_manifest(folder / f"{name}.jsonl.gz") for name in ("cuts", "rooms", "noises")
    )
    changes = [] if work == FEATURES else [dataset.PerturbSpeed([0.9, 1.1], p=2 / 3)]
    if work == NOISY:
        changes += [
            dataset.ReverbWithImpulseResponse([room.recording for room in rooms], p=HALF),
            dataset.CutMix(noises, tuple(SNR), HALF, pad_to_longest=False, random_mix_offset=True),
        ]
    batches = dataset.K2SpeechRecognitionDataset(
        cut_transforms=changes,
        input_transforms=[] if work == FEATURES else [dataset.SpecAugment()],
        input_strategy=dataset.OnTheFlyFeatures(lhotse.Fbank()),
    )
    sampler = dataset.SimpleCutSampler(cuts, max_cuts=BATCH_SIZE)
    loader = torch.utils.data.DataLoader(batches, batch_size=None, sampler=sampler)
    return lambda: ((batch["inputs"], batch["supervisions"]["num_frames"]) for batch in loader)


LOADERS = {"Stoker": prepare_stoker, "Lhotse": prepare_lhotse}


def time_epochs(epoch: Epoch, seconds: float) -> dict[str, float]:
    """The mean CPU time and frames of an epoch, after one to warm up."""
    if any(features.shape[2] != BANDS for features, _ in epoch()):
        sys.exit(f"a batch does not have {BANDS} bands")
    started, epochs, frames = time.process_time(), 0, 0
    while (spent := time.process_time() - started) < seconds:
        frames += sum(int(lengths.sum()) for _, lengths in epoch())
        epochs += 1
    return {"cpu": spent / epochs, "frames": frames / epochs}


def compare_loaders(options: argparse.Namespace, folder: Path, speech_seconds: float) -> None:
    rows = []
    for work in WORK:
        command = [sys.executable, __file__, str(folder), f"--seconds={options.seconds}"]
        commands = {name: [*command, f"--only={name}", f"--work={work}"] for name in LOADERS}
        reports = measure.alternate(commands, options.rounds)
        for name, found in reports.items():
            if abs(measure.median(found, "frames") / (100 * speech_seconds) - 1) > 0.05:
                sys.exit(f"{name} does not give 100 frames for a second of speech")
        ours, theirs = (min(report["cpu"] for report in reports[name]) for name in LOADERS)
        costs = [f"{1000 * cost / speech_seconds:.3f}" for cost in (ours, theirs)]
        rows.append([work, *costs, f"{theirs / ours:.2f}x"])
    measure.print_table(
        f"The least CPU ms for a second of speech, over {speech_seconds:.0f} s of cuts",
        ["work", *LOADERS, "Stoker's lead"],
        rows,
    )


def compare_windows(options: argparse.Namespace, folder: Path) -> None:
    anywhere = {"uniform": [0, LONG_SECONDS - WINDOW_SECONDS]}
    decode = {"op": "decode_audio"}
    ways: dict[str, tuple[str, list[Any]]] = {
        "a whole file": ("short.flac", [decode]),
        "offset and duration": (
            "long.flac",
            [decode | {"offset": anywhere, "duration": WINDOW_SECONDS}],
        ),
        "random_crop_audio": (
            "long.flac",
            [decode, {"op": "random_crop_audio", "duration": WINDOW_SECONDS}],
        ),
    }
    settings = measure.Settings(folder, 1, 32, options.seconds, options.rounds)
    commands = {}
    for name, (file, steps) in ways.items():
        reader = [{"op": "read_glob", "patterns": file}, {"op": "subset", "indices": [0] * 256}]
        (folder / f"{name}.json").write_text(json.dumps({"stoker": 1, "steps": reader + steps}))
        commands[name] = settings.stoker(folder / f"{name}.json")
    costs = {
        name: min(1000 * report["cpu_seconds"] / report["samples"] for report in reports)
        for name, reports in measure.alternate(commands, options.rounds).items()
    }
    measure.print_table(
        f"{WINDOW_SECONDS} s of FLAC: a whole file, or a window of {LONG_SECONDS // 60} minutes",
        ["way", "least CPU ms", "of the whole file"],
        [
            [name, f"{cost:.3f}", f"{cost / costs['a whole file']:.2f}x"]
            for name, cost in costs.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench speech", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=3, help="for each run (default 3)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each loader (default 3)")
    parser.add_argument("--only", choices=LOADERS, help=argparse.SUPPRESS)
    parser.add_argument("--work", choices=WORK, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        epoch = LOADERS[options.only](options.work, options.folder)
        print(json.dumps(time_epochs(epoch, options.seconds)))
        return
    files = sorted(options.folder.resolve().rglob("*.flac"))[:MOST_FILES]
    if not files:
        sys.exit(f"{options.folder} has no FLAC files")
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    with tempfile.TemporaryDirectory() as folder:
        compare_loaders(options, Path(folder), write_data(files, Path(folder)))
        compare_windows(options, Path(folder))


if __name__ == "__main__":
    main()
