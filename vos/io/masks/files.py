"""Reading and writing mask files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from vos.core.arguments import takes_paths
from vos.core.errors import VosError
from vos.core.types import Mask, PathArg
from vos.io.atomic import atomic
from vos.io.images import MAX_PIXELS, open_image
from vos.io.masks import ids, png
from vos.io.masks.semantic import MaskFolder
from vos.io.orientation import EXIF_ORIENTATIONS, Orientation
from vos.vision import soft_edges
from vos.vision.palette import pack


@takes_paths
def read_mask(path: PathArg, *, instances: bool = False, size: tuple[int, int] | None = None) -> Mask:
    """Read a mask image as (H, W) ids: uint8, or uint16 if an id is above 254. Background and void are 0.

    With `instances`, each blob of a two-valued or class mask gets its own id. `size` is the (H, W) that it must have.

        count = vos.read_mask("fruit.png", instances=True).max()
    """
    decoded = decode_mask(path)
    if size is not None:
        check_size(decoded.ids, size, path)
    return replace(decoded, folder=mask_folder([Path(path)])).instances() if instances else decoded.ids


def mask_folder(files: Sequence[Path]) -> MaskFolder:
    return MaskFolder(files, read_mask)


def check_size(mask: Mask, size: tuple[int, int], path: PathArg | None, *, of: str = "its frame") -> None:
    if mask.shape != tuple(size):
        problem = f"the mask is {mask.shape[1]}×{mask.shape[0]} but {of} is {size[1]}×{size[0]}"
        raise VosError(problem, "Save masks at the size of the frames that they belong to.", path=path)


def decode_mask(path: PathArg) -> ids.Decoded:
    """Read a mask with all that its file says: ids, void pixels, and whether it is two-valued."""
    try:
        data = Path(path).read_bytes()
        if plain := png.read_plain(data, MAX_PIXELS):
            return ids.from_indexed(*plain)
        if png.is_deep_colour(data):
            raise VosError("is a 16-bit colour image", "Save the mask as 16-bit grey or as 8-bit colour.")
        with open_image(path) as image:
            if _is_crisp_colour_jpeg(image):
                return _decode_jpeg(image, data)
            ImageOps.exif_transpose(image, in_place=True)
            if image.format == "AVIF" or (image.format == "WEBP" and b"VP8L" not in data):
                return _decode_lossy(image)
            return _decode_image(image, lossy=image.format in ("JPEG", "MPO"))
    except OSError as error:
        raise VosError(f"cannot be read ({error.strerror})", "Check the mask's path.", path=path) from error
    except VosError as error:
        error.path = path
        raise


def _is_crisp_colour_jpeg(image: Image.Image) -> bool:
    if image.format not in ("JPEG", "MPO") or image.mode != "RGB" or image.info.get("adobe_transform") == 0:
        return False
    return not _is_grey(image) and not soft_edges.is_feathered(np.asarray(image.convert("L")))


def _is_grey(image: Image.Image) -> bool:
    return bool(np.ptp(np.asarray(image.convert("RGB")), axis=2).max() <= soft_edges.NOISE // 2)


def _decode_jpeg(image: Image.Image, data: bytes) -> ids.Decoded:
    from vos.vision.jpeg_colours import restore  # It loads SciPy, which clean masks never need.

    ids.refuse_photo(pack(np.asarray(image)))
    orientation = EXIF_ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), Orientation())
    return ids.from_colour(orientation.picture(restore(data)), lossy=False)


def _decode_lossy(image: Image.Image) -> ids.Decoded:
    """Read a two-valued lossy WebP or AVIF. Unlike JPEG's, their flat colours cannot be restored."""
    is_cut_out = image.has_transparency_data and np.ptp(np.asarray(image.getchannel("A"))) > 0
    if is_cut_out or _is_grey(image):
        decoded = _decode_image(image if is_cut_out else image.convert("L"), lossy=True)
        if decoded.binary:
            return decoded
    raise VosError(f"is a lossy {image.format} file, which blurs ids and colours", "Export the mask again as PNG.")


def _decode_image(image: Image.Image, *, lossy: bool) -> ids.Decoded:
    if image.mode == "P":
        image.apply_transparency()
        palette = np.array(image.getpalette("RGBA") or [0, 0, 0, 255], np.uint8).reshape(-1, 4)
        return ids.from_indexed(np.array(image), palette)
    if image.mode in ("1", "L"):
        return ids.from_grey(np.array(image.convert("L")), lossy=lossy)
    if image.mode.startswith("I") and "confidence" in image.info:  # In our own results, every value is an id.
        return ids.Decoded(ids.as_ids(np.array(image)))
    if image.mode.startswith(("I", "F")):
        return ids.from_numbers(np.array(image))
    return ids.from_colour(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")), lossy=lossy)


@takes_paths
def write_mask(path: PathArg, mask: Mask, *, notes: dict[str, str] | None = None) -> None:
    """Write (H, W) ids from 0 to 65,535 as a PNG: in the DAVIS palette, or in 16-bit grey if an id is above 254.

    `notes` are stored as PNG text. The file is replaced atomically.

        vos.write_mask("results/row7/00000.png", prediction.mask)
    """
    data = png.encode_plain(ids.as_ids(mask), notes or {})
    with atomic(Path(path)) as partial:
        partial.write_bytes(data)


def read_notes(path: PathArg) -> dict[str, str]:
    """The notes that a mask was written with. Its pixels are not decoded."""
    with open_image(path) as image:
        return {str(key): str(value) for key, value in image.info.items() if isinstance(value, str)}
