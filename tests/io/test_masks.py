import numpy as np
import pytest
from PIL import Image, ImageFilter

from vos.core.errors import VosError
from vos.io.masks import PALETTE, decode_mask, read_mask, read_notes, write_mask


def discs(*ids, radius=11):
    y, x = np.mgrid[:64, :128]
    mask = np.zeros((64, 128), np.int64)
    for place, number in enumerate(ids):
        mask[(y - 21 - 9 * place) ** 2 + (x - 20 - 37 * place) ** 2 <= radius**2] = number
    return mask


def grey(values):
    return Image.fromarray(values.astype(np.uint8))


def indexed(values, palette=PALETTE):
    image = grey(values)
    image.putpalette(np.array(palette, np.uint8).tobytes())
    return image


def with_alpha(rgb, alpha):
    return grey(np.dstack([np.broadcast_to(rgb, (*alpha.shape, 3)), alpha]))


@pytest.fixture
def save(tmp_path):
    def write(image, name="mask é.png", **options):
        image.save(tmp_path / name, **options)
        return tmp_path / name

    return write


def test_palette_is_that_of_davis():
    assert PALETTE[[0, 1, 2, 4, 8, 255]].tolist() == [
        [0, 0, 0],
        [128, 0, 0],
        [0, 128, 0],
        [0, 0, 128],
        [64, 0, 0],
        [224, 224, 192],
    ]


@pytest.mark.parametrize("ids", [(), (1,), (3,), (1, 7, 254), (255,), (2, 255, 300), (65535, 1), (65535, 65400)])
def test_written_ids_and_notes_come_back(tmp_path, ids):
    path = tmp_path / "new" / "0.png"
    write_mask(path, discs(*ids), notes={"made by": "Zoë 果"})
    assert np.array_equal(read_mask(path, instances=True), discs(*ids))
    assert read_notes(path) == {"made by": "Zoë 果"}
    with Image.open(path) as image:
        assert image.mode == ("P" if max(ids, default=0) < 255 else "I;16")
        assert np.array_equal(image, discs(*ids))


@pytest.mark.parametrize("bad", [discs(-1), discs(70000), discs(1) / 2, np.zeros((2, 2, 3))])
def test_what_is_no_mask_is_not_written(tmp_path, bad):
    with pytest.raises(VosError, match="a mask"):
        write_mask(tmp_path / "0.png", bad)
    assert not list(tmp_path.iterdir())


ID_FORMS = {
    "indexed": indexed,
    "own palette": lambda ids: indexed(ids, np.roll(PALETTE, 1, axis=1)),
    "grey": grey,
    "grey as indexed": lambda ids: grey(ids).convert("P"),
    "grey as RGB": lambda ids: grey(ids).convert("RGB"),
    "16-bit": lambda ids: Image.fromarray(ids.astype(np.uint16)),
    "RGB": lambda ids: grey(PALETTE[ids]),
    "RGB, opaque": lambda ids: grey(PALETTE[ids]).convert("RGBA"),
    "RGB on nothing": lambda ids: with_alpha(PALETTE[ids], (ids > 0) * 160),
}


@pytest.mark.parametrize("form", ID_FORMS)
@pytest.mark.parametrize("ids", [(3,), (7,), (1, 2, 200)])
def test_ids_and_tiny_objects_survive(save, form, ids):
    mask = discs(*ids)
    if len(ids) > 1:
        mask[0, 0], mask[21, 32], mask[60, 5:7] = 4, 5, 250
    path = save(ID_FORMS[form](mask))
    assert np.array_equal(read_mask(path, instances=True), mask)
    assert not decode_mask(path).binary


def test_a_mask_of_only_tiny_objects_keeps_them_all(save):
    mask = np.zeros((64, 64), np.uint8)
    mask[::4, ::4] = np.arange(256).reshape(16, 16)
    assert np.array_equal(read_mask(save(grey(mask))), np.where(mask == 255, 0, mask))


@pytest.mark.parametrize("form", ["indexed", "grey", "RGB"])
def test_void_is_background(save, form):
    mask = np.where(discs(1, 2) > 0, discs(1, 2), discs(255, 255, radius=12))
    decoded = decode_mask(save(ID_FORMS[form](mask)))
    assert np.array_equal(decoded.ids, discs(1, 2))
    assert np.array_equal(decoded.void, mask == 255)


