"""Cuts training patches from NIfTI scans, with nnU-Net's augmentation and smaller targets.

    python3 volume_patches.py Task09_Spleen --spacing 1.5 --patch 96

The folder has imagesTr and labelsTr, as in the Medical Segmentation Decathlon.
"""

import argparse

import stoker as sk

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder")
parser.add_argument("--spacing", type=float, default=1.5, help="in mm")
parser.add_argument("--patch", type=int, default=96, help="voxels along each side")
parser.add_argument("--epochs", type=int, default=3)
options = parser.parse_args()

angle = {"uniform": [-30, 30]}
patches = (
    sk.read_masks(options.folder)
    .decode_nifti(orientation="RAS", non_finite=0)
    .decode_nifti(input="mask", output="mask")
    .resample_spacing(options.spacing)
    .standardize(axes=(1, 2, 3))
    .cache(megabytes=4000)
    .foreground_crop_volume(options.patch, margin=round(0.3 * options.patch))
    .affine_volume(
        depth_angle=angle,
        vertical_angle=angle,
        horizontal_angle=angle,
        scale={"uniform": [0.7, 1.4]},
        rotate_p=0.2,
        scale_p=0.2,
        size=options.patch,
    )
    .noise_volume(p=0.1)
    .blur_volume(channel_p=0.5, p=0.2)
    .brightness_volume(p=0.15)
    .contrast_volume(p=0.15)
    .low_resolution_volume(channel_p=0.5, p=0.25)
    .gamma_volume(invert=True, p=0.1)
    .gamma_volume(p=0.3)
    .flip_volume(depth=0.5, vertical=0.5, horizontal=0.5)
    .resize_volume(options.patch // 2, input="mask", output="half")
    .resize_volume(options.patch // 4, input="mask", output="quarter")
)

with sk.Loader(patches, batch_size=2, shuffle=True) as loader:
    for epoch in range(options.epochs):
        for batch in loader:
            sides = [batch[name].shape[-1] for name in ("mask", "half", "quarter")]
            print(
                f"epoch {epoch}: image {batch['image'].shape}, targets {sides[0]}, {sides[1]} and "
                f"{sides[2]}, {(batch['mask'] > 0).mean():.1%} labelled"
            )
