"""Epochs, ranks, states, errors and batches, as a training script meets them."""

import gc
import json
import pickle
import threading

import numpy as np
import pytest
from support.package import assert_all_equal, numbers, rows, sk, write_photos


def jittered(count):
    return numbers(count).map(lambda number, rng: number + rng.random())


def epochs(loader, count):
    return [[batch["number"].tolist() for batch in loader] for _ in range(count)]


@pytest.fixture
def one_bad(tmp_path):
    write_photos(tmp_path)
    (tmp_path / "cat" / "002.png").write_bytes(b"")
    return sk.read_folder(tmp_path).decode_image().resize(size=4)


@pytest.mark.parametrize(
    ("samples", "ranks", "batch_size", "last", "steps"),
    [(26, 4, 6, "partial", 2), (26, 4, 6, "pad", 2), (5, 2, 2, "partial", 2), (3, 4, 2, "pad", 1)],
)
def test_ranks_share_each_sample_once_in_equal_steps(samples, ranks, batch_size, last, steps):
    seen = []
    for rank in range(ranks):
        loader = sk.Loader(
            numbers(samples), batch_size, shuffle=True, last=last, rank=rank, world_size=ranks
        )
        batches = list(loader)
        assert len(batches) == len(loader) == steps
        assert all(len(batch["valid"]) for batch in batches)
        seen += [number for batch in batches for number in batch["number"][batch["valid"]]]
    assert sorted(seen) == list(range(samples))


def test_each_iteration_is_the_next_epoch_even_after_a_break():
    loader = sk.Loader(jittered(10), 4, shuffle=True)
    for epoch in range(3):
        np.testing.assert_array_equal(
            next(iter(loader))["number"], loader.batch(epoch, 0)["number"]
        )
        assert loader.epoch == epoch


def test_a_bare_iter_uses_no_epoch_and_obeys_a_later_set_epoch():
    first, second, third = epochs(sk.Loader(jittered(10), 4, shuffle=True), 3)
    loader = sk.Loader(jittered(10), 4, shuffle=True)
    iter(loader)
    assert epochs(loader, 1) == [first]
    early = iter(loader)
    loader.sampler.set_epoch(2)
    assert epochs(early, 2) == [third, []]
    assert first != second != third


def test_an_iterator_that_lost_its_place_says_so():
    loader = sk.Loader(numbers(10), 2)
    with pytest.raises(sk.InvalidError, match="newer one"):
        list(zip(loader, loader))


@pytest.mark.parametrize("stops", [(1,), (3,), (1, 1), (2, 1), (3, 2)])
def test_a_resumed_run_gives_the_batches_of_an_unbroken_one(stops):
    def new_loader(threads):
        return sk.Loader(jittered(10), 4, shuffle=True, seed=2**63 + 1, threads=threads)

    def batches(loader):
        while True:
            yield from (batch["number"].tolist() for batch in loader)

    expected, found, loader = sum(epochs(new_loader(1), 3), []), [], new_loader(2)
    for count in stops:
        found += [batch for _, batch in zip(range(count), batches(loader))]
        state = json.dumps(loader.state_dict())
        loader = new_loader(3)
        loader.load_state_dict(json.loads(state))
    found += [batch for _, batch in zip(range(9 - sum(stops)), batches(loader))]
    assert found == expected
    assert len(state) < 1024


def test_set_epoch_keeps_a_restored_position():
    loader, resumed = sk.Loader(numbers(10), 4), sk.Loader(numbers(10), 3)
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    resumed.set_epoch(0)
    assert epochs(resumed, 1) == [[[4, 5, 6], [7, 8, 9]]]


def test_a_state_from_other_arrays_is_refused():
    state = sk.Loader(numbers(50)).state_dict()
    with pytest.raises(sk.InvalidError, match="other data"):
        sk.Loader(sk.read_arrays(number=np.arange(50) + 1)).load_state_dict(state)
    with pytest.raises(sk.InvalidError, match="cannot load the state"):
        sk.Loader(numbers(50)).load_state_dict({"epoch": object()})


def test_a_pickled_loader_keeps_its_options_and_place():
    loader = sk.Loader(numbers(10).map(np.negative), 4, shuffle=True, seed=3, outputs=["number"])
    loader.set_epoch(5)
    before = pickle.loads(pickle.dumps(loader))
    batches = iter(loader)
    first = next(batches)
    during = pickle.loads(pickle.dumps(loader))
    rest = list(batches)
    assert_all_equal(list(before), [first, *rest])
    assert_all_equal(list(during), rest)


