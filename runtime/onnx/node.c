#include <string.h>

#include "onnx/operator.h"

bool ox_has(const ox_run *run, size_t input) {
  return input < run->node->input_count && run->node->inputs[input];
}

ox_tensor ox_optional(const ox_run *run, size_t input) {
  return ox_has(run, input) ? ox_value_of(run, run->node->inputs[input]) : OX_NONE;
}

ox_tensor ox_input(ox_run *run, size_t input) {
  const ox_tensor x = ox_optional(run, input);
  OX_REQUIRE(run, x.type, "input %zu is missing", input);
  return x;
}

ox_tensor *ox_all_inputs(ox_run *run) {
  const size_t count = ox_max(run->node->input_count, 1);
  ox_tensor *inputs = ox_temporary(run, count, sizeof *inputs);
  for (size_t i = 0; i < count; i++) {
    inputs[i] = ox_input(run, i);
  }
  return inputs;
}

ox_tensor ox_widened(ox_run *run, size_t input) {
  const ox_tensor x = ox_input(run, input);
  if (!ox_is_half(x.type) || x.packed) {
    return x;
  }
  run->narrow = input == 0 || ox_optional(run, 0).type != OX_FLOAT32 ? x.type : run->narrow;
  return ox_cast(run, x, OX_FLOAT32);
}

ox_tensor ox_float(ox_run *run, size_t input) {
  const ox_tensor x = ox_widened(run, input);
  OX_SUPPORT(run, x.type == OX_FLOAT32 || x.packed, "input %zu is %s, which is not supported",
             input, ox_name(x.type));
  return x;
}

ox_tensor ox_optional_float(ox_run *run, size_t input) {
  return ox_has(run, input) ? ox_float(run, input) : OX_NONE;
}

ox_list ox_input_ints(ox_run *run, size_t input) {
  ox_tensor x = ox_input(run, input);
  OX_REQUIRE(run, !ox_is_float(x.type), "input %zu is %s, not an integer", input, ox_name(x.type));
  x = ox_dense(run, ox_cast(run, x, OX_INT64));
  return (ox_list){x.data, ox_count(x)};
}

static const void *only_value(ox_run *run, size_t input, ox_type type) {
  const ox_tensor x = ox_input(run, input);
  OX_REQUIRE(run, ox_count(x) == 1, "input %zu is %s, not one value", input, ox_describe(run, x));
  return ox_cast(run, x, type).data;
}

int64_t ox_input_int(ox_run *run, size_t input, int64_t absent) {
  return ox_has(run, input) ? *(const int64_t *)only_value(run, input, OX_INT64) : absent;
}

float ox_input_real(ox_run *run, size_t input, float absent) {
  return ox_has(run, input) ? *(const float *)only_value(run, input, OX_FLOAT32) : absent;
}

bool ox_wants(const ox_run *run, size_t output) {
  return output < run->node->output_count && *run->node->outputs[output]->name;
}

void ox_output(ox_run *run, size_t output, ox_tensor x) {
  if (output < run->node->output_count) {
    x = run->narrow && x.type == OX_FLOAT32 ? ox_cast(run, x, run->narrow) : x;
    ox_assign(run->arena, run->node->outputs[output]->slot, x);
  }
}

const ox_attribute *ox_find_attribute(ox_run *run, const char *name, ox_attribute_kind kind) {
  static const char *const kinds[] = {"",        "a float", "an integer", "a string", "a tensor",
                                      "a graph", "floats",  "integers",   "strings"};
  for (size_t i = 0; i < run->node->attribute_count; i++) {
    const ox_attribute *attribute = &run->node->attributes[i];
    if (strcmp(attribute->name, name) == 0) {
      OX_REQUIRE(run, attribute->kind == kind, "attribute %s is %s, not %s", name,
                 kinds[attribute->kind], kinds[kind]);
      return attribute;
    }
  }
  return NULL;
}

const ox_attribute *ox_needed_attribute(ox_run *run, const char *name, ox_attribute_kind kind) {
  const ox_attribute *attribute = ox_find_attribute(run, name, kind);
  OX_REQUIRE(run, attribute, "attribute %s is missing", name);
  return attribute;
}

