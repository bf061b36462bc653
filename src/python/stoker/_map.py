"""The step that runs a user's function, as plain Python or compiled."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native, _torchvision
from ._errors import Error, InvalidError, SampleError, choice
from ._fields import (
    VARIES,
    Field,
    WrongValue,
    as_array,
    by_field,
    conform,
    dtype_name,
    field_names,
    guess_layout,
    open_field,
    read_shape,
    with_shape,
)
from ._frameworks import field_value, need, numpy_dtype
from ._function import Function
from ._rng import Random
from ._runtime import is_opening
from ._steps import TRIAL_SAMPLES, CustomStep, Kind, show_call

if TYPE_CHECKING:
    from ._jit import Compiled


@dataclasses.dataclass
class Plan:
    """A Map's fields in one loader."""

    inputs: list[Field]
    names: tuple[str, ...]  # Of the outputs.
    per_batch: bool
    shapes: dict[str, Any]
    dtypes: dict[str, str]
    outputs: list[Field] = dataclasses.field(default_factory=list)
    compiled: Compiled | None = None

    def partner(self, name: str) -> int:
        """The input that an output takes after."""
        names = [field.name for field in self.inputs]
        place = self.names.index(name)
        return names.index(name) if name in names else place if place < len(names) else 0

    def dtype_to_fill(self, name: str) -> str:
        return self.dtypes.get(name, self.inputs[self.partner(name)].dtype)

    def shape_to_fill(self, name: str, values: Sequence[Any]) -> tuple[int, ...]:
        if self.shapes.get(name, "same") == "same":
            return tuple(np.shape(values[self.partner(name)]))
        return (*([len(values[0])] if self.per_batch else []), *self.shapes[name])


