/* Operands are multiplied from left to right. A label that only one of a pair has, and that nothing
 * later needs, is summed first. The terms of a product run through the labels that it sums in the
 * left operand's order. */
#include <string.h>

#include "onnx/operator.h"

/* A label is a letter, or for the axes of an ellipsis 1 for the last, 2 for the one before... */
enum { LABELS = 128 };

typedef struct {
  ox_tensor x;
  char labels[OX_MAX_RANK + 1];
} operand;

/* Reads up to a comma or an arrow. Each axis that the letters leave over is the ellipsis's. */
static const char *read_labels(ox_run *run, const char *text, size_t rank, bool is_result,
                               char *labels) {
  const char *end = text + strcspn(text, ",-");
  size_t letters = 0;
  for (const char *c = text; c < end; c++) {
    letters += *c != '.' && *c != ' ';
  }
  size_t hidden = is_result ? rank : rank - ox_min(rank, letters);
  size_t count = 0;
  OX_SUPPORT(run, letters + (memchr(text, '.', (size_t)(end - text)) ? hidden : 0) <= OX_MAX_RANK,
             "the equation has a term with more than the limit of %d axes", OX_MAX_RANK);
  for (const char *c = text; c < end; c++) {
    if (strncmp(c, "...", 3) == 0) {
      for (c += 2; hidden && count < OX_MAX_RANK; hidden--) {
        labels[count++] = (char)hidden;
      }
    } else if (*c != ' ') {
      OX_REQUIRE(run, (*c | 0x20) >= 'a' && (*c | 0x20) <= 'z',
                 "the equation has a stray character");
      labels[count++] = *c;
    }
  }
  labels[count] = 0;
  OX_REQUIRE(run, is_result || count == rank, "the equation has %zu labels for a rank of %zu",
             count, rank);
  return end;
}

static size_t axis_of(const operand *a, char label) {
  return (size_t)(strchr(a->labels, label) - a->labels);
}

static void drop_axis(operand *a, size_t axis) {
  a->x = ox_select(a->x, axis, 0);
  memmove(a->labels + axis, a->labels + axis + 1, OX_MAX_RANK - axis);
}

/* Takes diagonals, and sums the labels that have no uses left and are not in `other`. */
static void simplify(ox_run *run, operand *a, const size_t *uses, const char *other) {
  for (size_t i = a->x.rank; i-- > 0;) {
    const char label = a->labels[i];
    const size_t first = axis_of(a, label);
    if (first != i) {
      OX_REQUIRE(run, a->x.shape[first] == a->x.shape[i], "a diagonal's axes differ in size");
      a->x.strides[first] += a->x.strides[i];
      drop_axis(a, i);
    } else if (!uses[(size_t)label] && !strchr(other, label)) {
      a->x = ox_reduce(run, SAMEBITS_SUM, a->x, 1U << i);
      drop_axis(a, i);
    }
  }
}

static ox_tensor arranged(const operand *a, const char *labels) {
  size_t order[OX_MAX_RANK] = {0};
  for (size_t i = 0; i < a->x.rank; i++) {
    order[i] = axis_of(a, labels[i]);
  }
  return ox_permute(a->x, order);
}

/* As [batch..., first, second], each of the last two merged from its labels. */
static ox_tensor as_matrices(ox_run *run, const operand *a, const char *batch, const char *first,
                             const char *second) {
  char labels[OX_MAX_RANK + 1] = {0};
  const size_t start = strlen(batch);
  const size_t middle = start + strlen(first);
  memcpy(labels, batch, start); /* NOLINT(bugprone-not-null-terminated-result): zeroed above */
  memcpy(labels + start, first, middle - start);
  memcpy(labels + middle, second, a->x.rank - middle);
  return ox_merge(run, ox_merge(run, arranged(a, labels), middle, a->x.rank), start, middle);
}

static void append(char *labels, char label) { labels[strlen(labels)] = label; }

