"""The arguments of each pinned operation, by their names in ATen's schemas.

A sample serves every overload that PyTorch accepts it for. An argument that it does not name takes
the schema's default, or else the one in DEFAULTS. pins.txt knows a sample by its place in its list.
"not_for" keeps a sample from the overloads whose names hold that word.

A sample's "wrong" names the kinds of values for which the release's result is known to be wrong or
irreproducible. Those are not pinned, so that they can be corrected, except in the overloads whose
names hold the word in "right_for".
"""

from itertools import product

import torch
from operands import FULL_RANGE, KINDS, Floats


def floats(*shape: int, **options: object) -> Floats:
    return Floats(shape, **options)


def probabilities(*shape: int) -> Floats:
    return Floats(shape, probabilities=True, only="ordinary")


def each(**choices: object) -> list[dict]:
    """A sample for every combination. A tuple holds an argument's choices."""
    lists = [value if isinstance(value, tuple) else (value,) for value in choices.values()]
    return [dict(zip(choices, chosen, strict=True)) for chosen in product(*lists)]


def wrong(reason: str, *, but: str = "", only: str = "") -> dict[str, str]:
    return {kind: reason for kind in only.split() or KINDS if kind not in but.split()}


X, ROWS, MATRIX = floats(*FULL_RANGE), floats(3, 11, 77), floats(11, 27)
IMAGES = {1: floats(2, 6, 29), 2: floats(2, 6, 13, 11), 3: floats(2, 6, 5, 6, 7)}
CHANNELS, VARIANCE = floats(6), floats(6, positive=True)
MASK = (torch.arange(37 * 24).view(37, 24) ** 2 % 7) < 3
INDEX, PLACES = torch.arange(37) ** 2 % 37, (torch.arange(3 * 37 * 24) ** 2 % 23).view(FULL_RANGE)
SIZE = list(FULL_RANGE)

# fmt: off
DEFAULTS = {
    **dict.fromkeys(["self", "other", "end", "tensor", "tensor1", "tensor2", "exponent", "src",
                     "source", "values", "real", "imag", "weight", "elements", "test_elements",
                     "element", "test_element", "fill_value", "fill", "s", "min", "max"], X),
    "tensors": [X, X], "mask": MASK, "condition": MASK, "index": INDEX, "indices": [None, INDEX],
    "dim": 1, "dims": [2, 0, 1], "dim0": 0, "dim1": 2, "size": SIZE, "value": 0.3, "k": 5,
    "keepdim": False, "bias": None, "dtype": torch.float32, "eps": 1e-5, "momentum": 0.1,
    "half_to_float": False, "generator": None, "stable": True, "split_size": 2,
    "split_sizes": [1, 2], "rounding_mode": None, "decimals": 0,
}
# fmt: on

SAMPLES: dict[str, list[dict]] = {}


def add(names: str, *samples: list[dict], **choices: object) -> None:
    for name in names.split():
        SAMPLES.setdefault(name, []).extend(sum(samples, each(**choices) if choices else []))


# ---- Elementwise

# The Scalar_out overloads wrongly leave alpha to PyTorch, which fuses it on some CPUs.
add("add sub rsub", each(alpha=1), each(alpha=0.3, not_for="Scalar_out"))
add("addcmul addcdiv", value=(1, 0.3))
add("div", rounding_mode=(None, "floor", "trunc"))
add("lerp", weight=(X, 0.3, 0.5, 0.8))
add("pow", exponent=(X, 0, 1, 2, 3, 4, 7, 8, 9, -1, -2, -3, -8, 0.5, -0.5, 1.5, -2.3))
add("pow", self=(2, 10, 10000))
add("fmod remainder floor_divide", other=(X, 0.3, -2))
add("gelu", approximate=("none", "tanh"))
add("elu", [{}], each(alpha=1.6732632, scale=1.050701, input_scale=0.7))
add("celu", alpha=(1, 0.7))
add("leaky_relu", negative_slope=(0.01, 0.2))
add("softplus", [{}], each(beta=0.7, threshold=3))
add("logit", eps=(None, 0.01))
add("glu", dim=-1)
add("allclose", atol=(1e-8, 7.9), equal_nan=True)
add("clamp", each(min=X, max=X), each(min=0, max=(6, None)))
add("threshold", threshold=0.5)
add("logaddexp", wrong=wrong("logaddexp(0, -20) is 0", but="ordinary tiny"))

# ---- Ranges

