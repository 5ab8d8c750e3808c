/* samebits: FP32 inference kernels that give the same bits everywhere.
 *
 * An output depends on the values it is made from, and on nothing else: not on CPU, thread count,
 * batch, slice, strides, packing or the caller's floating-point state. A NaN is stored as
 * 0x7fc00000 and a zero as +0, unless docs/operations.md says otherwise. See docs/order.md.
 *
 * Start every struct from zero, as designated initialisers do; later releases give meaning to
 * `reserved`. Where a struct starts with `size`, set that to its sizeof. A zeroed option means its
 * default, but sizes have none: 0 is empty. Strides count elements. In a descriptor 0 means dense:
 * to broadcast, give a size of 1. For overlaps, an operand runs from its first element to its last,
 * gaps included. Any function may be called from several threads at once. */
#ifndef SAMEBITS_H
#define SAMEBITS_H

#include <stddef.h>
#include <stdint.h>

#define SAMEBITS_VERSION "0.1.0"
#define SAMEBITS_VERSION_NUMBER 100 /* major * 10000 + minor * 100 + patch */

/* Only the shared library's own build defines this. */
#ifndef SAMEBITS_API
#define SAMEBITS_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors. A call that fails has written nothing. ---- */

typedef enum samebits_status {
  SAMEBITS_OK = 0,
  SAMEBITS_INVALID_ARGUMENT = 1,
  SAMEBITS_UNSUPPORTED = 2, /* well formed, but beyond this CPU or this release */
  SAMEBITS_OUT_OF_MEMORY = 3,
  SAMEBITS_SELF_TEST_FAILED = 4,
  /* Only samebits_cuda.h's calls return these. */
  SAMEBITS_NO_DEVICE = 5,    /* no driver, no device, or one that is too old */
  SAMEBITS_DEVICE_FAILED = 6 /* the driver refused a step, and `out` may be partly written */
} samebits_status;

/* Explains the status that this thread has just received, naming the argument at fault.
 * The text lasts until the thread's next failing call. */
SAMEBITS_API const char *samebits_status_message(samebits_status status);

/* ---- Contexts. NULL is the shared default context, which SAMEBITS_NUM_THREADS and
 * SAMEBITS_ISA steer. They are read once, at its first use. ---- */

typedef struct samebits_context samebits_context;

/* Must call task(job, i) once for each i < count, on any threads in any order, and return when
 * all have finished. Tasks never wait for one another. */
typedef void samebits_parallel_for(void *host, size_t count, void (*task)(void *job, size_t index),
                                   void *job);

#define SAMEBITS_MAX_THREADS 1024

typedef struct samebits_context_options {
  size_t threads;  /* the caller included; default: what affinity and the cgroup quota allow */
  const char *isa; /* a name from samebits_isa_name(), in any letter case; default: the fastest */
  samebits_parallel_for *parallel_for; /* if set, samebits starts no threads of its own */
  void *host;                          /* passed to parallel_for */
  size_t reserved[8];
} samebits_context_options;

/* `options` may be NULL. */
SAMEBITS_API samebits_status samebits_context_create(const samebits_context_options *options,
                                                     samebits_context **context);
/* No call may be running on the context. NULL is ignored. */
SAMEBITS_API void samebits_context_free(samebits_context *context);
SAMEBITS_API size_t samebits_context_threads(const samebits_context *context);
SAMEBITS_API const char *samebits_context_isa(const samebits_context *context);
/* The context's own samebits_parallel_for, so that a program's loops can share its threads. Tasks
 * run in the default floating-point state, and may call samebits. */
SAMEBITS_API samebits_status samebits_context_run(samebits_context *context, size_t count,
                                                  void (*task)(void *job, size_t index), void *job);

/* ---- Types and tensors. A 16-bit value is its bits in a uint16_t, and widens exactly. ---- */

typedef enum samebits_dtype {
  SAMEBITS_FLOAT32 = 0,
  SAMEBITS_BFLOAT16 = 1,
  SAMEBITS_FLOAT16 = 2, /* IEEE 754 binary16 */
  SAMEBITS_INT64 = 3,
  SAMEBITS_FLOAT64 = 4,
  SAMEBITS_INT32 = 5,
  SAMEBITS_INT8 = 6,
  SAMEBITS_UINT8 = 7
} samebits_dtype;

#define SAMEBITS_MAX_RANK 8

/* A view of memory, as in DLPack. Unlike the strides in descriptors, these have no default: they
 * count elements and may be negative, and 0 repeats an element. An input is never written. */
typedef struct samebits_tensor {
  void *data;   /* the element whose indices are all 0 */
  size_t dtype; /* a samebits_dtype */
  size_t rank;
  size_t shape[SAMEBITS_MAX_RANK];
  ptrdiff_t strides[SAMEBITS_MAX_RANK];
} samebits_tensor;

