"""ATen operations whose own kernels give the same bits anyway. Views are exact too.

A name covers the in-place and `out=` forms. PyTorch's sqrt is missing because it may be MKL's,
which is not correctly rounded, and arange because only its vector loops fuse the multiply-add.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# ---- On the CPU and on a GPU. tests/gpu/ compares the two for each. ----

MOVEMENT = _names("""
    _assert_async _assert_scalar _assert_tensor_metadata _local_scalar_dense _pack_padded_sequence
    _reshape_alias _to_copy _unsafe_index _unsafe_masked_index _unsafe_view alias alias_copy
    as_strided block_diag cat channel_shuffle clone complex constant_pad_nd copy detach diag_embed
    diagonal_copy diagonal_scatter embedding empty empty_like empty_permuted empty_strided
    expand_copy eye fill flip full full_like gather im2col index index_fill index_select
    lift_fresh lift_fresh_copy masked_fill masked_scatter masked_select narrow_copy new_empty
    new_empty_strided new_full new_ones new_zeros ones ones_like permute_copy pixel_shuffle
    pixel_unshuffle reflection_pad1d reflection_pad2d reflection_pad3d repeat replication_pad1d
    replication_pad2d replication_pad3d resize resize_as roll rot90 scalar_tensor select_copy
    select_scatter set slice_copy slice_scatter split_copy split_with_sizes_copy squeeze
    squeeze_copy stack t t_copy take transpose transpose_copy tril triu unbind_copy unfold_copy
    unsafe_split unsafe_split_with_sizes unsqueeze unsqueeze_copy view_copy where zero zeros
    zeros_like
""")

COMPARISONS = _names("""
    _nested_tensor_from_mask_left_aligned all any argmax argmin bucketize ceil copysign
    count_nonzero eq equal floor frexp ge gt heaviside is_same_size is_set_to isin isinf isnan
    isneginf isposinf le logical_and logical_not logical_or logical_xor lt nan_to_num ne neg nonzero
    nonzero_static searchsorted sign signbit trunc
""")

# Which of +0 and -0 these return depends on the vector width, so the mode makes it +0.
EXTREMES = _names("""
    amax amin aminmax clamp clamp_max clamp_min fmax fmin hardtanh max maximum min minimum
""")

# One IEEE operation for each result in float32 and float64, unless an option asks for more.
ARITHMETIC = _names("abs add frac mul reciprocal round rsub sub")

# With no floating-point operand or result. On the CPU, any operation is then taken as exact.
OF_INTEGERS = _names("""
    __ilshift__ __irshift__ __lshift__ __rshift__ arange bincount bitwise_and bitwise_left_shift
    bitwise_not bitwise_or bitwise_right_shift bitwise_xor cumprod cumsum div floor_divide fmod
    index_add pow prod relu remainder repeat_interleave scatter_add scatter_reduce sum tril_indices
    triu_indices
""")

# ---- On the CPU alone. _on_gpu.py gives a GPU the same results, or reports them. ----

# As ARITHMETIC. CUDA's multiplies by the reciprocal of a number.
DIVISION = _names("div")

# As ARITHMETIC, but one chain of operations in the order of the indices, which CUDA's do not keep.
CHAINS = _names("col2im cumprod cumsum histc index_add scatter_add")

# As COMPARISONS. CUDA's break ties, order NaNs or round a 16-bit threshold in another way.
CHOICES = _names("""
    _unique2 adaptive_max_pool2d adaptive_max_pool3d cummax cummin hardshrink kthvalue median mode
    nanmedian sort threshold topk unique_consecutive unique_dim
""")

# As EXTREMES. CUDA's can give another index for a window of -Inf.
POOLED_EXTREMES = _names("max_pool2d_with_indices max_pool3d_with_indices")

# As MOVEMENT, up by a power of two. Otherwise kernels differ, so samebits picks the pixel.
NEAREST = _names("""
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
    upsample_nearest1d upsample_nearest2d upsample_nearest3d
""")

# As MOVEMENT, unless asked to accumulate. In CUDA's, any write to a place may be the last.
SCATTERS = _names("_index_put_impl index_copy index_put put scatter")

# Random integers, scaled by a power of two. Other distributions round, or call libm. CUDA has
# another generator.
RANDOM = _names("rand rand_like")
