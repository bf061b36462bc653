"""Trains a small network on Fashion-MNIST, from Debian's package dataset-fashion-mnist."""

import argparse
import gzip
from pathlib import Path

import numpy as np
import stoker as sk
import torch
from torch import nn

FOLDER = Path("/usr/share/datasets/fashion-mnist")
MEAN, STD = 0.286, 0.353
BATCH_SIZE = 128


def read_part(folder, part):
    def content(name, header_bytes):
        packed = (folder / f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header_bytes)

    images, labels = content("images-idx3", 16), content("labels-idx1", 8)
    return sk.read_arrays(image=images.reshape(-1, 28, 28, 1), label=labels.astype(np.int64))


def make_loaders(folder, seed):
    train = read_part(folder, "train").random_crop(size=28, padding=2).flip(p=0.5)
    test = read_part(folder, "t10k")
    options = {"seed": seed, "framework": "torch", "outputs": ("image", "label")}
    return (
        sk.Loader(train.normalize(mean=MEAN, std=STD), BATCH_SIZE, shuffle=True, **options),
        sk.Loader(test.normalize(mean=MEAN, std=STD), BATCH_SIZE, **options),
    )


def train_and_test(train, test, epochs, seed):
    """Returns the test accuracy. The loaders might as well be DataLoaders."""
    torch.manual_seed(seed)
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 5, stride=2, padding=2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, epochs * len(train))
    for _ in range(epochs):
        for images, labels in train:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        right = sum((model(images).argmax(1) == labels).sum().item() for images, labels in test)
    return right / len(test.dataset)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    accuracy = train_and_test(*make_loaders(given.folder, given.seed), given.epochs, given.seed)
    print(f"test accuracy {accuracy:.2%}")
