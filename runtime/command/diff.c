/* `samebits diff`. It reads as much of JSON as traces use, whatever their spacing or key order. */
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* A JSON value's text. An absent one has none. */
typedef struct {
  const char *text;
  int length;
} json;

typedef struct {
  const char *path;
  bytes file;
  const char *next;
  size_t line;
} trace;

#define SPACE " \t\r"

/* The value at `text`, after any separators. It is absent at a closing bracket or the line's end,
 * or if it is not whole. */
static json value_at(const char *text) {
  text += strspn(text, SPACE ",:");
  if (!strchr("\"[{", *text)) {
    return (json){text, (int)strcspn(text, SPACE ",:]}\n")};
  }
  bool quoted = false;
  for (int i = 0, depth = 0; text[i] && text[i] != '\n' && i < 1 << 30; i++) {
    if (quoted && text[i] == '\\' && text[i + 1]) {
      i++;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted) {
      depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
    }
    if (!quoted && depth == 0) {
      return (json){text, i + 1};
    }
  }
  return (json){text, 0};
}

static json first_in(json list) {
  return list.length && strchr("[{", *list.text) ? value_at(list.text + 1) : (json){"", 0};
}

static json after(json value) { return value_at(value.text + value.length); }

static bool is(json value, const char *text) {
  return strlen(text) == (size_t)value.length && memcmp(value.text, text, strlen(text)) == 0;
}

static json member(json object, const char *quoted_key) {
  for (json key = first_in(object); key.length; key = after(after(key))) {
    if (is(key, quoted_key)) {
      return after(key);
    }
  }
  return (json){"", 0};
}

static bool same_text(json a, json b) {
  return a.length == b.length && memcmp(a.text, b.text, (size_t)a.length) == 0;
}

static bool same_member(json a, json b, const char *key) {
  return same_text(member(a, key), member(b, key));
}

static bool same_tensor(json a, json b) {
  json left = first_in(member(a, "\"shape\"")), right = first_in(member(b, "\"shape\""));
  for (; left.length && same_text(left, right); left = after(left)) {
    right = after(right);
  }
  return !a.length == !b.length && same_text(left, right) && same_member(a, b, "\"dtype\"") &&
         same_member(a, b, "\"hash\"");
}

/* ---- Traces ---- */

static bool has_hashes(json list) {
  for (json item = first_in(list); item.length; item = after(item)) {
    if (!is(item, "null") && !member(item, "\"hash\"").length) {
      return false;
    }
  }
  return list.length && *list.text == '[';
}

/* Absent at the end. */
static json next_line(trace *self) {
  self->next += strspn(self->next, SPACE "\n");
  const json line = value_at(self->next);
  if (self->next == (const char *)self->file.data + self->file.size) {
    return line;
  }
  self->next = line.text + line.length;
  if (self->line++ > 0 &&
      !(has_hashes(member(line, "\"inputs\"")) && has_hashes(member(line, "\"outputs\"")))) {
    fail("step %zu of %s is cut short or damaged", self->line - 1, self->path);
  }
  return line;
}

/* Returns its order. */
static json open_trace(trace *self, const char *path) {
  *self = (trace){.path = path, .file = read_file(path)};
  self->next = (const char *)self->file.data;
  const json first = next_line(self), format = member(first, "\"format\"");
  if (!format.length) {
    fail("%s is not a trace; `samebits run --trace` writes one", path);
  }
  if (strtol(format.text, NULL, 10) != TRACE_FORMAT) {
    fail("%s has format %.*s, but this release reads only %d", path, format.length, format.text,
         TRACE_FORMAT);
  }
  return member(first, "\"order\"");
}

static void print_unquoted(json value) {
  const int quoted = value.length > 1 && *value.text == '"';
  printf(" %.*s", value.length - 2 * quoted, value.text + quoted);
}

static void print_step(json step) {
  const json name = member(step, "\"name\"");
  print_unquoted(member(step, "\"op\""));
  printf(" %.*s", name.length, name.text);
}

static void print_tensor(json value) {
  if (!member(value, "\"hash\"").length) {
    printf(" absent");
    return;
  }
  print_unquoted(member(value, "\"hash\""));
  print_unquoted(member(value, "\"dtype\""));
  print_unquoted(member(value, "\"shape\""));
}

static void print_both(const trace *traces, const json *values, void (*print)(json)) {
  for (int side = 0; side < 2; side++) {
    printf("  %s:", traces[side].path);
    if (values[side].length) {
      print(values[side]);
    } else {
      printf(" none");
    }
    putchar('\n');
  }
}

static bool report_tensors(const trace *traces, const json *steps, bool inputs) {
  const char *key = inputs ? "\"inputs\"" : "\"outputs\"";
  json pair[] = {first_in(member(steps[0], key)), first_in(member(steps[1], key))};
  for (int index = 0; pair[0].length || pair[1].length; index++) {
    if (!same_tensor(pair[0], pair[1])) {
      printf("The first difference is at step %zu,", traces[0].line - 1);
      print_step(steps[0]);
      printf(".\n%s %d differs%s:\n", inputs ? "Input" : "Output", index,
             !inputs                                     ? ", from equal inputs and weights"
             : is(member(pair[0], "\"weight\""), "true") ? ", and it is a weight"
                                                         : ", and no earlier step made it");
      print_both(traces, pair, print_tensor);
      return true;
    }
    pair[0] = after(pair[0]);
    pair[1] = after(pair[1]);
  }
  return false;
}

static bool report_difference(trace *traces) {
  for (size_t count = 0;; count++) {
    const json steps[] = {next_line(&traces[0]), next_line(&traces[1])};
    if (!steps[0].length && !steps[1].length) {
      printf("The traces agree in all %zu steps.\n", count);
      return false;
    }
    if (!steps[0].length || !steps[1].length || !same_member(steps[0], steps[1], "\"name\"") ||
        !same_member(steps[0], steps[1], "\"op\"")) {
      printf("The traces run different nodes at step %zu:\n", count + 1);
      print_both(traces, steps, print_step);
      return true;
    }
    if (report_tensors(traces, steps, true) || report_tensors(traces, steps, false)) {
      return true;
    }
  }
}

int diff_command(const options *given) {
  trace traces[2];
  const json orders[] = {open_trace(&traces[0], given->files[0]),
                         open_trace(&traces[1], given->files[1])};
  if (!same_text(orders[0], orders[1])) {
    printf("The two builds add in different orders, so their bits need not agree:\n");
    print_both(traces, orders, print_unquoted);
  }
  const bool differ = report_difference(traces);
  free(traces[0].file.data);
  free(traces[1].file.data);
  return differ ? EXIT_DIFFERENT : EXIT_SAME;
}
