/* One pass over the nodes, in order. A node of constants is run now and removed; any other may pack
 * its weights. A constant is freed as soon as no node is left to read it. */
#include "onnx/load/loader.h"

static void stop_reading(ox_run *run, ox_value *value) {
  if (value && --value->readers == 0) {
    ox_assign(run->arena, value->slot, OX_NONE);
  }
}

bool ox_is_constant(const ox_run *run, size_t input) {
  return ox_has(run, input) && run->node->inputs[input]->constant;
}

static void redirect_input(ox_run *run, size_t input, ox_value *value) {
  ox_value *original = run->node->inputs[input];
  run->node->inputs[input] = value;
  if (value) {
    value->readers++;
  }
  stop_reading(run, original);
}

static ox_value *new_constant(ox_run *run, const char *name, ox_tensor x) {
  OX_SUPPORT(run, run->loader->values < run->arena->slot_count, "there is no slot left");
  ox_value *value = ox_new_value(run->loader, NULL, name);
  value->constant = value->replacement = true;
  run->loader->prepared_bytes += (uint64_t)ox_count(x) * ox_bytes(x.type);
  ox_assign(run->arena, value->slot, x);
  return value;
}

void ox_replace_input(ox_run *run, size_t input, ox_tensor x) {
  if (ox_has(run, input)) {
    redirect_input(run, input,
                   x.type ? new_constant(run, run->node->inputs[input]->name, x) : NULL);
  }
}

/* A language model's last product often reads its embedding table. The core is about as fast on
 * such rows as on packed ones. */
static bool is_large_and_tied(const ox_value *value, ox_tensor w, bool transposed) {
  enum { LEAST_ELEMENTS = 1 << 22 };
  return ox_count(w) >= LEAST_ELEMENTS && ox_is_dense(transposed ? w : ox_transpose(w)) &&
         (value->readers > 1 || !ox_is_unshared(w));
}

void ox_pack_input(ox_run *run, size_t input, bool transposed) {
  const ox_tensor w = ox_is_constant(run, input) ? ox_input(run, input) : OX_NONE;
  if (w.rank == 2 && (w.type == OX_FLOAT32 || ox_is_half(w.type))) {
    ox_value *original = run->node->inputs[input];
    if (!original->packed[transposed]) {
      if (is_large_and_tied(original, w, transposed)) {
        original->stays_a_view = true;
        return;
      }
      const ox_tensor packed = ox_pack_matrix(run, transposed ? ox_transpose(w) : w);
      original->packed[transposed] =
          new_constant(run, original->name, transposed ? ox_transpose(packed) : packed);
    }
    redirect_input(run, input, original->packed[transposed]);
  }
}

static uint64_t bytes_of(ox_run *run, ox_value *const *values, size_t count) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < count; i++) {
    const ox_tensor x = values[i] ? ox_value_of(run, values[i]) : OX_NONE;
    bytes += (uint64_t)ox_count(x) * ox_bytes(x.type);
  }
  return bytes;
}

/* Within a budget, because a few bytes of a file can describe a huge tensor. */
static void fold(ox_run *run, void *argument) {
  ox_loader *loader = run->loader;
  const ox_node *node = argument;
  const uint64_t budget = OX_FOLDING_GROWTH * loader->weight_bytes + OX_EXTRA_BYTES;
  const uint64_t limit = run->arena->bytes + budget - loader->folded_bytes;
  run->arena->limit = limit < OX_MAX_BYTES ? limit : OX_MAX_BYTES;
  ox_run_node(run, node);
  const uint64_t bytes = bytes_of(run, node->outputs, node->output_count);
  OX_SUPPORT(run, bytes <= budget - loader->folded_bytes, "the result is too large to keep");
  loader->folded_bytes += bytes;
}

static void prepare(ox_run *run, void *argument) {
  run->step = run->node = argument;
  run->narrow = OX_ABSENT;
  run->node->op->prepare(run);
}

/* A node that fails here is left to fail in a run, which may never reach it. */
static bool try_on_node(ox_run *run, void (*work)(ox_run *, void *), ox_node *node) {
  const ox_block *mark = ox_mark(run);
  const bool done = ox_attempt(run, work, node) == SAMEBITS_OK;
  ox_release(run, mark);
  run->step = run->node = NULL;
  run->arena->limit = OX_MAX_BYTES;
  return done;
}

static bool try_to_fold(ox_run *run, ox_node *node) {
  bool folded = !node->op->never_folded;
  for (size_t i = 0; i < node->input_count; i++) {
    folded &= !node->inputs[i] || node->inputs[i]->constant;
  }
  folded = folded && try_on_node(run, fold, node);
  for (size_t i = 0; i < node->output_count; i++) {
    node->outputs[i]->constant = folded;
    if (!folded || !node->outputs[i]->readers) {
      ox_assign(run->arena, node->outputs[i]->slot, OX_NONE);
    }
  }
  for (size_t i = 0; folded && i < node->input_count; i++) {
    stop_reading(run, node->inputs[i]);
  }
  return folded;
}

/* A folded transpose is only a view, which a node would otherwise copy in every run. */
static void make_dense(ox_run *run, void *argument) {
  const ox_node *node = argument;
  for (size_t i = 0; i < node->input_count; i++) {
    const ox_tensor x = node->inputs[i] ? ox_value_of(run, node->inputs[i]) : OX_NONE;
    if (x.block && !node->inputs[i]->stays_a_view) {
      ox_assign(run->arena, node->inputs[i]->slot, ox_dense(run, x));
    }
  }
}

void ox_optimize(ox_loader *loader, ox_graph *graph) {
  ox_run *run = loader->run;
  const bool optimized = loader->model->optimized;
  for (ox_node *node = graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      ox_fetch(loader, node->inputs[i]);
    }
    for (size_t i = 0; i < node->attribute_count; i++) {
      if (node->attributes[i].kind == OX_TENSOR) {
        ox_fetch(loader, node->attributes[i].items);
      } else if (node->attributes[i].kind == OX_GRAPH) {
        ox_optimize(loader, node->attributes[i].items);
      }
    }
    if (optimized && try_to_fold(run, node)) {
      ox_remove_node(graph, node);
    } else if (optimized) {
      if (node->op->prepare &&
          loader->prepared_bytes <= OX_PREPARING_GROWTH * loader->weight_bytes + OX_EXTRA_BYTES) {
        try_on_node(run, prepare, node);
      }
      try_on_node(run, make_dense, node);
    }
  }
  for (size_t i = 0; i < graph->output_count; i++) {
    ox_fetch(loader, graph->outputs[i]);
  }
  ox_schedule(graph, optimized);
}
