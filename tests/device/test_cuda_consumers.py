"""Consumers and frameworks take batches in order and in safety, against the driver's double."""

import ctypes
import pickle
import sys
import types

import numpy as np
import pytest
from support.package import sk

# isort: split
import cuda_cases as cases
from cuda_double import PIPELINE, double_driver, first_batch, needs_double
from cuda_driver import lent_tensor

pytestmark = needs_double
driver = pytest.fixture(double_driver, name="driver")


def read_on(driver, stream, capsule, like):
    """Queues a consumer's read. The result has its values once the stream has run."""
    result = np.zeros_like(like)
    driver.copy("DtoH", result.ctypes.data, lent_tensor(capsule).data, result.nbytes, stream)
    return result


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
