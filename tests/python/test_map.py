"""Users' functions as steps. What holds with and without Numba is tested both ways."""

import ctypes
import functools
import pickle
import threading
import time
import traceback
import weakref

import numpy as np
import pytest
from support.package import (
    assert_all_equal,
    needs,
    numbers,
    rows,
    sk,
    with_and_without_numba,
    write_photos,
)

GRID = np.arange(6 * 4 * 5, dtype=np.float32).reshape(6, 4, 5)


@pytest.fixture
def photos(tmp_path):
    return sk.read_folder(tmp_path).decode_image(), write_photos(tmp_path)


def trim(image, margin=1):
    return image[margin:-margin, ::-1]


@with_and_without_numba
def test_results_of_any_shape_are_ragged_until_a_step_fixes_one(photos, jit):
    decoded, pictures = photos
    pipeline = decoded.map(trim, jit=jit, margin=3)
    assert isinstance(next(iter(sk.Loader(pipeline, 1)))["image"], list)
    assert_all_equal(rows(pipeline, "image"), [picture[3:-3, ::-1] for picture in pictures])
    assert next(iter(sk.Loader(pipeline.resize(size=8), 4)))["image"].shape == (4, 8, 8, 3)


@with_and_without_numba
def test_several_inputs_outputs_and_keywords(jit):
    def summarise(x, label, weights, scale, offset=0.5):
        return x[0] * scale[label % 2] + weights, x.sum() + offset, label > 2

    pipeline = sk.read_arrays(x=GRID, label=np.arange(6)).map(
        functools.partial(summarise, scale=[1.0, -1.0]),
        jit=jit,
        input=["x", "label"],
        output=["top", "total", "late"],
        shape={"top": [5]},
        dtype={"top": "float32", "total": np.float64},
        weights=np.arange(5.0),
    )
    (batch,) = sk.Loader(pipeline, 6)
    signs = np.array([1, -1] * 3)[:, None]
    np.testing.assert_array_equal(batch["top"], GRID[:, 0] * signs + np.arange(5))
    np.testing.assert_array_equal(batch["total"], GRID.sum(axis=(1, 2)) + 0.5)
    np.testing.assert_array_equal(batch["x"], GRID)
    assert batch["late"].tolist() == [False] * 3 + [True] * 3
    assert [batch[name].dtype for name in ("top", "total", "late")] == ["float32", "float64", bool]


def assign(x):
    x[0] = 0
    return x


def add_in_place(x):
    x += x
    return x


def fill_in_place(x):
    x[1].fill(0)
    return x


def ufunc_in_place(x):
    return np.negative(x, x)


@with_and_without_numba
@pytest.mark.parametrize("change", [assign, add_in_place, fill_in_place, ufunc_in_place])
def test_writing_to_an_input_changes_no_other_field(jit, change):
    pipeline = sk.read_arrays(x=GRID).map(change, jit=jit, output="y", shape="same")
    (batch,) = sk.Loader(pipeline, 6)
    np.testing.assert_array_equal(batch["x"], GRID)
    np.testing.assert_array_equal(batch["y"], [change(row) for row in GRID.copy()])


