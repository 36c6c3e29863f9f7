import errno
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest

from tests.squares import FRAMES, frame, snapshot, truth
from vos import Video, VosError, propagate_to, read_mask, run_to, write_mask
from vos.app.server import PageServer
from vos.io.labels import read_labels
from vos.io.synthetic import orchard_clip
from vos.io.video import write_video
from vos.pipeline.viewing import FrameCursor, trace_objects


def test_other_sites_are_refused(serve, folder):
    served = serve(folder)
    own, key, before = served.url.rstrip("/"), served.key("row"), snapshot(folder)
    port = own.rpartition(":")[2]
    assert served.http.get("library", headers={"Origin": own}).status_code == 200
    assert served.http.get("library", headers={"Host": f"localhost:{port}"}).status_code == 200
    version = served.get(f"videos/{key}/frames/0/layers/marks")["version"]
    stroke = {"action": "paint", "points": [[5, 5]], "version": version}
    for headers in (
        {"Host": f"other.example:{port}"},
        {"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert served.http.get(f"videos/{key}/thumbnail", headers=headers).status_code == 403
        assert served.http.post(f"videos/{key}/frames/0/edit", json=stroke, headers=headers).status_code == 403
    assert snapshot(folder) == before


def test_nothing_outside_the_folder_is_read_or_written(serve, folder, tmp_path):
    outside = shutil.copytree(folder / "row", tmp_path / "private" / "frames").parent
    write_video(outside / "secret.mp4", [frame(0)], fps=1)
    write_video(tmp_path / "other.mp4", [frame(0)], fps=1)
    (folder / "linked.mp4").symlink_to(tmp_path / "other.mp4")
    (folder / "elsewhere").symlink_to(outside)
    (shutil.copytree(folder / "row", folder / "mixed") / "00099.jpg").symlink_to(outside / "frames" / "00000.jpg")
    served, before = serve(folder), snapshot(outside)
    assert "secret" not in str(served.get("library"))
    for name in ("linked.mp4", "elsewhere", "mixed"):
        assert "leads out of the folder" in served.http.get(f"videos/{served.key(name)}/thumbnail").json()["error"]
    for path in ("api/videos/..%2Fprivate%2Fsecret.mp4/thumbnail", "..%2Fserver.py", "%2e%2e/server.py"):
        assert served.http.get(served.url + path).status_code == 404
    key = served.key("row")
    served.edit(key, 0, action="paint", points=[[8, 8]]).raise_for_status()
    (folder / "followed").symlink_to(outside)
    assert "leads out" in served.finish(kind="follow", videos=[key])["notes"][0]
    (folder / "labels").rename(folder / "old")
    (folder / "labels").symlink_to(outside)
    stroke = {"action": "paint", "points": [[8, 8]], "version": ""}
    assert "leads out" in served.http.post(f"videos/{key}/frames/1/edit", json=stroke).json()["error"]
    assert snapshot(outside) == before


def test_bad_requests_get_a_sentence(serve, folder):
    served = serve(folder)
    key = served.key("row")
    answers = [
        served.http.get(f"videos/{key}/frames/{FRAMES}/picture"),
        served.http.get(f"videos/{key}/frames/0/layers/nothing"),
        served.http.post("job", content=b"{"),
        served.edit(key, 0, action="outline", points=[]),
        served.edit(key, 0, action="cut", points=[[8, 8]]),
        served.edit(key, 0, action="paint", points=[[8, 8]], class_name="Background"),
    ]
    assert [answer.status_code for answer in answers] == [404, 404, 422, 400, 400, 400]
    assert all(answer.json()["error"].endswith(".") for answer in answers)
    assert "has no marked fruit" in served.finish(kind="follow", videos=[key])["notes"][0]


def test_a_taken_port_and_a_missing_folder_are_named(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(VosError, match="is taken"):
        PageServer(folder, taken.getsockname()[1])
    with pytest.raises(VosError, match="does not exist"):
        PageServer(folder / "nowhere", 0)


def test_the_command_lines_results_show_on_the_nearest_video_of_their_name(serve, tmp_path):
    for day in ("day1", "day2"):
        write_video(tmp_path / day / "row.mp4", map(frame, range(FRAMES)), fps=10)
    write_mask(tmp_path / ".first.png", truth(0))
    propagate_to(tmp_path / "day2" / "row.mp4", tmp_path / "day2" / "out", mask=tmp_path / ".first.png")
    served = serve(tmp_path)
    first, second = served.get("library")["videos"]
    assert not first["results"] and [result["name"] for result in second["results"]] == ["day2/out"]
    video, result = f"videos/{second['key']}", second["results"][0]["key"]
    assert served.get(f"{video}/frames/5/layers/{result}")["objects"][0]["box"] == [16, 4, 26, 14]
    assert served.get(f"{video}/timeline/{result}")["doubts"] == [(n + 1) / 100 for n in range(FRAMES)]


def test_results_that_lie_between_namesakes_show_on_their_own_video(serve, tmp_path):
    for day, frames in {"day1": 2, "day2": 3}.items():
        write_video(tmp_path / day / "row.mp4", map(frame, range(frames)), fps=10)
    write_mask(tmp_path / ".first.png", truth(0))
    propagate_to(tmp_path / "day2" / "row.mp4", tmp_path / "out", mask=tmp_path / ".first.png", overlay=False)
    assert [len(video["results"]) for video in serve(tmp_path).get("library")["videos"]] == [0, 1]


def test_a_full_disk_fails_the_job_and_keeps_the_training_checkpoint(serve, folder, monkeypatch):
    calls = []

    def fill(*_, overwrite=False, **__):
        calls.append(overwrite)
        raise VosError("cannot be written", "Free some space.") from OSError(errno.ENOSPC, "full")

    monkeypatch.setattr("vos.pipeline.examples.learn_from_examples", fill)
    monkeypatch.setattr("vos.pipeline.following.follow", fill)
    served = serve(folder)
    key = served.key("row")
    assert served.finish(kind="count", videos=[key], examples=key)["state"] == "failed" and calls == [False]
    assert served.finish(kind="follow", videos=[key, key])["state"] == "failed"
    assert (folder / ".vos-job.json").exists()


def test_a_stopped_job_goes_on_in_the_next_server(serve, folder, tracker):
    served, halfway, stopped, step = serve(folder), threading.Event(), threading.Event(), tracker.step

    def waiting(*given):
        if tracker.steps == 5:
            halfway.set()
            stopped.wait(30)
        return step(*given)

    tracker.step, key = waiting, served.key("row")
    served.edit(key, 0, action="outline", points=[[10, 8]]).raise_for_status()
    served.http.post("job", json={"kind": "follow", "videos": [key]})
    assert halfway.wait(60)
    assert "Another job" in served.http.post("job", json={"kind": "follow", "videos": [key]}).json()["error"]
    served.http.post("job/stop", json={})
    stopped.set()
    assert served.wait()["state"] == "stopped" and not (folder / "followed" / "row" / "00011.png").exists()
    again = serve(folder)
    assert again.finish(**again.get("job")["task"])["state"] == "done"
    assert np.array_equal(read_mask(folder / "followed" / "row" / "00011.png"), truth(11, (1, 0, 0)))
    assert serve(folder).get("job") == {"state": "idle"}


def test_a_stored_job_of_format_1_still_names_its_video(serve, folder):
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "page-job-format-1.json", folder / ".vos-job.json")
    served = serve(folder)
    status = served.get("job")
    assert status["state"] == "stopped" and status["task"]["videos"] == [served.key("row")]


def test_counting_every_video_with_a_saved_model_passes_over_a_broken_one(serve, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "segmenter-format-1", tmp_path / "runs" / "oranges")
    (tmp_path / "a.mp4").write_bytes(b"no video")
    write_video(tmp_path / "b.mp4", (picture for picture, _ in orchard_clip(frames=6, size=(180, 320), fruit=4)), fps=6)
    served = serve(tmp_path)
    library = served.get("library")
    keys, (model,) = [video["key"] for video in library["videos"]], library["models"]
    (note,) = served.finish(kind="count", videos=keys, model=model["key"])["notes"]
    (result,) = run_to(tmp_path / "b.mp4", tmp_path / "counted", segmenter=tmp_path / model["name"], overlay=False)
    assert note.startswith("a.mp4: ") and result.skipped
    assert served.get(f"videos/{keys[1]}")["results"][0]["objects"] == 4


def test_counting_from_marks_learns_again_only_when_they_change(serve, folder, monkeypatch):
    learnt = []

    def learn(data, out, *, examples, overwrite=False, **more):
        marked = [labels.name for labels in read_labels(examples)]
        if out.exists() and not overwrite:
            if learnt[-1:] != [marked]:
                raise VosError("holds a different run", "Add --overwrite.")
            return
        shutil.copytree(Path(__file__).parents[1] / "fixtures" / "segmenter-format-1", out, dirs_exist_ok=True)
        (out / "examples.json").write_text('{"format": 1, "doubts": ["It is unsure."]}')
        learnt.append(marked)

    monkeypatch.setattr("vos.pipeline.examples.learn_from_examples", learn)
    served = serve(folder)
    key = served.key("row")
    for index in (0, 0, 4):
        served.edit(key, index, action="paint", id=1, points=[[10, 8]]).raise_for_status()
        assert served.finish(kind="count", videos=[key], examples=key)["notes"] == ["It is unsure."]
    assert learnt == [["00000"], ["00000", "00004"]]
    (folder / "models" / "from-row" / "examples.json").unlink()  # Now it is a model that the user trained.
    served.edit(key, 5, action="paint", id=1, points=[[10, 8]])
    assert served.finish(kind="count", videos=[key], examples=key)["state"] == "failed" and len(learnt) == 2


def test_the_command_opens_a_sample_without_torch_and_a_kill_loses_no_mark(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from vos.cli import main; main()"
    command = [sys.executable, "-u", "-c", script, "app", "--no-browser", "--port", "0"]
    write_video(tmp_path / "demo" / "sample" / "drawn-row-2.mp4", [frame(0)], fps=1)  # One less to draw.
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[1] for line in server.stdout if line.startswith("Open"))
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
                assert "main.js" in http.get("").text
                frames = f"api/videos/{http.get('api/library').json()['videos'][0]['key']}/frames"
                seen = http.get(f"{frames}/3/layers/marks").json()["version"]
                http.post(f"{frames}/3/edit", json={"action": "paint", "points": [[50, 60]], "version": seen})
        finally:
            server.kill()
    (labels,) = read_labels(tmp_path / "demo" / "sample" / "labels")
    assert labels.name == "00003" and labels.mask((480, 854))[60, 50] == 1


def test_the_cursor_gives_exact_frames_in_any_order(tmp_path):
    write_video(tmp_path / "ramp.mp4", (np.full((32, 32, 3), 3 * n, np.uint8) for n in range(80)), fps=30)
    video = Video(tmp_path / "ramp.mp4")
    cursor, frames = FrameCursor(video), list(video)
    for index in [0, 1, 9, 70, 69, 68, 79, 79, 30, 2]:
        assert np.array_equal(cursor.frame(index), frames[index])
        shown = cv2.imdecode(np.frombuffer(cursor.jpeg(index, 16, backward=index % 2 == 0), np.uint8), 1)
        assert shown.shape == (16, 16, 3) and abs(shown.mean() - frames[index].mean()) < 1.4


def test_traced_rings_enclose_exactly_the_objects_pixels():
    mask = np.zeros((20, 20), np.uint8)
    mask[2:12, 3:13], mask[5:8, 6:9], mask[19, 19] = 4, 0, 9
    areas = [
        sorted(cv2.contourArea(np.reshape(ring, (-1, 2)).astype(np.int32)) for ring in found["rings"])
        for found in trace_objects(mask)
    ]
    assert areas == [[9, 100], [1]]
