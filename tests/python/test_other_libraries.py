"""Data sets, arrays and transforms that were written for other loaders."""

import functools
import os
import random
import types

import numpy as np
import pytest
from PIL import Image
from support.package import assert_all_equal, numbers, rows, sk

PHOTO = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
PHOTOS = sk.read_arrays(image=PHOTO[None])


def test_apply_draws_anew_and_follows_pythons_seed():
    steps = sk.Pipeline().random_field("draw", uniform=(0, 1), dtype="float64")

    def draws(**place):
        return [float(steps.apply(x=0, **place)["draw"]) for _ in range(20)]

    random.seed(5)
    first = draws()
    random.seed(5)
    assert draws() == first and len(set(first)) == 20
    in_loader = rows(numbers(3).then(steps), "draw")
    assert set(draws(position=2)) == {in_loader[2]}
    assert set(draws(seed=0)) == {in_loader[0]}


class Lessons:
    def __init__(self):
        self.told = []

    def set_epoch(self, epoch):
        self.told.append(epoch)

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return self.told[-1]


class Wrapper:
    def __init__(self, dataset):
        self.datasets = [dataset]

    def __len__(self):
        return len(self.datasets[0])

    def __getitem__(self, index):
        return self.datasets[0][index]


@pytest.mark.parametrize("wrap", [lambda lessons: lessons, Wrapper])
@pytest.mark.parametrize("thread_safe", [False, True])
def test_a_data_set_is_told_each_epoch_once(wrap, thread_safe):
    lessons = Lessons()
    loader = sk.Loader(sk.read_python(wrap(lessons), thread_safe=thread_safe), 2, threads=3)
    assert [rows(loader, "data") for _ in range(2)] == [[0] * 6, [1] * 6]
    loader.set_epoch(7)
    assert rows(loader, "data") == [7] * 6
    assert loader.batch(4, 1)["data"].tolist() == [4, 4]
    assert lessons.told == [0, 1, 7, 4]


def test_a_stream_is_told_the_epoch_before_it_starts():
    class Shuffled:
        def set_epoch(self, epoch):
            self.start = 10 * epoch

        def __iter__(self):
            return iter([self.start, self.start + 1])

    loader = sk.Loader(sk.read_python(Shuffled()), 2)
    assert [rows(loader, "data") for _ in range(3)] == [[0, 1], [10, 11], [20, 21]]


def test_an_epoch_that_changes_the_length_stops_the_loader():
    class Growing(Lessons):
        def __len__(self):
            return 6 + self.told[-1]

    loader = sk.Loader(sk.read_python(Growing()), 2, on_error="skip")
    loader.set_epoch(2)
    with pytest.raises(sk.FatalError, match="length from 6 to 8"):
        next(iter(loader))


def by_environment():
    yield from range(int(os.environ.get("RANK", "0")), 8, int(os.environ.get("WORLD_SIZE", "2")))


def by_arguments(rank, world_size):
    yield from range(rank, 8, world_size)


class BySampler:
    def __init__(self):
        self.sampler = types.SimpleNamespace(rank=0, num_replicas=2)

    def __iter__(self):
        return iter(range(self.sampler.rank, 8, self.sampler.num_replicas))


@pytest.mark.parametrize(
    "make",
    [
        lambda: by_environment,
        lambda: by_arguments(0, 2),
        lambda: functools.partial(by_arguments, 0, 2),
        BySampler,
    ],
)
def test_a_stream_with_its_own_share_is_not_shared_again(make):
    with pytest.raises(sk.InvalidError, match="world_size=1.*same_on_all_ranks"):
        sk.Loader(sk.read_python(make()), rank=0, world_size=2)
    assert rows(sk.read_python(make()), "data", world_size=1) == [0, 2, 4, 6]
    whole = sk.read_python(make(), same_on_all_ranks=True)
    assert rows(whole, "data", rank=1, world_size=2) == [2, 6]


@pytest.mark.parametrize("prefetch", [1, 8])
def test_a_cache_never_serves_what_a_function_would_now_give_otherwise(prefetch):
    changed = {}
    steps = numbers(400).map(lambda number: number + changed.get(int(number), 0)).cache()
    with pytest.warns(sk.StokerWarning, match="set pure to true"):
        loader = sk.Loader(steps, 4, threads=2, prefetch=prefetch)
    assert rows(loader, "number") == list(range(400))
    changed[399] = 1
    assert rows(loader, "number") == [*range(399), 400]


def test_a_cache_saves_every_call_of_a_pure_function():
    calls = []
    loader = sk.Loader(numbers(40).map(lambda n: calls.append(n) or -n).cache(pure=True), 4)
    rows(loader, "number")
    calls.clear()
    assert rows(loader, "number") == [-number for number in range(40)]
    assert not calls


