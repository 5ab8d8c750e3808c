from collections import Counter
from collections.abc import Iterator

import nodes
import onnx


def names_in(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (f"'{port.name}'" for port in (*graph.input, *graph.output))
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from names_in(attribute.g)


def test_the_standards_node_tests_pass_or_are_refused_by_name() -> None:
    verdicts = {case.name: (case, *nodes.judge(case)) for case in nodes.cases()}
    counts = Counter(verdict for _, verdict, _ in verdicts.values())
    print(f"\nThe node tests of onnx {onnx.__version__}: {dict(counts)}")
    assert {name: why for name, (_, verdict, why) in verdicts.items() if verdict == "wrong"} == {}
    assert counts["passed"] >= 1150
    for case, verdict, why in verdicts.values():
        if verdict == "refused":
            graph = onnx.load_from_string(case.model).graph
            assert any(name in why for name in names_in(graph)), f"{case.name}: {why}"
