"""SAM 2.1's weights, by name or from a folder."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from vos.core.errors import VosError
from vos.nn.device import Compute
from vos.nn.hub import fetch

DEFAULT = "facebook/sam2.1-hiera-tiny"
FILES = "config.json", "model.safetensors"
REMEDY = f"Give --encoder a SAM 2.1 name such as {DEFAULT}, or a folder with its {' and '.join(FILES)}."


# One copy serves the prompts and the tracker, and every video of a data set.
@lru_cache(maxsize=1)
def load_checkpoint(name: str, compute: Compute) -> Any:
    """Return transformers' `Sam2VideoModel` with every weight filled from the checkpoint."""
    try:
        from transformers import Sam2VideoConfig, Sam2VideoModel
        from transformers.utils import logging
    except ImportError as error:
        remedy = 'In the citrus-vos folder, run: pip install ".[sam2]"'
        raise VosError("SAM 2, clicks and boxes need the sam2 extra", remedy) from error

    folder = Path(name) if Path(name).exists() else fetch(name, *FILES)
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        config, _ = Sam2VideoConfig.get_config_dict(folder)
        if config.get("model_type") != Sam2VideoConfig.model_type:
            raise VosError("is not a SAM 2.1 video checkpoint", REMEDY, path=name)
        model, report = Sam2VideoModel.from_pretrained(
            folder, dtype=compute.dtype, use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise VosError("is damaged or incomplete", REMEDY, path=name) from error
    finally:
        logging.set_verbosity(verbosity)
    if report["missing_keys"]:  # transformers would fill them at random
        raise VosError(f"lacks {len(report['missing_keys'])} of SAM 2.1's weights", REMEDY, path=name)
    return model.to(compute.device).eval().requires_grad_(False)
