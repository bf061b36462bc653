"""Users' results depend on each step's draws and their order, so those may never change."""

import zlib

import numpy as np
import pytest
from scenes import masks_of, samples, sk

BOXES = np.float32([[3, 2, 20, 18], [22, 10, 38, 30]])
RECORDED = {
    "random_zoom_out": ({}, 0x2D06C44C),
    "random_iou_crop": ({}, 0x32F5741C),
    "random_crop_around": (
        {"size": 12, "mask": "mask", "pick": "object", "foreground": 0.7},
        0x3E9E74BE,
    ),
    "perspective": ({}, 0x87EDD6FB),
    "elastic": ({"filter": "nearest", "alpha": 4, "sigma": 0}, 0xEE77CCE1),
    "mosaic": ({"size": 50}, 0x5B6BCE9A),
    "paste": ({"height": 9, "width": 14}, 0x161BEE53),
    "copy_paste": ({}, 0xD6D5AAE6),
}


def checksum(operator):
    pictures = np.arange(8 * 32 * 40).reshape(8, 32, 40) * 37 % 251
    reader = sk.read_arrays(
        image=pictures.astype("uint8"),
        boxes=np.stack([BOXES] * 8),
        mask=np.stack([masks_of(BOXES, 32, 40).max(0)] * 8),
    )
    found = samples(getattr(reader, operator)(**RECORDED[operator][0]), seed=5)
    return zlib.crc32(b"".join(sample["image"].tobytes() for sample in found))


@pytest.mark.parametrize("operator", RECORDED)
def test_a_seed_gives_the_recorded_pictures(operator):
    assert checksum(operator) == RECORDED[operator][1]
