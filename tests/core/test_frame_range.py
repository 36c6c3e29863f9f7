import pickle

import numpy as np
import pytest

from vos import Video, VosError
from vos.core.settings.frames import FrameRange, frames_recipe
from vos.io.images import write_image
from vos.io.video import write_video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("range") / "row.mp4"
    write_video(path, (np.full((16, 16, 3), 6 * number, np.uint8) for number in range(40)), fps=0.5)
    return Video(path)


def test_a_slice_is_a_video_of_those_frames(video):
    part = pickle.loads(pickle.dumps(video[4:30:2][1::3]))
    assert list(part.positions) == [round(frame.mean() / 6) for frame in part] == [6, 12, 18, 24]
    assert (part.frame_names[0], part.times, part.fps) == ("00006", [12, 24, 36, 48], pytest.approx(0.5 / 6))
    assert np.array_equal(part[-1], video[24]) and len(part.whole) == 40
    assert frames_recipe(video[:]) == {} and frames_recipe(video[3:99:2]) == {"frames": [3, 40, 2]}
    for mistake in (lambda: video[::-1], lambda: video[50:], lambda: Video(part)):
        with pytest.raises(VosError, match="slice"):
            mistake()


@pytest.mark.parametrize(
    ("values", "positions"),
    [
        ({}, range(40)),
        ({"start": 3, "end": "9", "every": 2}, range(3, 9, 2)),
        ({"start": "12.5s", "end": "1:06"}, range(7, 33)),
        ({"start": " 12 S", "end": "1:00:00"}, range(6, 40)),
    ],
)
def test_frames_are_chosen_by_number_or_time(video, values, positions):
    assert FrameRange.load(**values).select(video).positions == positions


@pytest.mark.parametrize("values", [{"start": 1.5}, {"start": -1}, {"end": "1:75"}, {"end": 0}, {"start": "2:00"}])
def test_a_range_that_means_nothing_is_refused(video, values):
    with pytest.raises(VosError, match=f"--{next(iter(values))}"):
        FrameRange.load(**values).select(video)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("seqinfo.ini", b"[Sequence]\r\nname=row\r\nframerate = 12.5\r\n"),
        ("SeqInfo.INI", b'[Sequence]\rframeRate="12.5" ; measured\r'),
        ("seqinfo.ini", b"\xef\xbb\xbfframeRate: 12,5"),
        ("seqinfo.ini", b"frameRate=25/2"),
    ],
)
def test_a_motchallenge_folder_has_its_own_rate(tmp_path, name, text):
    for frame in "12":
        write_image(tmp_path / f"img1/{frame}.jpg", np.zeros((8, 8, 3), np.uint8))
    assert Video(tmp_path / "img1").fps == 24
    (tmp_path / name).write_bytes(text)
    assert Video(tmp_path / "img1").times == [0, 0.08]
    (tmp_path / name).write_text("frameRate=about 5")
    with pytest.raises(VosError, match="'about 5' for its frameRate"):
        Video(tmp_path / "img1")
