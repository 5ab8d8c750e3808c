import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import samebits
import torch
import trained
from samebits import array_hash
from samebits.torch import reproducible
from trained import GPT2, MINILM, SENTENCE, tokens


@pytest.fixture(scope="module", autouse=True)
def runs():
    return trained.runs()


@pytest.fixture(scope="module")
def hashes():
    return trained.hashes()


@pytest.mark.parametrize("name", ["MiniLM", "distilgpt2", "ResNet-18"])
@torch.inference_mode()
def test_a_model_is_within_1e_4_of_plain_pytorch(runs, hashes, name):
    plain = runs[name]()
    with reproducible(strict=True):
        ours = runs[name]()
    error = ((ours - plain).abs().max() / plain.abs().max()).item()
    print(f"{name}: {error:.1e} of the largest output, hash {hashes[name]:016x}")
    assert error <= 1e-4
    assert array_hash(ours) == hashes[name]


@torch.no_grad()
@reproducible(strict=True)
def test_a_sentence_has_one_embedding_in_any_padded_batch(hashes):
    for extra in 1, 3, 8, 21, 70:
        texts = ["Short.", SENTENCE + " more" * extra, SENTENCE, "Also short."][extra % 2 :]
        embeddings = trained.embed(tokens(MINILM, texts))
        assert array_hash(embeddings[texts.index(SENTENCE)]) == hashes["MiniLM"]


@torch.no_grad()
@reproducible(strict=True)
def test_cached_decoding_gives_the_logits_of_prefill(hashes):
    ids = tokens(GPT2, [SENTENCE]).input_ids
    assert array_hash(trained.gpt2()(ids).logits) == hashes["distilgpt2"]
    assert array_hash(trained.decode(ids, 1)) == hashes["distilgpt2"]


@torch.no_grad()
@reproducible(strict=True)
def test_generation_is_the_same_in_a_left_padded_batch():
    def logits(ids):
        options = {"max_new_tokens": 4, "output_logits": True, "return_dict_in_generate": True}
        steps = trained.gpt2().generate(ids, attention_mask=(ids != 0).long(), **options).logits
        return array_hash(torch.stack(steps)[:, 0])

    ids = tokens(GPT2, [SENTENCE]).input_ids
    padded = torch.nn.functional.pad(ids[:, :-5], (5, 0))
    assert logits(torch.cat([padded, ids])) == logits(ids[:, :-5])


@torch.no_grad()
@reproducible(strict=True)
def test_an_image_has_the_same_logits_in_any_batch(hashes):
    for count in 2, 5:
        logits = trained.resnet()(trained.images(count).roll(count // 2, 0))
        assert array_hash(logits[count // 2]) == hashes["ResNet-18"]


@pytest.mark.parametrize(
    ("isa", "threads"), [(None, 1), (None, 2), *((isa, 3) for isa in samebits.available_isas())]
)
def test_every_isa_and_thread_count_gives_the_same_bits(hashes, isa, threads):
    usual = torch.get_num_threads()
    torch.set_num_threads(threads)
    samebits.set_num_threads(threads)
    samebits.set_isa(isa)
    try:
        assert trained.hashes() == hashes
    finally:
        torch.set_num_threads(usual)
        samebits.set_num_threads(None)
        samebits.set_isa(None)


def test_pytorchs_cpu_capability_changes_nothing(hashes):
    def hashes_on(capability):
        environment = os.environ | {"ATEN_CPU_CAPABILITY": capability, "OMP_NUM_THREADS": "1"}
        command = sys.executable, trained.__file__
        return json.loads(subprocess.check_output(command, env=environment))

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(hashes_on, ["default", "avx2"])) == [hashes, hashes]
