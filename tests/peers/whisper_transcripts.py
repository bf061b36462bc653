"""Has Whisper transcribe a folder of speech from Stoker's features and from transformers' own.

Fails unless the features agree within 1e-3, the transcripts are the same, and the log-mel recipe is
within 0.01 dB of librosa. The model is downloaded from Hugging Face unless it is a folder.
"""

import argparse
import sys
from pathlib import Path

import librosa
import numpy as np
import stoker as sk
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

RATE, FEATURE_TOLERANCE, DECIBEL_TOLERANCE = 16000, 1e-3, 0.01


def log_mel_difference(path: Path, found: np.ndarray) -> float:
    audio, rate = librosa.load(path, sr=None)
    expected = librosa.power_to_db(librosa.feature.melspectrogram(y=audio, sr=rate))
    return float(np.abs(found - expected).max())


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev compare-whisper", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="openai/whisper-tiny")
    options = parser.parse_args()
    processor = WhisperProcessor.from_pretrained(options.model)
    model = WhisperForConditionalGeneration.from_pretrained(options.model)

    def transcribe(features: np.ndarray) -> str:
        tokens = model.generate(torch.from_numpy(features), language="en", task="transcribe")
        return str(processor.batch_decode(tokens, skip_special_tokens=True)[0]).strip()

    loader, log_mels = (sk.Loader(sk.recipe(n, options.folder), 1) for n in ("whisper", "log-mel"))
    feature_error, decibel_error, same = 0.0, 0.0, 0
    for batch, log_mel in zip(loader, log_mels):
        path = options.folder / loader.key(batch["index"][0])
        audio, _ = librosa.load(path, sr=RATE)
        expected = processor(audio, sampling_rate=RATE, return_tensors="np").input_features
        feature_error = np.maximum(feature_error, np.abs(batch["audio"] - expected).max())
        decibel_error = np.maximum(decibel_error, log_mel_difference(path, log_mel["audio"][0]))
        ours, theirs = transcribe(batch["audio"]), transcribe(expected)
        same += ours == theirs
        print(f"{path.name}: {ours}" + ("" if ours == theirs else f"\n  but theirs: {theirs}"))
    print(f"\nthe same transcript: {same} of {len(loader)}")
    print(f"largest difference from WhisperFeatureExtractor: {feature_error:.1e}")
    print(f"largest difference from librosa's log-mel: {decibel_error:.1e} dB")
    close = feature_error <= FEATURE_TOLERANCE and decibel_error <= DECIBEL_TOLERANCE
    sys.exit(0 if close and same == len(loader) else 1)


if __name__ == "__main__":
    main()
