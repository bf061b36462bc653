"""Pipelines whose batches must have the same bytes on a device as on the CPU. Run, it checks all.

It needs only NumPy, so that it also runs on a GPU machine where nothing can be installed.
"""

import contextlib
import functools
import itertools
import logging
import re
import sys
import traceback

import numpy as np
import stoker as sk
from cuda_driver import Driver, lent_tensor
from cuda_sources import annotated, clips, noise, photos, videos

STATISTICS = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
steps = sk.Pipeline()


def uniform(low, high):
    return {"uniform": [low, high]}


def cropped(source, size=(40, 36)):
    return source.random_resized_crop(size=size).flip(p=0.5)


MIXES = [steps.mixup(), steps.cutmix()]
CROP = "random_resized_crop, flip"
DECODE = "decode_image"
EVERY_KIND = ("ok/jpeg_*", "ok/exif_*", "ok/named_*")

# Each has the steps that must run on the device.
CASES = {
    "training": (
        lambda: cropped(photos(), 224).normalize(**STATISTICS),
        f"{DECODE}, {CROP}, normalize",
    ),
    "every kind of JPEG": (lambda: cropped(photos(EVERY_KIND)), f"{DECODE}, {CROP}"),
    "JPEGs as they are stored": (
        lambda: photos(EVERY_KIND, orient=False).random_crop(size=24, pad_if_needed=True),
        f"{DECODE}, random_crop",
    ),
    "JPEGs with alpha": (lambda: cropped(photos(mode="rgba")), CROP),
    "validation": (
        lambda: photos().resize(shorter=50, filter="bicubic").center_crop(size=44).normalize(),
        f"{DECODE}, resize, center_crop, normalize",
    ),
    "reduced decoding": (lambda: photos(reduce=True).resize(size=(9, 11)), f"{DECODE}, resize"),
    "bytes": (lambda: cropped(noise()), CROP),
    "half, channels last": (
        lambda: cropped(noise()).normalize(**STATISTICS, dtype="float16", layout="HWC"),
        f"{CROP}, normalize",
    ),
    "bfloat16": (lambda: cropped(noise()).normalize(dtype="bfloat16"), f"{CROP}, normalize"),
    "grey": (
        lambda: cropped(photos(EVERY_KIND, mode="gray")).normalize(),
        f"{DECODE}, {CROP}, normalize",
    ),
    "no channel axis": (lambda: cropped(noise(())).cast(dtype="int16"), f"{CROP}, cast"),
    "four channels": (lambda: cropped(noise((4,))).cast(layout="CHW"), f"{CROP}, cast"),
    "two casts": (
        lambda: cropped(noise()).cast(dtype="float64", scale=True).normalize(**STATISTICS),
        f"{CROP}, cast, normalize",
    ),
    "colour": (
        lambda: (
            cropped(noise().invert(p=0.5))
            .brightness(factor=uniform(0.5, 1.5))
            .gamma(gamma=uniform(0.5, 2), p=0.5)
            .solarize(threshold=200)
            .normalize(**STATISTICS)
        ),
        f"invert, {CROP}, brightness, gamma, solarize, normalize",
    ),
    "jitter, grey and blur": (
        lambda: (
            cropped(photos())
            .color_jitter(brightness=0.4, contrast=0.4, saturation=0.4, hue=0.1, p=0.8)
            .grayscale(p=0.3)
            .gaussian_blur(sigma=uniform(0.1, 9), p=0.8)
            .normalize(**STATISTICS)
        ),
        f"{DECODE}, {CROP}, color_jitter, grayscale, gaussian_blur, normalize",
    ),
    "tones, with alpha and channels first": (
        lambda: (
            cropped(noise((4,)).contrast(factor=0.6).autocontrast(p=0.5))
            .cast(layout="CHW")
            .sharpen(factor=2)
            .saturation(factor=1.4)
            .hue(factor=-0.2)
            .equalize(p=0.5)
        ),
        f"contrast, autocontrast, {CROP}, cast, sharpen, saturation, hue, equalize",
    ),
    "policies": (
        lambda: cropped(photos()).rand_augment().trivial_augment().auto_augment().normalize(),
        f"{DECODE}, {CROP}, rand_augment, trivial_augment, auto_augment, normalize",
    ),
    "a policy with companions": (
        lambda: cropped(annotated()).rand_augment(num_ops=3),
        f"{CROP}, rand_augment",
    ),
    "grey of one channel": (
        lambda: cropped(photos()).grayscale().normalize().random_erasing(noise=True),
        f"{DECODE}, {CROP}, grayscale, normalize, random_erasing",
    ),
    "grey with alpha, first": (
        lambda: cropped(noise((4,)).grayscale().invert()).equalize().cast(layout="CHW"),
        f"grayscale, invert, {CROP}, equalize, cast",
    ),
    "grey to three channels": (
        lambda: cropped(noise((1,))).grayscale(num_output_channels=3).normalize(),
        "normalize",
    ),
    "no antialiasing": (
        lambda: (
            photos(EVERY_KIND)
            .random_resized_crop(size=(61, 17), antialias=False)
            .resize(size=(13, 40), filter="bicubic", antialias=False)
        ),
        f"{DECODE}, random_resized_crop, resize",
    ),
    "colours of floats": (
        lambda: cropped(noise()).cast(dtype="float32", scale=True).hue(factor=0.1),
        "no step",
    ),
    "borders": (
        lambda: (
            noise()
            .resize(longer=48)
            .pad_image(size=(48, 48), fill=114)
            .random_crop(size=48, padding=6, padding_mode="reflect")
        ),
        "resize, pad_image, random_crop",
    ),
    "warps": (
        lambda: (
            cropped(photos().rotate(angle=uniform(-30, 30), expand=True, filter="bicubic"))
            .affine(angle=uniform(-20, 20), shear_x=10, filter="nearest", fill=9, p=0.6)
            .perspective(p=0.5)
            .elastic(alpha=20, p=0.5)
            .normalize(**STATISTICS)
        ),
        f"{DECODE}, rotate, {CROP}, affine, perspective, elastic, normalize",
    ),
    "erasing": (
        lambda: (
            cropped(noise().grid_mask(tile=12, p=0.5))
            .random_erasing(fill=7)
            .normalize(**STATISTICS)
            .random_erasing(noise=True, p=0.7)
        ),
        f"grid_mask, {CROP}, random_erasing, normalize, random_erasing",
    ),
    "mixup of bytes": (lambda: cropped(noise()).mixup(num_classes=4), f"{CROP}, mixup"),
    "mixup or cutmix": (
        lambda: (
            cropped(noise().one_hot(num_classes=4)).normalize(dtype="float16").one_of(MIXES, p=0.8)
        ),
        f"{CROP}, normalize, mixup, cutmix, one_of",
    ),
    "both mixes, and what was mixed": (
        lambda: (
            cropped(noise().one_hot(num_classes=4))
            .normalize()
            .mixup(output="mixed", p=0.5)
            .cutmix(input="mixed", p=0.5)
        ),
        f"{CROP}, normalize, mixup, cutmix",
    ),
    "one of": (
        lambda: (
            cropped(noise()).one_of([steps.invert(), steps.rotate(angle=10), steps]).normalize()
        ),
        f"{CROP}, invert, rotate, one_of, normalize",
    ),
    "one of, after the decoder": (
        lambda: photos().one_of([cropped(steps), steps.resize(size=(40, 36))]).normalize(),
        f"{DECODE}, {CROP}, resize, one_of, normalize",
    ),
    "views": (
        lambda: photos().views([cropped(steps).normalize(), cropped(steps, 16)]),
        f"{DECODE}, views, {CROP}, normalize, views, {CROP}",
    ),
    "companions": (
        lambda: cropped(annotated()).rotate(angle=uniform(-20, 20)).normalize().pad(input="boxes"),
        f"{CROP}, rotate, normalize",
    ),
    "padding that leaves the picture alone": (
        lambda: cropped(annotated()).normalize().pad(),
        f"{CROP}, normalize",
    ),
    "a step with no kernel": (
        lambda: cropped(noise()).gaussian_noise().posterize(bits=3).normalize(),
        "posterize, normalize",
    ),
    "a branch with no kernel": (
        lambda: cropped(noise()).one_of([steps.invert(), steps.gaussian_noise()]).normalize(),
        "invert, one_of, normalize",
    ),
    "a last step with no kernel": (
        lambda: cropped(noise()).normalize().gaussian_noise(),
        "no step",
    ),
    "a flip of floats": (lambda: cropped(noise()).normalize().flip(), "no step"),
    "after a cache": (lambda: cropped(noise().resize(shorter=48).cache(megabytes=9)), CROP),
    "after a mosaic": (lambda: cropped(cropped(noise()).mosaic(size=(60, 60))), CROP),
    "ragged": (lambda: noise().resize(shorter=20).normalize(), "no step"),
    "16 bits": (lambda: cropped(noise(dtype=np.uint16)).normalize(), "no step"),
    "five channels": (lambda: cropped(noise((5,), layout="HWC")), "no step"),
    "a mix of the CPU's floats": (
        lambda: cropped(noise()).normalize().gaussian_noise().cutmix(num_classes=4),
        "cutmix",
    ),
    "clips of pixels": (
        lambda: cropped(clips()).equalize().normalize().cutmix(num_classes=4),
        f"{CROP}, equalize, normalize, cutmix",
    ),
    "clips of unknown length": (
        lambda: cropped(noise(before=(2,), layout="FHWC")).normalize().stack(),
        "no step",
    ),
    "videos": (
        lambda: cropped(videos(frames=3, sampling="random")).normalize(**STATISTICS),
        f"{CROP}, normalize",
    ),
    "videos, augmented and mixed": (
        lambda: (
            cropped(videos(frames=[2, 0, 2], timestamps=True).rotate(angle=uniform(-9, 9)))
            .rand_augment()
            .grayscale()
            .normalize(dtype="float16")
            .random_erasing(noise=True)
            .mixup(num_classes=4)
        ),
        f"rotate, {CROP}, rand_augment, grayscale, normalize, random_erasing, mixup",
    ),
    "views of several clips": (
        lambda: videos(clips=2, frames=3).views([cropped(steps), steps.center_crop(size=40)]),
        f"views, {CROP}, views, center_crop",
    ),
    "one of, after a video": (
        lambda: videos(frames=2).one_of([cropped(steps), steps.resize(size=(40, 36))]),
        f"{CROP}, resize, one_of",
    ),
    "three crops": (
        lambda: videos(clips=2, frames=2).resize(shorter=20).three_crop(size=20).normalize(),
        "normalize",
    ),
    "videos of 16 bits": (lambda: cropped(videos(frames=2, dtype="uint16")), "no step"),
}
# Between them these launch every kernel, in the time that a sanitizer has.
BRIEF = [
    "training",
    "every kind of JPEG",
    "grey",
    "four channels",
    "warps",
    "erasing",
    "mixup or cutmix",
]
BRIEF += ["jitter, grey and blur", "policies", "grey of one channel", "videos"]


