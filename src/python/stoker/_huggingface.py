"""Reads a Dataset of the datasets package from the Arrow files behind it."""

from __future__ import annotations

import functools
import importlib
import itertools
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _operators
from ._errors import InvalidError
from ._pipeline import Pipeline

_MEDIA = ("Image", "Audio", "Video")
_ROWS_A_COPY = 256


class _Stored(NamedTuple):
    """Where a table is on disk."""

    paths: list[str]
    rows: Any  # An array of the table's rows, counted through the files.
    total: int
    columns: dict[str, str]  # The stored name of each of the table's columns.
    all_columns: bool


def _class_names(feature: Any) -> Any:
    """All that a feature has, however deep, in a form that can be compared."""
    if isinstance(feature, Mapping):
        return {key: names for key, each in feature.items() if (names := _class_names(each))}
    if isinstance(feature, list):
        return _class_names(feature[0])
    if hasattr(feature, "feature"):
        return _class_names(feature.feature)
    return getattr(feature, "names", None)


def _stored_block(block: Any, features: Any) -> _Stored | None:
    """Follows what was done to a mapped file. None if its values may not be the file's."""
    if not hasattr(block, "replays") or not os.path.isfile(block.path):
        return None
    whole = type(block).from_file(block.path)
    rows, columns = range(len(whole)), {name: name for name in whole.column_names}
    for action, arguments, keywords in block.replays:
        if action == "slice":
            bounds = dict(zip(("offset", "length"), arguments)) | keywords
            rows = rows[bounds.get("offset", 0) :][: bounds.get("length")]
        elif action == "rename_columns" and len(arguments) == 1 and isinstance(arguments[0], list):
            columns = dict(zip(arguments[0], columns.values(), strict=True))
        elif action == "drop" and len(arguments) == 1 and isinstance(arguments[0], list):
            columns = {new: old for new, old in columns.items() if new not in arguments[0]}
        elif action == "select" and len(arguments) == 1 and set(arguments[0]) <= set(columns):
            columns = {name: columns[name] for name in arguments[0]}
        elif action not in ("cast", "replace_schema_metadata"):
            return None
    if len(rows) != len(block) or list(columns) != block.column_names:
        return None
    stored_features = type(features).from_arrow_schema(whole.schema)
    for name, stored in columns.items():
        if block.schema.field(name).type != whole.schema.field(stored).type:
            return None
        if _class_names(features.get(name)) != _class_names(stored_features[stored]):
            return None
    unchanged = list(columns) == whole.column_names
    return _Stored([block.path], np.arange(rows.start, rows.stop), len(whole), columns, unchanged)


def _stored(dataset: Any) -> _Stored | None:
    blocks = getattr(dataset.data, "blocks", [[dataset.data]])
    found = [_stored_block(row[0], dataset.features) if len(row) == 1 else None for row in blocks]
    parts = [part for part in found if part]
    if len(parts) < len(found) or any(part.columns != parts[0].columns for part in parts):
        return None
    starts = [0, *itertools.accumulate(part.total for part in parts)]
    rows = np.concatenate([start + part.rows for start, part in zip(starts, parts)])
    if dataset._indices is not None:
        rows = rows[dataset._indices.column(0).to_numpy()]
    paths = [part.paths[0] for part in parts]
    return _Stored(paths, rows, starts[-1], parts[0].columns, parts[0].all_columns)


@functools.cache
def _copies() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="stoker-")


def _copied(dataset: Any) -> _Stored:
    """Writes the rows to a file that lasts as long as the process."""
    ipc = importlib.import_module("pyarrow.ipc")
    schema = dataset.features.arrow_schema
    with (
        tempfile.NamedTemporaryFile(suffix=".arrow", dir=_copies().name, delete=False) as file,
        ipc.new_stream(file, schema) as writer,
    ):
        for table in dataset.with_format("arrow").iter(_ROWS_A_COPY):
            writer.write_table(table.select(schema.names).cast(schema))
    columns = {name: name for name in schema.names}
    return _Stored([file.name], np.arange(len(dataset)), len(dataset), columns, True)


