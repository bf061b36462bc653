"""Measures opening a table of ten million rows, filtered and split by speaker, which it makes."""

import argparse
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

from annotations import BUILD, RUNS, measure

TARGET_SECONDS, TARGET_BYTES = 5, 10**9
LANGUAGES = ["en", "en", "en", "de", "fr"]
CSV = "path,duration,language,speaker\n", "clips/%09d.flac,%.2f,%s,%d\n"
JSONL = "", '{"path": "clips/%09d.flac", "duration": %.2f, "language": "%s", "speaker": %d}\n'
CHOICE = [
    {"op": "filter", "expression": "duration < 30 and language == 'en'"},
    {"op": "split", "part": "train", "by": "speaker"},
]


def write_rows(path, form, count):
    header, row = form
    draw = random.Random(0).random
    with path.open("w") as stream:
        stream.write(header)
        stream.writelines(
            row % (n, 1 + 34 * draw(), LANGUAGES[int(5 * draw())], 50_000 * draw())
            for n in range(count)
        )
    return {"op": "read_manifest", "path": str(path)}


def save(folder, steps):
    path = folder / "pipeline.json"
    path.write_text(json.dumps({"stoker": 1, "steps": steps}))
    return path


def write_table(kind, folder, count):
    reader = write_rows(folder / "rows", JSONL if kind.startswith("jsonl") else CSV, count)
    if kind.endswith(".zst"):
        subprocess.run(["zstd", "-q", "--rm", reader["path"]], check=True)
        reader["path"] += ".zst"
    if kind != "parquet":
        return reader
    fields = {"name": "path"} | {name: name for name in ("duration", "language", "speaker")}
    source = save(folder, [reader | {"fields": fields, "types": {"name": "text"}}])
    command = [
        BUILD / "bin" / "stoker",
        "pack",
        source,
        "-o",
        folder / "parquet",
        "--format",
        "parquet",
    ]
    subprocess.run(command, check=True, capture_output=True)
    return {"op": "read_parquet", "paths": str(folder / "parquet")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=["csv", "jsonl", "jsonl.zst", "parquet"])
    parser.add_argument("--rows", type=int, default=10**7)
    arguments = parser.parse_args()
    print(f"The target for ten million rows is {TARGET_SECONDS} s and {TARGET_BYTES / 1e6:.0f} MB.")
    for kind in arguments.kinds:
        with tempfile.TemporaryDirectory() as name:
            os.environ["STOKER_CACHE_DIR"] = name
            folder = Path(name)
            pipeline = save(folder, [write_table(kind, folder, arguments.rows), *CHOICE])
            runs = [measure(pipeline) for _ in range(RUNS)]
        for which, (seconds, memory, samples) in {"first": runs[0], "best": min(runs)}.items():
            print(
                f"{kind}, {which} run: {seconds:.2f} CPU s, {memory / 1e6:.0f} MB, {samples} kept"
            )


if __name__ == "__main__":
    main()
