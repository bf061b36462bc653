"""Storage that is remote, slow or failing changes no batch. A module stands in for it."""

import gzip
import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import has_module, needs_module
from support.detection import voc_object, voc_xml, write_voc, write_yolo
from support.package import BUILD, ROOT, run_script
from support.utterances import cut, write_cuts, write_kaldi
from support.writers import members_of, numbered, write, write_tar

HERE = Path(__file__).parent
SAMPLES = [(data, label % 2) for data, label in numbered(6)]


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    includes = [f"-I{ROOT / name}" for name in ["include", "src"]]
    inputs = [HERE / "storage_double.c", f"-L{BUILD}/lib", "-lstoker"]
    subprocess.check_call(["cc", "-shared", "-fPIC", *includes, *inputs, "-o", folder / "curl.so"])
    (folder / "curl.json").write_text("[]")
    return folder


@pytest.fixture
def run(modules, tmp_path, cache):
    """Runs a script with the names of storage_double.py, and gives what it prints."""

    def run(script, root, **variables):
        head = f"""
        import ctypes, logging, signal, time, warnings
        sys.path.insert(0, {str(HERE)!r})
        sys.dont_write_bytecode = True
        from storage_double import *
        root = sys.argv[1]
        logging.getLogger("stoker").addHandler(logging.NullHandler())
        warnings.filterwarnings("ignore", ".* is compressed")
        """
        variables |= {"STOKER_MODULE_PATH": modules, "STOKER_CACHE_DIR": cache}
        return run_script(head + script, root, env=variables, cwd=tmp_path)

    return run


