import os
import subprocess
from collections.abc import Callable, Iterator

import pytest
import samebits

Command = Callable[..., subprocess.CompletedProcess[str]]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "full: too slow for test-onnx-sample")


@pytest.fixture(autouse=True)
def default_settings() -> Iterator[None]:
    yield
    samebits.set_num_threads(None)
    samebits.set_isa(None)


@pytest.fixture
def command() -> Command:
    """Runs the `samebits` that pip installed, and checks its exit status."""

    def run(*arguments: object, status: int = 0) -> subprocess.CompletedProcess[str]:
        line = [os.environ["SAMEBITS_COMMAND"], *map(str, arguments)]
        result = subprocess.run(line, capture_output=True, text=True, errors="replace", check=False)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run
