"""Pictures with annotations, for the tests of geometry."""

import numpy as np
from support.package import sk

steps = sk.Pipeline()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def coordinates(height, width):
    """A picture whose pixels hold their own x and y, so a result shows where it came from."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype("float32") + 0.5


def moved(pipeline, image, position=0, **fields):
    return pipeline.apply(image=image, position=position, **fields)["image"]


def masks_of(boxes, height, width):
    masks = np.zeros((len(boxes), height, width), np.uint8)
    for mask, (left, top, right, bottom) in zip(masks, np.asarray(boxes, int)):
        mask[top:bottom, left:right] = 1
    return masks


def box_around(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def overlaps(boxes, others):
    boxes, others = np.asarray(boxes, float)[:, None], np.asarray(others, float)[None]
    sides = np.minimum(boxes, others)[..., 2:] - np.maximum(boxes, others)[..., :2]
    both = sides.clip(0).prod(-1)
    areas = [(each[..., 2:] - each[..., :2]).prod(-1) for each in (boxes, others)]
    return both / (sum(areas) - both)


def most_apart(one, other):
    assert np.shape(one) == np.shape(other)
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).max(initial=0)


def samples(pipeline, **options):
    """Every row of an epoch as a dict."""
    with sk.Loader(pipeline, 8, **({"threads": 1} | options)) as loader:
        return [
            {name: rows[row] for name, rows in batch.items()}
            for batch in loader
            for row in range(len(batch["index"]))
        ]
