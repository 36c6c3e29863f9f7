"""Label files in any format, recognised by content."""

from vos.io.labels.base import ImageLabels
from vos.io.labels.read import read_labels

__all__ = ["ImageLabels", "read_labels"]
