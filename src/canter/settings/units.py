"""Counts and durations as people type them."""

import re

_NUMBER = r"\d+(?:\.\d+)?"
_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_SECONDS = {"h": 3600, "m": 60, "s": 1}


def count(text: str) -> float:
    """`2500`, `2_500`, `2.5k` or `2.5e3`."""
    match = re.fullmatch(rf"(-?{_NUMBER}(?:e\d+)?) ?([kmg]?)", text.lower().replace("_", ""))
    if not match:
        raise ValueError("should be a whole number, such as 500, 20k or 40M")
    return round(float(match[1]) * _MULTIPLES[match[2]], 6)  # 1.1k is 1100, not 1100.0000000000002


def seconds(text: str) -> float:
    """`90`, `90s`, `1.5m` or `1h30m`."""
    if re.fullmatch(_NUMBER, text):
        return float(text)
    pattern = rf"(?:(?P<h>{_NUMBER})h)?(?:(?P<m>{_NUMBER})m(?:in)?)?(?:(?P<s>{_NUMBER})s)?"
    match = re.fullmatch(pattern, text.lower().replace(" ", ""))
    if not match:
        raise ValueError("should be a duration, such as 90s, 10m or 1h30m")
    return sum(float(match[unit] or 0) * size for unit, size in _SECONDS.items())