add("arange", each(start=0.1, end=70, step=0.37), each(start=-0.0, end=-9.5, step=-0.3))
add("arange", start=1e30, end=9e30, step=3e29)
add("linspace", each(start=-1.3, end=2.9, steps=(101, 1)), each(start=-0.0, end=3e38, steps=7))

# ---- Reductions. Sums of over 16,384 terms lose digits, so there are none here.

add("sum mean", self=(X, ROWS), dim=([-1], [1], [2, 0]), keepdim=True)
add("sum mean", self=floats(2, 8192), dim=[-1])
add("softmax log_softmax _softmax _log_softmax _safe_softmax", self=(X, ROWS), dim=(-1, 1))
add("logsumexp", self=(X, ROWS), dim=([-1], [0, 1]))  # of an empty axis, it wrongly raises
add("cumsum cumprod", dim=(1, -1))
add("amax amin aminmax max min argmax argmin", dim=(1, -1))
# Squares that overflow, from about 1e19, give wrong results. No value in these shapes is so large.
add("var std var_mean std_mean", self=ROWS, dim=([-1], [0, 1]), correction=(None, 0))
add("var std var_mean std_mean", self=ROWS, dim=[1], correction=2.5, unbiased=False)
for order in 2, 1, 0, 3, 0.7, float("inf"), -float("inf"):
    add("norm linalg_vector_norm", self=ROWS, p=order, ord=order, dim=[-1])
add("_cdist_forward", x1=ROWS, x2=floats(3, 29, 77), p=(2.0, 1.0, 3.0), compute_mode=None)
add("_euclidean_dist", x1=ROWS, x2=floats(3, 29, 77))
add(
    "nll_loss_forward",
    self=floats(37, 37),
    target=INDEX,
    weight=(None, floats(37, positive=True)),
    reduction=(0, 1, 2),
    ignore_index=4,
)
BAGS = {"weight": floats(37, 19), "indices": INDEX, "offsets": torch.tensor([0, 4, 4, 30])}
add(
    "_embedding_bag _embedding_bag_forward_only",
    each(**BAGS, mode=(0, 1), padding_idx=(-1, 4)),
    each(**BAGS, per_sample_weights=floats(37), include_last_offset=True),
)

# ---- Norms, whose overflowing squares are left out likewise

for shape in [77], [11, 77]:
    add("layer_norm native_layer_norm rms_norm", self=ROWS, normalized_shape=shape, weight=None)
    affine = {"weight": floats(*shape), "bias": floats(*shape), "eps": 1e-3}
    add("layer_norm native_layer_norm rms_norm", self=ROWS, normalized_shape=shape, **affine)
for affine in None, CHANNELS:
    NORM = {"self": IMAGES[2], "weight": affine, "bias": affine}
    add("native_group_norm", **NORM, N=2, C=6, HxW=143, group=(1, 3, 6))
    names = "native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training"
    statistics = {"running_mean": CHANNELS, "running_var": VARIANCE}
    add(names, **NORM, **statistics, training=False, not_for="no_stats")  # which would crash
    names = "native_batch_norm _native_batch_norm_legit"  # as instance norm calls them
    add(names, **NORM, running_mean=None, running_var=None, training=True)
add(
    "_weight_norm_interface",
    each(v=ROWS, g=floats(3, 1, 1)),
    each(v=ROWS, g=floats(1, 1, 77), dim=2),
)

# ---- Products. With alpha=0 an infinity wrongly stays, so no sample has that.

SCALES = [{}, {"beta": 0.7, "alpha": 1.3}, {"beta": 0}]
for left, vector in (MATRIX, floats(27)), (probabilities(11, 27), probabilities(27)):
    batch = Floats((3, 11, 27), probabilities=left.probabilities, only=left.only)
    right, rights = floats(27, 19), floats(3, 27, 19)
    add("mm", self=left, mat2=right)
    add("bmm", self=batch, mat2=rights)
    add("mv", self=MATRIX, vec=vector)
    add("dot vdot", self=vector, tensor=floats(27), other=floats(27))
    add("matmul", self=(left, batch, vector), other=(right, rights, floats(27)))
    add("linear", self=batch, weight=floats(19, 27), bias=(None, floats(19)))
    for scales in SCALES:
        add("addmm", self=(floats(19), floats(11, 19)), mat1=left, mat2=right, **scales)
        add("addmv", self=floats(11), mat=MATRIX, vec=vector, **scales)
        add("addbmm", self=floats(11, 19), batch1=batch, batch2=rights, **scales)
        add("baddbmm", self=floats(3, 11, 19), batch1=batch, batch2=rights, **scales)
