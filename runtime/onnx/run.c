/* samebits_onnx_run(): checks the inputs, borrows an arena, and hands over the outputs. */
#include <string.h>

#include "onnx/graph.h"

enum { IDLE_RUNS = 4 }; /* after which a block that no run needed is freed */

static size_t find_port(ox_run *run, const char *name, const samebits_onnx_port *ports,
                        size_t count, const char *kind) {
  OX_REQUIRE(run, name, "an %s's name is NULL", kind);
  size_t i = 0;
  while (i < count && strcmp(ports[i].name, name) != 0) {
    i++;
  }
  OX_REQUIRE(run, i < count, "the model has no %s '%.200s'", kind, name);
  return i;
}

static ox_tensor check_input(ox_run *run, const samebits_onnx_tensor *input,
                             const samebits_onnx_port *port) {
  static const int64_t nothing = 0;
  const ox_type type = ox_type_of_number(run, input->type);
  ox_tensor x = ox_view(run, input->data, type, input->rank, input->shape);
  x.data = ox_count(x) ? x.data : (void *)&nothing;
  OX_REQUIRE(run, x.data && (uintptr_t)x.data % ox_bytes(type) == 0,
             "the data of input '%.200s' is NULL or misaligned", port->name);
  OX_REQUIRE(run, !port->type || port->type == input->type,
             "input '%.200s' is %s, but the model takes %s", port->name, ox_name(type),
             ox_name_of_number(port->type));
  OX_REQUIRE(run, port->rank < 0 || (size_t)port->rank == x.rank,
             "input '%.200s' is %s, but the model takes rank %td", port->name, ox_describe(run, x),
             port->rank);
  for (ptrdiff_t i = 0; i < port->rank; i++) {
    OX_REQUIRE(run, port->shape[i] < 0 || (uint64_t)port->shape[i] == x.shape[i],
               "input '%.200s' is %s, but the model takes %lld along axis %td", port->name,
               ox_describe(run, x), (long long)port->shape[i], i);
  }
  return ox_from_outside(run, x);
}

static void bind_inputs(ox_run *run) {
  const ox_graph *graph = run->model->graph;
  for (size_t i = 0; i < run->desc->input_count; i++) {
    const samebits_onnx_tensor *input = &run->desc->inputs[i];
    const size_t at = find_port(run, input->name, graph->input_ports, graph->input_count, "input");
    const size_t slot = graph->inputs[at]->slot;
    OX_REQUIRE(run, !run->arena->slots[slot].type, "input '%.200s' is given twice", input->name);
    ox_assign(run->arena, slot, check_input(run, input, &graph->input_ports[at]));
  }
  for (size_t i = 0; i < graph->input_count; i++) {
    OX_REQUIRE(run, ox_value_of(run, graph->inputs[i]).type, "input '%.200s' is missing",
               graph->inputs[i]->name);
  }
}

/* Each wanted output's place among the graph's. */
static size_t *find_outputs(ox_run *run) {
  const ox_graph *graph = run->model->graph;
  size_t *places = ox_temporary(run, run->desc->output_count, sizeof *places);
  for (size_t i = 0; i < run->desc->output_count; i++) {
    places[i] = find_port(run, run->desc->outputs[i].name, graph->output_ports, graph->output_count,
                          "output");
    for (size_t j = 0; j < i; j++) {
      OX_REQUIRE(run, places[j] != places[i], "output '%.200s' is wanted twice",
                 run->desc->outputs[i].name);
    }
  }
  return places;
}

/* Leaves in the value's slot a tensor that can be handed over. */
static void separate_output(ox_run *run, const ox_value *value, const samebits_onnx_port *port) {
  const ox_block *mark = ox_mark(run);
  const ox_tensor x = ox_value_of(run, value);
  OX_SUPPORT(run, x.type != OX_SEQUENCE, "output '%.200s' is a sequence", port->name);
  OX_REQUIRE(run, !port->type || port->type == (size_t)x.type,
             "output '%.200s' is %s, but the model declares %s", port->name, ox_name(x.type),
             ox_name_of_number(port->type));
  if (!ox_can_hand_over(x)) {
    ox_assign(run->arena, value->slot, ox_clone(run, x));
  }
  ox_release(run, mark);
}

static void borrow_arena(ox_run *run) {
  for (size_t i = 0; i < OX_IDLE_ARENAS && !run->arena; i++) {
    run->arena = atomic_exchange(&run->model->idle_arenas[i], NULL);
  }
  run->arena = run->arena ? run->arena : ox_arena_create(run, run->model->slot_count);
  run->arena->runs++;
  ox_take_returns(run->arena, run->model->returns);
}

static void return_arena(ox_run *run) {
  ox_arena_trim(run->arena, IDLE_RUNS);
  for (size_t i = 0; i < OX_IDLE_ARENAS && run->arena; i++) {
    run->arena = atomic_exchange(&run->model->idle_arenas[i], run->arena);
  }
  ox_arena_free(run->arena);
}

static void run_model(ox_run *run, void *unused) {
  (void)unused;
  const samebits_onnx_model *model = run->model;
  const samebits_onnx_run_desc *desc = run->desc;
  OX_REQUIRE(run, model, "model is NULL");
  ox_check_desc(run, desc, sizeof *desc);
  OX_REQUIRE(run, (desc->inputs || !desc->input_count) && (desc->outputs || !desc->output_count),
             "inputs or outputs is NULL");
  run->context = desc->context ? desc->context : model->context;
  const char *isa = samebits_context_isa(run->context);
  OX_REQUIRE(run, isa && strcmp(isa, model->isa) == 0,
             "the model was loaded for %s, and the context has "
             "another ISA",
             model->isa);
  borrow_arena(run);
  const size_t *places = find_outputs(run);
  bind_inputs(run);
  ox_run_graph(run, model->graph);

  for (size_t i = 0; i < desc->output_count; i++) {
    separate_output(run, model->graph->outputs[places[i]], &model->graph->output_ports[places[i]]);
  }
  for (size_t i = 0; i < desc->output_count; i++) {
    const size_t slot = model->graph->outputs[places[i]]->slot;
    const ox_tensor x = run->arena->slots[slot];
    void *data = ox_hand_over(run->arena, slot, model->returns);
    desc->outputs[i] = (samebits_onnx_tensor){desc->outputs[i].name, data, x.type, x.rank, {0}};
    memcpy(desc->outputs[i].shape, x.shape, x.rank * sizeof *x.shape);
  }
  ox_leave_graph(run, model->graph);
  ox_release(run, NULL);
}

samebits_status samebits_onnx_run(const samebits_onnx_model *model,
                                  const samebits_onnx_run_desc *desc) {
  ox_run run = {.model = model, .desc = desc};
  const samebits_status status = ox_attempt(&run, run_model, NULL);
  if (run.arena) {
    if (status != SAMEBITS_OK) {
      ox_arena_clear(run.arena);
    }
    return_arena(&run);
  }
  return status;
}
