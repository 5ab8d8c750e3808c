import pytest
from history import RELEASES, extract, remove_internals


@pytest.fixture(params=RELEASES, ids=lambda commit: commit[:7])
def commit(request):
    return request.param


@pytest.fixture
def release(commit, tmp_path):
    """The release's tree, without its tests of internals."""
    tree = extract(commit, tmp_path / "release")
    remove_internals(tree)
    return tree
