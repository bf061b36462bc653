"""OpenBLAS and oneDNN give what the portable code does, and leave the process as they found it."""

import pickle
import shutil
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest
from conftest import module_file, needs_module
from module_support import noise
from support.package import run_script

ndimage = pytest.importorskip("scipy.ndimage")
CPU = Path("/proc/cpuinfo")
needs_avx512 = pytest.mark.skipif(
    not CPU.exists() or "avx512bw" not in CPU.read_text(), reason="needs AVX-512"
)
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
PRELUDE = """
import ctypes, pickle, signal, threading
with open(sys.argv[1], "rb") as file:
    jobs = pickle.load(file)
steps = [getattr(sk.Pipeline(), name)(**parameters) for name, parameters, _ in jobs]
def run(number=0):
    return steps[number].apply(**jobs[number][2])["image"]
def is_loaded(name):
    with open("/proc/self/maps") as maps:
        return f"/stoker-0/{name}.so" in maps.read()
def threads():
    return len(os.listdir("/proc/self/task"))
def in_child(check):
    if not os.fork():
        signal.alarm(60)
        os._exit(not check())
    return os.wait()[1] == 0
"""


def product(rows, depth, columns, **parameters):
    fields = {"image": noise((depth, columns), np.float32), "m": noise((depth, rows), np.float32)}
    return "linear_transform", {"matrix_field": "m", "axis": 0, **parameters}, fields


def correlation(shape, size, layout="HWC", **parameters):
    fields = {"image": noise(shape, np.float32), "k": noise(size, np.float32)}
    fields["layout"] = {"image": layout}
    return "filter2d", {"kernel_field": "k", **parameters}, fields


def resizing(shape, size, dtype=np.float32, **parameters):
    fields = {"image": noise(shape, dtype), "layout": {"image": "DHWC"}}
    return "resize_volume", {"size": size, **parameters}, fields


JOBS = [
    pytest.param("openblas", product(200, 300, 400), marks=needs_module("openblas")),
    pytest.param("onednn", resizing((30, 30, 30, 16), 40), marks=needs_module("onednn")),
    pytest.param(
        "onednn", correlation((160, 160, 3), (17, 17)), marks=[needs_module("onednn"), needs_avx512]
    ),
]


@pytest.fixture
def script(tmp_path):
    """Runs Python in a new process, where run(N) does job N."""

    def run(jobs, text, **env):
        (tmp_path / "jobs").write_bytes(pickle.dumps(jobs))
        # Against the scalar code, OpenBLAS is chosen on any processor.
        env = {"STOKER_ACCELERATORS": "", "STOKER_CPU": "scalar", **env}
        return run_script(PRELUDE + textwrap.dedent(text), tmp_path / "jobs", env=env)

    return run


@pytest.fixture
def results(script, tmp_path):
    def run(jobs, before="", **env):
        path = tmp_path / "results.npz"
        script(jobs, f"{before}\nnp.savez({str(path)!r}, *map(run, range(len(jobs))))", **env)
        with np.load(path) as arrays:
            return list(arrays.values())

    return run


def assert_both_ways_near(results, jobs, expected, bounds):
    """Different bytes show that the library really did the work."""
    fast, portable = results(jobs), results(jobs, STOKER_ACCELERATORS="off")
    for number, (one, other, exact, bound) in enumerate(zip(fast, portable, expected, bounds)):
        assert one.shape == other.shape == exact.shape
        assert (abs(one - other) <= bound).all() and (abs(one - exact) <= bound).all(), number
        assert not np.array_equal(one, other), number


@needs_module("openblas")
def test_products_of_any_shape_equal_numpys(results):
    shapes = [
        (64, 64, 64),
        (65, 130, 67),
        (3, 300, 5000),
        (1, 5000, 70),
        (700, 90, 2),
        (5, 9, 9001),
    ]
    jobs = [product(*shape) for shape in shapes]
    factors = [(job[2]["m"].T.astype(float), job[2]["image"]) for job in jobs]
    bounds = [1e-5 * (abs(left) @ abs(right)) for left, right in factors]
    assert_both_ways_near(results, jobs, [left @ right for left, right in factors], bounds)


@needs_module("onednn")
@needs_avx512
def test_filters_equal_scipys(results):
    modes = {"reflect": "mirror", "symmetric": "reflect", "edge": "nearest", "constant": "constant"}
    jobs = [
        correlation((160, 160, 3), (17, 17), padding_mode="reflect"),
        correlation((97, 131, 2), (40, 21), padding_mode="constant", fill=2),
        correlation((421, 400, 1), (11, 11), padding_mode="edge"),
        correlation((113, 90, 5), (4, 101), padding_mode="symmetric"),
    ]
    expected, bounds = [], []
    for _, parameters, fields in jobs:
        image, kernel = fields["image"].astype(float), fields["k"][..., None].astype(float)
        border = {"mode": modes[parameters["padding_mode"]], "cval": parameters.get("fill", 0)}
        expected.append(ndimage.correlate(image, kernel, **border))
        bounds.append(1e-5 * ndimage.correlate(abs(image), abs(kernel), **border))
    assert_both_ways_near(results, jobs, expected, bounds)