int64_t ox_int(ox_run *run, const char *name, int64_t absent) {
  const ox_attribute *attribute = ox_find_attribute(run, name, OX_INT);
  return attribute ? *(const int64_t *)attribute->items : absent;
}

int64_t ox_needed_int(ox_run *run, const char *name) {
  return *(const int64_t *)ox_needed_attribute(run, name, OX_INT)->items;
}

float ox_real(ox_run *run, const char *name, float absent) {
  const ox_attribute *attribute = ox_find_attribute(run, name, OX_REAL);
  return attribute ? *(const float *)attribute->items : absent;
}

ox_list ox_ints(ox_run *run, const char *name) {
  const ox_attribute *attribute = ox_find_attribute(run, name, OX_INTS);
  return attribute ? (ox_list){attribute->items, attribute->count} : (ox_list){NULL, 0};
}

int ox_choice(ox_run *run, const char *name, const char *choices) {
  const ox_attribute *attribute = ox_find_attribute(run, name, OX_TEXT);
  const char *text = attribute ? *(const char **)attribute->items : "";
  const int choice = *text ? ox_find_word(choices, text) : 0;
  OX_SUPPORT(run, choice >= 0, "%s is '%.100s', not one of: %s", name, text, choices);
  return choice;
}

ox_list ox_ints_or_input(ox_run *run, const char *name, size_t input) {
  return ox_has(run, input) ? ox_input_ints(run, input) : ox_ints(run, name);
}

size_t ox_shape_of_list(ox_run *run, ox_list list, size_t *shape) {
  OX_SUPPORT(run, list.count <= OX_MAX_RANK, "a shape has rank %zu; the limit is %d", list.count,
             OX_MAX_RANK);
  for (size_t i = 0; i < list.count; i++) {
    shape[i] = ox_size(run, list.at[i]);
  }
  return list.count;
}

unsigned ox_axes_of_list(ox_run *run, ox_list list, size_t rank) {
  OX_SUPPORT(run, rank <= OX_MAX_RANK, "rank %zu is above the limit of %d", rank, OX_MAX_RANK);
  unsigned axes = 0;
  for (size_t i = 0; i < list.count; i++) {
    const size_t axis = ox_axis(run, list.at[i], rank);
    OX_REQUIRE(run, !(axes >> axis & 1), "axis %zu is given twice", axis);
    axes |= 1U << axis;
  }
  return axes;
}

void ox_require_rank(ox_run *run, ox_tensor x, size_t least, size_t most) {
  OX_REQUIRE(run, x.rank >= least && x.rank <= most, "%s should have rank %zu or %s",
             ox_describe(run, x), x.rank < least ? least : most, x.rank < least ? "more" : "less");
}

void ox_require_shape(ox_run *run, ox_tensor x, size_t rank, const size_t *shape) {
  const ox_tensor wanted = ox_view(run, NULL, x.type, rank, shape);
  OX_REQUIRE(run, !x.type || ox_same_shape(x, wanted), "%s should be %s", ox_describe(run, x),
             ox_describe(run, wanted));
}

void ox_require_same_type(ox_run *run, ox_tensor a, ox_tensor b) {
  OX_REQUIRE(run, a.type == b.type || !a.type || !b.type,
             "the inputs are %s and %s, but should have one type", ox_name(a.type),
             ox_name(b.type));
}

void ox_require_absent(ox_run *run, size_t input, const char *name) {
  OX_SUPPORT(run, !ox_has(run, input), "input %zu, %s, is not supported", input, name);
}

void ox_require_default(ox_run *run, const char *name, int64_t value) {
  OX_SUPPORT(run, ox_int(run, name, value) == value, "%s is supported only as %lld", name,
             (long long)value);
}

const ox_node *ox_follower(const ox_run *run) {
  const ox_node *node = run->node;
  const bool may_fuse = run->desc && run->model->optimized && !run->narrow && node->next &&
                        !(run->slice && node == run->slice->last);
  return may_fuse && node->output_count == 1 && node->outputs[0]->readers == 1 &&
                 node->outputs[0]->last_reader == node->next
             ? node->next
             : NULL;
}

const ox_node *ox_follower_of_type(const ox_run *run, const char *type) {
  const ox_node *next = ox_follower(run);
  return next && strcmp(next->op->name, type) == 0 ? next : NULL;
}
