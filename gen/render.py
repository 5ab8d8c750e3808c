"""Prints each file of generated/ through its template."""

import textwrap
from functools import partial

from gen import float32
from gen.catalogue import PROVEN_FILES, proven_schedule
from gen.cuda.render import render_cuda
from gen.functions import cells, definitions, fourier, layers, resampling
from gen.functions.answers import answers
from gen.functions.coefficients import TWO_OVER_PI
from gen.functions.expression import Node, parameters, to_expression, to_statements
from gen.functions.formulas import ELEMENTWISE, FORMULAS, WIDE
from gen.functions.passes import steps
from gen.functions.programs import program
from gen.isa import Isa, all_isas
from gen.isa.integers import PANEL_COLUMNS
from gen.kernels import broadcast, direct, dot, paired, schedule
from gen.kernels.rows import row_programs
from gen.kernels.sequence_sum import rows_together
from gen.kernels.weights import HALVES
from gen.operations import Operation, of_kind
from gen.printer import to_c
from gen.self_test.checks import all_checks
from gen.spec import Spec
from gen.templating import ENVIRONMENT, render_template


def _dedent(text: str) -> str:
    return textwrap.dedent(text).strip()


def _function_body(spelling: str, lead: str = "return ") -> str:
    """An ISA's spelling is an expression or a whole body."""
    text = _dedent(spelling)
    if text.endswith((";", "}")):
        return "{\n" + textwrap.indent(text, "  ") + "\n}"
    return f"{{ {lead}{text}; }}"


ENVIRONMENT.filters.update(
    c=to_c, dedent=_dedent, hex=hex, bits=float32.to_bits, body=_function_body
)
ENVIRONMENT.globals.update(absent=layers.ABSENT, epilogue=layers.epilogue)
ENVIRONMENT.globals.update(cells=cells, fourier=fourier, resampling=resampling)
ENVIRONMENT.globals.update(define=definitions.define, define_doubles=definitions.define_doubles)


def _integer_tiles(spec: Spec, isa: Isa) -> dict[str, str]:
    spellings = {"integer_tiles": isa.integers, "dot_product_tiles": isa.dot_product}
    return {
        f"{isa.name}/{name}.c": render_template(
            "integer_tiles.c",
            spec=spec,
            ints=ints,
            symbol=f"sb_{name}_{isa.name}",
            panel=PANEL_COLUMNS,
        )
        for name, ints in spellings.items()
        if ints
    }


def _shortcuts(spec: Spec, op: Operation) -> list[tuple[float, str]]:
    x = Node("input", name="xv")
    return [(y, to_expression(spec, formula(x))) for y, formula in op.shortcuts.items()]


def _maps(spec: Spec, isa: Isa) -> dict[str, dict[str, object]]:
    """The files of the elementwise kernels. Some kernels may be in a second, built another way."""
    names, apart = ["elementwise.c"], []
    functions = of_kind("unary", "binary", "parametric")
    if isa.has_twins:
        names.append("twins.c")
        apart = [op for op in functions if op.twinned]
    elif not isa.native_fma:
        names.append("compact.c")
        apart = [op for op in functions if op.has_polynomial and not op.usual]
    return {name: {"apart": apart, "shortcuts": partial(_shortcuts, spec)} for name in names}


def render_isa(spec: Spec, isa: Isa) -> dict[str, str]:
    halves = [weights.name for weights in HALVES]
    files: dict[str, dict[str, object]] = {
        "vector.h": {},
        "wide.h": {},
        "halves.h": {"types": halves},
        **{name: values(spec, isa) for name, values in PROVEN_FILES.items()},
        "copy.c": {},
        "quantize.c": {},
        **{f"{name}.c": {} for name in ("blend", "grid", "cells", "fourier")},
        "random.c": {},
        "convert.c": {"types": halves},
        "rows.c": {"programs": row_programs(spec), "together": rows_together(spec, isa)},
        "passes.h": {},
        "scores.c": {},
        **_maps(spec, isa),
        "float64.c": {},
        "planes.c": {
            "batch_norm": steps(layers.batch_norm, per_element=["x"]),
            "spell": partial(to_expression, spec),
        },
        "table.c": {
            "assumed": {
                "SB_LONE_ROW_STREAMS": dot.LONE_ROW_STREAMS,
                "SB_FMAS_IN_FLIGHT": paired.SUMS_IN_FLIGHT,
            },
            "dot_group": dot.rows_per_vector(spec, isa),
            "lone_row": broadcast.lone_row_tile(isa),
            "least_direct_rows": direct.least_rows(isa),
            "most_vectors": broadcast.most_vectors(isa),
            "has_half_tiles": dot.has_half_tiles(spec, isa),
            "lone_row_isa": dot.lone_row_isa(spec, isa),
            "halves": halves,
        },
    }
    return _integer_tiles(spec, isa) | {
        f"{isa.name}/{name}": render_template(name, spec=spec, isa=isa, **v)
        for name, v in files.items()
    }


def render_all(spec: Spec) -> dict[str, str]:
    """The text of every file in generated/, by relative path."""
    isas = all_isas()
    shared: dict[str, dict[str, object]] = {
        "order.c": {
            "chain_of_lane": schedule.chain_of_lane(spec),
            "slot": to_c(schedule.SLOT),
            "most_saved": schedule.most_saved(spec),
            "next_pass": proven_schedule(spec),
        },
        "im2col.c": {},
        "taps.c": {},
        "roots.c": {},
        "running.c": {},
        "row_programs.c": {"programs": row_programs(spec), "block": layers.BLOCK_TERMS},
        "operations.c": {},
        "signatures.c": {},
        "families.c": {},
        "references.h": {},
        "programs.h": {
            "programs": {n: program(f, n in WIDE) for n, f in (ELEMENTWISE | WIDE).items()},
            "two_over_pi": TWO_OVER_PI,
        },
        "answers.txt": {"answers": answers(spec)},
        "formulas.h": {
            "formulas": {
                n: (
                    "wide" if n in WIDE else "vec",
                    parameters(f),
                    to_statements(spec, f, n in WIDE),
                )
                for n, f in (FORMULAS | WIDE).items()
            },
            "two_over_pi": TWO_OVER_PI,
        },
        "isas.c": {"isas": isas},
        "self_test_cases.c": {"checks": list(all_checks(spec))},
    }
    files = {name: render_template(name, spec=spec, **values) for name, values in shared.items()}
    sources = {"": [name for name in files if name.endswith(".c")]}
    for isa in isas:
        kernels = render_isa(spec, isa)
        sources[isa.name] = [name for name in kernels if name.endswith(".c")]
        files |= kernels
    files["sources.cmake"] = render_template("sources.cmake", isas=isas, sources=sources)
    return files | render_cuda(spec)
