"""Compares a pretrained network's answers on Stoker's imagenet-val and on torchvision's."""

import argparse
import sys

import stoker as sk
import timm
import torch
from PIL import Image
from torchvision import transforms

LEAST_AGREEMENT = 0.99
REFERENCE = transforms.Compose(
    [
        transforms.Resize(256),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--model", default="hf-hub:timm/resnet18.a1_in1k")
    given = parser.parse_args()
    model = timm.create_model(given.model, pretrained=True).eval()
    loader = sk.Loader(sk.recipe("imagenet-val", given.folder), 20, framework="torch")
    same = 0
    for batch in loader:
        paths = [loader.key(index) for index in batch["index"]]
        theirs = torch.stack([REFERENCE(Image.open(path).convert("RGB")) for path in paths])
        same += (model(batch["image"]).argmax(1) == model(theirs).argmax(1)).sum().item()
    print(f"the same top-1 class for {same} of {len(loader.dataset)} photos")
    return same < LEAST_AGREEMENT * len(loader.dataset)


if __name__ == "__main__":
    sys.exit(main())