def write_files(root):
    names = [f"{'ab'[label]}/{number}.jpg" for number, (_, label) in enumerate(SAMPLES)]
    for name, (data, _) in zip(names, SAMPLES):
        for folder in ["images", "masks"]:
            (root / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (root / folder / name).write_bytes(data + folder.encode())
    rows = [(f"images/{name}", label) for name, (_, label) in zip(names, SAMPLES)]
    (root / "list.txt").write_text("".join(f"{name} {label}\n" for name, label in rows))
    (root / "rows.csv").write_text("path,label\n" + "".join(f"{a},{b}\n" for a, b in rows))
    coco = {
        "images": [
            {"id": number, "file_name": name, "width": 9, "height": 9}
            for number, name in enumerate(names)
        ],
        "annotations": [{"id": 1, "image_id": 2, "category_id": 1, "bbox": [1, 2, 3, 4]}],
        "categories": [{"id": 1, "name": "ant"}],
    }
    (root / "coco.json").write_text(json.dumps(coco))


def write_utterances(root):
    names = sorted(str(path.relative_to(root)) for path in root.glob("images/*/*.jpg"))[:3]
    listed = [f"u{number} {name}" for number, name in enumerate(names)]
    write_kaldi(root / "kaldi", **{"wav.scp": listed, "text": listed})
    write_cuts(root / "cuts.jsonl.gz", [cut(name, name) for name in names])


def write_arrays(root):
    (root / "arrays").mkdir()
    for number in range(3):
        np.save(root / f"arrays/{number}.npy", np.arange(6).reshape(2, 3) + 10 * number)
    np.save(root / "labels.npy", np.arange(6) % 2)


def write_containers(root):
    for kind, suffix in [("webdataset", "tar"), ("tfrecord", "tfrecord"), ("recordio", "rec")]:
        (root / suffix).mkdir()
        for number in range(2):
            write(kind, root / f"{suffix}/{number}.{suffix}", SAMPLES[3 * number : 3 * number + 3])
    whole = write_tar(root / "whole.tar", members_of(SAMPLES))
    (root / "whole.tgz").write_bytes(gzip.compress(whole.read_bytes()))
    with zipfile.ZipFile(root / "whole.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members_of(SAMPLES):
            archive.writestr(name, content)


def write_videos(root):
    """They are known by their bytes, not their names. One is too long to be read whole."""
    (root / "videos").mkdir()
    for name, side in [("a", 16), ("b", 448)]:
        frames = [b"FRAME\n" + bytes([40 * number]) * (side * side * 3 // 2) for number in range(4)]
        header = f"YUV4MPEG2 W{side} H{side} F25:1 C420jpeg\n".encode()
        (root / f"videos/{name}.mkv").write_bytes(header + b"".join(frames))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for write_some in [write_files, write_utterances, write_arrays, write_containers, write_videos]:
        write_some(root)
    write_yolo(root / "yolo", ["1 0.5 0.5 0.2 0.4", None, "0 0.5 0.5 1 1"])
    write_voc(
        root / "voc", [voc_xml(voc_object(name, [1, 2, 3, 4])) for name in "abab"], train=[1, 2, 3]
    )
    shutil.copytree(ROOT / "tests/data/columns", root / "columns")
    return root


HALVES = "part='train', validation_fraction=0.34, stratify=True"
READERS = {
    "folder": "sk.read_folder(f'{root}/images', extensions='jpg')",
    "glob": "sk.read_glob(f'{root}/images/**/*.jpg', label_type='class')",
    "list": "sk.read_list(f'{root}/list.txt')",
    "manifest": "sk.read_manifest(f'{root}/rows.csv')",
    "kaldi": "sk.read_kaldi(f'{root}/kaldi', root=root)",
    "lhotse": "sk.read_lhotse(f'{root}/cuts.jsonl.gz', root=root)",
    "coco": "sk.read_coco(f'{root}/coco.json')",
    "masks": "sk.read_masks(root)",
    "yolo": "sk.read_yolo(f'{root}/yolo/data.yaml')",
    "voc": "sk.read_voc(f'{root}/voc')",
    "load_file": "sk.read_manifest(f'{root}/rows.csv', fields={'path': 'path'}, "
    "types={'path': 'text'})"
    ".load_file(input='path', root=root)",
    "numpy": "sk.read_numpy(f'{root}/arrays')",
    "numpy rows": "sk.read_numpy(f'{root}/arrays/*.npy', rows=True, labels=f'{root}/labels.npy')"
    f".split({HALVES})",
    "tar": "sk.read_webdataset(f'{root}/tar')",
    "zip": "sk.read_webdataset(f'{root}/whole.zip')",
    "stream": "sk.read_webdataset(f'{root}/whole.tgz')",
    "unpacked": "sk.read_webdataset(f'{root}/whole.tgz', unpack=True)",
    "tfrecord": f"sk.read_tfrecord(f'{{root}}/tfrecord').split({HALVES})",
    "recordio": "sk.read_recordio(f'{root}/rec/{{0..1}}.rec')",
    "parquet": "sk.read_parquet([f'{root}/columns/{name}.parquet' for name in ['old', 'zstd']])",
    "arrow": "sk.read_arrow(f'{root}/columns/saved')",
    "lengths": "sk.read_list(f'{root}/list.txt').bucket_by_length(batch_size=2, field='data')",
    "clips": "sk.read_clips(f'{root}/videos', length=2).decode_video(frames=1).resize(size=[2, 2])",
}


@pytest.mark.parametrize("name", READERS)
def test_whichever_call_fails_the_batches_and_the_state_are_those_of_local_files(run, data, name):
    for module, reader in [
        ("annotations", "read_voc"),
        ("annotations", "read_yolo"),
        ("archive", "read_webdataset"),
        ("ffmpeg", "read_clips"),
        ("parquet", "/columns/"),
    ]:
        if reader in READERS[name] and not has_module(module):
            pytest.skip(f"USE_{module.upper()} is off")
    script = f"print(*fail_each_call(lambda root: {READERS[name]}, root))"
    calls, reported = map(int, run(script, data).split())
    assert calls >= reported > 2


@pytest.mark.parametrize("kind", ["glob", "recordio", "lmdb", "leveldb"])
def test_whichever_system_call_fails_on_local_files_is_repeated(run, data, slow_storage, kind):
    if kind.endswith("db"):
        if not has_module(kind):
            pytest.skip(f"USE_{kind.upper()} is off")
        # Opening a LevelDB again moves its log into a table, so this one has both.
        write(kind, data / kind, SAMPLES)
        write(kind, data / kind, SAMPLES[:2])
    script = f"""
        calls, failing = (
            ctypes.c_long.in_dll(ctypes.CDLL(None), name) for name in ["calls", "failing_call"]
        )
        steps = {READERS.get(kind, f"sk.read_{kind}(root + '/{kind}')")}
        expected = epoch(steps)
        calls.value = 0
        epoch(steps)
        for number in range(1, calls.value + 1):
            calls.value, failing.value = 0, number
            assert epoch(steps) == expected, number
        failing.value = 0
        print(number)
        """
    assert int(run(script, data, **slow_storage)) > 10


@pytest.mark.parametrize("on_error", ["raise", "skip", "replace"])
def test_an_outage_is_an_error_after_which_the_iterator_goes_on(run, data, on_error):
    script = f"""
        steps = sk.read_list(url(root) + "/list.txt")
        loader = sk.Loader(steps, 2, threads=2, prefetch=1, on_error={on_error!r})
        double.fail()
        batches = iter(loader)
        for action in [lambda: next(batches)] * 2 + [loader.state_dict, lambda: loader.batch(0, 1)]:
            try:
                action()
            except sk.DataError as error:
                print(error)
        double.recover()
        print([batch["index"].tolist() for batch in batches], loader.errors)
        """
    *errors, result = run(script, data, STOKER_RETRY_SECONDS=0.05).splitlines()
    assert result == "[[0, 1], [2, 3], [4, 5]] []"
    assert len(errors) == 4
    assert all(".jpg: cannot open the file: the double is down (tried " in line for line in errors)


def test_an_outage_that_ends_before_the_consumer_asks_is_not_seen(run, data):
    script = """
        batches = iter(sk.Loader(sk.read_list(url(root) + "/list.txt"), 1, threads=1, prefetch=1))
        double.fail(3)
        seen = [next(batches)]
        while not double.failures:
            time.sleep(0.01)
        time.sleep(0.3)
        double.recover()
        print([batch["index"].item() for batch in [*seen, *batches]])
        """
    assert run(script, data, STOKER_RETRY_SECONDS=0) == "[0, 1, 2, 3, 4, 5]\n"


@pytest.mark.parametrize(
    ("failure", "outcome"), [("ABSENT", "5 1"), ("DAMAGED", "5 1"), ("REFUSED", "DataError")]
)
def test_what_cannot_pass_is_not_retried(run, data, failure, outcome):
    script = f"""
        loader = sk.Loader(sk.read_list(url(root) + "/list.txt"), 6, threads=1, on_error="skip")
        double.fail(1, 1, {failure})
        try:
            print(len(next(iter(loader))["index"]), len(loader.errors))
        except sk.Error as error:
            print(type(error).__name__)
        """
    assert run(script, data) == outcome + "\n"


def test_ctrl_c_ends_the_retries_of_an_opening(run, data):
    script = """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        double.fail()
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            sk.Loader(sk.read_folder(url(root) + "/images", extensions="jpg"))
        except KeyboardInterrupt:
            print("interrupted")
        """
    assert run(script, data, STOKER_RETRY_SECONDS=1000) == "interrupted\n"


@pytest.mark.parametrize("stalls", ["opening", "reading"])
def test_a_stall_is_reported_with_its_path(run, data, stalls):
    script = f"""
        class Recover(logging.Handler):
            def emit(self, record):
                print(record.getMessage())
                double.recover()

        logging.getLogger("stoker").addHandler(Recover(logging.WARNING))
        if {stalls == "opening"}:
            double.fail()
        loader = sk.Loader(sk.read_glob(url(root) + "/images/a/0*"), threads=1)
        if {stalls == "reading"}:
            double.fail()
        print(len(list(loader)))
        """
    warning, *_, count = run(script, data, STOKER_STALL_SECONDS=0.1).splitlines()
    path = f"double://host{data}/images/a/" + ("0.jpg" if stalls == "reading" else "")
    assert warning.startswith(f"{path}: storage has not answered for ")
    assert count == "1"


@needs_module("archive")
@pytest.mark.parametrize("place", ["root", "url(root)"])
def test_a_shard_that_is_rewritten_in_use_is_never_read_with_its_old_index(run, tmp_path, place):
    write_tar(tmp_path / "a.tar", members_of([(b"0" * 99, 0), (b"1" * 99, 1)]))
    write_tar(tmp_path / "b.tar", members_of([(b"1" * 99, 1), (b"0" * 99, 0)]))
    os.utime(tmp_path / "a.tar", (5, 5))
    script = f"""
        loader = sk.Loader(sk.read_webdataset({place} + "/a.tar"), on_error="skip")
        loader.batch(0, 0)
        with open("a.tar", "r+b") as old, open("b.tar", "rb") as new:
            old.write(new.read())
        try:
            loader.batch(0, 1)
        except sk.DataError as error:
            print(error)
        """
    assert "a.tar: the file has changed while it was in use" in run(script, tmp_path)


@needs_module("archive")
def test_a_tar_is_indexed_in_large_pieces_and_long_members_are_skipped(run, tmp_path):
    write_tar(tmp_path / "photos.tar", members_of([(bytes(100_000), 0)] * 200))
    write_tar(tmp_path / "films.tar", members_of([(bytes(10_000_000), 0)] * 3))
    script = """
        for name in ["photos", "films"]:
            double.reads = double.bytes_read = 0
            sk.Loader(sk.read_webdataset(f"{url(root)}/{name}.tar")).close()
            print(double.reads, double.bytes_read)
        """
    photo_reads, _, _, film_bytes = map(int, run(script, tmp_path).split())
    assert photo_reads < 20
    assert film_bytes < 1_000_000


def test_what_the_cache_step_holds_is_not_fetched_ahead(run, tmp_path):
    for number in range(100):
        (tmp_path / f"{number}.bin").write_bytes(b"bytes")
    script = """
        loader = sk.Loader(sk.read_glob(url(root) + "/*.bin").cache(), 10, threads=1, prefetch=1)
        double.delay_ms = 2
        for _ in range(8):
            double.opens = 0
            list(loader)
        print(loader.profile()["read_ahead"], double.opens)
        """
    assert run(script, tmp_path) == "True 0\n"


@pytest.mark.parametrize("kind", ["files", "recordio"])
def test_slow_storage_has_many_calls_in_flight_and_little_is_fetched_twice(run, tmp_path, kind):
    samples = numbered(1500)
    if kind == "files":
        for data, number in samples:
            (tmp_path / f"{number:04}.bin").write_bytes(data)
    else:
        write(kind, tmp_path / "all.rec", samples)
    reader = "read_glob(url(root) + '/*.bin')"
    if kind != "files":
        reader = "read_recordio(url(root) + '/all.rec')"
    script = f"""
        loader = sk.Loader(sk.{reader}, 50, threads=1, shuffle=True, prefetch=2)
        double.delay_ms, double.reads = 10, 0
        for batch in loader:
            for index, data in zip(batch["index"], batch["data"]):
                assert bytes(data).startswith(b"sample %d " % index)
        print(double.most_in_flight, double.reads)
        """
    in_flight, reads = map(int, run(script, tmp_path).split())
    assert in_flight > 16
    assert len(samples) <= reads < 2 * len(samples)


def test_data_cannot_name_another_host(run, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"a")
    (tmp_path / "other.txt").write_text(f"double://other{tmp_path}/a.jpg 0\n")
    (tmp_path / "same.txt").write_text(f"double://host{tmp_path}/a.jpg 0\n")
    script = """
        for path in [url(root) + "/same.txt", url(root) + "/other.txt", root + "/same.txt"]:
            try:
                print(len(list(sk.Loader(sk.read_list(path)))))
            except sk.Error as error:
                print("is not on the host of" in str(error))
        """
    assert run(script, tmp_path).split() == ["1", "True", "True"]


def test_a_scheme_that_nothing_serves_is_refused(run, data):
    script = """
        try:
            sk.Loader(sk.read_tfrecord("other://host/a.tfrecord"))
        except sk.InvalidError as error:
            print(error)
        """
    assert "other://host/a.tfrecord: cannot read other:// URLs" in run(script, data)


def test_a_fifo_among_the_samples_is_bad_and_not_waited_for(run, tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "a.jpg").write_bytes(b"a")
    (tmp_path / "list.txt").write_text("a.jpg 0\npipe.jpg 0\n")
    script = """
        loader = sk.Loader(sk.read_list(root + "/list.txt"), 2, on_error="skip")
        print(len(list(loader)), *loader.errors)
        """
    assert "pipe.jpg: cannot open the file: this is a pipe or a device" in run(script, tmp_path)


@needs_module("archive")
def test_a_tar_on_quick_storage_is_indexed_by_its_headers(run, tmp_path):
    write_tar(tmp_path / "photos.tar", members_of([(bytes(100_000), 0)] * 200))
    script = """
        def bytes_read():
            return int(open("/proc/self/io").readline().split()[1])

        before = bytes_read()
        sk.Loader(sk.read_webdataset(root + "/photos.tar")).close()
        print(bytes_read() - before)
        """
    assert int(run(script, tmp_path)) < 10_000_000


@needs_module("archive")
def test_a_tar_on_a_slow_mount_is_indexed_in_large_pieces(run, slow_storage, tmp_path):
    write_tar(tmp_path / "photos.tar", members_of([(bytes(100_000), 0)] * 200))
    script = """
        sk.Loader(sk.read_webdataset(root + "/photos.tar")).close()
        print(ctypes.c_long.in_dll(ctypes.CDLL(None), "reads").value)
        """
    assert 20 <= int(run(script, tmp_path, **slow_storage, SLOW_READ_MS=3)) < 100
