"""Checks on the types of arguments, which the core sees only as JSON."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex


def integer(name: str, value: SupportsIndex, least: int = 0, most: int = 2**62) -> int:
    """An integer argument within bounds."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    number = operator.index(value)
    if not least <= number <= most:
        bound = f"at least {least}" if number < least else f"at most {most}"
        raise ValueError(f"{name} must be {bound}, not {number}")
    return number


def limit(name: str, value: SupportsIndex | None) -> int:
    """A positive integer, or 0 for None."""
    return 0 if value is None else integer(name, value, 1)


def instance(name: str, value: Any, kind: type, hint: str) -> None:
    """Refuse an argument of another type."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}; {hint}")
