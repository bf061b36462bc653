"""Pipelines, and the functions that start one."""

from __future__ import annotations

import functools
import json
import os
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from . import _native
from ._arrays import ArrayReader
from ._errors import InvalidError, choice, file_path, flag, string, whole_number
from ._fields import OWN_FIELDS, WrongValue, as_array, by_field, guess_layout
from ._frameworks import Framework, converter, field_value
from ._map import Map
from ._operators import _Operators
from ._readers import IndexedReader, StreamReader
from ._reports import Preview
from ._runtime import operators, report_messages
from ._steps import CustomStep, Kind, Step

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Shape = Sequence[int | None]
Layouts = str | Mapping[str, str] | None


class Pipeline(_Operators):
    """A reader and a list of steps. It never changes: each method gives a longer one.

    Pipeline() is the empty one, for steps that apply() runs on samples in memory.

    A step's leading parameters may be given in order, as help() shows, and all others need their
    names. Paths, which may start with ~, tuples, and NumPy's arrays and dtypes are accepted. A
    mistake raises InvalidError at once, or after a Python step when the loader opens. A pipeline
    prints as the code that makes it, and pickles if its functions and data do.
    """

    def __init__(self) -> None:
        self._native = _native.empty()
        self._loaded: _native.Pipeline | None = None  # The first steps, if the library made them.
        self._added: tuple[Step, ...] = ()
        self._applied: _native.Pipeline | None = None

    @classmethod
    def _of(cls, loaded: _native.Pipeline) -> Self:
        made = cls()
        made._native = made._loaded = loaded
        report_messages()
        return made

    def _with(self, step: Step) -> Self:
        longer = type(self)()
        longer._native = step.append_to(self._native)
        longer._loaded, longer._added = self._loaded, (*self._added, step)
        report_messages()
        return longer

    def _steps(self) -> list[Step]:
        loaded = json.loads(self._loaded.to_json())["steps"] if self._loaded else []
        return [*(Step(step.pop("op"), step) for step in loaded), *self._added]

    def _batching_step(self) -> str | None:
        """The step that makes the batches, if they are not simply batch_size rows each."""
        names = (step.operator for step in self._steps())
        return next((name for name in names if name in ("batch_by_size", "bucket_by_aspect")), None)

    def _stream(self) -> StreamReader | None:
        first = self._added[0] if self._added else None
        return first if isinstance(first, StreamReader) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_steps, (self._steps(),)

    def __repr__(self) -> str:
        steps = self._steps()
        calls = [repr(step) for step in steps]
        if not steps or not _is_reader(steps[0]):
            calls.insert(0, "Pipeline()")
        return f"stoker.{calls[0]}" if len(calls) == 1 else "(stoker." + "\n .".join(calls) + ")"

    if not TYPE_CHECKING:

        def __iter__(self):
            raise InvalidError("a pipeline only lists steps; iterate over stoker.Loader(pipeline)")

    def then(self, other: Pipeline) -> Self:
        """This pipeline followed by the steps of another, which has no reader."""
        if not isinstance(other, Pipeline):
            raise InvalidError(f"then takes a Pipeline, not a {type(other).__name__}")
        return functools.reduce(lambda longer, step: longer._with(step), other._steps(), self)

    def map(
        self,
        fn: Callable[..., Any],
        *,
        jit: Literal["numba"] | None = None,
        input: str | Sequence[str] | None = None,
        output: str | Sequence[str] | None = None,
        batch: bool = False,
        shape: Shape | Literal["same"] | Mapping[str, Any] | Callable[..., Any] | None = None,
        dtype: Any = None,
        layout: Layouts = None,
        p: float | Mapping[str, Any] | None = None,
        name: str | None = None,
        **keywords: Any,
    ) -> Self:
        """Adds a step that calls `fn` with the input fields, and stores what it returns.

        `fn` runs on several threads at once, and once more when a loader opens, where the first
        good sample of 16 fixes each output's dtype and rank. Scalars arrive as numbers, and text as
        str. If it has a parameter `rng`, that is a stoker.Random. If it has a parameter `out`, it
        fills that and returns nothing.

        A transform of torchvision is given the picture as a tensor, or as a Pillow image if it
        makes a tensor itself. One that would move a picture without its companions is refused, and
        so is a function that hands a NumPy array to a transform of v2, which would ignore it.

        Args:
            jit: "numba" compiles `fn`, which then needs no GIL.
            input: One field or several. By default "image", or else the sample's first field.
            output: Likewise; by default the inputs. For several, `fn` returns a tuple.
            batch: Call `fn` once a batch, with a first axis of rows.
            shape: An output's shape, or "same" as its input's, which makes it dense. Or a function
                of the inputs that gives the shapes of the arrays that `fn` is to fill; it also
                gets `rng` and any keywords that it names. None is an extent that varies.
            dtype: What an output is converted to, or the type of an array to fill.
            layout: An output's axes, such as "CHW", where they are not the input's.
            p: The chance that the step runs.
            name: The step's name, which keys its random draws.
            keywords: Passed on to `fn`.

        `shape`, `dtype` and `layout` are for the first output, or are dicts by output.
        """
        fields = {
            "input": input,
            "output": output,
            "shape": shape,
            "dtype": dtype,
            "layout": layout,
        }
        return self._with(
            Map(fn, keywords, jit=jit, batch=flag("batch", batch), p=p, name=name, **fields)
        )

    @property
    def _without_reader(self) -> _native.Pipeline:
        # Python 3.11's cached_property has one lock for all pipelines, which a fork can inherit.
        if self._applied is None:
            steps = self._steps()
            reads = steps and _is_reader(steps[0])
            self._applied = _from_steps(steps[1:])._native if reads else self._native
        return self._applied

    def apply(
        self,
        sample: Mapping[str, Any] | None = None,
        /,
        *,
        seed: int | None = None,
        epoch: int | None = None,
        position: int | None = None,
        framework: Framework = "numpy",
        layout: Layouts = None,
        **fields: Any,
    ) -> dict[str, Any]:
        """Runs the steps on one sample in memory, on this thread, and returns its fields.

        The sample, a dict or keywords, takes the place of the reader if there is one. `seed`,
        `epoch` and `position` fix the random draws, as in a loader; one that is left out is 0.
        Without any of them each call draws anew, from a seed that the module `random` gives.
        """
        if seed is None and epoch is None and position is None:
            seed = random.getrandbits(64)
        convert = converter(framework)
        batch = self._without_reader.apply(
            _input_fields({**(sample or {}), **fields}, layout),
            whole_number("seed", 0 if seed is None else seed, 0, 2**64 - 1),
            whole_number("epoch", 0 if epoch is None else epoch, 0, 2**32 - 1),
            whole_number("position", 0 if position is None else position, 0, 2**63 - 1),
        )
        report_messages()
        return {
            name: field_value(name, field, convert)[0]
            for name, field in batch.fields().items()
            if name not in OWN_FIELDS
        }

    def preview(
        self,
        count: int = 16,
        *,
        field: str | None = None,
        columns: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        on_error: Literal["raise", "skip"] = "raise",
    ) -> Preview:
        """A contact sheet of some samples with normalisation undone, which a notebook shows."""
        from ._loader import Loader

        count, shuffle = whole_number("count", count, 1, 2**31 - 1), flag("shuffle", shuffle)
        choice("on_error", on_error, ("raise", "skip"))
        open_loader = functools.partial(
            Loader, self, count, seed=seed, on_error=on_error, prefetch=1, world_size=1
        )
        try:
            loader = open_loader(shuffle=shuffle)
        except InvalidError:
            if not shuffle:
                raise
            loader = open_loader()  # A stream cannot be shuffled, and any other fault will recur.
        with loader:
            field = None if field is None else string("field", field)
            return loader._preview(field, whole_number("columns", columns or 0, 0, 2**31 - 1))

    def save(self, path: Path) -> None:
        """Writes a pipeline file, for stoker.load(), the command and C. Python steps cannot be."""
        self._native.save(file_path("path", path))

    def to_json(self) -> str:
        """The text of a pipeline file, with paths as they were given."""
        return self._native.to_json()


