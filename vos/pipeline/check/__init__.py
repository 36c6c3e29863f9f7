"""The job behind `vos check`: what a video, label file or data set holds, and all that is wrong with it."""

from vos.pipeline.check.paths import check
from vos.pipeline.check.report import CheckReport

__all__ = ["CheckReport", "check"]
