#include "core/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/checks.h"
#include "core/scratch.h"
#include "platform/cpu_features.h"
#include "platform/os.h"
#include "threads/pool.h"
#include "tuning.h"

typedef struct {
  samebits_context context;
  sb_pool pool;
  sb_scratch_cache scratch, tables[SB_KEPT_TABLES];
} owner;

static const sb_isa *usable_isa(size_t index) {
  for (const sb_kernels *const *kernels = sb_isas; *kernels; kernels++) {
    const sb_isa *isa = (const sb_isa *)*kernels;
    if ((isa->cpu_features & ~sb_this_cpu()->features) == 0 && index-- == 0) {
      return isa;
    }
  }
  return NULL;
}

const char *samebits_isa_name(size_t index) {
  const sb_isa *isa = usable_isa(index);
  return isa ? isa->name : NULL;
}

static const char *skip_blanks(const char *text) { return text + strspn(text, " \t\r\n"); }

/* In ASCII rather than by locale, in which "I" need not be a capital "i". */
static bool spells(const char *text, const char *name) {
  for (text = skip_blanks(text); *name; text++, name++) {
    if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *name) {
      return false;
    }
  }
  return *skip_blanks(text) == '\0';
}

static samebits_status find_isa(const char *argument, const char *text, const sb_isa **found) {
  char choices[96] = "";
  for (size_t i = 0; usable_isa(i); i++) {
    if (spells(text, usable_isa(i)->name)) {
      *found = usable_isa(i);
      return SAMEBITS_OK;
    }
    const size_t used = strlen(choices);
    (void)snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "",
                   usable_isa(i)->name);
  }
  return SB_FAIL(SAMEBITS_UNSUPPORTED, "%s is \"%.*s\", but this machine runs only %s", argument,
                 (int)sb_min(strcspn(text, "\r\n"), 40), text, choices);
}

static void set_up(owner *self, const sb_isa *isa, const samebits_context_options *options) {
  self->context = (samebits_context){
      .kernels = (const sb_kernels *)isa,
      .threads = options->threads ? options->threads : sb_min(sb_cpu_count(), SAMEBITS_MAX_THREADS),
      .parallel_for = options->parallel_for ? options->parallel_for : sb_pool_run,
      .host = options->parallel_for ? options->host : &self->pool,
      .scratch = &self->scratch,
      .tables = self->tables,
      .l1_bytes = sb_this_cpu()->caches.l1_bytes,
      .cache_bytes = sb_this_cpu()->caches.l2_bytes,
      .least_task_ticks = SB_LEAST_TASK_CYCLES * SB_CYCLE,
  };
}

static void tear_down(owner *self) {
  sb_pool_close(&self->pool);
  sb_scratch_clear(&self->scratch);
  for (size_t i = 0; i < SB_KEPT_TABLES; i++) {
    sb_scratch_clear(&self->tables[i]);
  }
}

samebits_status samebits_context_create(const samebits_context_options *options,
                                        samebits_context **context) {
  static const samebits_context_options defaults = {0};
  options = options ? options : &defaults;
  SB_TRY(sb_check_given(context, "context"));
  SB_TRY(sb_check_reserved(options->reserved, sizeof options->reserved));
  SB_REFUSE_IF(options->threads > SAMEBITS_MAX_THREADS, "threads is %zu; the most is %d",
               options->threads, SAMEBITS_MAX_THREADS);
  const sb_isa *isa = usable_isa(0);
  if (options->isa) {
    SB_TRY(find_isa("isa", options->isa, &isa));
  }
  owner *self = calloc(1, sizeof *self);
  if (!self) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  set_up(self, isa, options);
  *context = &self->context;
  return SAMEBITS_OK;
}

void samebits_context_free(samebits_context *context) {
  if (context) {
    tear_down((owner *)context);
    free(context);
  }
}

/* NULL if the variable is unset or blank. */
static const char *variable(const char *name) {
  const char *text = getenv(name); /* NOLINT(concurrency-mt-unsafe): C has no safe one */
  return text && *skip_blanks(text) ? skip_blanks(text) : NULL;
}

static size_t threads_from_environment(void) {
  const char *text = variable("SAMEBITS_NUM_THREADS");
  if (!text) {
    return 0;
  }
  char *end = NULL;
  const long threads = strtol(text, &end, 10);
  if (threads >= 1 && threads <= SAMEBITS_MAX_THREADS && *skip_blanks(end) == '\0') {
    return (size_t)threads;
  }
  (void)fprintf(stderr,
                "samebits: SAMEBITS_NUM_THREADS is \"%.*s\", not a whole number from 1 to %d; "
                "ignored\n",
                (int)strcspn(text, "\r\n"), text, SAMEBITS_MAX_THREADS);
  return 0;
}

static const sb_isa *isa_from_environment(void) {
  const char *text = variable("SAMEBITS_ISA");
  const sb_isa *isa = usable_isa(0);
  const samebits_status status = text ? find_isa("SAMEBITS_ISA", text, &isa) : SAMEBITS_OK;
  if (status != SAMEBITS_OK) {
    (void)fprintf(stderr, "samebits: %s; ignored\n", samebits_status_message(status));
  }
  return isa;
}

static owner default_owner;

static void tear_down_default(void) { tear_down(&default_owner); }

static void set_up_default(void) {
  const samebits_context_options options = {.threads = threads_from_environment()};
  set_up(&default_owner, isa_from_environment(), &options);
  sb_on_unload(tear_down_default);
}

const samebits_context *sb_context(const samebits_context *context) {
  static sb_once once = SB_ONCE_INIT;
  if (context) {
    return context;
  }
  sb_call_once(&once, set_up_default);
  return &default_owner.context;
}

size_t samebits_context_threads(const samebits_context *context) {
  return sb_context(context)->threads;
}

const char *samebits_context_isa(const samebits_context *context) {
  return ((const sb_isa *)sb_context(context)->kernels)->name;
}
