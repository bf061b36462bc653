"""The CPU time that a batch costs when a server or Ray computes it, against a local loader.

The pipeline is the recipe imagenet-train, once with its float32 batches and once with uint8 ones.
Ray listens on every address, so only ./dev check-scaling bench, which has no network, measures it.
"""

import argparse
import contextlib
import importlib.util
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from measure import STOKER, print_table, show_status

BATCH_SIZE = 64
SERVER_MEGABYTES = {"float32": 800, "uint8": 200}  # About 20 batches.
WARM_UP_BATCHES = 48  # More than the server keeps, so that it reuses its memory from then on.
BATCHES_PER_SECOND = 32
# How the batches come, and how many trainers take them.
CASES = {
    "a local loader": ("local", 1),
    "a server, over ipc": ("ipc", 1),
    "a server, over TCP": ("tcp", 1),
    "a server, over TCP with keys": ("curve", 1),
    "Ray, 2 actors": ("ray", 1),
    "4 local loaders": ("local", 4),
    "4 trainers on a server, over ipc": ("ipc", 4),
    "4 trainers on a server, over TCP": ("tcp", 4),
}


def train(options):
    """A trainer's process, which takes as many batches as each line of its input says."""
    import stoker as sk

    pipeline = sk.load(options.pop("pipeline")) if "pipeline" in options else None
    make = sk.Loader
    if "actors" in options:
        import ray
        import stoker.ray

        ray.init(address="local", num_cpus=2, include_dashboard=False, log_to_driver=False)
        make = stoker.ray.Loader
    with make(pipeline, BATCH_SIZE, shuffle=True, last="drop", **options) as loader:
        batches = (batch for _ in iter(int, 1) for batch in loader)
        for line in sys.stdin:
            for _ in range(int(line)):
                next(batches)
            print("done", flush=True)


def cpu_seconds(root):
    """Of a process and all that descend from it."""
    parents, ticks = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            words = path.read_text().rpartition(")")[2].split()
            number = int(path.parent.name)
            parents[number], ticks[number] = int(words[1]), int(words[11]) + int(words[12])
    family = [root]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return sum(ticks[member] for member in family) / os.sysconf("SC_CLK_TCK")


def take(trainers, batches):
    for trainer in trainers:
        print(batches, file=trainer.stdin, flush=True)
    for trainer in trainers:
        if trainer.stdout.readline() != "done\n":
            sys.exit("a trainer failed")


def start_server(stack, way, pipeline, folder):
    """Gives the process, and the options that reach it."""
    address = f"ipc://{folder}/socket" if way == "ipc" else "tcp://127.0.0.1:*"
    words = ["--bind", address, "--quiet", f"--memory-megabytes={SERVER_MEGABYTES[pipeline.stem]}"]
    keys = {"secret_key": f"{folder}/key.key", "server_key": f"{folder}/key.pub"}
    if way == "curve":
        words += ["--secret-key", keys["secret_key"], "--allowed-keys", keys["server_key"]]
    server = stack.enter_context(
        subprocess.Popen([STOKER, "serve", pipeline, *words], stdout=subprocess.PIPE, text=True)
    )
    stack.callback(server.terminate)
    return server, {"remote": server.stdout.readline().strip()} | (keys if way == "curve" else {})


def measure(way, count, pipeline, folder, batches):
    """Milliseconds of CPU time for each sample of one trainer: in all, and in a trainer."""
    with contextlib.ExitStack() as stack:
        servers, options = [], {"pipeline": str(pipeline)}
        if way == "ray":
            options["actors"] = 2
        elif way != "local":
            server, options = start_server(stack, way, pipeline, folder)
            servers.append(server)
        command = [sys.executable, __file__, "--train", json.dumps(options)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        trainers = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(count)]
        take(trainers, WARM_UP_BATCHES)
        before = [cpu_seconds(process.pid) for process in trainers + servers]
        started = time.monotonic()
        take(trainers, batches)
        seconds = time.monotonic() - started
        used = [cpu_seconds(each.pid) - start for each, start in zip(trainers + servers, before)]
    samples = batches * BATCH_SIZE
    return 1000 * sum(used) / samples, 1000 * used[0] / samples, samples / seconds


def write_pipelines(data, folder):
    import stoker as sk

    steps = json.loads(sk.recipe("imagenet-train", data.resolve()).to_json())["steps"]
    kinds = {"float32": steps, "uint8": [step for step in steps if step["op"] != "normalize"]}
    for kind, kept in kinds.items():
        (folder / f"{kind}.json").write_text(json.dumps({"stoker": 1, "steps": kept}))
    return {kind: folder / f"{kind}.json" for kind in kinds}


def report(kind, results):
    medians = {name: list(map(statistics.median, zip(*runs))) for name, runs in results.items()}
    local = {CASES[name][1]: medians[name][0] for name in medians if CASES[name][0] == "local"}
    rows = []
    for name, (total, own, rate) in medians.items():
        way, count = CASES[name]
        in_trainer = "" if way == "ray" else f"{own:.2f}"
        against = f"{total / local[count]:.2f}x" if count in local else ""
        rows.append([name, f"{total:.2f}", in_trainer, against, f"{rate:.0f}"])
    heading = ["batches from", "CPU ms a sample", "of that in a trainer", "against local"]
    print_table(f"{kind} batches of {BATCH_SIZE}", [*heading, "samples/s a trainer"], rows)


def main():
    if sys.argv[1:2] == ["--train"]:
        train(json.loads(sys.argv[2]))
        return
    parser = argparse.ArgumentParser(prog="./dev bench scaling", description=__doc__)
    parser.add_argument("folder", type=Path, help="photos, in a folder for each class")
    parser.add_argument("--seconds", type=float, default=2, help="of CPU time, about, for a run")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--ways", default="local,ipc,tcp,curve,ray")
    parser.add_argument("--dtypes", default="float32,uint8")
    settings = parser.parse_args()
    ways = set(settings.ways.split(","))
    isolated = [name for _, name in socket.if_nameindex()] == ["lo"]
    if not (isolated and importlib.util.find_spec("ray")):
        ways.discard("ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    batches = max(1, round(settings.seconds * BATCHES_PER_SECOND))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([STOKER, "keygen", "--quiet", folder / "key"], check=True)
        pipelines = write_pipelines(settings.folder, folder)
        for kind in settings.dtypes.split(","):
            results = {name: [] for name, (way, _) in CASES.items() if way in ways}
            for number in range(settings.rounds):
                for case in list(results)[:: -1 if number % 2 else 1]:
                    show_status(f"{kind}, round {number + 1}: {case}")
                    results[case].append(measure(*CASES[case], pipelines[kind], folder, batches))
            show_status("")
            report(kind, results)


if __name__ == "__main__":
    main()
