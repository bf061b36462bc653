"""A mosaic decodes only what the affine after it shows, which must change no byte."""

import numpy as np
import pytest
from PIL import Image
from support.detection import put, put_picture
from support.package import assert_all_equal, rows

sk = pytest.importorskip("stoker")

STEPS = sk.Pipeline()
ZOOM = {"size": 48, "scale": {"uniform": [0.4, 3]}, "translate_x": {"uniform": [-60, 60]}}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root = tmp_path_factory.mktemp("photos")
    for number, size in enumerate([(40, 70), (90, 33), (64, 64), (7, 9), (120, 150), (50, 50)]):
        put_picture(root / f"{number}.{'png' if number == 2 else 'jpg'}", *size, seed=number)
        put(root / f"{number}.txt", f"{number} 0.5 0.5 0.6 0.4")
    return root


def assert_fusion_changes_nothing(steps, **options):
    def results(fuse):
        loader = sk.Loader(steps, 3, threads=1, fuse=fuse, **options)
        batches = [batch for _ in range(4) for batch in loader]
        return [row for batch in batches for name in ("image", "boxes") for row in batch[name]]

    assert_all_equal(results(True), results(False))


@pytest.mark.parametrize("before", [STEPS, STEPS.resize(longer=64).flip(p=0.5), STEPS.invert()])
@pytest.mark.parametrize(
    "after",
    [
        STEPS,
        STEPS.affine(**ZOOM, filter="bilinear", fill=9),
        STEPS.affine(**ZOOM, filter="bicubic", angle={"uniform": [-180, 180]}, p=0.8),
        STEPS.affine(**ZOOM, padding_mode="reflect"),
        STEPS.affine(**ZOOM).mosaic(size=80).affine(**ZOOM),
    ],
)
def test_joined_and_separate_steps_give_the_same_bytes(photos, before, after):
    steps = sk.read_yolo(photos).decode_image().then(before).mosaic(size=128, fill=114).then(after)
    assert_fusion_changes_nothing(steps)


def test_a_damaged_picture_is_passed_over_even_where_none_of_it_shows(tmp_path):
    for number in range(4):
        path = put_picture(tmp_path / f"{number}.jpg", 64, 64, seed=number)
        put(tmp_path / f"{number}.txt", f"{number} 0.5 0.5 0.9 0.9")
    path.write_bytes(path.read_bytes()[:-150])
    steps = sk.read_yolo(tmp_path).decode_image().mosaic(size=128).affine(size=8, scale=2)
    assert sorted(rows(steps, "index", on_error="skip")) == [0, 1, 2]
    assert_fusion_changes_nothing(steps, on_error="skip")


def test_the_boxes_of_yolo_train_lie_on_their_objects(tmp_path):
    pixels = np.zeros((240, 320, 3), np.uint8)
    pixels[60:180, 40:200] = 255
    Image.fromarray(pixels).save(tmp_path / "0.png")
    put(tmp_path / "0.txt", "3 0.375 0.5 0.5 0.5")
    loader = sk.Loader(sk.recipe("yolo-train", tmp_path), 1)
    boxes_seen = 0
    for epoch in range(8):
        batch = loader.batch(epoch, 0)
        assert (batch["image"].shape, batch["image"].dtype) == ((1, 3, 640, 640), np.uint8)
        grey = batch["image"][0, 0]
        for x, y, width, height in batch["boxes"][0] * 640:
            top, left = int(y - height / 2), int(x - width / 2)
            bottom, right = int(y + height / 2), int(x + width / 2)
            assert grey[top + 4 : bottom - 4, left + 4 : right - 4].min(initial=255) >= 150
            assert left < 4 or grey[int(y), left - 4] < grey[int(y), int(x)]
            assert top < 4 or grey[top - 4, int(x)] < grey[int(y), int(x)]
            boxes_seen += 1
    assert boxes_seen >= 8