def test_after_an_error_the_same_iterator_goes_on(one_bad, tmp_path):
    loader = sk.Loader(one_bad, 4)
    batches = iter(loader)
    with pytest.raises(sk.SampleError, match="decode_image.*002.png.*empty") as caught:
        next(batches)
    assert [batch["index"].tolist() for batch in batches] == [[0, 1, 3], [4, 5, 6, 7], [8, 9]]
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value)), *loader.errors):
        assert (error.index, error.key) == (2, str(tmp_path / "cat" / "002.png"))


@pytest.mark.parametrize(("policy", "count"), [("skip", 9), ("replace", 10)])
def test_a_tolerated_error_is_listed_and_logged(one_bad, caplog, policy, count):
    loader = sk.Loader(one_bad, 4, on_error=policy)
    valid = rows(loader, "valid")
    assert (len(valid), sum(valid)) == (count, 9)
    assert [error.index for error in loader.errors] == [2]
    assert "002.png" in caplog.text


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"batch_size": 2.5},
        {"seed": -1},
        {"threads": 2**32 + 1},
        {"last": "keep"},
        {"on_error": "ignore"},
        {"framework": "theano"},
        {"rank": 1},
        {"world_size": 2},
        {"rank": 2, "world_size": 2},
    ],
)
def test_a_wrong_option_is_refused_at_once(options):
    with pytest.raises(sk.InvalidError, match=next(iter(options))):
        sk.Loader(numbers(3), **options)


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(sk.UnavailableError, match="tpu:9"):
        sk.Loader(numbers(3), device="tpu:9")


def test_a_batch_is_the_callers_and_outlives_its_loader():
    data = np.arange(64 * 1000).reshape(64, 1000)
    with sk.Loader(sk.read_arrays(x=data), 2) as loader:
        kept = [batch["x"] for batch in loader]
        for batch in loader:
            batch["x"][:] = -1
    with pytest.raises(sk.InvalidError, match="closed"):
        next(iter(loader))
    del loader
    gc.collect()
    np.testing.assert_array_equal(np.concatenate(kept), data)
    assert all(not batch.flags.owndata and batch.ctypes.data % 64 == 0 for batch in kept)


def test_outputs_make_tuples_and_the_data_set_is_described(tmp_path):
    pictures = write_photos(tmp_path, 4)
    loader = sk.Loader(sk.read_folder(tmp_path).decode_image(), 4, outputs=("label", "image"))
    ((labels, images),) = loader
    assert_all_equal(images, pictures)
    assert labels.tolist() == [0, 0, 1, 1]
    assert loader.classes == loader.dataset.classes == ["cat", "dog"]
    assert (len(loader.dataset), loader.batch_size) == (4, 4)
    with pytest.raises(sk.InvalidError, match='no field "mask"'):
        sk.Loader(loader.pipeline, outputs=("image", "mask"))


def test_closing_from_another_thread_ends_a_wait():
    entered, release = threading.Event(), threading.Event()

    def stall(number):
        if number == 1:
            entered.set()
            release.wait()
        return number

    loader = sk.Loader(numbers(2).map(stall), 2)
    closer = threading.Thread(target=lambda: (entered.wait(), loader.close()))
    closer.start()
    with pytest.raises(sk.InvalidError, match="closed"):
        next(iter(loader))
    release.set()
    closer.join()


def test_the_profile_is_a_dict_that_prints_as_a_table(one_bad):
    loader = sk.Loader(one_bad, 4, on_error="skip", threads=3)
    list(loader)
    profile = loader.profile()
    assert [profile[name] for name in ("samples", "batches", "bad_samples")] == [9, 3, 1]
    steps = [line.split()[-1] for line in str(profile).splitlines()[-4:]]
    assert steps == ["step", "read_folder", "decode_image", "resize"]
    assert "decode_image" in loader.explain()


def test_a_replay_shows_the_draws_that_made_a_row(tmp_path):
    pictures = write_photos(tmp_path)
    pipeline = sk.read_folder(tmp_path).decode_image().random_crop(8).flip(p=0.5)
    loader = sk.Loader(pipeline, 10, shuffle=True)
    loader.set_epoch(3)
    (batch,) = loader
    for index, image in zip(batch["index"], batch["image"]):
        replay = loader.replay(index)
        _, decoded, cropped, flipped = replay.steps
        top, left = (cropped.parameters["region"][side] for side in ("top", "left"))
        expected = pictures[index][top : top + 8, left : left + 8]
        np.testing.assert_array_equal(decoded.fields["image"], pictures[index])
        np.testing.assert_array_equal(cropped.fields["image"], expected)
        step = -1 if flipped.parameters["ran"] else 1
        np.testing.assert_array_equal(image, expected[:, ::step])
        assert f"top={top}, left={left}" in repr(replay)


def test_a_replay_of_a_bad_sample_stops_at_its_error(one_bad):
    replay = sk.Loader(one_bad).replay(2)
    assert [step.operator for step in replay.steps] == ["read_folder"]
    assert "empty" in str(replay.error)
