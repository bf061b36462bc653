"""Starts the `stoker` command, which a wheel keeps inside the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    bundled = Path(__file__).parent / "bin" / "stoker"
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(bundled if bundled.exists() else "stoker", ["stoker", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"stoker: cannot run the command: {error.strerror}")


if __name__ == "__main__":
    main()