class Map(CustomStep):
    def __init__(self, fn: Callable[..., Any], keywords: dict[str, Any], **options: Any) -> None:
        super().__init__("map", {"p": options["p"], "name": options["name"]})
        self.options = options
        self.jit = bool(choice("jit", options["jit"], (None, "numba")))
        self.per_batch = bool(options["batch"])
        self.inputs = _names_if_given("input", options["input"])
        self.outputs = _names_if_given("output", options["output"]) or self.inputs
        self.function = Function(fn, keywords, len(self.inputs) or 1)
        self.culprit = self.function.name
        converts = len(self.inputs) < 2 and not self.jit and not self.function.keywords
        self.converts = converts and _torchvision.needs_conversion(self.function.fn)
        self.measure = None
        if callable(options["shape"]):
            self.measure = Function(options["shape"], {}, self.function.inputs)
            for key in self.measure.names & self.function.keywords.keys():
                self.measure.keywords[key] = self.function.keywords[key]
            self.measure.check(0)
        self.fills = self.function.takes_out or self.measure is not None
        self.function.check((len(self.outputs) or 1) if self.fills else 0)
        self._choose_kind()
        if self.jit:
            need("numba", 'jit="numba"')
        if self.outputs or not any(isinstance(option, dict) for option in options.values()):
            self._plan([], self.outputs or ("image",))

    def _choose_kind(self) -> None:
        self.kind = Kind(0) if self.jit else Kind.STATEFUL
        self.default_output = (self.outputs or ("image",))[0]
        if self.per_batch:
            self.kind |= Kind.PER_BATCH
        if self.function.takes_rng or (self.measure and self.measure.takes_rng):
            self.kind |= Kind.RANDOM
        if self.options["p"] is not None:
            self.kind |= Kind.OPTIONAL
        if self.options["p"] is not None or self.converts:
            self.default_input = "image"
            self.arguments["input"] = self.inputs[0] if self.inputs else None

    def _plan(self, inputs: list[Field], names: tuple[str, ...]) -> Plan:
        shape = self.options["shape"]
        if self.measure or isinstance(shape, str):
            shapes = {} if self.measure else dict.fromkeys(names, shape)
        else:
            shapes = by_field("shape", shape, names)
        for name, given in shapes.items():
            shapes[name] = (
                given if isinstance(given, str) and given == "same" else read_shape(given)
            )
            if self.fills and given != "same" and VARIES in shapes[name]:
                raise InvalidError(f'map: to be filled, "{name}" needs its whole shape')
        dtypes = by_field("dtype", self.options["dtype"], names)
        dtypes = {name: dtype_name(dtype) for name, dtype in dtypes.items()}
        return Plan(inputs, names, self.per_batch, shapes, dtypes)

    def _declare_inputs(self, setup: _native.Setup) -> list[Field]:
        fields = []
        for place, name in enumerate(self.inputs or (self._usual_input(setup),)):
            tensor = setup.input(None if self.default_input and place == 0 else name)
            fields.append(Field(name, tensor.dtype, tensor.shape, tensor.layout))
        in_place = self.outputs in ((), (fields[0].name,))
        moves = self.converts and in_place and _torchvision.moves_pixels(self.function.fn)
        if moves and (companion := setup.first_companion()):
            raise InvalidError(
                f'the transform of torchvision would move the picture without "{companion}"; '
                "use steps such as flip() and resize(), which move both"
            )
        return fields

    def _usual_input(self, setup: _native.Setup) -> str:
        present = setup.field_names()
        if view := setup.view(None):
            return view
        if "image" in present or not present:
            return "image"
        if self.default_input:  # The library has chosen, in this order.
            return "video" if "video" in present else "audio"
        return present[0]

    def set_up(self, setup: _native.Setup) -> Plan | None:
        inputs = self._declare_inputs(setup)
        if setup.defer():
            return None
        # apply() sets up for every sample, and should not run the function twice each time.
        plans: dict[object, Plan] = vars(self).setdefault("_plans", {})
        key = tuple(open_field(*field) for field in inputs)
        if key in plans and not is_opening():
            plan = dataclasses.replace(plans[key], inputs=inputs)
        else:
            plan = self._plan(inputs, self.outputs or (inputs[0].name,))
            if self.jit:
                from ._jit import Compiled

                plan.compiled = plans[key].compiled if key in plans else Compiled(self, plan)
            plan.outputs = self._try_examples(setup, plan)
            plans[key] = plan
        for field in plan.outputs:
            shape = plan.shapes.get(field.name, field.shape)
            same = inputs[plan.partner(field.name)].shape
            setup.output(*with_shape(field, same if shape == "same" else shape))
        if plan.compiled:
            setup.use_code(plan.compiled.entry(plan))
        return plan

    def _try_examples(self, setup: _native.Setup, plan: Plan) -> list[Field]:
        """The outputs for the first sample that the function can handle."""
        failures: list[Exception] = []
        while len(failures) < TRIAL_SAMPLES:
            try:
                example = setup.example()
            except Error:
                if not failures:
                    raise
                example = None
            if example is None:
                break
            fields = example.fields()
            values = [
                _example_value(field.name, fields[setup.view(field.name) or ""], self.per_batch)
                for field in plan.inputs
            ]
            try:
                with _torchvision.refusing_ignored_arrays():
                    results = self._compute(plan, values, Random(_native.stand_in_draws()))
                return [
                    self._field_of(plan, *output, values) for output in zip(plan.names, results)
                ]
            except InvalidError:
                raise
            except Exception as failure:
                failures.append(failure)
        raise SampleError(self.describe(failures[0])) from failures[0]

    def _field_of(self, plan: Plan, name: str, result: Any, values: list[Any]) -> Field:
        array, dtype = as_array(name, result)
        if self.per_batch and (dtype == "text" or array.shape[:1] != (1,)):
            raise WrongValue(f'shape {array.shape} for "{name}" from a batch of one row')
        shape, partner = array.shape[self.per_batch :], plan.partner(name)
        layout = plan.inputs[partner].layout
        if len(layout) != len(shape):
            layout = guess_layout(shape)
        elif "C" in layout:
            before = values[partner][0] if self.per_batch else values[partner]
            if shape[layout.index("C")] != before.shape[layout.index("C")]:
                layout = guess_layout(shape) or layout
        layout = by_field("layout", self.options["layout"], plan.names).get(name, layout)
        return open_field(name, dtype, shape, layout)

    def _split(self, result: Any, names: Sequence[str]) -> Sequence[Any]:
        several = isinstance(result, tuple) or (isinstance(result, list) and len(names) > 1)
        results: Sequence[Any] = result if several else (result,)
        if len(results) != len(names):
            count = f"{len(results)} value{'s' * (len(results) != 1)}"
            raise WrongValue(f"{count} for {', '.join(names)}; name the fields with output=")
        return results

    def _compute(self, plan: Plan, values: list[Any], rng: Random) -> Sequence[Any]:
        functions = plan.compiled or self
        if not self.fills:
            layout = plan.inputs[0].layout
            if self.converts and "HW" in layout and isinstance(values[0], np.ndarray):
                returned = _torchvision.transformed(self.function.fn, values[0], layout)
            else:
                returned = functions.function(*values, rng)
            results = self._split(returned, plan.names)
            return [_converted(*output, plan.dtypes) for output in zip(plan.names, results)]
        if functions.measure:
            measured = functions.measure(*values, rng)
            shapes = self._split(measured, plan.names) if len(plan.names) > 1 else (measured,)
        else:
            shapes = [plan.shape_to_fill(name, values) for name in plan.names]
        outputs = [
            np.zeros(shape, numpy_dtype(plan.dtype_to_fill(name)))
            for name, shape in zip(plan.names, shapes)
        ]
        result = functions.function(*values, *outputs, rng)
        is_array = isinstance(result, np.ndarray) and result.size
        if is_array and not any(np.may_share_memory(result, output) for output in outputs):
            raise WrongValue("an array of its own, but it is to fill the one that it is given")
        return outputs

    def run(
        self, plan: Plan, index: int, epoch: int, inputs: list[Any], draws: _native.Draws
    ) -> list[Any]:
        values = [_value(field.name, tensor) for field, tensor in zip(plan.inputs, inputs)]
        results = self._compute(plan, values, Random(draws))
        if plan.compiled:
            raise RuntimeError("an exception on a worker that a second call did not repeat")
        return [
            conform(field, result, leading_axes=self.per_batch)
            for field, result in zip(plan.outputs, results)
        ]

    def __repr__(self) -> str:
        options = self.options | {"batch": self.per_batch or None} | self.function.keywords
        return show_call("map", self.function.name, arguments=options)


def _names_if_given(option: str, given: Any) -> tuple[str, ...]:
    return () if given is None else field_names(f"map: {option}", given)


def _value(name: str, tensor: Any) -> Any:
    value = field_value(name, tensor)
    return value[()] if isinstance(value, np.ndarray) and not value.ndim else value


def _example_value(name: str, field: Any, per_batch: bool) -> Any:
    rows = field_value(name, field)
    return rows if per_batch else rows[0]


def _converted(name: str, result: Any, dtypes: dict[str, str]) -> Any:
    if name not in dtypes:
        return result
    as_array(name, result)
    return np.asarray(result).astype(numpy_dtype(dtypes[name]), copy=False)
