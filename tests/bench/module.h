// Shared objects loaded at run time. They stay loaded.
#pragma once

#include <dlfcn.h>
#include <stdexcept>
#include <string>

namespace bench {

inline void *open_module(const std::string &path, int extra_flags = 0) {
  void *module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | extra_flags);
  if (!module)
    throw std::runtime_error(dlerror());
  return module;
}

inline void *module_symbol(void *module, const char *name) {
  void *symbol = dlsym(module, name);
  if (!symbol)
    throw std::runtime_error(dlerror());
  return symbol;
}

} // namespace bench

// The module's own copy of a declared function.
#define MODULE_FUNCTION(module, name)                                                              \
  reinterpret_cast<decltype(&(name))>(bench::module_symbol(module, #name))
