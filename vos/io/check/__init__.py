"""What a video, label file or data set holds, and all that is wrong with it."""

from vos.io.check.paths import check
from vos.io.check.report import CheckReport

__all__ = ["CheckReport", "check"]
