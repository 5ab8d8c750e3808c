/* Usage: exiting_host PLUGIN MILLISECONDS. Runs the plug-in, waits, and exits with it loaded. */
#include <stdlib.h>
#include <windows.h>

int main(int argc, char **argv) {
  const FARPROC run = argc == 3 ? GetProcAddress(LoadLibraryA(argv[1]), "plugin_run") : NULL;
  if (!run)
    return 2;
  ((void (*)(void))run)();
  Sleep(strtoul(argv[2], NULL, 10));
  return 0;
}
