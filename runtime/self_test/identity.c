/* What two machines compare. */
#include "cpu/kernels.h"
#include "samebits.h"

const char *samebits_version(void) { return SAMEBITS_VERSION; }

const char *samebits_order(void) { return sb_order; }
