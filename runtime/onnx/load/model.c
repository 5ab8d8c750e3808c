/* samebits_onnx_load(), and what a model owns. */
#include <stdlib.h>
#include <string.h>

#include "onnx/load/loader.h"

enum { MODEL_METADATA = 14, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { CHUNK_BYTES = 16384, SPARE_SLOTS_PER_NODE = 4 /* for the inputs that prepare() replaces */ };

struct ox_owned {
  struct ox_owned *next;
  samebits_weights *weights;
  size_t used, room;
  uint64_t memory[];
};

static struct ox_owned *add_owned(samebits_onnx_model *model, size_t room) {
  struct ox_owned *owned = calloc(1, sizeof *owned + room);
  if (owned) {
    *owned = (struct ox_owned){.next = model->owned, .room = room};
    model->owned = owned;
  }
  return owned;
}

void *ox_own(ox_loader *loader, uint64_t count, size_t bytes_each) {
  samebits_onnx_model *model = loader->model;
  OX_SUPPORT(loader->run, count <= (OX_MAX_GRAPH_BYTES - model->owned_bytes) / bytes_each,
             "the model's names, nodes and attributes take more than the limit of %llu MiB",
             (unsigned long long)(OX_MAX_GRAPH_BYTES >> 20));
  const size_t bytes = ((size_t)count * bytes_each + 7) / 8 * 8;
  model->owned_bytes += bytes;
  struct ox_owned *owned = model->owned;
  if (!owned || bytes > owned->room - owned->used) {
    owned = ox_allocated(loader->run, add_owned(model, ox_max(bytes, CHUNK_BYTES)));
  }
  owned->used += bytes;
  return (char *)owned->memory + owned->used - bytes;
}

ox_tensor ox_keep_packed(ox_run *run, ox_tensor like, samebits_weights *weights) {
  struct ox_owned *owned = add_owned(run->loader->model, CHUNK_BYTES / 16);
  if (owned) {
    owned->weights = weights;
  } else {
    samebits_weights_free(weights);
  }
  ox_allocated(run, owned);
  like = ox_view(run, NULL, like.type, like.rank, like.shape);
  like.packed = weights;
  return like;
}

static void open_model(ox_loader *loader) {
  static const char pointer[] = "version https://git-lfs";
  const samebits_onnx_load_desc *desc = loader->desc;
  ox_run *run = loader->run;
  OX_REQUIRE(run, desc->path ? !desc->data : desc->data || !desc->bytes,
             "give one of path and data");
  OX_REQUIRE(run, desc->files || !desc->file_count, "files is NULL");
  if (desc->path) {
    loader->file = ox_open_file(desc->path, &loader->bytes);
    OX_REQUIRE(run, loader->file, "cannot open '%.500s' as a file", desc->path);
  } else {
    loader->window = desc->data;
    loader->bytes = loader->window_span.end = desc->bytes;
  }
  OX_REQUIRE(run, loader->bytes, "the model is empty");
  loader->fields_left = OX_FIELDS_PER_BYTE * loader->bytes + OX_EXTRA_FIELDS;
  char start[sizeof pointer] = {0};
  ox_read_span(loader, (ox_span){0, loader->bytes < sizeof start ? 0 : sizeof start - 1}, start);
  OX_REQUIRE(run, strcmp(start, pointer) != 0,
             "the file is a Git LFS pointer, not the model; fetch the model with `git lfs pull`");
}

static void parse_metadata(ox_loader *loader, ox_span message) {
  samebits_onnx_model *model = loader->model;
  const size_t count = ox_count_fields(loader, message, MODEL_METADATA);
  model->metadata = ox_own(loader, count, 2 * sizeof *model->metadata);
  ox_field entry = {.rest = message};
  while (model->metadata_count < count && ox_next_field(loader, &entry, MODEL_METADATA)) {
    const char **pair = model->metadata + 2 * model->metadata_count++;
    pair[0] = ox_get_text(loader, entry.span, ENTRY_KEY);
    pair[1] = ox_get_text(loader, entry.span, ENTRY_VALUE);
  }
}

static void load(ox_run *run, void *argument) {
  static const uint16_t byte_order = 1;
  const samebits_onnx_load_desc *desc = argument;
  ox_check_desc(run, desc, sizeof *desc);
  OX_SUPPORT(run, *(const char *)&byte_order, "big-endian machines are not supported");
  ox_loader *loader = run->loader = ox_allocated(run, calloc(1, sizeof *loader));
  samebits_onnx_model *model = ox_allocated(run, calloc(1, sizeof *model));
  loader->run = run;
  loader->desc = desc;
  run->model = loader->model = model;
  run->context = model->context = desc->context;
  ox_check(run, samebits_linear(desc->context, 0, 0, 0, NULL, NULL, NULL, NULL)); /* the context */
  model->isa = samebits_context_isa(desc->context);
  model->optimized = !desc->unoptimized;
  model->quantize_by_row = desc->quantize_by_row != 0;
  model->returns = ox_returns_create(run);
  model->idle_arenas = ox_own(loader, OX_IDLE_ARENAS, sizeof *model->idle_arenas);

  open_model(loader);
  ox_parse_model(loader, (ox_span){0, loader->bytes});
  parse_metadata(loader, (ox_span){0, loader->bytes});
  OX_SUPPORT(run, !loader->unlisted, "the model needs what is not supported:%s\n  and %zu more",
             loader->refusals, loader->unlisted);
  OX_SUPPORT(run, !loader->refused, "the model needs what is not supported:%s", loader->refusals);

  model->slot_count = loader->values;
  run->arena = model->constants =
      ox_arena_create(run, loader->values + SPARE_SLOTS_PER_NODE * loader->nodes);
  ox_optimize(loader, model->graph);
  ox_arena_trim(model->constants, 0);
}

static void refuse_null(ox_run *run, void *argument) { OX_REQUIRE(run, argument, "model is NULL"); }

samebits_status samebits_onnx_load(const samebits_onnx_load_desc *desc,
                                   samebits_onnx_model **model) {
  ox_run run = {0};
  if (!model) {
    return ox_attempt(&run, refuse_null, NULL);
  }
  const samebits_status status = ox_attempt(&run, load, (void *)desc);
  *model = status == SAMEBITS_OK ? run.loader->model : NULL;
  if (run.loader) {
    ox_close_file(run.loader->file);
    ox_close_file(run.loader->external_file);
    samebits_onnx_model_free(*model ? NULL : run.loader->model);
    free(run.loader);
  }
  return status;
}

void samebits_onnx_model_free(samebits_onnx_model *model) {
  if (!model) {
    return;
  }
  for (size_t i = 0; model->idle_arenas && i < OX_IDLE_ARENAS; i++) {
    ox_arena_free(atomic_load(&model->idle_arenas[i]));
  }
  ox_arena_free(model->constants);
  ox_returns_close(model->returns);
  for (struct ox_owned *owned = model->owned, *next; owned; owned = next) {
    next = owned->next;
    samebits_weights_free(owned->weights);
    free(owned);
  }
  free(model);
}

const samebits_onnx_port *samebits_onnx_input(const samebits_onnx_model *model, size_t index) {
  return model && index < model->graph->input_count ? &model->graph->input_ports[index] : NULL;
}

const samebits_onnx_port *samebits_onnx_output(const samebits_onnx_model *model, size_t index) {
  return model && index < model->graph->output_count ? &model->graph->output_ports[index] : NULL;
}

const char *samebits_onnx_metadata(const samebits_onnx_model *model, size_t index,
                                   const char **value) {
  const bool exists = model && index < model->metadata_count;
  if (value) {
    *value = exists ? model->metadata[2 * index + 1] : NULL;
  }
  return exists ? model->metadata[2 * index] : NULL;
}
