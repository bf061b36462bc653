"""Every step on pictures takes a clip, with one draw for all of its frames."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image
from video_support import BUILD, H264_GROUPS, clip, encode, scene, sk

SAMPLES, FRAMES, HEIGHT, WIDTH = 4, 3, 24, 32


def between(low, high):
    return {"uniform": [low, high]}


ARGUMENTS = {
    "affine": {"angle": between(-30, 30), "scale": between(0.7, 1.3)},
    "brightness": {"factor": between(0.5, 1.5)},
    "bucket_by_aspect": {"sizes": [[16, 20]]},
    "cast": {"dtype": "float32", "layout": "CHW"},
    "center_crop": {"size": 16},
    "color_jitter": {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.1},
    "contrast": {"factor": between(0.5, 1.5)},
    "convert_color": {"to": "hsv"},
    "crop": {"top": between(0, 5), "left": 2, "height": 9, "width": 11},
    "cutmix": {"num_classes": SAMPLES},
    "debayer": {"pattern": "rggb"},
    "erase": {"top": between(0, 5), "left": 2, "height": 9, "width": 11},
    "filter2d": {"kernel": [[0, 0.5, 0], [0.25, 0, 0], [0, 0, 0.25]]},
    "flip": {"p": 0.5},
    "gamma": {"gamma": between(0.5, 2)},
    "gaussian_blur": {"kernel_size": 5, "sigma": between(0.5, 2)},
    "grid_mask": {"tile": between(4, 9), "angle": between(0, 40)},
    "hue": {"factor": between(-0.3, 0.3)},
    "jpeg": {"quality": between(10, 90)},
    "lens": {"k1": between(-0.3, 0.3)},
    "letterbox": {"size": 40, "align_y": between(0, 1)},
    "lookup_table": {"table": list(range(255, -1, -1))},
    "mixup": {"num_classes": SAMPLES},
    "morphology": {"operation": "dilate"},
    "mosaic": {"size": 40},
    "pad_image": {"size": 40, "align_x": between(0, 1)},
    "paste": {"height": 8, "width": 9},
    "posterize": {"bits": between(2, 6)},
    "random_crop": {"size": 16, "padding": 4},
    "random_crop_around": {"size": 16, "boxes": "boxes"},
    "random_resized_crop": {"size": 16},
    "remap": {"map": "points"},
    "resize": {"size": 16},
    "rot90": {"k": between(0, 3)},
    "rotate": {"angle": between(-40, 40), "expand": True},
    "saturation": {"factor": between(0, 2)},
    "sharpen": {"factor": between(0, 3)},
    "solarize": {"threshold": between(50, 200)},
    "warp": {"matrix": [1, 0.2, 0, 0.1, 1, 2]},
    "wave": {"amplitude_x": between(1, 4)},
}
NOT_FOR_PICTURES = {
    *("reduce", "reshape", "shape_of", "slice", "standardize", "take", "transpose"),
    *("encode_boxes", "filter_boxes", "linear_transform", "three_crop", "resample_spacing"),
}
# Their draw is the strength. The noise itself is new in each frame, as a sensor's is.
NOISES = {"gaussian_noise", "salt_and_pepper_noise", "shot_noise"}
LISTED = json.loads(subprocess.check_output([BUILD / "bin" / "stoker", "ops", "--json"]))
NAMES = {op["name"] for op in LISTED if op.get("input") == "image"} - NOT_FOR_PICTURES
STEPS = sorted(name for name in NAMES if not name.endswith("_volume"))


def run(name, field, values, layout):
    draws = np.random.default_rng(1)
    extras = {"points": draws.uniform(0, HEIGHT, (HEIGHT, WIDTH, 2)).astype(np.float32)}
    if name in ("copy_paste", "random_crop_around", "random_iou_crop"):
        masks = np.zeros((1, HEIGHT, WIDTH), np.uint8)
        masks[:, 4:15, 6:20] = 1
        extras = {"boxes": np.float32([[6, 4, 20, 15]]), "box_masks": masks}
    rows = [{field: value, "label": i, **extras} for i, value in enumerate(values)]
    reader = sk.read_python(rows, layout={field: layout}, shape={field: values.shape[1:]})
    try:
        steps = getattr(reader, name)(name="step", **ARGUMENTS.get(name, {}))
        (batch,) = sk.Loader(steps, SAMPLES, threads=1)
    except sk.UnavailableError as error:
        pytest.skip(str(error))
    return batch[field]


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_each_frame_of_a_clip_is_treated_as_a_lone_picture_would_be(name, layout):
    clips = scene(SAMPLES * FRAMES, HEIGHT, WIDTH).reshape(SAMPLES, FRAMES, HEIGHT, WIDTH, 3)
    clips = clips // np.uint8([1, 2, 3])[:, None, None, None]
    clips = clips[..., :1] if name == "debayer" else clips
    clips = np.ascontiguousarray(np.moveaxis(clips, -1, 2) if layout == "CHW" else clips)
    found = run(name, "video", clips, "F" + layout)
    for frame in range(1 if name in NOISES else FRAMES):
        for whole, alone in zip(found, run(name, "image", clips[:, frame], layout), strict=True):
            np.testing.assert_array_equal(whole[frame], alone)


def test_kinetics_train_crops_flips_and_normalises_sixteen_frames_alike(tmp_path):
    whole = clip(encode(H264_GROUPS, tmp_path / "run/a.mp4", count=70))
    loader = sk.Loader(sk.recipe("kinetics-train", tmp_path), 1, threads=1)
    flips = set()
    for epoch in range(4):
        (found,) = loader.batch(epoch, 0)["video"]
        _, decoded, cropped, flipped, _ = loader.replay(0, epoch=epoch).steps
        (start,), region = decoded.parameters["draws"], cropped.parameters["region"]
        top, left = region["top"], region["left"]
        frames = whole[start::4][:16, top : top + region["height"], left : left + region["width"]]
        expected = np.stack([Image.fromarray(f).resize((224, 224), Image.BILINEAR) for f in frames])
        flips.add(flipped.parameters["ran"])
        expected = expected[:, :, :: -1 if flipped.parameters["ran"] else 1]
        assert found.shape == (16, 3, 224, 224)
        levels = (found.transpose(0, 2, 3, 1) * 0.225 + 0.45) * 255
        np.testing.assert_allclose(levels, expected, atol=2.01)
    assert flips == {False, True}
