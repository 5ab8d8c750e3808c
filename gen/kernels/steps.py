"""The statements that every form shares."""

from collections.abc import Sequence

from gen.spec import Spec
from gen.statements import Assign, Call, Comment, For, Statement

LINE_FLOATS = 16  # in a cache line


def multiply_add(spec: Spec, total: str, a: str, b: str) -> Assign:
    if spec.fused:
        return Assign(total, f"vec_fma({a}, {b}, {total})")
    return Assign(total, f"vec_add(vec_multiply({a}, {b}), {total})")


def prefetch() -> list[Statement]:
    """Once in each turn of a loop, from a variable `ahead`."""
    return [Call("sb_prefetch(ahead)"), Assign("ahead", "ahead + tile->ahead.step")]


def split_k(spec: Spec) -> list[Statement]:
    """Declares k, and `body`: the number of terms that go to the chains."""
    return [
        Assign("k", "tile->k", "const size_t"),
        Assign("body", f"k - k % {spec.lanes}", "const size_t"),
    ]


def tail(spec: Spec, term: Sequence[Statement]) -> list[Statement]:
    """Runs `term` for each p past the chains."""
    comment = Comment(f"Tail: the last k mod {spec.lanes} terms, {spec.tail}.")
    if spec.tail == "ascending":
        return [comment, For("p", "body", "k", term)]
    mirrored = Assign("p", "k - 1 - done", "const size_t")
    return [comment, For("done", "0", "k - body", [mirrored, *term])]
