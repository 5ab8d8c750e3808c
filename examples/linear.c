#include <samebits.h>
#include <stdio.h>

int main(void) {
  const float x[] = {1, 2, 3, 4, 5, 6};  /* [m = 2, k = 3] */
  const float w[] = {1, 0, -1, 2, 2, 2}; /* [n = 2, k = 3] */
  const float bias[] = {0.5f, 0};
  float out[4];

  samebits_status status = samebits_linear(NULL, 2, 2, 3, x, w, bias, out);
  if (status != SAMEBITS_OK) {
    fprintf(stderr, "%s\n", samebits_status_message(status));
    return 1;
  }
  printf("%g %g\n%g %g\n", out[0], out[1], out[2], out[3]);
  return 0;
}
