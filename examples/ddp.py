"""Trains with DistributedDataParallel, and resumes from its checkpoint on any number of ranks.

torchrun --nproc-per-node 2 ddp.py train/ val/ --checkpoint run.pt
"""

import argparse
import os
from pathlib import Path

import stoker as sk
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn


def make_loaders(settings):
    options = {"rank": "auto", "framework": "torch"}
    train = sk.read_folder(settings.train).decode_image().random_resized_crop(size=32).flip(p=0.5)
    val = sk.read_folder(settings.val).decode_image().resize(shorter=36).center_crop(size=32)
    return (
        sk.Loader(train.normalize(), settings.batch_size, shuffle=True, **options),
        sk.Loader(val.normalize(), settings.batch_size, **options),
    )


def make_model(classes):
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(4),
        nn.Flatten(),
        nn.Linear(256, classes),
    )


def train_step(model, optimizer, batch, device):
    """Filler keeps the ranks in step at an epoch's end. Weighed by `valid`, it trains nothing."""
    valid = batch["valid"].to(device)
    samples = valid.sum()
    dist.all_reduce(samples)
    losses = F.cross_entropy(
        model(batch["image"].to(device)), batch["label"].to(device), reduction="none"
    )
    optimizer.zero_grad()
    ((losses * valid).sum() * dist.get_world_size() / samples.clamp(min=1)).backward()
    optimizer.step()


@torch.no_grad()
def validate(model, loader, device):
    """Gives how many samples are right and how many there are, over all ranks."""
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    for batch in loader:
        right = model(batch["image"].to(device)).argmax(1).cpu() == batch["label"]
        counts += torch.stack([(right & batch["valid"]).sum(), batch["valid"].sum()]).to(device)
    dist.all_reduce(counts)
    return counts.tolist()


def save(path, parts):
    """The loader's state is equal on all ranks, so one rank saves it."""
    if dist.get_rank() == 0:
        torch.save({name: part.state_dict() for name, part in parts.items()}, f"{path}.new")
        os.replace(f"{path}.new", path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("val")
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    parser.add_argument("--save-every", type=int, default=100, help="steps")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=10)
    settings = parser.parse_args()

    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    train, val = make_loaders(settings)
    torch.manual_seed(0)
    model = make_model(len(train.classes)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    parts = {"model": model, "optimizer": optimizer, "loader": train}
    if settings.checkpoint.exists():
        for name, state in torch.load(settings.checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)

    parallel = nn.parallel.DistributedDataParallel(model)
    for epoch in range(train.epoch, settings.epochs):
        train.set_epoch(epoch)
        for step, batch in enumerate(train, 1):
            train_step(parallel, optimizer, batch, device)
            if step % settings.save_every == 0:
                save(settings.checkpoint, parts)
        save(settings.checkpoint, parts)
        right, samples = validate(model, val, device)
        if dist.get_rank() == 0:
            print(f"epoch {epoch}: {right} of {samples} right")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
