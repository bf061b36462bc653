"""The Python examples of the pages on serving and scaling run. Ray's run in check_ray.py."""

import sys

import pytest
from python.support import ENVIRONMENT, write_photos
from scaling_support import STOKER, examples, needs_zmq
from test_server_access import run_isolated


@needs_zmq
def test_the_serving_examples_run(tmp_path):
    pytest.importorskip("zmq")
    write_photos(tmp_path / "photos")
    script = "\n".join(examples("serving.md"))
    both = '"$1" serve imagenet-train photos/ -q >/dev/null & trap "kill $!" EXIT; "$2" -c "$3"'
    command = ["sh", "-c", both, "-", STOKER, sys.executable, script]
    result = run_isolated(*command, cwd=tmp_path, env=ENVIRONMENT)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("(8, 3, 224, 224) photos/")
