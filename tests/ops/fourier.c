/* Fourier transforms, against their recipe and against the definition in float64. */
#include "support/check.h"
#include "support/layouts.h"
#include "support/platform.h"
#include "support/spectra.h"

#include <stdlib.h>

static float stored(float x) { return isnan(x) ? float_of(CANONICAL_NAN) : x + 0.0f; }

/* x is [outer, points, inner], and then its parts unless it is real. Returns how many floats. */
static size_t evaluate_fourier(const samebits_apply_desc *desc, float *out) {
  const samebits_tensor *x = desc->inputs[0], *window = desc->inputs[1];
  const bool real_x = desc->op == SAMEBITS_RFFT, real_out = desc->op == SAMEBITS_IRFFT;
  const bool inverse = real_out || desc->op == SAMEBITS_IFFT;
  const size_t n = desc->length, given = x->shape[1], inner = x->shape[2];
  const size_t parts = real_x ? 1 : x->shape[3], made = real_x ? n / 2 + 1 : n,
               out_parts = 2 - real_out;
  const float divisor = desc->norm == SAMEBITS_NORM_ORTHO                   ? sqrtf((float)n)
                        : inverse == (desc->norm == SAMEBITS_NORM_BACKWARD) ? (float)n
                                                                            : 1;
  for (size_t signal = 0; signal < x->shape[0] * inner; signal++) {
    point *z = allocate(n * sizeof *z);
    for (size_t k = 0; k < n; k++) {
      const size_t at = ((signal / inner * given + k) * inner + signal % inner) * parts;
      const float *values = x->data, weight = window ? ((float *)window->data)[k] : 1;
      if (k < given)
        z[k] = (point){values[at] * weight, parts == 2 ? values[at + 1] * weight : 0};
    }
    evaluate_transform(z, n, real_x || real_out, inverse);
    for (size_t k = 0; k < made * out_parts; k++) {
      const size_t at = (signal / inner * made + k / out_parts) * inner + signal % inner;
      out[at * out_parts + k % out_parts] =
          stored((k % out_parts ? z[k / 2].im : z[k / out_parts].re) / divisor);
    }
    free(z);
  }
  return x->shape[0] * inner * made * out_parts;
}

Test(fourier, transforms_have_the_bits_of_their_recipe) {
  static const size_t long_ones[] = {127, 131, 254, 262, 263, 343, 400, 512, 514, 625, 1001, 2048};
  rng rng = {195};
  for (size_t i = 0; i < scaled(400); i++) {
    const size_t op = SAMEBITS_FFT + i % 4,
                 n = i / 4 % 4 ? random_in(&rng, 1, 70) : long_ones[i / 16 % COUNT_OF(long_ones)];
    size_t shape[4] = {1, op == SAMEBITS_IRFFT ? n / 2 + 1 : n, 1, one_in(&rng, 6) ? 1 : 2};
    const size_t many = one_in(&rng, 3) ? 2 : 0;
    shape[2 - many] = one_in(&rng, 4) ? 2 : 1;
    shape[many] = random_in(&rng, 1, n <= 70 ? 35 : n <= 512 ? 9 : 2);
    shape[1] = one_in(&rng, 5) ? random_in(&rng, 0, n + 3) : shape[1];
    const data_kind kind = i % 5 ? DATA_ORDINARY : i % 10 ? DATA_WIDE_EXPONENTS : DATA_SUBNORMAL;
    samebits_tensor x = drawn_tensor(&rng, op == SAMEBITS_RFFT ? 3 : 4, shape, kind, 1);
    samebits_tensor window = drawn_tensor(&rng, 1, &n, kind, 1);
    const bool windowed = i % 2 == 0 && one_in(&rng, 3);
    const samebits_apply_desc desc = {0,           op,        {&x, windowed ? &window : NULL},
                                      .length = n, .axis = 1, .norm = random_in(&rng, 0, 2)};
    float *expected = allocate(2 * shape[0] * n * shape[2] * sizeof *expected);
    check_any_layout(&rng, desc, expected, evaluate_fourier(&desc, expected));
    free(expected);
    free(window.data);
    free(x.data);
  }
}

/* The root mean square of the errors at some 32 frequencies, over that of the spectrum. */
static double error_of(size_t op, size_t n, rng *rng) {
  const size_t parts = op == SAMEBITS_RFFT ? 1 : 2;
  samebits_tensor x = drawn_tensor(rng, parts, (size_t[]){n, 2}, DATA_ORDINARY, 1);
  samebits_tensor out = applied_once(NULL, (samebits_apply_desc){0, op, {&x}});
  const float *values = x.data, *spectrum = out.data;
  double errors = 0, power = 0;
  for (size_t k = 0; k < out.shape[0]; k += 1 + out.shape[0] / 32) {
    double re = 0, im = 0;
    for (size_t j = 0; j < n; j++) {
      const double angle = -2 * acos(-1) * (double)(j * k % n) / (double)n, c = cos(angle),
                   s = sin(angle);
      const double a = values[j * parts], b = parts == 2 ? values[2 * j + 1] : 0;
      re += a * c - b * s;
      im += a * s + b * c;
    }
    errors += pow(spectrum[2 * k] - re, 2) + pow(spectrum[2 * k + 1] - im, 2);
    power += re * re + im * im;
  }
  free(x.data);
  free(out.data);
  return sqrt(errors / power);
}

