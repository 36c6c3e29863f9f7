"""Small files that stand for more than the limits allow, given to the command in a process that has little to spare."""

import json
import os
import struct
import subprocess
import sys
import zlib
from io import BytesIO

import av
import numpy as np
import pytest
from PIL import Image

import vos
from vos.io.images import write_image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
SIDE = 12_000
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]) * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from vos.cli import main
sys.exit(main(sys.argv[2:]))
"""


def refusal(*words, mib=400):
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Each thread's buffers count too.
    command = [sys.executable, "-c", CAPPED, str(mib), *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads, timeout=120)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def saved(image, form):
    image.save(buffer := BytesIO(), form)
    return bytearray(buffer.getvalue())


def huge_png():
    data = saved(Image.new("P", (8, 8)), "PNG")
    struct.pack_into(">II", data, 16, SIDE, SIDE)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return data


def huge_jpeg():
    data = saved(Image.new("RGB", (8, 8)), "JPEG")
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, SIDE, SIDE)
    return data


def labelme(shapes):
    return json.dumps({"imagePath": "a.jpg", "imageWidth": 100, "imageHeight": 100, "shapes": shapes}).encode()


def polygon(*points):
    return {"label": "apple", "shape_type": "polygon", "points": points}


def coco_runs():
    image, runs = {"id": 1, "file_name": "a.jpg"}, {"size": [10**5, 10**5], "counts": [0, 10**10]}
    return json.dumps({"images": [image], "annotations": [{"image_id": 1, "category_id": 1, "segmentation": runs}]})


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a_mask.png", huge_png, "80 megapixels"),
        ("a.jpg", huge_jpeg, "80 megapixels"),
        ("a.json", lambda: coco_runs().encode(), "limit is 80,000,000"),
        ("a.json", lambda: labelme([polygon([0, 0], [1e12, 0], [9, 9])]), "1,000,000"),
        ("a.json", lambda: labelme([polygon(*[[0, 0], [9e5, 1], [9e5, 9e5]] * 200)]), "5,000,000"),
        ("a.csv", lambda: b"x,y\n" + b"1,2\n" * 70_000, "limit is 65,535"),
    ],
)
def test_pictures_and_labels(tmp_path, name, make, cause):
    (tmp_path / name).write_bytes(make())
    assert cause in refusal("check", tmp_path / name)


def test_a_label_file_is_not_read_to_learn_its_size(tmp_path):
    with (tmp_path / "a.json").open("wb") as file:
        file.truncate(600_000_000)
    assert "limit for a label file is 500 MB" in refusal("check", tmp_path / "a.json")


def test_a_videos_frames(tmp_path):
    with av.open(tmp_path / "a.avi", "w") as container:
        stream = container.add_mux_stream("mjpeg", 30, width=SIDE, height=SIDE)
        packet = av.Packet(bytes(huge_jpeg()))
        packet.stream, packet.pts = stream, 0
        container.mux(packet)
    assert "80 megapixels" in refusal("check", tmp_path / "a.avi")


def test_objects_to_follow(tmp_path):
    write_image(tmp_path / "row" / "00000.jpg", np.zeros((60, 60, 3), np.uint8))
    vos.write_mask(mask := tmp_path / "first.png", np.arange(3600).reshape(60, 60))
    words = "propagate", tmp_path / "row", "--mask", mask, "--device", "cpu", "--out", tmp_path / "out"
    assert "3599 objects to follow, and the limit is 2000" in refusal(*words, mib=3000)
