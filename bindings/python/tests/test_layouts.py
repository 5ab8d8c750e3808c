"""Layout never changes the bits, for inputs or for `out`."""

import array
from functools import partial

import numpy as np
import pytest
import samebits
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_same_bits, peak_bytes


def filled(view, values):
    view[...] = values
    return view


def inside(values, scale, select):
    return filled(np.full([scale * n for n in values.shape], np.nan, np.float32)[select], values)


def misaligned(values):
    return filled(np.ndarray(values.shape, np.float32, bytearray(values.nbytes + 1), 1), values)


def read_only(values):
    return np.frombuffer(values.tobytes(), np.float32).reshape(values.shape)


class Subclass(np.ndarray):
    pass


WRITABLE = {
    "plain": np.copy,
    "fortran": np.asfortranarray,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "first axis reversed": lambda a: a[::-1].copy()[::-1],
    "gaps between rows": lambda a: inside(a, 2, tuple(map(slice, a.shape))),
    "every other": lambda a: inside(a, 2, (slice(None, None, 2),) * a.ndim),
    "first axis inside": lambda a: np.moveaxis(
        np.moveaxis(a, 0, a.ndim // 2).copy(), a.ndim // 2, 0
    ),
    "byte-swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "misaligned": misaligned,
    "record field": lambda a: filled(np.zeros(a.shape, "f4,u1")["f0"], a),
    "subclass": lambda a: a.copy().view(Subclass),
}
READABLE = WRITABLE | {"read-only": read_only, "memoryview": memoryview}
CALLS = {
    "linear": (samebits.linear, [(2, 3, 5, 19), (7, 19), (7,)]),
    "linear of a vector": (samebits.linear, [(19,), (7, 19)]),
    "matmul": (samebits.matmul, [(2, 3, 5, 19), (3, 19, 7)]),
    "matmul by a vector": (samebits.matmul, [(3, 5, 19), (19,)]),
    "matmul of a vector": (samebits.matmul, [(19,), (3, 19, 7)]),
    "outer product": (samebits.matmul, [(3, 5, 1), (3, 1, 7)]),
    "deep matmul": (samebits.matmul, [(2, 2, 2, 2, 2, 3, 9), (2, 1, 2, 9, 4)]),
    "conv2d": (samebits.conv2d, [(2, 3, 6, 7), (5, 3, 2, 3), (5,)]),
    "residual": (
        lambda x, w, residual, out=None: samebits.linear(x, w, residual=residual, out=out),
        [(2, 5, 19), (7, 19), (2, 5, 7)],
    ),
    "gelu": (samebits.gelu, [(2, 3, 19)]),
    "add": (samebits.add, [(3, 1), (2, 3, 19)]),
    "divide": (samebits.divide, [(2, 1, 19), (2, 3, 19)]),
    "sum": (samebits.sum, [(2, 3, 19)]),
    "mean of planes": (partial(samebits.mean, axis=(0, 2)), [(2, 3, 19, 4)]),
    "softmax": (samebits.softmax, [(2, 3, 19)]),
    "softmax of columns": (partial(samebits.softmax, axis=1), [(2, 19, 3)]),
    "layer_norm": (samebits.layer_norm, [(2, 3, 19), (19,), (19,)]),
    "batch_norm": (partial(samebits.batch_norm, eps=9), [(2, 3, 19), *[(3,)] * 4]),
    "max_pool2d": (partial(samebits.max_pool2d, kernel_size=2), [(2, 3, 6, 7)]),
    "attention": (
        lambda q, k, v, bias, out=None: samebits.attention(q, k, v, bias=bias, out=out),
        [(2, 4, 5, 9), (2, 2, 11, 9), (2, 2, 11, 3), (4, 5, 11)],
    ),
}


@pytest.fixture(params=CALLS)
def call(request, random):
    function, shapes = CALLS[request.param]
    return function, [random(*shape) for shape in shapes]


def each_replaced(operands, change):
    for i, operand in enumerate(operands):
        yield [*operands[:i], change(operand), *operands[i + 1 :]]
    yield [change(operand) for operand in operands]


@pytest.mark.parametrize("layout", READABLE)
def test_any_input_layout_gives_the_bits_of_the_plain_array(call, layout):
    function, operands = call
    for changed in each_replaced(operands, READABLE[layout]):
        assert_same_bits(function(*changed), function(*operands))


@pytest.mark.parametrize("axis", range(4))
def test_zero_strides_give_the_bits_of_the_plain_array(call, axis):
    function, operands = call
    for changed in each_replaced(
        operands, lambda a: np.broadcast_to(a.take([0], axis % a.ndim), a.shape)
    ):
        assert_same_bits(function(*changed), function(*(a.copy() for a in changed)))


def test_overlapping_rows_give_the_bits_of_the_plain_array(random):
    windows = sliding_window_view(random(40), 17)
    assert_same_bits(samebits.linear(windows, windows), samebits.linear(*[windows.copy()] * 2))


def test_other_float32_buffers_are_inputs(random):
    x, w = random(9), random(4, 9)
    assert_same_bits(samebits.linear(array.array("f", x), w), samebits.linear(x, w))


@pytest.mark.parametrize("layout", READABLE)
def test_the_hash_is_of_the_values_in_c_order(random, layout):
    values = random(3, 4, 5)
    assert samebits.array_hash(READABLE[layout](values)) == samebits.array_hash(values)


@pytest.mark.parametrize("layout", WRITABLE)
def test_out_of_any_layout_is_filled_and_returned(call, layout):
    function, operands = call
    expected = function(*operands)
    out = WRITABLE[layout](np.zeros_like(expected))
    assert function(*operands, out=out) is out
    assert_same_bits(out, expected)


def test_gaps_in_out_are_untouched(random):
    whole = np.full((3, 6, 9), 7, np.float32)
    samebits.linear(random(3, 5, 11), random(4, 11), out=whole[:, :5, 2:6])
    whole[:, :5, 2:6] = 7
    assert np.all(whole == 7)


def test_out_may_overlap_any_input(call):
    function, operands = call
    expected = function(*operands)
    for i, operand in enumerate(operands):
        memory = np.zeros(operand.size + expected.size - 1, np.float32)
        shared = filled(memory[: operand.size].reshape(operand.shape), operand)
        out = memory[-expected.size :].reshape(expected.shape)
        function(*operands[:i], shared, *operands[i + 1 :], out=out)
        assert_same_bits(out, expected)


def test_layouts_that_the_library_can_address_are_not_copied(random):
    heads = random(2, 64, 3, 80).transpose(0, 2, 1, 3)[..., :64]
    matrix, out = random(64, 64), random(2, 3, 64, 100)[..., :64]
    for a, b in [
        (heads, heads.swapaxes(-1, -2)),
        (heads, matrix.T),
        (read_only(heads), np.broadcast_to(matrix, heads.shape)),
        (np.broadcast_to(matrix, heads.shape), heads),
    ]:
        assert peak_bytes(samebits.matmul, a, b, out=out) < matrix.nbytes
    image, filters = random(1, 64, 8, 8), random(64, 64, 1, 1)
    assert peak_bytes(samebits.conv2d, image, filters, out=image.copy()) < image.nbytes
    assert peak_bytes(samebits.matmul, heads[..., ::-1], matrix, out=out) >= heads.nbytes


@pytest.mark.parametrize(
    "function",
    [
        samebits.silu,
        samebits.softmax,
        samebits.rms_norm,
        lambda x, out: samebits.multiply(2, x, out=out),
        lambda x, out: samebits.subtract(x, x, out=out),
        lambda x, out: samebits.add(np.ones((64, 1), np.float32), x, out=out),
    ],
)
def test_contiguous_rows_are_overwritten_with_no_copy(random, function):
    x = random(2, 64, 3, 80).transpose(0, 2, 1, 3)[..., :64]
    expected = function(x.copy(), out=None)
    assert peak_bytes(function, x, out=x) < x[0, 0].nbytes
    assert_same_bits(x, expected)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("leading", [(), (1,), (2, 2), (3, 7)])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_misaligned_weights_are_copied_a_block_at_a_time(random, dtype, leading, threads):
    samebits.set_num_threads(threads)
    x, w = random(*leading, 1027), random(6001, 1027).astype(dtype)
    bias, residual = random(6001), random(*leading, 6001)
    expected = samebits.linear(x, w, bias, residual=residual)
    for order in "CF":
        shifted = np.frombuffer(b"." + w.tobytes(order), dtype, offset=1).reshape(
            w.shape, order=order
        )
        assert_same_bits(samebits.linear(x, shifted, bias, residual=residual), expected)
        assert peak_bytes(samebits.linear, x, shifted) < w.nbytes / 4


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("channels", [1, 37, 4099])
def test_batch_norm_of_single_pixels_has_the_bits_of_an_image(random, isa, channels, threads):
    samebits.set_num_threads(threads)
    x, vectors = random(301, channels), np.abs(random(4, channels))
    assert_same_bits(
        samebits.batch_norm(x, *vectors), samebits.batch_norm(x.T[None], *vectors)[0].T
    )
