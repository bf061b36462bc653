"""Runs a case, and sums its batches up in a form that holds on any machine."""

import collections
import contextlib
import hashlib
import json
import sys

import numpy as np
import pytest
from baselines import vector_cases
from baselines.releases import skip_without, write
from conftest import read_batch

MOST_LISTED = 32
# Far above what another C library does to a float's last places, and far below another draw.
TOLERANCE = {"rtol": 1e-5, "atol": 1e-6}
READER_MODULES = {
    "read_webdataset": "archive",
    "read_lmdb": "lmdb",
    "read_leveldb": "leveldb",
    "read_clips": "ffmpeg",
    "read_parquet": "parquet",
    "read_arrow": "parquet",
}


def skip_without_reader(steps):
    skip_without(READER_MODULES.get(steps[0]["op"]))
    if steps[0]["op"] == "read_lmdb" and (sys.byteorder, sys.maxsize) != ("little", 2**63 - 1):
        pytest.skip("an LMDB opens only on the kind of processor that wrote it")


def batches(stoker, *arguments, **options):
    output = stoker.folder / f"batches-{next(stoker.numbers)}"
    stoker("run", "--output", output, *arguments, **options)
    return [read_batch(folder) for folder in sorted(output.iterdir())]


@contextlib.contextmanager
def pipeline_file(release, steps):
    """Gives its name in the release's folder. Run from there, samples' keys are alike anywhere."""
    path = release / "case.json"
    path.write_text(json.dumps({"stoker": 1, "steps": steps}))
    try:
        yield path.name
    finally:
        path.unlink()


def run(stoker, release, steps, options, **more):
    with pipeline_file(release, steps) as name:
        return batches(stoker, name, *options.split(), cwd=release, **more)


def order(found):
    """Each batch's indexes, with ~INDEX for filler."""
    return [np.where(each["valid"], each["index"], ~each["index"]).tolist() for each in found]


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def sketch(values):
    """Floats cannot be hashed, so they give means under weights that depend on the place."""
    if values.dtype.kind != "f":
        return values.tolist() if values.size <= MOST_LISTED else digest(values.astype("<i8"))
    values = values.astype(np.float64)
    if values.size > MOST_LISTED:
        places = np.arange(values.size, dtype=np.int64)
        values = [np.mean(values * ((places + k) ** 2 * k % 251 / 125)) for k in (1, 17, 59, 101)]
    return [float(f"{value:.8g}") for value in values]


def summary(found):
    fields = collections.defaultdict(list)
    for batch in found:
        for name, rows in batch.items():
            fields[name] += list(rows)
    return {
        name: {
            "dtype": rows[0].dtype.name,
            "shapes": digest(repr([row.shape for row in rows]).encode()),
            "values": sketch(np.concatenate([row.ravel() for row in rows])),
        }
        for name, rows in sorted(fields.items())
        if name != "valid"
    }


def changed_fields(recorded, present):
    def same(old, new):
        if (old["dtype"], old["shapes"]) != (new["dtype"], new["shapes"]):
            return False
        if old["dtype"].startswith("float"):
            return np.allclose(new["values"], old["values"], **TOLERANCE)
        return old["values"] == new["values"]

    def change(old, new):
        only_values = new and old | {"values": new["values"]} == new
        return f"{old['values']} became {new['values']}" if only_values else f"{old} became {new}"

    return [
        f"{name}: {change(old, present.get(name))}"
        for name, old in recorded.items()
        if name not in present or not same(old, present[name])
    ]


def record_orders(release, stoker):
    cases = vector_cases.ORDERS | {
        name: (steps, f"{vector_cases.SOURCE_OPTIONS} --epochs 2")
        for name, steps in vector_cases.SOURCES.items()
    }
    return {
        name: {
            "steps": steps,
            "options": options,
            "order": order(run(stoker, release, steps, options)),
        }
        for name, (steps, options) in cases.items()
    }


def record_draws(release, stoker):
    entries, counts, options = {}, collections.Counter(), vector_cases.DRAW_OPTIONS
    for before, step in vector_cases.DRAWS:
        steps = [*before, step]
        counts[step["op"]] += 1
        fields = summary(run(stoker, release, steps, options))
        entry = {"steps": steps, "options": options, "fields": fields}
        entries[f"{step['op']}-{counts[step['op']]}"] = entry
    return entries


def record_states(release, stoker, orders):
    """What must follow a state is taken from a run that was never interrupted."""
    entries, path = {}, stoker.folder / "state.json"
    for name, steps in vector_cases.SOURCES.items():
        run(stoker, release, steps, f"{vector_cases.SOURCE_OPTIONS} --steps 1 --save-state {path}")
        rest = orders[name]["order"][1:]
        entries[name] = {"steps": steps, "state": json.loads(path.read_text()), "order": rest}
    return entries


def record(release, stoker):
    orders = record_orders(release, stoker)
    write(release, "orders", orders)
    write(release, "states", record_states(release, stoker, orders))
    write(release, "draws", record_draws(release, stoker))
