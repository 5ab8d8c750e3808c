// Opens samebits, the plain loop and the peers that are installed.
#pragma once

#include "library.h"
#include "options.h"

namespace bench {

// Peers read their settings once, so a process calls this once.
// A missing peer has a name and no contenders.
std::vector<Library> open_libraries(const Options &options);

// The contenders that `names` lists, by their own name or their library's.
std::vector<Contender> contenders_named(const std::vector<Library> &libraries, const Names &names);

} // namespace bench