def device_steps(loader):
    return re.findall(r"^On cuda:\d+: (.*)", loader.explain(), re.M)[0]


def plain(name, field):
    """Through the library's own tensors, as NumPy has no bfloat16."""
    if isinstance(field, list):
        return [plain(name, row) for row in field]
    return field.dtype, field.shape, field.layout, bytes(field.read())


def assert_same_batch(found, expected):
    found, expected = found.fields(), expected.fields()
    assert list(found) == list(expected)
    for name, field in found.items():
        for tensor in field if isinstance(field, list) else [field]:
            assert tensor.on_cpu == (name == "index" or tensor.dtype == "text"), name
        assert plain(name, field) == plain(name, expected[name]), f"{name} differs"


def epoch_of(loader):
    with contextlib.suppress(StopIteration):
        while True:
            yield loader._next()


def assert_same_epochs(pipeline, batch_size=4, epochs=2, **options):
    options |= {"shuffle": True, "seed": 3, "threads": 2}
    with (
        sk.Loader(pipeline, batch_size, device="cuda:0", **options) as device,
        sk.Loader(pipeline, batch_size, **options) as cpu,
    ):
        for _ in range(epochs):
            pairs = list(itertools.zip_longest(epoch_of(device), epoch_of(cpu)))
            assert pairs
            for found, expected in pairs:
                assert_same_batch(found, expected)
                assert list(map(str, found.errors())) == list(map(str, expected.errors()))
        return device_steps(device)


