"""Single nodes for what the standard's node tests leave out. ONNX Runtime is their oracle."""

from typing import Any, NamedTuple

import graphs
import numpy as np
import onnx
from graphs import MICROSOFT

_rng = np.random.default_rng(0)


class Case(NamedTuple):
    model: bytes
    inputs: dict[str, np.ndarray]

    def with_weights(self) -> tuple[bytes, dict[str, np.ndarray]]:
        """All inputs but the first are constants, which loading may pack."""
        model, (first, *rest) = onnx.load_from_string(self.model), self.inputs.items()
        model.graph.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in rest)
        del model.graph.input[1:]
        return model.SerializeToString(), dict([first])


def real(*shape: int) -> np.ndarray:
    return _rng.standard_normal(shape).astype(np.float32)


def scale(*shape: int) -> np.ndarray:
    return _rng.uniform(0.01, 0.02, shape).astype(np.float32)


def octets(*shape: int, dtype: Any = np.uint8) -> np.ndarray:
    """Signed ones have 7 bits, since ONNX Runtime's sums of pairs can saturate on AVX2."""
    return _rng.integers(*((0, 256) if dtype == np.uint8 else (-64, 64)), shape).astype(dtype)


def ints(*values: Any) -> np.ndarray:
    return np.array(values, np.int32)


def case(op: str, *arrays: Any, outputs: str = "y", opset: int = 21, **attributes: Any) -> Case:
    inputs = {f"x{i}": np.asarray(array) for i, array in enumerate(arrays) if array is not None}
    names = " ".join("-" if array is None else f"x{i}" for i, array in enumerate(arrays))
    node = graphs.node(f"{outputs} = {op} {names}", **attributes)
    ports = [graphs.port(name, array.dtype, array.shape) for name, array in inputs.items()]
    model = graphs.model([node], ports, outputs.replace("-", "").split(), opset=opset)
    return Case(model.SerializeToString(), inputs)


def contributed(op: str, *arrays: Any, **attributes: Any) -> Case:
    return case(op, *arrays, domain=MICROSOFT, **attributes)


def projected(*rest: Any, **attributes: Any) -> Case:
    weights = real(2, 5, 8), real(8, 24), real(24)
    return contributed("Attention", *weights, *rest, num_heads=2, **attributes)


def heads(*arrays: Any, **attributes: Any) -> Case:
    return contributed("MultiHeadAttention", *arrays, num_heads=2, **attributes)


def grouped(lengths: list[int], new: int, room: int, *rest: Any, **attributes: Any) -> Case:
    """The cache holds zeros past each sequence's end."""
    batch = len(lengths)
    filled = np.arange(room)[:, None] < np.reshape(lengths, (-1, 1, 1, 1)) - new
    past = [real(batch, 2, room, 16) * filled for _ in "kv"]
    parts = [real(batch, new, size) for size in (64, 32, 32)]
    if attributes.pop("packed", False):
        parts = [np.concatenate(parts, -1), None, None]
    sizes = ints(*lengths) - 1, np.int32(max(lengths))
    attributes |= {"num_heads": 4, "kv_num_heads": 2, "outputs": "y k v"}
    return contributed("GroupQueryAttention", *parts, *past, *sizes, *rest, **attributes)


def n_bits(bits: int, k: int, *rest: Any) -> Case:
    blocks = -(-k // 16)
    arrays = real(2, 3, k), octets(5, blocks, 2 * bits), scale(5, blocks), *rest
    return contributed("MatMulNBits", *arrays, K=k, N=5, bits=bits, block_size=16)


def recurrent(op: str, *rest: Any, ways: int = 2, **attributes: Any) -> Case:
    rows = 3 * {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
    arrays = real(4, 3, 2), real(ways, rows, 2), real(ways, rows, 3), real(ways, 2 * rows), *rest
    direction, outputs = ("reverse", "bidirectional")[ways - 1], "y h c" if op == "LSTM" else "y h"
    return case(op, *arrays, hidden_size=3, direction=direction, outputs=outputs, **attributes)


MASK = ints([1, 1, 1, 1, 1], [0, 1, 1, 0, 0])
LENGTHS, STATE = ints(4, 1, 3), real(2, 3, 3)
TABLES = real(9, 8), real(9, 8)
SIGNED = {"dtype": np.int8}
WINDOW = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1], "group": 2}

