"""Writes Kaldi's data folders and Lhotse's cuts."""

import gzip
import json


def write_kaldi(folder, **tables):
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in tables.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return folder


def cut(name, source, start=0, duration=1, said=(), channel=0, channels=(0,), kind="file"):
    spoken = {"recording_id": "r", "start": 0, "duration": duration, "speaker": "s1"}
    return {
        "id": name,
        "start": start,
        "duration": duration,
        "channel": channel,
        "supervisions": [{"id": name, **spoken, "text": text} for text in said],
        "recording": {
            "id": "r",
            "sources": [{"type": kind, "channels": list(channels), "source": str(source)}],
            "sampling_rate": 16000,
            "duration": 100.0,
        },
        "type": "MultiCut" if isinstance(channel, list) else "MonoCut",
    }


def write_cuts(path, cuts):
    text = "".join(json.dumps(each) + "\n" for each in cuts).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path
