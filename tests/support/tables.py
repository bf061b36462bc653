"""Writes the same rows in each kind of file that has columns."""

import csv
import json

from support.package import sk


def write_jsonl(path, objects):
    path.write_text("".join(json.dumps(each) + "\n" for each in objects))
    return path


def write_csv(path, objects):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(objects[0]))
        writer.writeheader()
        writer.writerows(objects)
    return path


def write_parquet(folder, objects):
    sk.pack(
        sk.read_manifest(write_jsonl(folder / "source.jsonl", objects)),
        folder / "parquet",
        format="parquet",
    )
    return folder / "parquet"
