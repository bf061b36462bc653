"""Contact sheets of clips, sounds and annotated pictures."""

import io

import numpy as np
import pytest
from PIL import Image
from support.package import sk

GAP, BACKGROUND, GREY = 4, 32, 100


def sheet(pipeline, count=1, **options):
    png = pipeline.preview(count, shuffle=False, **options).png
    return np.asarray(Image.open(io.BytesIO(png)))[GAP:-GAP, GAP:-GAP].astype(int)


def samples(rows, **layout):
    return sk.read_python(rows, layout=layout)


def test_a_clip_is_a_strip_of_evenly_spaced_frames_with_normalisation_undone():
    clip = np.random.default_rng(0).integers(0, 256, (15, 6, 10, 3), np.uint8)
    rows = [{"video": clip}, {"video": clip[:2]}]
    drawn = sheet(samples(rows, video="FHWC").normalize(mean=0.4, std=0.2), 2)
    expected = np.full((2 * 6 + GAP, 8 * 12 - 2, 3), BACKGROUND)
    for row, frames in enumerate((clip[::2], clip[:2])):
        for place, frame in enumerate(frames):
            expected[row * 10 : row * 10 + 6, place * 12 : place * 12 + 10] = frame
    np.testing.assert_array_equal(drawn, expected)


@pytest.mark.parametrize("shape", [None, (4, 6, 10, 3)])
def test_a_clip_with_its_channels_first_is_a_strip_too(shape):
    clip = np.random.default_rng(0).integers(0, 256, (4, 6, 10, 3), np.uint8)
    steps = sk.read_python([{"video": clip}], layout="FHWC", shape=shape)
    drawn = sheet(
        steps.normalize(mean=(0.1, 0.4, 0.6), std=0.2)
        .transpose((1, 0, 2, 3))
        .copy("video", output="again"),
        field="again",
    )
    for place, frame in enumerate(clip):
        np.testing.assert_array_equal(drawn[:, place * 12 : place * 12 + 10], frame)


def test_a_waveform_shows_each_channels_extremes_on_one_time_scale():
    audio = np.zeros((2, 1024), np.float32)
    audio[0, 100], audio[1, 601], audio[1, 9] = 1, -0.5, np.nan
    drawn = sheet(samples([{"audio": audio}, {"audio": audio[:, :512]}], audio="CT"), 2, columns=1)
    ink = drawn[..., 2] > 200
    assert np.flatnonzero(ink[:128, 50]).tolist() == list(range(65))
    assert np.flatnonzero(ink[130:258, 300]).tolist() == list(range(64, 96))
    assert ink[:258].sum() == 2 * 512 + 64 + 31
    assert ink[262:, 255].any()
    assert (drawn[262:, 256:] == BACKGROUND).all()


@pytest.mark.parametrize(
    "scale", [lambda decibels: decibels, lambda decibels: 10 ** (decibels / 10)]
)
def test_a_spectrogram_is_brighter_where_it_is_louder_with_low_bins_at_the_bottom(scale):
    decibels = np.float32([[0, -20], [-80, -40]])
    drawn = sheet(samples([{"audio": scale(decibels)}], audio="FT"))
    assert drawn.shape == (128, 512, 3)
    corners = drawn[[-1, -1, 0, 0], [0, -1, -1, 0]]
    assert corners[[0, 3]].tolist() == [[255] * 3, [0] * 3]
    assert (np.diff(corners.sum(1)) < -100).all()


def marked(scale=1, **fields):
    """Which pixels of a grey 40 x 60 picture, enlarged by `scale`, have something drawn on them."""
    rows = [{"image": np.full((40, 60, 3), GREY, np.uint8), **fields}]
    steps = samples(rows, image="HWC", **({"mask": "HW"} if "mask" in fields else {}))
    if scale > 1:
        steps = steps.resize(size=(40 * scale, 60 * scale))
    return (sheet(steps) != GREY).any(-1)


def test_a_box_is_outlined_on_its_inner_edge():
    expected = np.zeros((40, 60), bool)
    expected[5:30, 10:50] = True
    expected[7:28, 12:48] = False
    boxes = np.float32([[10, 5, 50, 30], [0, 0, 0, 0], [np.nan] * 4, [1e30, 0, np.inf, 9]])
    np.testing.assert_array_equal(marked(boxes=boxes), expected)


def test_marks_shrink_with_a_large_picture():
    rows, columns = np.nonzero(marked(32, boxes=np.float32([[15, 15, 45, 30]])))
    assert (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) == (128, 128, 384, 256)


def test_masks_tint_exactly_their_pixels():
    mask = np.random.default_rng(0).integers(0, 3, (40, 60), np.uint8)
    np.testing.assert_array_equal(marked(mask=mask), mask > 0)
    np.testing.assert_array_equal(marked(box_masks=np.uint8([mask == 1, mask == 2])), mask > 0)
    alone = sheet(samples([{"mask": mask}], mask="HW"))
    assert [len(np.unique(alone[mask == value], axis=0)) for value in range(3)] == [1, 1, 1]
    assert len(np.unique(alone.reshape(-1, 3), axis=0)) == 3


def test_only_visible_keypoints_are_dots():
    expected = np.zeros((40, 60), bool)
    expected[7:13, 17:23] = expected[37:, :3] = True
    points = np.float32([[20, 10, 2], [40, 20, 0], [0, 40, 1]])
    np.testing.assert_array_equal(marked(keypoints=points), expected)


def test_padding_is_not_drawn():
    image = np.full((40, 60, 3), GREY, np.uint8)
    rows = [{"image": image, "keypoints": np.full((n, 2), 20, np.float32)} for n in (1, 3)]
    steps = samples(rows, image="HWC")
    np.testing.assert_array_equal(sheet(steps.pad(input="keypoints"), 2), sheet(steps, 2))
