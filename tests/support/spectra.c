#include "spectra.h"

#include "check.h"

#include <math.h>
#include <stdlib.h>

static point sum(point a, point b) { return (point){a.re + b.re, a.im + b.im}; }
static point difference(point a, point b) { return (point){a.re - b.re, a.im - b.im}; }
static point stretched(point a, float by) { return (point){a.re * by, a.im * by}; }
static point conjugate(point a) { return (point){a.re, -a.im}; }
static point by_minus_i(point a) { return (point){a.im, -a.re}; }
/* GCC 12 would fuse a difference beside a sum, even with contraction off. */
static point product(point a, point b) {
  return (point){a.re * b.re + a.im * (0 - b.im), a.re * b.im + a.im * b.re};
}

static point root(uint64_t k, uint64_t n) {
  const double angle = -2 * acos(-1) * (double)(k % n) / (double)n, re = cos(angle),
               im = sin(angle);
  return (point){fabs(re) < 1e-12 ? 0 : (float)re, fabs(im) < 1e-12 ? 0 : (float)im};
}

/* Of 1, 2, 4 or 8 points, by decimation in time. */
static void even_butterfly(const point *x, size_t stride, size_t radix, point *out) {
  if (radix == 1) {
    *out = *x;
    return;
  }
  even_butterfly(x, 2 * stride, radix / 2, out);
  even_butterfly(x + stride, 2 * stride, radix / 2, out + radix / 2);
  for (size_t k = 0; k < radix / 2; k++) {
    const size_t eighths = 8 * k / radix;
    const point even = out[k];
    point odd = out[radix / 2 + k];
    odd = eighths % 2 ? stretched(sum(odd, by_minus_i(odd)), (float)sqrt(0.5)) : odd;
    odd = eighths / 2 ? by_minus_i(odd) : odd;
    out[k] = sum(even, odd);
    out[radix / 2 + k] = difference(even, odd);
  }
}

static void odd_butterfly(const point *x, size_t stride, size_t radix, point *out) {
  point roots[127];
  for (size_t k = 0; k < radix; k++)
    roots[k] = root(k, radix);
  for (size_t k = 0; k < radix; k++) {
    point cosines = x[0], sines = {0, 0};
    for (size_t j = 1; 2 * j < radix; j++) {
      const point low = x[j * stride], high = x[(radix - j) * stride], by = roots[j * k % radix];
      cosines = sum(cosines, stretched(sum(low, high), by.re));
      sines = sum(sines, stretched(difference(low, high), by.im));
    }
    out[k] = difference(cosines, by_minus_i(sines));
  }
}

static size_t first_radix(size_t n) {
  size_t radix = n % 8 == 0 ? 8 : n % 4 == 0 ? 4 : 2;
  while (n % radix)
    radix++;
  return radix;
}

static void decimate(point *x, size_t n) {
  if (n == 1)
    return;
  const size_t radix = first_radix(n), m = n / radix;
  point *parts = allocate(n * sizeof *parts), made[127];
  for (size_t g = 0; g < m; g++) {
    (radix % 2 ? odd_butterfly : even_butterfly)(x + g, m, radix, made);
    for (size_t k = 0; k < radix; k++)
      parts[k * m + g] = k && m > 1 ? product(made[k], root(k * g, n)) : made[k];
  }
  for (size_t k = 0; k < radix; k++) {
    decimate(parts + k * m, m);
    for (size_t i = 0; i < m; i++)
      x[i * radix + k] = parts[k * m + i];
  }
  free(parts);
}

static void conjugate_all(point *x, size_t n) {
  for (size_t i = 0; i < n; i++)
    x[i] = conjugate(x[i]);
}

/* By the definition. Any float64 method rounds to the same floats, but for one in millions. */
static point *new_filter(size_t n, size_t m) {
  point *filter = allocate(m * sizeof *filter);
  double *cosines = allocate(3 * m * sizeof *cosines), *re = cosines + m, *im = re + m;
  for (size_t k = 0; k < m; k++)
    cosines[k] = cos(2 * acos(-1) * (double)k / (double)m);
  for (size_t j = 0; j < n; j++) {
    const double angle = acos(-1) * (double)(j * j % (2 * n)) / (double)n;
    const double c = (j ? 2 : 1) * cos(angle), s = (j ? 2 : 1) * sin(angle);
    for (size_t k = 0, turn = 0; k <= m / 2; k++, turn = (turn + j) % m) {
      re[k] += c * cosines[turn];
      im[k] += s * cosines[turn];
    }
  }
  for (size_t k = 0; k <= m / 2; k++)
    filter[k] = filter[(m - k) % m] =
        (point){(float)(re[k] / (double)m), (float)(im[k] / (double)m)};
  free(cosines);
  return filter;
}

static void convolve(point *x, size_t n) {
  size_t power = 1;
  while (6 * power < 2 * n - 1)
    power *= 2;
  const size_t m = power * (4 * power >= 2 * n - 1 ? 4 : 5 * power >= 2 * n - 1 ? 5 : 6);
  point *a = allocate(m * sizeof *a), *filter = new_filter(n, m);
  for (size_t k = 0; k < n; k++)
    a[k] = product(x[k], root((uint64_t)k * k, 2 * n));
  decimate(a, m);
  for (size_t k = 0; k < m; k++)
    a[k] = conjugate(product(a[k], filter[k]));
  free(filter);
  decimate(a, m);
  for (size_t k = 0; k < n; k++)
    x[k] = product(conjugate(a[k]), root((uint64_t)k * k, 2 * n));
  free(a);
}

static void forward(point *x, size_t n) {
  size_t rest = n;
  while (rest > 1 && first_radix(rest) <= 127)
    rest /= first_radix(rest);
  (rest == 1 ? decimate : convolve)(x, n);
}

/* From z[0] to z[n / 2], into `out`. */
static void untangle(const point *z, size_t n, float scale, point *out) {
  for (size_t k = 0; k <= n / 2; k++) {
    const point mirror = conjugate(z[n / 2 - k]), odd = difference(z[k], mirror);
    out[k] = stretched(sum(sum(z[k], mirror), product(odd, by_minus_i(root(k, n)))), scale);
  }
}

static void real_forward(point *x, size_t n, point *z) {
  for (size_t k = 0; k < n / 2; k++)
    z[k] = (point){x[2 * k].re, x[2 * k + 1].re};
  forward(z, n / 2);
  z[n / 2] = z[0];
  untangle(z, n, 0.5f, x);
  x[n / 2].im = 0;
}

/* Of the conjugate spectrum. */
static void real_inverse(point *x, size_t n, point *z) {
  x[n / 2].im = 0;
  untangle(x, n, 1, z);
  forward(z, n / 2);
  for (size_t k = 0; k < n; k++)
    x[k].re = k % 2 ? -z[k / 2].im : z[k / 2].re;
}

void evaluate_transform(point *x, size_t n, bool real, bool inverse) {
  conjugate_all(x, inverse ? n : 0);
  if (real)
    x[0].im = 0;
  if (real && n % 2 == 0) {
    point *z = allocate(n * sizeof *z);
    (inverse ? real_inverse : real_forward)(x, n, z);
    free(z);
  } else {
    for (size_t k = 1; real && inverse && 2 * k < n; k++)
      x[n - k] = conjugate(x[k]);
    forward(x, n);
  }
  if (real)
    x[0].im = 0;
  conjugate_all(x, inverse ? n : 0);
}
