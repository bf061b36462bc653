"""Trains the Fashion-MNIST example from Stoker's loader and from torchvision's, and compares."""

import argparse
import gzip
import statistics
import sys
import tempfile
from pathlib import Path

import torch
from torchvision import datasets, transforms

sys.path.insert(0, str(Path(__file__).parent.parent.parent / "examples"))
import fashion_mnist as example

TOLERANCE = 0.005  # Of the mean accuracy, since the two loaders draw different numbers.


def torchvision_loaders(root):
    finish = [transforms.ToTensor(), transforms.Normalize(example.MEAN, example.STD)]
    augment = [transforms.RandomCrop(28, padding=2), transforms.RandomHorizontalFlip()]
    return [
        torch.utils.data.DataLoader(
            datasets.FashionMNIST(root, train, transforms.Compose(steps)),
            example.BATCH_SIZE,
            shuffle=train,
        )
        for train, steps in ((True, augment + finish), (False, finish))
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as root:
        raw = Path(root, "FashionMNIST", "raw")
        raw.mkdir(parents=True)
        for packed in example.FOLDER.glob("*.gz"):
            (raw / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
        theirs = torchvision_loaders(root)

    results = {"Stoker": [], "torchvision": []}
    for seed in given.seeds:
        for name, loaders in zip(results, (example.make_loaders(example.FOLDER, seed), theirs)):
            results[name].append(example.train_and_test(*loaders, given.epochs, seed))
            print(f"seed {seed}, {name}: {results[name][-1]:.2%}", flush=True)
    ours, reference = map(statistics.mean, results.values())
    print(f"mean accuracy: Stoker {ours:.2%}, torchvision {reference:.2%}")
    return ours < reference - TOLERANCE


if __name__ == "__main__":
    sys.exit(main())