for scales in SCALES:
    add("addr", self=MATRIX, vec1=floats(11), vec2=floats(27), **scales)
add("_grouped_mm", self=floats(3, 12, 28), mat2=floats(3, 28, 20))
add("_grouped_mm", self=floats(12, 28), mat2=floats(3, 28, 20), offs=torch.tensor([5, 5, 12]).int())
add(
    "_trilinear",
    **{"i1": MATRIX, "i2": floats(5, 27, 13), "i3": floats(11, 13)},
    **{"expand1": [1, 3], "expand2": [0], "expand3": [1, 2], "sumdim": [2, 3]},
)
add(
    "mkldnn_rnn_layer",
    **{"self": floats(5, 3, 11), "weight0": floats(28, 11), "weight1": floats(28, 7)},
    **{"weight2": floats(28), "weight3": floats(28), "hx_": floats(3, 7), "cx_": floats(3, 7)},
    **{"reverse": (False, True), "batch_sizes": [], "mode": 2, "hidden_size": 7, "num_layers": 1},
    **{"has_biases": (True, False), "bidirectional": False, "batch_first": False, "train": False},
)

ATTENTION = "scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu"
KEYS = {"key": floats(2, 4, 37, 20), "value": floats(2, 4, 37, 20)}
add(ATTENTION, query=(floats(2, 4, 9, 20), floats(2, 4, 37, 20)), is_causal=(False, True), **KEYS)
add(ATTENTION, query=floats(2, 4, 9, 20), attn_mask=(MASK.T[:9], floats(9, 37)), scale=0.3, **KEYS)
add(ATTENTION, query=floats(2, 8, 9, 20), enable_gqa=True, **KEYS)
add(ATTENTION, query=floats(4, 9, 20), **KEYS)

# ---- Images

