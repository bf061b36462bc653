"""Times the recipe volume-segmentation against the same steps in MONAI, on generated scans.

Both read .nii.gz files, turn them to RAS, resample to 1.5 mm, standardise, cut a patch of 96 that
is on a label a third of the time, and apply nnU-Net's augmentation. "cached" keeps what comes
before the first random step in memory, as CacheDataset does; MONAI then also keeps the places of
its labels. A figure is the least CPU time that a sample took in any round, on one thread.
"""

import argparse
import json
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import measure

PATCH, MARGIN, SCANS = 96, 29, 2
# Shape, spacing in mm and dtype, as of the Medical Segmentation Decathlon's spleens and brains.
KINDS = {
    "CT": ((512, 512, 90), (-0.8, 0.8, 4.0), "int16"),
    "MRI": ((240, 240, 155, 4), (1.0, 1.0, 1.0), "float32"),
}


def write_scans(folder: Path, kind: str) -> None:
    """A noisy, shaded ellipsoid on a plain background, with a labelled ball inside."""
    import nibabel
    import numpy as np

    shape, spacing, dtype = KINDS[kind]
    random = np.random.default_rng(0)
    x, y, z = np.meshgrid(
        *(np.linspace(-1, 1, n, dtype="f") for n in shape[:3]), sparse=True, indexing="ij"
    )
    body = x**2 + 1.5 * y**2 + 0.5 * z**2 < (0.8 if kind == "CT" else 0.4)
    for side in ("imagesTr", "labelsTr"):
        (folder / side).mkdir(parents=True)
    for number in range(SCANS):
        labels = (x - 0.2) ** 2 + (y - 0.1 * number) ** 2 + z**2 < 0.04
        values = (300 + 100 * np.sin(9 * x) * np.cos(7 * y) + 80 * labels).T
        noise = 15 * random.standard_normal(shape[::-1], "f")
        image = (np.rint(values + noise) * body.T).T.astype(dtype)
        for side, array in (("imagesTr", image), ("labelsTr", labels.astype("uint8"))):
            file = nibabel.Nifti1Image(array, np.diag([*spacing, 1]))
            nibabel.save(file, folder / side / f"{number}.nii.gz")


def stoker_epochs(folder: Path, cached: bool) -> Callable[[int], None]:
    import stoker as sk

    pipeline = sk.recipe("volume-segmentation", folder)
    if cached:
        pipeline.save(folder / "cached.json")
        document = json.loads((folder / "cached.json").read_text())
        first = [step["op"] for step in document["steps"]].index("foreground_crop_volume")
        document["steps"].insert(first, {"op": "cache"})
        (folder / "cached.json").write_text(json.dumps(document))
        pipeline = sk.load(folder / "cached.json")
    loader = sk.Loader(pipeline, SCANS, threads=1, prefetch=1)

    def run(epochs: int) -> None:
        for _ in range(epochs):
            for batch in loader:
                assert batch["image"].shape[2:] == batch["mask"].shape[1:] == (PATCH,) * 3

    return run


