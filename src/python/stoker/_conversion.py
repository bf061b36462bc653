"""What the converters share: reading every setting of a step, and saying what cannot be done."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ._errors import InvalidError
from ._pipeline import Pipeline
from ._runtime import operators
from ._steps import Step, plain

_REQUIRED: Any = object()


class NoEquivalent(Exception):
    """Its text completes "X has no equivalent in Stoker: ...", or is empty."""


class Settings:
    """A foreign step's settings. One that no rule has read is one that would be dropped."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values, self._unread = values, set(values)

    def __call__(self, name: str, default: Any = _REQUIRED) -> Any:
        self._unread.discard(name)
        if default is _REQUIRED and name not in self._values:
            raise NoEquivalent(f"it lacks the setting {name}, so it is of an unknown version")
        return self._values.get(name, default)

    def ignore(self, names: str) -> None:
        """For settings that cannot change the result."""
        self._unread -= set(names.split())

    def require(self, name: str, *allowed: Any) -> None:
        if (value := self(name, allowed[0])) not in allowed:
            raise NoEquivalent(f"it has {name}={value!r}, and only {allowed[0]!r} converts")

    def pick(self, name: str, meanings: Mapping[Any, Any], default: Any = _REQUIRED) -> Any:
        value = self(name, default)
        value = getattr(value, "value", value)
        if value not in list(meanings):
            known = ", ".join(map(repr, meanings))
            raise NoEquivalent(f"it has {name}={value!r}, and only these convert: {known}")
        return meanings[value]

    def check_all_read(self) -> None:
        if self._unread:
            raise NoEquivalent(f"the setting {min(self._unread)} is not known")


@dataclasses.dataclass
class Conversion:
    """One call of a converter: its steps so far."""

    converter: str
    steps: list[Step] = dataclasses.field(default_factory=list)

    def add(self, operator: str, **arguments: Any) -> None:
        """Leaves out what is the default, so that the pipeline prints as one would write it."""
        usual = _defaults()[operator]
        with _refusing():
            given = {
                name: value
                for name, value in arguments.items()
                if value is not None and plain(name, value) != usual[name]
            }
            step = Step(operator, given)
            step.append_to(Pipeline()._native)
        self.steps.append(step)

    def add_sometimes(self, steps: Sequence[Step], p: float) -> None:
        if p >= 1 or not steps:
            self.steps += steps
        elif len(steps) == 1 and _takes_p(steps[0]):
            self.add(steps[0].operator, **steps[0].arguments, p=p)
        else:
            self.add("one_of", pipelines=[pipeline_of(steps)], p=p)

    def add_choice(
        self,
        branches: Sequence[Sequence[Step]],
        weights: Sequence[float] | None = None,
        p: float = 1,
    ) -> None:
        if len(branches) == 1:
            self.add_sometimes(branches[0], p)
            return
        uneven = weights if weights and len(set(weights)) > 1 else None
        self.add("one_of", pipelines=[*map(pipeline_of, branches)], weights=uneven, p=p)

    @contextlib.contextmanager
    def branch(self) -> Iterator[list[Step]]:
        """Collects what is added inside."""
        outer, self.steps = self.steps, []
        try:
            yield self.steps
        finally:
            self.steps = outer

    def refusal(self, what: str, cause: Exception, advice: str) -> InvalidError:
        reason = f": {cause}" if str(cause) else ""
        return InvalidError(
            f"{self.converter}: {what} has no equivalent in Stoker{reason}. {advice}"
        )

    def finish(self) -> Pipeline:
        return pipeline_of(self.steps)


@contextlib.contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise NoEquivalent(error) from None


def check_on(step: Step, **fields: Any) -> None:
    """For a step that reads its arguments only once it has a sample."""
    with _refusing():
        pipeline_of([step]).apply(fields, seed=0)


def mask_role(fill: float) -> Step:
    """The same transform also serves samples without a mask."""
    return Step("set_role", {"field": "mask", "role": "mask", "fill": fill, "missing_ok": True})


def pipeline_of(steps: Sequence[Step]) -> Pipeline:
    made = Pipeline()
    for step in steps:
        made = made._with(step)
    return made


@functools.cache
def _defaults() -> dict[str, dict[str, Any]]:
    return {
        name: {each["name"]: each.get("default") for each in operator["parameters"]}
        for name, operator in operators().items()
    }


def _takes_p(step: Step) -> bool:
    return "p" in _defaults()[step.operator] and "p" not in step.arguments


def uniform(bounds: Sequence[float] | None, factor: float = 1, offset: float = 0) -> Any:
    if bounds is None:
        return None
    low, high = sorted(round(bound * factor + offset, 12) for bound in bounds)
    return low if low == high else {"uniform": [low, high]}


def any_of(values: Any) -> Any:
    if not isinstance(values, Sequence):
        return values
    return values[0] if len(values) == 1 else {"choice": list(values)}


def class_name(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"