@pytest.mark.parametrize("palette", [PALETTE, [*PALETTE[:22], *[[level] * 3 for level in range(22, 256)]]])
def test_a_davis_frame_of_only_void_has_no_object(save, palette):
    assert not read_mask(save(indexed(discs(255), palette))).any()


PHOTO = np.random.default_rng(0).integers(0, 256, (64, 128, 3))
BINARY_FORMS = {
    "0/255": lambda on: grey(on * 255),
    "0/1": grey,
    "1-bit": Image.fromarray,
    "RGB": lambda on: grey(on * 255).convert("RGB"),
    "indexed ramp": lambda on: grey(on * 255).convert("P"),
    "white first": lambda on: indexed(~on, [[255] * 3, [0] * 3]),
    "16-bit": lambda on: Image.fromarray((on * 65535).astype(np.uint16)),
    "black on nothing": lambda on: with_alpha(0, on * 255),
    "red on nothing": lambda on: with_alpha([237, 28, 36], on * 100),
    "cut-out": lambda on: with_alpha(PHOTO, on * 255),
    "grey and alpha": lambda on: with_alpha(255, on * 255).convert("LA"),
}


@pytest.mark.parametrize("form", BINARY_FORMS)
def test_two_valued_is_one_object_or_one_a_blob(save, form):
    path = save(BINARY_FORMS[form](discs(1, 1, 1) > 0))
    assert decode_mask(path).binary
    assert np.array_equal(read_mask(path), discs(1, 1, 1))
    assert np.array_equal(read_mask(path, instances=True), discs(1, 2, 3))


def spoil(save, image, how):
    if how.startswith("blur"):
        return save(image.filter(ImageFilter.GaussianBlur(float(how[4:]))))
    if how == "resized":
        return save(image.resize((384, 192), Image.NEAREST).resize(image.size, Image.LANCZOS).rotate(0.5, 2))
    path = save(image, "mask.jpg", quality=int(how[4:6]))
    return save(Image.open(path)) if how.endswith("png") else path


SPOILERS = ["blur0.6", "blur2", "resized", "jpeg95", "jpeg50", "jpeg75 then png"]


@pytest.mark.parametrize("how", SPOILERS)
@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("radius", [4, 11])
def test_soft_edges_and_noise_are_no_objects(save, how, mode, radius):
    mask = read_mask(spoil(save, grey(discs(255, 255, 255, radius=radius)).convert(mode), how), instances=True)
    assert np.unique(mask).tolist() == [0, 1, 2, 3]
    assert np.mean(mask != discs(1, 2, 3, radius=radius)) < 0.01


@pytest.mark.parametrize("how", SPOILERS)
@pytest.mark.parametrize("colours", [PALETTE[:4], np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [255, 255, 0]])])
def test_spoilt_colours_keep_their_ids(save, how, colours):
    image = grey(colours[discs(1, 2, 3)])
    clean = read_mask(save(image))
    mask = read_mask(spoil(save, image, how))
    assert np.array_equal(np.unique(mask), np.unique(clean))
    assert np.mean(mask != clean) < 0.025


def slivers():
    mask = np.zeros((96, 160), np.uint8)
    mask[11:51, 11:51], mask[11:51, 51:54], mask[21:61, 102:105], mask[71:73, 21:91] = 1, 2, 3, 4
    mask[81:85, 131:135], mask[11:51, 121:151], mask[75:90, 101:116] = 5, 6, 8
    return mask


@pytest.mark.parametrize("quality", [40, 60, 75, 95])
def test_jpeg_colours_keep_their_slivers_and_gain_no_id(save, quality):
    truth = slivers()
    mask = read_mask(save(grey(PALETTE[truth]), "mask.jpg", quality=quality))
    assert np.array_equal(np.unique(mask), np.unique(truth))
    for number in np.unique(truth):
        assert np.sum((mask == number) & (truth == number)) > 0.7 * np.sum((mask == number) | (truth == number))


@pytest.mark.parametrize("options", [{"subsampling": 0}, {"subsampling": 1}, {"progressive": True}])
def test_other_kinds_of_jpeg_at_an_odd_size(save, options):
    truth = discs(1, 2, 3)[:49, :101]
    mask = read_mask(save(grey(PALETTE[truth]), "mask.jpg", **options))
    assert np.unique(mask).tolist() == [0, 1, 2, 3] and np.mean(mask != truth) < 0.005


