import json
import re
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest

import vos
from vos.io.images import write_image
from vos.io.synthetic import orchard_clip
from vos.segment.onnx import export_onnx

FIXTURES = Path(__file__).parents[1] / "fixtures"
RUNS = [FIXTURES / "segmenter-format-1", FIXTURES / "segmenter-with-classes"]


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name)
@pytest.mark.parametrize("zoom", [1, 2.6])
def test_the_file_finds_what_the_model_finds_at_any_frame_size(run, zoom, tmp_path):
    size = vos.FrameModel(run).fruit_size * zoom
    model = vos.FrameModel(run, fruit_size=size, precision="fp32")
    session = onnxruntime.InferenceSession(export_onnx(run, tmp_path / "model.onnx", fruit_size=size))
    names = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    for shape in (192, 256), (201, 333):
        frame = cv2.resize(next(orchard_clip(frames=1, size=shape, fruit=6, seed=3))[0], None, fx=zoom, fy=zoom)
        probability, boxes, scores, classes = session.run(None, {"frame": frame})
        ours = model.maps(frame).detections(least=0.5)
        assert np.abs(probability - ours.foreground).mean() < (1e-5 if zoom == 1 else 0.005)
        x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2)[scores >= 0.5].astype(int).T
        found = ours.mask[y, x]
        assert len(ours) >= 5 and sorted(found) == list(range(1, len(ours) + 1))
        np.testing.assert_allclose(scores[scores >= 0.5], ours.scores[found - 1], atol=0.08)
        if names:
            assert [names[at] for at in classes[scores >= 0.5]] == [ours.classes[at - 1] for at in found]
    assert len(session.run(None, {"frame": np.zeros((40, 30, 3), np.uint8)})[1]) == 0


def test_the_docs_example_runs_and_nothing_is_overwritten(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (killed := tmp_path / ".partial-1-apples.onnx").write_text("left by a kill")
    export_onnx(RUNS[1], "apples.onnx")
    assert not killed.exists()
    with pytest.raises(vos.VosError, match="--overwrite"):
        export_onnx(RUNS[0], "apples.onnx")
    write_image(tmp_path / "tree.jpg", next(orchard_clip(frames=1, size=(192, 256), fruit=6, seed=3))[0])
    page = (Path(__file__).parents[2] / "docs" / "frame-models.md").read_text()
    exec(re.search(r"```python\n(import json.*?)```", page, re.DOTALL)[1])
    assert len(capsys.readouterr().out.splitlines()) == 6
