"""Trains a tiny denoiser on pictures of all shapes, with the data side of an SDXL fine-tune.

    python3 aspect_buckets.py photos --resolution 256

Under torchrun each rank takes its share. Put your own model in place of Denoiser.
"""

import argparse
import os

import stoker as sk
import torch
from stoker.torch import DataLoader


def bucket_sizes(resolution: int, multiple: int) -> list[tuple[int, int]]:
    """Sizes of at most the square's area, from 9:16 to 16:9, whose sides suit the model."""
    sides = range(resolution * 3 // 4 // multiple * multiple, resolution + 1, multiple)
    wide = {(side, resolution**2 // side // multiple * multiple) for side in sides}
    return sorted(wide | {(width, height) for height, width in wide})


class Denoiser(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = torch.nn.Linear(7, 16)
        self.first = torch.nn.Conv2d(3, 16, 3, padding=1)
        self.last = torch.nn.Conv2d(16, 3, 3, padding=1)

    def forward(self, noisy: torch.Tensor, conditions: torch.Tensor) -> torch.Tensor:
        hidden = self.first(noisy) + self.embed(conditions)[:, :, None, None]
        return self.last(hidden.relu())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--resolution", type=int, default=256)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=2)
    options = parser.parse_args()

    pictures = (
        sk.read_folder(options.folder)
        .decode_image()
        .flip(p=0.5)  # Before the crop, so that crop_top_left is that of the mirrored picture.
        .bucket_by_aspect(
            sizes=bucket_sizes(options.resolution, options.resolution // 16),
            crop="random",
            filter="lanczos",
        )
        .normalize(mean=0.5, std=0.5, layout="CHW")
    )
    loader = DataLoader(pictures, options.batch_size, shuffle=True)
    model: torch.nn.Module = Denoiser()
    if "RANK" in os.environ:
        if not torch.distributed.is_initialized():
            torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)

    for epoch in range(options.epochs):
        sizes = set()
        for batch in loader:
            clean = batch["image"]
            rows, _, height, width = clean.shape
            target_size = torch.tensor([height, width]).expand(rows, 2)
            time_ids = torch.cat([batch["original_size"], batch["crop_top_left"], target_size], 1)
            noise, level = torch.randn_like(clean), torch.rand(rows, 1)
            noisy = torch.lerp(clean, noise, level[:, :, None, None])
            predicted = model(noisy, torch.cat([time_ids / 1024, level], 1))
            losses = (predicted - noise).square().mean((1, 2, 3))
            loss = (losses * batch["valid"]).sum() / options.batch_size
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            sizes.add((height, width))
        print(f"epoch {epoch}: {len(loader)} steps in the sizes {sorted(sizes)}")


if __name__ == "__main__":
    main()
