from threading import Event

import pytest
from huggingface_hub import constants

from vos import VosError
from vos.nn import hub

NAME = "timm/resnet18.a1_in1k"


@pytest.fixture(autouse=True)
def sent(monkeypatch, tmp_path):
    """An empty cache, and a hub that notes what it is asked."""
    asked = []
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "get_hf_file_metadata", lambda url, timeout: asked.append(url))
    monkeypatch.setattr(hub, "hf_hub_download", lambda name, file, revision: asked.append(revision) or f"new/{file}")
    return asked


def test_a_cold_start_asks_for_the_pinned_revision_and_a_warm_one_for_nothing(sent, tmp_path):
    assert hub.fetch(NAME, "weights").name == "new"
    assert len(sent) == 2 and all(hub.REVISIONS[NAME] in request for request in sent)
    folder = tmp_path / "models--timm--resnet18.a1_in1k/snapshots" / hub.REVISIONS[NAME]
    folder.mkdir(parents=True)
    (folder / "weights").touch()
    assert hub.fetch(NAME, "weights") == folder and len(sent) == 2


def test_a_hub_that_never_answers_is_given_up(sent, monkeypatch):
    over = Event()
    monkeypatch.setattr(hub, "get_hf_file_metadata", lambda url, timeout: over.wait())
    monkeypatch.setattr(hub, "TIMEOUT", 0.01)
    with pytest.raises(VosError, match=r"cannot be downloaded \(TimeoutError\).*connect once"):
        hub.fetch(NAME, "weights")
    over.set()
    assert not sent
