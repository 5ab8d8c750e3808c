#include "tiles.h"

#include "cuda/product.h"

size_t tile_count(void) { return sb_cuda_tile_count(); }

const char *tile_name(size_t tile) { return tile == PLANNED ? "planned" : sb_cuda_tile_name(tile); }

tile_facts facts_of_tile(size_t tile) {
  const sb_cuda_tile *own = sb_cuda_tiles[tile];
  return (tile_facts){own->kernel.name,
                      own->rows,
                      own->columns,
                      (size_t)own->depth * own->stages,
                      own->layout == SB_W_BY_ROW    ? BY_ROW
                      : own->layout == SB_W_BY_TERM ? BY_TERM
                                                    : PATCHES,
                      own->w_dtype,
                      own->shared_bytes};
}

samebits_status matmul_by(samebits_cuda_stream stream, const samebits_matmul_desc *desc,
                          size_t tile) {
  return tile == PLANNED ? samebits_cuda_matmul(stream, desc)
                         : sb_cuda_matmul_by(stream, desc, tile);
}

samebits_status conv_by(samebits_cuda_stream stream, const samebits_conv_desc *desc, size_t tile) {
  return tile == PLANNED ? samebits_cuda_conv(stream, desc) : sb_cuda_conv_by(stream, desc, tile);
}
