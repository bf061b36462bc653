"""Runs one page's examples in order, as a reader would in one folder: session.py REPORT < BLOCKS.

A Python block goes on from the earlier ones, and each pipeline that it names must give a batch.
A `console` block has commands after "$ " and what they print, and a `text` block is what the block
before it printed. In both, "..." stands for anything.
"""

import ast
import contextlib
import io
import json
import os
import re
import shlex
import subprocess
import sys
import traceback
import warnings
from pathlib import Path

import stoker as sk

SHELL = """
stoker() { if [[ $1 == bench ]]; then set -- "$@" --seconds 0.02; fi; command stoker "$@"; }
"""
# What the examples leave to the reader's own program.
PYTHON_NAMES = {"step": lambda *batch: None, "model": lambda *batch: None}
C_NAMES = """
#include <stdio.h>
#include <stoker/stoker.h>
#ifdef __cplusplus
#include <glog/logging.h>
#endif
void *stream;
void launch_step(void *on, const void *images) { (void)on, (void)images; puts("launched"); }
"""


def shell(commands, statuses=(0,)):
    result = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", SHELL + commands],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert result.returncode in statuses, f"status {result.returncode}:\n{result.stdout}"
    return result.stdout


def assert_shows(shown, printed):
    pattern = ".*".join(map(re.escape, re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.M)))
    assert re.fullmatch(pattern, printed, re.S), f"the manual shows:\n{shown}but it is:\n{printed}"


def reader_starts(steps):
    return steps[0]["op"].startswith("read_") or steps[0]["op"] in ("concat", "mix")


def assert_gives_a_batch(pipeline):
    with sk.Loader(pipeline, batch_size=2) as loader:
        assert next(iter(loader))["valid"].all()


class Session:
    def __init__(self):
        self.names = dict(PYTHON_NAMES)
        self.printed = None
        self.server = None

    def run(self, block):
        run_language = getattr(self, f"run_{block['language']}", None)
        assert run_language, f"nothing runs a block of the language {block['language']!r}"
        # A fixed port may be another program's.
        needs_port = re.search(r"tcp://|(stoker serve |\bServer\()(?!.*ipc://)", block["code"])
        assert not needs_port, "an example may listen or connect only at an ipc:// address"
        self.printed = run_language(block)

    def run_python(self, block):
        """Stops at the first statement that needs something missing."""
        code, earlier = "\n" * block["line"] + block["code"], list(self.names.values())
        with contextlib.redirect_stdout(io.StringIO()) as output:
            for statement in ast.parse(code).body:
                source = ast.get_source_segment(code, statement)
                if any(re.search(sign, source) for sign in block["stop_at"]):
                    return None
                exec(compile(ast.Module([statement], []), block["page"], "exec"), self.names)
        for value in self.names.values():
            is_new = isinstance(value, sk.Pipeline) and not any(value is old for old in earlier)
            # A stream from another program has been read to its end.
            if is_new and re.search(r"(read_(?!zmq)\w+|concat|mix)\(", repr(value)):
                assert_gives_a_batch(value)
        return output.getvalue()

    def run_json(self, block):
        """A pipeline file, or some steps of one."""
        steps = json.loads(f"[{block['code']}]")
        if "stoker" in steps[0]:
            return assert_gives_a_batch(sk.from_json(block["code"]))
        if not reader_starts(steps):
            decoder = [] if steps[0]["op"] == "decode_image" else [{"op": "decode_image"}]
            steps = [{"op": "read_folder", "root": "photos"}, *decoder, *steps]
        return assert_gives_a_batch(sk.from_json(json.dumps({"stoker": 1, "steps": steps})))

    def run_sh(self, block):
        """A server stays up until the next one starts, as if in another terminal."""
        printed = ""
        for part in re.split(r"^(stoker serve .*\n)", block["code"], flags=re.M):
            if part.startswith("stoker serve "):
                self.stop_server()
                words = shlex.split(part, comments=True)
                self.server = subprocess.Popen(
                    words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
                )
                assert self.server.stdout.readline(), self.server.stderr.read()
            else:
                printed += shell(part)
        return printed

    def stop_server(self):
        if self.server:
            self.server.terminate()
            self.server.communicate()

    def run_console(self, block):
        before, *parts = re.split(r"^\$ (.*)\n", block["code"], flags=re.M)
        assert parts and not before, 'a console block starts with "$ "'
        for command, shown in zip(parts[::2], parts[1::2]):
            assert_shows(shown, shell(command, statuses=(0, 1, 2) if shown else (0,)))

    def run_text(self, block):
        assert self.printed, "the block before this one printed nothing"
        assert_shows(block["code"], self.printed)

    def run_c(self, block, compiler="cc -x c", packages="stoker"):
        """A whole program, or the body of one that leaves any failure in `error`."""
        code = block["code"]
        if " main(" not in code:
            start = "int main(int argc, char **argv) { (void)argc, (void)argv;"
            end = "return error ? puts(stoker_error_message(error)), 1 : 0; }"
            code = "\n".join([C_NAMES, start, code, end])
        Path("example").write_text(code)
        flags = f"{os.environ['EXAMPLE_FLAGS']} $(pkg-config --cflags --libs {packages})"
        return shell(f"{compiler} example -x none {flags} && ./a.out")

    def run_cpp(self, block):
        return self.run_c(block, "c++ -x c++", "stoker libglog")


def main():
    warnings.simplefilter("error", sk.StokerWarning)
    session, failures = Session(), {}
    try:
        for block in json.load(sys.stdin):
            try:
                session.run(block)
                failures[block["line"]] = ""
            except Exception:
                failures[block["line"]] = traceback.format_exc()
    finally:
        session.stop_server()
    Path(sys.argv[1]).write_text(json.dumps(failures))


if __name__ == "__main__":
    main()
