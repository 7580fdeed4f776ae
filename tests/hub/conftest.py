import pytest

from tests.support.hub import HubProcess


@pytest.fixture
def hub(tmp_path):
    with HubProcess(tmp_path, cameras=("door", "yard")) as running:
        yield running
