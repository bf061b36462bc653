"""CI cannot lose tests to a skip that nobody expected."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("body", "passes"),
    [
        ("def test_one(): pytest.skip('needs a GPU: there is none')", True),
        ("def test_one(): pytest.skip('USE_LMDB is off')", False),
        ("@pytest.mark.skip(reason='later')\ndef test_one(): pass", False),
        ("pytest.importorskip('no_such_package')", False),
    ],
)
def test_only_a_listed_reason_may_skip(tmp_path, body, passes):
    for name in ("conftest.py", "expected_skips.txt"):
        shutil.copy(TESTS / name, tmp_path)
    (tmp_path / "support").symlink_to(TESTS / "support")
    (tmp_path / "test_it.py").write_text(f"import pytest\n{body}\n")
    command = [sys.executable, "-m", "pytest", "--strict-skips", "test_it.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (result.returncode == 0, "an unexpected skip" not in result.stdout) == (passes, passes)