class OnDisk:
    """Like a data set of h5py: 400 MB, in which every value is its row's number."""

    shape, dtype = (100_000, 2000), np.dtype(">u2")

    def __init__(self):
        self.read = []

    def __getitem__(self, index):
        self.read.append(index)
        return np.full(2000, index % 2**16, self.dtype)

    def __array__(self, dtype=None, copy=None):
        raise AssertionError("the whole array was asked for")


def test_a_large_lazy_array_is_read_a_row_at_a_time():
    signals = OnDisk()
    loader = sk.Loader(sk.read_arrays(signal=signals, label=np.arange(100_000)), 3, shuffle=True)
    batch = loader.batch(0, 5)
    assert batch["signal"].shape == (3, 2000) and batch["signal"].dtype == np.uint16
    assert batch["signal"][:, -1].tolist() == (batch["label"] % 2**16).tolist()
    assert len(signals.read) < 50


def test_rows_left_on_disk_give_the_state_of_the_same_rows_in_memory(tmp_path):
    swapped = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", ">u2", (600, 2**16))
    native = np.lib.format.open_memmap(tmp_path / "b.npy", "w+", "<u2", (600, 2**16))
    swapped[:, 0] = native[:, 0] = np.arange(600)
    loaders = [sk.Loader(sk.read_arrays(x=array), 2) for array in (swapped, native)]
    assert loaders[0].state_dict() == loaders[1].state_dict()
    swapped[3, 0] = 999
    assert loaders[0].batch(0, 1)["x"][:, 0].tolist() == [2, 999]
    ragged = sk.Loader(sk.read_arrays(x=list(swapped)), 2)
    swapped[2, 0] = 888
    assert [row[0] for row in ragged.batch(0, 1)["x"]] == [888, 999]


@pytest.fixture
def v2():
    return pytest.importorskip("torchvision.transforms.v2")


def test_a_transform_of_torchvision_acts_on_the_picture_and_keeps_its_layout(v2):
    mirror = v2.Compose([v2.RandomHorizontalFlip(p=1), v2.RandomInvert(p=1)])
    assert_all_equal(rows(PHOTOS.map(mirror), "image"), [255 - PHOTO[:, ::-1]])
    planar = PHOTOS.cast(layout="CHW").map(mirror)
    assert_all_equal(rows(planar, "image"), [255 - PHOTO[:, ::-1].transpose(2, 0, 1)])
    grey = sk.read_arrays(image=PHOTO[None, ..., 0]).map(mirror)
    assert_all_equal(rows(grey, "image"), [255 - PHOTO[:, ::-1, 0]])


def test_a_transform_that_was_written_for_pillow_gives_what_it_gives_there():
    transforms = pytest.importorskip("torchvision.transforms")
    steps = transforms.Compose([transforms.Resize((4, 5)), transforms.ToTensor()])
    assert_all_equal(rows(PHOTOS.map(steps), "image"), [steps(Image.fromarray(PHOTO)).numpy()])


def test_a_transform_that_takes_arrays_gets_them(v2):
    steps = v2.Compose([v2.ToImage(), v2.RandomInvert(p=1)])
    assert_all_equal(rows(PHOTOS.map(steps), "image"), [255 - PHOTO.transpose(2, 0, 1)])


def test_a_function_that_gives_an_array_to_a_transform_is_refused(v2):
    steps = v2.Compose([v2.RandomInvert(p=0.1), v2.ToImage()])
    with pytest.raises(sk.InvalidError, match="RandomInvert does nothing to a NumPy array"):
        sk.Loader(PHOTOS.map(lambda image: steps(image)[:1]))


def test_a_transform_may_not_move_a_picture_without_its_mask(v2):
    masked = sk.read_arrays(image=PHOTO[None], mask=PHOTO[None, ..., 0])
    with pytest.raises(sk.InvalidError, match='without "mask"'):
        masked.map(v2.RandomHorizontalFlip())
    assert_all_equal(rows(masked.map(v2.RandomInvert(p=1)), "image"), [255 - PHOTO])


@pytest.mark.parametrize("prefetch", [1, 8])
def test_leaving_an_epoch_early_loses_nothing_of_an_iterator(prefetch):
    def refilled():
        buffer = np.zeros(1, np.int64)
        for buffer[0] in range(100):
            yield {"number": buffer}

    pipeline = sk.read_python(refilled(), shape=1)
    loader = sk.Loader(pipeline, 4, prefetch=prefetch)
    found = [next(iter(loader))["number"] for _ in range(3)]
    loader.close()
    second = sk.Loader(pipeline, 3, prefetch=prefetch)
    found += [batch["number"] for batch in second]
    assert np.concatenate(found).ravel().tolist() == list(range(100))


def test_a_rare_transform_that_would_ignore_arrays_is_refused():
    v2 = pytest.importorskip("torchvision.transforms.v2")
    rare = v2.RandomApply([v2.RandomInvert(1)], p=0)
    with pytest.raises(sk.InvalidError, match="RandomInvert does nothing"):
        sk.Loader(PHOTOS.map(lambda image: rare(image.copy())))
