from dataclasses import replace
from pathlib import Path

import pytest

from gen.errors import GeneratorError
from gen.functions import layers
from gen.functions.expression import REDUCTIONS
from gen.functions.passes import steps
from gen.kernels.rows import row_programs
from gen.operations import OPERATIONS
from gen.self_test import chain, checks, released
from gen.spec import load_spec

SPEC = load_spec(Path(__file__).resolve().parents[2] / "gen/reduction.toml")
PASSES = (*REDUCTIONS, "store")


def pins(in_hash):
    return {check.name: check.pin for check in checks.all_checks(SPEC) if check.in_hash == in_hash}


def test_new_ops_in_any_order_get_their_own_pins_and_leave_the_hash_alone(monkeypatch):
    monkeypatch.setattr(released, "CASES", ())  # they name no op, and are slow
    hashed, later = pins(True), pins(False)
    names = ("exp", "divide", "layer_norm", "average_pool")
    new = {f"new_{name}": replace(chain.OPS[name], name=f"new_{name}") for name in names}
    monkeypatch.setattr(checks, "OPERATIONS", [*new.values(), *reversed(OPERATIONS)])
    monkeypatch.setattr(chain, "OPS", new | chain.OPS)
    assert pins(True) == hashed
    assert pins(False).keys() == later.keys() | new.keys()


def test_the_cpu_makes_no_needless_pass_over_a_row():
    programs = row_programs(SPEC)

    def usual_passes(name):
        steps = programs.by_op[name].instructions
        return [programs.kernels[s.kernel] for s in steps if s.kind in PASSES and not s.condition]

    most = {"mean": 1, "softmax": 4, "log_softmax": 3, "layer_norm": 3, "rms_norm": 2}
    assert {name: len(usual_passes(name)) for name in most} == most
    assert sum(kernel.costly for kernel in usual_passes("softmax")) == 1


def test_two_numbers_of_a_row_cannot_share_a_name():
    with pytest.raises(GeneratorError, match="a name of its own"):
        steps(lambda x: layers.row_sum(x / layers.row_sum(x)))
