"""Python, the JVM and Node give the same bits, or all refuse."""

import os
from collections import Counter

import drivers
import pytest
from calls import draw
from replay import replay

from gen.operations import OPERATIONS


@pytest.fixture(scope="module")
def calls():
    return draw(int(os.environ.get("SEED", "1")), max(drivers.EFFORT * 2 // 5, 6))


@pytest.fixture(scope="module")
def in_python(calls):
    return [replay(call) for call in calls]


def test_every_operation_gives_results_and_some_calls_are_refused(calls, in_python):
    done = [call for call, result in zip(calls, in_python, strict=True) if result != "refused"]
    named = {call.op for call in done if call.route in ("apply", "pooling")}
    assert named == {op.name for op in OPERATIONS}
    drawn, run = (Counter(call.route for call in each) for each in (calls, done))
    assert all(run[route] > count / 3 for route, count in drawn.items()), (run, drawn)
    assert len(done) < 0.95 * len(calls)


@pytest.mark.parametrize("driver", [drivers.jvm, drivers.node])
def test_a_binding_agrees_with_python(calls, in_python, driver, tmp_path):
    results = driver("replay", stdin="".join(f"{call}\n" for call in calls))
    differing = [
        f"Python: {ours}\n{driver.__name__}: {theirs}\n{call}\n"
        for call, ours, theirs in zip(calls, in_python, results, strict=True)
        if ours != theirs
    ]
    if differing:
        (report := tmp_path / "differing.txt").write_text("\n".join(differing))
        pytest.fail(f"{len(differing)} calls differ; see {report}\n{min(differing, key=len)}")
