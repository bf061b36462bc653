"""Companions of another scale, the matrix back to the source, padding masks and hidden boxes."""

import numpy as np
import pytest
from PIL import Image
from support.package import sk

STEPS = sk.Pipeline()
SMALL = np.random.default_rng(0).integers(0, 256, (12, 17, 3), np.uint8)
PAIRED = STEPS.set_role(field="target", role="picture", scale=3)


def tripled(picture):
    return picture.repeat(3, 0).repeat(3, 1)


def test_a_target_of_another_scale_gets_the_same_crop_flip_and_turn():
    steps = PAIRED.random_crop(size=8, padding=2).flip(p=0.5).rot90(k={"uniform": [0, 3]})
    pairs = sk.read_arrays(image=[SMALL] * 32, target=[tripled(SMALL)] * 32).then(steps)
    batch = sk.Loader(pairs, 32).batch(0, 0)
    assert batch["target"].shape == (32, 24, 24, 3)
    assert len({row.tobytes() for row in batch["image"]}) > 20
    for small, large in zip(batch["image"], batch["target"]):
        np.testing.assert_array_equal(large, tripled(small))


def test_a_target_that_is_not_of_its_scale_is_a_bad_sample():
    with pytest.raises(sk.SampleError, match='"target" is 35x51 .* not 3 times the 12x17'):
        PAIRED.flip().apply(image=SMALL, target=tripled(SMALL)[1:])


@pytest.mark.parametrize(
    "steps",
    [
        STEPS.random_resized_crop(size=(30, 20), filter="nearest").flip().flip(axis="vertical"),
        STEPS.rotate(angle=25, expand=True).crop(top=3, left=9, height=30, width=30).rot90(),
        STEPS.letterbox(size=50, filter="nearest").perspective(filter="nearest"),
        STEPS.one_of([STEPS.flip(), STEPS.affine(shear_x=20)]).pad_image(padding=(1, 2, 3, 4)),
    ],
)
def test_the_source_matrix_leads_each_pixel_to_where_it_came_from(steps):
    places = np.stack(
        [*np.meshgrid(np.arange(60) + 0.5, np.arange(40) + 0.5), np.ones((40, 60))], -1
    )
    for position in range(4):
        result = STEPS.source_matrix().then(steps).apply(image=places, position=position)
        rows, columns = np.nonzero(result["image"][..., 2])
        back = result["source_matrix"] @ [columns + 0.5, rows + 0.5, np.ones(len(rows))]
        errors = (back[:2] / back[2]).T - result["image"][rows, columns, :2]
        assert len(rows) > 300 and np.abs(errors).max() < 1.3
        assert np.abs(errors.mean(0)).max() < 0.15


def test_a_source_matrix_before_the_decoder_leads_to_the_upright_photo(tmp_path):
    (tmp_path / "a").mkdir()
    exif = Image.Exif()
    exif[0x112] = 6
    Image.new("RGB", (80, 40)).save(tmp_path / "a" / "turned.jpg", exif=exif)
    photos = sk.read_folder(tmp_path).source_matrix().decode_image().resize(size=10)
    matrices = sk.Loader(photos).batch(0, 0)["source_matrix"]
    np.testing.assert_allclose(matrices, [np.diag([4, 8, 1])])


@pytest.mark.parametrize("start", [STEPS.source_matrix(), PAIRED])
def test_steps_that_a_matrix_or_a_scale_cannot_follow_are_refused(start):
    arrays = sk.read_arrays(image=[SMALL] * 4, target=[tripled(SMALL)] * 4).then(start)
    with pytest.raises(sk.Error, match="keep lines straight"):
        sk.Loader(arrays.elastic()).batch(0, 0)
    with pytest.raises(sk.InvalidError, match="made of several"):
        sk.Loader(arrays.mosaic(size=20))


def test_a_box_goes_with_its_label_when_too_little_of_it_is_left():
    boxes = np.float32([[0, 0, 4, 4], [6, 0, 14, 4], [7, 0, 15, 4], [8, 8, 12, 12]])
    steps = STEPS.set_role(field="boxes", role="boxes", min_visibility=0.5)
    steps = steps.resize(scale=2).crop(top=0, left=0, height=20, width=20)
    result = steps.apply(image=SMALL, boxes=boxes, box_labels=np.arange(4))
    assert result["box_labels"].tolist() == [0, 1]
    assert result["boxes"].tolist() == [[0, 0, 8, 8], [12, 0, 20, 8]]


@pytest.mark.parametrize("arguments", [{"min_visibility": 0.5}, {"scale": 2}])
def test_a_setting_of_another_role_is_refused(arguments):
    with pytest.raises(sk.InvalidError, match="only"):
        STEPS.set_role(field="points", role="keypoints", **arguments).apply(points=[[1, 2]])


def test_a_pixel_mask_is_zero_where_any_step_has_padded():
    pictures = sk.read_arrays(image=[np.ones((2, 3, 3), np.uint8), np.ones((4, 1, 3), np.uint8)])
    batch = sk.Loader(pictures.pixel_mask().pad_image(padding=1).pad(), 2).batch(0, 0)
    assert (batch["pixel_mask"].dtype, batch["pixel_mask"].sum()) == (np.int64, 10)
    np.testing.assert_array_equal(batch["pixel_mask"], batch["image"][..., 0])
