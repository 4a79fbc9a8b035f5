"""A policy as C, ONNX or plain NumPy, to run without Canter. docs/export.md is the manual."""

from canter.export.bundle import FORMATS, export_files, export_policy

__all__ = ["FORMATS", "export_files", "export_policy"]
