/* Weights of 2, 4 or 8 bits, with a scale for each block of a row. They are widened to float32: a
 * MatMulNBits node's once at load, where they take that much memory. */
#include "onnx/operator.h"

static unsigned bits_of(ox_run *run) {
  const int64_t bits = ox_int(run, "bits", 4);
  OX_SUPPORT(run, bits == 2 || bits == 4 || bits == 8, "weights of %lld bits are not supported",
             (long long)bits);
  return (unsigned)bits;
}

/* The first `count` values of each of x's `rows` rows. A byte has its first in its lowest bits. */
static ox_tensor unpacked(ox_run *run, ox_tensor x, size_t rows, size_t count) {
  OX_SUPPORT(run, x.type == OX_UINT8, "packed values in %s are not supported", ox_name(x.type));
  const unsigned bits = bits_of(run), per_byte = 8 / bits;
  x = ox_dense(run, ox_reshape(run, x, OX_SHAPE(rows, count / per_byte + (count % per_byte != 0))));
  const ox_tensor y = ox_new(run, OX_UINT8, OX_SHAPE(rows, ox_times(run, x.shape[1], per_byte)));
  const uint8_t *from = x.data;
  uint8_t *to = y.data;
  for (size_t left = ox_count(x); left > 0; left--, from++) {
    for (unsigned shift = 0; shift < 8; shift += bits) {
      *to++ = (uint8_t)(*from >> shift & ((1 << bits) - 1));
    }
  }
  return ox_narrow(y, 1, 0, count);
}

/* float32 [rows, count] */
static ox_tensor widened(ox_run *run, ox_tensor x, ox_tensor scales, ox_tensor zeros, size_t rows,
                         size_t count, size_t block) {
  const size_t blocks = count / block + (count % block != 0);
  x = unpacked(run, x, rows, count);
  scales = ox_reshape(run, ox_cast(run, scales, OX_FLOAT32), OX_SHAPE(rows, blocks));
  if (ox_is_float(zeros.type)) {
    zeros = ox_reshape(run, ox_cast(run, zeros, OX_FLOAT32), OX_SHAPE(rows, blocks, 1));
    x = ox_cast(run, ox_reshape(run, x, OX_SHAPE(rows, blocks, block)), OX_FLOAT32);
    x = ox_binary(run, SAMEBITS_SUBTRACT, x, zeros);
    return ox_merge(run, ox_binary(run, SAMEBITS_MULTIPLY, x, ox_unsqueeze(run, scales, 2)), 1, 3);
  }
  zeros = zeros.type ? unpacked(run, zeros, rows, blocks)
                     : ox_cast(run, ox_int_tensor(run, 1 << (bits_of(run) - 1)), OX_UINT8);
  return OX_APPLY(run, (.op = SAMEBITS_DEQUANTIZE, .axis = 1, .block_size = block), x, scales,
                  zeros);
}

static size_t block_size_of(ox_run *run) {
  const size_t block = ox_size(run, ox_int(run, "block_size", 128));
  OX_REQUIRE(run, block > 0, "block_size is 0");
  return block;
}

enum { WEIGHTS = 1, SCALES, ZEROS, GROUPS, BIAS };

/* [k, n] */
static ox_tensor matrix(ox_run *run) {
  ox_require_absent(run, GROUPS, "g_idx");
  ox_require_default(run, "weight_prepacked", 0);
  const size_t k = ox_size(run, ox_needed_int(run, "K")), block = block_size_of(run);
  const ox_tensor rows = widened(run, ox_input(run, WEIGHTS), ox_input(run, SCALES),
                                 ox_optional(run, ZEROS), ox_size(run, ox_needed_int(run, "N")),
                                 ox_times(run, k / block + (k % block != 0), block), block);
  return ox_transpose(ox_narrow(rows, 1, 0, k));
}

static void pack_matrix(ox_run *run) {
  if (ox_is_constant(run, WEIGHTS) && ox_is_constant(run, SCALES) &&
      (ox_is_constant(run, ZEROS) || !ox_has(run, ZEROS))) {
    ox_replace_input(run, WEIGHTS, ox_pack_matrix(run, matrix(run)));
    ox_replace_input(run, SCALES, OX_NONE);
    ox_replace_input(run, ZEROS, OX_NONE);
  }
}

/* accuracy_level only allows a cheaper product, and this one is the most accurate. */
static void matmul_n_bits(ox_run *run) {
  const ox_tensor x = ox_float(run, 0), w = ox_input(run, WEIGHTS);
  ox_output(run, 0, ox_matmul(run, x, w.packed ? w : matrix(run), ox_optional_float(run, BIAS)));
}

static void gather_block_quantized(ox_run *run) {
  const ox_tensor table = ox_input(run, 0), scales = ox_input(run, SCALES);
  const ox_tensor ids = ox_input(run, 1), zeros = ox_optional(run, ZEROS);
  OX_SUPPORT(run,
             table.rank == 2 && ox_axis(run, ox_int(run, "gather_axis", 0), 2) == 0 &&
                 ox_axis(run, ox_int(run, "quantize_axis", 1), 2) == 1,
             "only the rows of a matrix can be gathered, with blocks along them");
  OX_REQUIRE(run,
             scales.rank == 2 && (!zeros.type || (zeros.rank == 2 && zeros.type == table.type)),
             "the scales and zero points do not suit the data");
  ox_tensor like = ox_unsqueeze(run, ids, ids.rank);
  like.shape[ids.rank] = ox_times(run, table.shape[1], 8 / bits_of(run));
  const ox_tensor rows = widened(run, ox_take(run, table, 0, ids), ox_take(run, scales, 0, ids),
                                 zeros.type ? ox_take(run, zeros, 0, ids) : zeros, ox_count(ids),
                                 like.shape[ids.rank], block_size_of(run));
  ox_output(run, 0, ox_cast(run, ox_reshape(run, rows, like.rank, like.shape), scales.type));
}

const ox_operator ox_block_weights_operators[] = {
    OX_OP("com.microsoft.MatMulNBits", matmul_n_bits, 6,
          "K N bits block_size accuracy_level weight_prepacked", .prepare = pack_matrix),
    OX_OP("com.microsoft.GatherBlockQuantized", gather_block_quantized, 4,
          "bits block_size gather_axis quantize_axis"),
    OX_END};
