/* Sequences, which exporters use for lists. They stay inside a model. */
#include <string.h>

#include "onnx/operator.h"

static ox_tensor sequence_input(ox_run *run) {
  const ox_tensor sequence = ox_input(run, 0);
  OX_REQUIRE(run, sequence.type == OX_SEQUENCE, "input 0 is not a sequence");
  return sequence;
}

static size_t position(ox_run *run, size_t input, ox_tensor sequence, bool may_be_end) {
  const int64_t length = (int64_t)sequence.shape[0];
  const int64_t given = ox_input_int(run, input, may_be_end ? length : -1);
  OX_REQUIRE(run, given >= -length && given < length + may_be_end,
             "position %lld is out of range for a sequence of %lld", (long long)given,
             (long long)length);
  return (size_t)(given < 0 ? given + length : given);
}

static void construct(ox_run *run) {
  const size_t count = run->node->input_count;
  ox_output(run, 0, ox_new_sequence(run, count ? ox_all_inputs(run) : NULL, count));
}

static void length(ox_run *run) {
  ox_output(run, 0, ox_int_tensor(run, (int64_t)sequence_input(run).shape[0]));
}

static void item_at(ox_run *run) {
  const ox_tensor sequence = sequence_input(run);
  ox_output(run, 0, ((const ox_tensor *)sequence.data)[position(run, 1, sequence, false)]);
}

/* SequenceErase, or with variant 1 SequenceInsert. */
static void edit(ox_run *run) {
  const size_t inserts = (size_t)ox_variant(run);
  const ox_tensor sequence = sequence_input(run);
  const ox_tensor *old = sequence.data;
  const size_t at = position(run, 1 + inserts, sequence, inserts);
  const size_t later = sequence.shape[0] - at - !inserts;
  ox_tensor *items = ox_temporary(run, sequence.shape[0] + 1, sizeof *items);
  memcpy(items, old, at * sizeof *items);
  items[at] = ox_optional(run, 1);
  memcpy(items + at + inserts, old + at + !inserts, later * sizeof *items);
  ox_output(run, 0, ox_new_sequence(run, items, at + inserts + later));
}

static void split(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const size_t axis = ox_axis(run, ox_int(run, "axis", 0), x.rank);
  const size_t size = x.shape[axis];
  const bool listed = ox_optional(run, 1).rank;
  const ox_list sizes = listed ? ox_input_ints(run, 1) : (ox_list){NULL, 0};
  const size_t even = listed ? 1 : ox_size(run, ox_input_int(run, 1, 1));
  OX_REQUIRE(run, even, "split is 0");
  const size_t count = listed ? sizes.count : (size + even - 1) / even;
  const bool drops_axis = !ox_has(run, 1) && !ox_int(run, "keepdims", 1);
  OX_SUPPORT(run, count <= OX_MAX_VALUES,
             "the sequence would have more than the limit of %d tensors", OX_MAX_VALUES);
  ox_tensor *items = ox_temporary(run, count, sizeof *items);
  for (size_t i = 0, start = 0; i < count; i++) {
    const size_t part = listed ? ox_size(run, sizes.at[i]) : ox_min(even, size - start);
    OX_REQUIRE(run, i + 1 < count ? part <= size - start : part == size - start,
               "the parts do not add up to %zu", size);
    items[i] = drops_axis ? ox_select(x, axis, i) : ox_narrow(x, axis, start, part);
    start += part;
  }
  ox_output(run, 0, ox_new_sequence(run, items, count));
}

static void concat(ox_run *run) {
  const ox_tensor sequence = sequence_input(run);
  const ox_tensor *items = sequence.data;
  const size_t count = sequence.shape[0];
  const bool stacks = ox_int(run, "new_axis", 0);
  OX_REQUIRE(run, count, "the sequence is empty");
  const size_t axis = ox_axis(run, ox_needed_int(run, "axis"), items->rank + stacks);
  ox_tensor *parts = ox_temporary(run, count, sizeof *parts);
  for (size_t i = 0; i < count; i++) {
    ox_require_rank(run, items[i], items->rank, items->rank);
    parts[i] = stacks ? ox_unsqueeze(run, items[i], axis) : items[i];
  }
  ox_output(run, 0, ox_concat(run, parts, count, axis));
}

/* Constants are shared between runs, and a sequence counts references. */
#define SEQUENCE(...) OX_OP(__VA_ARGS__, .never_folded = true, .takes_sequences = true)

const ox_operator ox_sequences_operators[] = {
    SEQUENCE("ConcatFromSequence", concat, 1, "axis new_axis"),
    SEQUENCE("SequenceAt", item_at, 2),
    SEQUENCE("SequenceConstruct", construct, OX_ANY),
    SEQUENCE("SequenceEmpty", construct, 0, "dtype"),
    SEQUENCE("SequenceErase", edit, 2),
    SEQUENCE("SequenceInsert", edit, 3, .variant = 1),
    SEQUENCE("SequenceLength", length, 1),
    OX_OP("SplitToSequence", split, 2, "axis keepdims", .never_folded = true),
    OX_END};
