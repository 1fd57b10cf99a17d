import os
from pathlib import Path

import pytest
from hypothesis import settings

from pyg_edna.runtime import jit
from pyg_edna.settings import SETTINGS

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def data_folder():
    if "PYG_EDNA_DATA" not in os.environ:
        pytest.skip("set PYG_EDNA_DATA to the folder of public test data")
    return Path(os.environ["PYG_EDNA_DATA"])


@pytest.fixture(params=["cpu", "tensor"])
def each_backend(request, monkeypatch):
    """Runs a test on the compiled kernels, and on the tensor ones that a GPU would use."""
    if request.param == "tensor":
        monkeypatch.setattr(jit, "is_plain", lambda *_: False)


@pytest.fixture
def setting(monkeypatch):
    """Changes one of the frozen settings for a test."""
    return lambda name, value: monkeypatch.setitem(vars(SETTINGS), name, value)
