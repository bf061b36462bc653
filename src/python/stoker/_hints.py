"""What to write here for the names that people bring from other libraries."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec

from ._errors import InvalidError

Arguments = ParamSpec("Arguments")

# Keys are in lower case without underscores, so that ToTensor and to_tensor are one.
_OPERATORS = {
    "dataloader batch prefetch": "stoker.Loader(pipeline, batch_size)",
    "shuffle": "stoker.Loader(pipeline, shuffle=True)",
    "shard": 'stoker.Loader(pipeline, rank="auto")',
    "imagefolder readimages readfiles": "stoker.read_folder(root)",
    "readcsv readtsv readjsonl": "stoker.read_manifest(path)",
    "readtar readzip webdataset": "stoker.read_webdataset(paths)",
    "cocodetection": "stoker.read_coco(annotations, root)",
    "vocdetection": "stoker.read_voc(root, split=...)",
    "yolodataset": "stoker.read_yolo(path, split=...)",
    "tensordataset fromnumpy": "stoker.read_arrays(**arrays)",
    "dataset": "stoker.read_python(dataset)",
    "compose": "steps in a chain, or pipeline.then(other)",
    "decode": "decode_image(), decode_audio() or decode_video()",
    "randomhorizontalflip horizontalflip hflip randomflip": "flip(p=0.5)",
    "randomverticalflip verticalflip vflip": 'flip(axis="vertical", p=0.5)',
    "randomrotation randomrotate": 'rotate(angle={"uniform": [-10, 10]})',
    "randomaffine": "affine(), with distributions as arguments",
    "randomperspective": "perspective(p=0.5)",
    "randomgrayscale": "grayscale(p=0.1)",
    "randomapply": "the step's p=",
    "randomchoice": "one_of(pipelines)",
    "sanitizeboundingboxes": "filter_boxes()",
    "totensor": "normalize(), which gives float32 CHW in 0..1",
    "todtype astype": "cast(dtype, scale=True)",
    "powertodb": "to_decibels()",
    "amplitudetodb": "to_decibels(), with multiplier=20 for amplitudes",
    "randomsplit": "split(part)",
    "lambda": "map(fn)",
}
_LOADER_OPTIONS = {
    "num_workers": "threads=, or leave it out",
    "num_threads": "threads=",
    "persistent_workers": "nothing: the threads always persist",
    "prefetch_factor": "prefetch=, in batches",
    "drop_last": 'last="drop"',
    "generator": "seed=",
    "worker_init_fn": "seed=",
    "collate_fn": "the steps pad(), stack() or map(fn, batch=True)",
    "sampler": 'shuffle=, rank="auto", or a step such as weighted() or subset()',
    "batch_sampler": "a step such as bucket_by_length() or reorder()",
    "dataset": "stoker.read_python(dataset) as the pipeline",
    "timeout": "remote_timeout= for a server's silence",
}


def in_place_of(name: str) -> str | None:
    """What does the job of another library's transform or data set."""
    word = name.lower().replace("_", "")
    return next((ours for theirs, ours in _OPERATORS.items() if word in theirs.split()), None)


def refusing_foreign_options(start: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """For a loader's __init__, whose signature stays as it is."""

    @functools.wraps(start)
    def checked(*values: Arguments.args, **keywords: Arguments.kwargs) -> None:
        for name in keywords:
            if name in _LOADER_OPTIONS:
                raise InvalidError(f"a loader has no option {name}; use {_LOADER_OPTIONS[name]}")
        start(*values, **keywords)

    return checked
