"""Teaches Numba about `rng` and the extension's services, for the code that _jit.py writes."""

# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators, allow-subclassing-any

from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba import carray, extending, types
from numba.core import cgutils, ir

from . import _native
from ._rng import Random

_SHAPE_WORDS = 8
_ASSIGNMENTS = (ir.SetItem, ir.StaticSetItem)


def _service(name, signature):
    binding.add_symbol(f"stoker_python_{name}", _native.services()[name])
    return types.ExternalFunction(f"stoker_python_{name}", signature)


fetch_input = _service("input", types.intp(types.intp, types.int64))
fetch_output = _service("output", types.intp(types.intp, types.int64))
_draw_uniform = _service("uniform", types.float64(types.intp))
_draw_normal = _service("normal", types.float64(types.intp))
_draw_integer = _service("integer", types.int64(types.intp, types.int64, types.int64))


class RandomType(types.Type):
    def __init__(self):
        super().__init__(name="stoker.Random")


random_type = RandomType()
extending.typeof_impl.register(Random)(lambda value, context: random_type)


@extending.register_model(RandomType)
class _RandomModel(extending.models.StructModel):
    def __init__(self, manager, kind):
        super().__init__(manager, kind, [("call", types.intp)])


extending.make_attribute_wrapper(RandomType, "call", "_call")


def _random_at(context, builder, address):
    made = cgutils.create_struct_proxy(random_type)(context, builder)
    made.call = address
    return made._getvalue()


@extending.unbox(RandomType)
def _unbox_random(kind, value, unboxing):
    draws = unboxing.pyapi.object_getattr_string(value, "_draws")
    number = unboxing.pyapi.call_method(draws, "address")
    address = unboxing.unbox(types.intp, number)
    unboxing.pyapi.decref(number)
    unboxing.pyapi.decref(draws)
    made = _random_at(unboxing.context, unboxing.builder, address.value)
    return extending.NativeValue(made, is_error=address.is_error)


@extending.intrinsic
def as_random(typing, call):
    def generate(context, builder, signature, arguments):
        return _random_at(context, builder, arguments[0])

    return random_type(types.intp), generate


@extending.intrinsic
def as_pointer(typing, address):
    def generate(context, builder, signature, arguments):
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return types.voidptr(types.intp), generate


@extending.overload_method(RandomType, "random")
def _random(rng):
    return lambda rng: _draw_uniform(rng._call)


@extending.overload_method(RandomType, "uniform")
def _uniform(rng, low=0.0, high=1.0):
    def uniform(rng, low=0.0, high=1.0):
        return np.float64(low) + (np.float64(high) - np.float64(low)) * _draw_uniform(rng._call)

    return uniform


@extending.overload_method(RandomType, "normal")
def _normal(rng, loc=0.0, scale=1.0):
    return lambda rng, loc=0.0, scale=1.0: loc + scale * _draw_normal(rng._call)


@extending.register_jitable
def _integer_between(rng, low, high):
    if low >= high:
        raise ValueError("low >= high")
    return _draw_integer(rng._call, low, high)


@extending.overload_method(RandomType, "integers")
def _integers(rng, low, high=None):
    if not isinstance(low, types.Integer):
        return None
    if isinstance(high, types.Integer):
        return lambda rng, low, high=None: _integer_between(rng, np.int64(low), np.int64(high))
    if high is None or isinstance(high, types.Omitted | types.NoneType):
        return lambda rng, low, high=None: _integer_between(rng, np.int64(0), np.int64(low))
    return None


@numba.njit(inline="always")
def shape_of(call):
    return carray(as_pointer(call), _SHAPE_WORDS, np.int64)


@numba.njit
def copy_flat(source, target):
    from_flat, to_flat = source.reshape(source.size), target.reshape(target.size)
    for at in range(to_flat.size):
        to_flat[at] = from_flat[at]


def guarded(work: Any) -> Any:
    """A C function that returns 0 for an exception, which Numba would otherwise print."""

    def entry(call):
        try:
            return work(call)
        except Exception:
            return 0

    return numba.cfunc(types.int32(types.intp))(entry)


def _is_read_only(kind):
    if isinstance(kind, types.BaseTuple):
        return any(map(_is_read_only, kind))
    array = getattr(kind, "array_type", kind)  # Of `.flat`.
    return isinstance(array, types.Array) and not array.mutable


def _call_may_write(callee, signature):
    if isinstance(callee, types.Dispatcher):
        return may_write_to_read_only(callee.dispatcher)
    if isinstance(function := getattr(callee, "typing_key", None), np.ufunc):
        return any(map(_is_read_only, signature.args[function.nin :]))
    # What returns nothing, as sort() and fill() do, is called for its effect.
    target = signature.recvr or (signature.args[0] if signature.args else None)
    return signature.return_type == types.none and _is_read_only(target)


def may_write_to_read_only(dispatcher: Any) -> bool:
    """Numba refuses `array[i] = x` on a read-only array, but lets `array += x` and others by."""
    for compiled in dispatcher.overloads.values():
        typed = compiled.type_annotation
        if not hasattr(typed, "calltypes"):  # Loaded from Numba's cache.
            return True
        for node, signature in typed.calltypes.items():
            operation = getattr(node, "op", None)
            if operation == "call":
                writes = _call_may_write(typed.typemap.get(node.func.name), signature)
            else:
                assigns = operation == "inplace_binop" or isinstance(node, _ASSIGNMENTS)
                writes = assigns and _is_read_only(signature.args[0])
            if writes:
                return True
    return False
