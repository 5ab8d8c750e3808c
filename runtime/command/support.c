/* Errors, memory and files. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

void fail(const char *format, ...) {
  va_list values;
  va_start(values, format);
  (void)fputs("samebits: ", stderr);
  (void)vfprintf(stderr, format, values);
  (void)fputc('\n', stderr);
  va_end(values);
  exit(EXIT_TROUBLE);
}

static void *obtained(void *memory) {
  if (!memory) {
    fail("out of memory");
  }
  return memory;
}

void *copy_of(const void *data, size_t size) {
  void *copy = obtained(size < PTRDIFF_MAX ? calloc(size + 1, 1) : NULL);
  return data ? memcpy(copy, data, size) : copy;
}

void *with_room(void *items, size_t count, size_t item_bytes) {
  const bool full = (count & (count - 1)) == 0;
  return full ? obtained(realloc(items, (count ? 2 * count : 1) * item_bytes)) : items;
}

/* In pieces, since a pipe has no size. */
bytes read_file(const char *path) {
  enum { PIECE = 1 << 16 };
  FILE *file = fopen(path, "rb");
  bytes all = {0};
  for (size_t read = PIECE; file && read == PIECE; all.size += read) {
    all.data = with_room(all.data, all.size / PIECE, PIECE);
    read = fread(all.data + all.size, 1, PIECE, file);
  }
  if (!file || ferror(file) || fclose(file)) {
    fail("cannot read %s: %s", path, strerror(errno));
  }
  all.data[all.size] = 0;
  return all;
}

FILE *create_file(const char *path) {
  FILE *file = fopen(path, "wb");
  if (!file) {
    fail("cannot write %s: %s", path, strerror(errno));
  }
  return file;
}

void close_file(FILE *file, const char *path) {
  if (ferror(file) || fclose(file)) {
    fail("cannot write %s: %s", path, strerror(errno));
  }
}

uint64_t little_endian(const uint8_t *at, size_t size) {
  uint64_t value = 0;
  while (size--) {
    value = value << 8 | at[size];
  }
  return value;
}
