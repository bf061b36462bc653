"""Draws the scene that the reference's pictures start from, with its annotations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
HEIGHT, WIDTH = 108, 144
FINENESS = 3  # Points along each side of a pixel.
# The colours of the upper sky, the lower sky, the grass, the walls and the leaves.
SEASONS = [
    [(60, 120, 215), (205, 230, 250), (95, 170, 70), (245, 225, 180), (30, 110, 55)],
    [(85, 50, 130), (255, 170, 95), (150, 125, 50), (130, 170, 215), (205, 85, 30)],
    [(15, 20, 60), (70, 90, 150), (215, 225, 240), (170, 110, 80), (25, 70, 70)],
    [(30, 165, 185), (245, 250, 215), (225, 195, 120), (250, 250, 250), (235, 140, 180)],
]


def shrunk(fine: Array) -> Array:
    means: Array = fine.reshape(HEIGHT, FINENESS, WIDTH, FINENESS, -1).mean(axis=(1, 3))
    return means


def draw(season: int) -> tuple[Array, Array]:
    """The picture, and the masks of its house and tree. All but the first are mirrored."""
    y, x = (np.indices((HEIGHT * FINENESS, WIDTH * FINENESS)) + 0.5) / FINENESS
    x = WIDTH - x if season else x
    above, below, grass, walls, leaves = np.array(SEASONS[season], float)
    canvas = above + (below - above) * np.minimum(y / 65, 1)[..., None]

    def paint(where: Array, colour: Any, shade: Any = 1.0) -> Array:
        canvas[where] = (np.ones_like(x)[..., None] * colour * np.atleast_3d(shade))[where]
        return where

    def block(left: float, top: float, right: float, bottom: float) -> Array:
        inside: Array = (left < x) & (x < right) & (top < y) & (y < bottom)
        return inside

    paint(np.hypot(x - 84, y - 17) < 10, (255, 220, 60))
    paint(y > 50 + abs((x + 20) % 64 - 32) * 0.45, (110, 115, 150), 0.7 + y / 200)
    paint(y > 67 + 3 * np.sin(x / 19), grass, 1.45 - y / 170)
    tiles = ((x - 72) / (y - 40) * 5 // 1 + (y - 92) // 6) % 2
    paint(y > 92, (235, 230, 220), 1 - 0.7 * tiles)
    house = paint(block(22, 52, 64, 85), walls)
    house = house | paint((y < 53) & (y > 30 + abs(x - 43) * 0.85), (200, 50, 40), 1 - y % 4 / 14)
    paint(block(28, 64, 39, 85), (95, 55, 35))
    paint(block(45, 60, 59, 73) & (abs(x - 52) > 0.7) & (abs(y - 66.5) > 0.7), (35, 70, 130))
    tree = paint(block(110, 60, 116, 87), (100, 65, 35))
    crown = np.hypot((x - 113) / 14, (y - 50) / 19) < 1
    tree = tree | paint(crown, leaves, 1 + 0.15 * np.sin(x * 1.1) * np.sin(y * 0.9))
    masks = np.stack([shrunk(house)[..., 0] > 0.5, shrunk(tree)[..., 0] > 0.5])
    return np.rint(shrunk(canvas)).clip(0, 255).astype(np.uint8), masks.astype(np.uint8)


def annotations(masks: Array) -> dict[str, Array]:
    """Each object has a box, and a keypoint near its top."""
    places = [np.nonzero(mask) for mask in masks]
    boxes = np.array([[x.min(), y.min(), x.max() + 1, y.max() + 1] for y, x in places], np.float32)
    points = [[[(left + right) / 2, top + 6, 2]] for left, top, right, _ in boxes]
    return {
        "boxes": boxes,
        "box_labels": np.array([1, 2]),
        "box_masks": masks,
        "keypoints": np.array(points, np.float32),
        "mask": np.maximum(masks[0], 2 * masks[1]),
    }


def swirl() -> Array:
    y, x = np.indices((HEIGHT, WIDTH)) + 0.5
    middle = (WIDTH + 1j * HEIGHT) / 2
    offsets = x + 1j * y - middle
    points = middle + offsets * np.exp(0.9j * np.exp(-((abs(offsets) / 40) ** 2)))
    return np.dstack([points.real, points.imag]).astype(np.float32)


def anchors() -> Array:
    """As shares of the picture."""
    centres = np.mgrid[0.1:1:0.1, 0.1:1:0.1].reshape(2, -1).T
    halves = np.array([(0.15, 0.22), (0.09, 0.26)])
    return np.vstack([np.hstack([centres - half, centres + half]) for half in halves])
