import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data that may not be redistributed; see docs/figures.md."""
    folder = Path(os.environ.get("VOS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the real data sets; set VOS_DATA to their folder")
    return folder
