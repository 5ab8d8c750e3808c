#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

static const char usage[] =
    "usage: samebits run MODEL.onnx [INPUT...] [OPTION...]    print each output's hash\n"
    "       samebits check MODEL.onnx [INPUT...] [OPTION...]  vary ISA, threads and batch\n"
    "       samebits diff TRACE TRACE                         name the first node that differs\n"
    "\n"
    "An INPUT is FILE.npz, NAME=FILE.npy, or NAME.npy.\n"
    "\n"
    "  --isa NAME         default: the fastest for run, and all for check\n"
    "  --threads N        default: the CPUs that the process may use\n"
    "  --seed N           for random operators; default: 0\n"
    "  --quantize-by-row  quantise each row by itself, which leaves the standard\n"
    "Only for run:\n"
    "  --save FILE.npz    write the outputs\n"
    "  --trace FILE       write a hash for every node\n"
    "  --unoptimized      run every node by itself; the bits are the same\n"
    "  --profile          print where the time goes\n"
    "\n"
    "The exit status is 0, or 1 if diff or check finds something, or 2 after an error.\n";

static const char *value_of(char ***argument) {
  if (!*++*argument) {
    fail("%s needs a value", (*argument)[-1]);
  }
  return **argument;
}

static uint64_t number_of(char ***argument, uint64_t least, uint64_t most) {
  const char *text = value_of(argument);
  errno = 0;
  const uint64_t number = strtoull(text, NULL, 10);
  if (errno || !*text || text[strspn(text, "0123456789")] || number < least || number > most) {
    fail("%s cannot be '%s'", (*argument)[-1], text);
  }
  return number;
}

static bool read_model_option(char ***argument, options *given) {
  const char *name = **argument;
  if (strcmp(name, "--isa") == 0) {
    given->isa = value_of(argument);
  } else if (strcmp(name, "--threads") == 0) {
    given->threads = (size_t)number_of(argument, 1, SAMEBITS_MAX_THREADS);
  } else if (strcmp(name, "--seed") == 0) {
    given->seed = number_of(argument, 0, UINT64_MAX);
  } else if (strcmp(name, "--quantize-by-row") == 0) {
    given->quantize_by_row = true;
  } else {
    return false;
  }
  return true;
}

static bool read_run_option(char ***argument, options *given) {
  const char *name = **argument;
  if (strcmp(name, "--save") == 0) {
    given->save = value_of(argument);
  } else if (strcmp(name, "--trace") == 0) {
    given->trace = value_of(argument);
  } else if (strcmp(name, "--unoptimized") == 0) {
    given->unoptimized = true;
  } else if (strcmp(name, "--profile") == 0) {
    given->profile = true;
  } else {
    return read_model_option(argument, given);
  }
  return true;
}

static const struct {
  const char *name, *files;
  size_t least_files, most_files;
  bool (*read_option)(char ***argument, options *given);
  int (*perform)(const options *given);
} commands[] = {
    {"run", "a model", 1, SIZE_MAX, read_run_option, run_command},
    {"check", "a model", 1, SIZE_MAX, read_model_option, check_command},
    {"diff", "two traces", 2, 2, NULL, diff_command},
};

static int perform(const char *name, char **arguments) {
  for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
    if (strcmp(name, commands[i].name) != 0) {
      continue;
    }
    options given = {.files = arguments};
    for (char **argument = arguments; *argument; argument++) {
      if (**argument != '-') {
        given.files[given.file_count++] = *argument;
      } else if (!commands[i].read_option || !commands[i].read_option(&argument, &given)) {
        fail("%s has no option %s; try samebits --help", name, *argument);
      }
    }
    if (given.file_count < commands[i].least_files || given.file_count > commands[i].most_files) {
      fail("%s takes %s; try samebits --help", name, commands[i].files);
    }
    return commands[i].perform(&given);
  }
  fail("there is no command '%s'; try samebits --help", name);
}

int main(int count, char **arguments) {
  for (int i = 1; i < count; i++) {
    if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0) {
      return fputs(usage, stdout) < 0;
    }
    if (strcmp(arguments[i], "--version") == 0) {
      return printf("samebits %s order=%s\n", samebits_version(), samebits_order()) < 0;
    }
  }
  if (count < 2) {
    (void)fputs(usage, stderr);
    return EXIT_TROUBLE;
  }
  const int status = perform(arguments[1], arguments + 2);
  close_file(stdout, "the output");
  return status;
}
