"""The PyTorch mode gives what the first release gave."""

import re
import sys
from pathlib import Path

import pytest
import torch
from calls import LEFT_OUT, REFUSED, calls_of, read_pins
from history import RELEASES, extract, run
from samples import WITHOUT_VALUES

PINS = read_pins()
torch.set_num_threads(1)  # its spinning threads make small calls crawl on a busy machine


@pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's, on deprecated overloads
@pytest.mark.parametrize("operation", PINS)
def test_an_operation_gives_the_released_bits(operation):
    calls, changed = calls_of(operation), []
    for label, hashes in PINS[operation].items():
        for kind in calls[label].kinds():
            assert hashes[kind] != LEFT_OUT, "run `make torch-mode-pins`"
            if hashes[kind] != REFUSED and calls[label].hash(kind) != hashes[kind]:
                changed.append(f"sample {label} with {kind} values")
    assert not changed


def test_every_operation_in_the_releases_tables_has_a_pin(tmp_path):
    package = extract(RELEASES[0], tmp_path) / "bindings/python"
    listing = run(sys.executable, "-W", "ignore", Path(__file__).with_name("tables.py"), package)
    unpinned = set(listing.split()) - set(PINS)
    for pattern in WITHOUT_VALUES:
        excused = set(filter(re.compile(pattern).fullmatch, unpinned))
        assert excused, f"{pattern} excuses nothing"
        unpinned -= excused
    assert not unpinned, "give each a sample, and run `make torch-mode-pins`"

    # The release refuses some overloads whatever their arguments, but no operation in them all.
    def name(operation):
        return operation.split(".")[1]

    hashed = {
        name(operation)
        for operation, samples in PINS.items()
        if any(hashes["ordinary"] not in (REFUSED, LEFT_OUT) for hashes in samples.values())
    }
    assert set(map(name, PINS)) == hashed
