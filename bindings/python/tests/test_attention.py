import numpy as np
import pytest
import samebits
import torch
from support import assert_agrees, assert_same_bits, peak_bytes, scattered


def reference(q, k, v, mask, bias, causal, upper_left, window, scale):
    queries, keys = q.shape[-2], k.shape[-2]
    first = 0 if upper_left else keys - queries
    behind = torch.arange(first, first + queries)[:, None] - torch.arange(keys)
    seen = ((behind >= 0) | (not causal)) & (behind.abs() < (window or np.inf))
    seen = seen if mask is None else seen & mask
    added = torch.where(seen, q.new_zeros(()) if bias is None else bias, -np.inf)
    batch = torch.broadcast_shapes(q.shape[:-3], k.shape[:-3], v.shape[:-3])
    q, k, v = (x.expand(*batch, *x.shape[-3:]) for x in (q, k, v))
    return torch.nn.functional.scaled_dot_product_attention(
        q, k, v, added, scale=scale, enable_gqa=True
    )


def test_attention_agrees_for_any_geometry_and_layout(rng, random):
    def thinned(shape):
        return [1 if rng.random() < 0.25 else size for size in shape][rng.integers(0, 2) :]

    def sometimes(value):
        return value if rng.random() < 0.5 else None

    for _ in range(400):
        batch = rng.integers(1, 4, rng.integers(0, 3)).tolist()
        kv_heads, group, queries, keys, size, value_size = rng.integers(1, [4, 3, 9, 20, 20, 20])
        q = random(*batch, kv_heads * group, queries, size)
        k = random(*thinned(batch), kv_heads, keys, size)
        v = random(*thinned(batch), kv_heads, keys, value_size)
        scores = (*q.shape[:-1], keys)
        mask, bias = sometimes(random(*thinned(scores)) > -1), sometimes(random(*thinned(scores)))
        arrays = [x if x is None else scattered(rng, x) for x in (q, k, v, mask, bias)]
        options = {
            "causal": bool(rng.integers(2)),
            "upper_left": bool(rng.integers(2)),
            "window": sometimes(int(rng.integers(1, 9))),
            "scale": sometimes(0.3),
        }
        result = samebits.attention(*arrays[:4], bias=arrays[4], **options)
        assert_agrees(result, reference, [*arrays, *options.values()], 1e-5)
        dense = [x if x is None else x.copy() for x in arrays]
        out = scattered(rng, np.zeros_like(result), writable=True)
        assert_same_bits(samebits.attention(*dense[:4], bias=dense[4], **options, out=out), result)


def test_decoding_against_a_cache_gives_the_bits_of_prefill(random):
    q, k, v = random(2, 4, 19, 8), random(2, 2, 19, 8), random(2, 2, 19, 8)
    prefill = samebits.attention(q, k, v, causal=True, window=11)
    for end in range(1, 20):
        cache = k[:, :, :end], v[:, :, :end]
        step = samebits.attention(q[:, :, end - 1 : end], *cache, causal=True, window=11)
        assert_same_bits(step, prefill[:, :, end - 1 : end])


def test_a_soft_cap_bounds_the_products_before_the_bias(random):
    def capped(q, k, v, bias):
        return (1.5 * torch.tanh(q @ k.mT * 2 / 1.5) + bias).softmax(-1) @ v

    q, k, v, bias = random(2, 7, 8), random(2, 9, 8), random(2, 9, 4), random(7, 9)
    result = samebits.attention(q, k, v, bias=bias, scale=2, soft_cap=1.5)
    assert_agrees(result, capped, [q, k, v, bias], 1e-5)


def test_one_head_needs_no_axis(random):
    q, k, v = random(3, 8), random(5, 8), random(5, 4)
    assert_same_bits(samebits.attention(q, k, v), samebits.attention(q[None], k, v)[0])


@pytest.mark.parametrize("empty", range(5))
def test_an_empty_axis_gives_an_empty_result_or_zeros(random, empty):
    batch, heads, queries, keys, size = (0 if i == empty else 2 for i in range(5))
    q, k = random(batch, heads, queries, 3), random(batch, heads, keys, 3)
    result = samebits.attention(q, k, random(batch, heads, keys, size), random(queries, keys) > 0)
    assert_same_bits(result, np.zeros((batch, heads, queries, size), np.float32))


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_heads_caches_and_expanded_masks_are_used_in_place(random, wrap):
    q, out = (random(2, 128, 4, 32).swapaxes(1, 2) for _ in range(2))
    k, v = random(2, 2, 2, 200, 32)[..., :128, :]
    mask = np.broadcast_to(random(2, 1, 1, 256)[..., ::2] > 0, (2, 4, 128, 128))
    bias = np.broadcast_to(random(4, 128, 128), mask.shape)
    *operands, bias, out = map(wrap, (q, k, v, mask, bias, out))
    assert peak_bytes(samebits.attention, *operands, bias=bias, out=out) < 128 * 128
