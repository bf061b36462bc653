"""Batches of similar length."""

import json

import numpy as np
import pytest
from audio_support import sk

LENGTHS = np.random.default_rng(0).permutation(203) + 1


def bucketed(batch_size=8, lengths=LENGTHS, **options):
    return sk.read_arrays(duration=lengths).bucket_by_length(batch_size=batch_size, **options)


def epoch(steps, batch_size=8, number=0, **options):
    loader = sk.Loader(steps, batch_size, **options)
    loader.set_epoch(number)
    return [batch["index"][batch["valid"]].tolist() for batch in loader]


@pytest.mark.parametrize("count", [1, 7, 8, 9, 64, 203])
@pytest.mark.parametrize("buckets", [1, 3, 30])
def test_every_sample_comes_once(count, buckets):
    for number in range(3):
        batches = epoch(bucketed(lengths=LENGTHS[:count], buckets=buckets), number=number)
        assert sorted(sum(batches, [])) == list(range(count))


def test_batches_have_similar_lengths_and_change_with_the_epoch():
    first, second = (epoch(bucketed(buckets=13), number=i, shuffle=True) for i in range(2))
    assert max(np.ptp(LENGTHS[batch]) for batch in first + second) < 16
    means = [LENGTHS[batch].mean() for batch in first]
    assert abs(np.corrcoef(means, range(len(means)))[0, 1]) < 0.6
    assert len(set(map(frozenset, first)) & set(map(frozenset, second))) < 3


def test_ranks_get_similar_lengths_in_the_same_step():
    ranks = [epoch(bucketed(buckets=13), 2, rank=rank, world_size=4) for rank in range(4)]
    steps = [sum(shares, []) for shares in zip(*ranks, strict=True)]
    assert list(map(sorted, steps)) == list(map(sorted, epoch(bucketed(buckets=13))))


def test_dropping_the_last_batch_drops_all_lengths_in_turn():
    kept = [sum(epoch(bucketed(), number=i, last="drop"), []) for i in range(20)]
    dropped = np.concatenate([np.delete(LENGTHS, indices) for indices in kept])
    assert dropped.min() < 50 < 150 < dropped.max()


def test_equal_lengths_do_not_keep_neighbours_together():
    assert min(map(np.ptp, epoch(bucketed(lengths=np.ones(200))))) > 100


def test_a_state_resumes_at_another_batch_size_but_not_with_other_lengths():
    loader = sk.Loader(bucketed(), 8)
    next(iter(loader))
    with pytest.warns(sk.StokerWarning, match="mix lengths"):
        resumed = sk.Loader(bucketed(), 5)
    resumed.load_state_dict(loader.state_dict())
    assert [i for batch in resumed for i in batch["index"]] == sum(epoch(bucketed())[1:], [])
    source = sk.read_arrays(duration=LENGTHS)
    other = source.bucket_by_length(batch_size=8, lengths=LENGTHS[::-1].tolist())
    with pytest.raises(sk.Error, match="state"):
        sk.Loader(other, 8).load_state_dict(loader.state_dict())


def test_every_source_of_lengths_gives_the_same_order(tmp_path):
    rows = [{"audio_filepath": f"{i:03}.bin", "duration": n / 4} for i, n in enumerate(LENGTHS)]
    (tmp_path / "rows.json").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "lengths.txt").write_text("\n".join(map(str, LENGTHS)))
    for row, length in zip(rows, LENGTHS):
        (tmp_path / row["audio_filepath"]).write_bytes(bytes(int(length)))
    manifest, expected = sk.read_manifest(tmp_path / "rows.json"), epoch(bucketed())
    made = sk.read_glob(str(tmp_path / "*.bin")).cast(input="data", output="audio", dtype="float32")
    for steps in [
        manifest.bucket_by_length(batch_size=8),
        manifest.bucket_by_length(batch_size=8, field="data"),
        manifest.bucket_by_length(batch_size=8, path=tmp_path / "lengths.txt"),
        manifest.bucket_by_length(batch_size=8, lengths=LENGTHS.tolist()),
        made.bucket_by_length(batch_size=8),
    ]:
        assert epoch(steps) == expected

    # A column is known without its row's file, which a measurement needs.
    (tmp_path / "007.bin").unlink()
    for source in manifest, sk.concat([manifest.subset(stop=50), manifest.subset(start=50)]):
        found = epoch(source.bucket_by_length(batch_size=8), on_error="skip")
        assert found == [[i for i in batch if i != 7] for batch in expected]
    with pytest.warns(sk.StokerWarning, match="1 samples are bad or have no length"):
        sk.Loader(manifest.bucket_by_length(batch_size=8, field="data"), 8)


def test_the_order_never_changes():
    """Users' results and stored states depend on it."""
    found = epoch(bucketed(3, np.arange(11) // 2, buckets=2), 3)
    assert found == [[7, 6, 4], [8, 10, 9], [2, 3, 0], [1, 5]]


def test_it_follows_a_subset():
    steps = sk.read_arrays(duration=LENGTHS).subset(start=100).bucket_by_length(batch_size=8)
    alone = epoch(bucketed(lengths=LENGTHS[100:]))
    assert epoch(steps) == [[100 + i for i in batch] for batch in alone]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda source: source.bucket_by_length(8, lengths=[1]), "1 lengths for 203 samples"),
        (lambda source: source.bucket_by_length(8, field="size"), 'no field "size"'),
        (lambda source: source.bucket_by_length(8, field="duration", lengths=[1]), "only one"),
        (lambda source: source.weighted(weights=[1] * 203).bucket_by_length(8), "must come before"),
    ],
)
def test_wrong_lengths_say_why(steps, message):
    with pytest.raises(sk.Error, match=message):
        epoch(steps(sk.read_arrays(duration=LENGTHS)))