Test(fourier, spectra_are_within_the_documented_error) {
  static const size_t lengths[] = {1, 2, 3, 400, 127, 131, 512, (size_t)2 * 263, 1155, 2048, 4099};
  rng rng = {197};
  for (size_t i = 0; i < scaled(2 * COUNT_OF(lengths)); i++) {
    const double error = error_of(i % 2 ? SAMEBITS_RFFT : SAMEBITS_FFT, lengths[i / 2], &rng);
    cr_assert(error < 3e-7, "the error at length %zu is %g", lengths[i / 2], error);
  }
}

Test(fourier, an_stft_is_the_real_transform_of_each_windowed_frame) {
  rng rng = {199};
  for (size_t i = 0; i < scaled(20); i++) {
    const size_t n = random_in(&rng, 1, 40), hop = random_in(&rng, 1, 50),
                 count = random_in(&rng, 1, 20);
    const size_t samples = n + (count - 1) * hop + random_in(&rng, 0, hop - 1);
    samebits_tensor x = drawn_tensor(&rng, 2, (size_t[]){2, samples}, DATA_ORDINARY, 1);
    samebits_tensor window = drawn_tensor(&rng, 1, &n, DATA_ORDINARY, 1),
                    *given = i % 3 ? &window : NULL;
    const samebits_tensor frames = {
        x.data, SAMEBITS_FLOAT32, 3, {2, count, n}, {x.strides[0], (ptrdiff_t)hop, 1}};
    samebits_tensor expected =
        applied_once(NULL, (samebits_apply_desc){0, SAMEBITS_RFFT, {&frames, given}, .axis = -1});
    check_any_layout(
        &rng,
        (samebits_apply_desc){0, SAMEBITS_STFT, {&x, given}, .hop = hop, .length = given ? 0 : n},
        expected.data, element_count(&expected));
    free(expected.data);
    free(window.data);
    free(x.data);
  }
}

Test(fourier, a_nan_stays_in_its_own_signal) {
  float values[16][6] = {{NAN}}, expected[16][4][2] = {0};
  for (size_t k = 0; k < 4; k++) {
    expected[0][k][0] = float_of(CANONICAL_NAN);
    expected[0][k][1] = k % 3 ? float_of(CANONICAL_NAN) : 0;
  }
  const samebits_tensor x = {values, SAMEBITS_FLOAT32, 2, {16, 6}, {6, 1}};
  check_any_layout(&(rng){1}, (samebits_apply_desc){0, SAMEBITS_RFFT, {&x}, .axis = 1},
                   (float *)expected, (size_t)16 * 8);
}

enum { CALLERS = 4, TURNS = 12, LONGEST = 140 };

typedef struct {
  samebits_context *context;
  samebits_tensor x;
  float out[CALLERS][TURNS][2 * LONGEST];
} race;

/* These share one place among the context's tables. */
static size_t length_at(size_t turn) { return 131 - turn % 3 * 13; }

static void transform_in_turn(void *argument, size_t caller) {
  race *self = argument;
  for (size_t turn = 0; turn < TURNS; turn++) {
    const samebits_tensor out = {
        self->out[caller][turn], SAMEBITS_FLOAT32, 2, {length_at(turn), 2}, {2, 1}};
    samebits_apply(self->context, &(samebits_apply_desc){sizeof(samebits_apply_desc),
                                                         SAMEBITS_FFT,
                                                         {&self->x},
                                                         {&out},
                                                         .length = length_at(turn)});
  }
}

Test(fourier, simultaneous_callers_each_get_the_right_tables) {
  race *self = allocate(sizeof *self);
  self->context = new_context(NULL, 1);
  self->x = drawn_tensor(&(rng){2}, 2, (size_t[]){LONGEST, 2}, DATA_ORDINARY, 1);
  run_on_threads(CALLERS, transform_in_turn, self);
  for (size_t turn = 0; turn < TURNS; turn++) {
    point expected[LONGEST];
    memcpy(expected, self->x.data, sizeof expected);
    evaluate_transform(expected, length_at(turn), false, false);
    for (size_t caller = 0; caller < CALLERS; caller++)
      assert_same_bits(self->out[caller][turn], (float *)expected, 2 * length_at(turn),
                       "a spectrum");
  }
  samebits_context_free(self->context);
  free(self->x.data);
  free(self);
}

#define REFUSED(word, op, ...)                                                                     \
  check_described_badly((samebits_apply_desc){0, SAMEBITS_##op, __VA_ARGS__}, word)

Test(fourier, shapes_that_do_not_fit_are_refused) {
  const samebits_tensor row = {.rank = 1, .shape = {8}}, pairs = {.rank = 2, .shape = {1, 2}};
  const samebits_tensor triples = {.rank = 2, .shape = {8, 3}}, empty = {.rank = 1},
                        deep = {.rank = 8};
  REFUSED("rank", FFT, {&row});
  REFUSED("rank", RFFT, {&deep});
  REFUSED("parts", IFFT, {&triples});
  REFUSED("axis", FFT, {&pairs}, .axis = 1);
  REFUSED("length", RFFT, {&empty});
  REFUSED("length", IRFFT, {&pairs});
  REFUSED("length", RFFT, {&row}, .length = SIZE_MAX);
  REFUSED("window", RFFT, {&row, &row}, .length = 7);
  REFUSED("window", RFFT, {&row, &triples});
  REFUSED("window", STFT, {&row}, .hop = 1);
  REFUSED("hop", STFT, {&row, &row});
  REFUSED("samples", STFT, {&row}, .length = 9, .hop = 1);
}
