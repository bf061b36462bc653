"""A loader's options for the seek index."""

import pickle

import numpy as np
import pytest
from PIL import Image
from support.package import sk


@pytest.fixture
def crops(tmp_path):
    (tmp_path / "a").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (3, 150, 210, 3), dtype=np.uint8)
    for number, picture in enumerate(noise):
        Image.fromarray(picture).save(tmp_path / "a" / f"{number}.jpg")
    return sk.read_folder(tmp_path).decode_image().random_crop(size=(50, 50))


def test_it_is_on_unless_turned_off_and_changes_no_pixel(crops):
    indexed = sk.Loader(crops, 3)
    plain = pickle.loads(pickle.dumps(sk.Loader(crops, 3, seek_index=False)))
    for _ in range(4):
        (first,), (second,) = list(indexed), list(plain)
        np.testing.assert_array_equal(first["image"], second["image"])
    assert indexed.profile()["seek_index"]["entries"] == 3
    assert plain.profile()["seek_index"] is None


def test_a_budget_with_no_room_leaves_it_empty(crops):
    loader = sk.Loader(crops, 3, seek_index_bytes=100)
    assert len(list(loader)) == 1
    assert loader.profile()["seek_index"]["entries"] == 0
