"""Times one of DALI's or torchvision's loaders, and prints the result as `stoker bench --json`."""

import argparse
import itertools
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

SIDE, SHORTER = 224, 256
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WARM_UP_SECONDS = 1.0

# Ways to write each recipe in DALI. All antialias, decode exactly, and give float32 CHW.
# The experimental decoders are left out: they need nvImageCodec, which DALI does not install.
DALI_METHODS = {
    "imagenet-train": ("image_random_crop+resize", "image+random_resized_crop"),
    "imagenet-val": ("image_crop+resize", "image+resize_crop_mirror", "image+resize"),
}

Start = Callable[[], Iterator[Any]]


def dali_pixels(method: str, data: Any) -> Any:
    """Decoded pictures, resized so that their centre SIDE x SIDE pixels are the result."""
    from nvidia.dali import fn, math, types

    decoders = fn.decoders
    bilinear = {"interp_type": types.INTERP_LINEAR, "antialias": True}
    scale = {"random_area": (0.08, 1.0), "random_aspect_ratio": (3 / 4, 4 / 3)}
    size = (SIDE, SIDE)

    if method == "image_random_crop+resize":
        return fn.resize(decoders.image_random_crop(data, **scale), size=size, **bilinear)
    if method == "image_crop+resize":
        shape = fn.peek_image_shape(data)
        side = math.min(shape[0], shape[1]) * (SIDE / SHORTER)
        return fn.resize(decoders.image_crop(data, crop_h=side, crop_w=side), size=size, **bilinear)
    whole = decoders.image(data)
    if method == "image+random_resized_crop":
        return fn.random_resized_crop(whole, size=size, **scale, **bilinear)
    if method == "image+resize_crop_mirror":
        return fn.resize_crop_mirror(whole, resize_shorter=SHORTER, crop=size, **bilinear)
    return fn.resize(whole, resize_shorter=SHORTER, **bilinear)


def prepare_dali(options: argparse.Namespace) -> Start:
    # Otherwise DALI's S3 client looks for a cloud's metadata service.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    from nvidia.dali import Pipeline, fn, types

    training = options.recipe == "imagenet-train"
    source = {"file_root" if options.source.is_dir() else "file_list": str(options.source)}

    def start() -> Iterator[Any]:
        pipeline = Pipeline(options.batch_size, options.threads, device_id=None, seed=0)
        with pipeline:
            data, labels = fn.readers.file(**source, random_shuffle=training)
            images = fn.crop_mirror_normalize(
                dali_pixels(options.loader, data),
                crop=(SIDE, SIDE),
                mirror=fn.random.coin_flip() if training else 0,
                mean=[255 * value for value in MEAN],
                std=[255 * value for value in STD],
                dtype=types.FLOAT,
                output_layout="CHW",
            )
            pipeline.set_outputs(images, labels)
        pipeline.build()
        while True:
            yield pipeline.run()[0]

    return start


def prepare_torchvision(options: argparse.Namespace) -> Start:
    import torch
    from torchvision import datasets, transforms

    training = options.recipe == "imagenet-train"
    if training:
        geometry = [transforms.RandomResizedCrop(SIDE), transforms.RandomHorizontalFlip()]
    else:
        geometry = [transforms.Resize(SHORTER), transforms.CenterCrop(SIDE)]
    steps = transforms.Compose([*geometry, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    torch.set_num_threads(1)

    def start() -> Iterator[Any]:
        data = datasets.ImageFolder(options.source, steps)
        # One endless epoch, so that a small folder does not keep draining the workers.
        order = torch.randperm(len(data)).tolist() if training else range(len(data))
        loader = torch.utils.data.DataLoader(
            data, options.batch_size, sampler=itertools.cycle(order), num_workers=options.threads
        )
        return (images for images, _ in loader)

    return start


def time_batches(batches: Iterator[Any], seconds: float, group: int) -> dict[str, float]:
    """Counts `group` batches at a time, since workers that each make a batch finish together."""
    started, cpu_started, samples = time.perf_counter(), time.process_time(), 0
    while (elapsed := time.perf_counter() - started) < seconds or not samples:
        samples += sum(len(next(batches)) for _ in range(group))
    cpu_seconds = time.process_time() - cpu_started  # Of threads, and not of worker processes.
    return {"samples_per_second": samples / elapsed, "samples": samples, "cpu_seconds": cpu_seconds}


def samples_per_second(batches: Iterator[Any], seconds: float, group: int) -> float:
    return time_batches(batches, seconds, group)["samples_per_second"]


def peak_memory_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loader", help="torchvision, or one of DALI_METHODS")
    parser.add_argument("recipe", choices=DALI_METHODS)
    parser.add_argument("source", type=Path)
    parser.add_argument("--batch-size", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    options = parser.parse_args()
    if options.loader not in ("torchvision", *DALI_METHODS[options.recipe]):
        parser.error(f"no loader {options.loader}")

    # Importing is left out of the time to the first batch.
    start = (prepare_torchvision if options.loader == "torchvision" else prepare_dali)(options)
    started = time.perf_counter()
    batches = start()
    first = next(batches)
    result = {"first_batch_seconds": time.perf_counter() - started}
    shape = tuple(first.shape[1:] if options.loader == "torchvision" else first[0].shape())
    assert shape == (3, SIDE, SIDE), shape

    time_batches(batches, min(WARM_UP_SECONDS, options.seconds), options.threads)
    result |= time_batches(batches, options.seconds, options.threads)
    result["peak_memory_bytes"] = peak_memory_bytes()
    print(json.dumps(result))


if __name__ == "__main__":
    main()
