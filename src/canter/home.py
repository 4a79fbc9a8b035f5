"""Where Canter keeps files that belong to no run."""

import os
from pathlib import Path

import platformdirs


def cache_directory() -> Path:
    if home := os.environ.get("CANTER_HOME"):
        return Path(home).expanduser() / "cache"
    return platformdirs.user_cache_path("canter")
