from pathlib import Path

import pytest
from library import Library


def pytest_addoption(parser):
    parser.addoption("--library", type=Path, required=True, help="the shared library to test")


@pytest.fixture(scope="session")
def library(request):
    return Library(request.config.getoption("--library").resolve())
