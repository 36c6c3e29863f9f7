import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
import yaml
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import vos
from vos.cli import main
from vos.io.labels import read_labels
from vos.io.masks import write_mask
from vos.io.output import SequenceOutput
from vos.pipeline.export.yolo import outline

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
    assert [" ".join(row[:5]) for row in rows] == ["1 2001 2 9 13", "1 2007 2 9 13", "1 2300 2 9 13", "11 2007 2 9 13"]
    assert np.array_equal(coco_masks.decode({"size": [9, 13], "counts": rows[2][5]}), MASKS["00000"] == 300)


@pytest.mark.parametrize(
    ("ids", "expected"), [([2, 999, 1000, 8000], [2002, 2999, 2001, 2003]), (range(7990, 7993), [2001, 2002, 2003])]
)
def test_mots_ids_never_spill_into_the_class(write_run, tmp_path, ids, expected):
    frame = {number: (10 * place, 0, 5, 5) for place, number in enumerate(ids)}
    (file,) = vos.export_results(write_run({0: frame, 1: frame}), tmp_path / "mots", format="mots")
    assert [int(line.split()[1]) for line in file.read_text().splitlines()] == expected * 2


RIPE_AND_GREEN = {
    4: {1: (0, 10, 12, 8, "ripe"), 2: (30, 0, 6, 20, "../green")},
    6: {},
    8: {1: (3, 10, 12, 8, "ripe")},
}


def test_mot_counts_from_one_in_the_whole_video_and_keeps_classes_apart(write_run, tmp_path):
    results, out = write_run(RIPE_AND_GREEN, frames=[4, 10, 2]), tmp_path / "mot"
    first, green, last = "5,1,1,11,12,8,0.75,-1,-1,-1", "5,2,31,1,6,20,0.75,-1,-1,-1", "9,1,4,11,12,8,0.75,-1,-1,-1"
    files = vos.export_results(results, out, format="mot")
    assert {file.relative_to(out).as_posix(): file.read_text().split() for file in files} == {
        "row.txt": [first, green, last],
        "ripe/row.txt": [first, last],
        "%2E%2E%2Fgreen/row.txt": [green],
    }
    vos.export_results(results, tmp_path / "mots", format="mots")
    assert [line[:6] for line in (tmp_path / "mots/ripe/row.txt").read_text().splitlines()] == ["5 2001", "9 2001"]


def test_a_run_without_masks_keeps_its_fractional_boxes(write_run, tmp_path):
    results = write_run({1: {3: (-6, 9.5, 30.25, 10)}}, masks=False)
    (file,) = vos.export_results(results / "row", tmp_path / "mot", format="mot")
    assert file.read_text() == "2,3,-5,10.5,30.25,10,0.75,-1,-1,-1\n"
    (file,) = vos.export_results(results, tmp_path / "coco")
    assert COCO(file).anns[1]["bbox"] == [-6, 9.5, 30.25, 10]
    file, _ = vos.export_results(results, tmp_path / "yolo", format="yolo")
    assert np.loadtxt(file) == pytest.approx([0, 12.125 / 120, 14.5 / 40, 24.25 / 120, 10 / 40], abs=1e-6)
    with pytest.raises(vos.VosError, match="--format mot"):
        vos.export_results(results, tmp_path / "mots", format="mots")


@pytest.mark.parametrize("kind", ["segm", "bbox"])
def test_cocoeval_scores_it_under_the_truths_own_ids(write_run, tmp_path, kind):
    truth = {"info": {}, "categories": [{"id": 5, "name": "Ripe"}, {"id": 9, "name": "../green"}]}
    truth["images"] = [{"id": 70, "file_name": "frames\\00004.png", "height": 40, "width": 120}]
    truth["annotations"] = [
        {"id": number, "image_id": 70, "category_id": category, "iscrowd": 0, "area": w * h, "bbox": [x, y, w, h]}
        | {"segmentation": [[x, y, x + w, y, x + w, y + h, x, y + h]]}
        for number, category, (x, y, w, h) in [(1, 5, (0, 10, 12, 8)), (2, 9, (60, 0, 6, 20))]
    ]
    (path := tmp_path / "truth.json").write_text(json.dumps(truth))
    results = write_run(RIPE_AND_GREEN, frames=[4, 10, 2])
    (file,) = vos.export_results(results, tmp_path / "coco", truth=path)
    scores = COCOeval(COCO(path), COCO(file), kind)
    scores.evaluate(), scores.accumulate(), scores.summarize()
    assert scores.stats[0] == pytest.approx(0.5)  # All the ripe, and none of the green.
    write_run(RIPE_AND_GREEN, name="other", frames=[4, 10, 2])
    with pytest.raises(vos.VosError, match="which sequence's '00004'"):
        vos.export_results(results, tmp_path / "both", truth=path)


