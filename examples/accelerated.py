"""Trains a ResNet-18 with accelerate, on any number of processes.

accelerate launch accelerated.py train/ val/
"""

import argparse

import stoker as sk
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from stoker.torch import DataLoader
from torchvision.models import resnet18

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def make_loaders(settings):
    size = settings.size
    train = sk.read_folder(settings.train).decode_image().random_resized_crop(size=size).flip(p=0.5)
    val = sk.read_folder(settings.val).decode_image().resize(shorter=size).center_crop(size=size)
    train, val = (part.normalize(mean=MEAN, std=STD) for part in (train, val))
    options = {"batch_size": settings.batch_size, "outputs": ("image", "label")}
    return DataLoader(train, shuffle=True, **options), DataLoader(val, **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("val")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=10)
    settings = parser.parse_args()

    accelerator = Accelerator()
    train, val = make_loaders(settings)
    model = resnet18(num_classes=len(train.dataset.classes))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    model, optimizer, train, val = accelerator.prepare(model, optimizer, train, val)

    for epoch in range(settings.epochs):
        model.train()
        for images, labels in train:
            optimizer.zero_grad()
            accelerator.backward(F.cross_entropy(model(images), labels))
            optimizer.step()

        model.eval()
        with torch.no_grad():
            marks = (model(images).argmax(1) == labels for images, labels in val)
            right = torch.cat([accelerator.gather_for_metrics(part) for part in marks])
        accelerator.print(f"epoch {epoch}: {right.sum()} of {len(right)} right")


if __name__ == "__main__":
    main()
