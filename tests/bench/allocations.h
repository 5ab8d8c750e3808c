#pragma once

#include <cstddef>

namespace bench {

// How many times this thread has asked the C library for heap memory.
size_t allocations();

} // namespace bench
