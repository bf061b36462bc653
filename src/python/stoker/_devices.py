"""Batches on a GPU or in pinned memory: whose arrays they become, and on which stream."""

from __future__ import annotations

import collections
import importlib
import math
import re
import sys
from typing import Any

from . import _native
from ._errors import InvalidError, UnavailableError, choice
from ._frameworks import Converter, converter, narrowed, need, to_numpy, to_torch
from ._runtime import warn

CPU, CUDA = 0, 1
# A view keeps its whole batch, so a list of labels would fill the device. These are copied.
_SMALL_VALUES = 2**18


class DeviceArray:
    """A field on a GPU, for any library's `from_dlpack`. It keeps its whole batch alive."""

    def __init__(self, tensor: _native.Tensor) -> None:
        self._tensor = tensor

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        return self._tensor.shape

    @property
    def dtype(self) -> str:
        """The name of the elements' type."""
        return self._tensor.dtype

    @property
    def device(self) -> str:
        """Such as "cuda:0"."""
        return f"cuda:{self.__dlpack_device__()[1]}"

    def numpy(self) -> Any:
        """A copy on the CPU, once the batch is complete."""
        return to_numpy("", self._tensor.read())

    def __dlpack__(self, **options: Any) -> Any:
        return self._tensor.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._tensor.__dlpack_device__()

    def __array__(self, *options: Any, **keywords: Any) -> Any:
        raise TypeError(f"this array is on {self.device}; numpy() copies it to the CPU")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<stoker.DeviceArray of {self.dtype} {list(self.shape)} on {self.device}>"


def device_options(device: Any, pin_memory: bool, framework: str) -> dict[str, Any]:
    """Looks for the module and the driver, but does not start CUDA, which no fork survives."""
    name = str(device)
    if name == "cpu":
        return {"device": CPU, "device_index": 0, "pin_memory": bool(pin_memory) and _can_pin()}
    if not (match := re.fullmatch(r"cuda(?::([0-9]{1,9}))?", name)):
        raise UnavailableError(f'there is no device "{name}": give "cpu", "cuda" or "cuda:N"')
    _native.load_module("cuda")
    index = int(match[1]) if match[1] else _likely_device()
    return {"device": CUDA, "device_index": index, "pin_memory": False}


def _can_pin() -> bool:
    try:
        _native.load_module("cuda")
    except UnavailableError as error:
        warn(f"pin_memory needs CUDA, so batches are not pinned: {error}")
        return False
    return True


def _likely_device() -> int:
    torch = sys.modules.get("torch")
    return torch.cuda.current_device() if torch and torch.cuda.is_initialized() else 0


def current_device(framework: str) -> int:
    """What "cuda" stands for. Asking may start CUDA."""
    if framework == "cupy":
        return int(sys.modules["cupy"].cuda.Device().id)
    if framework == "jax":
        jax = sys.modules["jax"]
        # The default may also be None, or the name of a platform.
        chosen = jax.config.jax_default_device
        is_gpu = getattr(chosen, "platform", None) == "gpu"
        return int((chosen if is_gpu else jax.local_devices(backend="gpu")[0]).local_hardware_id)
    return _likely_device()


def loader_converter(framework: str, options: dict[str, Any]) -> Converter:
    choice("framework", framework, ("numpy", "torch", "jax", "cupy"))
    if options["device"] == CPU:
        if framework == "cupy":
            raise InvalidError('framework="cupy" needs device="cuda"')
        plain = converter(framework)
        return _to_pinned_torch if options["pin_memory"] and framework == "torch" else plain
    package = need(framework, f'framework="{framework}"')
    makers = {"numpy": _to_own, "torch": _to_torch, "cupy": _to_cupy}
    on_device = _JaxCopier() if framework == "jax" else makers[framework]

    def convert(name: str, tensor: _native.Tensor) -> Any:
        if tensor.on_cpu:
            copy = to_numpy(name, tensor).copy()
            return package.from_numpy(copy) if framework == "torch" else copy
        return on_device(name, tensor)

    return convert


def _to_own(name: str, tensor: _native.Tensor) -> Any:
    return DeviceArray(tensor)


def _to_pinned_torch(name: str, tensor: _native.Tensor) -> Any:
    """torch guards only its own pinned memory against reuse during a non-blocking copy."""
    torch = sys.modules["torch"]
    if torch.cuda.is_initialized():
        tensor.use(torch.cuda.current_stream().cuda_stream)
    return to_torch(name, tensor)


def _to_torch(name: str, tensor: _native.Tensor) -> Any:
    view = sys.modules["torch"].from_dlpack(tensor)
    return view.clone() if math.prod(tensor.shape) < _SMALL_VALUES else view


def _to_cupy(name: str, tensor: _native.Tensor) -> Any:
    """Always a copy, since CuPy may destroy the present stream while a view is still alive."""
    cupy = sys.modules["cupy"]
    with cupy.cuda.Device(tensor.__dlpack_device__()[1]):
        return cupy.from_dlpack(tensor).copy()


class _Loan:
    """Keeps a view of a batch until JAX has computed `token`."""

    def __init__(self, view: Any, token: Any) -> None:
        self.view, self.token = view, token

    def __del__(self) -> None:
        if not sys.is_finalizing():
            self.token.block_until_ready()


class _JaxCopier:
    """JAX gives memory back once its kernels are queued, on a stream that it does not name.

    So it gets a copy, and the batch is kept until that has been made. The token says when: it
    comes from the same call, and unlike the copy it cannot be donated.
    """

    def __init__(self) -> None:
        self._jax = jax = sys.modules["jax"]
        self._from_dlpack = importlib.import_module("jax.dlpack").from_dlpack
        self._copy = jax.jit(lambda view: (jax.numpy.copy(view), view.ravel()[:1] == 0))
        self._loans: collections.deque[_Loan] = collections.deque()

    def __call__(self, name: str, tensor: _native.Tensor) -> Any:
        while self._loans and self._loans[0].token.is_ready():
            self._loans.popleft()
        narrows = tensor.dtype.endswith("64") and not self._jax.config.jax_enable_x64
        # Copying in JAX would compile anew for each shape of a ragged field's rows.
        if narrows or math.prod(tensor.shape) < _SMALL_VALUES:
            array = (narrowed if narrows else to_numpy)(name, tensor.read())
            return self._jax.device_put(array, self._device(tensor.__dlpack_device__()[1]))
        view = self._from_dlpack(tensor)
        copy, token = self._copy(view)
        self._loans.append(_Loan(view, token))
        return copy

    def _device(self, index: int) -> Any:
        for device in self._jax.local_devices(backend="gpu"):
            if device.local_hardware_id == index:
                return device
        raise UnavailableError(f"JAX has no device cuda:{index}")
