"""The pipelines of a one_of go on with the decoder before it, and that changes no byte."""

import io

import numpy as np
import pytest
from PIL import Image
from support.package import sk

STEPS = sk.Pipeline()
CROP, CENTRE = STEPS.random_resized_crop(size=16), STEPS.resize(shorter=20).center_crop(size=16)
BLUR = STEPS.gaussian_blur(sigma=1.0)


def photo(seed, side=64):
    pixels = np.random.default_rng(seed).integers(0, 256, (side, side + 8, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG")
    return file.getvalue()


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    (folder / "class").mkdir()
    for number in range(40):
        (folder / "class" / f"{number}.jpg").write_bytes(photo(number))
    return sk.read_folder(str(folder))


def rows(pipeline, **options):
    with sk.Loader(pipeline, batch_size=1, **options) as loader:
        return [{name: np.array(batch[name][0]).tolist() for name in batch} for batch in loader]


CASES = {
    "crops": STEPS.one_of([CROP, CENTRE]).flip(p=0.5).normalize(),
    "or none": STEPS.one_of([CROP, STEPS, BLUR.then(CROP)], p=0.8),
    "steps that may not run": STEPS.flip(p=0.5).one_of([STEPS.flip(p=0.5), STEPS.invert(p=0.5)]),
    "nested": STEPS.one_of(
        [STEPS.one_of([CROP, BLUR]), STEPS.flip().one_of([CROP, CENTRE], p=0.7)]
    ),
    "borders": STEPS.flip().one_of([STEPS.center_crop(size=80), CROP.center_crop(size=20)]),
    "the original is kept": STEPS.one_of(
        [STEPS.center_crop(size=9, output="part"), STEPS.flip(output="part").then(CROP)]
    ),
    "the original is used again": STEPS.one_of(
        [STEPS.center_crop(size=9, output="part").then(CROP), STEPS.flip(output="part").flip()]
    ),
    "views": STEPS.views([STEPS.one_of([CROP, CENTRE]), STEPS.one_of([CENTRE, CROP])]),
    "other samples": STEPS.one_of([STEPS.mosaic(size=32), CROP.mosaic(size=32), CENTRE]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_bytes_are_those_of_separate_steps(photos, name):
    pipeline = photos.decode_image().then(CASES[name])
    assert rows(pipeline) == rows(pipeline, fuse=False)


def test_the_decoder_sees_the_chosen_crop(photos):
    """Only a decoder that knows how far the picture will shrink can reduce it."""
    small, decoded = STEPS.resize(size=[8, 9]), photos.decode_image(reduce=True)
    reduced = rows(decoded.then(small))
    assert reduced != rows(photos.decode_image().then(small))
    assert rows(decoded.one_of([small, STEPS.one_of([small, small])])) == reduced
