/* The `samebits` command. A function that cannot do its job ends the program, through fail(). */
#ifndef SB_COMMAND_H
#define SB_COMMAND_H

#include <stdbool.h>
#include <stdio.h>

#include "samebits_onnx.h"

enum { EXIT_SAME = 0, EXIT_DIFFERENT = 1, EXIT_TROUBLE = 2 }; /* as in diff(1) */

typedef samebits_onnx_tensor tensor;
typedef int observer(void *host, const samebits_onnx_step *step);

typedef struct {
  char **files; /* the model and its inputs, or two traces */
  size_t file_count;
  const char *isa, *trace, *save;
  size_t threads;
  uint64_t seed;
  bool unoptimized, quantize_by_row, profile;
} options;

int run_command(const options *given);
int diff_command(const options *given);
int check_command(const options *given);

/* ---- support.c ---- */

typedef struct {
  uint8_t *data;
  size_t size;
} bytes;

_Noreturn void fail(const char *format, ...);
/* A copy of `data`, or zeros if that is NULL. A zero byte follows, which ends a string. */
void *copy_of(const void *data, size_t size);
/* Makes room for one more item after `count`. The array starts as NULL and grows only here. */
void *with_room(void *items, size_t count, size_t item_bytes);
/* A zero byte follows the contents. */
bytes read_file(const char *path);
FILE *create_file(const char *path);
void close_file(FILE *file, const char *path);
uint64_t little_endian(const uint8_t *at, size_t size);

/* ---- tensors.c ---- */

/* Owns the tensors' names and data. */
typedef struct {
  tensor *at;
  size_t count;
} tensors;

size_t element_count(const tensor *t);
size_t byte_count(const tensor *t);
bool same_shape(const tensor *a, const tensor *b);
/* Appends a copy. Data that is NULL becomes zeros. */
tensor *append_copy(tensors *list, const tensor *t);
void free_tensors(tensors *list);
void print_shape(FILE *file, const tensor *t);

/* ---- npy.c, npz.c and inflate.c. `path` is for messages. ---- */

void append_npy(tensors *list, const char *name, bytes file, const char *path);
bytes as_npy(const tensor *t);
void append_npz(tensors *list, bytes file, const char *path);
void save_npz(const tensors *list, const char *path);
/* Whether `packed` is a DEFLATE stream that fills `out` exactly. */
bool inflate(bytes packed, bytes out);

/* ---- session.c ---- */

typedef struct {
  samebits_context *context;
  samebits_onnx_model *model;
  uint64_t seed;
} session;

session open_session(const options *given);
void close_session(session *self);
tensors read_inputs(const session *self, const options *given);
/* Gives all of the model's outputs. On false, samebits_onnx_message() says why. */
bool try_run(const session *self, const tensors *inputs, observer *observe, void *host,
             tensors *outputs);
tensors run_model(const session *self, const tensors *inputs, observer *observe, void *host);
void print_node(const samebits_onnx_step *step);

/* ---- trace.c, profile.c and batches.c ---- */

enum { TRACE_FORMAT = 1 };

/* The session is unoptimized. */
tensors run_traced(const session *self, const tensors *inputs, const char *path);
void print_profile(const session *self, const tensors *inputs);
/* Prints a verdict. False if a row's result depends on its batch. */
bool check_batches(const session *optimized, const session *unoptimized, const tensors *inputs);

#endif
