"""Stencils: one weight row slides over a plane, with all of its chains side by side.

They serve depthwise layers and small groups, where no other row shares the loads. A vector holds
neighbouring pixels, or one pixel of several channels, each with its own weights.
"""

from typing import NamedTuple

from gen.kernels.steps import multiply_add, split_k, tail
from gen.order import Tree, sum_tree
from gen.spec import Spec
from gen.statements import Assign, Call, Comment, For, Statement, plus

# A 3x3 kernel is the commonest by far, and its weights and offsets all fit in registers.
UNROLLED_K = 9


class Stencil(NamedTuple):
    setup: list[Statement]  # once for the plane
    body: list[Statement]  # for `count` outputs at `out`, whose terms count from `x`


def _sum(tree: Tree) -> str:
    return f"lane{tree}" if isinstance(tree, int) else f"vec_add({_sum(tree[0])}, {_sum(tree[1])})"


def _weight(values: str, index: str, channels: int) -> str:
    if channels == 1:
        return f"vec_broadcast({values}[{index}])"
    return f"vec_load({values} + ({index}) * {channels})"


def _stencil(
    spec: Spec,
    channels: int,
    setup: list[Statement],
    chains: list[Statement],
    rest: list[Statement],
) -> Stencil:
    return Stencil(
        [*setup, Assign("bias", _weight("tile->bias", "0", channels), "const vec")],
        [
            Comment(f"Chains: term p goes to lane p mod {spec.lanes}."),
            *(Assign(f"lane{lane}", "vec_zero()", "vec") for lane in range(spec.lanes)),
            *chains,
            Comment("Horizontal sum."),
            Assign("sum", _sum(sum_tree(spec)), "vec"),
            *rest,
            Call("vec_store_first(out, vec_canonical(vec_add(sum, bias)), count)"),
        ],
    )


def stencil_kernel(spec: Spec, channels: int = 1) -> Stencil:
    def term(total: str, p: str) -> Assign:
        return multiply_add(spec, total, f"vec_load(x + offsets[{p}])", _weight("w", p, channels))

    setup = [
        *split_k(spec),
        Assign("w", "tile->w", "const float *"),
        Assign("offsets", "tile->offsets", "const size_t *"),
    ]
    step = [term(f"lane{lane}", plus("p", lane)) for lane in range(spec.lanes)]
    return _stencil(
        spec,
        channels,
        setup,
        [For("p", "0", "body", step, spec.lanes)],
        tail(spec, [term("sum", "p")]),
    )


def unrolled_stencil_kernel(spec: Spec, k: int, channels: int = 1) -> Stencil:
    def term(total: str, p: int) -> Assign:
        return multiply_add(spec, total, f"vec_load(x + offset{p})", f"w{p}")

    setup: list[Statement] = [
        *(Assign(f"w{p}", _weight("tile->w", str(p), channels), "const vec") for p in range(k)),
        *(Assign(f"offset{p}", f"tile->offsets[{p}]", "const size_t") for p in range(k)),
    ]
    body = k - k % spec.lanes
    rest = sorted(range(body, k), reverse=spec.tail == "descending")
    return _stencil(
        spec,
        channels,
        setup,
        [term(f"lane{p % spec.lanes}", p) for p in range(body)],
        [Comment(f"Tail, {spec.tail}."), *(term("sum", p) for p in rest)],
    )