CONVOLUTION = {
    "benchmark": False,
    "deterministic": False,
    "cudnn_enabled": False,
    "allow_tf32": False,
}
ZEROS_MULTIPLY = wrong("an infinite weight meets the inserted zeros", only="special")
for rank, image in IMAGES.items():
    none, one, two, three = ([size] * rank for size in range(4))
    for groups, stride, dilation in (1, one, one), (2, two, one), (6, one, two):
        layer = {"self": image, "weight": floats(6, 6 // groups, *three), "groups": groups}
        layer |= {"stride": stride, "dilation": dilation, "padding": one, **CONVOLUTION}
        layer |= {"bias": None if groups == 2 else CHANNELS}
        add(f"conv{rank}d convolution _convolution", **layer, transposed=False, output_padding=none)
        extra = one if groups == 2 else none
        transposed = {"transposed": True, "output_padding": extra, "wrong": ZEROS_MULTIPLY}
        add("convolution _convolution", **layer, **transposed)
    add(f"conv{rank}d", self=image, weight=floats(5, 6, *two), padding="same")

    windows = {"self": image, "kernel_size": three, "stride": two, "padding": one}
    pools = f"max_pool{rank}d max_pool{rank}d_with_indices avg_pool{rank}d"
    add(pools, each(self=image, kernel_size=two), each(**windows, ceil_mode=(False, True)))
    add(pools, **windows, count_include_pad=False, dilation=two)
    adaptive = f"_adaptive_avg_pool{rank}d adaptive_max_pool{rank}d"
    add(adaptive, self=image, output_size=(one, three))
    add(f"reflection_pad{rank}d replication_pad{rank}d", self=image, padding=[1, 2] * rank)

    # Ratios at which the nearest pixel is a tie, such as 2 to 41, pick it by ISA or by layout.
    nearest = f"upsample_nearest{rank}d _upsample_nearest_exact{rank}d"
    add(nearest, self=image, output_size=[2 * n for n in image.shape[2:]], scale_factors=None)
    smooth = {
        1: "upsample_linear1d",
        2: "upsample_bilinear2d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa",
        3: "upsample_trilinear3d",
    }[rank]
    sizes = [4, 17, 7][:rank], [41, 11, 3][:rank]
    add(smooth, self=image, output_size=sizes, align_corners=(False, True), scale_factors=None)
    add(smooth, self=image, output_size=None, align_corners=False, scale_factors=[1.7] * rank)
add(
    "grid_sampler_2d",
    **{
        "self": IMAGES[2],
        "grid": floats(2, 9, 7, 2, only="ordinary"),
        "align_corners": (False, True),
    },
    **{"interpolation_mode": (0, 1), "padding_mode": (0, 1)},
)
add("grid_sampler_2d", **SAMPLES["grid_sampler_2d"][0] | {"grid": floats(2, 9, 7, 2)})
PATCHES = {"kernel_size": [3, 3], "dilation": [1, 1], "padding": [0, 0], "stride": [1, 1]}
add("im2col", self=IMAGES[2], **PATCHES)
add("col2im", self=floats(2, 18, 99), output_size=[13, 11], **PATCHES)

# ---- Movement and comparisons

TIES = wrong("ties have no rule", but="ordinary large")
add("topk kthvalue median nanmedian mode", wrong=TIES)
add("sort", wrong=TIES, right_for="stable")
add("_unique2 unique_dim", wrong=wrong("an unstable sort orders zeros and NaNs", only="special"))
add("scatter scatter_add gather", index=PLACES, reduce="add")
add("index_copy", index=torch.arange(37).flip(0))
add("index_put _index_put_impl", indices=[None, torch.arange(37).flip(0)])
add("put", index=torch.arange(27) * 7, source=floats(27))
add("_unsafe_masked_index", mask=MASK, indices=[None, INDEX])
add("embedding", weight=floats(37, 19), indices=INDEX)
add("histc", bins=7, min=-1, max=2)
add("bucketize searchsorted", boundaries=INDEX.sort()[0] - 9, sorted_sequence=INDEX.sort()[0] - 9)
add("_local_scalar_dense", self=floats(1))
add("_pack_padded_sequence", lengths=torch.tensor([37, 9, 2]), batch_first=True)
add("_nested_tensor_from_mask_left_aligned", t=X, mask=MASK.T[:3])
add("as_strided _reshape_alias", size=[24, 111], stride=[1, 24])
add("_unsafe_view view_copy view reshape", size=[111, 24], shape=[111, 24])
add("block_diag", tensors=[MATRIX, MATRIX])
add("channel_shuffle", self=IMAGES[2], groups=2)
add("pixel_shuffle pixel_unshuffle", self=floats(2, 8, 6, 4), upscale_factor=2, downscale_factor=2)
add("constant_pad_nd", pad=[1, 2])
add("diagonal_scatter", src=floats(24, 3))
add("select_copy select_scatter", index=2, src=floats(3, 24))
add("eye", n=3, m=4)
add("fill index_fill masked_fill", value=-0.0)
add("narrow_copy", start=2, length=5)
add("nonzero_static", size=9)
add("repeat roll", repeats=[1, 2, 1], shifts=[5])
add("t t_copy", self=MATRIX)
add("unfold_copy", dimension=1, size=5, step=2)
add("chunk", chunks=2)
add("unflatten", dim=2, sizes=[4, 6])
add("dropout", p=0.5, train=False)

# Shortcuts whose arguments follow no ATen schema.
SHORTCUT_ARGUMENTS = {
    "Tensor.where": [[X, MASK, X]],
    "Tensor.float": [[X]],
    "Tensor.to": [[X, torch.float64], [X, torch.float16], [X, torch.bfloat16]],
    "Tensor.__getitem__": [[X, 1], [X, (slice(None), INDEX)]],
    "functional.batch_norm": [[IMAGES[2], CHANNELS, VARIANCE, w, w] for w in (None, CHANNELS)],
    "functional.embedding": [[INDEX, floats(37, 19)]],
}

# Later results serve only gradients, and the release leaves them empty or makes them up.
RESULTS_THAT_COUNT = {
    **dict.fromkeys(["native_batch_norm", "native_group_norm", "log_sigmoid_forward"], 1),
    **dict.fromkeys(["_native_batch_norm_legit", "_native_batch_norm_legit_no_training"], 1),
    **dict.fromkeys(["_embedding_bag", "_embedding_bag_forward_only"], 1),
    "_scaled_dot_product_flash_attention_for_cpu": 1,
    "mkldnn_rnn_layer": 3,
}

# Operations, as patterns, that have no bits to pin.
WITHOUT_VALUES = {
    r"aten\._assert_.*": "it returns nothing",
    r"aten\.(new_)?empty.*": "its result is uninitialised",
    r"aten\.(set|resize|resize_as)_?\..*": "it changes only storage",
    r"aten\.(addmm|baddbmm|bmm|mm)\.dtype(_out)?": "PyTorch has it only on GPUs",
}
