"""An iterator that loses no item to a loader's looking or reading ahead."""

from __future__ import annotations

import collections
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._runtime import is_opening

END = object()
_Taken = tuple[Any, Exception | None]


class Replayed:
    """Can be read only once, but for the items that openings have looked at or that come back."""

    def __init__(self, source: Iterator[Any]) -> None:
        self._source = source
        self._seen: collections.deque[_Taken] = collections.deque()
        self._lock = threading.Lock()
        # By position, those that are not yet in a batch. None while no loader reports on that.
        self._lent: collections.deque[tuple[int, _Taken]] | None = None
        self._lent_lock = threading.Lock()  # The other is held while the source waits.

    def _take(self) -> _Taken:
        try:
            return next(self._source, END), None
        except Exception as failure:
            return None, failure

    def item(self, index: int) -> Any:
        with self._lock:
            if is_opening():
                while len(self._seen) <= index:
                    self._seen.append(self._take())
                item, failure = self._seen[index]
            else:
                item, failure = self._seen.popleft() if self._seen else self._take()
                if self._lent is not None and item is not END:
                    self._lent.append((index, (_snapshot(item), failure)))
        if failure:
            raise failure
        return item

    def delivered(self, end: float) -> None:
        """Forgets the items before a position."""
        with self._lent_lock:
            if self._lent is None:
                self._lent = collections.deque()
            while self._lent and self._lent[0][0] < end:
                self._lent.popleft()

    def take_back(self) -> None:
        """Makes the items that were read but not delivered the next ones."""
        with self._lock, self._lent_lock:
            while self._lent:
                self._seen.appendleft(self._lent.pop()[1])


def _snapshot(item: Any) -> Any:
    """A generator may fill the same arrays for each item."""
    if isinstance(item, Mapping):
        return {name: _snapshot(value) for name, value in item.items()}
    if isinstance(item, tuple | list):
        return getattr(item, "_make", tuple if isinstance(item, tuple) else list)(
            map(_snapshot, item)
        )
    if isinstance(item, np.ndarray | bytearray):
        return item.copy()
    return item.clone() if type(item).__module__ == "torch" else item
