"""Times one epoch of imagenet-train from a slow server with a cold cache, beside local files, the
webdataset package and the streaming of datasets. The photos are repeated, so the seek index is off.
"""

import argparse
import itertools
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import urllib.request
from pathlib import Path

from measure import STOKER, print_table

SHARDS, BATCH = 8, 32
PEERS = ["webdataset", "datasets"]
ENDPOINTS = ["AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "STORAGE_EMULATOR_HOST"]


def cpu_seconds():
    both = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return sum(usage.ru_utime + usage.ru_stime for usage in both)


def served_so_far():
    """The server's requests and CPU seconds."""
    with urllib.request.urlopen(os.environ["AWS_ENDPOINT_URL"] + "/count") as reply:
        return json.load(reply)


def timed(sizes):
    served, started, used = served_so_far()[1], time.perf_counter(), cpu_seconds()
    count = sum(sizes)
    return {
        "rate": count / (time.perf_counter() - started),
        "cpu": (cpu_seconds() - used) / count,
        "server": (served_so_far()[1] - served) / count,
    }


def run_stoker(source, threads):
    import stoker as sk

    started = time.perf_counter()
    steps = sk.recipe("imagenet-train", source)
    with sk.Loader(steps, BATCH, shuffle=True, threads=threads, seek_index=False) as loader:
        result = {"opening": time.perf_counter() - started}
        result |= timed(len(batch["index"]) for once in [loader] for batch in once)
        if source.startswith("s3:"):
            before = served_so_far()[0]
            sum(1 for _ in loader)
            result["again"] = served_so_far()[0] - before
    return result


def run_peer(name, threads):
    from torch.utils.data import DataLoader
    from torchvision import transforms

    change = transforms.Compose(
        [
            transforms.Lambda(lambda picture: picture.convert("RGB")),
            transforms.RandomResizedCrop(224),
            transforms.RandomHorizontalFlip(),
            transforms.ToTensor(),
            transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    urls = [f"{os.environ['AWS_ENDPOINT_URL']}/data/shards/{n}.tar" for n in range(SHARDS)]
    if name == "webdataset":
        import webdataset

        rows = webdataset.WebDataset(urls, shardshuffle=SHARDS).shuffle(100).decode("pil")
    else:
        import datasets

        rows = datasets.load_dataset("webdataset", data_files=urls, split="train", streaming=True)
        rows = rows.shuffle(buffer_size=100)

    def collate(batch):
        import torch

        return torch.stack([change(row["jpg"]) for row in batch]), [row["cls"] for row in batch]

    loader = DataLoader(
        rows, BATCH, num_workers=threads, collate_fn=collate, multiprocessing_context="fork"
    )
    return timed(len(labels) for once in [loader] for _, labels in once)


def write_data(photos, folder, count):
    originals = sorted(path for path in photos.rglob("*") if path.suffix.lower().startswith(".jp"))
    chosen = list(itertools.islice(itertools.cycle(originals), count))
    for number, path in enumerate(chosen):
        link = folder / f"files/{number % 4}/{number}.jpg"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    (folder / "shards").mkdir()
    (folder / "label").write_text("1")
    for shard in range(SHARDS):
        path = folder / f"shards/{shard}.tar"
        with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT, dereference=True) as archive:
            for number in range(shard, count, SHARDS):
                archive.add(chosen[number], f"{number}.jpg")
                archive.add(folder / "label", f"{number}.cls")
    subprocess.check_call(
        [STOKER, "index", folder / "shards", "--output", folder / "shards", "--quiet"],
        env=os.environ | {"STOKER_CACHE_DIR": ""},
    )


def run_alone(what, url, threads):
    """In a process that has an empty cache, no credentials, and no host but the server."""
    own = re.compile("(AWS|HF|GCS|STOKER_DISK)_.*|.*_PROXY|XDG_CACHE_HOME", re.I)
    variables = {name: value for name, value in os.environ.items() if not own.fullmatch(name)}
    variables |= dict.fromkeys(ENDPOINTS, url) | {"HF_ENDPOINT": f"{url}/hub"}
    variables |= {"AWS_EC2_METADATA_DISABLED": "true", "HF_HUB_DISABLE_TELEMETRY": "1"}
    variables |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as home:
        variables |= {"HOME": home, "STOKER_CACHE_DIR": home}
        command = [sys.executable, __file__, "-", f"--only={what}", f"--threads={threads}"]
        return json.loads(subprocess.check_output(command, env=variables))


def report(runs, options):
    def rate(name):
        return statistics.median(run["rate"] for run in runs[name])

    def cpu(name):
        return min(run["cpu"] for run in runs[name])

    rows = []
    for name, each in runs.items():
        local = "local files" if "files" in name else "local shards"
        opening = [f"{run['opening']:.2f}" for run in each if "opening" in run]
        again = max((run["again"] for run in each if "again" in run), default="")
        figures = [f"{rate(name):.0f}", f"{rate(name) / rate(local):.2f}", f"{cpu(name) * 1e3:.2f}"]
        figures.append(f"{min(run['server'] for run in each) * 1e3:.2f}")
        rows.append([name, *figures, min(opening, default=""), str(again)])
    columns = ["source", "images a second", "of the local rate", "CPU ms an image", "the server's"]
    title = f"{options.delay} ms a request, {options.samples} samples, {options.threads} threads"
    print_table(title, [*columns, "seconds to open", "requests in epoch 2"], rows)
    if not options.no_peers:
        faster = rate("remote shards") / max(map(rate, PEERS))
        leaner = min(map(cpu, PEERS)) / cpu("remote shards")
        print(f"Remote shards: {faster:.2f}x the faster peer, and {leaner:.2f}x for the same CPU")


def main():
    parser = argparse.ArgumentParser(prog="./dev bench-remote", description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--delay", type=int, default=20, metavar="MS")
    parser.add_argument("--samples", type=int, default=4000)
    parser.add_argument("--rounds", type=int, default=3, help="of Stoker; each peer runs once")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        run = run_peer if options.only in PEERS else run_stoker
        print(json.dumps(run(options.only, options.threads)))
        return
    with tempfile.TemporaryDirectory() as folder:
        write_data(options.photos.resolve(), Path(folder), options.samples)
        sources = {
            f"{where} {kind}": f"{root}/{kind}"
            for kind in ["files", "shards"]
            for where, root in [("local", folder), ("remote", "s3://data")]
        }
        serve = [Path(__file__).with_name("slow_server.py"), folder, str(options.delay / 1000)]
        with subprocess.Popen(
            [sys.executable, *serve], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                url, runs = server.stdout.readline().strip(), {}
                for name in [*sources] * options.rounds + ([] if options.no_peers else PEERS):
                    result = run_alone(sources.get(name, name), url, options.threads)
                    runs.setdefault(name, []).append(result)
            finally:
                server.kill()
    report(runs, options)


if __name__ == "__main__":
    main()