typedef struct samebits_convert_desc {
  size_t size; /* sizeof(samebits_convert_desc), which later releases may raise */
  const samebits_tensor *x, *out; /* floating-point, of one shape; they do not overlap */
} samebits_convert_desc;

/* Copies x to out, rounding to nearest with ties to even. Overflow gives Inf, and here a zero
 * keeps its sign. Every NaN is stored as the type's positive quiet NaN with no payload. */
SAMEBITS_API samebits_status samebits_convert(samebits_context *context,
                                              const samebits_convert_desc *desc);

/* ---- Packed weights: an immutable copy in the layout that one ISA's kernels read fastest.
 * Any thread and any context on that ISA may use them. They are not a file format. ---- */

typedef struct samebits_weights samebits_weights;

/* Writes the weights back to `w`, which holds `count` floats: dense [n, k] after
 * samebits_matmul_pack(), the convolution's own layout after samebits_conv_pack(). 16-bit weights,
 * which stay 16-bit while packed, are widened. */
SAMEBITS_API samebits_status samebits_weights_unpack(const samebits_weights *weights, float *w,
                                                     size_t count);
/* NULL is ignored. */
SAMEBITS_API void samebits_weights_free(samebits_weights *weights);

/* ---- Operations that calls take as an argument. docs/operations.md gives each recipe. ---- */