def native_steps(taker: str, pipeline: Pipeline) -> _native.Pipeline:
    if not isinstance(pipeline, Pipeline):
        found = type(pipeline).__name__
        raise InvalidError(f"{taker} takes a Pipeline, not a {found}; see read_folder()")
    return pipeline._native


def _from_steps(steps: Iterable[Step]) -> Pipeline:
    return functools.reduce(Pipeline._with, steps, Pipeline())


def _is_reader(step: Step) -> bool:
    if isinstance(step, CustomStep):
        return Kind.READER in step.kind
    return _operator_reads(step.operator)


@functools.cache
def _operator_reads(name: str) -> bool:
    """Describing every operator takes milliseconds, and none changes its kind."""
    return bool(operators()[name]["kind"] == "reader")


def _input_fields(sample: Mapping[str, Any], layout: Layouts) -> list[tuple[str, str, str, Any]]:
    if not sample:
        raise InvalidError("apply needs a sample's fields, as in apply(image=array)")
    layouts = by_field("layout", layout, list(sample))
    try:
        arrays = {name: as_array(name, value) for name, value in sample.items()}
    except WrongValue as error:
        raise InvalidError(f"apply was given {error}") from None
    return [
        (name, dtype, layouts.get(name, guess_layout(array.shape)), array)
        for name, (array, dtype) in arrays.items()
    ]


