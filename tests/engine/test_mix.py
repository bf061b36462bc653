"""mix keeps its proportions, gives each sample once a pass, and resumes: on random cases."""

import json
import pickle
import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from support.package import needs, sk
from support.tables import write_csv


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = write_csv(tmp_path_factory.mktemp("mix") / "rows.csv", [{"n": n} for n in range(40)])
    return lambda size: sk.read_manifest(path, header=True).subset(stop=size)


def draws(steps, count, *, state=None, batch_size=5, world_size=1, **options):
    """At least `count` pairs of part and row from all ranks, by position, and the state after."""
    loaders = [
        sk.Loader(steps, batch_size, rank=rank, world_size=world_size, threads=1, **options)
        for rank in range(world_size)
    ]
    for loader in loaders if state else []:
        loader.load_state_dict(state)
    found = []
    while len(found) < count:
        for batches in zip(*loaders):
            for row in range(batch_size):
                found += [
                    (int(b["part"][row]), int(b["n"][row]))
                    for b in batches
                    if row < len(b["valid"]) and b["valid"][row]
                ]
            if len(found) >= count:
                break
    states = [loader.state_dict() for loader in loaders]
    assert all(each == states[0] for each in states)
    return found, states[0]


def assert_whole_passes(found, sizes):
    for part, size in enumerate(sizes):
        own = [row for each, row in found if each == part]
        for start in range(0, len(own), size):
            one_pass = own[start : start + size]
            assert len(set(one_pass)) == len(one_pass) and max(one_pass) < size


def random_case(seed):
    draw = random.Random(seed)
    sizes = [draw.randint(1, 40) for _ in range(draw.randint(1, 6))]
    return draw, sizes, draw.randint(1, 90), {"shuffle": seed % 4 > 0, "seed": seed}


def random_weights(draw, sizes):
    weights = [draw.choice([0, 1, 3, draw.random()]) for _ in sizes]
    return weights if any(weights) else [1] * len(sizes)


def random_layout(draw):
    return {
        "batch_size": draw.randint(1, 9),
        "world_size": draw.randint(1, 3),
        "last": draw.choice(["partial", "pad"]),
    }


@pytest.mark.parametrize("seed", range(12))
def test_shares_are_exact_and_a_resumed_run_is_the_unbroken_one(table, seed):
    draw, sizes, samples, options = random_case(seed)
    weights = random_weights(draw, sizes)
    steps = sk.mix([table(size) for size in sizes], weights, samples=samples)
    whole, _ = draws(steps, 300, batch_size=32, **options)
    assert_whole_passes(whole, sizes)
    counts = np.cumsum([np.arange(len(sizes)) == part for part, _ in whole], axis=0)
    due = np.outer(np.arange(1, len(whole) + 1), weights) / sum(weights)
    assert np.abs(counts - due).max() <= np.ceil(np.log2(len(sizes)))
    pieces, state = [], None
    for _ in range(3):
        found, state = draws(
            steps, draw.randint(1, 70), state=state, **random_layout(draw), **options
        )
        pieces += found
    assert pieces == whole[: len(pieces)]


@pytest.mark.parametrize("seed", range(12, 24))
def test_each_part_goes_on_where_it_was_under_other_weights(table, seed):
    draw, sizes, samples, options = random_case(seed)
    parts = [table(size) for size in sizes]
    pieces, state = [], None
    for _ in range(4):
        weights = random_weights(draw, sizes)
        steps = sk.mix(parts, weights, samples=samples)
        found, state = draws(
            steps, draw.randint(1, 70), state=state, **random_layout(draw), **options
        )
        counts = Counter(part for part, _ in found)
        for part, weight in enumerate(weights):
            assert abs(counts[part] - len(found) * weight / sum(weights)) < (4 if weight else 1)
        pieces += found
    assert_whole_passes(pieces, sizes)
    for part in {part for part, _ in pieces}:
        own = [each for each in pieces if each[0] == part]
        alone = sk.mix(parts, [int(each == part) for each in range(len(sizes))])
        assert own == draws(alone, len(own), batch_size=64, **options)[0][: len(own)]


def test_every_epoch_has_its_shares_to_the_sample(table):
    loader = sk.Loader(sk.mix([table(7)] * 3, [0.7, 0.2, 0.1], samples=1000), 1000, shuffle=True)
    for epoch in (0, 1, 12345, 2**32 - 1):
        loader.set_epoch(epoch)
        assert np.bincount(next(iter(loader))["part"]).tolist() == [700, 200, 100]


