/* Whether a row's result depends on the rest of its batch, and through which node. */
#include <stdlib.h>
#include <string.h>

#include "command.h"

typedef struct {
  const tensors *inputs;
  bool *is_batched; /* for each input, whether its first axis is the batch */
  size_t given_rows;
} batch;

static bool first_axis_varies(const session *self, const tensor *input) {
  const samebits_onnx_port *port = NULL;
  for (size_t i = 0; (port = samebits_onnx_input(self->model, i)); i++) {
    if (strcmp(port->name, input->name) == 0) {
      return input->rank > 0 && input->shape[0] > 0 && (port->rank < 0 || port->shape[0] < 0);
    }
  }
  return false;
}

static batch find_batch(const session *self, const tensors *inputs) {
  batch found = {inputs, copy_of(NULL, inputs->count * sizeof(bool)), 0};
  for (size_t i = 0; i < inputs->count; i++) {
    if (first_axis_varies(self, &inputs->at[i])) {
      found.given_rows = found.given_rows ? found.given_rows : inputs->at[i].shape[0];
      found.is_batched[i] = inputs->at[i].shape[0] == found.given_rows;
    }
  }
  return found;
}

/* Another row that the model should accept: the first one backwards, and with larger floats. */
static void invent_row(const tensor *input, size_t row_bytes, uint8_t *row) {
  const size_t width = samebits_onnx_type_bytes(input->type);
  for (size_t at = 0; at < row_bytes; at += width) {
    memcpy(row + at, (const uint8_t *)input->data + row_bytes - width - at, width);
    if (input->type == SAMEBITS_ONNX_FLOAT32) {
      float value;
      memcpy(&value, row + at, width);
      value *= 2;
      memcpy(row + at, &value, width);
    }
  }
}

/* Runs the rows with these numbers. A number past the given rows stands for an invented one. */
static bool run_rows(const session *self, const batch *all, const size_t *rows, size_t count,
                     observer *observe, void *host, tensors *outputs) {
  tensors inputs = {0};
  for (size_t i = 0; i < all->inputs->count; i++) {
    const tensor *given = &all->inputs->at[i];
    if (!all->is_batched[i]) {
      append_copy(&inputs, given);
      continue;
    }
    tensor chosen = *given;
    chosen.shape[0] = count;
    chosen.data = NULL;
    uint8_t *to = append_copy(&inputs, &chosen)->data;
    const size_t row_bytes = byte_count(given) / all->given_rows;
    for (const size_t *row = rows; row < rows + count; row++, to += row_bytes) {
      if (*row < all->given_rows) {
        memcpy(to, (const uint8_t *)given->data + *row * row_bytes, row_bytes);
      } else {
        invent_row(given, row_bytes, to);
      }
    }
  }
  const bool ran = try_run(self, &inputs, observe, host, outputs);
  free_tensors(&inputs);
  return ran;
}

/* ---- Finding the node. Wherever a node's output keeps the batch axis, each of its elements for
 * the rows (a, b) is the one at that place for (a, a) or for (b, b), unless rows were mixed. ----
 */

typedef struct {
  tensors pure[2]; /* every output of every node, for (a, a) and for (b, b) */
  size_t next;
  bool found;
} search;

static int keep_outputs(void *host, const samebits_onnx_step *step) {
  for (size_t i = 0; i < step->output_count; i++) {
    append_copy(host, &step->outputs[i]);
  }
  return 0;
}

static bool is_mixed(const tensor *both, const tensor *a, const tensor *b) {
  const size_t width = samebits_onnx_type_bytes(both->type);
  const size_t size = same_shape(both, a) && same_shape(both, b) ? byte_count(both) : 0;
  for (size_t at = 0; at < size; at += width) {
    const char *element = (const char *)both->data + at;
    if (memcmp(element, (const char *)a->data + at, width) != 0 &&
        memcmp(element, (const char *)b->data + at, width) != 0) {
      return true;
    }
  }
  return false;
}

