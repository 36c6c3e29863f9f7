"""The one way that a model is downloaded: once, at a pinned revision, and with no long wait when offline."""

from concurrent.futures import Future
from pathlib import Path
from threading import Thread

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

from vos.core.errors import VosError

REVISIONS = {
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/mobilenetv4_conv_small.e2400_r224_in1k": "331fb803779522b685cf942e15f914fb6741c1eb",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454",
    "timm/vit_small_patch14_reg4_dinov2.lvd142m": "c04b5193082a8d5b0c4856c7937384a48136c5de",
}
"""Those of the defaults and recipes. Any other model is taken as it is on the day of its first download."""
TIMEOUT = 10.0
"""Seconds for the hub to answer at all. The download itself may take as long as it needs."""


def fetch(repository: str, *files: str) -> Path:
    """The cache's folder with these files of a Hugging Face model. If they are there already, nothing is sent."""
    revision = REVISIONS.get(repository)
    try:
        paths = [try_to_load_from_cache(repository, file, revision=revision) for file in files]
        if not all(isinstance(path, str) for path in paths):
            _require_answer(hf_hub_url(repository, "config.json", revision=revision))
            paths = [hf_hub_download(repository, file, revision=revision) for file in files]
    except Exception as error:  # The hub client's faults share no base class.
        remedy = "Check the name and connect once, or copy it from the Hugging Face hub into a folder and give that."
        raise VosError(f"the model {repository} cannot be downloaded ({type(error).__name__})", remedy) from error
    return Path(str(paths[0])).parent


def _require_answer(url: str) -> None:
    """A download tries again for minutes. This asks once, on a thread, since no timeout covers looking up a name."""
    answer: Future[object] = Future()

    def ask() -> None:
        try:
            answer.set_result(get_hf_file_metadata(url, timeout=TIMEOUT))
        except Exception as error:
            answer.set_exception(error)

    Thread(target=ask, daemon=True).start()
    answer.result(TIMEOUT)
