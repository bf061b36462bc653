"""Trains one of Ultralytics' detectors from scratch on the batches of the recipe yolo-train."""

import argparse
import os

import stoker as sk
import torch

os.environ["YOLO_OFFLINE"] = "True"

from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel


def for_ultralytics(batch, device):
    """Its loss takes the boxes of all rows in one list, and the row of each."""
    boxes, labels = list(batch["boxes"]), list(batch["box_labels"])
    counts = torch.tensor([len(row) for row in boxes])
    return {
        "img": batch["image"].to(device) / 255,
        "bboxes": torch.cat(boxes).to(device),
        "cls": torch.cat(labels)[:, None].to(device),
        "batch_idx": torch.repeat_interleave(counts).to(device),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a data.yaml")
    parser.add_argument("--model", default="yolo11n.yaml")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--output", default="detector.pt")
    given = parser.parse_args()

    steps = sk.recipe("yolo-train", given.data)
    loader = sk.Loader(steps, given.batch_size, shuffle=True, framework="torch")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = DetectionModel(given.model, nc=len(loader.classes), verbose=False).to(device)
    model.args = get_cfg()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for epoch in range(given.epochs):
        total = 0.0
        for batch in loader:
            losses, parts = model.loss(for_ultralytics(batch, device))
            optimizer.zero_grad()
            losses.sum().backward()
            optimizer.step()
            total += parts.sum().item()
        print(f"epoch {epoch}: loss {total / len(loader):.3f}")
    torch.save(model.state_dict(), given.output)