def check_case(name):
    make, on_device = CASES[name]
    found = assert_same_epochs(make())
    assert found == on_device, found
    assert_same_epochs(make(), epochs=1, fuse=False)


def check_bad_samples():
    source = cropped(photos(("ok/jpeg_4*", "bad/*"))).normalize()
    for policy, last in (("skip", "partial"), ("replace", "pad")):
        assert_same_epochs(source, 3, on_error=policy, last=last)


def check_reuse(driver, pinned=False, stream=None, delay_bytes=0):
    """A consumer queues a copy of each batch behind slow work, and drops the batch at once."""
    pipeline = cropped(noise()).normalize()
    stream = driver.stream.value if stream is None else stream
    options = {"shuffle": True, "threads": 2, "prefetch": 2, "last": "drop"}
    cpu = sk.Loader(pipeline, 4, **options)
    expected = np.stack([batch["image"] for _ in range(12) for batch in cpu])
    kept, slow = driver.allocate(expected.nbytes), driver.allocate(2 * delay_bytes + 1)
    size = expected[0].nbytes
    place = {"pin_memory": True} if pinned else {"device": "cuda:0"}
    with sk.Loader(pipeline, 4, **options, **place) as loader:
        batches = (batch for _ in range(12) for batch in epoch_of(loader))
        for number, batch in enumerate(batches):
            image = batch.fields()["image"]
            if pinned:
                image.use(stream)
            capsule = image.__dlpack__(stream=None if pinned else stream)
            for _ in range(50 if delay_bytes else 0):
                driver.copy("DtoD", slow, slow.value + delay_bytes, delay_bytes, stream)
            source = lent_tensor(capsule).data
            driver.copy(
                "HtoD" if pinned else "DtoD", kept.value + number * size, source, size, stream
            )
            del image, capsule, batch
    found = np.zeros_like(expected)
    driver.copy("DtoH", found.ctypes.data, kept, found.nbytes, stream)
    driver.wait()
    for memory in (kept, slow):
        driver.call("cuMemFree_v2", memory)
    assert found.tobytes() == expected.tobytes()


def main():
    logging.getLogger("stoker").setLevel(logging.ERROR)
    driver = Driver()
    checks = {name: functools.partial(check_case, name) for name in CASES}
    checks["bad samples"] = check_bad_samples
    for pinned, stream in itertools.product((False, True), (None, 1, 2)):
        checks[f"reuse behind a slow consumer, {pinned=}, {stream=}"] = functools.partial(
            check_reuse, driver, pinned, stream, delay_bytes=64 if driver.is_double else 2**26
        )
    failed = []
    for name in BRIEF if "--brief" in sys.argv else checks:
        print(f"  {name}", flush=True)
        try:
            checks[name]()
        except sk.UnavailableError as error:
            if "ffmpeg" not in str(error):
                raise
            print(f"    skipped: {error}")
        except Exception:
            traceback.print_exc()
            failed.append(name)
    if failed:
        sys.exit(f"These failed: {'; '.join(failed)}")
    driver.close()
    print(f"All have the CPU's bytes on {driver.name}.")


if __name__ == "__main__":
    main()
