"""Exchanges data sets with the webdataset and tfrecord packages, in both directions."""

import os
import random
import sys
import tempfile
from pathlib import Path

import tfrecord
import webdataset

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from conftest import Stoker
from support.writers import pairs, reader

NOISE = random.Random(0)
SAMPLES = [
    (b"\xff\xd8\xff" + NOISE.randbytes(NOISE.randrange(200_000)), number - 1)
    for number in range(60)
]


def write_webdataset(folder, suffix):
    with webdataset.ShardWriter(f"{folder}/in-%02d.{suffix}", maxcount=25, verbose=0) as shards:
        for number, (data, label) in enumerate(SAMPLES):
            key = f"é/{'long' * 40}/{number}"
            shards.write({"__key__": key, "jpg": data, "cls": label, "json": {"number": number}})
    return reader("webdataset", f"{folder}/in-{{00..02}}.{suffix}")


def write_tfrecord(folder):
    writer = tfrecord.TFRecordWriter(f"{folder}/in.tfrecord")
    for data, label in SAMPLES:
        writer.write({"image/encoded": (data, "byte"), "image/class/label": (label, "int")})
    writer.close()
    return reader("tfrecord", folder / "in.tfrecord")


def read_webdataset(folder):
    shards = webdataset.WebDataset(sorted(map(str, folder.glob("*.tar"))), shardshuffle=False)
    return [(sample["jpg"], int(sample["cls"])) for sample in shards]


def read_tfrecord(folder):
    return [
        (bytes(example["image/encoded"]), example["image/class/label"].item())
        for shard in sorted(folder.glob("*.tfrecord"))
        for example in tfrecord.reader.tfrecord_loader(str(shard), None)
    ]


def compare(folder):
    stoker = Stoker(folder)
    source = write_tfrecord(folder)
    results = {"tfrecord writes, Stoker reads": pairs(stoker, source)}
    for suffix in "tar", "tar.gz":
        step = write_webdataset(folder, suffix)
        results[f"webdataset writes {suffix}, Stoker reads"] = pairs(stoker, step)
    for kind, read in ("webdataset", read_webdataset), ("tfrecord", read_tfrecord):
        stoker("pack", source["paths"], "-o", folder / kind, "--format", kind, "--shard-samples=25")
        results[f"Stoker packs, {kind} reads"] = read(folder / kind)
    for name, samples in results.items():
        print(f"{name}: {len(samples)} samples, {'equal' if samples == SAMPLES else 'DIFFERENT'}")
    return all(samples == SAMPLES for samples in results.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["STOKER_CACHE_DIR"] = f"{temporary}/cache"
        sys.exit(not compare(Path(temporary)))