@with_and_without_numba
def test_a_shape_function_has_the_outputs_allocated(photos, jit):
    def shapes(image, step):
        return (image.shape[0] // step, image.shape[1]), 2

    def thin(image, red, size, step):
        for row in range(red.shape[0]):
            red[row] = image[row * step, :, 0]
        size[0], size[1] = image.shape[:2]

    decoded, pictures = photos
    pipeline = decoded.map(
        thin, jit=jit, output=["red", "size"], shape=shapes, dtype={"size": "int32"}, step=2
    )
    (batch,) = sk.Loader(pipeline, 10)
    assert_all_equal(batch["red"], [each[: len(each) // 2 * 2 : 2, :, 0] for each in pictures])
    assert_all_equal(batch["size"], [each.shape[:2] for each in pictures])
    assert (batch["red"][0].dtype, batch["size"][0].dtype) == ("uint8", "int32")


@with_and_without_numba
@pytest.mark.parametrize("batch", [False, True])
def test_a_function_that_names_out_fills_it(jit, batch):
    def halve(x, out):
        for at in range(x.size):
            out.flat[at] = x.flat[at] / 2

    pipeline = sk.read_arrays(x=GRID).map(halve, jit=jit, shape=(4, 5), batch=batch)
    np.testing.assert_array_equal(next(iter(sk.Loader(pipeline, 6)))["x"], GRID / 2)


@with_and_without_numba
def test_a_per_batch_function_sees_all_rows(jit):
    def mix(x, label):
        return x + x[::-1], label - label.min()

    pipeline = sk.read_arrays(x=GRID, label=np.arange(6))
    first, second = sk.Loader(pipeline.map(mix, jit=jit, input=["x", "label"], batch=True), 4)
    np.testing.assert_array_equal(first["x"], GRID[:4] + GRID[3::-1])
    np.testing.assert_array_equal(second["x"], GRID[4:] + GRID[:3:-1])
    assert (first["label"].tolist(), second["label"].tolist()) == ([0, 1, 2, 3], [0, 1])


def test_a_per_batch_function_can_pad_ragged_rows():
    def pad(words):
        longest = max(map(len, words))
        return np.array([np.pad(row, (0, longest - len(row))) for row in words])

    pipeline = sk.read_arrays(words=[[1], [2, 3], [4, 5, 6], [7]]).map(pad, batch=True)
    padded = [batch["words"].tolist() for batch in sk.Loader(pipeline, 2)]
    assert padded == [[[1, 0], [2, 3]], [[4, 5, 6], [7, 0, 0]]]


def draw(number, rng):
    whole = [rng.integers(-2, 3), rng.integers(4)]
    shifted = [rng.uniform(5, 7), rng.normal(10, 0.5)]
    return np.array([rng.random(), whole[0], whole[1], rng.normal(), shifted[0], shifted[1]])


def draws_of(**options):
    return np.array(rows(numbers(4000).map(draw, shape=6), "number", **options))


def test_draws_have_their_distributions():
    uniform, between, below, normal, wide, narrow = draws_of().T
    assert 0 <= uniform.min() < 0.01 < 0.99 < uniform.max() < 1
    assert 5 <= wide.min() < 5.02 < 6.98 < wide.max() < 7
    assert (set(between), set(below)) == ({-2, -1, 0, 1, 2}, {0, 1, 2, 3})
    assert [normal.mean(), normal.std()] == pytest.approx([0, 1], abs=0.06)
    assert [narrow.mean(), narrow.std()] == pytest.approx([10, 0.5], abs=0.03)


def test_draws_follow_the_seed_and_not_the_threads():
    np.testing.assert_array_equal(draws_of(threads=1), draws_of(threads=4))
    assert not np.any(draws_of(seed=1)[:, 0] == draws_of(seed=2)[:, 0])


@needs("numba")
def test_numba_draws_the_same_numbers():
    found = rows(numbers(4000).map(draw, jit="numba", shape=6), "number")
    np.testing.assert_array_equal(found, draws_of())


def test_a_random_function_cannot_be_cached():
    with pytest.raises(sk.InvalidError, match="cache"):
        sk.Loader(numbers(3).map(draw).cache())


def test_p_leaves_some_samples_alone():
    pipeline = numbers(400).map(np.negative, input="number", p=0.25)
    found = np.array(rows(pipeline, "number"))
    np.testing.assert_array_equal(abs(found), np.arange(400))
    assert 60 < (found < 0).sum() < 140


@with_and_without_numba
@pytest.mark.parametrize("bad", [0, 7])
def test_an_exception_costs_one_sample_and_is_the_cause(photos, capfd, jit, bad):
    def picky(image, bad):
        was_marked, image[0, 0, :2] = image[0, 0, 0] == image[0, 0, 1] == 7, 7
        if len(image) == 20 + bad and not was_marked:
            raise KeyError("too tall")
        return image

    loader = sk.Loader(photos[0].map(picky, jit=jit, bad=bad), 10)
    batches = iter(loader)
    with pytest.raises(sk.SampleError, match=f"00{bad}.png: picky raised KeyError") as caught:
        next(batches)
    assert caught.value.index == bad
    assert caught.value.__cause__.args == ("too tall",)
    assert next(batches)["index"].tolist() == [index for index in range(10) if index != bad]
    assert isinstance(loader.errors[0].__cause__, KeyError)
    assert capfd.readouterr().err == ""


def test_a_function_that_always_raises_is_found_on_opening(photos):
    def broken(image):
        return 1 // 0

    with pytest.raises(sk.SampleError, match="000.png: broken raised ZeroDivisionError") as caught:
        sk.Loader(photos[0].map(broken))
    assert "return 1 // 0" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (None, "gave None"),
        ({}, "gave a dict"),
        ("text", "gave text"),
        (np.zeros((4, 5)), "float64 of rank 2 .* float32 of rank 2"),
        (np.zeros(20, np.float32), "of rank 1"),
        (np.zeros((5, 4), np.float32), "declared as 4"),
        (np.zeros((4, 5), complex), "complex128"),
        ((GRID[0], GRID[0]), "2 values"),
    ],
)
def test_a_wrong_result_is_a_bad_sample(wrong, words):
    pipeline = sk.read_arrays(x=GRID).map(lambda x: wrong if x[0, 0] == 40 else x, shape="same")
    with pytest.raises(sk.SampleError, match=f"sample 2: .*{words}"):
        list(sk.Loader(pipeline))


def test_returning_an_array_instead_of_filling_one_is_an_error():
    with pytest.raises(sk.SampleError, match="is to fill"):
        sk.Loader(sk.read_arrays(x=GRID).map(lambda x, out: x + 1))


def test_an_exception_in_a_per_batch_function_stops_the_loader():
    def single(number):
        return number.reshape(1)

    with pytest.raises(sk.Error, match="single raised ValueError") as caught:
        list(sk.Loader(numbers(4).map(single, batch=True), 2, on_error="skip"))
    assert isinstance(caught.value.__cause__, ValueError)


def test_a_long_run_of_exceptions_is_fatal_and_keeps_its_cause():
    pipeline = numbers(50).map(lambda number: [5][number])
    with pytest.raises(sk.FatalError) as caught:
        list(sk.Loader(pipeline, 50, on_error="skip", max_consecutive_errors=10))
    assert isinstance(caught.value.__cause__, IndexError)


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (3, {}, "takes a function"),
        (trim, {"margn": 2}, "margn"),
        (trim, {"input": ["image", "label", "image"]}, "3 inputs"),
        (trim, {"input": "mask"}, 'no field "mask"'),
        (trim, {"jit": "jax"}, "numba"),
        (trim, {"shape": "similar"}, "whole number"),
        (trim, {"dtype": "complex64"}, "complex64"),
        (trim, {"output": "a", "shape": {"b": [1]}}, '"b"'),
    ],
)
def test_a_mistake_is_raised_by_map_itself(function, options, words):
    with pytest.raises(sk.InvalidError, match=words):
        sk.read_folder("photos").decode_image().map(function, **options)