# fmt: off
CASES = {
    "attention": projected(),
    "attention, masked and biased": projected(MASK, None, real(1, 2, 5, 5), scale=0.3),
    "attention, with ends": projected(ints(5, 2)),
    "attention, with ends and starts": projected(ints(5, 4, 1, 2)),
    "attention, with a mask for each query": projected(ints(*np.tri(5)[None].repeat(2, 0))),
    "attention, with a past": projected(None, real(2, 2, 2, 3, 4), unidirectional=1, outputs="y p"),
    "attention, with wider values": projected(qkv_hidden_sizes=[6, 6, 12]),
    "quantised attention": contributed(
        "QAttention", octets(2, 5, 8), octets(8, 24, **SIGNED), real(24), scale(), scale(), MASK,
        octets(), np.int8(0), num_heads=2),
    "heads": heads(real(2, 3, 8), real(2, 5, 8), real(2, 5, 12), real(28), MASK, real(2, 1, 3, 5)),
    "heads, with ends": heads(real(2, 3, 8), real(2, 5, 8), real(2, 5, 8), None, ints(5, 2)),
    "heads, from a cache": heads(real(2, 3, 8), real(2, 2, 5, 4), real(2, 2, 5, 4), real(24)),
    "heads, with a past": heads(
        real(2, 3, 8), real(2, 3, 8), real(2, 3, 8), None, None, None, real(2, 2, 4, 4),
        real(2, 2, 4, 4), unidirectional=1, outputs="y k v"),
    "groups, a prompt": grouped([5, 5], 5, 0, softcap=2.0),
    "groups, packed and rotated": grouped([7], 3, 4, *TABLES, do_rotary=1, packed=True),
    "groups, in a window": grouped([7], 3, 4, local_window_size=3),
    "groups, of unequal lengths in a long cache": grouped(
        [6, 3], 1, 8, *TABLES, do_rotary=1, rotary_interleaved=1, local_window_size=4),
    "groups, with positions and a bias": grouped(
        [4, 4], 1, 3, *TABLES, np.array([[7], [2]]), real(2, 1, 1, 4), do_rotary=1),
    "rotary, from an offset": contributed("RotaryEmbedding", real(2, 3, 32), [4], *TABLES),
    "rotary, in part": contributed(
        "RotaryEmbedding", real(1, 2, 3, 20), [[8, 0, 3]], *TABLES, interleaved=1, num_heads=2,
        rotary_embedding_dim=16),
    "skip norm": contributed(
        "SkipLayerNormalization", real(2, 3, 8), real(3, 8), real(8), real(8), real(8),
        outputs="y - - sum"),
    "simplified skip norm": contributed(
        "SkipSimplifiedLayerNormalization", real(2, 3, 8), real(2, 3, 8), real(8), real(8),
        epsilon=0.1, outputs="y - - sum"),
    "simplified norm": case("SimplifiedLayerNormalization", real(2, 3, 8), real(8), epsilon=0.1),
    "embedding and norm": contributed(
        "EmbedLayerNormalization", MASK * 2, 1 - MASK, real(3, 8), real(6, 8), real(2, 8), real(8),
        real(8), MASK, outputs="y lengths sum"),
    "gelu": contributed("Gelu", real(3, 8)),
    "gelu, biased": contributed("BiasGelu", real(3, 8), real(8)),
    "gelu, fast": contributed("FastGelu", real(3, 8), real(8)),
    "gelu, quick": contributed("QuickGelu", real(3, 8)),
    "fused matmul": contributed("FusedMatMul", real(2, 4, 3), real(5, 4), transA=1, transB=1,
                                alpha=0.5),
    "fused matmul, of rotated batches": contributed("FusedMatMul", real(3, 2, 4), real(2, 4, 5),
                                                    transBatchA=1),
    "2 bits": n_bits(2, 32),
    "4 bits, with a part of a block": n_bits(4, 40, octets(5, 2), None, real(5)),
    "4 bits, with real zero points": n_bits(4, 32, real(5, 2)),
    "8 bits": n_bits(8, 32, octets(5, 2)),
    "gathered blocks": contributed("GatherBlockQuantized", octets(5, 16), [[4, 0, -2]], scale(5, 2),
                                   octets(5, 1), block_size=16, bits=4),
    "integers to floats": contributed(
        "MatMulIntegerToFloat", octets(2, 3, 9), octets(9, 5, **SIGNED), scale(), scale(5),
        octets(), octets(5, **SIGNED), real(5)),
    "dynamically quantised matmul": contributed(
        "DynamicQuantizeMatMul", real(2, 3, 9), octets(9, 5), scale(5), octets(5), real(5)),
    "integer vector": case("MatMulInteger", octets(9), octets(9, 5), octets(), octets(5)),
    "quantised matmul, by column": case(
        "QLinearMatMul", octets(3, 9), scale(), octets(), octets(9, 5), scale(5), octets(5),
        scale() * 9, octets()),
    "integer convolution": case("ConvInteger", octets(2, 4, 6, 7), octets(6, 2, 3, 2), octets(),
                                octets(), **WINDOW),
    "quantised convolution": case(
        "QLinearConv", octets(2, 4, 6, 7), scale(), octets(), octets(6, 2, 3, 2, **SIGNED),
        scale(6), np.zeros(6, np.int8), scale() * 9, octets(), ints(*range(0, 600, 100)), **WINDOW),
    "rnn": recurrent("RNN", LENGTHS, STATE, activations=["Relu", "LeakyRelu"], clip=1.5,
                     activation_alpha=[0.1]),
    "gru": recurrent("GRU", LENGTHS, STATE),
    "gru, reset last": recurrent("GRU", ways=1, linear_before_reset=1),
    "gru, clipped": recurrent("GRU", LENGTHS, linear_before_reset=1, clip=0.5),
    "lstm": recurrent("LSTM", LENGTHS, STATE, -STATE),
    "lstm, with peepholes": recurrent("LSTM", LENGTHS, STATE, STATE, real(2, 9), clip=0.8),
    "lstm, coupled": recurrent("LSTM", ways=1, input_forget=1,
                               activations=["HardSigmoid", "Tanh", "Relu"],
                               activation_alpha=[0.3], activation_beta=[0.4]),
    "upsample": case("Upsample", real(1, 2, 3, 4), scales=[1.0, 1.0, 2.0, 1.5], opset=7),
    "upsample, linear": case("Upsample", real(1, 2, 3, 4), np.float32([1, 1, 2, 3]), mode="linear",
                             opset=9),
    "resize, of opset 10": case("Resize", real(1, 2, 7, 9), np.float32([1, 1, 0.6, 0.7]), opset=10),
    "resize, bytes": case("Resize", octets(1, 2, 3, 4), real(0), real(0), [1, 2, 5, 4], opset=11),
    "stft, complex": case("STFT", real(2, 20, 1), 3, real(8), onesided=0),
}
# fmt: on