/* Generated by `make regen` from templates/interfaces/enum.h.j2. Do not edit. */
/* clang-format off */
typedef enum samebits_op {
  /* Elementwise */
  SAMEBITS_IDENTITY = 0,             /* x, with zeros and NaNs made canonical */
  SAMEBITS_RELU = 1,                 /* max(x, 0), which keeps a NaN */
  SAMEBITS_RELU6 = 2,                /* min(max(x, 0), 6), which keeps a NaN */
  SAMEBITS_SQRT = 3,                 /* The square root */
  SAMEBITS_EXP = 4,                  /* e to the power of x */
  SAMEBITS_LOG = 5,                  /* The natural logarithm */
  SAMEBITS_TANH = 6,                 /* The hyperbolic tangent */
  SAMEBITS_ERF = 7,                  /* The error function */
  SAMEBITS_SIGMOID = 8,              /* 1 / (1 + exp(-x)) */
  SAMEBITS_SILU = 9,                 /* x / (1 + exp(-x)) */
  SAMEBITS_GELU = 10,                /* x times the normal distribution function of x */
  SAMEBITS_GELU_TANH = 11,           /* x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x³))) / 2 */
  SAMEBITS_SIN = 12,                 /* The sine of x radians */
  SAMEBITS_COS = 13,                 /* The cosine of x radians */
  SAMEBITS_ADD = 48,                 /* x + y */
  SAMEBITS_SUBTRACT = 49,            /* x - y */
  SAMEBITS_MULTIPLY = 50,            /* x * y */
  SAMEBITS_DIVIDE = 51,              /* x / y */
  SAMEBITS_ERFC = 100,               /* 1 - erf(x), without its cancellation */
  SAMEBITS_NEGATE = 101,             /* -x */
  SAMEBITS_ABS = 102,                /* The magnitude */
  SAMEBITS_SIGN = 103,               /* -1, 0 or 1, or NaN for a NaN */
  SAMEBITS_FLOOR = 104,              /* The greatest whole number up to x */
  SAMEBITS_CEIL = 105,               /* The least whole number from x on */
  SAMEBITS_TRUNC = 106,              /* x without its fraction */
  SAMEBITS_ROUND = 107,              /* The nearest whole number, with ties to even */
  SAMEBITS_RECIPROCAL = 108,         /* 1 / x */
  SAMEBITS_RSQRT = 109,              /* 1 / sqrt(x) */
  SAMEBITS_LOG1P = 110,              /* log(1 + x), without its cancellation */
  SAMEBITS_EXPM1 = 111,              /* exp(x) - 1, without its cancellation */
  SAMEBITS_EXP2 = 112,               /* 2 to the power of x */
  SAMEBITS_LOG2 = 113,               /* The logarithm to base 2 */
  SAMEBITS_LOG10 = 114,              /* The logarithm to base 10 */
  SAMEBITS_HARDSIGMOID = 115,        /* relu6(x + 3) / 6 */
  SAMEBITS_HARDSWISH = 116,          /* x relu6(x + 3) / 6 */
  SAMEBITS_MISH = 117,               /* x tanh(softplus(x)) */
  SAMEBITS_TAN = 118,                /* The tangent of x radians */
  SAMEBITS_ASIN = 119,               /* The inverse sine */
  SAMEBITS_ACOS = 120,               /* The inverse cosine */
  SAMEBITS_ATAN = 121,               /* The inverse tangent */
  SAMEBITS_SINH = 122,               /* The hyperbolic sine */
  SAMEBITS_COSH = 123,               /* The hyperbolic cosine */
  SAMEBITS_ASINH = 124,              /* The inverse hyperbolic sine */
  SAMEBITS_ACOSH = 125,              /* The inverse hyperbolic cosine */
  SAMEBITS_ATANH = 126,              /* The inverse hyperbolic tangent */
  SAMEBITS_MINIMUM = 127,            /* The lesser, or NaN if either is */
  SAMEBITS_MAXIMUM = 128,            /* The greater, or NaN if either is */
  SAMEBITS_PRELU = 129,              /* x if it is positive, or else x y */
  SAMEBITS_ATAN2 = 130,              /* The angle of the point that is x up and y across */
  SAMEBITS_POWER = 131,              /* x to the power of y */
  SAMEBITS_SCALAR_POWER = 132,       /* x to the power of y, by quicker steps where y allows */
  SAMEBITS_FMOD = 133,               /* The remainder that has the sign of x */
  SAMEBITS_REMAINDER = 134,          /* The remainder that has the sign of y */
  SAMEBITS_FLOOR_DIVIDE = 135,       /* x / y, rounded down */
  SAMEBITS_CLIP = 136,               /* min(max(x, alpha), beta) */
  SAMEBITS_LEAKY_RELU = 137,         /* x if it is positive, or else alpha x */
  SAMEBITS_ELU = 138,                /* beta x if x is positive, or else beta alpha expm1(gamma x) */
  SAMEBITS_CELU = 139,               /* x if it is positive, or else alpha expm1(x / alpha) */
  SAMEBITS_SOFTPLUS = 140,           /* log1p(exp(alpha x)) / alpha, or x if alpha x > beta */
  SAMEBITS_CHAIN = 141,              /* Several elementwise ops in one pass */
  /* Along rows */
  SAMEBITS_SUM = 64,                 /* The sum */
  SAMEBITS_MEAN = 65,                /* The mean */
  SAMEBITS_SOFTMAX = 66,             /* exp(x) / sum(exp(x)), without overflow */
  SAMEBITS_LOG_SOFTMAX = 67,         /* x - log(sum(exp(x))), without overflow */
  SAMEBITS_LAYER_NORM = 68,          /* (x - mean) / sqrt(variance + epsilon) * weight + bias */
  SAMEBITS_RMS_NORM = 69,            /* x / sqrt(mean(x²) + epsilon) * weight + bias */
  SAMEBITS_L2_NORMALIZE = 70,        /* x / max(sqrt(sum(x²)), epsilon) */
  SAMEBITS_AMAX = 170,               /* The largest value */
  SAMEBITS_AMIN = 171,               /* The smallest value */
  SAMEBITS_ARGMAX = 172,             /* The position of the largest value */
  SAMEBITS_ARGMIN = 173,             /* The position of the smallest value */
  SAMEBITS_PRODUCT = 174,            /* The product */
  SAMEBITS_VARIANCE = 175,           /* sum((x - mean)²) / (n - correction), and the mean */
  SAMEBITS_STANDARD_DEVIATION = 176, /* The square root of the variance, and the mean */
  SAMEBITS_CUMULATIVE_SUM = 177,     /* The sum up to and including each element */
  SAMEBITS_GROUP_NORM = 178,         /* LayerNorm of each group of an image's channels */
  SAMEBITS_INSTANCE_NORM = 179,      /* LayerNorm of each channel of each image */
  SAMEBITS_TOP_K = 180,              /* The k largest values, largest first, and their positions */
  SAMEBITS_SORT = 181,               /* The values in ascending order, and their positions */
  /* Pooling */
  SAMEBITS_MAX_POOL = 96,            /* Each window's largest value */
  SAMEBITS_AVERAGE_POOL = 97,        /* Each window's average, with padding counted as zeros */
  SAMEBITS_AVERAGE_POOL_INSIDE = 98, /* Each window's average, with padding not counted */
  /* Resizing */
  SAMEBITS_RESIZE = 190,             /* Resamples some axes to new sizes */
  /* Grid sampling */
  SAMEBITS_GRID_SAMPLE = 191,        /* An image's values at the points of a grid */
  /* Recurrent cells */
  SAMEBITS_LSTM_CELL = 192,          /* An LSTM's next state, from its two products */
  SAMEBITS_GRU_CELL = 193,           /* A GRU's next state, from its two products */
  SAMEBITS_GRU_RESET = 194,          /* A GRU's state times its reset gate */
  /* Fourier transforms */
  SAMEBITS_FFT = 195,                /* The Fourier transform of a complex signal */
  SAMEBITS_IFFT = 196,               /* Its inverse */
  SAMEBITS_RFFT = 197,               /* The first n / 2 + 1 frequencies of a real signal */
  SAMEBITS_IRFFT = 198,              /* The real signal that has those frequencies */
  SAMEBITS_STFT = 199,               /* The short-time Fourier transform of a real signal */
  /* 8-bit integers */
  SAMEBITS_QUANTIZE = 205,           /* round(x / scale) + zero_point, clamped to 8 bits */
  SAMEBITS_DEQUANTIZE = 206,         /* (x - zero_point) * scale */
  SAMEBITS_DYNAMIC_QUANTIZE = 207,   /* x quantised so that its range, with 0, spans 0 to 255 */
  SAMEBITS_INTEGER_MATMUL = 208,     /* (a - a_zero_point)·(b - b_zero_point) in 32 bits */
  SAMEBITS_INTEGER_PACK = 209,       /* b as SAMEBITS_INTEGER_MATMUL reads it fastest */
  /* Random numbers */
  SAMEBITS_RANDOM_UNIFORM = 215,     /* Uniform random numbers in [0, 1) */
  SAMEBITS_RANDOM_NORMAL = 216,      /* Normal random numbers of mean 0 and variance 1 */
} samebits_op;
/* clang-format on */
/* End of the generated part. */

