/* A loaded model, which no run changes, and the state of one run. */
#ifndef OX_GRAPH_H
#define OX_GRAPH_H

#include <setjmp.h>
#include <stdatomic.h>

#include "onnx/tensors/arena.h"

typedef struct ox_node ox_node;
typedef struct ox_graph ox_graph;
typedef struct ox_value ox_value;

/* A range of a file's bytes. */
typedef struct {
  uint64_t at, end;
} ox_span;

/* What a name in the file stands for. */
struct ox_value {
  const char *name;
  size_t slot;
  const ox_graph *graph;
  ox_node *producer;
  const ox_node *last_reader; /* after which it is dropped; NULL if it outlasts its graph's nodes */
  size_t readers;             /* inputs of nodes, and outputs of graphs */
  bool defined, constant;
  bool replacement; /* an operator's prepare() made it */

  /* Only for loading. */
  ox_span stored;      /* its TensorProto or Constant's attribute, until that is read */
  bool in_attribute;   /* which of the two */
  ox_value *packed[2]; /* the same matrix packed, as it is and transposed */
  bool stays_a_view;   /* a copy, packed or dense, would cost more memory than it is worth */
  const ox_node *captor;
};

/* AttributeProto's numbers. */
typedef enum {
  OX_REAL = 1,
  OX_INT = 2,
  OX_TEXT = 3,
  OX_TENSOR = 4,
  OX_GRAPH = 5,
  OX_REALS = 6,
  OX_INTS = 7,
  OX_TEXTS = 8
} ox_attribute_kind;

typedef struct {
  const char *name;
  ox_attribute_kind kind;
  size_t count;
  void *items; /* of float, int64_t or char *; or one ox_value or ox_graph */
} ox_attribute;

typedef struct {
  const char *name; /* outside the default domain, as in "com.microsoft.Attention" */
  void (*run)(ox_run *run);
  size_t most_inputs;
  const char *attributes; /* all that it knows, between spaces; a node with another is refused */
  int variant;            /* for a function that serves several operators */
  bool never_folded;      /* it is random, or has graphs */
  bool follows;           /* the node before it may take it on: see ox_follower() */
  bool row_by_row;        /* each row of its result needs only that row of its inputs */
  bool takes_sequences;
  /* Called at load, to replace constant inputs with a faster form. If it fails, they stay. */
  void (*prepare)(ox_run *run);
} ox_operator;

struct ox_node {
  const ox_operator *op;
  const char *name;
  int opset;
  size_t index, depth;
  /* An absent input is NULL. After input_count of them come the values from outside that its graphs
   * read, up to use_count. An absent output has a value all the same, named "". */
  ox_value **inputs, **outputs;
  size_t input_count, use_count, output_count;
  ox_attribute *attributes;
  size_t attribute_count;
  ox_node *next, *previous;
  int visit; /* for sorting */
};

struct ox_graph {
  ox_node *first;
  ox_node *owner;
  const ox_graph *outer;
  ox_value **inputs, **outputs;
  samebits_onnx_port *input_ports, *output_ports;
  size_t input_count, output_count;
};

enum { OX_IDLE_ARENAS = 64 };

struct samebits_onnx_model {
  ox_graph *graph;
  const char **metadata; /* each key, and then its value */
  size_t metadata_count;

  samebits_context *context;
  const char *isa;
  bool optimized, quantize_by_row;
  size_t slot_count;
  ox_arena *constants;
  struct ox_owned *owned; /* all else that was allocated at load */
  uint64_t owned_bytes;

  ox_returns *returns;
  _Atomic(ox_arena *) *idle_arenas; /* OX_IDLE_ARENAS of them */
};

enum { OX_SLICED_INPUTS = 10 };

/* While nodes run on a slice of their rows, these parts stand for the values that they read. */
typedef struct {
  const ox_node *last;
  size_t count;
  const ox_value *values[OX_SLICED_INPUTS];
  ox_tensor parts[OX_SLICED_INPUTS];
} ox_slice;

struct ox_run {
  jmp_buf *escape;
  samebits_status status;
  const samebits_onnx_model *model;
  const samebits_onnx_run_desc *desc; /* NULL at load */
  struct ox_loader *loader;           /* only at load */
  samebits_context *context;
  ox_arena *arena;

  /* The node that is running, and the last that it has taken on: see ox_follower(). */
  const ox_node *step, *node;
  const ox_slice *slice;
  ox_type narrow; /* the 16-bit type that ox_float() has widened, to which outputs are rounded */
  uint64_t trip;  /* identifies the current trip of every loop that is running */
  size_t trips;
};

/* By "domain.type", or by type alone in the default domain. NULL if there is none. */
const ox_operator *ox_find_operator(const char *name);
/* Without its domain. */
const char *ox_type_of_node(const ox_node *node);
/* The place of `word` among words between spaces, or -1. */
int ox_find_word(const char *words, const char *word);

ox_tensor ox_value_of(const ox_run *run, const ox_value *value);
/* Returns the last node that ran, which is a later one if nodes were fused. */
const ox_node *ox_run_node(ox_run *run, const ox_node *node);
/* The graph's inputs are in their slots. Its outputs stay in theirs until it is left. */
void ox_run_graph(ox_run *run, const ox_graph *graph);
void ox_leave_graph(ox_run *run, const ox_graph *graph);

#endif
