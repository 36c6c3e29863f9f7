"""Results in other tools' formats, a frame at a time. Imports no torch."""

from vos.pipeline.export.job import export_results

__all__ = ["export_results"]
