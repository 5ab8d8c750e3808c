"""The GPU's product tiles: how a block's threads share out the chains. No tile changes a bit."""

from dataclasses import dataclass, replace

from gen.order import Tree, sum_tree
from gen.spec import Spec

WARP = 32
QUAD = 4  # floats in the widest load, and in the padding that spreads rows over the memory banks
# The threads that share an output are this far apart. Those in between share loads: shared memory
# is twice as fast when neighbours ask for the same address.
SHARER_STEP = 4
WEIGHT_BYTES = {"float32": 4, "bfloat16": 2, "float16": 2}


@dataclass(frozen=True)
class Tile:
    """A grid of `down` by `across` groups of `sharers` threads. A group computes `tall` by `wide`
    outputs, and each of its threads has a few neighbouring lanes of every one."""

    tall: int
    wide: int
    down: int
    across: int
    sharers: int
    depth: int  # terms in a stage of shared memory
    stages: int
    blocks: int  # that should fit on a core
    least_threads: int = 0  # any that are left over only copy
    by_term: bool = False  # a stage holds w as [term][column]
    dtypes: tuple[str, ...] = ("float32",)  # of w, all of one size
    gathers: bool = False  # it also serves patches

    @property
    def rows(self) -> int:
        return self.tall * self.down

    @property
    def columns(self) -> int:
        return self.wide * self.across

    @property
    def computing(self) -> int:
        return self.down * self.across * self.sharers

    @property
    def threads(self) -> int:
        return max(self.computing, self.least_threads)

    @property
    def weight_bytes(self) -> int:
        return WEIGHT_BYTES[self.dtypes[0]]

    @property
    def name(self) -> str:
        layout = "by_term" if self.by_term else "by_row"
        return f"{self.rows}x{self.columns}x{self.depth}_{layout}"

    @property
    def x_pitch(self) -> int:
        return self.depth + 2 * QUAD

    @property
    def w_pitch(self) -> int:
        return self.columns + 16 // self.weight_bytes if self.by_term else self.x_pitch

    @property
    def result_pitch(self) -> int:
        return self.columns + QUAD

    @property
    def stage_floats(self) -> int:
        """The results take the place of all stages but the tail's."""
        lines = self.depth if self.by_term else self.columns
        operands = self.rows * self.x_pitch + lines * self.w_pitch * self.weight_bytes // 4
        return max(operands, self.rows * self.result_pitch)

    @property
    def unrolled_terms(self) -> int:
        """A short k is rounded up to this many, so large tiles keep it small."""
        return min(self.depth, 32 if self.tall * self.wide > 4 else 128)


def _mirrored(tree: Tree, mask: int) -> object:
    """The tree with its lanes xored with `mask`, in a form that ignores the order of siblings."""
    if isinstance(tree, int):
        return tree ^ mask
    return frozenset(_mirrored(side, mask) for side in tree)


def is_symmetric(spec: Spec) -> bool:
    """Whether every thread of a group can see itself as the one that has lane 0."""
    tree = sum_tree(spec)
    return all(_mirrored(tree, lane) == _mirrored(tree, 0) for lane in range(spec.lanes))


# fmt: off
_96X64 = Tile(6, 8, 16, 8, sharers=2, depth=64, stages=3, blocks=1)
_64X64 = Tile(4, 8, 16, 8, sharers=2, depth=64, stages=3, blocks=1)
_48X64 = Tile(6, 8, 8, 8, sharers=2, depth=64, stages=3, blocks=2)
_32X64 = Tile(4, 8, 8, 8, sharers=2, depth=64, stages=3, blocks=2)
_32X64_TIGHT = replace(_32X64, depth=32, stages=4, blocks=3)
_64X32 = Tile(4, 8, 16, 4, sharers=2, depth=64, stages=3, blocks=2)
_32X32 = Tile(4, 4, 8, 8, sharers=4, depth=64, stages=4, blocks=2)
_16X32 = Tile(4, 4, 4, 8, sharers=4, depth=64, stages=4, blocks=4)
_8X32 = Tile(4, 4, 2, 8, sharers=4, depth=128, stages=3, blocks=3, least_threads=128)
_8X16 = Tile(2, 2, 4, 8, sharers=4, depth=128, stages=4, blocks=4)
_4X16 = Tile(2, 2, 2, 8, sharers=4, depth=128, stages=4, blocks=4, least_threads=128)
_1X16 = Tile(1, 1, 1, 16, sharers=4, depth=256, stages=3, blocks=3, least_threads=128)
_1X8 = Tile(1, 1, 1, 8, sharers=4, depth=256, stages=4, blocks=5, least_threads=128)
_HALVES = ("bfloat16", "float16")

# Each group is one file, so that they compile side by side.
_GROUPS = {
    "by_row": [_96X64, _64X64, _48X64,
               _32X64_TIGHT, _32X32, _16X32, _8X32, _8X16, _4X16, _1X8],
    "by_term": [
        *(replace(tile, by_term=True, gathers=True)
          for tile in (_96X64, _64X64, _32X64, _64X32, _32X32, _16X32)),
        *(replace(tile, by_term=True) for tile in (_8X16, _1X16)),
    ],
    "halves": [
        *(replace(tile, dtypes=_HALVES) for tile in (_32X64, _16X32, _8X16)),
        replace(_1X8, dtypes=_HALVES, depth=512),
        *(replace(tile, dtypes=_HALVES, by_term=True) for tile in (_32X32, _1X16)),
    ],
}
# fmt: on


def tile_groups(spec: Spec) -> dict[str, list[Tile]]:
    """With more than eight lanes, a thread has registers for only half as many rows."""

    def fitted(tile: Tile) -> Tile:
        return replace(tile, tall=-(-tile.tall // 2)) if spec.lanes > 8 else tile

    return {name: list(dict.fromkeys(map(fitted, tiles))) for name, tiles in _GROUPS.items()}
