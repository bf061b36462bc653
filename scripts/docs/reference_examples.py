"""The step that the reference shows for each operator on pictures."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Example:
    code: str  # What follows a pipeline and a dot in Python.
    note: str = ""
    source: Literal["plain", "dull", "specked", "mosaic", "volume", "file"] = "plain"
    annotated: bool = False
    seeds: tuple[int, ...] = (0,)  # One for each result.
    outputs: tuple[str, ...] = ("image",)


def moving(code: str, note: str = "", seeds: tuple[int, ...] = (0,)) -> Example:
    return Example(code, note, annotated=True, seeds=seeds)


def of_volume(code: str, seeds: tuple[int, ...] = (0,)) -> Example:
    return Example(code, "The middle slice is shown.", "volume", annotated=True, seeds=seeds)


TWO = (0, 1)
STRETCHED = "Floats are stretched from black to white here."
PLANES = "The three planes are shown side by side."

_ALL = [
    Example("decode_image()", "The file's orientation is applied.", "file"),
    Example('debayer(pattern="rggb")', source="mosaic"),
    moving('affine(angle=15, scale=0.8, shear_x=15, filter="bilinear")'),
    moving("bucket_by_aspect(sizes=[(96, 96), (72, 128), (128, 72)])"),
    moving("center_crop(size=(72, 96))"),
    moving("crop(top=25, left=10, height=70, width=90)"),
    moving("elastic(alpha=120, sigma=6)"),
    moving("flip()"),
    moving("lens(k1=0.3)"),
    moving("letterbox(size=(108, 108), fill=114)"),
    moving('pad_image(padding=14, padding_mode="reflect")'),
    moving("perspective(distortion_scale=0.6)", seeds=TWO),
    moving("random_crop(size=(72, 72))", seeds=TWO),
    moving('random_crop_around(size=(64, 64), boxes="boxes")', seeds=TWO),
    moving("random_iou_crop()", seeds=TWO),
    moving("random_resized_crop(size=(108, 108))", seeds=TWO),
    moving("random_zoom_out(side_range=(1.1, 1.5), fill=114)"),
    moving('remap(map="swirl")', "The field `swirl` has points that are turned about the middle."),
    moving("resize(shorter=72)"),
    moving("rot90()"),
    moving('rotate(angle=20, expand=True, filter="bilinear")'),
    Example("three_crop(size=(108, 72))", "The three crops are shown side by side."),
    moving("warp(matrix=[1, 0.3, -10, 0, 1.2, 0, 0, 0.003, 1])"),
    moving("wave(amplitude_x=4, amplitude_y=4, wavelength_x=60, wavelength_y=60)"),
    Example("autocontrast()", source="dull"),
    Example("brightness(factor=0.55)"),
    Example("brightness_contrast(gain=1.5, offset=-0.2)"),
    Example("clahe(clip_limit=20, grid_size=(3, 4))", source="dull"),
    Example("adjust_hsv(hue=0.05, saturation=1.5, value=0.8)"),
    Example("color_jitter(brightness=0.4, contrast=0.4, saturation=0.4, hue=0.1)", seeds=TWO),
    Example("contrast(factor=1.8)"),
    Example('convert_color(to="hsv")', "The three channels are shown as red, green and blue."),
    Example("equalize()", source="dull"),
    Example("gamma(gamma=2.2)"),
    Example("grayscale()"),
    Example("hue(factor=0.3)"),
    Example("invert()"),
    Example("lookup_table(table=[value * 2 % 256 for value in range(256)])"),
    Example("posterize(bits=2)"),
    Example("saturation(factor=0.3)"),
    Example("solarize(threshold=160)"),
    Example("filter2d(kernel=[[1 / 11] * 11])"),
    Example("gaussian_blur(kernel_size=13, sigma=2)"),
    Example("laplacian()", STRETCHED),
    Example("median_blur(kernel_size=3)", source="specked"),
    Example('morphology(operation="erode", kernel_size=5, footprint="disk")'),
    Example("sharpen(factor=5)"),
    Example("erase(top=40, left=30, height=35, width=60)"),
    Example("gaussian_noise(sigma=0.1)"),
    Example("grid_mask(tile=30, ratio=0.5, angle=20)"),
    Example("jpeg(quality=8)"),
    Example("random_erasing()", seeds=TWO),
    Example("salt_and_pepper_noise(amount=0.05)"),
    Example("shot_noise(photons=40)"),
    Example("auto_augment()", seeds=(2, 3)),
    Example("rand_augment(magnitude=20)", seeds=TWO),
    Example('timm_rand_augment(config="rand-m9-mstd0.5-inc1-p1")', seeds=TWO),
    Example("trivial_augment()", seeds=TWO),
    Example("one_of(pipelines=[sk.Pipeline().invert(), sk.Pipeline().grayscale()])", seeds=TWO),
    Example(
        'views(pipelines=[sk.Pipeline().random_resized_crop(size=108)], outputs=["a", "b"])',
        outputs=("a", "b"),
    ),
    moving("copy_paste(share=1)", seeds=(1,)),
    moving("mosaic(size=(150, 200), fill=114)"),
    moving("paste(height=60, width=70)", seeds=TWO),
    Example("cutmix(num_classes=4)", seeds=TWO),
    Example("mixup(alpha=8, num_classes=4)"),
    moving(
        "encode_boxes(anchors=anchors)",
        "`anchors` has two shapes at each point of a grid. Those that match a box are shown.",
    ),
    moving("filter_boxes(min_size=30)"),
    Example('cast(layout="CHW")', PLANES),
    Example(
        "normalize(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))", f"{PLANES} {STRETCHED}"
    ),
    Example("standardize(axes=[0, 1])", STRETCHED, "dull"),
    Example(
        "linear_transform(matrix=[[0.4, 0.3, 0.2], [0.6, 0.6, 0.4], [0.2, 0.1, 0.1]], axis=2, "
        'dtype="uint8")'
    ),
    Example('reduce(statistic="min", axes=[2])'),
    Example('reshape(shape=[54, 288, 3], layout="HWC")'),
    Example("slice(start=20, stop=130, step=2, axis=1)"),
    Example("take(indices=[2, 1, 0], axis=2)"),
    Example("transpose(axes=[1, 0, 2])"),
    of_volume("affine_volume(depth_angle=20, scale=1.2)"),
    of_volume("blur_volume(sigma=2)"),
    of_volume("brightness_volume(factor=[0.5, 1.5])", TWO),
    of_volume("contrast_volume(factor=1.8)"),
    of_volume("gamma_volume(gamma=3)"),
    of_volume("low_resolution_volume(scale=0.25)"),
    of_volume("noise_volume(sigma=25)"),
    of_volume("crop_volume(size=(4, 72, 96))"),
    of_volume("flip_volume(vertical=1)"),
    of_volume("foreground_crop_volume(size=(4, 64, 64), foreground=1)", TWO),
    of_volume("random_crop_volume(size=(4, 72, 72))", TWO),
    of_volume("resize_volume(size=(4, 108, 72))"),
]
EXAMPLES = {example.code.partition("(")[0]: example for example in _ALL}
# These take `image` by default, and give nothing that can be drawn.
NO_PICTURE = {"decode_nifti", "pixel_mask", "resample_spacing", "shape_of"}
