import json

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def put(tmp_path):
    """Write text, JSON, an array as an image or, given nothing, a 40×30 photo."""

    def write(name, content=None, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            content = np.random.default_rng(list(name.encode())).integers(0, 256, (30, 40, 3), np.uint8)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(path, **options)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8", newline="")
        return path

    return write
