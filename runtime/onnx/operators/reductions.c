#include "onnx/operator.h"

/* With the axes merged into a last one. */
static ox_tensor rows_of(ox_run *run, ox_tensor x, unsigned axes) {
  size_t kept = x.rank;
  for (size_t i = x.rank; i-- > 0;) {
    x = axes >> i & 1 ? ox_move_axis(x, i, --kept) : x;
  }
  return ox_merge(run, x, kept, x.rank);
}

/* What an empty row gives. */
static ox_tensor neutral(ox_run *run, int op, ox_type type) {
  const ox_tensor huge = ox_real_tensor(run, ox_infinite(op == SAMEBITS_MAXIMUM));
  const bool extreme = op == SAMEBITS_MINIMUM || (op == SAMEBITS_MAXIMUM && type != OX_BOOL);
  return ox_cast(run, extreme ? huge : ox_int_tensor(run, op == SAMEBITS_MULTIPLY), type);
}

/* For an op whose order does not matter: folds each row in half until one value is left. */
static ox_tensor reduce_exactly(ox_run *run, int op, ox_tensor rows) {
  const size_t last = rows.rank - 1;
  if (rows.shape[last] == 0) {
    rows.shape[last] = 1;
    return ox_expand(run, neutral(run, op, rows.type), rows.rank, rows.shape);
  }
  rows = ox_clone(run, rows);
  for (size_t length = rows.shape[last], half; (half = length / 2) != 0; length -= half) {
    const ox_tensor front = ox_narrow(rows, last, 0, half);
    ox_copy(run, front, ox_binary(run, op, front, ox_narrow(rows, last, length - half, half)));
  }
  return ox_narrow(rows, last, 0, 1);
}

ox_tensor ox_reduce(ox_run *run, samebits_op op, ox_tensor x, unsigned axes) {
  if (x.type == OX_FLOAT32 && axes) {
    return OX_APPLY(run, (.op = op, .axes = axes, .keepdims = 1), x);
  }
  ox_tensor y = rows_of(run, x, axes);
  const size_t length = y.shape[y.rank - 1];
  const bool adds = op == SAMEBITS_SUM || op == SAMEBITS_MEAN;
  if (x.type == OX_FLOAT64 && adds && length) {
    y = ox_narrow(OX_APPLY(run, (.op = SAMEBITS_CUMULATIVE_SUM, .axis = -1), y), y.rank - 1,
                  length - 1, 1);
  } else {
    OX_SUPPORT(run, x.type != OX_FLOAT64 || op != SAMEBITS_PRODUCT,
               "type float64 is not supported");
    y = reduce_exactly(run,
                       adds                     ? SAMEBITS_ADD
                       : op == SAMEBITS_PRODUCT ? SAMEBITS_MULTIPLY
                       : op == SAMEBITS_AMAX    ? SAMEBITS_MAXIMUM
                                                : SAMEBITS_MINIMUM,
                       y);
  }
  for (size_t i = 0; i < x.rank; i++) {
    x.shape[i] = axes >> i & 1 ? 1 : x.shape[i];
  }
  y = ox_reshape(run, y, x.rank, x.shape);
  return op == SAMEBITS_MEAN ? ox_by_int(run, SAMEBITS_DIVIDE, y, (int64_t)length) : y;
}

enum { L1 = 2000, L2, LOG_SUM, LOG_SUM_EXP, SUM_SQUARE };

static ox_tensor log_sum_exp(ox_run *run, ox_tensor x, unsigned axes) {
  const ox_tensor most = ox_reduce(run, SAMEBITS_AMAX, x, axes);
  const ox_tensor finite =
      ox_by_real(run, OX_LESS, ox_unary(run, SAMEBITS_ABS, most), ox_infinite(false));
  const ox_tensor shift = ox_where(run, finite, most, ox_zeros(run, x.type, 0, NULL));
  x = ox_unary(run, SAMEBITS_EXP, ox_binary(run, SAMEBITS_SUBTRACT, x, shift));
  return ox_binary(run, SAMEBITS_ADD,
                   ox_unary(run, SAMEBITS_LOG, ox_reduce(run, SAMEBITS_SUM, x, axes)), shift);
}

