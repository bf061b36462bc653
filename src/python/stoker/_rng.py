"""The random numbers that a user's function can ask for."""

from __future__ import annotations

from . import _native


class Random:
    """The `rng` of a function given to Pipeline.map(), valid until that call returns.

    Its draws depend only on the seed, the epoch, the sample's position and the step's name, and
    are the same with and without Numba.
    """

    __slots__ = ("_draws",)

    def __init__(self, draws: _native.Draws) -> None:
        self._draws = draws

    def random(self) -> float:
        """A number in [0, 1)."""
        return self._draws.uniform()

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """A number in [low, high)."""
        return float(low) + (float(high) - float(low)) * self._draws.uniform()

    def integers(self, low: int, high: int | None = None) -> int:
        """A whole number in [low, high), or with one argument in [0, low)."""
        if high is None:
            low, high = 0, low
        if low >= high:
            raise ValueError("low >= high")
        return self._draws.integer(low, high)

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        """A number from the normal distribution of this mean and standard deviation."""
        return float(loc) + float(scale) * self._draws.normal()
