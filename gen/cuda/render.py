"""Proves the CUDA kernels, and prints generated/cuda/."""

from functools import partial

from gen.catalogue import proving
from gen.cuda import kernels, proof
from gen.cuda.tiles import Tile, tile_groups
from gen.functions import layers
from gen.functions.expression import parameters, to_expression
from gen.functions.passes import steps
from gen.operations import of_kind
from gen.spec import Spec
from gen.templating import render_template


def _variants(tile: Tile) -> list[tuple[str, str, str]]:
    """The name, the weights' type and their layout, of each kernel with the tile's arithmetic."""
    layout = "SB_W_BY_TERM" if tile.by_term else "SB_W_BY_ROW"
    plain = [(f"{tile.name}_{dtype}", dtype, layout) for dtype in tile.dtypes]
    patches = tile.name.replace("by_term", "patches"), "float32", "SB_W_PATCHES"
    return [*plain, patches] if tile.gathers else plain


def _prove_shared(spec: Spec) -> None:
    with proving("CUDA's sb_dot"):
        whole = [*kernels.lone_chains(spec), *kernels.tail_terms(spec)]
        proof.prove_lone_output(spec, whole, kernels.STORED)
    for squares in False, True:
        with proving("CUDA's sum along a row"):
            turns = kernels.row_turns(spec, squares=squares)
            proof.prove_row_sum(spec, turns, kernels.row_join(spec), squares=squares)


def render_cuda(spec: Spec) -> dict[str, str]:
    def render(name: str, **values: object) -> str:
        return render_template(f"cuda/{name}", spec=spec, **values)

    _prove_shared(spec)
    recipes = {"layers": layers, "steps": steps, "parameters": parameters}
    spell = partial(to_expression, spec)
    epilogues = {name for op in of_kind("unary") for name in layers.epilogue(op.name, True)}
    epilogue_ops = [op for op in of_kind("unary", "binary") if op.name in epilogues]
    groups = tile_groups(spec)
    names = [name for tiles in groups.values() for tile in tiles for name, _, _ in _variants(tile)]
    files = {
        "order.cuh": render(
            "order.cuh",
            shared=kernels,
            epilogue_ops=epilogue_ops,
            **recipes,
        ),
        "rows.cu": render("rows.cu", spell=spell, **recipes),
        "planes.cu": render("planes.cu", spell=spell, **recipes),
        "sampling.cu": render("sampling.cu"),
        "table.cu": render("table.cu", names=names),
    }
    for group, tiles in groups.items():
        products = [kernels.Product(spec, tile) for tile in tiles]
        for each in products:
            with proving(f"CUDA's tile_{each.tile.name}"):
                proof.prove_product(each)
        files[f"products_{group}.cu"] = render("products.cu", kernels=products, variants=_variants)
    return {f"cuda/{name}": text for name, text in files.items()}
