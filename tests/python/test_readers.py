"""Users' own data: arrays, data sets and streams."""

import collections
import gc
import itertools
import queue
import threading

import numpy as np
import pytest
from PIL import Image
from support.package import assert_all_equal, rows, sk, write_photos

INTEGERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]


class Items:
    def __init__(self, count, make):
        self.count, self.make = count, make

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.make(index)


@pytest.mark.parametrize("dtype", [*DTYPES, ">i4"])
def test_arrays_keep_their_values_at_any_strides(dtype):
    data = np.arange(5 * 6 * 4).astype(dtype).reshape(4, 6, 5).T[::-1, ::2]
    (batch,) = sk.Loader(sk.read_arrays(x=data, same=np.broadcast_to(data[0], data.shape)), 5)
    np.testing.assert_array_equal(batch["x"], data)
    np.testing.assert_array_equal(batch["same"], [data[0]] * 5)
    assert batch["x"].dtype.name == data.dtype.name


def test_arrays_are_borrowed_and_kept_alive(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(12).reshape(4, 3))
    changing = np.zeros(4)
    loader = sk.Loader(sk.read_arrays(x=np.load(tmp_path / "x.npy", mmap_mode="r"), y=changing), 4)
    changing += 1
    gc.collect()
    (batch,) = loader
    assert batch["x"].ravel().tolist() == list(range(12))
    assert batch["y"].tolist() == [1] * 4


def test_lists_of_arrays_text_and_bytes_are_ragged(tmp_path):
    pictures = write_photos(tmp_path, 2)
    files = [path.read_bytes() for path in sorted(tmp_path.glob("*/*"))]
    boxes = [np.ones((2, 4))[:, ::-1], np.zeros((0, 4))]
    pipeline = sk.read_arrays(data=files, boxes=boxes, name=np.array(["один", ""]), label=[5, 6])
    (batch,) = sk.Loader(pipeline.decode_image(), 2)
    assert_all_equal(batch["image"], pictures)
    assert_all_equal(batch["boxes"], boxes)
    assert (batch["name"], batch["label"].tolist()) == (["один", ""], [5, 6])


def test_a_layout_is_guessed_or_given():
    data = np.arange(2 * 3 * 5 * 4, dtype=np.uint8).reshape(2, 3, 5, 4)
    assert_all_equal(rows(sk.read_arrays(image=data).flip(), "image"), data[:, :, ::-1])
    assert_all_equal(
        rows(sk.read_arrays(image=data, layout="CHW").flip(), "image"), data[..., ::-1]
    )
    assert_all_equal(rows(sk.read_arrays(image=data[0]).flip(), "image"), data[0, ..., ::-1])


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({}, "at least one"),
        ({"x": np.zeros(3), "y": np.zeros(4)}, "x has 3, y has 4"),
        ({"x": 3}, "a row for each sample"),
        ({"x": np.zeros(3, complex)}, "complex128"),
        ({"x": [np.zeros(2), np.zeros((2, 2))]}, "rank 2"),
        ({"index": np.zeros(3)}, "loader's own"),
        ({"x": np.zeros((3, 2)), "layout": "HWC"}, "layout"),
    ],
)
def test_wrong_arrays_are_refused_at_once(arrays, words):
    with pytest.raises(sk.InvalidError, match=words):
        sk.read_arrays(**arrays)


def test_a_data_set_of_pillow_pictures_and_labels_needs_no_options(tmp_path):
    pictures = write_photos(tmp_path)
    pipeline = sk.read_python(Items(10, lambda index: (Image.fromarray(pictures[index]), index)))
    (batch,) = sk.Loader(pipeline.crop(0, 0, 8, 8), 10, shuffle=True)
    np.testing.assert_array_equal(batch["image"], [pictures[n][:8, :8] for n in batch["label"]])
    assert batch["label"].tolist() == batch["index"].tolist() != list(range(10))


def test_items_may_be_dicts_named_tuples_or_named_by_fields():
    point = collections.namedtuple("point", "x y")
    for item, options in [
        ({"x": [1, 2], "y": 0.5, "ignored": None}, {"fields": ["x", "y"]}),
        (point(np.array([1, 2]), 0.5), {}),
        (([1, 2], 0.5), {"fields": ("x", "y")}),
    ]:
        (batch,) = sk.Loader(sk.read_python([item] * 2, shape=(2,), **options), 2)
        assert (batch["x"].tolist(), batch["y"].tolist()) == ([[1, 2]] * 2, [0.5] * 2)


def test_pythons_numbers_take_the_fields_dtype_only_if_they_fit():
    loader = sk.Loader(sk.read_python([np.uint8(1), 2, 300, 2.5, 4.0]), 5, on_error="skip")
    assert rows(loader, "data") == [1, 2, 4]
    assert [error.index for error in loader.errors] == [2, 3]


