"""Photos and frames on disk, as upright 8-bit RGB."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from natsort import natsorted, ns
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageOps

from vos.core.errors import VosError
from vos.core.types import Frame, PathArg
from vos.io.atomic import atomic
from vos.io.paths import OVERLAY, PHOTO_OVERLAY, TABLE

register_heif_opener(thumbnails=False)
_IMAGES = "jpg jpeg jfif png bmp tif tiff webp avif ppm heic heif hif"
IMAGE_SUFFIXES = frozenset(f".{suffix}" for suffix in _IMAGES.split())
MAX_PIXELS = 80_000_000
"""The largest frame or photo. 8K video has 33 million pixels."""

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "system volume information"}
_SCALE_DOWN = f"Scale it down to at most {MAX_PIXELS // 10**6} megapixels."


def list_entries(folder: PathArg) -> list[Path]:
    """A folder's files and folders in natural order (`2` before `10`), less hidden and system ones, and overlays."""
    try:
        entries = sorted(Path(folder).iterdir())
    except OSError as error:
        raise VosError(f"cannot be listed ({error.strerror})", "Check the folder's path.", path=folder) from error
    return natsorted(filter(_is_shown, entries), key=lambda path: path.stem, alg=ns.IGNORECASE)


def _is_shown(path: Path) -> bool:
    name = path.name.lower()
    return not (name.startswith(".") or name in _SYSTEM_NAMES or name.endswith((OVERLAY, PHOTO_OVERLAY, TABLE)))


def list_files(folder: PathArg, suffixes: Collection[str]) -> list[Path]:
    """The files of `list_entries` that have one of these lower-case suffixes, in any letter case."""
    return [path for path in list_entries(folder) if path.suffix.lower() in suffixes and not path.is_dir()]


def subfolders(folder: Path) -> list[Path]:
    """The folders of `list_entries`; none if `folder` is not one."""
    return [entry for entry in list_entries(folder) if entry.is_dir()] if folder.is_dir() else []


def check_pixel_limit(height: int, width: int, path: PathArg) -> None:
    """Refuse a picture over `MAX_PIXELS`, before it is decoded."""
    if height * width > MAX_PIXELS:
        raise VosError(f"is too large ({width}×{height} pixels)", _SCALE_DOWN, path=path)


@contextmanager
def open_image(path: PathArg) -> Iterator[Image.Image]:
    """Open an image within the size limit. A fault in decoding it inside the block becomes a `VosError` too."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path)
        with image:
            check_pixel_limit(image.height, image.width, path)
            yield image
    except FileNotFoundError as error:
        raise VosError("does not exist", "Check the path.", path=path) from error
    except Image.DecompressionBombError as error:
        raise VosError("is too large", _SCALE_DOWN, path=path) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        remedy = "Copy it again, or save it as JPEG or PNG."
        raise VosError("is empty, cut short or not a readable image", remedy, path=path) from error


def read_image(path: PathArg) -> Frame:
    """Read a grey, colour, CMYK or 16-bit image, turned as its EXIF data says. Alpha is dropped."""
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
            return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
        return np.array(image if image.mode == "RGB" else image.convert("RGBA").convert("RGB"))


def as_frame(frame: Frame) -> Frame:
    """A caller's array or PIL image, checked."""
    frame = np.ascontiguousarray(frame.convert("RGB") if isinstance(frame, Image.Image) else frame)
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        problem = f"a frame is an array of {frame.dtype} with shape {frame.shape}"
        raise VosError(problem, "Give uint8 RGB with shape (height, width, 3).")
    return frame


def image_size(path: PathArg) -> tuple[int, int]:
    """The (H, W) that `read_image` would give."""
    with open_image(path) as image:
        # Pillow already reports a TIFF's size upright.
        sideways = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.width, image.height) if sideways else (image.height, image.width)


def write_image(path: Path, frame: Frame) -> None:
    """Save a frame in the format that the suffix names."""
    with atomic(path) as partial:
        Image.fromarray(frame).save(partial, quality=95, subsampling=0)
