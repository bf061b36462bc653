"""Files of data are reached only through the storage drivers."""

import re
import shutil
import subprocess

import pytest
from conftest import BUILD
from support.package import ROOT

FILE_CALL = re.compile(
    r"""(?:__)?(open|openat|fopen|freopen|opendir|fdopendir|readdir|scandir|glob|nftw|ftw|fts_open
    |stat|lstat|fstat|fstatat|statx|access|faccessat|realpath|readlink|read|readv|pread|preadv
    |lseek|mmap|posix_fadvise|gzopen|json_load_file|avio_open2?|archive_read_open_filename
    |TIFFOpen|mdb_env_open|leveldb_open)(?:64)?(?:_2|_chk)?""",
    re.VERBOSE,
)

# A file or a folder of src, and why it may call the system for files.
EXCEPTIONS = {
    "io/local_storage.c": "is the driver for local files",
    "io/source_stream.c": "reads pipes, which can be neither reopened nor read by ranges",
    "io/cache.c": "writes the cache, under locks that need a descriptor",
    "io/shared_file.c": "reads and writes a file of the cache while other processes change it",
    "io/cache_entry.c": "keeps remote objects in the cache",
    "io/disk_cache.c": "counts and sweeps that cache",
    "io/inventory.c": "lists the folders of the cache",
    "io/path.c": "writes states and pipeline files, and finds where they lie",
    "io/sockets/endpoint.c": "writes key files, and checks who may read them",
    "base/cpu.c": "reads the control group's quota from /proc and /sys",
    "base/memory.c": "maps memory that has no file",
    "pipeline/modules.c": "finds modules, which the dynamic loader needs as local files",
    "pipeline/pipeline_file.c": "resolves the folder that a pipeline is saved to",
    "serving/shared_memory.c": "shares memory between processes",
    "datasets/containers/tfrecord.c": "writes shards for `stoker pack`",
    "tools/pack/": "writes its output folder",
    "modules/archive/": "writes shards for `stoker pack`; it reads through callbacks",
    "modules/curl/": "is the driver for URLs: it reads credentials, and spools whole objects",
    "modules/lmdb/": "LMDB maps a file that it writes; databases are read through a driver",
    "modules/leveldb/": "writes the temporary folder that LevelDB opens",
    "modules/zmq/": "removes the file of a dead socket",
    "cli/": "has only the public API, and handles its own outputs, states and /proc",
}


def file_calls():
    """For each source that makes any, by the undefined symbols of its object."""
    sources = {}
    for built in (BUILD / "src").rglob("*.o"):
        folder, name = re.fullmatch(
            r"(.*?)CMakeFiles/[^/]+/(.*)\.o", str(built.relative_to(BUILD / "src"))
        ).groups()
        if (ROOT / "src" / folder / name).exists():
            sources[str(built)] = folder + name
    listed = subprocess.check_output(["nm", "-A", "--undefined-only", *sources], text=True)
    calls = {}
    for line in listed.splitlines():
        if call := FILE_CALL.fullmatch(line.split()[-1]):
            calls.setdefault(sources[line.rsplit(":", 1)[0]], set()).add(call[1])
    return calls


@pytest.mark.skipif(not shutil.which("nm"), reason="needs nm")
def test_no_file_call_goes_round_the_storage_drivers():
    calls = file_calls()
    assert {"open", "pread", "readdir"} <= calls["io/local_storage.c"]
    assert {name: calls[name] for name in calls if not name.startswith(tuple(EXCEPTIONS))} == {}
    needless = [
        exception
        for exception in EXCEPTIONS
        if not exception.startswith("modules/")  # Its toggle may be off.
        and not any(name.startswith(exception) for name in calls)
    ]
    assert needless == []
