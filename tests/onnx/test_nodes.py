from collections import Counter

import nodes
import onnx


def test_the_standards_node_tests_pass_or_are_refused_by_name() -> None:
    verdicts = {case.name: (case, *nodes.judge(case)) for case in nodes.cases()}
    counts = Counter(verdict for _, verdict, _ in verdicts.values())
    print(f"\nThe node tests of onnx {onnx.__version__}: {dict(counts)}")
    assert {name: why for name, (_, verdict, why) in verdicts.items() if verdict == "wrong"} == {}
    assert counts["passed"] >= 1150
    for case, verdict, why in verdicts.values():
        if verdict == "refused":
            graph = onnx.load_from_string(case.model).graph
            names = [part.op_type for part in graph.node]
            names += [f"'{part.name}'" for part in (*graph.input, *graph.output)]
            assert any(name in why for name in names), f"{case.name}: {why}"
