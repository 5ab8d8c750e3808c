#ifndef _WIN32
#define _XOPEN_SOURCE 700
#define _FILE_OFFSET_BITS 64
#endif

#include <stdlib.h>

#include "onnx/load/loader.h"

#if defined(__wasm__) /* A module has no file system, and should not import one. */

void *ox_open_file(const char *path, uint64_t *bytes) {
  (void)path, (void)bytes;
  return NULL;
}

char *ox_real_path(const char *path) { return ox_open_file(path, NULL); }

bool ox_read_file(void *file, uint64_t at, void *to, size_t bytes) {
  (void)file, (void)at, (void)to, (void)bytes;
  return false;
}

void ox_close_file(void *file) { (void)file; }

bool ox_is_separator(char c) { return c == '/'; }

#elif defined(_WIN32)

#include <windows.h>

enum { LONGEST_PATH = 32768 };

/* A folder opens too. */
static HANDLE open_path(const char *path, DWORD access) {
  wchar_t *wide = malloc(LONGEST_PATH * sizeof *wide);
  HANDLE file = wide && MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, LONGEST_PATH)
                    ? CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                                  OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL)
                    : INVALID_HANDLE_VALUE;
  free(wide);
  return file == INVALID_HANDLE_VALUE ? NULL : file;
}

void *ox_open_file(const char *path, uint64_t *bytes) {
  HANDLE file = open_path(path, GENERIC_READ);
  BY_HANDLE_FILE_INFORMATION facts;
  if (file && GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &facts) &&
      !(facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY)) {
    *bytes = (uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow;
    return file;
  }
  ox_close_file(file);
  return NULL;
}

char *ox_real_path(const char *path) {
  HANDLE file = open_path(path, 0);
  wchar_t *wide = malloc(LONGEST_PATH * sizeof *wide);
  char *real = malloc(3 * LONGEST_PATH);
  const DWORD length = file && wide ? GetFinalPathNameByHandleW(file, wide, LONGEST_PATH, 0) : 0;
  if (!real || !length || length >= LONGEST_PATH ||
      !WideCharToMultiByte(CP_UTF8, 0, wide, -1, real, 3 * LONGEST_PATH, NULL, NULL)) {
    free(real);
    real = NULL;
  }
  free(wide);
  ox_close_file(file);
  return real;
}

bool ox_read_file(void *file, uint64_t at, void *to, size_t bytes) {
  DWORD got = 1;
  for (size_t done = 0; done < bytes && got; done += got) {
    OVERLAPPED place = {0};
    place.Offset = (DWORD)(at + done);
    place.OffsetHigh = (DWORD)((at + done) >> 32);
    if (!ReadFile(file, (char *)to + done, (DWORD)ox_min(bytes - done, 1 << 30), &got, &place)) {
      return false;
    }
  }
  return got != 0;
}

void ox_close_file(void *file) {
  if (file) {
    CloseHandle(file);
  }
}

bool ox_is_separator(char c) { return c == '/' || c == '\\'; }

#else

#include <stdio.h>
#include <sys/stat.h>

void *ox_open_file(const char *path, uint64_t *bytes) {
  struct stat facts;
  if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) {
    return NULL;
  }
  *bytes = (uint64_t)facts.st_size;
  return fopen(path, "rb");
}

char *ox_real_path(const char *path) { return realpath(path, NULL); }

bool ox_read_file(void *file, uint64_t at, void *to, size_t bytes) {
  return fseeko(file, (off_t)at, SEEK_SET) == 0 && fread(to, 1, bytes, file) == bytes;
}

void ox_close_file(void *file) {
  if (file) {
    fclose(file);
  }
}

bool ox_is_separator(char c) { return c == '/'; }

#endif
