"""The report with which a run ends."""

import logging
from pathlib import Path

log = logging.getLogger(__package__)


def write_report(path: Path) -> None:
    """A failure is only a warning."""
    try:
        from canter.analysis import report  # here, so that the search need not wait for Plotly

        report(path)
    except Exception as error:
        log.warning(f"The report failed, but the run is unharmed; try `canter report`. {error}")