def test_yolo_has_a_file_for_every_frame_and_names_the_classes(write_run, tmp_path):
    first, empty, _, settings = vos.export_results(
        write_run(RIPE_AND_GREEN, frames=[4, 10, 2]), tmp_path / "yolo", format="yolo"
    )
    assert yaml.safe_load(settings.read_text())["names"] == {0: "../green", 1: "ripe"}
    assert first == tmp_path / "yolo/labels/row/00004.txt" and not empty.read_text()
    number, *corners = np.loadtxt(first)[0]
    assert number == 1
    assert np.reshape(corners, (4, 2)) * [120, 40] == pytest.approx(
        np.array([[0.05, 10.05], [0.05, 17.95], [11.95, 17.95], [11.95, 10.05]]), abs=1e-3
    )


def test_one_polygon_keeps_pieces_and_holes():
    pixels = np.zeros((30, 60), bool)
    pixels[:20, :20] = pixels[5:, 25:50] = pixels[29, 59] = True
    pixels[5:15, 5:15] = False
    drawn = cv2.fillPoly(np.zeros(pixels.shape, np.uint8), [outline(pixels).astype(np.int32)], 1) > 0
    assert drawn[pixels].all() and (drawn & ~pixels).sum() < 25  # Three seams, where the hole alone is 100.
    assert len(outline(np.ones((1, 1), bool))) == 4


def test_only_an_unedited_export_is_replaced_and_only_when_asked(tmp_path):
    results, out = write_results(tmp_path / "results"), tmp_path / "out" / "mine.json"
    assert vos.export_results(results, out) == vos.export_results(results / "row é", out) == [out]
    with pytest.raises(vos.VosError, match="--overwrite"):
        vos.export_results(results, out, category="apple")
    vos.export_results(results, out, category="apple", overwrite=True)
    out.write_text(edited := out.read_text().replace('"apple"', '"pear"'))
    with pytest.raises(vos.VosError, match="was changed"):
        vos.export_results(results, out, overwrite=True)
    (results / "row é" / "00010.png").write_text("cut")
    with pytest.raises(vos.VosError, match=r"00010\.png"):
        vos.export_results(results, out, overwrite=True)
    assert not list(out.parent.glob(".partial*")) and out.read_text() == edited


def test_a_failed_export_changes_none_of_its_files(write_run, tmp_path):
    out = tmp_path / "yolo"
    before = {file: file.read_bytes() for file in vos.export_results(write_run(RIPE_AND_GREEN), out, format="yolo")}
    results = write_run({at: {1: (0, 0, 5, 5, "apple")} for at in RIPE_AND_GREEN}, out="new")
    (results / "row/00008.png").write_text("cut")
    with pytest.raises(vos.VosError, match=r"00008\.png"):
        vos.export_results(results, out, format="yolo", overwrite=True)
    assert {file: file.read_bytes() for file in out.rglob("*.*") if file.name != ".vos-written"} == before


def test_overwriting_leaves_no_frames_of_the_earlier_export(write_run, tmp_path):
    out = tmp_path / "yolo"
    vos.export_results(write_run(RIPE_AND_GREEN, frames=[4, 10, 2]), out, format="yolo")
    (out / "labels/row/00009.txt").touch()  # The user's: a frame without fruit.
    results = write_run({4: {1: (0, 0, 5, 5, "apple")}}, out="new", frames=[4, 5, 1])
    vos.export_results(results, out, format="yolo", overwrite=True)
    assert sorted(file.name for file in out.glob("labels/row/*")) == ["00004.txt", "00009.txt"]


def test_a_missing_mask_does_not_shift_the_frames(write_run, tmp_path):
    results = write_run(RIPE_AND_GREEN)
    (results / "row/00006.png").unlink()
    with pytest.raises(vos.VosError, match="lacks the masks 00006"):
        vos.export_results(results, tmp_path / "coco")


def test_a_frame_model_goes_to_onnx_but_not_over_a_file_of_the_users(tmp_path):
    out = tmp_path / "apples.onnx"
    run = Path(__file__).parents[1] / "fixtures/segmenter-format-1"
    words = ["export", str(run), "--format", "onnx", "--out", str(out), "--fruit-size", "33", "--overwrite"]
    assert main(words) == 0
    assert onnxruntime.InferenceSession(out).get_modelmeta().custom_metadata_map["fruit_size"] == "33.0"
    out.write_text("mine")
    assert main(words) == 1 and out.read_text() == "mine"


def test_exporting_loads_no_torch(write_run, tmp_path):
    code = "import sys, vos.cli; sys.exit(vos.cli.main() or 'torch' in sys.modules)"
    words = "export", write_run(RIPE_AND_GREEN), "--format", "yolo", "--out", tmp_path / "yolo"
    subprocess.run([sys.executable, "-c", code, *words], check=True, capture_output=True)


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
    assert vos.export_results(results, out) == [out / "annotations.json"]
    assert not list(out.glob(".partial*"))
