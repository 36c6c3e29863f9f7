import os
from pathlib import Path

import numpy as np
import pytest

from vos.io.masks import write_mask
from vos.io.output import SequenceOutput
from vos.io.tables import write_csv


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data that may not be redistributed; see docs/figures.md."""
    folder = Path(os.environ.get("VOS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the real data sets; set VOS_DATA to their folder")
    return folder


@pytest.fixture
def write_run(tmp_path):
    """Writes a finished run of {position: {id: (left, top, width, height[, class])}} in frames of 40×120."""

    def write(frames, /, *, name="row", masks=True, out="results", **recipe):
        output = SequenceOutput(tmp_path / out, name)
        files = {at: output.frame(f"{at:05d}") for at in frames if masks}
        with output.claim({"command": "run", **recipe}, [*files.values(), output.table]):
            for at, file in files.items():
                mask = np.zeros((40, 120), np.uint16)
                for number, (left, top, width, height, *_) in frames[at].items():
                    mask[top : top + height, left : left + width] = number
                write_mask(file, mask)
            header = "frame", "name", "confidence", "id", "left", "top", "width", "height", "class"
            rows = ((at, f"{at:05d}", 0.75, key, *box) for at, found in frames.items() for key, box in found.items())
            write_csv(output.table, header, rows)
            output.finish({"size": [40, 120]})
        return output.root

    return write
