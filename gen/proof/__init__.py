"""Proves kernels against the spec, for every length.

Each proof lays unknowns out as the kernel's contract in runtime/ describes, runs the statements,
and compares the expression of every output with the spec's. The lengths, strides, offset tables
and edges are unknowns too. Memory outside the operands does not exist, so a stray access fails.
"""

from gen.proof.broadcast import prove_broadcast, prove_direct, prove_paired, prove_sweep
from gen.proof.dot import prove_dot
from gen.proof.schedule import prove_schedule
from gen.proof.stencil import prove_stencil
from gen.proof.sums import prove_sum_across, prove_sum_along
from gen.proof.transpose import prove_transpose
from gen.proof.trials import Kernel

__all__ = [
    "Kernel",
    "prove_broadcast",
    "prove_direct",
    "prove_dot",
    "prove_paired",
    "prove_schedule",
    "prove_stencil",
    "prove_sum_across",
    "prove_sum_along",
    "prove_sweep",
    "prove_transpose",
]