def _only(field: str, names: list[str], usual: Sequence[str]) -> list[str]:
    if len(names) > 1 and not (chosen := [name for name in usual if name in names]):
        raise InvalidError(
            f"read_huggingface: give fields, since {field} may come from any of the columns "
            + ", ".join(names)
        )
    return chosen[:1] if len(names) > 1 else names


def _default_fields(features: Mapping[str, Any]) -> dict[str, str]:
    """Much as read_arrow chooses them, which cannot know what was renamed or removed."""
    kinds = {name: type(feature).__name__ for name, feature in features.items()}
    media = [name for name, kind in kinds.items() if kind in _MEDIA]
    data = _only("data", media, ("data", "image", "img", "jpg", "audio", "video"))
    if not data:
        return {name: name for name in features}
    labels = [name for name in ("label", "labels", "cls") if name in features][:1]
    classes = [name for name, kind in kinds.items() if kind == "ClassLabel"]
    return dict(zip(("data", "label"), data + (labels or _only("label", classes, ()))))


def _stored_name(source: str, columns: Mapping[str, str]) -> str:
    if source == "__key__":
        return source
    for name, stored in columns.items():
        if source == name or source.startswith(name + "."):
            return stored + source[len(name) :]
    raise InvalidError(
        f'read_huggingface: there is no column "{source}"; its columns are {", ".join(columns)}'
    )


def _check(dataset: Any) -> None:
    kind: Any = getattr(sys.modules.get("datasets"), "Dataset", ())
    is_dataset = isinstance(dataset, kind)
    if not is_dataset:
        hint = "for files or URLs, use read_parquet"
        if isinstance(dataset, Mapping):
            hint = f"choose one of the splits {', '.join(map(str, dataset))}"
        raise InvalidError(
            f"read_huggingface takes a datasets.Dataset, not a {type(dataset).__name__}; {hint}"
        )
    if dataset.format["type"] == "custom":
        raise InvalidError(
            "read_huggingface cannot apply the data set's transform; give it "
            "dataset.with_format(None) and add steps to the pipeline, or use read_python"
        )
    if not len(dataset):
        raise InvalidError("read_huggingface: the data set has no rows")


def read_huggingface(
    dataset: Any, *, fields: str | Sequence[str] | Mapping[str, str] | None = None, **options: Any
) -> Pipeline:
    """Reads a datasets.Dataset, so that sample i is dataset[i], with no Python in the workers.

    One that is stored in Arrow files is read there, also after select, filter, shuffle, split,
    concatenation or renaming. Any other is first copied to a temporary file.

    The result can be saved as a pipeline file. A data set with a transform is refused, and so is an
    IterableDataset: give its files to read_parquet().

    Args:
        fields: The column that each field comes from. By default `data` is the picture, sound or
            video, and `label` any label; a table without media gives all of its columns.
        options: Those of read_arrow: types, label_type, classes, fill, root and name.
    """
    _check(dataset)
    stored = _stored(dataset) or _copied(dataset)
    if fields is None and not stored.all_columns:
        fields = _default_fields(dataset.features)
    if fields is not None:
        listed = [fields] if isinstance(fields, str) else fields
        named = listed if isinstance(listed, Mapping) else {name: name for name in listed}
        options["fields"] = {
            field: ";".join(
                _stored_name(each.strip(), stored.columns) for each in source.split(";")
            )
            for field, source in named.items()
        }
    if len(stored.rows) != stored.total or np.any(stored.rows != np.arange(stored.total)):
        options["rows"] = stored.rows.tolist()
    # The datasets package opens a relative path from the working directory.
    options.setdefault("root", os.getcwd())
    pipeline: Pipeline = _operators._reader("read_arrow", Pipeline)(stored.paths, **options)
    return pipeline