static ox_tensor reduce_by_variant(ox_run *run, int variant, ox_tensor x, unsigned axes) {
  switch (variant) {
  case L1:
    return ox_reduce(run, SAMEBITS_SUM, ox_unary(run, SAMEBITS_ABS, x), axes);
  case L2:
    return ox_unary(run, SAMEBITS_SQRT, reduce_by_variant(run, SUM_SQUARE, x, axes));
  case LOG_SUM:
    return ox_unary(run, SAMEBITS_LOG, ox_reduce(run, SAMEBITS_SUM, x, axes));
  case LOG_SUM_EXP:
    return log_sum_exp(run, x, axes);
  case SUM_SQUARE:
    return ox_reduce(run, SAMEBITS_SUM, ox_binary(run, SAMEBITS_MULTIPLY, x, x), axes);
  default:
    return ox_reduce(run, (samebits_op)variant, x, axes);
  }
}

static void give_reduced(ox_run *run, ox_tensor y, unsigned axes) {
  for (size_t i = ox_int(run, "keepdims", 1) ? 0 : y.rank; i-- > 0;) {
    y = axes >> i & 1 ? ox_select(y, i, 0) : y;
  }
  ox_output(run, 0, y);
}

static void reduce(ox_run *run) {
  const ox_tensor x = ox_widened(run, 0);
  const ox_list list = ox_ints_or_input(run, "axes", 1);
  const bool all = !list.count && !ox_int(run, "noop_with_empty_axes", 0);
  const unsigned axes = all ? ox_axes_from(0, x.rank) : ox_axes_of_list(run, list, x.rank);
  give_reduced(run, reduce_by_variant(run, ox_variant(run), x, axes), axes);
}

static void global_pool(ox_run *run) {
  const ox_tensor x = ox_widened(run, 0);
  ox_require_rank(run, x, 2, OX_MAX_RANK);
  ox_output(run, 0, ox_reduce(run, (samebits_op)ox_variant(run), x, ox_axes_from(2, x.rank)));
}

static ox_tensor position_of(ox_run *run, samebits_op op, ox_tensor x, size_t axis) {
  if (x.type != OX_FLOAT32) { /* the first that is NaN, or else the first that is extreme */
    const ox_tensor extreme =
        ox_reduce(run, op == SAMEBITS_ARGMAX ? SAMEBITS_AMAX : SAMEBITS_AMIN, x, 1U << axis);
    const ox_tensor nan = ox_unary(run, OX_NOT, ox_binary(run, OX_EQUAL, x, x));
    x = ox_cast(run, ox_binary(run, OX_OR, nan, ox_binary(run, OX_EQUAL, x, extreme)), OX_FLOAT32);
    op = SAMEBITS_ARGMAX;
  }
  return OX_APPLY(run, (.op = op, .axes = 1U << axis, .keepdims = 1), x);
}

static void arg_extreme(ox_run *run) {
  const ox_tensor x = ox_widened(run, 0);
  const size_t axis = ox_axis(run, ox_int(run, "axis", 0), x.rank);
  const bool last = ox_int(run, "select_last_index", 0);
  const ox_tensor y =
      position_of(run, (samebits_op)ox_variant(run), last ? ox_reverse(x, axis) : x, axis);
  const ox_tensor end = ox_int_tensor(run, (int64_t)x.shape[axis] - 1);
  give_reduced(run, last ? ox_binary(run, SAMEBITS_SUBTRACT, end, y) : y, 1U << axis);
}

/* The standard's tests want the digits of a probability near 1, which the core's LOG_SOFTMAX loses.
 * So the sum of the exponentials leaves out one term of 1, for log1p. */
ox_tensor ox_log_softmax(ox_run *run, ox_tensor x, size_t axis) {
  const ox_tensor d =
      ox_binary(run, SAMEBITS_SUBTRACT, x, ox_reduce(run, SAMEBITS_AMAX, x, 1U << axis));
  const ox_tensor terms = ox_unary(run, SAMEBITS_EXP, d);
  const ox_tensor ones = ox_unary(run, SAMEBITS_FLOOR, terms);
  const ox_tensor small =
      ox_reduce(run, SAMEBITS_SUM, ox_binary(run, SAMEBITS_SUBTRACT, terms, ones), 1U << axis);
  const ox_tensor ties =
      ox_by_int(run, SAMEBITS_SUBTRACT, ox_reduce(run, SAMEBITS_SUM, ones, 1U << axis), 1);
  return ox_binary(run, SAMEBITS_SUBTRACT, d,
                   ox_unary(run, SAMEBITS_LOG1P, ox_binary(run, SAMEBITS_ADD, small, ties)));
}

