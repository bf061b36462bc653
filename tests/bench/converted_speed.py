"""Times converted pipelines against their originals.

It fails if one is not 2.5 times as fast, or if a fixed one is over a level from its original. Those
of Albumentations, whose filters are OpenCV's, may be further.

Both sides turn the same files into batches of 8 on one thread. stoker.compare() takes the least CPU
time of three alternating runs, by default without the seek index that speeds up later epochs.
"""

import argparse
import sys
import warnings
from pathlib import Path

import stoker as sk

sys.path.insert(0, str(Path(__file__).parent.parent))
from support import transforms as cases

LEAST_SPEEDUP = 2.5


def originals():
    import timm
    from torchvision import models, transforms
    from torchvision.transforms import v2

    for name in ("ResNet50_Weights.IMAGENET1K_V2", "EfficientNet_B4_Weights.IMAGENET1K_V1"):
        yield f"torchvision {name}", sk.from_torchvision, models.get_weight(name).transforms()
    yield "torchvision training", sk.from_torchvision, cases.reference_training(transforms)
    for policy in ("TrivialAugmentWide", "RandAugment"):
        made = cases.reference_training(v2, policy, 0.1)
        yield f"torchvision v2 {policy}", sk.from_torchvision, made
    yield (
        "torchvision v2 on tensors",
        sk.from_torchvision,
        cases.reference_training(v2, tensors=True),
    )
    for model in cases.TIMM_MODELS:
        made = timm.data.create_transform(**cases.timm_config(model))
        yield f"timm {model.partition('.')[0]}", sk.from_timm, made
    for name, recipe in cases.TIMM_RECIPES.items():
        made = timm.data.create_transform(224, is_training=True, **recipe)
        yield f"timm {name} training", sk.from_timm, made
    for backend in ("", "Pil"):
        for name, made in cases.image_processors(backend).items():
            yield f"transformers {name} {backend}", sk.from_transformers, made
    for name, made in cases.albumentations_transforms().items():
        yield f"Albumentations {name}", sk.from_albumentations, made


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="of photos, in a folder for each class")
    parser.add_argument("--count", type=int, default=24, help="how many of them to take")
    parser.add_argument("--only", default="", help="take the cases whose names have this")
    parser.add_argument("--seek-index", action="store_true", help="time an epoch after the first")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'pictures a CPU second':46}{'Stoker':>8}{'original':>10}{'ratio':>7}  levels apart")
    faults = []
    for name, convert, transform in originals():
        if options.only not in name:
            continue
        found = sk.compare(
            convert(transform),
            transform,
            options.folder,
            count=options.count,
            draws=2,
            seek_index=options.seek_index,
        )
        apart = found.mismatch or "random"
        if found.largest_difference is not None:
            apart = (
                f"{found.largest_difference:.0f} at most, {found.mean_difference:.3f} on average"
            )
        speeds = f"{found.stoker_speed:8.0f}{found.original_speed:10.0f}{found.speedup:7.2f}"
        print(f"{name:46}{speeds}  {apart}", flush=True)
        if found.speedup < LEAST_SPEEDUP:
            faults.append(f"{name} is less than {LEAST_SPEEDUP} times as fast")
        if convert is not sk.from_albumentations and round(found.largest_difference or 0) > 1:
            faults.append(f"{name} is over a level from its original")
        if found.mismatch:
            faults.append(f"{name}: {found.mismatch}")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