/* ---- Any op but pooling, on tensors of any strides. docs/operations.md lists each op's inputs,
 * outputs and options. A complex tensor has a last axis of size 2.
 *
 * A number that is left at 0 is taken as 0: give every one of alpha, beta and gamma that the op's
 * formula names. Refused are an ELU with beta and gamma both 0, a SOFTPLUS with alpha and beta both
 * 0, and a CELU with alpha 0. An `axis` of 0 is the first axis; an `axes` of 0 means the last. */

#define SAMEBITS_MAX_INPUTS 9
#define SAMEBITS_MAX_OUTPUTS 4

/* Generated by `make regen` from templates/interfaces/apply.h.j2. Do not edit. */
/* clang-format off */
/* The values of the options that are choices. Each starts with its option's name. */
enum { SAMEBITS_INTERPOLATION_LINEAR = 0, SAMEBITS_INTERPOLATION_NEAREST = 1,
       SAMEBITS_INTERPOLATION_CUBIC = 2 };
enum { SAMEBITS_COORDINATES_HALF_PIXEL = 0, SAMEBITS_COORDINATES_ALIGN_CORNERS = 1,
       SAMEBITS_COORDINATES_ASYMMETRIC = 2, SAMEBITS_COORDINATES_PYTORCH_HALF_PIXEL = 3,
       SAMEBITS_COORDINATES_HALF_PIXEL_SYMMETRIC = 4,
       SAMEBITS_COORDINATES_TF_HALF_PIXEL_FOR_NN = 5,
       SAMEBITS_COORDINATES_TF_CROP_AND_RESIZE = 6,
       SAMEBITS_COORDINATES_PYTORCH_ANTIALIAS_CORNERS = 7 };
enum { SAMEBITS_ROUNDING_ROUND_PREFER_FLOOR = 0, SAMEBITS_ROUNDING_ROUND_PREFER_CEIL = 1,
       SAMEBITS_ROUNDING_FLOOR = 2, SAMEBITS_ROUNDING_CEIL = 3, SAMEBITS_ROUNDING_PYTORCH = 4 };
enum { SAMEBITS_ASPECT_STRETCH = 0, SAMEBITS_ASPECT_NOT_LARGER = 1,
       SAMEBITS_ASPECT_NOT_SMALLER = 2 };
enum { SAMEBITS_OUTSIDE_ZEROS = 0, SAMEBITS_OUTSIDE_BORDER = 1, SAMEBITS_OUTSIDE_REFLECTION = 2 };
enum { SAMEBITS_GATES_PYTORCH = 0, SAMEBITS_GATES_ONNX = 1 };
enum { SAMEBITS_NORM_BACKWARD = 0, SAMEBITS_NORM_ORTHO = 1, SAMEBITS_NORM_FORWARD = 2 };

