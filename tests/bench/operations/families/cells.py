from functools import partial

import samebits
from harness import Case, Contenders, normal


def lstm(rows: int, units: int) -> Contenders:
    of_x, of_hidden, cell = normal(rows, 4 * units), normal(rows, 4 * units), normal(rows, units)

    def in_steps() -> object:
        admit, keep, candidate, emit = (of_x + of_hidden).chunk(4, -1)
        after = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        return emit.sigmoid() * after.tanh(), after

    return {"samebits": partial(samebits.lstm_cell, of_x, of_hidden, cell), "PyTorch": in_steps}


CASES = [Case(f"lstm {rows}×512", partial(lstm, rows, 512)) for rows in (1, 64)]
