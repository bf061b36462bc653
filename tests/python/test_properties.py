"""Order, sharding and resuming, for configurations drawn from fixed seeds."""

import itertools
import json
import random

import numpy as np
import pytest
from support.package import sk

SEEDS = range(60)


def draw_job(chance):
    """A pipeline whose "noise" shows each sample's draws, and the options that fix its order."""
    count = chance.choice([1, 2, 3, chance.randint(4, 40), chance.randint(41, 300)])
    ramp = np.broadcast_to(np.arange(250, dtype=np.uint8), (count, 1, 250))
    pipeline = sk.read_arrays(label=np.arange(count) % 3, noise=ramp, layout={"noise": "HW"})
    pipeline = pipeline.random_crop(size=1, input="noise")
    options = {"shuffle": chance.random() < 0.7, "seed": chance.getrandbits(64)}
    return count, pipeline, options


def open_ranks(chance, pipeline, options, last="partial"):
    world, size = chance.choice([1, 2, 3, 8]), chance.choice([1, 2, 5, 16, 64])
    return [
        sk.Loader(
            pipeline,
            size,
            rank=rank,
            world_size=world,
            last=last,
            threads=chance.randint(1, 3),
            **options,
        )
        for rank in range(world)
    ]


def interleaved(step):
    """The (index, noise) of the valid rows of one step of all ranks, by position."""
    assert len({len(batch["index"]) for batch in step}) == 1
    return [
        (int(batch["index"][row]), int(batch["noise"][row].item()))
        for row in range(len(step[0]["index"]))
        for batch in step
        if batch["valid"][row]
    ]


def one_rank_epoch(pipeline, options, count, epoch):
    with sk.Loader(pipeline, count, world_size=1, **options) as loader:
        return interleaved([loader.batch(epoch, 0)])


@pytest.mark.parametrize("seed", SEEDS)
def test_ranks_share_one_order_in_which_each_sample_comes_once(seed):
    chance = random.Random(seed)
    count, pipeline, options = draw_job(chance)
    epoch, last = chance.choice([0, 1, 2**32 - 1]), chance.choice(["partial", "pad"])
    ranks = open_ranks(chance, pipeline, options, last)
    for loader in ranks:
        loader.set_epoch(epoch)
    batches = [list(loader) for loader in ranks]
    step_rows = len(ranks) * ranks[0].batch_size
    assert {*map(len, batches), *map(len, ranks)} == {-(-count // step_rows)}
    seen = [row for step in zip(*batches) for row in interleaved(step)]
    assert sorted(index for index, _ in seen) == list(range(count))
    assert seen == one_rank_epoch(pipeline, options, count, epoch)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_number_of_resumes_at_other_sizes_gives_the_unbroken_run(seed):
    chance = random.Random(seed)
    count, pipeline, options = draw_job(chance)
    expected = [row for e in range(3) for row in one_rank_epoch(pipeline, options, count, e)]
    seen, saved = [], None
    while len(seen) < 2 * count:
        ranks = open_ranks(chance, pipeline, options)
        for loader in ranks if saved else ():
            loader.load_state_dict(json.loads(saved))
        for step in itertools.islice(zip(*ranks), chance.randint(1, 40)):
            seen += interleaved(step)
        (saved,) = {json.dumps(loader.state_dict()) for loader in ranks}
        assert len(saved) < 1000
        for loader in ranks:
            loader.close()
    assert seen == expected[: len(seen)]
