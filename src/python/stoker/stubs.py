"""Writes the type stubs of the operators, so that editors and type checkers know them.

The package comes with them. After adding a plugin, run `python -m stoker.stubs`.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from ._descriptors import stubs
from ._runtime import operators

__all__: list[str] = []


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m stoker.stubs", description=__doc__)
    own = Path(__file__).with_name("_operators.pyi")
    parser.add_argument("path", nargs="?", type=Path, default=own, help=f"by default {own}")
    path = parser.parse_args().path
    try:
        path.write_text(stubs(operators().values()), encoding="utf-8")
    except OSError as error:
        parser.exit(1, f"cannot write {path}: {error.strerror}\n")


if __name__ == "__main__":
    main()