@pytest.mark.parametrize("suffix", ["webp", "avif"])
def test_lossy_webp_and_avif_are_read_only_if_two_valued(save, suffix):
    for form in "0/255", "cut-out":
        path = save(BINARY_FORMS[form](discs(1, 1, 1) > 0), f"mask.{suffix}")
        assert np.array_equal(read_mask(path, instances=True), discs(1, 2, 3))
    for image in ID_FORMS["RGB"](slivers()), ID_FORMS["RGB on nothing"](slivers()), grey(discs(80, 160, 240)):
        with pytest.raises(VosError, match=r"lossy.*as PNG"):
            read_mask(save(image, f"mask.{suffix}"))


def test_lossless_webp_is_exact_behind_a_colour_profile(save):
    path = save(grey(PALETTE[slivers()]), "mask.webp", lossless=True, icc_profile=bytes(200))
    assert np.array_equal(read_mask(path), slivers())


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
def test_ones_lost_in_noise_are_refused(save, suffix):
    with pytest.raises(VosError, match="small ids"):
        read_mask(save(grey(discs(1, 1, 1)), f"mask.{suffix}", quality=80))


@pytest.mark.parametrize("blur", [0, 0.7, 2])
@pytest.mark.parametrize("canvas", [0, 255])
def test_painted_colours_in_a_turned_jpeg(save, canvas, blur):
    colours = np.array([[canvas] * 3, [237, 28, 36], [34, 177, 76], [0, 0, 255]])
    exif = Image.Exif()
    exif[0x0112] = 6
    image = grey(np.rot90(colours[discs(1, 2, 3)])).filter(ImageFilter.GaussianBlur(blur))
    mask = read_mask(save(image, "mask.jpg", quality=60, exif=exif))
    ids = mask[[21, 30, 39], [20, 57, 94]].tolist()
    assert np.unique(mask).tolist() == [0, *sorted(ids)]
    assert np.mean(mask != discs(*ids)) < 0.025


def test_soft_colours_that_are_dim_or_alike_stay_apart(save):
    image = grey(np.array([[0, 0, 0], [69, 79, 11], [60, 70, 20], [20, 5, 45]])[discs(1, 2, 3)])
    clean = read_mask(save(image))
    assert np.array_equal(np.unique(read_mask(spoil(save, image, "blur0.6"))), np.unique(clean))


@pytest.mark.parametrize("canvas", [0, 255])
def test_a_colour_has_the_same_id_on_every_frame(save, canvas):
    colours = np.array([[canvas] * 3, [237, 28, 36], [34, 177, 76], [0, 0, 255]])
    every = read_mask(save(grey(colours[discs(1, 2, 3)])))
    assert len(np.unique(every)) == 4
    for ids in (0, 2, 0), (1, 0, 3):
        assert np.array_equal(read_mask(save(grey(colours[discs(*ids)]))), every * (discs(*ids) > 0))


@pytest.mark.parametrize("form", [indexed, grey])
def test_exif_rotation_is_applied(save, form):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(read_mask(save(form(np.rot90(discs(1, 2))), exif=exif)), discs(1, 2))


@pytest.mark.parametrize("suffix", ["bmp", "tif", "png"])
def test_other_containers(save, suffix):
    assert np.array_equal(read_mask(save(indexed(discs(1, 3), PALETTE[:4]), f"mask.{suffix}")), discs(1, 3))


def test_faults_name_the_file_and_the_cause(save, tmp_path):
    path = save(indexed(discs(1)))
    with pytest.raises(VosError, match=r"mask é\.png.*128×64.*854×480"):
        read_mask(path, size=(480, 854))
    with pytest.raises(VosError, match="No such file"):
        read_mask(tmp_path / "absent.png")
    with pytest.raises(VosError, match=r"photo\.jpg: looks like a photo"):
        read_mask(save(grey(PHOTO), "photo.jpg"))
    with pytest.raises(VosError, match="small ids"):
        read_mask(save(grey(discs(1, 2, 3)), "ids.jpg"))
    for length in 0, 20, 30, path.stat().st_size - 40:
        (tmp_path / "cut.png").write_bytes(path.read_bytes()[:length])
        with pytest.raises(VosError, match="cut short"):
            read_mask(tmp_path / "cut.png")
    with pytest.raises(VosError, match="too large"):
        read_mask(save(Image.new("1", (9000, 9000))))
