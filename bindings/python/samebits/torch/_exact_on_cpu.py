"""More exact ATen operations than _exact.py's, which no test has compared on a GPU.

The tests compare each list of both files across ATEN_CPU_CAPABILITY.
"""

from samebits.torch._exact import OF_INTEGERS as _OF_INTEGERS_ANYWHERE
from samebits.torch._exact import _names

# Of any dtype that is not quantised. They compute nothing.
COPIES = _names("""
    _chunk_cat _is_all_true _is_any_true _pin_memory _reshape_copy as_strided_copy
    as_strided_scatter detach_copy is_pinned native_channel_shuffle record_stream
""")

# With no floating-point operand or result. Integers wrap around, so any order gives one answer.
OF_INTEGERS = _OF_INTEGERS_ANYWHERE | _names("""
    _conj_physical _convolution _index_put_impl _trilinear _unique _unsafe_index_put
    _unsafe_masked_index_put_accumulate add addbmm addcmul addmm addmv addr allclose avg_pool2d
    avg_pool3d baddbmm bmm conj_physical convolution dot gcd index_put index_reduce lcm linalg_cross
    linear max_pool1d max_pool2d max_pool3d mm mv nansum put range relu6 rsub scatter sgn sub trace
    unfold_backward unique_dim_consecutive vdot

    _coalesce _nnz _sparse_coo_tensor_with_dims_and_tensors _to_dense _to_sparse _to_sparse_csr
""")

# Random integers, from the generator's own words.
RANDOM_INTEGERS = _names("randint randint_like random randperm")

# With no floating-point operand. These copy or describe integers and scales, and never requantise.
OF_QUANTISED = _names("""
    _empty_affine_quantized _make_per_tensor_quantized_tensor
    _to_copy _unsafe_view clone copy empty_like equal flip gather index index_select int_repr
    q_per_channel_axis q_per_channel_scales q_per_channel_zero_points q_scale q_zero_point qscheme
    set
""")