def monai_steps(cached: bool) -> Any:
    from monai import transforms as t

    both, filters = ["image", "mask"], ["bilinear", "nearest"]
    size, wide, sigma = [PATCH] * 3, [PATCH + 2 * MARGIN] * 3, (0.5, 1.0)
    places = {"fg_indices_key": "mask_fg_indices", "bg_indices_key": "mask_bg_indices"}
    turn = t.RandAffined(
        both,
        size,
        1.0,
        [math.pi / 6] * 3,
        scale_range=[(-0.3, 0.4)] * 3,
        mode=filters,
        padding_mode="zeros",
        cache_grid=True,
    )
    return t.Compose(
        [
            t.LoadImaged(both, ensure_channel_first=True, dtype=None),
            t.CastToTyped(both, ["float32", "uint8"]),
            t.Orientationd(both, "RAS", labels=None),
            t.Spacingd(both, [1.5] * 3, mode=filters, dtype="float32"),
            t.NormalizeIntensityd("image", channel_wise=True),
            t.SpatialPadd(both, wide),
            t.CastToTyped("mask", "uint8"),
            *([t.FgBgToIndicesd("mask")] if cached else []),
            t.RandCropByPosNegLabeld(
                both, "mask", wide, pos=1, neg=2, **(places if cached else {})
            ),
            # 0.36 is the chance of a rotation, a scale or both.
            t.OneOf([turn, t.CenterSpatialCropd(both, size)], [0.36, 0.64]),
            t.RandGaussianNoised("image", prob=0.1, std=0.1),
            # MONAI changes all channels or none, so these two have half of the recipe's chance.
            t.RandGaussianSmoothd("image", sigma, sigma, sigma, prob=0.1),
            t.RandScaleIntensityd("image", 0.25, prob=0.15, channel_wise=True),
            t.RandScaleIntensityFixedMeand("image", 0.25, preserve_range=True, prob=0.15),
            t.RandSimulateLowResolutiond("image", prob=0.125),
            t.RandAdjustContrastd("image", 0.1, (0.7, 1.5), invert_image=True, retain_stats=True),
            t.RandAdjustContrastd("image", 0.3, (0.7, 1.5), retain_stats=True),
            *(t.RandFlipd(both, 0.5, axis) for axis in range(3)),
        ]
    ).set_random_state(0)


def monai_epochs(folder: Path, cached: bool) -> Callable[[int], None]:
    import torch
    from monai import data

    torch.set_num_threads(1)
    files = [
        {"image": file, "mask": folder / "labelsTr" / file.name}
        for file in sorted(folder.glob("imagesTr/*"))
    ]
    steps = monai_steps(cached)
    samples = (
        data.CacheDataset(files, steps, progress=False, copy_cache=False)
        if cached
        else data.Dataset(files, steps)
    )
    loader = data.DataLoader(samples, batch_size=SCANS)

    def run(epochs: int) -> None:
        for _ in range(epochs):
            for batch in loader:
                assert batch["image"].shape[2:] == batch["mask"].shape[2:] == (PATCH,) * 3

    return run


def time_loader(options: argparse.Namespace) -> None:
    prepare = stoker_epochs if options.loader == "Stoker" else monai_epochs
    run = prepare(options.folder, options.cached)
    # Augmentation costs more for some samples than for others, so a run needs many of them.
    stride = 10 if options.cached else 1
    run(stride + options.cached)
    started, epochs = time.process_time(), 0
    while time.process_time() - started < options.seconds:
        run(stride)
        epochs += stride
    print(json.dumps({"cpu_seconds": (time.process_time() - started) / (epochs * SCANS)}))


def compare(folder: Path, cached: bool, options: argparse.Namespace) -> list[str]:
    common = [f"--folder={folder}", f"--seconds={options.seconds}", *["--cached"] * cached]
    commands = {
        name: [sys.executable, __file__, f"--loader={name}", *common]
        for name in ("Stoker", "MONAI")
    }
    reports = measure.alternate(commands, options.rounds)
    ours, theirs = (min(each["cpu_seconds"] for each in reports[name]) for name in commands)
    return [f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", f"{theirs / ours:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="of CPU time in each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scans", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--loader", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--cached", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if options.loader:
        time_loader(options)
        return
    rows = []
    with tempfile.TemporaryDirectory() as root:
        for kind in options.scans:
            write_scans(Path(root, kind), kind)
            for mode in ("from files", "cached"):
                rows.append([kind, mode, *compare(Path(root, kind), mode == "cached", options)])
    title = "volume-segmentation, in ms of CPU time a sample"
    measure.print_table(title, ["scans", "mode", "Stoker", "MONAI", "Stoker's lead"], rows)


if __name__ == "__main__":
    main()
