"""Settings of `vos propagate`: the tracker's, and how masks are read and results written."""

from typing import Literal

from vos.core.settings.frames import FrameRange
from vos.core.settings.prompts import PromptSettings
from vos.core.settings.propagate import PropagateSettings

Direction = Literal["forward", "backward", "both"]


class JobSettings(FrameRange, PromptSettings, PropagateSettings):
    """How videos and their masks become a folder of results."""

    direction: Direction = "forward"
    """Which way masks are carried. Frames that no mask reaches come out empty."""
    instances: bool = False
    """Make each blob of a two-valued mask an object of its own."""
    classes: tuple[str, ...] | None = None
    """Follow only the objects that the label file gives these names."""
    new_objects: bool = False
    """In a data set, let objects that appear later join from their own first masks."""
    overlay: bool = True
    """Write a video with the masks drawn on it."""

    def tracker(self) -> PropagateSettings:
        """Only the tracker's part. What the user left unset stays unset, for the preset to fill in."""
        return PropagateSettings(**self.model_dump(include=set(PropagateSettings.model_fields), exclude_unset=True))
