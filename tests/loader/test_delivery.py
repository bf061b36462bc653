"""What counts as delivered, what memory a loader holds, and where its threads run."""

import ctypes.util
import itertools
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from support.package import ENVIRONMENT, numbers, sk

MIB = 2**20


def numbers_in(batches):
    return [int(number) for batch in batches for number in batch["number"]]


def test_an_interrupt_at_any_line_loses_and_repeats_nothing():
    for line in itertools.count():
        countdown = itertools.count(line, -1)

        def strike(frame, event, argument, countdown=countdown):
            if event == "line" and next(countdown) == 0:
                raise KeyboardInterrupt
            return strike

        loader, resumed = sk.Loader(numbers(4), 2, threads=1), sk.Loader(numbers(4), threads=1)
        batches, delivered = iter(loader), []
        before = sys.gettrace()
        sys.settrace(strike)
        try:
            delivered.extend(batches)
        except KeyboardInterrupt:
            pass
        else:
            break
        finally:
            sys.settrace(before)
        state = loader.state_dict()
        assert (state["epoch"], state["position"]) == (0, 2 * len(delivered))
        resumed.load_state_dict(state)
        resumed.set_epoch(0)
        assert numbers_in([*delivered, *resumed]) == [0, 1, 2, 3]
        assert numbers_in([*delivered, *batches]) == [0, 1, 2, 3]
    assert line > 20


def test_threads_that_share_an_iterator_get_each_batch_of_one_epoch_once():
    loader = sk.Loader(numbers(2000), 2, threads=2)
    for epoch in range(5):
        batches, taken = iter(loader), [[] for _ in range(4)]
        threads = [threading.Thread(target=own.extend, args=[batches]) for own in taken]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert sorted(numbers_in(itertools.chain(*taken))) == list(range(2000))
        assert loader.epoch == epoch


@pytest.mark.parametrize("lend", [np.asarray, np.from_dlpack])
def test_a_kept_field_leaves_the_others_free_for_reuse(lend):
    small = sk.read_arrays(image=np.ones((200, 2, 2, 4), np.uint8), label=np.arange(200))
    loader = sk.Loader(small.resize(size=(512, 512)), threads=1, prefetch=2)
    if lend is np.from_dlpack:
        labels = [lend(loader._next().fields()["label"]) for _ in range(200)]
    else:
        labels = [batch["label"] for batch in loader]
    assert loader.profile()["peak_batch_bytes"] < 10 * MIB
    loader.close()
    assert np.concatenate(labels).tolist() == list(range(200))


@pytest.mark.parametrize(
    "size", [{"size": (4096, 4096)}, {"shorter": 4096}], ids=["dense", "ragged"]
)
def test_the_default_prefetch_stops_at_a_gibibyte(size):
    small = sk.read_arrays(image=[np.ones((side, side, 4), np.uint8) for side in (1, 2) * 40])
    with sk.Loader(small.resize(**size, filter="nearest"), threads=6) as loader:
        next(iter(loader))
        held = 0
        while held < (held := loader.profile()["peak_batch_bytes"]):
            time.sleep(0.5)
    # Eight rows a thread would be 3 GiB. Each thread may begin a ragged row of unknown size.
    assert 128 * MIB <= held <= (1024 + 7 * 64) * MIB


BOUND = """
import ctypes, os, sys
given = os.sched_getaffinity(0)
ctypes.CDLL(sys.argv[1]).omp_get_num_places()
import numpy as np, stoker as sk
loader = sk.Loader(sk.read_arrays(x=np.arange(8)))
list(loader)
tasks = map(int, os.listdir("/proc/self/task"))
workers = [t for t in tasks if open(f"/proc/self/task/{t}/comm").read() == "stoker-worker\\n"]
print(loader.profile()["threads"], len(os.sched_getaffinity(0)),
      {os.sched_getaffinity(worker) == given for worker in workers})
"""


@pytest.mark.parametrize("binding", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}])
def test_workers_use_every_cpu_although_openmp_has_bound_the_main_thread(binding):
    command = [sys.executable, "-c", BOUND, ctypes.util.find_library("gomp")]
    plain = {name: value for name, value in ENVIRONMENT.items() if "OMP_" not in name}

    def report(**options):
        return subprocess.check_output(command, env=plain | binding, text=True, **options).split()

    assert report() == [str(sk.info()["default_threads"]), "1", "{True}"]
    one = [min(os.sched_getaffinity(0))]
    assert report(preexec_fn=lambda: os.sched_setaffinity(0, one)) == ["1", "1", "{True}"]