typedef struct samebits_apply_desc {
  size_t size; /* sizeof(samebits_apply_desc), which later releases may raise */
  size_t op;
  /* In the order that docs/operations.md gives. One that is optional may be NULL. */
  const samebits_tensor *inputs[SAMEBITS_MAX_INPUTS], *outputs[SAMEBITS_MAX_OUTPUTS];

  /* The rest are options. One that the op does not read must be 0. A flag is set if it is not 0,
   * and a count says how much of the next array is given. */

  /* Several families */
  size_t axes;            /* bit i is set for axis i; default: the last, or a resize's last few */
  size_t keepdims;        /* flag: reduced axes stay, with size 1 */
  int64_t axis;           /* a negative one counts from the end */
  size_t k;               /* how many values to keep */
  size_t rank;            /* how many of `shape` are given */
  size_t shape[SAMEBITS_MAX_RANK]; /* of an output that no input gives one */
  float epsilon;          /* guards a norm's divisor; no default */
  float alpha;            /* a parameter of the function; no default */
  float beta;             /* its second parameter */

  /* Elementwise */
  float gamma;            /* the function's third parameter */

  /* Along rows */
  double correction;      /* a variance divides by the count less this */
  size_t groups;          /* of channels; no default */
  size_t descending;      /* flag: sorts the largest first */
  size_t smallest;        /* flag: keeps the smallest values instead */

  /* Resizing */
  size_t size_count;      /* how many of `sizes` are given */
  size_t sizes[SAMEBITS_MAX_RANK]; /* of the resized axes */
  size_t scale_count;     /* how many of `scales` are given */
  double scales[SAMEBITS_MAX_RANK]; /* of the resized axes */
  size_t interpolation;   /* between pixels */
  size_t coordinates;     /* where in the input each output lies */
  size_t rounding;        /* to the nearest pixel */
  size_t aspect;          /* how sizes are meant */
  size_t antialias;       /* flag: widens the filter when shrinking */
  size_t exclude_outside; /* flag: drops pixels beyond the edge, instead of repeating it */
  float cubic_a;          /* no default; usually -0.75 or -0.5 */
  size_t crop_count;      /* how many of `crop` are given */
  double crop[16];        /* each start, then each end */
  float fill;             /* for outputs beyond the input */

  /* Grid sampling */
  size_t outside;         /* what surrounds the image */
  size_t align_corners;   /* flag: -1 and 1 are pixels' centres, not their edges */

  /* Recurrent cells */
  size_t gates;           /* the order of the gates in a product */
  size_t reset_applied;   /* flag: the candidate's product is of GRU_RESET's result */

  /* Fourier transforms */
  size_t length;          /* of the transform; default: by the input */
  size_t hop;             /* from one frame's start to the next */
  size_t norm;            /* which direction is scaled, as in NumPy */

  /* 8-bit integers */
  size_t block_size;      /* how many neighbours along `axis` share a scale */
  size_t per_row;         /* flag: each row has its own scale and zero point */
  size_t packed;          /* flag: b comes from SAMEBITS_INTEGER_PACK */

  /* Random numbers */
  uint64_t seed;          /* any value */
  uint64_t stream;        /* each has its own numbers */
  uint64_t offset;        /* the index of the first number in its stream */
} samebits_apply_desc;
/* clang-format on */
/* End of the generated part. */

/* Each output has the dtype and shape that samebits_apply_outputs() gives. It overlaps nothing,
 * except that the first may be the very same view as an input where the op's docs say so.
 * Scratch memory is the context's. */
SAMEBITS_API samebits_status samebits_apply(samebits_context *context,
                                            const samebits_apply_desc *desc);
/* Describes each of the op's outputs, with dense strides and NULL data. `outputs` has room for
 * them all, optional ones too, as an array of SAMEBITS_MAX_OUTPUTS always does; the rest of it is
 * not written. Reads neither desc->outputs nor any tensor's data or strides. */
SAMEBITS_API samebits_status samebits_apply_outputs(const samebits_apply_desc *desc,
                                                    samebits_tensor *outputs);

/* ---- Matmul: out = x·Wᵀ + bias ---- */

/* Dense x [m, k], w [n, k] and out [m, n]; bias is [n] or NULL. */
SAMEBITS_API samebits_status samebits_linear(samebits_context *context, size_t m, size_t n,
                                             size_t k, const float *x, const float *w,
                                             const float *bias, float *out);

#define SAMEBITS_MAX_BATCH_RANK 4

enum { SAMEBITS_W_NK = 0, SAMEBITS_W_KN = 1 };

