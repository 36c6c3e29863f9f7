import json

import numpy as np
import pytest
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

import vos
from vos.cli import main
from vos.io.labels import read_labels
from vos.io.masks import write_mask
from vos.io.output import SequenceOutput

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
MASKS = {
    "00000": np.random.default_rng(0).choice([0, 1, 7, 300], (9, 13)),
    "00005": np.zeros((9, 13), int),
    "00010": np.full((9, 13), 7),
}


def write_results(root, command="propagate", finish=True):
    output = SequenceOutput(root, "row é")
    with output.claim({"command": command}, [output.frame(name) for name in MASKS]):
        for name, mask in MASKS.items():
            write_mask(output.frame(name), mask)
        if finish:
            output.finish()
    return root


def test_coco_comes_back_the_same(tmp_path):
    (file,) = vos.export_results(write_results(tmp_path / "results"), tmp_path / "coco")
    found = read_labels(file)
    assert [labels.name for labels in found] == list(MASKS)
    assert all(np.array_equal(labels.mask((9, 13)), MASKS[labels.name]) and labels.has_ids for labels in found)
    coco = COCO(file)
    for entry in coco.anns.values():
        expected = MASKS[f"{coco.imgs[entry['image_id']]['frame_id']:05d}"] == entry["track_id"]
        assert np.array_equal(coco.annToMask(entry), expected) and entry["area"] == expected.sum()
    assert len(coco.anns) == 4 and coco.anns[4]["bbox"] == [0, 0, 13, 9]


def test_a_picture_beside_the_sequences_is_not_the_results(tmp_path):
    write_mask(tmp_path / "results/first.png", MASKS["00010"])
    files = vos.export_results(write_results(tmp_path / "results"), tmp_path / "mots", format="mots")
    assert [file.name for file in files] == ["row é.txt"]


def test_mots(tmp_path):
    assert main(["export", str(write_results(tmp_path / "results")), "--format", "mots", "--out", str(tmp_path)]) == 0
    rows = [line.split(" ") for line in (tmp_path / "row é.txt").read_text().splitlines()]
    assert [" ".join(row[:5]) for row in rows] == ["0 1001 1 9 13", "0 1007 1 9 13", "0 1300 1 9 13", "10 1007 1 9 13"]
    assert np.array_equal(coco_masks.decode({"size": [9, 13], "counts": rows[2][5]}), MASKS["00000"] == 300)


def test_nothing_is_replaced_unasked(tmp_path):
    results, out = write_results(tmp_path / "results"), tmp_path / "out" / "mine.json"
    assert vos.export_results(results, out) == vos.export_results(results / "row é", out) == [out]
    out.write_text("mine")
    with pytest.raises(vos.VosError, match="--overwrite"):
        vos.export_results(results, out)
    (results / "row é" / "00010.png").write_text("cut")
    with pytest.raises(vos.VosError, match=r"00010\.png"):
        vos.export_results(results, out, overwrite=True)
    assert list(out.parent.iterdir()) == [out] and out.read_text() == "mine"


def test_unfinished_results_are_refused(tmp_path):
    with pytest.raises(vos.VosError, match="not finished"):
        vos.export_results(write_results(tmp_path, finish=False), tmp_path / "a.json")


def test_frames_segmented_one_by_one_have_no_tracks(tmp_path):
    (file,) = vos.export_results(write_results(tmp_path, "segment"), tmp_path / "a.json")
    assert "track_id" not in json.loads(file.read_text())["annotations"][0]
    with pytest.raises(vos.VosError, match="no tracks"):
        vos.export_results(tmp_path, tmp_path / "mots", format="mots")


def test_what_a_killed_export_left_is_cleared(tmp_path):
    results, out = write_results(tmp_path / "results"), tmp_path / "coco"
    out.mkdir()
    (out / ".partial-1-annotations.json").write_text("{")
    assert vos.export_results(results, out) == list(out.iterdir())
