"""Limits on how often something may be asked. Wrong passwords are django-axes' business."""

import time
from typing import NamedTuple

from django.core.cache import cache


class Rate(NamedTuple):
    name: str
    most: int
    seconds: int

    def allows(self, whom: object) -> bool:
        """Counts this time too."""
        key = f"rate-{self.name}-{whom}-{time.time() // self.seconds}"
        cache.add(key, 0, 2 * self.seconds)
        return cache.incr(key) <= self.most


# For each address. A whole class may share one.
SIGN_UPS = Rate("sign-up", 120, 3600)
SIGN_INS = Rate("sign-in", 120, 60)
RESETS = Rate("reset", 20, 3600)
# For each account.
API_CALLS = Rate("api", 1200, 60)
