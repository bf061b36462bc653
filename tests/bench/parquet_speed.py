"""Times imagenet-train on Parquet, in the datasets package's old and new layouts.

The peer is that package's own loading with torchvision's transforms, from the Arrow cache that it
makes of the same file, which is its fastest way. Each side has one thread, and runs alternate.
A rate is the pictures for each second of CPU time, in the cheapest shuffled epoch.
Stoker has no seek index, which would help it only from the second epoch on.
Neither Stoker's index nor the peer's cache is timed, but the time to make each is shown.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

# First, because it needs a newer C++ library than the one that pyarrow would load.
import torch

# isort: split
import pyarrow as pa
import pyarrow.parquet as pq
import stoker as sk
from torchvision.transforms import v2

import datasets

TARGET = 3
BATCH = 32


def write_layouts(photos, folder, count):
    """Each copy of a photo gets its own last bytes, so that no dictionary can share them."""
    files = sorted(path for path in photos.glob("*/*") if path.is_file())
    names = sorted({path.parent.name for path in files})
    chosen = [files[i * len(files) // count] for i in range(count)]
    if count > len(files):
        chosen = [files[i % len(files)] for i in range(count)]
    columns = {
        "image": [
            {"bytes": path.read_bytes() + b"%d" % i, "path": path.name}
            for i, path in enumerate(chosen)
        ],
        "label": [names.index(path.parent.name) for path in chosen],
    }
    features = {"image": datasets.Image(mode="RGB"), "label": datasets.ClassLabel(names=names)}
    table = pa.table(columns, schema=datasets.Features(features).arrow_schema)
    datasets.Dataset(table, fingerprint="photos").to_parquet(folder / "new.parquet")
    whole = {"dictionary_pagesize_limit": 1 << 30}  # A group's pictures, as older pyarrow has it.
    pq.write_table(table, folder / "old.parquet", row_group_size=100, compression="snappy", **whole)
    return {layout: folder / f"{layout}.parquet" for layout in ("old", "new")}


def peer(path):
    transform = v2.Compose(
        [
            v2.RandomResizedCrop(224),
            v2.RandomHorizontalFlip(),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    dataset = datasets.Dataset.from_parquet(str(path), cache_dir=path.parent / "datasets")
    dataset.set_transform(lambda rows: rows | {"image": list(map(transform, rows["image"]))})
    return torch.utils.data.DataLoader(dataset, BATCH, shuffle=True)


def ours(path):
    steps = sk.recipe("imagenet-train", path)
    return sk.Loader(steps, BATCH, shuffle=True, threads=1, prefetch=2, seek_index=False)


def cpu_seconds(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def opening_seconds(start):
    seconds, loader = cpu_seconds(start)
    if isinstance(loader, sk.Loader):
        loader.close()
    return seconds


def epoch_seconds(start, count):
    """Stoker works ahead, also into the next epoch, so it pays for all of its life."""
    opening, loader = cpu_seconds(start)
    seconds, rows = cpu_seconds(lambda: sum(len(batch["label"]) for batch in loader))
    assert rows == count
    return seconds + (
        opening + cpu_seconds(loader.close)[0] if isinstance(loader, sk.Loader) else 0
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of class folders")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STOKER_CACHE_DIR"] = f"{folder}/stoker"
        for layout, path in write_layouts(options.photos, Path(folder), options.rows).items():
            sides = {
                "datasets": lambda path=path: peer(path),
                "Stoker": lambda path=path: ours(path),
            }
            openings = {name: opening_seconds(start) for name, start in sides.items()}
            least = dict.fromkeys(sides, float("inf"))
            for _ in range(options.rounds):
                for name, start in sides.items():
                    least[name] = min(least[name], epoch_seconds(start, options.rows))
            for name, seconds in least.items():
                rate = options.rows / seconds
                print(
                    f"{layout} layout, {name}: {rate:.0f}/s, first opening {openings[name]:.2f} s"
                )
            ratio = least["datasets"] / least["Stoker"]
            print(f"{layout} layout: {ratio:.2f} times the peer; the target is {TARGET}")
            missed |= ratio < TARGET
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
