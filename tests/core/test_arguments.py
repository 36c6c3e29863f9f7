import numpy as np
import pytest

import vos
from vos.core.processes import local_rank
from vos.core.settings.job import JobSettings


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    vos.write_mask("~/row/00000.png", np.ones((8, 8), np.uint8))
    assert vos.read_mask(path="~/row/00000.png").all() and vos.Video("~/row").path == tmp_path / "row"
    assert vos.extract_frames("~/row", out="~/todo") == [tmp_path / "todo/row/00000.jpg"]
    assert JobSettings.load(encoder="~/run").encoder == str(tmp_path / "run")


@pytest.mark.parametrize("value", [np.ones((8, 8), np.uint8), [np.zeros((8, 8, 3), np.uint8)], None])
def test_what_is_not_a_path_is_refused_by_name(value):
    with pytest.raises(vos.VosError, match="`path` must be a path"):
        vos.Video(value)
    with pytest.raises(vos.VosError, match="`video` must be a path"):
        vos.extract_frames(value, "out")


@pytest.mark.parametrize("name", ["LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"])
def test_each_launcher_gives_a_process_its_own_gpu(monkeypatch, name):
    monkeypatch.setenv("PMI_RANK", "6")
    monkeypatch.setenv("PMI_SIZE", "8")
    assert local_rank() == 6
    monkeypatch.setenv(name, "2")
    assert local_rank() == 2
