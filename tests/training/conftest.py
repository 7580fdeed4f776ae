from importlib.util import find_spec

import pytest

from tests.support.needs import missing


@pytest.fixture
def torch():
    """PyTorch on one thread, and seeded. Tests import the modules that need it only once they have this."""
    if not (find_spec("torch") and find_spec("onnx")):
        missing("PyTorch or onnx is not installed: they come with the extra 'train'")
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    return torch