static int find_mixing(void *host, const samebits_onnx_step *step) {
  search *self = host;
  for (size_t i = 0; i < step->output_count && !self->found; i++, self->next++) {
    self->found =
        self->next < self->pure[0].count && self->next < self->pure[1].count &&
        is_mixed(&step->outputs[i], &self->pure[0].at[self->next], &self->pure[1].at[self->next]);
    if (self->found) {
      print_node(step);
      printf(" is the first that mixes the rows\n");
    }
  }
  return self->found;
}

static void name_mixing_node(const session *unoptimized, const batch *all, size_t other_row) {
  const size_t rows[3][2] = {{0, 0}, {other_row, other_row}, {0, other_row}};
  search self = {0};
  for (size_t i = 0; i < 3; i++) {
    tensors outputs;
    run_rows(unoptimized, all, rows[i], 2, i < 2 ? keep_outputs : find_mixing,
             i < 2 ? (void *)&self.pure[i] : (void *)&self, &outputs);
    free_tensors(&outputs);
  }
  if (!self.found) {
    printf("No node was seen to mix the rows' values. A node may read the batch's size, or a row's "
           "place in it, as random operators do.\n");
  }
  free_tensors(&self.pure[0]);
  free_tensors(&self.pure[1]);
}

/* ---- Comparing the outputs ---- */

typedef enum { SAME, NOT_COMPARED, DIFFERENT } verdict; /* the later outweighs the earlier */

static verdict compare_row(const tensor *together, size_t count, size_t place,
                           const tensor *alone) {
  tensor row = *together;
  row.shape[0] = 1;
  if (row.rank == 0 || together->shape[0] != count || !same_shape(&row, alone)) {
    printf("The output %s is not compared: its shape in a batch of %zu is not that of %zu rows.\n",
           row.name, count, count);
    return NOT_COMPARED;
  }
  row.data = (char *)row.data + place * byte_count(&row);
  if (samebits_onnx_hash(&row) == samebits_onnx_hash(alone)) {
    return SAME;
  }
  printf("Row %zu of the output %s differs, alone and in a batch of %zu.\n", place, row.name,
         count);
  return DIFFERENT;
}

/* `alone` has the outputs of each distinct row, and the batch cycles through them. */
static verdict compare_batch(const tensors *together, size_t count, const tensors *alone,
                             size_t distinct, size_t *culprit) {
  verdict worst = SAME;
  for (size_t i = 0; i < together->count && worst != DIFFERENT; i++) {
    verdict found = SAME;
    for (size_t place = 0; place < count && found == SAME; place++) {
      *culprit = place % distinct;
      found = compare_row(&together->at[i], count, place, &alone[*culprit].at[i]);
    }
    worst = found > worst ? found : worst;
  }
  return worst;
}

bool check_batches(const session *optimized, const session *unoptimized, const tensors *inputs) {
  const batch all = find_batch(optimized, inputs);
  if (all.given_rows == 0) {
    printf("Batches are not tried: no input has a first axis that can vary.\n");
    free(all.is_batched);
    return true;
  }
  const size_t distinct = all.given_rows > 1 ? all.given_rows : 2, most = distinct + 1;
  size_t *rows = copy_of(NULL, most * sizeof *rows), culprit = 0;
  tensors *alone = copy_of(NULL, distinct * sizeof *alone);
  bool ran = true;
  for (size_t row = 0; ran && row < distinct; row++) {
    rows[row] = row;
    ran = run_rows(optimized, &all, &rows[row], 1, NULL, NULL, &alone[row]);
  }
  verdict found = SAME;
  for (size_t count = distinct; ran && found == SAME && count <= most; count++) {
    tensors together;
    ran = run_rows(optimized, &all, rows, count, NULL, NULL, &together);
    found = compare_batch(&together, count, alone, distinct, &culprit);
    free_tensors(&together);
  }
  if (!ran) {
    printf("Batches are not compared, since one did not run: %s\n", samebits_onnx_message());
  } else if (found == DIFFERENT) {
    name_mixing_node(unoptimized, &all, culprit ? culprit : 1);
  } else if (found == SAME) {
    printf("Each row has the same bits alone and in batches of %zu and %zu.\n", distinct, most);
  }
  for (size_t row = 0; row < distinct; row++) {
    free_tensors(&alone[row]);
  }
  free(alone);
  free(rows);
  free(all.is_batched);
  return found != DIFFERENT;
}
