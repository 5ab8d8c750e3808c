"""Checkpoints as people use them, from loading to the final result, all in strict mode.

As a script, prints a hash of the result of each one that it is given the name of.
"""

import hashlib
import json
import sys

import numpy as np
import samebits.torch
import torch
import transformers
from PIL import Image

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = "What is the capital of France?", "Name a fruit."

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def bits(tensor):
    return samebits.array_hash(tensor.float())


def chat():
    """Beams, and sampling from the global seed and from a seed for each row."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(CHAT, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(CHAT, dtype="auto")
    assert model.dtype is torch.bfloat16

    def answers(questions, **options):
        turn = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
        prompts = tokenizer(list(map(turn.format, questions)), padding=True, return_tensors="pt")
        options |= {"max_new_tokens": 7, "output_logits": True, "return_dict_in_generate": True}
        found = model.generate(**prompts, **options)
        texts = tokenizer.batch_decode(found.sequences[:, prompts.input_ids.shape[1] :])
        return texts[-1], bits(torch.stack(found.logits)[:, -1])

    beams = answers(QUESTIONS[:1], num_beams=2)
    assert "Paris" in beams[0], beams
    torch.manual_seed(8)
    sampled = answers(QUESTIONS[1:], do_sample=True, top_p=0.95)
    with samebits.torch.row_seeds([7, 8]):
        assert answers(QUESTIONS, do_sample=True, top_p=0.95) == sampled
    return beams, sampled


def speech():
    """Text hides small differences, so the logits count too."""
    pipe, logits = transformers.pipeline("automatic-speech-recognition", "openai/whisper-tiny"), []
    pipe.model.proj_out.register_forward_hook(lambda *call: logits.append(bits(call[-1])))
    sweep = (np.arange(32000) ** 2 // 40 % 2000 / 1000 - 1).astype(np.float32)
    result = pipe(sweep, generate_kwargs={"language": "en", "max_new_tokens": 3, "num_beams": 1})
    assert logits
    return result, logits


def entities():
    pipe = transformers.pipeline("ner", "dslim/bert-base-NER", aggregation_strategy="simple")
    found = pipe("Maria Schmidt flew from Lisbon to Nairobi for the United Nations.")
    assert [each["entity_group"] for each in found] == ["PER", "LOC", "LOC", "ORG"], found
    return [each | {"score": float(each["score"])} for each in found]


def image():
    pixels = np.random.default_rng(0).integers(256, size=(300, 400, 3), dtype=np.uint8)
    pipe = transformers.pipeline("image-classification", "google/vit-base-patch16-224")
    return pipe(Image.fromarray(pixels), top_k=20)


if __name__ == "__main__":
    samebits.torch.enable(strict=True, numpy=True)
    results = {name: json.dumps(globals()[name]()).encode() for name in sys.argv[1:]}
    print(json.dumps({name: hashlib.sha256(each).hexdigest() for name, each in results.items()}))
