"""Where Canter keeps files that belong to no run."""

import os
from pathlib import Path

import platformdirs


def cache_directory() -> Path:
    if home := os.environ.get("CANTER_HOME"):
        return Path(home).expanduser() / "cache"
    return platformdirs.user_cache_path("canter")


def web_directory() -> Path:
    if home := os.environ.get("CANTER_HOME"):
        return Path(home).expanduser().absolute() / "web"
    return platformdirs.user_data_path("canter") / "web"


def core_count() -> int:
    """The cores that this process may use. os.process_cpu_count does this from Python 3.13 on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
