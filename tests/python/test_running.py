"""Whole processes: Ctrl-C, exit, fork, leaks and default threads."""

import os
import signal

import pytest
from conftest import skip_the_rest_if_sanitized, starts_threads_after_a_fork
from support.package import finish, needs, run_script, start_script, write_photos

STALLS = {
    "sleeping function": """
        def stall(x):
            if x == int(sys.argv[1]):
                os.write(1, b"stalled\\n")
                time.sleep(1000)
            return x
        pipeline = sk.read_arrays(x=np.arange(2)).map(stall)
    """,
    "busy function": """
        def stall(x):
            if x == int(sys.argv[1]):
                os.write(1, b"stalled\\n")
                while True:
                    pass
            return x
        pipeline = sk.read_arrays(x=np.arange(2)).map(stall)
    """,
}
INTERRUPTED = """
        try:
            loader = sk.Loader(pipeline, 2, threads=1)
            {use}
        except KeyboardInterrupt:
            print("interrupted")
"""


def interrupt(process):
    assert process.stdout.readline() == "stalled\n"
    process.send_signal(signal.SIGINT)
    assert finish(process).endswith("interrupted\n")


def start_interruptible(script, *arguments, env=None):
    # A shell starts its background jobs with the signal ignored.
    head = "\n        import signal, time; signal.signal(2, signal.default_int_handler)"
    return start_script(head + script, *arguments, env=env)


@pytest.mark.parametrize("stall", ["sleeping function", "busy function"])
@pytest.mark.parametrize(
    ("sample", "use"),
    [(0, "pass"), (1, "list(loader)"), (1, "loader.batch(0, 0)"), (1, "loader.replay(1)")],
)
def test_ctrl_c_gets_out_of_a_users_function(stall, sample, use):
    interrupt(start_interruptible(STALLS[stall] + INTERRUPTED.format(use=use), sample))


def test_ctrl_c_gets_out_of_a_stalled_read(tmp_path, slow_storage):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "list.txt").write_text("pipe 0\n")
    script = "\n        pipeline = sk.read_list(sys.argv[1])"
    use = "batches = iter(loader); print('stalled'); next(batches)"
    script += INTERRUPTED.format(use=use)
    interrupt(start_interruptible(script, tmp_path / "list.txt", env=slow_storage))


def test_ctrl_c_gets_out_of_a_stalled_opening(tmp_path):
    os.mkfifo(tmp_path / "list.txt")
    script = "\n        pipeline = sk.read_list(sys.argv[1])" + INTERRUPTED.format(use="pass")
    process = start_interruptible(script, tmp_path / "list.txt")
    with open(tmp_path / "list.txt", "w"):  # Returns once the loader has the other end.
        process.send_signal(signal.SIGINT)
        assert finish(process) == "interrupted\n"


@needs("numba")
def test_ctrl_c_gets_out_of_a_compiled_function():
    script = """
        def stall(x, rng):
            while x == 1 and rng.random() < 2:
                pass
            return x
        pipeline = sk.read_arrays(x=np.arange(2)).map(stall, jit="numba")
    """
    use = "print('stalled'); list(loader)"
    interrupt(start_interruptible(script + INTERRUPTED.format(use=use)))


def test_ctrl_c_in_apply_stays_a_keyboard_interrupt():
    script = """
        import time
        def stall(x):
            print("stalled")
            while True:
                time.sleep(0.01)
        try:
            sk.Pipeline().map(stall).apply(x=1)
        except KeyboardInterrupt:
            print("interrupted")
    """
    interrupt(start_interruptible(script))


@pytest.mark.parametrize(
    "pipeline",
    [
        "arrays.flip()",
        "arrays.map(np.sort)",
        "arrays.map(lambda x: time.sleep(0.001) or x)",
        "arrays.map(np.sort, batch=True)",
        "sk.read_python(itertools.count())",
        pytest.param("arrays.map(lambda x: x + 1, jit='numba')", marks=needs("numba")),
    ],
)
def test_exit_with_live_iterators_is_silent(pipeline):
    script = f"""
        import itertools, time
        arrays = sk.read_arrays(image=np.zeros((5000, 32, 32, 3), np.uint8))
        pipeline = {pipeline}
        live = [iter(sk.Loader(pipeline, 4, threads=4, prefetch=1000)) for _ in range(3)]
        batches = [next(each) for each in live]
        live.append(live)
    """
    run_script(script)


@starts_threads_after_a_fork
def test_a_forked_child_gets_an_error_and_can_open_its_own_loader():
    script = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        pipeline = sk.read_arrays(x=np.arange(1000)).map(np.negative)
        started, unstarted = sk.Loader(pipeline, 2), sk.Loader(pipeline, 2)
        batches = iter(started)
        first = next(batches)
        if os.fork() == 0:
            try:
                next(batches)
            except sk.ForkedError:
                started.close()
                own = sk.Loader(pipeline, 2)
                print("child", first["x"], next(iter(unstarted))["x"], next(iter(own))["x"])
            sys.exit()
        print("parent", os.wait()[1], next(batches)["x"])
    """
    assert run_script(script) == "child [ 0 -1] [ 0 -1] [ 0 -1]\nparent 0 [-2 -3]\n"


@pytest.mark.parametrize("loader", ["kept", "sk.Loader(pipeline, 4, threads=2)"])
def test_a_thousand_breaks_leave_threads_descriptors_and_memory_flat(tmp_path, loader):
    write_photos(tmp_path)
    script = f"""
        def usage():
            pages = int(open("/proc/self/statm").read().split()[1])
            counts = [len(os.listdir(f"/proc/self/{{name}}")) for name in ("task", "fd")]
            return np.array([*counts, pages * os.sysconf("SC_PAGE_SIZE") >> 20])

        pipeline = sk.read_folder(sys.argv[1]).decode_image().resize(size=96).map(np.fliplr)
        kept = sk.Loader(pipeline, 4, threads=2)
        for turn in range(1100):
            for batch in {loader}:
                break
            if turn == 100:
                before = usage()
        print(*usage() - before)
    """
    threads, descriptors, megabytes = map(int, run_script(script, tmp_path).split())
    # Two workers may be reading a file, or ending. A batch leaked each turn would be 110 MB.
    assert threads <= 2
    assert descriptors <= 2
    skip_the_rest_if_sanitized()
    assert megabytes <= 20


def test_a_loader_whose_function_refers_to_it_is_collected():
    script = """
        import gc, weakref
        class Module:
            def __init__(self):
                self.loader = sk.Loader(sk.read_arrays(x=np.arange(4)).map(self.augment), 4)
            def augment(self, x):
                return x
        module = Module()
        list(module.loader)
        loader = weakref.ref(module.loader)
        del module
        gc.collect()
        print(loader())
    """
    assert run_script(script) == "None\n"


def test_default_threads_follow_affinity_and_local_ranks():
    script = """
        if sys.argv[1:]:
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(sk.Loader(sk.read_arrays(x=np.arange(4))).profile()["threads"])
    """
    alone = int(run_script(script))
    assert 1 <= alone <= len(os.sched_getaffinity(0))
    assert int(run_script(script, "one CPU")) == 1
    shared = int(run_script(script, env={"LOCAL_WORLD_SIZE": 8}))
    assert max(1, alone // 8) <= shared <= -(-alone // 8)
