"""Times the ImageNet training recipe up to float32 batches on GPU 0, and Stoker's kernels."""

import argparse
import concurrent.futures
import contextlib
import functools
import itertools
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import stoker as sk
from cuda_cases import STATISTICS
from cuda_driver import Driver

SIDE = 224
WARM_UP_BATCHES = 8


class Missing(Exception):
    pass


def make_photos(folder, count=64):
    """Smooth pictures with some grain, of ImageNet's usual size."""
    try:
        from PIL import Image
    except ImportError:
        sys.exit("without Pillow to make some photos, the benchmark needs a folder of JPEGs")
    random = np.random.default_rng(0)
    (folder / "class").mkdir(parents=True)
    for number in range(count):
        coarse = Image.fromarray(random.integers(0, 256, (30, 40, 3), np.uint8))
        pixels = np.asarray(coarse.resize((500, 375), Image.BICUBIC)) + random.normal(
            0, 8, (375, 500, 3)
        )
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(
            folder / f"class/{number}.jpg", quality=90
        )


def stoker_loader(options, seek_index=False, **place):
    # Repeating the files makes epochs long, so that every batch is full.
    listed = sk.read_glob([str(options.source / f"**/*.{end}") for end in options.endings])
    repeats = -(-16 * options.batch_size // len(options.files))
    pipeline = (sk.concat([listed] * min(repeats, 100)) if repeats > 1 else listed).decode_image()
    pipeline = pipeline.random_resized_crop(size=SIDE).flip(p=0.5).normalize(**STATISTICS)
    return sk.Loader(
        pipeline,
        options.batch_size,
        shuffle=True,
        last="drop",
        threads=options.threads,
        seek_index=seek_index,
        **place,
    )


def endless(loader):
    while True:
        with contextlib.suppress(StopIteration):
            while True:
                yield loader._next().fields()["image"]


def stoker_on_device(options, driver, seek_index=False):
    with stoker_loader(options, seek_index, device="cuda:0") as loader:
        for image in endless(loader):
            image.use(driver.stream.value)
            yield


def stoker_then_copy(options, driver):
    size = options.batch_size * 3 * SIDE * SIDE * 4
    target = driver.allocate(size)
    try:
        with stoker_loader(options, pin_memory=True) as loader:
            for image in endless(loader):
                image.use(driver.stream.value)
                driver.copy("HtoD", target, np.frombuffer(image, np.uint8).ctypes.data, size)
                yield
    finally:
        driver.wait()
        driver.call("cuMemFree_v2", target)


def torchvision_decoding(options, driver):
    import torch
    from torchvision import io
    from torchvision.transforms import v2

    if options.peers_on == "cuda" and not torch.cuda.is_available():
        raise Missing("its torch has no CUDA")
    crop = v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()])
    finish = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize(**STATISTICS)])
    paths = itertools.cycle(map(str, options.files))

    def read():
        return [io.read_file(path) for path in itertools.islice(paths, options.batch_size)]

    with concurrent.futures.ThreadPoolExecutor(1) as reader:
        coming = reader.submit(read)
        while True:
            data, coming = coming.result(), reader.submit(read)
            images = io.decode_jpeg(data, io.ImageReadMode.RGB, device=options.peers_on)
            finish(torch.stack([crop(image) for image in images]))
            yield


def dali_decoding(options, driver):
    # Keeps DALI's S3 client off the network.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    from nvidia.dali import Pipeline, fn, types

    on_gpu = options.peers_on == "cuda"
    pipeline = Pipeline(options.batch_size, options.threads, device_id=0 if on_gpu else None)
    with pipeline:
        data, _ = fn.readers.file(files=list(map(str, options.files)), random_shuffle=True)
        images = fn.decoders.image_random_crop(
            data, device="mixed" if on_gpu else "cpu", random_area=[0.08, 1.0]
        )
        images = fn.crop_mirror_normalize(
            fn.resize(images, size=[SIDE, SIDE], interp_type=types.INTERP_LINEAR, antialias=True),
            mirror=fn.random.coin_flip(),
            mean=[255 * value for value in STATISTICS["mean"]],
            std=[255 * value for value in STATISTICS["std"]],
            dtype=types.FLOAT,
            output_layout="CHW",
        )
        pipeline.set_outputs(images)
    pipeline.build()
    while True:
        pipeline.run()
        yield


