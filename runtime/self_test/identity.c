/* What two machines compare. */
#include "core/float_bits.h"
#include "cpu/kernels.h"

const char *samebits_version(void) { return SAMEBITS_VERSION; }

const char *samebits_order(void) { return sb_order; }
