import pytest
import samebits
import torch
from cases import random
from gpu import assert_same, moved, replayed

LOGITS, SEEDS = random(2, 3, 300), torch.arange(6).reshape(2, 3) - 2
OPTIONS = {"temperature": 0.8, "top_k": 90, "top_p": 0.9}


def test_tokens_are_the_cpus():
    for logits, seeds in (LOGITS, SEEDS), (LOGITS[:, 1, ::2], SEEDS[:, 1]), (LOGITS[0, 0], 2**63):
        expected = samebits.sample(logits, seeds=seeds, steps=4, **OPTIONS)
        tokens = samebits.sample(moved(logits), seeds=moved(seeds), steps=4, **OPTIONS)
        assert not tokens.is_cpu
        assert_same(tokens, expected)
    assert_same(samebits.sample(moved(LOGITS), temperature=0), LOGITS.argmax(-1))


def test_a_graph_reads_the_steps_at_each_replay():
    logits, seeds, step = moved((LOGITS, SEEDS, torch.tensor(0)))
    tokens = replayed(
        lambda: samebits.sample(logits, seeds=seeds, steps=step, **OPTIONS), lambda: step.add_(1)
    )
    assert_same(tokens, samebits.sample(LOGITS, seeds=SEEDS, steps=1, **OPTIONS))


def test_seeds_on_another_device_are_refused():
    for logits, seeds in (moved(LOGITS), SEEDS), (LOGITS, moved(SEEDS)):
        with pytest.raises(TypeError, match="seeds must be"):
            samebits.sample(logits, seeds=seeds, steps=0, **OPTIONS)
