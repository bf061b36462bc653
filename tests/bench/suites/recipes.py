"""Times imagenet-randaugment and simclr beside DALI and torchvision, on a folder of photos."""

import argparse
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from compare import SPEED_UNIT, describe_machine, find_photos
from measure import Command, LoaderError, Settings, alternate, median, print_table, ratio, speed
from modes import INDEX_OFF, INDEXED
from peers import MEAN, SIDE, STD, WARM_UP_SECONDS, dali_pixels, samples_per_second

RANDAUGMENT, SIMCLR = "imagenet-randaugment", "simclr"
JITTER, HUE, BLUR_SIZE, SIGMAS = 0.8, 0.2, 23, (0.1, 2.0)
JITTER_CHANCE, GREY_CHANCE, BLUR_CHANCE = 0.8, 0.2, 0.5
TRIAL_SECONDS = 1.0

# Ways to write each recipe; a trial finds each peer's fastest. Two do less exact work than Stoker:
# DALI jitters with one colour matrix, and Pillow blurs with box filters.
WAYS = {
    RANDAUGMENT: {"DALI": ["image_random_crop+resize"], "torchvision": ["pillow", "tensors"]},
    SIMCLR: {
        "DALI": ["image+random_resized_crop", "image_random_crop+resize"],
        "torchvision": ["pillow", "tensors"],
    },
}


def dali_simclr_view(image: Any) -> Any:
    """DALI traces the conditions, and runs each branch on its own samples only."""
    from nvidia.dali import fn, types

    factors = (1 - JITTER, 1 + JITTER)
    if fn.random.coin_flip(probability=JITTER_CHANCE):
        image = fn.color_twist(
            image,
            brightness=fn.random.uniform(range=factors),
            contrast=fn.random.uniform(range=factors),
            saturation=fn.random.uniform(range=factors),
            hue=fn.random.uniform(range=(-360 * HUE, 360 * HUE)),
        )
    if fn.random.coin_flip(probability=GREY_CHANCE):
        image = fn.color_space_conversion(image, image_type=types.RGB, output_type=types.GRAY)
        image = fn.color_space_conversion(image, image_type=types.GRAY, output_type=types.RGB)
    if fn.random.coin_flip(probability=BLUR_CHANCE):
        sigma = fn.random.uniform(range=SIGMAS)
        image = fn.gaussian_blur(image, window_size=BLUR_SIZE, sigma=sigma)
    return image


def dali_batches(recipe: str, way: str, settings: Settings) -> Iterator[Any]:
    # Otherwise DALI's S3 client looks for a cloud's metadata service.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    from nvidia.dali import fn, pipeline_def, types
    from nvidia.dali.auto_aug.rand_augment import rand_augment

    def finish(image: Any) -> Any:
        return fn.crop_mirror_normalize(
            image,
            mirror=fn.random.coin_flip(),
            mean=[255 * value for value in MEAN],
            std=[255 * value for value in STD],
            dtype=types.FLOAT,
            output_layout="CHW",
        )

    def graph() -> Any:
        data, labels = fn.readers.file(file_root=str(settings.folder), random_shuffle=True)
        if recipe == RANDAUGMENT:
            image = rand_augment(
                dali_pixels(way, data),
                n=2,
                m=9,
                shape=(SIDE, SIDE, 3),
                fill_value=0,
                interp_type=types.INTERP_NN,
            )
            return finish(image), labels
        if way == "image+random_resized_crop":
            whole = fn.decoders.image(data)
            first, second = (fn.random_resized_crop(whole, size=(SIDE, SIDE)) for _ in range(2))
        else:
            first, second = dali_pixels(way, data), dali_pixels(way, data)
        return finish(dali_simclr_view(first)), finish(dali_simclr_view(second)), labels

    pipeline = pipeline_def(enable_conditionals=True)(graph)(
        batch_size=settings.batch_size, num_threads=settings.threads, device_id=None, seed=0
    )
    pipeline.build()
    assert tuple(pipeline.run()[0][0].shape()) == (3, SIDE, SIDE)
    while True:
        yield pipeline.run()[0]


def torchvision_steps(recipe: str, way: str) -> Callable[[Any], Any]:
    import torch
    from PIL import ImageFilter
    from torchvision import transforms
    from torchvision.transforms import v2

    def box_blur(image: Any) -> Any:
        return image.filter(ImageFilter.GaussianBlur(float(torch.empty(1).uniform_(*SIGMAS))))

    kit = transforms if way == "pillow" else v2
    blur = box_blur if way == "pillow" else v2.GaussianBlur(BLUR_SIZE, SIGMAS)
    steps = [kit.RandomResizedCrop(SIDE), kit.RandomHorizontalFlip()]
    if recipe == RANDAUGMENT:
        steps.append(kit.RandAugment(num_ops=2, magnitude=9))
    else:
        steps.append(kit.RandomApply([kit.ColorJitter(JITTER, JITTER, JITTER, HUE)], JITTER_CHANCE))
        steps += [kit.RandomGrayscale(GREY_CHANCE), kit.RandomApply([blur], BLUR_CHANCE)]
    steps.append(kit.ToTensor() if way == "pillow" else v2.ToDtype(torch.float32, scale=True))
    view = kit.Compose([*steps, kit.Normalize(MEAN, STD, inplace=True)])
    return lambda image: [view(image) for _ in range(2 if recipe == SIMCLR else 1)]


