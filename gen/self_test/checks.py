"""The list of checks: the released ones, then those of later ops and options."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from gen.operations import OPERATIONS, Operation
from gen.self_test import released
from gen.self_test.chain import Chain, Window
from gen.self_test.data import USUAL_EXPONENT, samebits_hash
from gen.spec import Spec


class Check(NamedTuple):
    """As sb_pinned_check in runtime/self_test/self_test.h."""

    name: str
    ways: Sequence[Chain]
    in_hash: bool
    every_form: bool = False
    cpu_only: bool = False

    @property
    def pin(self) -> int:
        return samebits_hash(self.ways[0].results)


def _later(spec: Spec, op: Operation) -> Check:
    """From subnormal inputs to the largest."""
    chain = Chain(spec)
    exponents = 0, 112, 120, 126, 137, 247
    if op.kind not in ("rowwise", "pooling"):
        chain.elementwise(op.name, 19, exponents)
        return Check(op.name, [chain], in_hash=False)
    for exponent in exponents:
        chain.restart_inputs(exponent)
        if op.kind == "rowwise":
            chain.rowwise(op.name, chain.take(2 * 37), 37)
        else:
            chain.pooling(op.name, chain.take(9 * 9), Window(9, 3, stride=2, pad=1))
    return Check(op.name, [chain], in_hash=False)


def _sampling(spec: Spec) -> Check:
    """Logits of like size, then ones far apart, then ones that all tie."""
    chain = Chain(spec)
    for exponent, stride in (120, 1), (126, 1), (120, 0):
        chain.restart_inputs(exponent)
        logits = chain.take(70)
        for options in (0.0, 0, 1.0), (1.5, 0, 1.0), (0.75, 9, 1.0), (1.0, 0, 0.5), (3.0, 40, 0.75):
            chain.sample(logits, stride, 4, *options)
    return Check("sampling", [chain], in_hash=False)


def _products(spec: Spec, dtype: str) -> Check:
    """One row and several, against weights from subnormal to infinite or NaN as float16. Products
    of float32 are all zero-extended, and the others in turn."""
    chain = Chain(spec)
    x = chain.take(5 * 11)
    for number, (rows, exponent) in enumerate(product((1, 5), (0, USUAL_EXPONENT, 241))):
        chain.restart_inputs(exponent)
        w = chain.take(17 * 11)
        extended = dtype == "float32" or number % 2 == 1
        chain.matmul_of(dtype, x.after((5 - rows) * 11), w, 11, extended=extended)
    name = "zero-extended products" if dtype == "float32" else f"{dtype} weights"
    return Check(name, [chain], in_hash=False, every_form=True)


def _long_products(spec: Spec, dtype: str) -> Check:
    """Aligned operands in both layouts, which a GPU copies in whole pieces and in many stages."""
    chain, k = Chain(spec), 1048
    x, w = chain.take(k), chain.take(8 * k)
    for by_term in False, True:
        chain.matmul_of(dtype, x, w, k, extended=False, by_term=by_term)
    if dtype == "float32":
        chain.conv(chain.take(32 * 2 * 2), 32, 2, Window(2, 3, pad=1))
    return Check(f"long {dtype} products", [chain], in_hash=False, every_form=True)


def _transposed(spec: Spec) -> Check:
    """With terms in every lane and the tail, and then in two lanes."""
    chain = Chain(spec)
    chain.transposed_conv(5, 2, Window(2, 3, stride=2))
    chain.transposed_conv(5, 17, Window(1, 2, stride=2))
    return Check("transposed convolution", [chain], in_hash=False, cpu_only=True)


def all_checks(spec: Spec) -> Iterator[Check]:
    for case in released.CASES:
        name = f"product {tuple(map(int, case))}"
        yield Check(name, released.product(spec, case), in_hash=True, every_form=True)
    called = set()
    for block in released.BLOCKS:
        chain = Chain(spec)
        block(chain)
        called |= {fields.get("op") for _, fields in chain.calls}
        yield Check(block.__name__, [chain], in_hash=True)
    yield from (
        _later(spec, op)
        for op in OPERATIONS
        if op.kind != "tensor" and f"SAMEBITS_{op.name.upper()}" not in called
    )
    yield _sampling(spec)
    yield _transposed(spec)
    for check, dtype in product((_products, _long_products), ("float32", "bfloat16", "float16")):
        yield check(spec, dtype)
