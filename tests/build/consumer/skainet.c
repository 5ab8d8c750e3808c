/* Prints 1 * 4 + 2 * 5 + 3 * 6. Valid as C and as C++. */
#include <samebits_skainet.h>
#include <stdio.h>

int main(void) {
  const float in[] = {1, 2, 3}, w[] = {4, 5, 6};
  float out = 0;
  skainet_fp32_matmul_wt(in, 0, w, 0, &out, 0, 1, 1, 3);
  printf("%g\n", out);
  return 0;
}