typedef struct samebits_matmul_desc {
  size_t m, n, k;
  const float *x;                   /* [m, k] */
  const float *w;                   /* [n, k], or [k, n]: see w_layout */
  const samebits_weights *packed_w; /* in place of w */
  const float *bias;                /* [n], or NULL */
  float *out;                       /* [m, n]; overlaps no input */

  size_t w_layout;                       /* SAMEBITS_W_NK or SAMEBITS_W_KN */
  size_t x_stride, w_stride, out_stride; /* from one row to the next; default: dense */

  /* Leading axes, outermost first. As in NumPy, x and w agree on each or one of them has 1.
   * packed_w is a single matrix, and needs no w_batch. Each stride's default is dense. */
  size_t batch_rank;
  size_t x_batch[SAMEBITS_MAX_BATCH_RANK], w_batch[SAMEBITS_MAX_BATCH_RANK];
  size_t x_batch_stride[SAMEBITS_MAX_BATCH_RANK], w_batch_stride[SAMEBITS_MAX_BATCH_RANK];
  size_t out_batch_stride[SAMEBITS_MAX_BATCH_RANK];

  void *scratch;        /* any alignment; default: the context's own */
  size_t scratch_bytes; /* at least what samebits_matmul_scratch_bytes() gives */

  /* out = activation(result + residual), with the bits of those separate calls. */
  size_t activation;     /* an elementwise op of one operand and no parameters */
  const float *residual; /* laid out as out, which it does not overlap; or NULL */

  /* If not 0, every term p goes to lane p mod 8 and there is no tail, so that terms of zero
   * before or after a row's change nothing. The bits may differ from the default's unless 8 divides
   * k. A term is zero only if its other factor is finite. */
  size_t zero_extended;

  /* 16-bit weights give the bits of their float32 copy. packed_w knows its own type. */
  size_t w_dtype;     /* a samebits_dtype */
  const void *w_data; /* in place of w if w_dtype has 16 bits, with w's layout and strides */
  size_t reserved[11];
} samebits_matmul_desc;

SAMEBITS_API samebits_status samebits_matmul(samebits_context *context,
                                             const samebits_matmul_desc *desc);
/* The answer holds for this context, these sizes, strides and options, and this packed_w or
 * none. A smaller call can need more. The other pointers may still be NULL. */
SAMEBITS_API samebits_status samebits_matmul_scratch_bytes(const samebits_context *context,
                                                           const samebits_matmul_desc *desc,
                                                           size_t *bytes);
/* Reads n, k, w or w_data, w_dtype, w_layout and w_stride. A batch of weights cannot be packed. */
SAMEBITS_API samebits_status samebits_matmul_pack(const samebits_context *context,
                                                  const samebits_matmul_desc *desc,
                                                  samebits_weights **weights);

/* ---- Convolution (cross-correlation), of dense operands ---- */

#define SAMEBITS_MAX_CONV_RANK 3

/* [batch, channels, positions...] or [batch, positions..., channels]. The bits are the same. */
enum { SAMEBITS_CHANNELS_FIRST = 0, SAMEBITS_CHANNELS_LAST = 1 };

/* Each array holds `rank` values: (width), (height, width) or (depth, height, width). */
typedef struct samebits_conv_desc {
  size_t rank;
  size_t batch, in_channels, out_channels;
  size_t input[SAMEBITS_MAX_CONV_RANK], kernel[SAMEBITS_MAX_CONV_RANK];
  const float *x;                   /* [batch, in_channels, input...] */
  const float *w;                   /* [out_channels, in_channels / groups, kernel...] */
  const samebits_weights *packed_w; /* in place of w */
  const float *bias;                /* [out_channels], or NULL */
  float *out;                       /* [batch, out_channels, output...]; overlaps no input */

  /* Leave all three zeroed for a plain convolution (every value 1), or give all three:
   * a zero among given values is an error. */
  size_t groups, stride[SAMEBITS_MAX_CONV_RANK], dilation[SAMEBITS_MAX_CONV_RANK];
  size_t pad_before[SAMEBITS_MAX_CONV_RANK], pad_after[SAMEBITS_MAX_CONV_RANK];
  size_t output[SAMEBITS_MAX_CONV_RANK]; /* keeps the first positions; default: all that fit */

  void *scratch;        /* any alignment; default: the context's own */
  size_t scratch_bytes; /* at least what samebits_conv_scratch_bytes() gives */

  /* out = activation(result + residual), with the bits of those separate calls. */
  size_t activation;     /* an elementwise op of one operand and no parameters */
  const float *residual; /* laid out as out, which it does not overlap; or NULL */

  size_t x_layout, out_layout; /* each SAMEBITS_CHANNELS_FIRST or _LAST; w's never changes */

  /* With a mean and a variance, the result goes through samebits_batch_norm(), with the bits of
   * that call, before the residual and the activation. Each is [out_channels], or NULL. */
  const float *norm_mean, *norm_variance, *norm_weight, *norm_bias;
  float norm_epsilon; /* no default; usually 1e-5 */

  /* If not 0, w is [in_channels, out_channels / groups, kernel...], and tap t of input i goes to
   * output i * stride + t * dilation - pad_before. The pads crop the output, and output_padding
   * lengthens its end. docs/order.md gives the order of the terms. */
  size_t transposed, output_padding[SAMEBITS_MAX_CONV_RANK];
  size_t reserved[3];
} samebits_conv_desc;

