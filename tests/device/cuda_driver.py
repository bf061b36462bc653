"""The CUDA driver, or its double, as a consumer of batches uses it. Run, it names GPU 0."""

import ctypes
import sys
from ctypes import byref, c_float, c_int, c_size_t, c_void_p

NON_BLOCKING = 1


class DriverError(Exception):
    pass


class Driver:
    """Device 0's primary context, current on this thread until it is closed."""

    def __init__(self):
        try:
            self.library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise DriverError(f"no CUDA driver: {error}") from None
        self.call("cuInit", 0)
        self.device = self.made("cuDeviceGet", 0, kind=c_int)
        name = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", name, len(name), self.device)
        self.name = name.value.decode()
        self.is_double = hasattr(self.library, "double_count")
        self.call("cuCtxPushCurrent_v2", self.made("cuDevicePrimaryCtxRetain", self.device))
        self.stream = self.made("cuStreamCreate", NON_BLOCKING)

    def close(self):
        self.call("cuStreamDestroy_v2", self.stream)
        self.made("cuCtxPopCurrent_v2")
        self.call("cuDevicePrimaryCtxRelease_v2", self.device)

    def call(self, function, *arguments):
        if result := getattr(self.library, function)(*arguments):
            raise DriverError(f"{function} gave CUDA error {result}")

    def made(self, function, *arguments, kind=c_void_p):
        result = kind()
        self.call(function, byref(result), *arguments)
        return result

    def allocate(self, size):
        """Zeroed, as compute-sanitizer's initcheck fails a copy of what was never written."""
        memory = self.made("cuMemAlloc_v2", c_size_t(size))
        self.call("cuMemsetD8_v2", memory, ctypes.c_ubyte(0), c_size_t(size))
        self.wait()
        return memory

    def copy(self, way, target, source, size, stream=None):
        """Queues a copy, where `way` is HtoD, DtoD or DtoH."""
        stream = self.stream if stream is None else c_void_p(stream)
        ends = (c_void_p(getattr(end, "value", end)) for end in (target, source))
        self.call(f"cuMemcpy{way}Async_v2", *ends, c_size_t(size), stream)

    def wait(self):
        self.call("cuCtxSynchronize")

    def copy_bandwidth(self, size, repeats=10):
        """Bytes read plus bytes written in a second, by the fastest copy within the device."""
        source, target = self.allocate(size), self.allocate(size)
        start, end = self.made("cuEventCreate", 0), self.made("cuEventCreate", 0)
        times = []
        for _ in range(repeats):
            # The first copy keeps the device busy while the timed one is being queued.
            self.copy("DtoD", source, target, size)
            self.call("cuEventRecord", start, self.stream)
            self.copy("DtoD", target, source, size)
            self.call("cuEventRecord", end, self.stream)
            self.call("cuEventSynchronize", end)
            times.append(self.made("cuEventElapsedTime", start, end, kind=c_float).value / 1000)
        for event, memory in ((start, source), (end, target)):
            self.call("cuEventDestroy_v2", event)
            self.call("cuMemFree_v2", memory)
        return 2 * size / min(times)


class _Lent(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
    ]


def lent_tensor(capsule):
    """The start of the DLTensor in a capsule, which must stay alive."""
    pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return _Lent.from_address(pointer_in(capsule, b"dltensor"))


if __name__ == "__main__":
    try:
        print(Driver().name)
    except DriverError as error:
        print(error)
        sys.exit(1)
