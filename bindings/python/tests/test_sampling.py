import numpy as np
import pytest
import samebits
import torch

EQUAL = np.zeros((2, 256), np.float32)
VALID = {"temperature": 1, "seeds": [0, 2**64 - 2], "steps": [0, 2**40]}


def test_seeds_and_steps_reach_philox_whole():
    """Among 256 equal logits, the token is the top byte of Philox's second word."""
    assert samebits.sample(EQUAL, **VALID).tolist() == [0xE1, 0xA8]
    assert samebits.sample(EQUAL, **VALID, top_k=128, top_p=0.25).tolist() == [0xE1 >> 3, 0xA8 >> 3]
    assert samebits.sample(EQUAL[0], temperature=1, seeds=-2, steps=2**40) == 0xA8


def test_a_row_has_one_token_in_any_batch_layout_or_container(random):
    logits, seeds = random(2, 3, 500), np.arange(6).reshape(2, 3)
    options = {"temperature": 0.8, "steps": 5, "top_k": 90, "top_p": 0.9}
    tokens = samebits.sample(logits, seeds=seeds, **options)
    assert (tokens.dtype, tokens.shape) == (np.int64, (2, 3))
    for place in np.ndindex(2, 3):
        for row in np.asfortranarray(logits)[place], logits[place][::-1].copy()[::-1]:
            assert samebits.sample(row, seeds=seeds[place], **options) == tokens[place]
    tensor = samebits.sample(torch.from_numpy(logits), seeds=torch.from_numpy(seeds), **options)
    assert torch.equal(tensor, torch.from_numpy(tokens))


def test_temperature_zero_takes_the_first_largest_logit_and_needs_no_seeds():
    logits = np.array([[1, 3, 3], [0, np.nan, 0]], np.float32)
    assert samebits.sample(logits, temperature=0).tolist() == [1, -1]
    assert samebits.sample(logits[:0], temperature=0).shape == (0,)
    assert samebits.sample(logits[:, :0], temperature=0).tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("seeds", None, TypeError),
        ("seeds", 1, ValueError),
        ("seeds", [0, 2**64], ValueError),
        ("steps", [0.5, 1], TypeError),
        ("steps", [0, 1, 2], ValueError),
        ("temperature", -1, ValueError),
        ("top_k", -1, ValueError),
        ("top_p", 0, ValueError),
    ],
)
def test_bad_options_are_refused_by_name(name, value, error):
    with pytest.raises(error, match=name):
        samebits.sample(EQUAL, **VALID | {name: value})