@needs("numba")
def test_a_compile_error_names_the_function_and_line_on_opening():
    def unsupported(number):
        return threading.Lock()

    line = unsupported.__code__.co_firstlineno + 1
    with pytest.raises(sk.InvalidError, match=f"compile unsupported: .*Lock.*line {line}"):
        sk.Loader(numbers(3).map(unsupported, jit="numba"))


@needs("numba")
@pytest.mark.parametrize("function", [lambda x: None, lambda x: [x], lambda x: "text"])
def test_a_compiled_function_must_return_arrays(function):
    with pytest.raises(sk.Error, match="lambda"):
        sk.Loader(numbers(3).map(function, jit="numba"))


@needs("numba")
def test_a_compiled_function_keeps_its_own_options():
    import numba

    @numba.njit(boundscheck=True)
    def look_up(number, table):
        return table[number]

    loader = sk.Loader(numbers(4).map(look_up, jit="numba", table=np.arange(3)), on_error="skip")
    assert [batch["number"][0] for batch in loader if batch["valid"][0]] == [0, 1, 2]
    assert isinstance(loader.errors[0].__cause__, IndexError)


@needs("numba")
def test_a_compiled_function_runs_while_another_thread_holds_the_gil():
    libc = ctypes.PyDLL(None)  # Its calls keep the GIL.
    post, wait = ctypes.CDLL(None).sem_post, ctypes.CDLL(None).sem_wait
    post.argtypes = wait.argtypes = [ctypes.c_size_t]
    semaphores = go, done = [ctypes.create_string_buffer(256) for _ in range(2)]
    for semaphore in semaphores:
        libc.sem_init(semaphore, 0, 0)

    def signal(number, go, done):
        if number == 1:
            wait(go)
        if number == 999:
            post(done)
        return number

    addresses = {"go": ctypes.addressof(go), "done": ctypes.addressof(done)}
    pipeline = numbers(1000).map(signal, jit="numba", **addresses)
    batches = iter(sk.Loader(pipeline, 1, threads=1, prefetch=999))
    next(batches)
    libc.sem_post(go)
    assert libc.sem_timedwait(done, (ctypes.c_int64 * 2)(int(time.time()) + 60, 0)) == 0
    libc.sem_post(go)