SAMEBITS_API samebits_status samebits_conv(samebits_context *context,
                                           const samebits_conv_desc *desc);
/* Writes `rank` sizes. Reads no pointer in desc. */
SAMEBITS_API samebits_status samebits_conv_output_shape(const samebits_conv_desc *desc,
                                                        size_t *output);
/* As samebits_matmul_scratch_bytes(). */
SAMEBITS_API samebits_status samebits_conv_scratch_bytes(const samebits_context *context,
                                                         const samebits_conv_desc *desc,
                                                         size_t *bytes);
/* Reads rank, in_channels, out_channels, groups (zero means 1), kernel, transposed and w. The
 * result serves any call with those groups, out_channels and weights per output, in any layout.
 * If transposed, it serves transposed calls whose kernel also has as many positions. */
SAMEBITS_API samebits_status samebits_conv_pack(const samebits_context *context,
                                                const samebits_conv_desc *desc,
                                                samebits_weights **weights);

/* ---- Between the products. The first three calls need no scratch, and their `out` may be an
 * input of the same layout; it overlaps none in any other way. ---- */

typedef struct samebits_elementwise_desc {
  size_t op; /* any elementwise one but SAMEBITS_CHAIN */
  size_t rows, columns;
  const float *x, *y; /* y only for an op of two operands */
  float *out;
  size_t y_shape[2]; /* rows and columns, each the same as x's (the default) or 1 to broadcast */
  size_t x_stride, y_stride, out_stride; /* from one row to the next; default: dense */
  const float *parameters; /* in host memory: those of alpha, beta and gamma that the op reads */
  size_t reserved[7];
} samebits_elementwise_desc;

SAMEBITS_API samebits_status samebits_elementwise(samebits_context *context,
                                                  const samebits_elementwise_desc *desc);

/* Above 16,384 columns, sums, means and norms add blocks of that many in float64, and a norm whose
 * squares overflow or vanish is rescaled. Both correct the first release: docs/operations.md. */
typedef struct samebits_rowwise_desc {
  size_t op; /* SAMEBITS_SUM to SAMEBITS_L2_NORMALIZE; samebits_apply() takes the others */
  size_t rows, columns;
  const float *x;
  float *out;                  /* [rows] for a sum or mean, otherwise [rows, columns] */
  size_t x_stride, out_stride; /* from one row to the next; default: dense */
  const float *weight, *bias;  /* [columns] or NULL, for LayerNorm and RMSNorm */
  float epsilon;               /* for those and L2 normalisation; no default */
  size_t reserved[8];
} samebits_rowwise_desc;

SAMEBITS_API samebits_status samebits_rowwise(samebits_context *context,
                                              const samebits_rowwise_desc *desc);

typedef struct samebits_batch_norm_desc {
  size_t batch, channels, pixels;
  const float *x;               /* [batch, channels, pixels] */
  const float *mean, *variance; /* [channels] */
  const float *weight, *bias;   /* [channels], or NULL */
  float *out;
  float epsilon; /* no default; usually 1e-5 */
  size_t reserved[8];
} samebits_batch_norm_desc;

SAMEBITS_API samebits_status samebits_batch_norm(samebits_context *context,
                                                 const samebits_batch_norm_desc *desc);

/* The arrays mean what they do in a convolution. A window has at most 2^24 positions. */
typedef struct samebits_pooling_desc {
  size_t op;
  size_t rank;
  size_t planes; /* batch times channels */
  size_t input[SAMEBITS_MAX_CONV_RANK], kernel[SAMEBITS_MAX_CONV_RANK];
  const float *x;                          /* [planes, input...] */
  float *out;                              /* [planes, output...] */
  size_t stride[SAMEBITS_MAX_CONV_RANK];   /* all zero: the kernel's size */
  size_t dilation[SAMEBITS_MAX_CONV_RANK]; /* all zero: 1 */
  size_t pad_before[SAMEBITS_MAX_CONV_RANK], pad_after[SAMEBITS_MAX_CONV_RANK];
  size_t ceil_mode; /* if not 0, a last window that starts before the input ends may overhang */
  void *scratch;
  size_t scratch_bytes;
  size_t x_layout, out_layout; /* each SAMEBITS_CHANNELS_FIRST or _LAST */
  size_t channels;             /* divides planes; needed only if a layout is channels last */
  size_t reserved[5];
} samebits_pooling_desc;

SAMEBITS_API samebits_status samebits_pooling(samebits_context *context,
                                              const samebits_pooling_desc *desc);
