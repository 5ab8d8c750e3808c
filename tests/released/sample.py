"""A pytest plug-in that keeps each test's first case, and EFFORT percent of its other ones."""

import zlib

import pytest
from history import expected_failures, is_case_of, setting


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    must_run = expected_failures(setting("COMMIT"), "python")
    first_cases = {item.function: item for item in reversed(items)}
    items[:] = [
        item
        for item in items
        if item is first_cases[item.function]
        or zlib.crc32(item.name.encode()) % 100 < int(setting("EFFORT"))
        or any(is_case_of(item.name, test) for test in must_run)
    ]
