/* Loading goes one way: parse.c reads the graphs, schedule.c orders their nodes, and optimize.c
 * reads, folds and packs the weights. The file is read in place and each weight when it is first
 * needed, so memory holds the packed weights and little more. */
#ifndef OX_LOADER_H
#define OX_LOADER_H

#include "onnx/operator.h"

enum { OX_WINDOW_BYTES = 8192, OX_SYMBOL_BUCKETS = 1 << 17 };

typedef struct ox_loader {
  ox_run *run;
  samebits_onnx_model *model;
  const samebits_onnx_load_desc *desc;

  void *file, *external_file; /* NULL unless open */
  const uint8_t *window;      /* the bytes of the model that are at hand */
  ox_span window_span;
  uint64_t bytes, fields_left;
  uint64_t weight_bytes, folded_bytes, prepared_bytes;

  size_t nodes, scopes, values;
  struct ox_symbol *symbols[OX_SYMBOL_BUCKETS];
  size_t refused, unlisted;
  char refusals[OX_MESSAGE_BYTES - 256];
  uint8_t buffer[OX_WINDOW_BYTES];
} ox_loader;

/* ---- model.c ---- */

/* Zeroed memory that lasts as long as the model. */
void *ox_own(ox_loader *loader, uint64_t count, size_t bytes_each);

/* ---- files.c: all that depends on the operating system ---- */

/* Each gives NULL if it cannot. Only a regular file is opened. The caller frees a path. */
void *ox_open_file(const char *path, uint64_t *bytes);
char *ox_real_path(const char *path);
bool ox_read_file(void *file, uint64_t at, void *to, size_t bytes);
void ox_close_file(void *file);
bool ox_is_separator(char c);

/* ---- wire.c: Protocol Buffers ---- */

typedef struct {
  ox_span rest; /* of its message */
  uint64_t number;
  unsigned wire_type;
  uint64_t value; /* a number, or a float's bits */
  ox_span span;   /* a string, a message or packed numbers */
} ox_field;

/* Visits each field of a message that has this number. */
#define OX_EACH(loader, field, message, number)                                                    \
  for (ox_field field = {.rest = (message)}; ox_next_field(loader, &(field), number);)
bool ox_next_field(ox_loader *loader, ox_field *field, unsigned number);
size_t ox_count_fields(ox_loader *loader, ox_span message, unsigned number);
/* The last, as the format asks. An absent one is all zeros, and so reads as 0 or as empty. */
ox_field ox_get(ox_loader *loader, ox_span message, unsigned number);
const char *ox_text(ox_loader *loader, ox_span span);
const char *ox_get_text(ox_loader *loader, ox_span message, unsigned number);
/* Counts a repeated number, packed or not, that takes wire_bytes or is a varint (0). Unless `to` is
 * NULL, stores the low `bytes` of each of the first `room`. */
size_t ox_get_numbers(ox_loader *loader, ox_span message, unsigned number, size_t wire_bytes,
                      void *to, size_t bytes, size_t room);
void ox_read_span(ox_loader *loader, ox_span span, void *to);
/* Counts work against the limit for a file of this size. */
void ox_spend(ox_loader *loader, uint64_t fields);

/* ---- names.c ---- */

/* What a name stands for in one scope. Unless `add`, NULL if it is not there. */
void **ox_symbol(ox_loader *loader, size_t scope, const char *name, bool add);
ox_value *ox_new_value(ox_loader *loader, const ox_graph *graph, const char *name);
/* Adds a line to the list of what is not supported. Once it is long, only a new `kind` is added. */
OX_PRINTF(3) void ox_refuse(ox_loader *loader, const char *kind, const char *format, ...);

/* ---- attributes.c, ports.c, parse.c, schedule.c, weights.c, optimize.c ---- */

/* Any but a graph. */
ox_attribute ox_parse_attribute(ox_loader *loader, ox_span message);
samebits_onnx_port ox_parse_port(ox_loader *loader, ox_span value_info, bool is_inner);
void ox_parse_model(ox_loader *loader, ox_span model);

void ox_sort_nodes(ox_loader *loader, ox_graph *graph);
void ox_remove_node(ox_graph *graph, ox_node *node);
/* Once its nodes are final: puts side by side those that may fuse, and finds each last reader. */
void ox_schedule(ox_graph *graph, bool optimized);

/* Puts a value that the file holds into its slot, unless it is there. */
void ox_fetch(ox_loader *loader, ox_value *value);
void ox_optimize(ox_loader *loader, ox_graph *graph);

#endif
