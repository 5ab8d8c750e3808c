"""Reads and checks the reduction spec."""

import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gen.errors import SpecError

CHOICES: dict[str, tuple[int | str, ...]] = {
    "lanes": (4, 8, 16),
    "multiply_add": ("fused", "separate"),
    "horizontal_sum": ("halving", "pairwise", "sequential"),
    "tail": ("ascending", "descending"),
}
MAX_TILE_SIDE = 16
ALLOWED = {
    **{key: "one of " + ", ".join(map(json.dumps, values)) for key, values in CHOICES.items()},
    "tiles": f'a list such as ["4x2", "4x1", "1x1"], each side from 1 to {MAX_TILE_SIDE}',
}


class Tile(NamedTuple):
    """A block of outputs. In a dot tile, columns are weight rows and rows are activation rows."""

    columns: int
    rows: int


@dataclass(frozen=True)
class Spec:
    lanes: int
    multiply_add: str
    horizontal_sum: str
    tail: str
    tiles: tuple[Tile, ...]

    @property
    def fused(self) -> bool:
        return self.multiply_add == "fused"

    @property
    def identifier(self) -> str:
        """Names everything that decides the bits."""
        return f"v1-{self.lanes}-{self.multiply_add}-{self.horizontal_sum}-{self.tail}"


def load_spec(path: Path) -> Spec:
    try:
        return parse_spec(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SpecError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SpecError(f"{path}: save the file as UTF-8 ({error})") from error
    except SpecError as error:
        raise SpecError(f"{path}: {error}") from error


def parse_spec(text: str) -> Spec:
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SpecError(_explain_syntax(text, error)) from error
    for key in table:
        if key not in ALLOWED:
            raise SpecError(f"unknown key {key!r}; the keys are {', '.join(ALLOWED)}")
    for key, allowed in ALLOWED.items():
        if key not in table:
            raise SpecError(f"{key} is missing; it must be {allowed}")
    choices = {key: _choice(key, table[key]) for key in CHOICES}
    return Spec(**choices, tiles=_tiles(table["tiles"]))


def _explain_syntax(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Adds the allowed values if the line is about a known key, as with a forgotten quote."""
    place = re.search(r"line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().split("\n")[-1]
    hints = [f"; {key} must be {ALLOWED[key]}" for key in ALLOWED if line.strip().startswith(key)]
    return f"not valid TOML: {error}: {line.strip()!r}" + "".join(hints)


def _refusal(key: str, value: object) -> SpecError:
    return SpecError(f"{key} is {json.dumps(value, default=str)}; it must be {ALLOWED[key]}")


def _choice(key: str, value: object) -> Any:
    for choice in CHOICES[key]:
        if str(value).strip().lower() == str(choice):
            return choice
    raise _refusal(key, value)


def _tiles(names: object) -> tuple[Tile, ...]:
    if not isinstance(names, list) or not names:
        raise _refusal("tiles", names)
    tiles = []
    for name in names:
        sides = re.fullmatch(
            r"\s*(\d{1,9})\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", str(name)
        )
        if not sides or not all(1 <= int(side) <= MAX_TILE_SIDE for side in sides.groups()):
            raise _refusal("tiles", names)
        tiles.append(Tile(int(sides[1]), int(sides[2])))
    return tuple(tiles)
