"""ATen operations whose CPU kernels give the same bits anyway. Views are exact too.

A name covers the in-place and `out=` forms. PyTorch's sqrt is missing because it may be MKL's,
which is not correctly rounded, and arange because only its vector loops fuse the multiply-add.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


MOVEMENT = _names("""
    _assert_async _assert_scalar _assert_tensor_metadata _local_scalar_dense _pack_padded_sequence
    _reshape_alias _to_copy _unsafe_index _unsafe_masked_index _unsafe_view
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d alias alias_copy
    as_strided block_diag cat channel_shuffle clone complex constant_pad_nd copy detach diag_embed
    diagonal_copy diagonal_scatter embedding empty empty_like empty_permuted empty_strided
    expand_copy eye fill flip full full_like gather im2col index index_copy index_fill index_select
    lift_fresh lift_fresh_copy masked_fill masked_scatter masked_select narrow_copy new_empty
    new_empty_strided new_full new_ones new_zeros ones ones_like permute_copy pixel_shuffle
    pixel_unshuffle reflection_pad1d reflection_pad2d reflection_pad3d repeat replication_pad1d
    replication_pad2d replication_pad3d resize resize_as roll rot90 scalar_tensor select_copy
    select_scatter set slice_copy slice_scatter split_copy split_with_sizes_copy squeeze
    squeeze_copy stack t t_copy take transpose transpose_copy tril triu unbind_copy unfold_copy
    unsafe_split unsafe_split_with_sizes unsqueeze unsqueeze_copy upsample_nearest1d
    upsample_nearest2d upsample_nearest3d view_copy where zero zeros zeros_like
""")

COMPARISONS = _names("""
    _nested_tensor_from_mask_left_aligned _unique2 adaptive_max_pool2d adaptive_max_pool3d all any
    argmax argmin bucketize ceil copysign count_nonzero cummax cummin eq equal floor frexp ge gt
    hardshrink heaviside is_same_size is_set_to isin isinf isnan isneginf isposinf kthvalue le
    logical_and logical_not logical_or logical_xor lt median mode nan_to_num nanmedian ne neg
    nonzero nonzero_static searchsorted sign signbit sort threshold topk trunc unique_consecutive
    unique_dim
""")

# Random integers, scaled by a power of two. Other distributions round, or call libm.
RANDOM = _names("rand rand_like")

# Which of +0 and -0 these return depends on the vector width, so the mode makes it +0.
EXTREMES = _names("""
    amax amin aminmax clamp clamp_max clamp_min fmax fmin hardtanh max max_pool2d_with_indices
    max_pool3d_with_indices maximum min minimum
""")

# Exact in float32 and float64, unless an option asks for more: one IEEE operation for each result,
# or one chain of them in the order of the indices.
ARITHMETIC = _names("""
    abs add col2im cumprod cumsum div frac histc index_add mul reciprocal round rsub scatter_add sub
""")

# Data movement, unless asked to accumulate.
SCATTERS = _names("_index_put_impl index_put put scatter")
