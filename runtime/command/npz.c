/* NumPy's format for several arrays: a ZIP archive of .npy files. */
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* Each record's signature, and the size of its fixed part. */
enum { MEMBER = 0x04034b50, ENTRY = 0x02014b50, END = 0x06054b50 };
enum { MEMBER_BYTES = 30, ENTRY_BYTES = 46, END_BYTES = 22 };
enum { STORED = 0, DEFLATED = 8, MOST_DEFLATE_RATIO = 1032 };
/* Past this, writers switch to the ZIP64 format. */
#define MOST_BYTES 0x7fffffffu

static uint32_t checksum(bytes contents) {
  uint32_t crc = UINT32_MAX;
  for (size_t i = 0; i < contents.size; i++) {
    crc ^= contents.data[i];
    for (int bit = 0; bit < 8; bit++) {
      crc = crc >> 1 ^ (crc & 1) * UINT32_C(0xedb88320);
    }
  }
  return ~crc;
}

typedef struct {
  bytes file;
  const char *path;
} archive;

static bytes part(const archive *self, uint64_t at, uint64_t size) {
  if (at > self->file.size || size > self->file.size - at) {
    fail("%s is cut short or damaged", self->path);
  }
  return (bytes){self->file.data + at, (size_t)size};
}

static uint64_t field(const archive *self, uint64_t at, size_t size) {
  return little_endian(part(self, at, size).data, size);
}

static bytes unpack(const archive *self, uint64_t entry) {
  const uint64_t method = field(self, entry + 10, 2), size = field(self, entry + 24, 4),
                 member = field(self, entry + 42, 4);
  if (size > MOST_BYTES || member > MOST_BYTES || (method != STORED && method != DEFLATED)) {
    fail("%s is over 2 GiB, or not compressed as NumPy does it; pass .npy files", self->path);
  }
  const uint64_t skipped = field(self, member + 26, 2) + field(self, member + 28, 2);
  const bytes packed = part(self, member + MEMBER_BYTES + skipped, field(self, entry + 20, 4));
  if (method == STORED ? size == packed.size : size / MOST_DEFLATE_RATIO <= packed.size) {
    const bytes out = {copy_of(method == STORED ? packed.data : NULL, (size_t)size), (size_t)size};
    if ((method == STORED || inflate(packed, out)) && checksum(out) == field(self, entry + 16, 4)) {
      return out;
    }
  }
  fail("%s is damaged", self->path);
}

void append_npz(tensors *list, bytes file, const char *path) {
  const archive self = {file, path};
  uint64_t end = (uint64_t)file.size - END_BYTES;
  while (field(&self, end, 4) != END) { /* a comment may follow it */
    end--;
  }
  uint64_t entry = field(&self, end + 16, 4);
  for (uint64_t left = field(&self, end + 10, 2); left > 0; left--) {
    if (field(&self, entry, 4) != ENTRY) {
      fail("%s is damaged", path);
    }
    const bytes stored = part(&self, entry + ENTRY_BYTES, field(&self, entry + 28, 2));
    const bool suffixed = stored.size >= 4 && memcmp(stored.data + stored.size - 4, ".npy", 4) == 0;
    char *name = copy_of(stored.data, stored.size - (suffixed ? 4 : 0));
    const bytes contents = unpack(&self, entry);
    append_npy(list, name, contents, path);
    free(contents.data);
    free(name);
    entry += ENTRY_BYTES + stored.size + field(&self, entry + 30, 2) + field(&self, entry + 32, 2);
  }
}

/* ---- Writing ---- */

typedef struct {
  size_t start, size, name_bytes;
  uint32_t checksum;
} written_member;

static void put(FILE *file, uint64_t value, size_t size) {
  for (; size > 0; size--, value >>= 8) {
    (void)fputc((int)(value & 0xff), file);
  }
}

/* The fields that a member's own header shares with its entry in the directory. */
static void put_description(FILE *file, const written_member *member) {
  enum { VERSION = 20, UTF8_NAME = 1 << 11, FIRST_DATE = 0x21 };
  put(file, VERSION, 2);
  put(file, UTF8_NAME, 2);
  put(file, STORED, 4); /* and the time */
  put(file, FIRST_DATE, 2);
  put(file, member->checksum, 4);
  put(file, member->size, 4);
  put(file, member->size, 4);
  put(file, member->name_bytes, 4); /* and no extra field */
}

void save_npz(const tensors *list, const char *path) {
  FILE *file = create_file(path);
  written_member *members = copy_of(NULL, list->count * sizeof *members);
  size_t written = 0, directory_bytes = 0;
  for (size_t i = 0; i < list->count; i++) {
    const bytes contents = as_npy(&list->at[i]);
    members[i] =
        (written_member){written, contents.size, strlen(list->at[i].name) + 4, checksum(contents)};
    written += MEMBER_BYTES + members[i].name_bytes + contents.size;
    if (written > MOST_BYTES || i >= UINT16_MAX || members[i].name_bytes > UINT16_MAX) {
      fail("the outputs are too large for %s", path);
    }
    put(file, MEMBER, 4);
    put_description(file, &members[i]);
    (void)fprintf(file, "%s.npy", list->at[i].name);
    (void)fwrite(contents.data, 1, contents.size, file);
    free(contents.data);
  }
  for (size_t i = 0; i < list->count; i++) {
    put(file, ENTRY, 6); /* and the writer's version */
    put_description(file, &members[i]);
    put(file, 0, 10); /* no comment, disk or attributes */
    put(file, members[i].start, 4);
    (void)fprintf(file, "%s.npy", list->at[i].name);
    directory_bytes += ENTRY_BYTES + members[i].name_bytes;
  }
  put(file, END, 8);         /* and two disk numbers */
  put(file, list->count, 2); /* on this disk */
  put(file, list->count, 2);
  put(file, directory_bytes, 4);
  put(file, written, 6); /* and no comment */
  free(members);
  close_file(file, path);
}
