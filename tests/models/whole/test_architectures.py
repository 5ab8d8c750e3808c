"""Small seeded models of other families, for the breadth of the mode."""

import pytest
import timm
import torch
import transformers
from samebits import array_hash
from samebits.torch import reproducible

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT = SMALL | {"intermediate_size": 48, "vocab_size": 99, "pad_token_id": 0}
TEXT |= {"bos_token_id": 1, "eos_token_id": 2}
ids = torch.arange(3, 43).reshape(2, 20)
text = {"input_ids": ids, "attention_mask": (ids < 38).long()}
pixels = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
sound = {"input_features": pixels[:, 0], "decoder_input_ids": ids}
WHISPER = {"encoder_attention_heads": 4, "decoder_attention_heads": 4, "num_mel_bins": 64}

TRANSFORMERS = {
    "roberta": (TEXT, text),
    "mpnet": (TEXT, text),
    "deberta-v2": (TEXT | {"relative_attention": True}, text),
    "modernbert": (TEXT | {"local_attention": 8, "cls_token_id": 1, "sep_token_id": 2}, text),
    "llama": (TEXT | {"num_key_value_heads": 2}, text),
    "mixtral": (TEXT | {"num_key_value_heads": 2}, text),
    "gemma2": (TEXT | {"head_dim": 8, "sliding_window": 8}, text),
    "bloom": (TEXT, text),
    "t5": (TEXT | {"d_ff": 48, "num_decoder_layers": 2}, text | {"decoder_input_ids": ids}),
    "whisper": (TEXT | WHISPER | {"max_source_positions": 32}, sound),
    "wav2vec2": (TEXT | {"conv_dim": [8] * 7}, {"input_values": pixels[:, 0].flatten(1)}),
    "vit": (SMALL | {"image_size": 64}, {"pixel_values": pixels}),
    "dinov2": (SMALL, {"pixel_values": pixels}),
}
TIMM = ["mobilenetv3_small_050", "convnext_atto", "test_efficientnet_gn", "test_nfnet", "test_vit"]
TIMM += ["edgenext_xx_small"]


def seeded_transformer(family, attention):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **TRANSFORMERS[family][0])
    return transformers.AutoModel.from_config(config, attn_implementation=attention).eval()


def assert_covered(run, inputs):
    with torch.no_grad():
        plain = run(**inputs)
        with reproducible(strict=True):
            ours = run(**inputs)
    with torch.inference_mode(), reproducible(strict=True):
        alone = run(**{name: each[1:] for name, each in inputs.items()})
    assert (ours - plain).abs().max() <= 1e-4 * plain.abs().max()
    assert array_hash(alone) == array_hash(ours[1:])


@pytest.mark.parametrize("family", TRANSFORMERS)
@pytest.mark.parametrize("attention", [None, "eager"])
def test_a_transformer_runs_strictly_and_alike_in_a_batch(family, attention):
    model = seeded_transformer(family, attention)
    assert_covered(lambda **given: model(**given).last_hidden_state, TRANSFORMERS[family][1])


@pytest.mark.parametrize("family", ["roberta", "mpnet", "deberta-v2", "modernbert", "llama"])
@torch.no_grad()
def test_padding_changes_nothing_under_eager_attention(family):
    model = seeded_transformer(family, "eager")
    with reproducible(strict=True):
        padded = model(**text).last_hidden_state[1:, :15]
        assert array_hash(model(ids[1:, :15]).last_hidden_state) == array_hash(padded)


@pytest.mark.parametrize("name", TIMM)
def test_an_image_model_runs_strictly_and_alike_in_a_batch(name):
    torch.manual_seed(0)
    options = {"img_size": 64} if "vit" in name else {}
    assert_covered(timm.create_model(name, **options).eval(), {"x": pixels})