LOADERS = {
    'Stoker, `device="cuda"`': stoker_on_device,
    # Only this row has a seek index, as from a second epoch on.
    'Stoker, `device="cuda"`, indexed': functools.partial(stoker_on_device, seek_index=True),
    "Stoker on the CPU, pinned, then a copy": stoker_then_copy,
    "torchvision, decoding on the GPU": torchvision_decoding,
    "DALI, decoding on the GPU": dali_decoding,
}


def images_per_second(start, options, driver):
    with contextlib.closing(start(options, driver)) as batches:
        for _ in range(WARM_UP_BATCHES):
            next(batches)
        # With no pause before the clock starts, no more is ready ahead than at the end.
        started, count = time.perf_counter(), 0
        while time.perf_counter() - started < options.seconds or not count:
            next(batches)
            count += 1
        driver.wait()
        return count * options.batch_size / (time.perf_counter() - started)


def compare_loaders(options, driver):
    rates, notes = {name: [] for name in LOADERS}, {}
    for _, (name, start) in itertools.product(range(options.rounds), LOADERS.items()):
        try:
            if name not in notes:
                rates[name].append(images_per_second(start, options, driver))
        except (ImportError, Missing) as reason:
            notes[name] = f"skipped: {reason}"
        except Exception as reason:
            if name.startswith("Stoker"):
                raise
            notes[name] = f"failed: {reason!r:.200}"
    print(f"\n| {options.threads} threads | images/s, median of {options.rounds} | range |")
    print("| --- | --- | --- |")
    for name, found in rates.items():
        cells = (
            notes.get(name)
            or f"{statistics.median(found):.0f} | {min(found):.0f} to {max(found):.0f}"
        )
        print(f"| {name} | {cells} |")


def report_bandwidth(options, driver):
    """Counts only the pixels that the kernels must read and write, each once."""
    with stoker_loader(options, device="cuda:0") as loader:
        images, readings = endless(loader), []
        for count in (WARM_UP_BATCHES, 4 * WARM_UP_BATCHES):
            for _ in range(count):
                next(images)
            driver.wait()
            readings.append(loader.profile()["device"])
    grown = {key: readings[1][key] - readings[0][key] for key in readings[0]}
    kernel = grown["kernel_bytes"] / grown["kernel_seconds"]
    copy = driver.copy_bandwidth(2**16 if driver.is_double else 2**29)
    each = {key: value / grown["batches"] for key, value in grown.items()}
    print(
        f"\nA batch takes {each['copies']:.2f} copies of {each['copy_bytes'] / 1e6:.1f} MB "
        f"in {1000 * each['copy_seconds']:.2f} ms, "
        f"and {each['kernels']:.2f} kernels in {1000 * each['kernel_seconds']:.3f} ms.\n"
        f"The kernels move {kernel / 1e9:.0f} GB/s and a copy within the device "
        f"{copy / 1e9:.0f} GB/s: {kernel / copy:.1%}."
    )


def main():
    parser = argparse.ArgumentParser("./dev gpu-check", description=__doc__)
    parser.add_argument("source", type=Path, nargs="?", help="JPEGs; by default made-up ones")
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--threads", type=int, nargs="+", default=[4, 16])
    parser.add_argument("--seconds", type=float, default=2, help="for each loader and round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--peers-on", choices=("cuda", "cpu"), default="cuda", help=argparse.SUPPRESS
    )
    options = parser.parse_args()
    driver = Driver()
    with tempfile.TemporaryDirectory() as folder:
        origin = options.source or "made-up photos"
        if not options.source:
            make_photos(Path(folder), 4 if driver.is_double else 64)
        options.source = (options.source or Path(folder)).resolve()
        options.files = sorted(
            path for path in options.source.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg")
        )
        options.endings = sorted({path.suffix[1:] for path in options.files})
        if not options.files:
            sys.exit(f"there are no JPEGs in {options.source}")
        print(
            f"{driver.name}, batches of {options.batch_size}, "
            f"{len(options.files)} JPEGs from {origin}"
        )
        for threads in list(options.threads):
            options.threads = threads
            compare_loaders(options, driver)
        report_bandwidth(options, driver)
    if driver.is_double:
        print("The driver is a test double, so none of these figures is a measurement.")


if __name__ == "__main__":
    main()
