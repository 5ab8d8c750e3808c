package samebits;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Finds and loads the native library, once and for good. */
final class Library {
  private static final String PROPERTY = "samebits.library";
  private static final String REMEDY = "; set -D" + PROPERTY + " to the path of a samebits library";
  private static final SymbolLookup SYMBOLS = load();

  private Library() {}

  static MemorySegment find(String symbol) {
    return SYMBOLS.find(symbol).orElseThrow(
        () -> new UnsatisfiedLinkError("the library has no " + symbol + REMEDY + " for this jar"));
  }

  private static SymbolLookup load() {
    if (ValueLayout.ADDRESS.byteSize() != Long.BYTES) {
      throw new UnsatisfiedLinkError("samebits needs a 64-bit JVM");
    }
    String override = System.getProperty(PROPERTY, "");
    return override.isBlank() ? loadBundled() : open(Path.of(override), "");
  }

  private static SymbolLookup loadBundled() {
    String name = System.mapLibraryName("samebits");
    try (InputStream bundled = Library.class.getResourceAsStream(platform() + "/" + name)) {
      if (bundled == null) {
        throw new UnsatisfiedLinkError("this jar has no library for " + platform() + REMEDY);
      }
      // Written in place: replacing the file would give up its owner-only permissions.
      File copy = Files.createTempFile(null, name).toFile();
      try {
        try (OutputStream bytes = Files.newOutputStream(copy.toPath())) {
          bundled.transferTo(bytes);
        }
        return open(copy.toPath(), " (java.io.tmpdir must allow execution)");
      } finally {
        if (!copy.delete()) {
          copy.deleteOnExit();
        }
      }
    } catch (IOException cause) {
      throw linkError("cannot unpack " + name + " into java.io.tmpdir: " + cause, cause);
    }
  }

  @SuppressWarnings("restricted")
  private static SymbolLookup open(Path file, String hint) {
    try {
      return SymbolLookup.libraryLookup(file, Arena.global());
    } catch (IllegalArgumentException cause) {
      throw linkError("cannot load " + file + hint, cause);
    }
  }

  /** Spelt as jvm.mk spells it, for example linux-x86_64. */
  private static String platform() {
    String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).split(" ")[0];
    return system + "-" + System.getProperty("os.arch").replace("amd64", "x86_64");
  }

  private static Error linkError(String problem, Exception cause) {
    Error error = new UnsatisfiedLinkError(problem + REMEDY);
    error.initCause(cause);
    return error;
  }
}
