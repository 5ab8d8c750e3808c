/* samebits_onnx: runs an ONNX file, with the same bits everywhere. See docs/onnx.md.
 *
 * Start every struct from zero, as designated initialisers do, and set its `size` if it has one.
 * A zeroed option means its default. Text is UTF-8. Any function may be called from several threads
 * at once, on one model too. A failure is explained by samebits_onnx_message(), and not by
 * samebits_status_message(). */
#ifndef SAMEBITS_ONNX_H
#define SAMEBITS_ONNX_H

#include "samebits.h"

/* Only the shared library's own build defines this. */
#ifndef SAMEBITS_ONNX_API
#define SAMEBITS_ONNX_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Explains this thread's last failing call to this library, until its next one. A bad file or input
 * is SAMEBITS_INVALID_ARGUMENT; a valid one beyond the engine is SAMEBITS_UNSUPPORTED. */
SAMEBITS_ONNX_API const char *samebits_onnx_message(void);

/* ---- Tensors ---- */

/* The numbers are those of ONNX's TensorProto.DataType, not those of samebits_dtype. */
typedef enum samebits_onnx_type {
  SAMEBITS_ONNX_FLOAT32 = 1,
  SAMEBITS_ONNX_UINT8 = 2,
  SAMEBITS_ONNX_INT8 = 3,
  SAMEBITS_ONNX_UINT16 = 4,
  SAMEBITS_ONNX_INT16 = 5,
  SAMEBITS_ONNX_INT32 = 6,
  SAMEBITS_ONNX_INT64 = 7,
  SAMEBITS_ONNX_BOOL = 9, /* a byte that is 0 or 1 */
  SAMEBITS_ONNX_FLOAT16 = 10,
  SAMEBITS_ONNX_FLOAT64 = 11,
  SAMEBITS_ONNX_UINT32 = 12,
  SAMEBITS_ONNX_UINT64 = 13,
  SAMEBITS_ONNX_BFLOAT16 = 16
} samebits_onnx_type;

/* NumPy's name, such as "float32", and an element's bytes. NULL and 0 for a type not listed. */
SAMEBITS_ONNX_API const char *samebits_onnx_type_name(size_t type);
SAMEBITS_ONNX_API size_t samebits_onnx_type_bytes(size_t type);

typedef struct samebits_onnx_tensor {
  const char *name;
  void *data;  /* dense, row-major, and aligned for its type */
  size_t type; /* a samebits_onnx_type */
  size_t rank;
  size_t shape[SAMEBITS_MAX_RANK];
} samebits_onnx_tensor;

/* 64-bit FNV-1a of the elements' little-endian bytes, with NaNs made canonical. */
SAMEBITS_ONNX_API uint64_t samebits_onnx_hash(const samebits_onnx_tensor *tensor);

/* ---- Loading. Nothing that is passed in is used afterwards, except the context. ---- */

typedef struct samebits_onnx_model samebits_onnx_model;

/* The contents of a file of external data, under the name by which the model refers to it. */
typedef struct samebits_onnx_file {
  const char *name;
  const void *data;
  size_t bytes;
} samebits_onnx_file;

typedef struct samebits_onnx_load_desc {
  size_t size;      /* sizeof(samebits_onnx_load_desc), which later releases may raise */
  const char *path; /* external data is looked for in `files`, and then beside the model */
  const void *data; /* the model's `bytes` bytes, in place of path; no file is then opened */
  size_t bytes;
  const samebits_onnx_file *files;
  size_t file_count;

  samebits_context *context; /* weights are packed for its ISA; NULL is the default context */
  size_t unoptimized;        /* if not 0, every node runs by itself; the bits are the same */
  /* If not 0, DynamicQuantizeLinear takes a range for each row, and not one for the whole batch.
   * This leaves the standard, and changes results. */
  size_t quantize_by_row;
} samebits_onnx_load_desc;

SAMEBITS_ONNX_API samebits_status samebits_onnx_load(const samebits_onnx_load_desc *desc,
                                                     samebits_onnx_model **model);
/* No run may be in progress. Outputs outlive their model. NULL is ignored. */
SAMEBITS_ONNX_API void samebits_onnx_model_free(samebits_onnx_model *model);

/* An input or output as the file declares it. It lasts as long as the model. */
typedef struct samebits_onnx_port {
  const char *name;
  size_t type;                            /* a samebits_onnx_type, or 0 if not declared */
  ptrdiff_t rank;                         /* -1 if not declared */
  int64_t shape[SAMEBITS_MAX_RANK];       /* -1 for a size that can vary */
  const char *symbols[SAMEBITS_MAX_RANK]; /* such a size's name, or NULL */
} samebits_onnx_port;

/* NULL past the last. An input that has an initializer is a weight, and is not listed. */
SAMEBITS_ONNX_API const samebits_onnx_port *samebits_onnx_input(const samebits_onnx_model *model,
                                                                size_t index);
SAMEBITS_ONNX_API const samebits_onnx_port *samebits_onnx_output(const samebits_onnx_model *model,
                                                                 size_t index);
/* The key of an entry of the file's metadata_props, and its value. NULL past the last. */
SAMEBITS_ONNX_API const char *samebits_onnx_metadata(const samebits_onnx_model *model, size_t index,
                                                     const char **value);

/* ---- Running ---- */

/* A node that has just run. It and all that it points to last until the observer returns. */
typedef struct samebits_onnx_step {
  const char *name; /* "" if the file gives none */
  const char *op;   /* its type, such as "MatMul" */
  size_t index;     /* its place among all of the file's nodes */
  size_t depth;     /* how many If, Loop, Scan or function nodes it is inside */
  /* An absent one, or a sequence, has type 0. An optimized model gives no data, and its step may
   * stand for several nodes. */
  const samebits_onnx_tensor *inputs, *outputs;
  size_t input_count, output_count;
  const uint8_t *is_weight; /* for each input, whether the file holds it */
} samebits_onnx_step;

typedef struct samebits_onnx_run_desc {
  size_t size; /* sizeof(samebits_onnx_run_desc), which later releases may raise */
  const samebits_onnx_tensor *inputs; /* all of the model's, by name, in any order; never written */
  size_t input_count;
  /* Give the name of each output that is wanted. A run that succeeds fills in the rest, and each
   * one's data, which is never NULL, is then the caller's to samebits_onnx_free(). */
  samebits_onnx_tensor *outputs;
  size_t output_count;

  samebits_context *context; /* on the ISA of the model's; default: the model's */
  uint64_t seed;             /* for random operators */
  /* Called after each node, on the calling thread. If it returns other than 0, the run stops with
   * SAMEBITS_INVALID_ARGUMENT. */
  int (*observer)(void *host, const samebits_onnx_step *step);
  void *host;
} samebits_onnx_run_desc;

SAMEBITS_ONNX_API samebits_status samebits_onnx_run(const samebits_onnx_model *model,
                                                    const samebits_onnx_run_desc *desc);
/* Frees an output's data. NULL is ignored. */
SAMEBITS_ONNX_API void samebits_onnx_free(void *data);

#ifdef __cplusplus
}
#endif

#endif
