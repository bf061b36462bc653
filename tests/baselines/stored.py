"""Has Stoker write a sample of each format that users store, and notes what each holds."""

import contextlib
import json
import shutil

from baselines import vectors
from baselines.releases import write
from baselines.sample_data import LABELS, PHOTOS
from baselines.vector_cases import DRAW_OPTIONS, FOLDER, SAVED_PIPELINE, op
from support.package import sk

CHOSEN = [0, 4, 7, 8]
FILES = [f"data/photos/{PHOTOS[n]}" for n in CHOSEN]
PLAIN = [FOLDER, op("subset", indices=CHOSEN)]
RICH = [
    *PLAIN,
    op("sample_key", output="name"),
    op("constant", output="weight", value=0.25),
    op("constant", output="counts", value=[3, -1, 2**40], dtype="int64"),
]
# What was put in, with `data` as the files that it came from.
CONTENT = {
    "data": FILES,
    "label": [LABELS[n] for n in CHOSEN],
    "name": FILES,
    "weight": [0.25] * len(CHOSEN),
    "counts": [[3, -1, 2**40]] * len(CHOSEN),
}
TYPES = {"name": "text", "weight": "float"}
BY_NAME = {name: name for name in ("name", "weight", "counts")}
# The steps that are packed, the options, and the name of each field in a record.
PACKS = {
    "webdataset": (
        RICH,
        "--shard-samples 3",
        {"data": "png", "label": "cls", "name": "name.txt", "weight": "weight.txt"},
    ),
    "tfrecord": (
        RICH,
        "--shard-samples 3",
        {"data": "image/encoded", "label": "image/class/label"} | BY_NAME,
    ),
    "lmdb-caffe": (PLAIN, "--encoding caffe", {"data": "data", "label": "label"}),
    "lmdb-raw": ([*PLAIN, op("select", fields=["data"])], "--encoding raw", {"data": "data"}),
    "leveldb-caffe2": (RICH, "--encoding caffe2", {"data": "0", "label": "1"} | BY_NAME),
}
# An index's format, and the reader and path of one shard.
INDEXED = {
    "archive": ("read_webdataset", "packs/webdataset/*.tar"),
    "tfrecord": ("read_tfrecord", "packs/tfrecord/*.tfrec*"),
    "recordio": ("read_recordio", "data/names.rec"),
    "lmdb": ("read_lmdb", "packs/lmdb-caffe/data.mdb"),
    "leveldb": ("read_leveldb", "packs/leveldb-caffe2"),
}


def reader(name, path, **arguments):
    return op(name, **{"path" if name.endswith("db") else "paths": path}, **arguments)


def record_packs(release, stoker):
    (release / "packs").mkdir()
    for name, (steps, options, fields) in PACKS.items():
        container = name.partition("-")[0]
        words = f"--output packs/{name} --format {container} {options}".split()
        with vectors.pipeline_file(release, steps) as source:
            stoker("pack", source, *words, cwd=release)
        types = {field: kind for field, kind in TYPES.items() if field in fields}
        step = reader(f"read_{container}", f"packs/{name}", fields=fields, types=types)
        yield name, {"steps": [step], "content": {field: CONTENT[field] for field in fields}}
    for log in release.glob("packs/*/LOG"):
        log.unlink()  # LevelDB's own messages, with times and paths.


def record_indexes(release, stoker):
    for kind, (name, pattern) in INDEXED.items():
        shard = str(min(release.glob(pattern)).relative_to(release))
        steps, cache = [reader(name, shard)], stoker.folder / f"cache-{kind}"
        found = vectors.run(stoker, release, steps, "", env={"STOKER_CACHE_DIR": str(cache)})
        (index,) = cache.glob("indexes/*")
        shutil.copy(index, release / f"indexes/{kind}.index")
        yield kind, {"kind": kind, "shard": shard, "steps": steps, "fields": vectors.summary(found)}


def record_pipeline(release, stoker):
    with contextlib.chdir(release), vectors.pipeline_file(release, SAVED_PIPELINE) as name:
        sk.load(name).save("pipeline.json")
    results = vectors.summary(vectors.run(stoker, release, SAVED_PIPELINE, DRAW_OPTIONS))
    write(release, "pipeline_results", {"options": DRAW_OPTIONS, "fields": results})


def record(release, stoker):
    write(release, "packs", dict(record_packs(release, stoker)))
    (release / "indexes").mkdir()
    write(release, "indexes", dict(record_indexes(release, stoker)))
    (written,) = json.loads(stoker("index", release / "data/jpegs", "--json").stdout)
    shutil.move(written["path"], release / "indexes/jpegs.seek")
    record_pipeline(release, stoker)
