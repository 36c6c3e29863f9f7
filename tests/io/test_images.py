from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from vos import Video, VosError
from vos.io.images import image_size, read_image

GREY = np.kron(np.array([[20, 90, 160], [230, 60, 120]], np.uint8), np.ones((16, 16), np.uint8))


@pytest.mark.parametrize("name", ["L.png", "LA.png", "RGBA.png", "P.png", "CMYK.jpg", "CMYK.tif", "16.png", "16.tif"])
def test_every_mode_reads_as_the_same_rgb(tmp_path, name):
    mode = name.partition(".")[0]
    image = Image.fromarray(GREY * np.uint16(257)) if mode == "16" else Image.fromarray(GREY).convert(mode)
    image.save(tmp_path / name)
    frame = read_image(tmp_path / name)
    assert frame.dtype == np.uint8 and frame.shape == (32, 48, 3)
    assert np.abs(frame.astype(int) - GREY[..., None]).max() <= 2


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize(("orientation", "quarters"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_exif_turns_a_photo_upright(tmp_path, suffix, orientation, quarters):
    exif, path = Image.Exif(), tmp_path / f"pomme é.{suffix}"
    exif[0x112] = orientation
    Image.fromarray(np.rot90(GREY, quarters)).convert("RGB").save(path, exif=exif)
    assert image_size(path) == GREY.shape
    assert np.abs(read_image(path)[..., 0].astype(int) - GREY).mean() < 3


@pytest.mark.parametrize("kept", [0, 0.8])
@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_cut_image_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(VosError, match=rf"cut\.{suffix}: is empty, cut short"):
        read_image(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    (tmp_path / "huge.ppm").write_bytes(f"P6 {side} {side} 255 ".encode())
    with pytest.raises(VosError, match=r"too large.*80 megapixels"):
        read_image(tmp_path / "huge.ppm")


def test_a_phones_heic_photo_is_read_upright(tmp_path):
    data = (Path(__file__).parents[1] / "fixtures/media/turned.heic").read_bytes()
    (photo := tmp_path / "IMG_1.HEIC").write_bytes(data)
    (frame,) = Video(tmp_path)
    assert frame.shape[:2] == image_size(photo) == (64, 96)
    assert frame[8, 8].tolist() == pytest.approx([220, 30, 30], abs=8)
    photo.write_bytes(data[:-30])
    with pytest.raises(VosError, match="cut short"):
        read_image(photo)
