"""Embeds a sentence with MiniLM's published ONNX file. The hash is the same on every machine."""

import sys

import numpy as np
import samebits
from huggingface_hub import hf_hub_download
from samebits.onnx import InferenceSession
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
sentence = " ".join(sys.argv[1:]) or "The same bits on every machine."

tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
tokenizer.no_padding()
ids = np.array([tokenizer.encode(sentence).ids], np.int64)
feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}

session = InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
for threads in 1, 2, 3:
    samebits.set_num_threads(threads)
    (hidden,) = session.run(None, feeds)
    print(f"{samebits.array_hash(hidden):016x}  {samebits.get_isa()}, threads: {threads}")

embedding = samebits.l2_normalize(samebits.mean(hidden[0].T))
print(f"{sentence!r} is {embedding[:4]}, and {len(embedding) - 4} more values")
