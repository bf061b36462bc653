"""The CUDA back end from Python and the command, against the driver's double."""

import ctypes
import gc
import os
import pickle
import re
import shutil
import subprocess
import sys
import types
import venv

import numpy as np
import pytest
from cli.test_install import build_setting
from conftest import SANITIZERS, has_module, module_file
from PIL import Image
from support.package import BUILD, ROOT, run_script, sk, write_photos

# isort: split
import cuda_cases as cases
import gpu_check
from cuda_driver import Driver, lent_tensor

DOUBLE = BUILD / "tests/device/double/libcuda.so.1"
WITH_DOUBLE = {"LD_LIBRARY_PATH": f"{DOUBLE.parent}:{BUILD / 'lib'}", "CUDA_VISIBLE_DEVICES": "0,1"}
COUNTS = ["faults", "contexts", "modules", "streams", "events", "device_blocks", "pinned_blocks"]
COUNTS += ["starts", "allocations", "uploads", "launches", "waits"]
PIPELINE = cases.cropped(cases.noise()).normalize()

pytestmark = pytest.mark.skipif(not DOUBLE.exists(), reason="needs USE_CUDA and STOKER_TESTS")


class Counts(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in COUNTS]


@pytest.fixture
def driver(monkeypatch):
    """Once it is loaded, the double is what the name libcuda.so.1 finds."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    ctypes.CDLL(DOUBLE)
    driver = Driver()
    if not driver.is_double:
        pytest.skip("a real driver is already loaded")
    driver.library.double_count.restype = Counts
    driver.counts = driver.library.double_count
    faults = driver.counts().faults
    yield driver
    driver.wait()
    if driver.counts().contexts > 1:
        gc.collect()
    driver.close()
    left = driver.counts()
    assert (left.faults, left.device_blocks, left.pinned_blocks, left.events) == (faults, 0, 0, 0)


def first_batch(pipeline=PIPELINE, **options):
    with sk.Loader(pipeline, 4, **options) as loader:
        return loader.batch(0, 0)


def read_on(driver, stream, capsule, like):
    """Queues a consumer's read. The result has its values once the stream has run."""
    result = np.zeros_like(like)
    driver.copy("DtoH", result.ctypes.data, lent_tensor(capsule).data, result.nbytes, stream)
    return result


@pytest.mark.parametrize("name", cases.CASES)
def test_the_device_gives_the_bytes_of_the_cpu(driver, name):
    cases.check_case(name)


def test_bad_samples_and_filler_are_those_of_the_cpu(driver):
    cases.check_bad_samples()


def launches_of(driver, pipeline, **options):
    with sk.Loader(pipeline, 4, device="cuda:0", **options) as loader:
        before = driver.counts().launches
        found = loader.batch(0, 0)["image"].numpy()
        np.testing.assert_array_equal(found, first_batch(pipeline, **options)["image"])
        return driver.counts().launches - before, loader.profile()["device"]["copy_bytes"]