@needs_module("onednn")
def test_volumes_equal_scipys(results):
    jobs = [resizing((21, 50, 33, 8), (40, 41, 42)), resizing((3, 7, 511, 19), (7, 9, 509))]
    expected = []
    for _, parameters, fields in jobs:
        zoom = np.divide(parameters["size"], fields["image"].shape[:3])
        channels = np.moveaxis(fields["image"].astype(float), 3, 0)
        resized = [ndimage.zoom(c, zoom, order=1, mode="nearest", grid_mode=True) for c in channels]
        expected.append(np.stack(resized, axis=3))
    bounds = [1e-4 * np.ptp(job[2]["image"]) for job in jobs]
    assert_both_ways_near(results, jobs, expected, bounds)


def test_integers_antialiasing_and_sparse_kernels_stay_with_the_portable_code(results):
    sparse = correlation((160, 160, 3), (17, 17))
    sparse[2]["k"][0, 0] = 0
    whole = product(200, 300, 400, dtype="int32")
    whole[2]["image"] *= 1e5
    wide = correlation((160, 160, 3), (17, 17), dtype="int32")
    wide[2]["image"] *= 1e5
    jobs = [whole, wide, sparse, resizing((30, 30, 30, 16), 41, np.uint16)]
    jobs.append(resizing((50, 30, 30, 16), 40, antialias=True))
    for one, other in zip(results(jobs), results(jobs, STOKER_ACCELERATORS="off")):
        np.testing.assert_array_equal(one, other)


def test_small_jobs_load_no_library(script):
    jobs = [
        ("linear_transform", {"matrix": [[1, 2, 3]] * 3, "axis": 0}, {"image": np.ones((3, 9))}),
        correlation((160, 160, 3), (5, 5)),
        resizing((30, 30, 30, 1), 90),
    ]
    script(
        jobs,
        """
        [run(number) for number in range(3)]
        assert not is_loaded("openblas") and not is_loaded("onednn")
        """,
    )


@pytest.mark.parametrize(("module", "job"), JOBS)
def test_no_pool_is_used_and_no_thread_count_changes(script, module, job):
    """A fork ends the libraries' pools, so a child gains a thread only if it uses one."""
    function = {"openblas": "openblas_get_num_threads", "onednn": "omp_get_max_threads"}[module]
    text = f"""
        count = ctypes.CDLL({str(module_file(module))!r}).{function}
        before, expected = count(), run()
        assert count() == before
        def starts_none():
            at_first = threads()  # One, and any of a sanitizer's own.
            return np.array_equal(run(), expected) and threads() == at_first
        assert in_child(starts_none)
    """
    script([job], text, OMP_NUM_THREADS=2, OPENBLAS_NUM_THREADS=2)


@pytest.mark.parametrize(("module", "job"), JOBS)
def test_threads_agree_and_a_fork_among_them_works(script, module, job):
    text = f"""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        expected, stop, answers = run(), threading.Event(), []
        def work():
            while not stop.is_set():
                answers.append(np.array_equal(run(), expected))
        workers = [threading.Thread(target=work, daemon=True) for _ in range(4)]
        [worker.start() for worker in workers]
        while len(answers) < 40:
            assert in_child(lambda: np.array_equal(run(), expected))
        stop.set()
        [worker.join() for worker in workers]
        assert all(answers) and is_loaded("{module}")
    """
    script([job], text)


def loading_first(folder, source):
    """Python that makes the functions of this C hide those of libraries that are loaded later."""
    library = folder / "first.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=source.encode(), check=True)
    return f"ctypes.CDLL({str(library)!r}, os.RTLD_GLOBAL)"


@needs_compiler
@pytest.mark.parametrize(
    ("job", "source"),
    [
        pytest.param(
            product(200, 300, 400),
            "int openblas_get_parallel(void) { return 0; }",
            marks=needs_module("openblas"),
            id="serial OpenBLAS",
        ),
        pytest.param(
            resizing((21, 50, 33, 8), (40, 41, 42)),
            "void *dnnl_version(void) {"
            "  static struct { int numbers[3]; char *hash; unsigned cpu, gpu; } it = {.cpu = 4};"
            "  return &it; }",
            marks=needs_module("onednn"),
            id="oneDNN on TBB",
        ),
    ],
)
def test_an_unsafe_build_is_declined_in_silence(results, tmp_path, job, source):
    """One function that is loaded first makes the installed library pass for such a build."""
    disguised = results([job], before=loading_first(tmp_path, source))
    np.testing.assert_array_equal(disguised, results([job], STOKER_ACCELERATORS="off"))


@needs_compiler
@needs_module("openblas")
def test_another_blas_in_the_process_is_not_called(results, tmp_path):
    jobs = [product(200, 300, 400)]
    other = loading_first(tmp_path, "void cblas_sgemm(void) { __builtin_trap(); }")
    np.testing.assert_array_equal(results(jobs, before=other), results(jobs))


@needs_module("openblas")
@needs_avx512
@pytest.mark.parametrize(("core", "is_used"), [("Prescott", False), ("SkylakeX", True)])
def test_openblas_takes_over_from_avx2_only_with_wider_kernels(results, core, is_used):
    jobs, env = [product(200, 300, 400)], {"STOKER_CPU": "", "OPENBLAS_CORETYPE": core}
    portable = results(jobs, STOKER_ACCELERATORS="off")
    assert np.array_equal(results(jobs, **env), portable) != is_used
