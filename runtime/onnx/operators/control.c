/* If, Loop and Scan. What a loop carries and collects waits in the slots of its own outputs. */
#include "onnx/operator.h"

static const ox_graph *graph_of(ox_run *run, const char *name) {
  return ox_needed_attribute(run, name, OX_GRAPH)->items;
}

static ox_tensor own_output(const ox_run *run, size_t output) {
  return ox_value_of(run, run->node->outputs[output]);
}

static bool truth_of(ox_run *run, ox_tensor x) {
  OX_REQUIRE(run, x.type == OX_BOOL && ox_count(x) == 1, "the condition is %s, not one bool",
             ox_describe(run, x));
  return *(const uint8_t *)x.data;
}

static void if_else(ox_run *run) {
  const ox_graph *branch =
      graph_of(run, truth_of(run, ox_input(run, 0)) ? "then_branch" : "else_branch");
  OX_REQUIRE(run, !branch->input_count && branch->output_count == run->node->output_count,
             "a branch should have no inputs, and the node's %zu outputs", run->node->output_count);
  ox_run_graph(run, branch);
  for (size_t i = 0; i < branch->output_count; i++) {
    ox_output(run, i, ox_value_of(run, branch->outputs[i]));
  }
  ox_leave_graph(run, branch);
}

/* Appends to an output whose room doubles. */
static void collect(ox_run *run, size_t output, size_t trip, ox_tensor x) {
  OX_REQUIRE(run, x.type != OX_SEQUENCE, "output %zu would collect sequences", output);
  x = ox_unsqueeze(run, x, 0);
  ox_tensor all = trip ? own_output(run, output) : ox_narrow(x, 0, 0, 0);
  if (trip == all.shape[0]) {
    const ox_tensor full = all;
    all.shape[0] = 2 * trip + 1;
    all = ox_new(run, all.type, all.rank, all.shape);
    ox_copy(run, ox_narrow(all, 0, 0, trip), full);
    ox_output(run, output, all);
  }
  all = ox_narrow(all, 0, trip, 1);
  ox_require_shape(run, x, all.rank, all.shape);
  ox_copy(run, all, x);
}

/* After no trips, only the file can say what an output would have been. */
static ox_tensor collected(ox_run *run, size_t output, size_t trips,
                           const samebits_onnx_port *port) {
  if (trips) {
    return ox_narrow(own_output(run, output), 0, 0, trips);
  }
  size_t shape[1 + OX_MAX_RANK] = {0};
  size_t rank = 1;
  for (; (ptrdiff_t)rank <= port->rank; rank++) {
    shape[rank] = port->shape[rank - 1] < 0 ? 0 : ox_size(run, port->shape[rank - 1]);
  }
  return ox_new(run, port->type ? (ox_type)port->type : OX_FLOAT32, rank, shape);
}

/* The body's carried inputs start at `first_input`, and its carried outputs at `first_output`. */
static void run_trip(ox_run *run, const ox_graph *body, size_t trip, size_t carried,
                     size_t first_input, size_t first_output) {
  OX_SUPPORT(run, ++run->trips <= OX_MAX_TRIPS, "loops have made more than the limit of %d trips",
             OX_MAX_TRIPS);
  for (size_t i = 0; i < carried; i++) {
    ox_assign(run->arena, body->inputs[first_input + i]->slot, own_output(run, i));
    ox_output(run, i, OX_NONE);
  }
  const uint64_t outer = run->trip;
  run->trip = outer * 0x9e3779b97f4a7c15 + trip + 1;
  ox_run_graph(run, body);
  run->trip = outer;
  for (size_t i = 0; i < run->node->output_count; i++) {
    const ox_tensor x = ox_value_of(run, body->outputs[first_output + i]);
    if (i < carried) {
      ox_output(run, i, x);
    } else {
      collect(run, i, trip, x);
    }
  }
}

/* Some files declare the trip's number or the condition as a list of one. */
static void bind_value(ox_run *run, const ox_graph *body, size_t input, ox_tensor x) {
  x = body->input_ports[input].rank == 1 ? ox_unsqueeze(run, x, 0) : x;
  ox_assign(run->arena, body->inputs[input]->slot, x);
}

