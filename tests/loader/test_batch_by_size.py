"""Batches that fill a budget."""

import numpy as np
import pytest
from support.package import sk


def like_librispeech(count):
    """Four in five last 12 to 17 s, most others less, and a few up to 35 s."""
    random = np.random.default_rng(0)
    kinds = random.random(count)
    usual = np.clip(random.normal(14.6, 1.3, count), 10, 17.2)
    short, long = random.uniform(1, 12, count), random.uniform(17, 35, count)
    return np.select([kinds < 0.25, kinds < 0.252], [short, long], usual).round(3)


def batches(steps, batch_size=1000, epoch=0, **options):
    loader = sk.Loader(steps, batch_size, **options)
    loader.set_epoch(epoch)
    return [batch["index"].tolist() for batch in loader]


@pytest.mark.parametrize("limit", [100, 600])
def test_speech_is_padded_under_5_percent_and_fills_85_percent_of_the_budget(limit):
    lengths = like_librispeech(28_000)
    found = batches(sk.read_arrays(duration=lengths).batch_by_size(limit=limit), shuffle=True)
    padded = [len(batch) * lengths[batch].max() for batch in found]
    assert max(padded) <= limit
    assert 1 - lengths.sum() / sum(padded) < 0.05
    assert lengths.sum() / (limit * len(found)) > 0.85


def test_shuffling_gives_other_batches_in_no_order_of_length():
    lengths = like_librispeech(5000)
    steps = sk.read_arrays(duration=lengths).batch_by_size(limit=200)
    first, second = (batches(steps, epoch=number, shuffle=True) for number in range(2))
    assert len(set(map(frozenset, first)) & set(map(frozenset, second))) < 0.15 * len(first)
    assert list(map(len, first)) != list(map(len, second)) and len(first) == len(second)
    assert abs(np.corrcoef([lengths[each[0]] for each in first], range(len(first)))[0, 1]) < 0.2
    assert batches(steps, epoch=0) == batches(steps, epoch=1) != first


def test_a_sample_over_the_limit_is_named_when_the_loader_opens():
    steps = sk.read_arrays(duration=np.array([1.0, 31.5, 2.0])).batch_by_size(limit=30)
    with pytest.raises(sk.InvalidError, match="1 alone has a size of 31.5, and limit is 30"):
        sk.Loader(steps, 8)


@pytest.mark.parametrize("tolerance", [0, 0.05, 1])
def test_a_sample_whose_duration_is_not_known_is_a_batch_by_itself(tolerance):
    table = sk.read_arrays(duration=np.array([1, 0, 1, -1, 1, np.nan, 0]))
    with pytest.warns(sk.StokerWarning, match="4 samples .* a whole batch each"):
        found = batches(table.batch_by_size(limit=30, tolerance=tolerance), shuffle=True)
    assert sorted(map(sorted, found)) == [[0, 2, 4], [1], [3], [5], [6]]


def test_it_follows_a_subset_but_no_choice_that_changes():
    table = sk.read_arrays(duration=np.arange(20.0).clip(1))
    kept = batches(table.subset(indices=[3, 5, 7]).batch_by_size(limit=14))
    assert sorted(map(sorted, kept)) == [[3], [5, 7]]
    with pytest.raises(sk.InvalidError, match="changes with the epoch"):
        sk.Loader(table.weighted(weights=[1] * 20).batch_by_size(limit=50), 8)
    with pytest.raises(sk.InvalidError, match="fixes the order"):
        sk.Loader(table.batch_by_size(limit=50).subset(indices=[0]), 8)


def test_the_default_batch_size_of_one_row_is_pointed_out():
    with pytest.warns(sk.StokerWarning, match="batch_size is 1"):
        sk.Loader(sk.read_arrays(duration=np.ones(3)).batch_by_size(limit=14))
