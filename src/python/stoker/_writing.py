"""Writing a data set as containers, and its seek index."""

from __future__ import annotations

import json
from typing import Any, Literal

from . import _native
from ._errors import choice, file_path, flag, optional_count, whole_number
from ._pipeline import Path, Pipeline, native_steps
from ._runtime import with_data

_BATCH_SIZE = 64  # The command's.
_CLEAN_UP_SECONDS = 5
_INT64 = 2**63 - 1


def _loading(threads: int | None, max_consecutive_errors: int) -> dict[str, int]:
    return {
        "batch_size": _BATCH_SIZE,
        "world_size": 1,
        "threads": optional_count("threads", threads, lowest=0),
        "max_consecutive_errors": optional_count("max_consecutive_errors", max_consecutive_errors),
    }


def pack(
    pipeline: Pipeline,
    folder: Path,
    *,
    format: Literal["webdataset", "tfrecord", "lmdb", "leveldb", "parquet"] = "webdataset",
    encoding: Literal["auto", "caffe", "caffe2", "raw"] = "auto",
    shard_samples: int | None = None,
    shard_bytes: int | None = None,
    quality: int = 90,
    lossless: bool = False,
    overwrite: bool = False,
    shuffle: bool = False,
    seed: int = 0,
    threads: int | None = None,
    on_error: Literal["raise", "skip"] = "raise",
    max_consecutive_errors: int = 1000,
) -> int:
    """Writes an epoch of a pipeline as a new data set, and returns how many samples that has.

    Args:
        folder: The folder to make. It appears whole or not at all.
        encoding: What a database's values are; "auto" is the simplest that holds the fields.
        shard_samples: A shard ends on reaching this or shard_bytes; with neither, at 1 GB.
        quality: Of the JPEG that a decoded `image` becomes.
        lossless: It becomes a PNG instead.
        overwrite: Replaces a folder that holds only a packed data set.

    The other arguments are Loader's.
    """
    steps = native_steps("pack", pipeline)
    packing = (
        file_path("folder", folder),
        choice("format", format, ("webdataset", "tfrecord", "lmdb", "leveldb", "parquet")),
        choice("encoding", encoding, ("auto", "caffe", "caffe2", "raw")),
        optional_count("shard_samples", shard_samples, highest=_INT64),
        optional_count("shard_bytes", shard_bytes, highest=_INT64),
        whole_number("quality", quality, 1, 100),
        flag("lossless", lossless),
        flag("overwrite", overwrite),
    )
    loading = _loading(threads, max_consecutive_errors) | {
        "shuffle": flag("shuffle", shuffle),
        "seed": whole_number("seed", seed, 0, 2**64 - 1),
        "on_error": choice("on_error", on_error, ("raise", "skip")),
    }
    return with_data(
        lambda wanted: _native.pack((steps, wanted), packing, **loading), _CLEAN_UP_SECONDS
    )


def write_seek_index(
    pipeline: Pipeline, *, threads: int | None = None, max_consecutive_errors: int = 1000
) -> list[dict[str, Any]]:
    """Writes the seek index of the reader's JPEGs to the cache folder, for all later loaders.

    Returns what `stoker index --json` prints: a dict for each file that was written.
    """
    steps, loading = (
        native_steps("write_seek_index", pipeline),
        _loading(threads, max_consecutive_errors),
    )
    reports: list[dict[str, Any]] = json.loads(
        with_data(
            lambda wanted: _native.write_seek_index(steps, wanted, **loading), _CLEAN_UP_SECONDS
        )
    )
    return reports
