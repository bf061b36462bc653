"""Trains a ResNet-18 with accelerate, on any number of processes.

accelerate launch accelerated_torchvision.py train/ val/
"""

import argparse

import torch
import torch.nn.functional as F
from accelerate import Accelerator
from torch.utils.data import DataLoader
from torchvision import transforms as T
from torchvision.datasets import ImageFolder
from torchvision.models import resnet18

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def make_loaders(settings):
    size = settings.size
    last = [T.ToTensor(), T.Normalize(MEAN, STD)]
    crop, flip = T.RandomResizedCrop(size), T.RandomHorizontalFlip()
    train = ImageFolder(settings.train, T.Compose([crop, flip, *last]))
    val = ImageFolder(settings.val, T.Compose([T.Resize(size), T.CenterCrop(size), *last]))
    options = {"batch_size": settings.batch_size}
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
