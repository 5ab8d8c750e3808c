#include "pinned_call.h"

#include "ops/operations.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t count_of(const samebits_tensor *tensor) {
  size_t count = 1;
  for (size_t axis = 0; axis < tensor->rank; axis++)
    count *= tensor->shape[axis];
  return count;
}

char *nth_element(const samebits_tensor *tensor, size_t index) {
  ptrdiff_t offset = 0;
  for (size_t axis = tensor->rank; axis-- > 0; index /= tensor->shape[axis])
    offset += (ptrdiff_t)(index % tensor->shape[axis]) * tensor->strides[axis];
  return (char *)tensor->data + offset * (ptrdiff_t)sb_dtype_bytes(tensor->dtype);
}

uint64_t hash_of_outputs(const samebits_apply_desc *desc) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (size_t o = 0; o < SAMEBITS_MAX_OUTPUTS && desc->outputs[o]; o++) {
    const samebits_tensor *out = desc->outputs[o];
    for (size_t i = 0, count = count_of(out); i < count; i++) {
      const char *element = nth_element(out, i);
      for (size_t byte = 0; byte < sb_dtype_bytes(out->dtype); byte++)
        hash = (hash ^ (uint8_t)element[byte]) * 0x100000001b3U;
    }
  }
  return hash;
}

static bool ends_word(char letter) { return letter == 0 || letter == '\n' || letter == ' '; }

/* If the text goes on with that name and then a separator, steps up to the separator. */
static bool take(char **text, const char *name) {
  const size_t length = strlen(name);
  const bool found = strncmp(*text, name, length) == 0 && strchr(" :=,\n", (*text)[length]);
  *text += found ? length : 0;
  return found;
}

static size_t take_one_of(char **text, const char *const *names) {
  size_t index = 0;
  while (names[index] && !take(text, names[index]))
    index++;
  return index;
}

static void store(samebits_tensor *tensor, size_t i, double value) {
  const int64_t whole = (int64_t)floor(value);
  if (tensor->dtype == SAMEBITS_FLOAT32)
    ((float *)tensor->data)[i] = (float)value;
  else if (tensor->dtype == SAMEBITS_FLOAT64)
    ((double *)tensor->data)[i] = value;
  else /* its low bytes come first */
    memcpy(nth_element(tensor, i), &whole, sb_dtype_bytes(tensor->dtype));
}

static void read_input(char **text, samebits_tensor *tensor, uint32_t *state) {
  const double low = strtod(*text + 1, text), high = strtod(*text + 1, text);
  if (ends_word((*text)[1]))
    ++*text;
  while (!ends_word(**text) && tensor->rank < SAMEBITS_MAX_RANK)
    tensor->shape[tensor->rank++] = (size_t)strtoull(*text + 1, text, 10);
  size_t count = 1;
  for (size_t axis = tensor->rank; axis-- > 0; count *= tensor->shape[axis])
    tensor->strides[axis] = (ptrdiff_t)count;
  tensor->data = calloc(count + 1, sb_dtype_bytes(tensor->dtype));
  for (size_t i = 0; i < count; i++) {
    *state = *state * 1664525 + 1013904223;
    store(tensor, i, low + (high - low) * (*state * 0x1p-32));
  }
}

static void read_option(char **text, const sb_option *option, samebits_apply_desc *desc) {
  void *field = (char *)desc + option->offset;
  size_t i = 0;
  for (; **text == ',' || **text == '='; i++) {
    if (ends_word(*++*text))
      break;
    if (option->names)
      ((size_t *)field)[i] = take_one_of(text, option->names);
    else if (option->type == SB_OPTION_AXES)
      *(size_t *)field |= (size_t)1 << strtoul(*text, text, 10);
    else if (option->type == SB_OPTION_INTEGER || option->type == SB_OPTION_BITS)
      ((int64_t *)field)[i] = strtoll(*text, text, 10);
    else if (option->type == SB_OPTION_DOUBLE)
      ((double *)field)[i] = strtod(*text, text);
    else if (option->type == SB_OPTION_FLOAT || option->type == SB_OPTION_MAGNITUDE)
      ((float *)field)[i] = (float)strtod(*text, text);
    else
      ((size_t *)field)[i] = (size_t)strtoull(*text, text, 10);
  }
  if (option > sb_options && option[-1].type == SB_OPTION_COUNT)
    *(size_t *)((char *)desc + option[-1].offset) = i;
}

static const char *open_outputs(pinned_call *call) {
  samebits_tensor *outputs = call->operands + SAMEBITS_MAX_INPUTS;
  const samebits_status status = samebits_apply_outputs(&call->desc, outputs);
  if (status != SAMEBITS_OK)
    return samebits_status_message(status);
  for (size_t o = 0; sb_signatures[call->desc.op].outputs[o].name; o++) {
    outputs[o].data = calloc(count_of(&outputs[o]) + 1, sb_dtype_bytes(outputs[o].dtype));
    call->desc.outputs[o] = &outputs[o];
  }
  return NULL;
}

const char *open_pinned_call(pinned_call *call, const char *text) {
  char *rest = (char *)text; /* as strtod() wants it */
  *call = (pinned_call){{.size = sizeof call->desc}};
  samebits_apply_desc *desc = &call->desc;
  while (desc->op < sb_op_limit &&
         !(sb_operations[desc->op].name && take(&rest, sb_operations[desc->op].name)))
    desc->op++;
  uint32_t state = 1;
  for (size_t inputs = 0; *rest == ' ';) {
    rest++;
    const sb_option *option = sb_options;
    while (option->name && !take(&rest, option->name))
      option++;
    if (option->name) {
      read_option(&rest, option, desc);
    } else if (inputs < SAMEBITS_MAX_INPUTS && !take(&rest, "-")) {
      call->operands[inputs].dtype = take_one_of(&rest, sb_dtype_names);
      if (*rest != ':')
        break;
      read_input(&rest, &call->operands[inputs], &state);
      desc->inputs[inputs] = &call->operands[inputs];
    }
    inputs += !option->name;
  }
  return *rest && *rest != '\n' ? "it has a word that is no op, input or option"
                                : open_outputs(call);
}

void close_pinned_call(pinned_call *call) {
  for (size_t i = 0; i < OPERANDS; i++)
    free(call->operands[i].data);
}