def test_a_jpeg_crosses_the_bus_as_its_own_bytes_and_other_kinds_as_pixels(driver, tmp_path):
    rows, columns = np.mgrid[:600, :800]
    photo = Image.fromarray(np.dstack([rows, columns, rows * columns // 99]).astype(np.uint8))
    photo.save(tmp_path / "baseline.jpg")
    photo.save(tmp_path / "progressive.jpg", progressive=True)
    sent = {}
    for name in ("baseline", "progressive", "*"):
        pipeline = (
            sk.read_glob(str(tmp_path / f"{name}.jpg")).decode_image().resize(size=(200, 200))
        )
        sent[name] = launches_of(driver, pipeline)
    assert [launches for launches, _ in sent.values()] == [3, 1, 3]
    assert sent["baseline"][1] < (tmp_path / "baseline.jpg").stat().st_size + 50_000
    assert sent["progressive"][1] > 600 * 800 * 3


def test_a_large_photo_is_decoded_on_the_device_unless_it_would_stay_large(driver, tmp_path):
    values = np.random.default_rng(0).integers(0, 256, (400, 300, 3), np.uint8)
    Image.fromarray(values).save(tmp_path / "photo.jpg")
    decoded = sk.read_glob(str(tmp_path / "*.jpg")).decode_image()
    assert launches_of(driver, decoded.resize(size=(8, 8)))[0] == 3
    assert launches_of(driver, decoded.rotate(angle=9).resize(size=(8, 8)))[0] == 1


@pytest.mark.parametrize(
    "name", ["imagenet-train", "imagenet-val", "imagenet-randaugment", "simclr"]
)
def test_a_recipe_leaves_only_its_reader_to_the_cpu(driver, tmp_path, name):
    (tmp_path / "class").mkdir()
    for kind in ("jpeg_420", "jpeg_restart", "jpeg_progressive", "exif_7_ii"):
        shutil.copy(cases.DATA / f"ok/{kind}.jpg", tmp_path / "class")
    recipe = sk.recipe(name, tmp_path)
    assert "On the CPU: read_folder\n" in sk.Loader(recipe, device="cuda").explain()
    cases.assert_same_epochs(recipe)


@pytest.mark.parametrize(
    ("kernel", "blamed"),
    [
        ("decode_runs", "decode_image"),
        ("convert_colours", "decode_image"),
        ("resample_pictures", "random_resized_crop + flip"),
        ("warp_pictures", "rotate"),
        ("edit_pictures", "equalize + normalize"),
        ("mix_rows", "mixup"),
    ],
)
def test_a_kernel_that_goes_wrong_gives_an_error_that_names_its_step(driver, kernel, blamed):
    files = [np.fromfile(path, np.uint8) for path in sorted(cases.DATA.glob("ok/jpeg_4*"))]
    photos = sk.read_arrays(data=files, label=np.arange(len(files))).decode_image()
    pipeline = (
        cases.cropped(photos).rotate(angle=9).equalize().normalize().mixup(num_classes=len(files))
    )
    message = f"^{re.escape(blamed)}: cuda:0 does not give the CPU's result"
    with sk.Loader(pipeline, 4, device="cuda:0", threads=2) as loader:
        driver.library.double_spoil(f"stoker_{kernel}".encode())
        try:
            with pytest.raises(sk.FatalError, match=message):
                next(iter(loader))
        finally:
            driver.library.double_spoil(None)
        with pytest.raises(sk.FatalError, match=message):
            loader.batch(0, 1)


def test_the_comparison_runs_no_step_twice_and_soon_ends(driver):
    calls = []
    counted = cases.noise().map(lambda image: calls.append(1) or image + np.uint8(len(calls)))
    with sk.Loader(cases.cropped(counted), 4, device="cuda:0") as loader:
        calls.clear()
        loader.batch(0, 0)
        waits = driver.counts().waits
        loader.batch(0, 1)
        assert (len(calls), driver.counts().waits) == (8, waits)


def test_no_kernel_spills_registers_on_sm_90(tmp_path):
    command = [build_setting("CMAKE_CUDA_COMPILER"), "-cubin", "-arch=sm_90", "-fmad=false"]
    command += ["-Xptxas=-v", "-Iinclude", "-Isrc", "src/modules/cuda/kernels.cu"]
    report = subprocess.check_output(
        [*command, "-o", tmp_path / "cubin"], cwd=ROOT, stderr=subprocess.STDOUT, text=True
    )
    assert re.findall(r"(\d+) bytes spill stores", report) == ["0"] * 6, report


def test_a_stream_of_samples_goes_to_the_device(driver):
    pictures = [np.full((9, 8 + number, 3), number, np.uint8) for number in range(7)]
    pipeline = sk.read_python(lambda: iter(pictures)).resize(size=(4, 4))
    with sk.Loader(pipeline, 3, device="cuda") as loader:
        assert [row[0, 0, 0] for batch in loader for row in batch["image"].numpy()] == [*range(7)]


def test_a_state_and_a_pickle_go_on_at_the_same_batch(driver):
    with sk.Loader(PIPELINE, 4, shuffle=True) as cpu:
        next(iter(cpu))
        state, expected = cpu.state_dict(), cpu.batch(0, 1)["image"]
    with sk.Loader(PIPELINE, 4, device="cuda:1") as loader:
        loader.load_state_dict(state)
        with pickle.loads(pickle.dumps(loader)) as copy:
            for image in (next(iter(each))["image"] for each in (loader, copy)):
                assert image.device == "cuda:1"
                assert image.numpy().tobytes() == expected.tobytes()


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("stream", [None, 1, 2])
def test_memory_is_not_reused_under_a_consumer(driver, pinned, stream):
    cases.check_reuse(driver, pinned, stream)


def test_dlpack_orders_the_stream_that_it_is_given(driver):
    expected, own = first_batch()["image"], driver.stream.value
    with sk.Loader(PIPELINE, 4, device="cuda") as loader:
        # The first batch is compared with the CPU's, and so is complete when it arrives.
        loader.errors.append(loader.batch(0, 0))
        for told, reader, right in ((own, own, True), (None, 1, True), (-1, own, False)):
            capsule = loader.batch(0, 0)["image"].__dlpack__(stream=told)
            assert (lent_tensor(capsule).device_type, lent_tensor(capsule).device_id) == (2, 0)
            found = read_on(driver, reader, capsule, expected)
            driver.call("cuStreamSynchronize", ctypes.c_void_p(reader))
            assert (found.tobytes() == expected.tobytes()) == right
            # Kept, so that the next batch does not find the same bytes in the same memory.
            loader.errors.append(capsule)
        loader.errors.clear()


def test_a_device_array_is_never_taken_for_host_memory(driver):
    batch = first_batch(device="cuda:1")
    image = batch["image"]
    assert repr(image) == "<stoker.DeviceArray of float32 [4, 3, 40, 36] on cuda:1>"
    assert (len(image), image.__dlpack_device__()) == (4, (2, 1))
    assert batch["index"].tolist() == [0, 1, 2, 3] and batch["index"].flags.owndata
    with pytest.raises(TypeError, match="numpy"):
        np.asarray(image)
    with pytest.raises(BufferError):
        memoryview(image._tensor)
    for wrong in ({"dl_device": (1, 0)}, {"dl_device": (2, 0)}, {"copy": True}):
        with pytest.raises(BufferError):
            image.__dlpack__(**wrong)
    with pytest.raises(ValueError, match="-2 is not"):
        image.__dlpack__(stream=-2)


def test_pinned_batches_are_ordinary_ones_in_pinned_memory(driver):
    pipeline = cases.annotated().flip()
    found, expected = first_batch(pipeline, pin_memory=True), first_batch(pipeline)
    np.testing.assert_equal(found, expected)
    for array in (found["label"], *found["image"], *found["boxes"]):
        place = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
        assert driver.library.double_is_pinned(*place)


def test_the_profile_counts_copies_and_kernels(driver):
    with sk.Loader(PIPELINE, 4, device="cuda") as loader:
        for step in range(2):
            loader.batch(0, step)["image"].numpy()
        profile = loader.profile()
    counted = profile["device"]
    assert (counted["batches"], counted["copies"], counted["kernels"]) == (2, 2, 2)
    assert 8 * 3 * 40 * 36 * 4 < counted["kernel_bytes"] < 8 * 3 * (40 * 36 * 4 + 140 * 110)
    assert "1.00 ms in kernels" in repr(profile)


# ---- Stand-ins that take tensors as the frameworks do, and are as lazy as a GPU may be ----


class Borrowed:
    def __init__(self, driver, tensor, told):
        self.driver, self.like = driver, np.empty(tensor.shape, tensor.dtype)
        self.capsule = tensor.__dlpack__(stream=told)

    def clone(self):
        return read_on(self.driver, self.driver.stream.value, self.capsule, self.like)

    copy = clone


def stand_in(monkeypatch, name, **members):
    monkeypatch.setitem(sys.modules, name, types.SimpleNamespace(__spec__=None, **members))
    return sys.modules[name]


def assert_late_reads_are_right(driver, framework, take=lambda array: array):
    pipeline = cases.cropped(cases.noise(), 160).normalize()
    options = {"shuffle": True, "prefetch": 1, "last": "drop", "outputs": ["image", "label"]}
    with sk.Loader(pipeline, 4, framework=framework, device="cuda:0", **options) as loader:
        found = [(take(image), label) for _ in range(5) for image, label in loader]
    cpu = sk.Loader(pipeline, 4, **options)
    driver.wait()
    np.testing.assert_equal(found, [pair for _ in range(5) for pair in cpu])


def test_torch_borrows_large_fields_and_copies_small_ones(driver, monkeypatch):
    stand_in(
        monkeypatch,
        "torch",
        from_dlpack=lambda tensor: Borrowed(driver, tensor, driver.stream.value),
        from_numpy=lambda array: array,
        cuda=types.SimpleNamespace(is_initialized=lambda: True, current_device=lambda: 1),
    )
    assert_late_reads_are_right(driver, "torch", Borrowed.clone)
    assert first_batch(device="cuda")["image"].device == "cuda:1"


def test_cuda_is_the_device_that_is_current_when_iteration_starts(driver, monkeypatch):
    cuda = types.SimpleNamespace(is_initialized=lambda: False, current_device=lambda: 1)
    stand_in(monkeypatch, "torch", cuda=cuda)
    with (
        sk.Loader(PIPELINE, 4, shuffle=True) as cpu,
        sk.Loader(PIPELINE, 4, shuffle=True, device="cuda") as loader,
        sk.Loader(PIPELINE, 4, device="cuda:0") as fixed,
    ):
        cpu.set_epoch(3)
        next(iter(cpu))
        loader.load_state_dict(cpu.state_dict())
        with pickle.loads(pickle.dumps(loader)) as copy:
            cuda.is_initialized = lambda: True
            for image in (next(iter(each))["image"] for each in (loader, copy)):
                assert image.device == "cuda:1"
                assert image.numpy().tobytes() == cpu.batch(3, 1)["image"].tobytes()
        assert next(iter(fixed))["image"].device == "cuda:0"
        cuda.current_device = lambda: 0
        assert next(iter(loader))["image"].device == "cuda:1"


@pytest.mark.parametrize(("default", "expected"), [(None, 1), ("gpu", 1), (0, 0)])
def test_under_jax_cuda_is_its_default_device(driver, monkeypatch, default, expected):
    gpus = [types.SimpleNamespace(platform="gpu", local_hardware_id=number) for number in (0, 1)]
    config = types.SimpleNamespace(jax_enable_x64=True, jax_default_device=None)
    stand_in(
        monkeypatch,
        "jax",
        jit=lambda function: None,
        config=config,
        local_devices=lambda backend: gpus[::-1],
        device_put=lambda array, device: device.local_hardware_id,
    )
    stand_in(monkeypatch, "jax.dlpack", from_dlpack=None)
    with sk.Loader(PIPELINE, 4, framework="jax", device="cuda") as loader:
        config.jax_default_device = gpus[default] if default == 0 else default
        assert next(iter(loader))["image"] == expected


def test_torchs_stream_guards_pinned_batches(driver, monkeypatch):
    stream = types.SimpleNamespace(cuda_stream=driver.stream.value)
    cuda = types.SimpleNamespace(is_initialized=lambda: True, current_stream=lambda: stream)
    stand_in(monkeypatch, "torch", from_dlpack=np.from_dlpack, cuda=cuda)
    options = {"shuffle": True, "prefetch": 1, "last": "drop", "outputs": ["image"]}
    found = np.zeros((20, 4, 3, 40, 36), np.float32)
    with sk.Loader(PIPELINE, 4, framework="torch", pin_memory=True, **options) as loader:
        for target, (image,) in zip(found, (batch for _ in range(10) for batch in loader)):
            ends = (ctypes.c_void_p(array.ctypes.data) for array in (target, image))
            driver.library.double_queue_read(driver.stream, *ends, ctypes.c_size_t(image.nbytes))
    driver.wait()
    cpu = sk.Loader(PIPELINE, 4, **options)
    np.testing.assert_equal(found, [image for _ in range(10) for (image,) in cpu])


@pytest.mark.parametrize("place", [{"pin_memory": True}, {"device": "cuda:0"}])
def test_a_torch_prefetcher_may_drop_a_batch_before_it_joins_its_side_stream(
    driver, monkeypatch, place
):
    def borrow(tensor):
        return np.from_dlpack(tensor) if tensor.on_cpu else Borrowed(driver, tensor, 1)

    def wait_for(stream, waiting):
        event = driver.made("cuEventCreate", 0)
        driver.call("cuEventRecord", event, stream)
        driver.call("cuStreamWaitEvent", waiting, event, 0)
        driver.call("cuEventDestroy_v2", event)

    default = types.SimpleNamespace(cuda_stream=0)
    cuda = types.SimpleNamespace(is_initialized=lambda: True, current_stream=lambda: default)
    stand_in(monkeypatch, "torch", from_dlpack=borrow, cuda=cuda)
    pipeline = cases.cropped(cases.noise(), 160).normalize()
    options = {"shuffle": True, "prefetch": 1, "last": "drop", "outputs": ["image"]}
    found = np.zeros((12, 4, 3, 160, 160), np.float32)
    targets = iter(found)
    with sk.Loader(pipeline, 4, framework="torch", **place, **options) as loader:
        for _ in range(6):
            for (image,) in loader:
                source = lent_tensor(image.capsule).data if "device" in place else image.ctypes.data
                ends = map(ctypes.c_void_p, (next(targets).ctypes.data, source))
                wait_for(None, driver.stream)
                driver.library.double_queue_read(
                    driver.stream, *ends, ctypes.c_size_t(found[0].nbytes)
                )
                del image
                wait_for(driver.stream, None)
    driver.wait()
    cpu = sk.Loader(pipeline, 4, **options)
    np.testing.assert_equal(found, [image for _ in range(6) for (image,) in cpu])


def test_cupy_gets_copies_on_its_stream(driver, monkeypatch):
    stand_in(
        monkeypatch,
        "cupy",
        from_dlpack=lambda tensor: Borrowed(driver, tensor, driver.stream.value),
        cuda=types.SimpleNamespace(Device=lambda index: memoryview(b"")),
    )
    assert_late_reads_are_right(driver, "cupy")
    with pytest.raises(sk.InvalidError, match='needs device="cuda"'):
        sk.Loader(PIPELINE, framework="cupy")


def test_jax_may_compute_on_a_stream_that_it_never_names(driver, monkeypatch):
    named = driver.made("cuStreamCreate", 1)

    def copy(view):
        event = driver.made("cuEventCreate", 0)
        driver.call("cuEventRecord", event, named)
        driver.call("cuStreamWaitEvent", driver.stream, event, 0)
        driver.call("cuEventDestroy_v2", event)
        return view.copy(), types.SimpleNamespace(
            is_ready=lambda: False, block_until_ready=driver.wait
        )

    stand_in(
        monkeypatch,
        "jax",
        jit=lambda function: copy,
        config=types.SimpleNamespace(jax_enable_x64=False, jax_default_device=None),
        local_devices=lambda backend: [types.SimpleNamespace(local_hardware_id=0)],
        device_put=lambda array, device: array,
    )
    stand_in(
        monkeypatch, "jax.dlpack", from_dlpack=lambda tensor: Borrowed(driver, tensor, named.value)
    )
    assert_late_reads_are_right(driver, "jax")
    assert first_batch(framework="jax", device="cuda")["label"].dtype == np.int32
    driver.call("cuStreamDestroy_v2", named)


# ---- Other processes ----


def test_the_command_writes_the_same_batches_from_a_device(stoker, tmp_path):
    write_photos(tmp_path)
    steps = [
        {"op": "read_folder", "root": tmp_path},
        {"op": "decode_image"},
        {"op": "resize", "size": [8, 8], "output": "small"},
    ]
    expected = stoker.batches(steps, "-b", 4, "--last", "pad")
    for options in (["--device", "cuda:1"], ["--pin-memory"]):
        found = stoker.batches(steps, "-b", 4, "--last", "pad", *options, env=WITH_DOUBLE)
        np.testing.assert_equal(found, expected)
    missing = stoker("bench", stoker.pipeline(steps), "--device=cuda:2", env=WITH_DOUBLE, code=1)
    assert "there is no device cuda:2" in missing.stderr


def test_nothing_of_cuda_is_loaded_until_it_is_asked_for_and_a_new_loader_survives_a_fork():
    script = """
        pipeline = sk.read_arrays(image=np.ones((2, 4, 4, 3), "u1")).flip()
        list(sk.Loader(pipeline))
        assert "cuda.so" not in open("/proc/self/maps").read()
        loader = sk.Loader(pipeline, 2, device="cuda")
        assert "libcuda.so" in open("/proc/self/maps").read()
        if os.fork() == 0:
            os._exit(int(next(iter(loader))["image"].numpy().sum()))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        kept = next(iter(loader))
    """
    assert run_script(script, env=WITH_DOUBLE) == "96\n"


def test_a_remote_loader_puts_its_batches_on_the_device(driver, stoker, tmp_path):
    if not has_module("zmq"):
        pytest.skip("USE_ZMQ is off")
    write_photos(tmp_path / "photos")
    pipeline, address = sk.read_folder(tmp_path / "photos").decode_image(), f"ipc://{tmp_path}/s"
    pipeline.save(tmp_path / "pipeline.json")
    command = [stoker.program, "serve", tmp_path / "pipeline.json", "--bind", address, "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            with sk.Loader(remote=address, batch_size=4, device="cuda") as remote:
                cases.assert_same_batch(remote._next(), sk.Loader(pipeline, 4)._next())
        finally:
            server.terminate()


def test_the_module_links_only_libc_and_asks_for_names_that_nvidias_driver_has():
    module = module_file("cuda")
    dynamic = subprocess.check_output(["readelf", "--dynamic", module], text=True)
    needed = set(re.findall(r"NEEDED.*\[lib([a-z]+)", dynamic))
    assert {"stoker", "c"} <= needed <= {"stoker", "c", "dl", "pthread", "asan", "ubsan", "tsan"}
    toolkit = os.path.dirname(os.path.dirname(os.path.realpath(shutil.which("nvcc") or "/")))
    stub = f"{toolkit}/lib64/stubs/libcuda.so"
    if not os.path.exists(stub):
        pytest.skip("this toolkit has no stub of the driver")
    names = re.findall(r'F\(\w+, "(\w+)"', (ROOT / "src/modules/cuda/api.h").read_text())
    exported = subprocess.check_output(["nm", "-D", "--defined-only", stub], text=True).split()
    assert len(names) > 30 and set(names) <= set(exported)


QUICK_TIMING = ["--seconds=0", "--rounds=1", "--batch-size=1", "--threads=2"]


def test_gpu_check_times_first_and_goes_on_after_a_failure(tmp_path):
    sanitizer, report = tmp_path / "compute-sanitizer", tmp_path / "report.txt"
    sanitizer.write_text('#!/bin/sh\necho "given $*"\n[ "$2" != racecheck ]\n')
    sanitizer.chmod(0o755)
    result = subprocess.run(
        [ROOT / "dev", "gpu-check", "--no-build", f"--report={report}", *QUICK_TIMING],
        capture_output=True,
        text=True,
        env=os.environ
        | WITH_DOUBLE
        | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "STOKER_BUILD": str(BUILD)}
        | {"STOKER_PYTHON": sys.executable},
        check=False,
    )
    text = report.read_text()
    assert result.returncode == 1 and result.stdout.startswith(text), result.stderr
    assert re.findall(r"^(\w+): (?:FAILED|SKIPPED)", text, re.M) == ["racecheck"], text
    assert re.findall(r"^== (\w+)", text, re.M)[0] == "timing"
    assert "All have the CPU's bytes" in text
    assert re.search(r"^[1-9]\d* passed, ", text, re.M), "the manual's examples"
    assert len(re.findall(r"^given --tool \w+ .*cuda_cases.py --brief$", text, re.M)) == 4
    assert re.search(r'device="cuda"` \| \d+', text)
    assert "none of these figures is a measurement" in text


def test_a_part_of_gpu_check_that_hangs_is_stopped():
    result = gpu_check.run_part([sys.executable, "-c", "import time; time.sleep(60)"], 0.1, print)
    assert result.startswith("FAILED: it was stopped")


def test_the_bundle_runs_with_a_python_that_has_no_numpy(tmp_path):
    if SANITIZERS:
        pytest.skip("a sanitized build cannot be bundled")
    bundle, bare = tmp_path / "bundle", tmp_path / "bare"
    command = [ROOT / "dev", "gpu-bundle", "--no-build", bundle, cases.DATA / "ok"]
    subprocess.run(command, env=os.environ | {"STOKER_BUILD": str(BUILD)}, check=True)
    assert sum(path.stat().st_size for path in bundle.rglob("*")) < 35e6
    venv.create(bare, symlinks=True)
    result = subprocess.run(
        [bundle / "run", *QUICK_TIMING],
        cwd=tmp_path,
        env={"PATH": str(bare / "bin"), "LD_LIBRARY_PATH": str(DOUBLE.parent)},
        check=False,
    )
    text = (tmp_path / "gpu-report.txt").read_text()
    assert "timing: passed\ncomparison: passed\nframeworks: passed\nmanual: SKIPPED" in text, text
    assert result.returncode == ("FAILED" in text)
