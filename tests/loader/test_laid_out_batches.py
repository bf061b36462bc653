"""What holds for every step that makes its own batches: each sample once, and resuming."""

import json

import numpy as np
import pytest
from conftest import needs_module
from support.package import sk

pytestmark = pytest.mark.filterwarnings("ignore:batch_size is 1")


def by_size(count, seed, limit):
    lengths = np.random.default_rng(seed).integers(0, 21, count).astype(float)
    return sk.read_arrays(size=lengths).batch_by_size(field="size", limit=limit)


def by_aspect(count, seed, _limit):
    shapes = np.random.default_rng(seed).integers(2, 9, (count, 2))
    pictures = [np.zeros((*shape, 3), np.uint8) for shape in shapes]
    return sk.read_arrays(image=pictures).bucket_by_aspect(sizes=[(4, 4), (3, 5), (5, 3)])


def run(steps, world_size, state=None, stop=None, epoch=0, **options):
    """Each rank's batches, and the state after them."""
    ranks, states = [], []
    for rank in range(world_size):
        with sk.Loader(steps, rank=rank, world_size=world_size, threads=1, **options) as loader:
            loader.set_epoch(epoch)
            if state:
                loader.load_state_dict(state)
                loader.set_epoch(epoch)
            turns = range(10**6 if stop is None else stop)
            ranks.append([batch for _, batch in zip(turns, loader)])
            assert state or stop is not None or len(ranks[-1]) == len(loader)
            states.append(loader.state_dict())
    assert all(each == states[0] for each in states) and len(json.dumps(states[0])) < 1024
    assert len(set(map(len, ranks))) == 1
    return ranks, states[0]


def seen(ranks):
    return [int(i) for rank in ranks for batch in rank for i in batch["index"][batch["valid"]]]


def check_batches(ranks, batch_size, limit):
    for batch in sum(ranks, []):
        assert 1 <= len(batch["index"]) <= batch_size
        if "image" in batch:
            assert batch["image"].shape[1:3] in [(4, 4), (3, 5), (5, 3)]
        else:
            assert len(batch["index"]) * batch["size"].max() <= limit


def drawn_run(random):
    """A world size, a batch size and a limit."""
    return random.integers([1, 1, 20], [6, 13, 91]).tolist()


@pytest.mark.parametrize("kind", [by_size, by_aspect])
@pytest.mark.parametrize("seed", range(20))
def test_every_sample_comes_once(kind, seed):
    random = np.random.default_rng(seed)
    count, (world_size, rows, limit) = int(400 ** random.random()), drawn_run(random)
    last, shuffle = ("partial", "pad")[seed % 2], seed % 5 > 0
    options = {"batch_size": rows, "last": last, "shuffle": shuffle, "seed": seed}
    ranks, _ = run(kind(count, seed, limit), world_size, epoch=seed % 3, **options)
    assert sorted(seen(ranks)) == list(range(count))
    check_batches(ranks, rows, limit)


@pytest.mark.parametrize("kind", [by_size, by_aspect])
@pytest.mark.parametrize("seed", range(20))
def test_a_state_resumes_with_other_ranks_rows_and_limit(kind, seed):
    random = np.random.default_rng(seed)
    count, stop = random.integers([1, 1], [300, 9]).tolist()
    shapes = [drawn_run(random) for _ in range(3)]
    state, delivered = None, []
    for left, (world_size, rows, limit) in zip(range(len(shapes), 0, -1), shapes):
        steps, until = kind(count, seed, limit), stop if left > 1 else None
        ranks, state = run(steps, world_size, state, until, 2, batch_size=rows, shuffle=True)
        check_batches(ranks, rows, limit)
        delivered += seen(ranks)
    assert sorted(delivered) == list(range(count))


@pytest.mark.parametrize("kind", [by_size, by_aspect])
def test_resuming_and_random_access_give_the_batches_of_an_unbroken_run(kind):
    steps, options = kind(500, 1, 40), {"batch_size": 4, "shuffle": True}
    whole, _ = run(steps, 2, **options)
    _, state = run(steps, 2, stop=33, **options)
    rest, _ = run(steps, 2, state, **options)
    np.testing.assert_equal(rest, [rank[33:] for rank in whole])
    loader = sk.Loader(steps, rank=1, world_size=2, **options)
    np.testing.assert_equal([loader.batch(0, step) for step in range(len(loader))], whole[1])


@pytest.mark.parametrize("kind", [by_size, by_aspect])
def test_the_epoch_after_a_resumed_one_has_the_new_batch_size(kind):
    steps = kind(300, 1, 90)
    _, state = run(steps, 1, stop=3, batch_size=2, shuffle=True)
    loader = sk.Loader(steps, 4, shuffle=True)
    loader.load_state_dict(state)
    assert max(len(batch["index"]) for batch in loader) == 2
    np.testing.assert_equal([list(loader)], run(steps, 1, epoch=1, batch_size=4, shuffle=True)[0])


@pytest.mark.parametrize("kind", [by_size, by_aspect])
def test_dropping_leaves_no_filler_and_drops_other_samples_each_epoch(kind):
    options = {"batch_size": 4, "last": "drop", "shuffle": True}
    epochs = [run(kind(203, 2, 50), 7, epoch=number, **options)[0] for number in range(2)]
    assert all(batch["valid"].all() for rank in epochs[0] for batch in rank)
    first, second = map(seen, epochs)
    assert 203 - 7 * 4 - 9 <= len(set(first)) == len(first) < 203 and set(first) != set(second)


def test_no_sample_is_dropped_in_every_epoch():
    """Of 65 batches with unlike sizes, two ranks drop one."""
    steps = sk.read_arrays(duration=1.1 ** np.arange(65)).batch_by_size(limit=500)
    options = {"batch_size": 1, "last": "drop", "shuffle": True}
    epochs = [seen(run(steps, 2, epoch=number, **options)[0]) for number in range(3)]
    assert [len(each) for each in epochs] == [64] * 3 and len(set(sum(epochs, []))) == 65


@pytest.mark.parametrize("kind", [by_size, by_aspect])
def test_a_state_of_other_sizes_or_without_its_limits_is_refused(kind):
    _, state = run(kind(50, 1, 40), 1, stop=1, batch_size=4)
    with pytest.raises(sk.InvalidError, match="other data|other sizes"):
        run(kind(50, 2, 40), 1, state)
    with pytest.raises(sk.InvalidError, match="batches"):
        run(kind(50, 1, 40), 1, state | {"batches": [0, "0", "0"]})
    del state["batches"]
    with pytest.raises(sk.InvalidError, match="batches"):
        run(kind(50, 1, 40), 1, state)


@needs_module("zmq")
@pytest.mark.parametrize("kind", [by_size, by_aspect])
def test_a_server_refuses_them(kind):
    with pytest.raises(sk.InvalidError, match="cannot serve b.*: a client asks for batches of one"):
        sk.Server(kind(9, 1, 40), "tcp://127.0.0.1:*")