@pytest.mark.parametrize("length", [5, 6])
def test_bad_samples_at_a_streams_end_are_counted_and_come_with_the_next_batch(length):
    class Stream:
        def __iter__(self):
            return iter(range(length))

    loader = sk.Loader(sk.read_python(Stream()).map(lambda n: 1 // int(n < 4)), 2, on_error="skip")
    assert len(list(loader)) == 2
    assert loader.profile()["bad_samples"] == length - 4
    next(iter(loader))
    assert [error.index for error in loader.errors] == list(range(4, length))
    assert loader.profile()["bad_samples"] == length - 4


@pytest.mark.parametrize("bad", [0, 3])
def test_an_item_that_raises_costs_one_sample(bad):
    loader = sk.Loader(sk.read_python(Items(5, lambda n: n + 0 // (n - bad))), 5, on_error="skip")
    assert rows(loader, "data") == [index for index in range(5) if index != bad]
    (error,) = loader.errors
    assert f"sample {bad}: the data set raised ZeroDivisionError" in str(error)
    assert isinstance(error.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("dataset", "words"),
    [([], "no samples"), ([(1, 2, 3)], "fields="), ([None], "None"), (iter(()), "no samples")],
)
def test_a_data_set_with_nothing_to_read_is_refused_on_opening(dataset, words):
    with pytest.raises(sk.Error, match=words):
        sk.Loader(sk.read_python(dataset))


@pytest.mark.parametrize("dataset", ["photos", 3, None])
def test_what_is_no_data_set_is_refused_at_once(dataset):
    with pytest.raises(sk.InvalidError, match="data set or an iterable"):
        sk.read_python(dataset)


def test_one_thread_at_a_time_is_in_a_data_set_with_a_shared_file(tmp_path):
    (tmp_path / "records").write_bytes(bytes(range(256)) * 8)
    with open(tmp_path / "records", "rb", buffering=0) as file:
        dataset = Items(2048, lambda index: (file.seek(index), file.read(1)[0])[1])
        assert rows(sk.read_python(dataset), "data", threads=4) == list(range(256)) * 8


def test_several_threads_are_in_a_thread_safe_data_set():
    both = threading.Barrier(2, timeout=60)
    dataset = Items(3, lambda index: index and both.wait())
    # One worker may claim several quick rows of a batch, but never rows of different batches.
    loader = sk.Loader(sk.read_python(dataset, thread_safe=True), 1, threads=3)
    assert sorted(rows(loader, "data")) == [0, 0, 1]


class Restartable:
    def __iter__(self):
        return iter(range(7))


@pytest.mark.parametrize("source", [Restartable(), lambda: (number for number in range(7))])
def test_a_stream_starts_again_each_epoch(source):
    loader = sk.Loader(sk.read_python(source), 3, threads=3)
    next(iter(loader))
    for _ in range(2):
        assert [batch["data"].tolist() for batch in loader] == [[0, 1, 2], [3, 4, 5], [6]]
    with pytest.raises(TypeError, match="no length"):
        len(loader)


def test_openings_take_nothing_from_a_one_shot_iterator():
    pipeline = sk.read_python(iter(range(20))).map(np.negative).map(lambda n: 0 // int(n) + n)
    sk.Loader(pipeline)
    assert rows(pipeline, "data", on_error="skip") == [-number for number in range(1, 20)]


def test_opening_takes_nothing_from_an_iterable_that_drains_a_queue():
    waiting = queue.SimpleQueue()
    for item in [*range(9), None]:
        waiting.put(item)
    pipeline = sk.read_python(lambda: iter(waiting.get, None)).map(np.negative)
    assert rows(pipeline, "data") == [-number for number in range(9)]


def test_an_endless_stream_resumes_by_skipping():
    loader, resumed = (sk.Loader(sk.read_python(itertools.count), 3) for _ in range(2))
    list(itertools.islice(loader, 2))
    resumed.load_state_dict(loader.state_dict())
    assert next(iter(resumed))["data"].tolist() == [6, 7, 8]


def test_ranks_share_one_stream():
    pipeline = sk.read_python(Restartable())
    batches = [list(sk.Loader(pipeline, 2, rank=rank, world_size=2)) for rank in range(2)]
    assert len(batches[0]) == len(batches[1]) == 2
    seen = [n for batch in batches[0] + batches[1] for n in batch["data"][batch["valid"]]]
    assert sorted(seen) == list(range(7))


def test_a_streams_exception_reaches_the_caller():
    def dropped():
        yield from range(3)
        raise ConnectionResetError

    with pytest.raises(sk.SampleError, match="sample 3") as caught:
        list(sk.Loader(sk.read_python(dropped()), 2))
    assert isinstance(caught.value.__cause__, ConnectionResetError)


def test_a_stream_cannot_be_shuffled():
    with pytest.raises(sk.InvalidError, match="shuffle"):
        sk.Loader(sk.read_python(Restartable()), shuffle=True)
