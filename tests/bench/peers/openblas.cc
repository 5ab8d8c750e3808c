#include <cblas.h>

#include "peers/cblas_calls.h"
#include "text.h"

#include <cstdlib>

void open_peer(const bench::Settings &settings, bench::Library &library) {
  openblas_set_num_threads(int(settings.threads));
  const char *wanted = std::getenv("OPENBLAS_CORETYPE");
  library.version = bench::split(openblas_get_config(), ' ').at(1);
  library.code_path = openblas_get_corename();
  library.held = wanted && library.code_path == wanted;
  library.contenders = {{"openblas", bench::cblas_calls}};
}
