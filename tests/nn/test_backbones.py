import argparse
import json

import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from vos.core.errors import VosError
from vos.nn import hub
from vos.nn.backbones import architecture, load_backbone, load_own_weights


@pytest.fixture
def folder(tmp_path):
    torch.manual_seed(0)
    save_file(timm.create_model("test_resnet").state_dict(), tmp_path / "model.safetensors")
    config = {"architecture": "test_resnet", "num_classes": 1000, "pretrained_cfg": {"tag": "r160_in1k"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    return tmp_path


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(hub, "get_hf_file_metadata", refuse)
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, **__: None)


def assert_loaded(network, folder):
    assert network.layer1[0].conv1.weight.equal(load_file(folder / "model.safetensors")["layer1.0.conv1.weight"])


def test_a_folder_gives_its_weights(folder):
    assert_loaded(load_backbone(str(folder), features_only=True), folder)
    assert architecture(str(folder)) == "test_resnet.r160_in1k"


@pytest.mark.parametrize("name", ["test_resnet", "test_resnet.r160_in1k", "timm/test_resnet.r160_in1k"])
def test_cached_weights_need_no_network(folder, monkeypatch, name):
    cache = {("timm/test_resnet.r160_in1k", "model.safetensors"): str(folder / "model.safetensors")}
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *key, revision: cache.get(key))
    assert_loaded(load_backbone(name, features_only=True), folder)


def test_a_missing_tensor_is_never_left_random(folder):
    state = load_file(folder / "model.safetensors")
    save_file({key: value.clone() for key, value in state.items() if "layer2" not in key}, folder / "model.safetensors")
    with pytest.raises(VosError, match="cannot be loaded"):
        load_backbone(str(folder), features_only=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [("resnet18", "cannot be downloaded"), ("resnet19", "neither a folder"), ("resnet18.nope", "neither a folder")],
)
def test_weights_that_cannot_be_had_stop_the_command(name, message):
    with pytest.raises(VosError, match=message):
        load_backbone(name)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda state: state,
        lambda state: {"args": argparse.Namespace(rate=1), "model": {f"module.net.{k}": v for k, v in state.items()}},
        lambda state: {key: value for key, value in state.items() if not key.startswith(("layer4", "fc"))},
    ],
)
def test_own_weights_load_however_they_are_nested(folder, wrap):
    torch.save(wrap(load_file(folder / "model.safetensors")), folder / "own.pth")
    assert_loaded(load_own_weights("test_resnet", folder / "own.pth", features_only=True, out_indices=[3]), folder)


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda state: {key: value for key, value in state.items() if "layer2" not in key}, "such as layer2"),
        (lambda state: {"student": state, "teacher": state}, "several networks: student, teacher"),
        (lambda state: torch.nn.Linear(1, 1), "without running its code"),
        (lambda state: {}, "lacks"),
    ],
)
def test_own_weights_that_do_not_fit_are_refused(folder, wrap, message):
    torch.save(wrap(load_file(folder / "model.safetensors")), folder / "own.pth")
    with pytest.raises(VosError, match=message):
        load_own_weights("test_resnet", folder / "own.pth", features_only=True)
