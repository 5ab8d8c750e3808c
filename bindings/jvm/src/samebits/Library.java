package samebits;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Finds and loads the native libraries. They and their threads go with the jar's class loader. */
final class Library {
  private static final String PROPERTY = "samebits.library";
  private static final String REMEDY = "; set -D" + PROPERTY + " to the path of a samebits library";
  private static final Arena LOADED = Arena.ofAuto();
  private static final SymbolLookup SYMBOLS = load("samebits");
  private static SymbolLookup engine;

  private Library() {}

  static MemorySegment find(String symbol) {
    return find(SYMBOLS, symbol);
  }

  /** The engine's library needs the first one, which the system finds already loaded. */
  static synchronized MemorySegment findInEngine(String symbol) {
    if (engine == null) {
      engine = load("samebits_onnx");
    }
    return find(engine, symbol);
  }

  private static MemorySegment find(SymbolLookup library, String symbol) {
    return library.find(symbol).orElseThrow(
        () -> new UnsatisfiedLinkError("the library has no " + symbol + REMEDY + " for this jar"));
  }

  private static SymbolLookup load(String library) {
    if (ValueLayout.ADDRESS.byteSize() != Long.BYTES) {
      throw new UnsatisfiedLinkError("samebits needs a 64-bit JVM");
    }
    String override = System.getProperty(PROPERTY, "");
    String name = System.mapLibraryName(library);
    if (override.isBlank()) {
      return loadBundled(name);
    }
    Path core = Path.of(override);
    return open(library.equals("samebits") ? core : core.resolveSibling(name), "");
  }

  private static SymbolLookup loadBundled(String name) {
    try (InputStream bundled = Library.class.getResourceAsStream(platform() + "/" + name)) {
      if (bundled == null) {
        throw new UnsatisfiedLinkError("this jar has no library for " + platform() + REMEDY);
      }
      // In a folder that only its owner can open, and under the name by which Windows will know it.
      Path copy = Files.createTempDirectory(null).resolve(name);
      try {
        Files.copy(bundled, copy);
        return open(copy, " (java.io.tmpdir must allow execution)");
      } finally {
        File folder = copy.getParent().toFile();
        if (!(copy.toFile().delete() && folder.delete())) {
          folder.deleteOnExit(); // which goes in reverse order
          copy.toFile().deleteOnExit();
        }
      }
    } catch (IOException cause) {
      throw linkError("cannot unpack " + name + " into java.io.tmpdir: " + cause, cause);
    }
  }

  @SuppressWarnings("restricted")
  private static SymbolLookup open(Path file, String hint) {
    try {
      return SymbolLookup.libraryLookup(file, LOADED);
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
