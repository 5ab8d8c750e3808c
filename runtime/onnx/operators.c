#include <string.h>

#include "onnx/operator.h"

/* One for each table in operators/. */
#define FAMILIES(X)                                                                                \
  X(attention)                                                                                     \
  X(block_weights)                                                                                 \
  X(control)                                                                                       \
  X(convolution)                                                                                   \
  X(einsum)                                                                                        \
  X(elementwise)                                                                                   \
  X(exact)                                                                                         \
  X(generators)                                                                                    \
  X(indexing)                                                                                      \
  X(integer_convolution)                                                                           \
  X(matmul)                                                                                        \
  X(microsoft_attention)                                                                           \
  X(microsoft_layers)                                                                              \
  X(movement)                                                                                      \
  X(norms)                                                                                         \
  X(pooling)                                                                                       \
  X(quantization)                                                                                  \
  X(recurrent)                                                                                     \
  X(reductions)                                                                                    \
  X(regions)                                                                                       \
  X(resampling)                                                                                    \
  X(rotary)                                                                                        \
  X(sequences)                                                                                     \
  X(shapes)                                                                                        \
  X(signal)                                                                                        \
  X(sorting)

#define DECLARE(family) extern const ox_operator ox_##family##_operators[];
#define LIST(family) ox_##family##_operators,
FAMILIES(DECLARE)
static const ox_operator *const families[] = {FAMILIES(LIST) NULL};

const ox_operator *ox_find_operator(const char *name) {
  for (size_t i = 0; families[i]; i++) {
    for (const ox_operator *op = families[i]; op->name; op++) {
      if (*op->name == *name && strcmp(op->name, name) == 0) {
        return op;
      }
    }
  }
  return NULL;
}

const char *ox_type_of_node(const ox_node *node) {
  const char *dot = strrchr(node->op->name, '.');
  return dot ? dot + 1 : node->op->name;
}

int ox_find_word(const char *words, const char *word) {
  for (int place = 0; words && *words; place++) {
    const size_t length = strcspn(words, " ");
    if (strncmp(words, word, length) == 0 && !word[length]) {
      return place;
    }
    words += length + (words[length] == ' ');
  }
  return -1;
}
