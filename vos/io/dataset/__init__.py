"""Data sets: the DAVIS layout, videos beside labels for some frames, and folders of labelled photos."""

from vos.io.dataset.clip import Clip
from vos.io.dataset.frames import labels_for
from vos.io.dataset.layouts import Dataset, is_dataset, list_splits
from vos.io.dataset.training import LabelledImage, training_images

__all__ = ["Clip", "Dataset", "LabelledImage", "is_dataset", "labels_for", "list_splits", "training_images"]
