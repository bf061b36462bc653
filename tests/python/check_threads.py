"""Run by `./dev check-wheel` in a free-threaded Python: threads share Stoker's objects safely."""

import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import stoker as sk

THREADS = 8


def together(work):
    start = threading.Barrier(THREADS)

    def run(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def numbers(count):
    return sk.read_arrays(number=np.arange(count))


def threads_that_share_an_iterator_get_each_sample_once():
    batches = iter(sk.Loader(numbers(20000), 4, shuffle=True))
    shares = together(lambda _: [int(row) for batch in batches for row in batch["number"]])
    assert sorted(sum(shares, [])) == list(range(20000))
    assert sum(map(bool, shares)) > 1


def python_steps_give_the_same_on_any_number_of_workers():
    workers = set()

    def jitter(number, rng):
        workers.add(threading.get_ident())
        return number + rng.uniform()

    pipeline = numbers(4000).map(jitter, input="number")
    one, many = (
        np.concatenate([batch["number"] for batch in sk.Loader(pipeline, 50, threads=threads)])
        for threads in (1, THREADS)
    )
    assert np.array_equal(one, many) and np.array_equal(np.floor(one), np.arange(4000))
    assert len(workers) > 2


def a_loader_can_be_closed_while_threads_use_it():
    def use(loader, number):
        with contextlib.suppress(sk.InvalidError):
            for step in range(40):
                if number < 2 and step == 20:
                    loader.close()
                assert loader.key(step) and loader.epoch == 0
                assert loader.batch(0, step)["number"].tolist() == [step]

    for _ in range(100):
        loader = sk.Loader(numbers(100), threads=2)
        together(lambda number, loader=loader: use(loader, number))


def threads_build_pipelines_and_load_photos():
    def load(_):
        pipeline = sk.read_folder("imagenet/train").decode_image().random_resized_crop(size=32)
        return next(iter(sk.Loader(pipeline, 2, threads=2)))["image"]

    first, *others = together(load)
    assert all(np.array_equal(first, other) for other in others)


for check in (
    threads_build_pipelines_and_load_photos,
    threads_that_share_an_iterator_get_each_sample_once,
    python_steps_give_the_same_on_any_number_of_workers,
    a_loader_can_be_closed_while_threads_use_it,
):
    check()
    assert not sys._is_gil_enabled()
    print(f"passed, with the GIL off: {check.__name__}")