static void loop(ox_run *run) {
  const ox_graph *body = graph_of(run, "body");
  const size_t outputs = run->node->output_count;
  const size_t carried = ox_max(run->node->input_count, 2) - 2;
  OX_REQUIRE(run,
             body->input_count == 2 + carried && body->output_count == 1 + outputs &&
                 carried <= outputs,
             "the body's inputs and outputs do not match the node's");
  const int64_t most = ox_input_int(run, 0, INT64_MAX);
  const bool only_counts = ox_has(run, 0) && !ox_has(run, 1);
  bool going = !ox_has(run, 1) || truth_of(run, ox_input(run, 1));
  for (size_t i = 0; i < carried; i++) {
    ox_output(run, i, ox_input(run, 2 + i));
  }
  const ox_tensor yes = ox_cast(run, ox_int_tensor(run, 1), OX_BOOL);
  size_t trip = 0;
  for (; going && (int64_t)trip < most; trip++) {
    const ox_block *mark = ox_mark(run);
    bind_value(run, body, 0, ox_int_tensor(run, (int64_t)trip));
    bind_value(run, body, 1, yes);
    run_trip(run, body, trip, carried, 2, 1);
    going = only_counts || truth_of(run, ox_value_of(run, body->outputs[0]));
    ox_leave_graph(run, body);
    ox_release(run, mark);
  }
  for (size_t i = carried; i < outputs; i++) {
    ox_output(run, i, collected(run, i, trip, &body->output_ports[1 + i]));
  }
}

static int64_t item(ox_run *run, const char *name, size_t index) {
  const ox_list list = ox_ints(run, name);
  OX_REQUIRE(run, !list.at || index < list.count, "%s is too short", name);
  return list.at ? list.at[index] : 0;
}

static ox_tensor reversed_if(ox_tensor x, int64_t reversed) {
  return reversed ? ox_reverse(x, 0) : x;
}

static void scan(ox_run *run) {
  OX_SUPPORT(run, ox_opset(run) > 8, "the batched Scan of opset 8 is not supported");
  const ox_graph *body = graph_of(run, "body");
  const size_t inputs = run->node->input_count;
  const size_t outputs = run->node->output_count;
  const size_t carried = inputs - ox_size(run, ox_needed_int(run, "num_scan_inputs"));
  OX_REQUIRE(run,
             body->input_count == inputs && body->output_count == outputs && carried < inputs &&
                 carried <= outputs,
             "the body's inputs and outputs do not match the node's");
  ox_tensor *given = ox_all_inputs(run);
  for (size_t i = 0; i < carried; i++) {
    ox_output(run, i, given[i]);
  }
  for (size_t i = carried; i < inputs; i++) {
    const size_t axis = ox_axis(run, item(run, "scan_input_axes", i - carried), given[i].rank);
    given[i] = reversed_if(ox_move_axis(given[i], axis, 0),
                           item(run, "scan_input_directions", i - carried));
    OX_REQUIRE(run, given[i].shape[0] == given[carried].shape[0],
               "the scanned inputs differ in length");
  }
  const size_t trips = given[carried].shape[0];
  for (size_t trip = 0; trip < trips; trip++) {
    const ox_block *mark = ox_mark(run);
    for (size_t i = carried; i < inputs; i++) {
      ox_assign(run->arena, body->inputs[i]->slot, ox_select(given[i], 0, trip));
    }
    run_trip(run, body, trip, carried, 0, 0);
    ox_leave_graph(run, body);
    ox_release(run, mark);
  }
  for (size_t i = carried; i < outputs; i++) {
    const ox_tensor y = reversed_if(collected(run, i, trips, &body->output_ports[i]),
                                    item(run, "scan_output_directions", i - carried));
    ox_output(run, i,
              ox_move_axis(y, 0, ox_axis(run, item(run, "scan_output_axes", i - carried), y.rank)));
  }
}

const ox_operator ox_control_operators[] = {
    OX_OP("If", if_else, 1, "then_branch else_branch", .never_folded = true),
    OX_OP("Loop", loop, OX_ANY, "body", .never_folded = true, .takes_sequences = true),
    OX_OP("Scan", scan, OX_ANY,
          "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
          "scan_output_directions",
          .never_folded = true),
    OX_END};
