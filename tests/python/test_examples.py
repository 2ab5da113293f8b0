"""Every example runs, checks its own result and draws a picture."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example_draws_a_picture(path, tmp_path):
    picture = tmp_path / "picture.png"
    runpy.run_path(str(path))["main"](picture)
    with Image.open(picture) as image:
        assert np.asarray(image.convert("L")).std() > 10
