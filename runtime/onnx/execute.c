/* Runs nodes one after another. Each works out its own shapes as it runs. */
#include <string.h>

#include "onnx/operator.h"

ox_tensor ox_value_of(const ox_run *run, const ox_value *value) {
  for (size_t i = 0; run->slice && i < run->slice->count; i++) {
    if (run->slice->values[i] == value) {
      return run->slice->parts[i];
    }
  }
  const ox_arena *arena = value->constant ? run->model->constants : run->arena;
  ox_tensor x = arena->slots[value->slot];
  x.block = arena == run->arena ? x.block : NULL; /* so that runs write nothing that they share */
  return x;
}

static const samebits_onnx_tensor *show(ox_run *run, ox_value *const *values, size_t count) {
  samebits_onnx_tensor *shown = ox_temporary(run, count, sizeof *shown);
  for (size_t i = 0; i < count; i++) {
    const char *name = values[i] ? values[i]->name : "";
    ox_tensor x = values[i] && *name ? ox_value_of(run, values[i]) : OX_NONE;
    x = x.type == OX_SEQUENCE ? OX_NONE : x;
    void *data = x.type && !run->model->optimized ? ox_dense(run, x).data : NULL;
    shown[i] = (samebits_onnx_tensor){name, data, x.type, x.rank, {0}};
    memcpy(shown[i].shape, x.shape, x.rank * sizeof *x.shape);
  }
  return shown;
}

static void observe(ox_run *run, const ox_node *first, const ox_node *last) {
  uint8_t *is_weight = ox_temporary(run, first->input_count, 1);
  for (size_t i = 0; i < first->input_count; i++) {
    is_weight[i] = first->inputs[i] && first->inputs[i]->constant;
  }
  const samebits_onnx_step step = {.name = first->name,
                                   .op = ox_type_of_node(first),
                                   .index = first->index,
                                   .depth = first->depth,
                                   .inputs = show(run, first->inputs, first->input_count),
                                   .outputs = show(run, last->outputs, last->output_count),
                                   .input_count = first->input_count,
                                   .output_count = last->output_count,
                                   .is_weight = is_weight};
  OX_REQUIRE(run, run->desc->observer(run->desc->host, &step) == 0, "the observer stopped the run");
}

const ox_node *ox_run_node(ox_run *run, const ox_node *node) {
  const ox_block *mark = ox_mark(run);
  run->step = run->node = node;
  run->narrow = OX_ABSENT;
  for (size_t i = 0; i < node->input_count && !node->op->takes_sequences; i++) {
    const ox_value *input = node->inputs[i];
    OX_REQUIRE(run, !input || input->constant || run->arena->slots[input->slot].type != OX_SEQUENCE,
               "input %zu is a sequence", i);
  }
  node->op->run(run);
  const ox_node *last = run->node;
  for (size_t i = 0; i < last->output_count; i++) {
    OX_SUPPORT(run, !ox_wants(run, i) || ox_value_of(run, last->outputs[i]).type,
               "output %zu is not supported", i);
  }
  if (run->desc && run->desc->observer && !run->slice) {
    observe(run, node, last);
  }
  ox_release(run, mark);
  return last;
}

static void drop_finished(ox_run *run, const ox_node *node, ox_value *const *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (values[i] && values[i]->last_reader == node) {
      ox_assign(run->arena, values[i]->slot, OX_NONE);
    }
  }
}

void ox_run_graph(ox_run *run, const ox_graph *graph) {
  for (const ox_node *node = graph->first; node;) {
    for (const ox_node *end = ox_run_node(run, node)->next; node != end; node = node->next) {
      drop_finished(run, node, node->inputs, node->use_count);
      drop_finished(run, node, node->outputs, node->output_count);
    }
  }
  run->step = run->node = graph->owner;
  run->narrow = OX_ABSENT;
}

void ox_leave_graph(ox_run *run, const ox_graph *graph) {
  for (size_t i = 0; i < graph->input_count; i++) {
    ox_assign(run->arena, graph->inputs[i]->slot, OX_NONE);
  }
  for (size_t i = 0; i < graph->output_count; i++) {
    if (graph->outputs[i]->graph == graph) {
      ox_assign(run->arena, graph->outputs[i]->slot, OX_NONE);
    }
  }
}
