"""Published and exported files, as they are."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import files
import numpy as np
import onnxruntime
import pytest
import samebits
from samebits.onnx import InferenceSession, SessionOptions

SAMPLE = "minilm", "minilm-quantized", "minilm-optimized", "minilm-4-bit", "piper"
MODELS = [pytest.param(n, marks=() if n in SAMPLE else pytest.mark.full) for n in files.FILES]
# The largest difference from ONNX Runtime, as a share of the largest output. In the first two, one
# rounding that goes the other way changes all that follows it.
TOLERANCES = {"minilm-quantized": 0.05, "minilm-float16": 0.005, "piper": 0.001}


@cache
def session(name: str) -> InferenceSession:
    return InferenceSession(files.path(name))


@cache
def outputs(name: str) -> list[np.ndarray]:
    return session(name).run(None, files.FILES[name].feeds())


def same_bits(first: list[np.ndarray], second: list[np.ndarray]) -> bool:
    return [array.tobytes() for array in first] == [array.tobytes() for array in second]


@pytest.mark.parametrize("name", MODELS)
def test_the_values_are_near_onnx_runtimes(name: str) -> None:
    expected = onnxruntime.InferenceSession(files.path(name)).run(None, files.FILES[name].feeds())
    errors = []
    for ours, theirs in zip(outputs(name), expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        errors.append(np.abs(ours - theirs).max() / np.abs(theirs).max())
    print(f"\n{name}: {samebits.array_hash(outputs(name)[0]):016x}, within {np.max(errors):.0e}")
    assert np.max(errors) < TOLERANCES.get(name, 1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_threads_and_optimisation_move_no_bit(name: str) -> None:
    feeds, expected = files.FILES[name].feeds(), outputs(name)
    for threads in 1, 3:
        samebits.set_num_threads(threads)
        assert same_bits(session(name).run(None, feeds), expected)
    plain = InferenceSession(files.path(name), SessionOptions(graph_optimization_level=0))
    assert same_bits(plain.run(None, feeds), expected)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "isa",
    [
        pytest.param(isa, marks=pytest.mark.full if isa in ("sse2", "scalar") else ())
        for isa in samebits.available_isas()[1:]
    ],
)
def test_the_isa_moves_no_bit(name: str, isa: str) -> None:
    expected = outputs(name)
    samebits.set_isa(isa)
    other = InferenceSession(files.path(name))
    assert same_bits(other.run(None, files.FILES[name].feeds()), expected)


def test_the_readmes_example_prints_its_hash() -> None:
    root = Path(__file__).parents[2]
    printed = subprocess.check_output(
        [sys.executable, root / "examples/python/embed.py"], text=True
    )
    (only,) = set(re.findall(r"(?m)^[0-9a-f]{16}", printed))
    assert f"`{only}`" in (root / "README.md").read_text()


def embeds_alike_in_a_padded_batch(model: InferenceSession) -> bool:
    batch, lengths = files.tokens(3, 37), (37, 5, 20)
    for row, length in enumerate(lengths):
        batch["attention_mask"][row, length:] = batch["input_ids"][row, length:] = 0
    (together,) = model.run(None, batch)
    return all(
        same_bits(
            model.run(None, {name: array[row : row + 1, :length] for name, array in batch.items()}),
            [together[row, :length]],
        )
        for row, length in enumerate(lengths)
    )


@pytest.mark.parametrize("name", ["minilm", "minilm-optimized", "minilm-4-bit"])
def test_an_embedding_is_the_same_alone_and_padded(name: str) -> None:
    assert embeds_alike_in_a_padded_batch(session(name))


def test_a_quantised_embedding_is_the_same_alone_and_padded_only_by_row() -> None:
    by_row = InferenceSession(files.path("minilm-quantized"), quantize_by_row=True)
    assert not embeds_alike_in_a_padded_batch(session("minilm-quantized"))
    assert embeds_alike_in_a_padded_batch(by_row)
    results = by_row.run(None, files.sentence()), outputs("minilm-quantized"), outputs("minilm")
    ours, standard, exact = (hidden[0][0].mean(0) for hidden in results)
    assert np.linalg.norm(ours - exact) < np.linalg.norm(standard - exact)


@pytest.mark.full
def test_cached_decoding_has_the_bits_of_prefill() -> None:
    feeds = files.FILES["distilgpt2"].feeds()
    ids, (logits, *cache_after) = feeds["input_ids"], outputs("distilgpt2")
    step = session("distilgpt2").run(None, feeds | {"input_ids": ids[:, :3]})
    for position in range(3, ids.shape[1]):
        step = session("distilgpt2").run(None, files.next_step(ids[:, position, None], step))
        assert same_bits(step[:1], [logits[:, position]])
    assert same_bits(step[1:], cache_after)


@pytest.mark.full
def test_the_other_branch_of_an_if_runs_too() -> None:
    feeds = {"x": -files.FILES["branches"].feeds()["x"]}
    (expected,) = onnxruntime.InferenceSession(files.path("branches")).run(None, feeds)
    np.testing.assert_allclose(session("branches").run(None, feeds)[0], expected, 1e-5)


def test_a_voices_noise_repeats_with_its_seed() -> None:
    feeds = files.phonemes(9) | {"scales": np.array([0.667, 1, 0.8], np.float32)}
    first, again, other = (session("piper").run(None, feeds, seed=seed) for seed in (0, 0, 1))
    assert same_bits(first, again)
    assert not same_bits(first, other)