SAMEBITS_API samebits_status samebits_pooling_output_shape(const samebits_pooling_desc *desc,
                                                           size_t *output);
SAMEBITS_API samebits_status samebits_pooling_scratch_bytes(const samebits_context *context,
                                                            const samebits_pooling_desc *desc,
                                                            size_t *bytes);

/* out = softmax(scale q·kᵀ + bias)·v over the keys that each query may see. Hidden keys have no
 * effect, whatever they hold, and a query that sees none gives zeros. */
typedef struct samebits_attention_desc {
  size_t batch, heads, queries, keys, head_size;
  size_t kv_heads;   /* divides heads, whose neighbours share one; default: heads */
  size_t value_size; /* default: head_size */
  const float *q;    /* [batch, heads, queries, head_size] */
  const float *k;    /* [batch, kv_heads, keys, head_size] */
  const float *v;    /* [batch, kv_heads, keys, value_size] */
  float *out;        /* [batch, heads, queries, value_size]; overlaps no input */
  /* Along batch, head and position. Give all three, or none for dense. That of an axis of size 1
   * is ignored. */
  size_t q_stride[3], k_stride[3], v_stride[3], out_stride[3];
  float scale; /* finite; 0 is the default, 1 / sqrt(head_size) */

  /* The queries are the last positions: query i stands at keys - queries + i. */
  size_t causal; /* if not 0, hides later positions */
  size_t window; /* if not 0, hides positions this far away or further */
  /* Each is dense [batch, heads, queries, keys], or NULL. Its shape gives the first three sizes,
   * each in full (the default) or 1 to broadcast. */
  const uint8_t *mask; /* 0 hides a key */
  const float *bias;   /* -Inf hides a key */
  size_t mask_shape[3], bias_shape[3];

  void *scratch;
  size_t scratch_bytes;

  size_t upper_left; /* if not 0, query i stands at position i instead, as in PyTorch and ONNX */
  float soft_cap;    /* if not 0, s = scale q·k becomes soft_cap tanh(s / soft_cap) before bias */
  size_t reserved[14];
} samebits_attention_desc;

SAMEBITS_API samebits_status samebits_attention(samebits_context *context,
                                                const samebits_attention_desc *desc);
SAMEBITS_API samebits_status samebits_attention_scratch_bytes(const samebits_context *context,
                                                              const samebits_attention_desc *desc,
                                                              size_t *bytes);

/* ---- Sampling: a token from each row of logits, by softmax(logits / temperature). A row's token
 * depends only on its logits, its seed, its step and the options. See docs/operations.md. ---- */

/* For a row that has a NaN, or nothing above -Inf. */
enum { SAMEBITS_NO_TOKEN = -1 };

typedef struct samebits_sample_desc {
  size_t size;                   /* sizeof(samebits_sample_desc), which later releases may raise */
  const samebits_tensor *logits; /* float32 [rows, columns], with fewer than 2^24 columns */
  /* int64 [rows], of any value. One seed and step always give the same random number, so give each
   * sequence its own seed, and advance its step for each token. Not read at temperature 0. */
  const samebits_tensor *seeds, *steps;
  const samebits_tensor *out; /* int64 [rows]; overlaps no input */

  /* Among equal logits, the lowest index counts as the largest. */
  size_t top_k; /* if not 0, keeps only so many of the largest logits */
  float top_p;  /* then the fewest with this share of their probability; 0 is refused, 1 is all */
  float temperature; /* 0 takes the largest logit, and needs no top_p */
} samebits_sample_desc;

SAMEBITS_API samebits_status samebits_sample(samebits_context *context,
                                             const samebits_sample_desc *desc);

/* ---- This build and this machine ---- */

SAMEBITS_API const char *samebits_version(void);
/* Builds that report the same order give the same bits, but for the corrections noted at
 * samebits_rowwise_desc. The default is "v1-8-fused-halving-ascending". */
SAMEBITS_API const char *samebits_order(void);
/* The ISAs that this machine can run, fastest first; NULL past the last. */
SAMEBITS_API const char *samebits_isa_name(size_t index);
/* 64-bit FNV-1a of the values' little-endian bytes, for comparing results between machines. NaNs
 * are hashed as they are. */
SAMEBITS_API uint64_t samebits_hash(const float *values, size_t count);
/* Runs fixed inputs through every kernel form and op on the context, except the ops that only
 * samebits_apply() takes, and checks them against hashes pinned for the order. `hash`, unless NULL,
 * receives a hash of what was computed, pass or fail. It covers only the first release's checks, so
 * it is the same in every release. A failure in a later operation shows in the status alone. */
SAMEBITS_API samebits_status samebits_self_test(samebits_context *context, uint64_t *hash);

#ifdef __cplusplus
}
#endif

#endif
