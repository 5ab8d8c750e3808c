/* Limits that real models stay far below, so that a hostile file is refused quickly. docs/onnx.md
 * states them. A fuzzer's build may lower those that are not yet defined. */
#ifndef OX_BOUNDS_H
#define OX_BOUNDS_H

#include <stdint.h>

/* In one tensor, with any size of 0 counted as 1, so that loops over empty tensors end too. */
#ifndef OX_MAX_ELEMENTS
#define OX_MAX_ELEMENTS (SIZE_MAX > UINT32_MAX ? (uint64_t)1 << 32 : (uint64_t)1 << 28)
#endif
/* That one run holds at once, and that a model's unpacked weights do. */
#ifndef OX_MAX_BYTES
#define OX_MAX_BYTES ((uint64_t)64 << 30)
#endif
/* Of all Loop and Scan nodes in one run. */
#ifndef OX_MAX_TRIPS
#define OX_MAX_TRIPS 1000000
#endif
/* Once local functions are written out at each call. */
#ifndef OX_MAX_NODES
#define OX_MAX_NODES 500000
#endif
#define OX_MAX_VALUES 1000000
#define OX_MAX_GRAPH_BYTES ((uint64_t)1 << 30) /* of names, nodes and attributes */
#define OX_MAX_DEPTH 32                        /* of graphs and functions inside one another */

/* Functions make the loader read parts of a file many times. It reads at most this many fields for
 * each byte of the file, and this many more. */
#define OX_FIELDS_PER_BYTE 20
#define OX_EXTRA_FIELDS 15000000

/* Folded constants, and prepared ones such as unpacked 2-bit weights, may each take this many times
 * the bytes of the weights, and this many more. Nodes beyond that run as they are. */
#define OX_FOLDING_GROWTH 8
#define OX_PREPARING_GROWTH 20
#define OX_EXTRA_BYTES ((uint64_t)64 << 20)

#endif
