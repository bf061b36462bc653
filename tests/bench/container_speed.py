"""Times the main job from each container against a folder and DALI, or opens large sets."""

import argparse
import itertools
import json
import os
import resource
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import peers
from measure import STOKER, alternate, megabytes, print_table, ratio, speed

FORMATS = ("webdataset", "tfrecord", "lmdb")
DESCRIPTOR_LIMIT = 256


def stoker(*arguments):
    subprocess.run([STOKER, *map(str, arguments), "--quiet"], check=True, stdout=subprocess.DEVNULL)


def write_dali_tfrecord_index(shard):
    """DALI needs the offset and size of every record in a file of their own."""
    data, offset, lines = shard.read_bytes(), 0, []
    while offset < len(data):
        size = struct.unpack_from("<Q", data, offset)[0] + 16
        lines.append(f"{offset} {size}\n")
        offset += size
    index = shard.parent.parent / f"{shard.name}.idx"
    index.write_text("".join(lines))
    return str(index)


def dali_reader(kind, folder):
    from nvidia.dali import fn, tfrecord

    if kind == "lmdb":
        return fn.readers.caffe(path=str(folder), random_shuffle=True)
    if kind == "webdataset":
        shards = sorted(map(str, folder.glob("*.tar")))
        return fn.readers.webdataset(paths=shards, ext=["jpg", "cls"], random_shuffle=True)
    shards = sorted(folder.glob("*.tfrecord"))
    features = {
        "image/encoded": tfrecord.FixedLenFeature((), tfrecord.string, ""),
        "image/class/label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
    }
    example = fn.readers.tfrecord(
        path=list(map(str, shards)),
        index_path=list(map(write_dali_tfrecord_index, shards)),
        features=features,
        random_shuffle=True,
    )
    return example["image/encoded"], example["image/class/label"]


def time_dali(options):
    # Otherwise DALI's S3 client looks for a cloud's metadata service.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    from nvidia.dali import Pipeline, fn, types

    pipeline = Pipeline(options.batch_size, options.threads, device_id=None, seed=0)
    with pipeline:
        data, labels = dali_reader(options.dali, options.folder)
        images = fn.crop_mirror_normalize(
            peers.dali_pixels(peers.DALI_METHODS["imagenet-train"][0], data),
            crop=(peers.SIDE, peers.SIDE),
            mirror=fn.random.coin_flip(),
            mean=[255 * value for value in peers.MEAN],
            std=[255 * value for value in peers.STD],
            dtype=types.FLOAT,
            output_layout="CHW",
        )
        pipeline.set_outputs(images, labels)
    pipeline.build()
    batches = (pipeline.run()[0] for _ in itertools.count())
    peers.samples_per_second(batches, peers.WARM_UP_SECONDS, options.threads)
    rate = peers.samples_per_second(batches, options.seconds, options.threads)
    print(json.dumps({"samples_per_second": rate}))


def compare_speed(options, work):
    shared = [
        f"--{name.replace('_', '-')}={getattr(options, name)}"
        for name in ("threads", "batch_size", "seconds")
    ]
    bench = [STOKER, "bench", "imagenet-train", "--json", *shared, *options.stoker_option]
    commands = {"folder": [*bench, options.folder]}
    for kind in FORMATS:
        stoker("pack", options.folder, "-o", work / kind, "--format", kind)
        commands[kind] = [*bench, work / kind]
        commands[f"DALI {kind}"] = [
            sys.executable,
            __file__,
            work / kind,
            f"--dali={kind}",
            *shared,
        ]
    reports = alternate(commands, options.rounds)
    rows = [["folder", speed(reports["folder"]), "", "", ""]]
    for kind in FORMATS:
        ours, theirs = reports[kind], reports[f"DALI {kind}"]
        rows.append(
            [kind, speed(ours), ratio(ours, reports["folder"]), speed(theirs), ratio(ours, theirs)]
        )
    heading = ["source", "Stoker", "of the folder", "DALI", "of DALI"]
    print_table("imagenet-train, images a second: median (range)", heading, rows)


def cost(*arguments):
    """The seconds and the peak memory of one whole command."""
    started = time.perf_counter()
    with subprocess.Popen(
        [STOKER, *map(str, arguments), "--quiet"],
        stdout=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"stoker {arguments[0]} failed")
    return time.perf_counter() - started, 1024 * usage.ru_maxrss


def pack_small_records(work, kind, records, shards):
    """Opening costs the same for any size of record, so these are as small as a picture can be."""
    (work / "n01440764_10026.jpg").write_bytes(b"\xff\xd8\xff" + bytes(125))
    with (work / "list.txt").open("w") as lines:
        lines.writelines(f"n01440764_10026.jpg {number % 1000}\n" for number in range(records))
    sharding = [] if kind.endswith("db") else [f"--shard-samples={records // shards}"]
    stoker("pack", work / "list.txt", "-o", work / "set", "--format", kind, "--force", *sharding)


def measure_opening(options, work):
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT))
    rows = []
    for kind in options.formats:
        shapes = [(options.records // 10, 1), (options.records, 1)]
        for records, shards in shapes + ([] if kind.endswith("db") else [(options.records, 5000)]):
            pack_small_records(work, kind, records, shards)
            shutil.rmtree(work / "cache", ignore_errors=True)
            first = cost("explain", "read", work / "set")
            later = [cost("explain", "read", work / "set") for _ in range(5)]
            if shards > 1:
                cost("bench", "read", work / "set", "--shuffle", "--seconds=0.5")
            size = sum(file.stat().st_size for file in (work / "cache").rglob("*.index"))
            seconds, memory = map(statistics.median, zip(*later))
            rows.append(
                [kind, f"{records:,}", f"{shards:,}", f"{first[0]:.2f} s", megabytes(first[1])]
            )
            rows[-1] += [f"{seconds:.3f} s", megabytes(memory), megabytes(size)]
    heading = ["format", "records", "shards", "first open", "memory", "later", "memory", "index"]
    print_table(f"Opening, with at most {DESCRIPTOR_LIMIT} descriptors", heading, rows)


def main():
    parser = argparse.ArgumentParser(prog="./dev bench-containers", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="photos; without it, time opening")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--stoker-option", action="append", default=[], help="for `stoker bench`")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", default=[*FORMATS, "leveldb"], help="to open")
    parser.add_argument("--dali", choices=FORMATS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.dali:
        time_dali(options)
        return
    with tempfile.TemporaryDirectory() as work:
        os.environ["STOKER_CACHE_DIR"] = f"{work}/cache"
        (compare_speed if options.folder else measure_opening)(options, Path(work))


if __name__ == "__main__":
    main()
