"""Settings of scoring. The defaults are the official DAVIS protocol."""

from typing import Literal

from vos.core.settings.base import Settings


class EvalSettings(Settings):
    """Which objects and frames are scored."""

    task: Literal["semi-supervised", "unsupervised"] = "semi-supervised"
    """Whether the results were given the first mask, and so use its ids, or must be matched to the true objects."""
    late_objects: bool = False
    """Also score objects that first appear later, matched to the results' ids, however many there are."""
    visible: bool = False
    """Score each object only on the frames that show it."""
    foreground: bool = False
    """Score all objects as one, on every labelled frame or photo."""
    boxes: bool = False
    """Score tracks on their boxes. The default where the truth or the results have no masks."""
    ends: bool | None = None
    """Score the first and last labelled frames too. The default for --foreground and the unsupervised task."""

    @property
    def scores_ends(self) -> bool:
        return self.foreground or self.task == "unsupervised" if self.ends is None else self.ends

    @property
    def departures(self) -> list[str]:
        """The options that make this other than the official protocol."""
        names = [name for name in ("foreground", "late_objects", "visible") if getattr(self, name)]
        if self.scores_ends != (self.foreground or self.task == "unsupervised"):
            names.append("ends" if self.ends else "no_ends")
        return [name.replace("_", "-") for name in names]
