"""The recipe for drawing a token from a row of logits. Released draws never change.

Only layers.sampling_mass() is floating-point arithmetic. The rest is exact, so runtime/ops/draw.h
reaches the same token without a sort, and the self-test holds it to this definition.
"""

import math
from itertools import accumulate

from gen.functions.evaluate import evaluate
from gen.functions.layers import FULL_MASS, sampling_mass
from gen.spec import Spec

NO_TOKEN = -1


def philox(key: int, counter: int) -> int:
    """Philox4x32-10. The first 32-bit word of each number is its least significant."""
    words = [counter >> shift & 0xFFFFFFFF for shift in (0, 32, 64, 96)]
    for turn in range(10):
        key0, key1 = key + turn * 0x9E3779B9, (key >> 32) + turn * 0xBB67AE85
        first, second = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        mixed = second >> 32 ^ words[1] ^ key0, second, first >> 32 ^ words[3] ^ key1, first
        words = [word & 0xFFFFFFFF for word in mixed]
    return sum(word << 32 * place for place, word in enumerate(words))


def draw(
    spec: Spec, logits: list[float], seed: int, step: int,
    temperature: float, top_k: int, top_p: float,
) -> int:  # fmt: skip
    if any(map(math.isnan, logits)) or max(logits, default=-math.inf) == -math.inf:
        return NO_TOKEN
    ranked = sorted(range(len(logits)), key=lambda token: (-logits[token], token))[: top_k or None]
    if temperature == 0:
        return ranked[0]
    scaled = evaluate(spec, sampling_mass, x=logits, top=max(logits), temperature=temperature)
    masses = [int(mass) for mass in scaled]

    totals = list(accumulate(masses[token] for token in ranked))
    needed = totals[-1] * int(top_p * FULL_MASS)
    last = next(place for place, total in enumerate(totals) if total * FULL_MASS >= needed)
    kept = sorted(ranked[: last + 1])

    target = philox(seed, step) % 2**64 * totals[last] >> 64
    so_far = accumulate(masses[token] for token in kept)
    return next(token for token, total in zip(kept, so_far, strict=True) if total > target)