def load(path: Path) -> Pipeline:
    """Reads a pipeline file. Relative paths in it are relative to that file."""
    return Pipeline._of(_native.load(file_path("path", path)))


def from_json(text: str) -> Pipeline:
    """Reads the text of a pipeline file."""
    return Pipeline._of(_native.from_json(string("text", text).encode()))


def recipe(name: str, source: Path) -> Pipeline:
    """A built-in pipeline, such as "imagenet-train", over a folder, a list or shards."""
    return Pipeline._of(_native.recipe(string("name", name), file_path("source", source)))


def read_python(
    dataset: Any,
    *,
    fields: str | Sequence[str] | None = None,
    shape: Shape | Mapping[str, Shape] | None = None,
    layout: Layouts = None,
    thread_safe: bool = False,
    same_on_all_ranks: bool = False,
    name: str | None = None,
) -> Pipeline:
    """Reads the items of anything with __len__ and __getitem__, or of an iterable as a stream.

    An item is a dict of values, a tuple or one value. A value is an array or anything that
    becomes one, a number, text or bytes. The first item fixes each field's dtype and rank.
    A saved state is checked against the data set's length only.

    If the data set, or one that it wraps, has set_epoch(), that is called with the loader's epoch
    while no thread is reading an item. An epoch that changes the length is an error.

    Args:
        dataset: The items, or a function that gives a new iterable of them for each epoch.
        fields: The names of a tuple's values, or the keys of a dict to keep. By default the first
            value is "image" if it has two or more axes and else "data", and the second "label".
        shape: Makes the first field dense; or a dict by field.
        layout: The first field's axes, such as "CHW", or a dict by field. By default two axes are
            HW, and three are HWC if the last has at most 4 values, or else CHW if the first has.
        thread_safe: Let several threads be in __getitem__ at once.
        same_on_all_ranks: Says that a stream has all samples on every rank, although it knows
            the number of ranks.
        name: The step's name.
    """
    options = {"fields": fields, "shape": shape, "layout": layout, "name": name}
    if IndexedReader.accepts(dataset):
        return Pipeline()._with(
            IndexedReader(dataset, thread_safe=flag("thread_safe", thread_safe), **options)
        )
    same = flag("same_on_all_ranks", same_on_all_ranks)
    return Pipeline()._with(StreamReader(dataset, same_on_all_ranks=same, **options))


def read_arrays(**arrays: Any) -> Pipeline:
    """Reads row i of each array as sample i, with no copy of the arrays.

    Each keyword names a field. A list of arrays, strings or bytes gives a ragged one. Two keywords
    are options unless they are given arrays: `layout`, as in read_python(), and `name`. Memory
    maps, and arrays of h5py, Zarr and the like over 64 MiB, stay on disk; keep the files of the
    latter open. A saved state is checked against `label`, `labels`, `target`, `targets` and `y`.
    """
    options = {
        option: arrays.pop(option)
        for option in ("layout", "name")
        if isinstance(arrays.get(option, ()), str | Mapping | None)
    }
    return Pipeline()._with(ArrayReader(arrays, **options))
