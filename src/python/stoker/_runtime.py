"""Living beside the library: its log, its long calls, and the interpreter's exit."""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from . import _native
from ._errors import StokerWarning, string

Result = TypeVar("Result")

POLL_MS = 50
_PACKAGE = os.path.dirname(__file__) + os.sep
_opening = threading.local()

atexit.register(_native.stop_callbacks)


def info() -> dict[str, Any]:
    """The library's version, instruction set, default threads, recipes and modules."""
    described: dict[str, Any] = json.loads(_native.describe_library())
    report_messages()
    return described


def operators() -> dict[str, dict[str, Any]]:
    """Every operator that a pipeline can use, plugins' too, with its parameters."""
    described = json.loads(_native.describe_operators())
    report_messages()
    return {operator["name"]: operator for operator in described}


def load_module(name: str) -> None:
    """Starts a module that does something other than add operators, such as "glog"."""
    _native.load_module(string("name", name))


def warn(text: str) -> None:
    """Points at the user's line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, StokerWarning, stacklevel=level)


def report_messages(opening_thread: int | None = None) -> None:
    """What an opening says is for the programmer to act on; the rest is a log of the run."""
    messages = _native.take_messages()
    if not messages:
        return
    import logging

    for is_warning, thread, text in reversed(messages):
        if is_warning and thread == opening_thread:
            warn(text)
        else:
            logging.getLogger("stoker").log(logging.WARNING if is_warning else logging.INFO, text)


def interruptibly(
    work: Callable[[], Result],
    cancel: Callable[[], None] | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> Result:
    """Keeps the main thread, which alone can handle Ctrl-C, out of a call that may stall."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[Result] = []
    failures: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as failure:
            failures.append(failure)

    helper = threading.Thread(target=run, name="stoker-helper", daemon=True)
    try:
        helper.start()
    except RuntimeError:  # No thread can start during exit.
        return work()
    try:
        while helper.is_alive():
            helper.join(POLL_MS / 1000)
            if meanwhile and helper.is_alive():
                meanwhile()
    except BaseException:
        if cancel:
            cancel()
        raise
    if failures:
        raise failures.pop()
    return results.pop()


def is_opening() -> bool:
    """Whether this thread is opening a loader, and so reads samples only to look at them."""
    return getattr(_opening, "active", False)


def with_data(call: Callable[[Callable[[], bool]], Result], clean_up_seconds: float = 0) -> Result:
    """Makes a call that opens a data set, and gives it a function that says whether to go on.

    After Ctrl-C the call has `clean_up_seconds` in which to end.
    """
    abandoned, ended = threading.Event(), threading.Event()
    opening_thread = None

    def call_here() -> Result:
        nonlocal opening_thread
        opening_thread = threading.get_ident()
        before, _opening.active = is_opening(), True
        try:
            return call(lambda: not abandoned.is_set())
        finally:
            _opening.active = before
            ended.set()

    def cancel() -> None:
        abandoned.set()
        ended.wait(clean_up_seconds)

    report_messages()
    try:
        return interruptibly(call_here, cancel, lambda: report_messages(opening_thread))
    finally:
        report_messages(opening_thread)
