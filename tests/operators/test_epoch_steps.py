"""Steps that depend on the epoch: its number as a field, and repeated augmentation."""

import numpy as np
import pytest
from support.package import numbers, rows, sk


def test_the_epoch_can_schedule_a_size():
    pictures = sk.read_arrays(image=np.zeros((2, 8, 8, 3), np.uint8)).sample_epoch()
    growing = pictures.compute("4 + 2 * epoch", output="side").resize(shorter={"field": "side"})
    loader = sk.Loader(growing, 2)
    seen = [(batch["epoch"].tolist(), len(batch["image"][0])) for _ in range(3) for batch in loader]
    assert seen == [([0, 0], 4), ([1, 1], 6), ([2, 2], 8)]


def test_the_epoch_is_not_cached():
    with pytest.raises(sk.InvalidError, match="cannot follow sample_epoch"):
        sk.Loader(numbers(4).sample_epoch().cache())


def test_repeats_are_neighbours_with_their_own_draws_and_change_with_the_epoch():
    steps = numbers(31).repeated_augment().random_field(output="draw", uniform=[0, 1])
    loader = sk.Loader(steps, 31, shuffle=True)
    first, second = loader.batch(0, 0), loader.batch(1, 0)
    chosen = first["number"][::3]
    assert first["number"].tolist() == chosen.repeat(3)[:31].tolist()
    assert len(set(chosen)) == 11 and len(set(first["draw"])) == 31
    assert set(second["number"]) != set(chosen)


def test_a_longer_epoch_of_repeats_has_every_sample_equally_often():
    found = rows(numbers(5).repeated_augment(repeats=2, samples=20), "number")
    assert np.bincount(found).tolist() == [4] * 5
