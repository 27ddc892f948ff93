"""Fixtures that several files use."""

import pytest
from fake_gpu import FakeGpu
from pythons import WITH_PYTORCH, python


@pytest.fixture
def gpu(tmp_path):
    return FakeGpu(tmp_path)


@pytest.fixture
def latest():
    """The Python with the latest PyTorch."""
    return python(WITH_PYTORCH[-1])
