/* `samebits check`: one model and its inputs, run in every way that this machine has. */
#include <inttypes.h>
#include <string.h>

#include "command.h"

/* With one output, this is that output's hash. */
static uint64_t hash_of(const tensors *outputs) {
  uint64_t hash = 0;
  for (size_t i = 0; i < outputs->count; i++) {
    hash = hash * UINT64_C(0x100000001b3) + samebits_onnx_hash(&outputs->at[i]);
  }
  return hash;
}

static bool is_finite(const tensor *t) {
  const uint64_t exponent = t->type == SAMEBITS_ONNX_FLOAT32    ? 0x7f800000
                            : t->type == SAMEBITS_ONNX_FLOAT16  ? 0x7c00
                            : t->type == SAMEBITS_ONNX_BFLOAT16 ? 0x7f80
                            : t->type == SAMEBITS_ONNX_FLOAT64  ? UINT64_C(0x7ff) << 52
                                                                : 0;
  const size_t width = samebits_onnx_type_bytes(t->type), size = exponent ? byte_count(t) : 0;
  for (size_t at = 0; at < size; at += width) {
    if ((little_endian((const uint8_t *)t->data + at, width) & exponent) == exponent) {
      return false;
    }
  }
  return true;
}

typedef struct {
  bool by_row, all_finite;
  size_t quantizers;
} findings;

static int inspect_step(void *host, const samebits_onnx_step *step) {
  findings *found = host;
  for (size_t i = 0; found->all_finite && i < step->output_count; i++) {
    if (!is_finite(&step->outputs[i])) {
      found->all_finite = false;
      print_node(step);
      printf(" is the first whose output is not finite\n");
    }
  }
  if (!found->by_row && strncmp(step->op, "DynamicQuantize", strlen("DynamicQuantize")) == 0) {
    found->quantizers++;
    print_node(step);
    printf(" takes one range from all of a batch's rows\n");
  }
  return 0;
}

/* Attention masks hold -Inf on purpose, so that is a fault only in the model's outputs. */
static bool report_findings(const findings *found, const tensors *outputs) {
  if (found->quantizers) {
    printf("With --quantize-by-row, each row gets a range of its own.\n");
  }
  for (size_t i = 0; i < outputs->count; i++) {
    if (!is_finite(&outputs->at[i])) {
      printf("The output %s is not finite.\n", outputs->at[i].name);
      return false;
    }
  }
  printf("Every output of %s is finite.\n", found->all_finite ? "every node" : "the model");
  return found->quantizers == 0;
}

static bool gives(const options *way, const tensors *inputs, uint64_t expected) {
  session self = open_session(way);
  tensors outputs = run_model(&self, inputs, NULL, NULL);
  const uint64_t hash = hash_of(&outputs);
  printf("%016" PRIx64 "  %s, %zu thread%s%s\n", hash, way->isa, way->threads,
         way->threads > 1 ? "s" : "", hash == expected ? "" : ": DIFFERENT");
  (void)fflush(stdout); /* the slowest ISA takes a while */
  free_tensors(&outputs);
  close_session(&self);
  return hash == expected;
}

static bool check_isas(const options *given, const tensors *inputs, uint64_t expected) {
  const size_t available = samebits_context_threads(NULL);
  const size_t most = given->threads ? given->threads : available > 3 ? available : 3;
  bool same = true;
  options way = *given;
  for (size_t i = 0; given->isa ? i == 0 : (way.isa = samebits_isa_name(i)) != NULL; i++) {
    /* One, two and the most. The later ISAs are slow, so they get only the most. */
    for (size_t threads = i ? most : 1; threads <= most; threads++) {
      way.threads = threads;
      if (threads <= 2 || threads == most) {
        same &= gives(&way, inputs, expected);
      }
    }
  }
  printf(same ? "Every way gives the same bits.\n"
              : "The bits differ, which is a fault in samebits. Please report it, with what "
                "`samebits diff` says of two traces.\n");
  return same;
}

int check_command(const options *given) {
  options plain = *given;
  plain.unoptimized = true;
  session unoptimized = open_session(&plain);
  tensors inputs = read_inputs(&unoptimized, given);
  findings found = {.by_row = given->quantize_by_row, .all_finite = true};
  tensors outputs = run_model(&unoptimized, &inputs, inspect_step, &found);
  bool sound = report_findings(&found, &outputs);

  printf("%016" PRIx64 "  %s, node by node\n", hash_of(&outputs),
         samebits_context_isa(unoptimized.context));
  sound &= check_isas(given, &inputs, hash_of(&outputs));

  session optimized = open_session(given);
  sound &= check_batches(&optimized, &unoptimized, &inputs);
  close_session(&optimized);
  free_tensors(&outputs);
  free_tensors(&inputs);
  close_session(&unoptimized);
  return sound ? EXIT_SAME : EXIT_DIFFERENT;
}
