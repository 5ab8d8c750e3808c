#include <string.h>

#include "onnx/load/loader.h"

enum { VARINT = 0, FIXED64 = 1, DELIMITED = 2, FIXED32 = 5 };

static _Noreturn void fail_at(ox_loader *loader, uint64_t at, const char *reason) {
  ox_fail(loader->run, SAMEBITS_INVALID_ARGUMENT,
          "the file is truncated, damaged or not an ONNX model: at byte %llu of %llu, %s",
          (unsigned long long)at, (unsigned long long)loader->bytes, reason);
}

void ox_spend(ox_loader *loader, uint64_t fields) {
  OX_SUPPORT(loader->run, fields <= loader->fields_left,
             "the model's functions or names take more work to load than the limit for its size");
  loader->fields_left -= fields;
}

void ox_read_span(ox_loader *loader, ox_span span, void *to) {
  const size_t bytes = (size_t)(span.end - span.at);
  if (bytes && span.at >= loader->window_span.at && span.end <= loader->window_span.end) {
    memcpy(to, loader->window + (span.at - loader->window_span.at), bytes);
  } else if (bytes && !ox_read_file(loader->file, span.at, to, bytes)) {
    fail_at(loader, span.at, "reading failed");
  }
}

static uint8_t take_byte(ox_loader *loader, ox_span *rest) {
  if (rest->at == rest->end) {
    fail_at(loader, rest->at, "a number is cut short");
  }
  if (rest->at < loader->window_span.at || rest->at >= loader->window_span.end) {
    /* It starts a little earlier, because a message is searched from its start for each field. */
    const uint64_t at = rest->at > OX_WINDOW_BYTES / 8 ? rest->at - OX_WINDOW_BYTES / 8 : 0;
    const uint64_t end = at + OX_WINDOW_BYTES;
    const ox_span span = {at, end < loader->bytes ? end : loader->bytes};
    ox_spend(loader, OX_WINDOW_BYTES / 64);
    ox_read_span(loader, span, loader->buffer);
    loader->window = loader->buffer;
    loader->window_span = span;
  }
  return loader->window[rest->at++ - loader->window_span.at];
}

static uint64_t take_number(ox_loader *loader, ox_span *rest, size_t wire_bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < wire_bytes; i++) {
    value |= (uint64_t)take_byte(loader, rest) << 8 * i;
  }
  for (unsigned shift = 0, more = !wire_bytes; more; shift += 7) {
    if (shift > 63) {
      fail_at(loader, rest->at, "a number is too long");
    }
    const uint8_t byte = take_byte(loader, rest);
    value |= (uint64_t)(byte & 0x7f) << shift;
    more = byte >> 7;
  }
  return value;
}

bool ox_next_field(ox_loader *loader, ox_field *field, unsigned number) {
  for (ox_span rest = field->rest; rest.at < rest.end;) {
    ox_spend(loader, 1);
    const uint64_t start = rest.at;
    const uint64_t tag = take_number(loader, &rest, 0);
    const unsigned type = tag & 7;
    if (tag < 8 || (type > DELIMITED && type != FIXED32)) {
      fail_at(loader, start, "there is no valid field");
    }
    const uint64_t value = take_number(loader, &rest,
                                       type == FIXED64   ? 8
                                       : type == FIXED32 ? 4
                                                         : 0);
    const uint64_t length = type == DELIMITED ? value : 0;
    if (length > rest.end - rest.at) {
      fail_at(loader, start, "a field runs past the end");
    }
    rest.at += length;
    if (tag >> 3 == number) {
      *field = (ox_field){rest, number, type, value - length, {rest.at - length, rest.at}};
      return true;
    }
  }
  return false;
}

size_t ox_count_fields(ox_loader *loader, ox_span message, unsigned number) {
  size_t count = 0;
  OX_EACH(loader, field, message, number) { count++; }
  return count;
}

ox_field ox_get(ox_loader *loader, ox_span message, unsigned number) {
  ox_field last = {0};
  OX_EACH(loader, field, message, number) { last = field; }
  return last;
}

const char *ox_text(ox_loader *loader, ox_span span) {
  if (span.at == span.end) {
    return "";
  }
  char *text = ox_own(loader, span.end - span.at + 1, 1);
  ox_read_span(loader, span, text);
  if (strlen(text) != span.end - span.at) {
    fail_at(loader, span.at, "a name holds a zero byte");
  }
  return text;
}

const char *ox_get_text(ox_loader *loader, ox_span message, unsigned number) {
  return ox_text(loader, ox_get(loader, message, number).span);
}

size_t ox_get_numbers(ox_loader *loader, ox_span message, unsigned number, size_t wire_bytes,
                      void *to, size_t bytes, size_t room) {
  const unsigned wire_type = wire_bytes == 8 ? FIXED64 : wire_bytes == 4 ? FIXED32 : VARINT;
  size_t count = 0;
  OX_EACH(loader, field, message, number) {
    const bool packed = field.wire_type == DELIMITED;
    if (!packed && field.wire_type != wire_type) {
      fail_at(loader, field.span.at, "a number has the wrong encoding");
    }
    ox_spend(loader, field.span.end - field.span.at);
    for (bool single = !packed; single || field.span.at < field.span.end; single = false, count++) {
      const uint64_t value = single ? field.value : take_number(loader, &field.span, wire_bytes);
      if (count < room) {
        memcpy((char *)to + count * bytes, &value, bytes);
      }
    }
  }
  return count;
}