static operand contract(ox_run *run, operand a, operand b, const size_t *uses) {
  char batch[3 * OX_MAX_RANK] = {0};
  char rows[OX_MAX_RANK + 1] = {0};
  char terms[OX_MAX_RANK + 1] = {0};
  char columns[OX_MAX_RANK + 1] = {0};
  for (const char *label = a.labels; *label; label++) {
    const bool shared = strchr(b.labels, *label);
    append(!shared ? rows : uses[(size_t)*label] ? batch : terms, *label);
    if (shared) { /* a size of 1 repeats */
      ox_tensor both[] = {ox_move_axis(a.x, axis_of(&a, *label), 0),
                          ox_move_axis(b.x, axis_of(&b, *label), 0)};
      const size_t size = both[both[0].shape[0] == 1].shape[0];
      for (size_t i = 0; i < 2; i++) {
        operand *each = i ? &b : &a;
        ox_tensor wanted = each->x;
        wanted.shape[axis_of(each, *label)] = size;
        each->x = ox_expand(run, each->x, wanted.rank, wanted.shape);
      }
    }
  }
  for (const char *label = b.labels; *label; label++) {
    if (!strchr(a.labels, *label)) {
      append(columns, *label);
    }
  }
  const ox_tensor product = ox_matmul(run, as_matrices(run, &a, batch, rows, terms),
                                      as_matrices(run, &b, batch, terms, columns), OX_NONE);
  size_t shape[3 * OX_MAX_RANK];
  size_t rank = 0;
  for (const char *const *part = (const char *const[]){batch, rows, columns, NULL}; *part; part++) {
    for (size_t i = 0, count = strlen(*part); i < count; i++, rank++) {
      const operand *source = *part == columns ? &b : &a;
      shape[rank] = source->x.shape[axis_of(source, (*part)[i])];
      batch[rank] = (*part)[i];
    }
  }
  operand result = {ox_reshape(run, product, rank, shape), {0}};
  memcpy(result.labels, batch, rank);
  return result;
}

static void einsum(ox_run *run) {
  const char *text = *(const char **)ox_needed_attribute(run, "equation", OX_TEXT)->items;
  const size_t count = ox_max(run->node->input_count, 1);
  operand *operands = ox_temporary(run, count, sizeof *operands);
  size_t uses[LABELS] = {0}; /* by the operands still to come, and by the result */
  for (size_t i = 0; i < count; i++) {
    OX_REQUIRE(run, !i || *text++ == ',', "the equation has fewer terms than there are inputs");
    operands[i].x = ox_widened(run, i);
    text = read_labels(run, text, operands[i].x.rank, false, operands[i].labels);
    for (const char *label = operands[i].labels; *label; label++) {
      uses[(size_t)*label]++;
    }
  }
  size_t hidden = 0;
  while (uses[hidden + 1]) {
    hidden++;
  }
  char implicit[LABELS] = "...";
  for (int label = 'A'; label <= 'z'; label++) {
    append(implicit, (char)(uses[label] == 1 ? label : 0));
  }
  char result[OX_MAX_RANK + 1];
  OX_REQUIRE(run, !*text || strncmp(text, "->", 2) == 0,
             "the equation has more terms than there are inputs");
  OX_REQUIRE(run, !*read_labels(run, *text ? text + 2 : implicit, hidden, true, result),
             "the equation has two results");
  for (const char *label = result; *label; label++) {
    OX_REQUIRE(run, uses[(size_t)*label]++ && !strchr(label + 1, *label),
               "the result has a label twice, or one that no input has");
  }

  operand y = operands[0];
  for (size_t i = 0; i < count; i++) {
    for (const char *label = operands[i].labels; *label; label++) {
      uses[(size_t)*label]--;
    }
    simplify(run, i ? &operands[i] : &y, uses, i ? y.labels : "");
    y = i ? contract(run, y, operands[i], uses) : y;
  }
  ox_output(run, 0, arranged(&y, result));
}

const ox_operator ox_einsum_operators[] = {OX_OP("Einsum", einsum, OX_ANY, "equation"), OX_END};