/* Softmax and LogSoftmax, and with ARGMAX Hardmax. Before opset 13 a row is all the later axes. */
static void along_rows(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const size_t axis = ox_axis(run, ox_int(run, "axis", ox_opset(run) < 13 ? 1 : -1), x.rank);
  const samebits_op op = (samebits_op)ox_variant(run);
  const ox_tensor rows = ox_opset(run) < 13 ? ox_merge(run, x, axis, x.rank) : x;
  ox_tensor y;
  if (op == SAMEBITS_ARGMAX) {
    const ox_tensor places = ox_along(run, ox_iota(run, rows.shape[axis]), axis, rows.rank);
    y = ox_cast(run, ox_binary(run, OX_EQUAL, position_of(run, op, rows, axis), places),
                OX_FLOAT32);
  } else if (op == SAMEBITS_LOG_SOFTMAX) {
    y = ox_log_softmax(run, rows, axis);
  } else {
    y = OX_APPLY(run, (.op = op, .axes = 1U << axis), rows);
  }
  ox_output(run, 0, ox_reshape(run, y, x.rank, x.shape));
}

static ox_tensor accumulate(ox_run *run, int op, ox_tensor x, size_t axis) {
  if (op == SAMEBITS_ADD && ox_is_float(x.type)) {
    return OX_APPLY(run, (.op = SAMEBITS_CUMULATIVE_SUM, .axis = (int64_t)axis), x);
  }
  if (op == SAMEBITS_ADD) {
    const ox_tensor y = ox_clone(run, ox_cast(run, ox_move_axis(x, axis, x.rank - 1), OX_INT64));
    uint64_t *sums = y.data;
    for (size_t i = 0, count = ox_count(y); i < count; i++) {
      sums[i] += i % x.shape[axis] ? sums[i - 1] : 0;
    }
    return ox_cast(run, ox_move_axis(y, x.rank - 1, axis), x.type);
  }
  x = ox_clone(run, x);
  for (size_t i = 1; i < x.shape[axis] && ox_count(x); i++) {
    const ox_block *mark = ox_mark(run);
    const ox_tensor next = ox_select(x, axis, i);
    ox_copy(run, next, ox_binary(run, op, ox_select(x, axis, i - 1), next));
    ox_release(run, mark);
  }
  return x;
}

static void cumulative(ox_run *run) {
  ox_tensor x = ox_widened(run, 0);
  const size_t axis = ox_axis(run, ox_input_int(run, 1, INT64_MAX), x.rank);
  const bool reverse = ox_int(run, "reverse", 0);
  x = reverse ? ox_reverse(x, axis) : x;
  if (ox_int(run, "exclusive", 0) && x.shape[axis]) {
    size_t pads[2][OX_MAX_RANK] = {{0}};
    pads[0][axis] = 1;
    x = ox_pad(run, ox_narrow(x, axis, 0, x.shape[axis] - 1), pads[0], pads[1],
               neutral(run, ox_variant(run), x.type));
  }
  x = accumulate(run, ox_variant(run), x, axis);
  ox_output(run, 0, reverse ? ox_reverse(x, axis) : x);
}

#define REDUCE(name, op) OX_OP(name, reduce, 2, "axes keepdims noop_with_empty_axes", op)

const ox_operator ox_reductions_operators[] = {
    OX_OP("ArgMax", arg_extreme, 1, "axis keepdims select_last_index", SAMEBITS_ARGMAX),
    OX_OP("ArgMin", arg_extreme, 1, "axis keepdims select_last_index", SAMEBITS_ARGMIN),
    OX_OP("CumProd", cumulative, 2, "exclusive reverse", SAMEBITS_MULTIPLY),
    OX_OP("CumSum", cumulative, 2, "exclusive reverse", SAMEBITS_ADD),
    OX_OP("GlobalAveragePool", global_pool, 1, "", SAMEBITS_MEAN),
    OX_OP("GlobalMaxPool", global_pool, 1, "", SAMEBITS_AMAX),
    OX_OP("Hardmax", along_rows, 1, "axis", SAMEBITS_ARGMAX),
    OX_OP("LogSoftmax", along_rows, 1, "axis", SAMEBITS_LOG_SOFTMAX),
    REDUCE("ReduceL1", L1),
    REDUCE("ReduceL2", L2),
    REDUCE("ReduceLogSum", LOG_SUM),
    REDUCE("ReduceLogSumExp", LOG_SUM_EXP),
    REDUCE("ReduceMax", SAMEBITS_AMAX),
    REDUCE("ReduceMean", SAMEBITS_MEAN),
    REDUCE("ReduceMin", SAMEBITS_AMIN),
    REDUCE("ReduceProd", SAMEBITS_PRODUCT),
    REDUCE("ReduceSum", SAMEBITS_SUM),
    REDUCE("ReduceSumSquare", SUM_SQUARE),
    OX_OP("Softmax", along_rows, 1, "axis", SAMEBITS_SOFTMAX, .follows = true, .row_by_row = true),
    OX_END};
