"""The run folder: the one source of truth about a run. docs/runs.md gives its format."""

from canter.runs.run import Run

__all__ = ["Run"]