def test_passes_have_orders_of_their_own_only_under_shuffle(table):
    steps = sk.mix([table(40)], [1])
    assert [row for _, row in draws(steps, 80)[0]] == [*range(40)] * 2
    shuffled = draws(steps, 80, shuffle=True)[0]
    assert shuffled[:40] != shuffled[40:] != draws(steps, 80, shuffle=True, seed=1)[0][40:]


def test_every_rank_sees_every_part(table):
    steps = sk.mix([table(9), table(9)], [1, 1], samples=400)
    assert 70 < next(iter(sk.Loader(steps, 200, rank=1, world_size=2)))["part"].sum() < 130


def test_batches_made_ahead_are_not_used_after_a_state_of_other_weights(table):
    parts = [table(40), table(40)]
    _, state = draws(sk.mix(parts, [9, 1]), 10)
    loader = sk.Loader(sk.mix(parts, [1, 1]), 5)
    list(islice(loader, 2))
    loader.load_state_dict(state)
    batch = next(iter(loader))
    assert [batch["n"][batch["part"] == part][0] for part in (0, 1)] == [9, 1]


def test_a_state_that_was_moved_to_another_place_repeats_nothing(table):
    parts = [table(40), table(40)]
    steps = sk.mix(parts, [3, 1])
    whole, _ = draws(steps, 100, shuffle=True)
    moved = draws(steps, 5, shuffle=True)[1] | {"epoch": 1, "position": 10}
    assert draws(steps, 10, state=moved)[0] == whole[90:]
    with pytest.raises(sk.InvalidError, match="counted at another place"):
        sk.Loader(sk.mix(parts, [1, 1]), 1).load_state_dict(moved)


@needs("torch")
def test_a_data_loader_that_opens_again_keeps_its_parts_places(table):
    from stoker.torch import DataLoader

    parts = [table(40), table(40)]
    _, state = draws(sk.mix(parts, [1, 0], samples=10), 10)
    loader = DataLoader(sk.mix(parts, [0, 1], samples=10), batch_size=10)
    loader.load_state_dict(state)
    loader.set_epoch(1)
    (batch,) = pickle.loads(pickle.dumps(loader))
    assert batch["n"].tolist() == [*range(10)]


def test_the_largest_state_is_under_1_kb(table):
    loader = sk.Loader(sk.mix([table(2)] * 32, [1] * 32, samples=10**12), 1, seed=2**64 - 1)
    loader.set_epoch(2**32 - 1)
    loader.load_state_dict(loader.state_dict() | {"position": 10**12})
    assert len(json.dumps(loader.state_dict())) < 1000


def test_a_state_of_other_parts_or_with_damage_is_refused(table):
    _, state = draws(sk.mix([table(5), table(6)], [1, 1]), 5)
    for other in (sk.mix([table(6), table(5)], [1, 1]), sk.concat([table(5), table(6)])):
        with pytest.raises(sk.Error, match="other data"):
            sk.Loader(other, 1).load_state_dict(state)
    loader = sk.Loader(sk.mix([table(5), table(6)], [1, 1]), 1)
    for damage in ("", "1", "1 x", "1 -2", "1 " + "f" * 11, "1 " * 40, 7):
        with pytest.raises(sk.Error, match="cannot load the state"):
            loader.load_state_dict(state | {"mix": state["mix"] | {"draws": damage}})
    for damage in ([0], [-1, 0], [0, 12], [0, "1"], None):
        with pytest.raises(sk.Error, match="its mix is damaged"):
            loader.load_state_dict(state | {"mix": state["mix"] | {"at": damage}})


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda part: sk.mix([part] * 33, [1] * 33), "the limit is 32"),
        (lambda part: sk.mix([part] * 2, [1]), "1 weights for 2 pipelines"),
        (lambda part: sk.mix([part] * 2, [0, 0]), "every weight is 0"),
        (lambda part: sk.mix([part] * 2, [1, -1]), "weights"),
        (lambda part: sk.mix([part], [1], part_field="n"), 'a field "n" of its own'),
        (lambda part: sk.mix([part], [1]).subset(stop=2), "cannot follow mix"),
        (lambda part: sk.mix([part], [1]).batch_by_size(9, field="n"), "cannot follow mix"),
        (
            lambda part: sk.mix([part.batch_by_size(9, field="n")], [1]),
            "cannot be inside another step",
        ),
        (lambda part: sk.concat([sk.mix([part], [1])]), "cannot stand inside concat"),
    ],
)
def test_what_would_break_the_promises_is_refused(table, steps, message):
    with pytest.raises(sk.Error, match=message):
        sk.Loader(steps(table(5)), 1)
