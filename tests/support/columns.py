"""Compares a column with the values that tests/data/make_columns.py took from pyarrow."""

import base64
import math

import numpy as np
from support.package import ROOT, sk

COLUMNS = ROOT / "tests/data/columns"
FILLS = {"int": "1", "float": "-2.5", "text": "(none)", "bytes": "(none)"}


def reader_of(path):
    return sk.read_parquet if str(path).endswith(".parquet") else sk.read_arrow


def filled(value, kind, depth):
    """A null list is empty."""
    if depth:
        return [filled(each, kind, depth - 1) for each in value or []]
    if value is None:
        return {"int": int, "float": float, "text": str, "bytes": str.encode}[kind](FILLS[kind])
    return base64.b64decode(value) if kind == "bytes" else value


def check_column(path, name, kind, depth, values):
    steps = reader_of(path)(path, fields={"value": name}, fill={"value": FILLS[kind]})
    found = [row for batch in sk.Loader(steps, 64, threads=1) for row in batch["value"]]
    assert len(found) == len(values), name
    for row, stored in zip(found, values):
        expected = filled(stored, kind, depth)
        if kind == "text":
            assert row == ("\n".join(expected) if depth else expected), name
        elif kind == "bytes":
            assert bytes(row) == expected, name
        else:
            ours = np.asarray(row).tolist()
            assert ours == expected or (math.isnan(ours) and math.isnan(expected)), name