def torchvision_batches(recipe: str, way: str, settings: Settings) -> Iterator[Any]:
    import torch
    from torchvision import datasets, io

    torch.set_num_threads(1)
    data = datasets.ImageFolder(settings.folder, torchvision_steps(recipe, way))
    if way == "tensors":
        data.loader = lambda path: io.decode_image(path, mode="RGB")
    # One endless epoch, so that a small folder does not keep draining the workers.
    order = itertools.cycle(torch.randperm(len(data)).tolist())
    loader = torch.utils.data.DataLoader(
        data, settings.batch_size, sampler=order, num_workers=settings.threads
    )
    for views, _ in loader:
        assert views[-1].shape[1:] == (3, SIDE, SIDE)
        yield views[0]


def time_peer(recipe: str, peer: str, way: str, settings: Settings) -> None:
    batches = (dali_batches if peer == "DALI" else torchvision_batches)(recipe, way, settings)
    next(batches)
    samples_per_second(batches, min(WARM_UP_SECONDS, settings.seconds) / 2, settings.threads)
    rate = samples_per_second(batches, settings.seconds, settings.threads)
    print(json.dumps({"samples_per_second": rate}))


def peer_command(recipe: str, peer: str, way: str, settings: Settings) -> Command:
    chosen = ["--peer", recipe, peer, way]
    return [sys.executable, __file__, settings.folder, *chosen, *settings.options()]


def fastest_way(recipe: str, peer: str, settings: Settings) -> str:
    ways = WAYS[recipe][peer]
    if len(ways) == 1:
        return ways[0]
    trial = replace(settings, seconds=min(settings.seconds, TRIAL_SECONDS))
    reports = alternate({way: peer_command(recipe, peer, way, trial) for way in ways}, 1)
    rates = ", ".join(f"{way} {median(reports[way]):.0f}" for way in ways)
    print(f"Trial of {recipe} in {peer}, samples/s: {rates}", flush=True)
    return max(ways, key=lambda way: median(reports[way]))


def compare(recipe: str, settings: Settings) -> list[list[str]]:
    commands = {
        "indexed": settings.stoker(recipe, settings.folder, *INDEXED),
        "index off": settings.stoker(recipe, settings.folder, *INDEX_OFF),
    }
    for peer in WAYS[recipe]:
        commands[peer] = peer_command(recipe, peer, fastest_way(recipe, peer, settings), settings)
    reports = alternate(commands, settings.rounds)
    others = [reports.pop(peer) for peer in WAYS[recipe]]
    return [
        [recipe, mode, speed(ours), *map(speed, others), ratio(ours, max(others, key=median))]
        for mode, ours in reports.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench recipes", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--recipe", choices=WAYS, help="only this one")
    parser.add_argument("--threads", type=int, default=2, help="for each loader (default 2)")
    parser.add_argument("--batch-size", type=int, default=64, help="(default 64)")
    parser.add_argument("--seconds", type=float, default=2, help="of each run (default 2)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each loader (default 3)")
    parser.add_argument("--peer", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    numbers = options.threads, options.batch_size, options.seconds, options.rounds
    if min(numbers) <= 0:
        parser.error("--threads, --batch-size, --seconds and --rounds must be above 0")
    if not find_photos(options.folder, 1):
        parser.error(f"the peers need DIR/CLASS/PHOTO.jpg, and {options.folder} has none")
    settings = Settings(options.folder.resolve(), *numbers)
    if options.peer:
        time_peer(*options.peer, settings)
        return

    # A stored seek index would make a first pass look like a later one.
    os.environ["STOKER_CACHE_DIR"] = ""
    describe_machine(settings)
    try:
        recipes = [options.recipe] if options.recipe else WAYS
        rows = [row for recipe in recipes for row in compare(recipe, settings)]
    except LoaderError as error:
        sys.exit(str(error))
    heading = ("recipe", "Stoker's mode", "Stoker", "DALI", "torchvision", "against the faster")
    print_table(f"Speed, in {SPEED_UNIT}. A sample of simclr has two views", heading, rows)


if __name__ == "__main__":
    main()