@with_and_without_numba
def test_a_pipeline_with_a_function_pickles_after_use(photos, jit):
    pipeline = photos[0].map(trim, jit=jit)
    before = rows(pipeline, "image")
    assert_all_equal(rows(pickle.loads(pickle.dumps(pipeline)), "image"), before)


def test_text_goes_in_and_out():
    pipeline = sk.read_arrays(caption=["Straße", "", "猫"]).map(str.upper)
    assert rows(pipeline, "caption") == ["STRASSE", "", "猫"]


def test_a_transposed_picture_is_still_a_picture(photos):
    decoded, pictures = photos
    pipeline = decoded.map(lambda image: image.transpose(2, 0, 1)).flip()
    assert_all_equal(
        rows(pipeline, "image"), [each.transpose(2, 0, 1)[..., ::-1] for each in pictures]
    )


def test_a_function_may_keep_its_input_but_not_its_rng():
    kept = []

    def keep(x, rng):
        kept.append((x, rng))
        return x

    with sk.Loader(sk.read_arrays(x=GRID).map(keep), threads=1) as loader:
        list(loader)
    np.testing.assert_array_equal([x for x, _ in kept[1:]], GRID)
    with pytest.raises(RuntimeError, match="has returned"):
        kept[-1][1].random()


def test_a_change_between_epochs_reaches_every_sample():
    settings = {"offset": 0}
    loader = sk.Loader(numbers(8).map(lambda number: number + settings["offset"]), 2)
    for settings["offset"] in (10, 20, 30):
        assert rows(loader, "number") == [settings["offset"] + number for number in range(8)]


def test_a_workers_thread_local_values_last_and_are_then_released():
    local, made = threading.local(), []

    class Handle:
        pass

    def use(number):
        if not hasattr(local, "handle"):
            local.handle = Handle()
            made.append(weakref.ref(local.handle))
        return number

    with sk.Loader(numbers(100).map(use), 10, threads=1) as loader:
        list(loader)
    assert len(made) == 2  # While opening, and on the worker.
    assert made[1]() is None


def test_apply_calls_a_function_once_after_the_first_time():
    calls = []
    pipeline = sk.Pipeline().map(lambda image: calls.append(1) or image[1:])
    pipeline.apply(image=GRID[0])
    calls.clear()
    np.testing.assert_array_equal(pipeline.apply(image=GRID[0, :3])["image"], GRID[0, 1:3])
    assert len(calls) == 1
