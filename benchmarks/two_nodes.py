"""A real Ray cluster of two one-core nodes on this machine, for a benchmark and for tests."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock


def is_isolated() -> bool:
    """Whether this runs under .ci/isolated."""
    interfaces = [name for _, name in socket.if_nameindex()]
    return interfaces == ["lo"] and os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") == "0"


@contextmanager
def two_nodes() -> Iterator[Any]:
    """A `ray.cluster_utils.Cluster` that calls no address but loopback."""
    if not is_isolated():
        raise RuntimeError("Start a cluster only under .ci/isolated.")
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home,
        socket.socket() as deaf,
    ):
        deaf.bind(("127.0.0.1", 0))
        # Without this file, the head asks the clouds' metadata services where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            # The head still reports that reports are off.
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        }
        with mock.patch.dict(os.environ, settings):
            from ray.cluster_utils import Cluster

            cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
            try:
                cluster.add_node()
                yield cluster
            finally:
                cluster.shutdown()
