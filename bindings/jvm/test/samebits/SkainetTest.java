package samebits;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static samebits.Support.run;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Follows docs/skainet.md on a stand-in that, like SKaiNET, builds two libraries from one list. */
@EnabledOnOs(OS.LINUX)
class SkainetTest {
  private static final List<String> OWN_KERNELS =
      List.of("void skainet_other_kernel(void) {}", "void skainet_fp32_matmul_wt(void) {}");

  @TempDir static Path directory;
  private static Path ours;

  /** Loads each library in turn, and calls the last as SKaiNET does. It must not load Support. */
  static final class Application {
    @SuppressWarnings("restricted")
    public static void main(String[] libraries) throws Throwable {
      for (String library : libraries) {
        System.load(library);
      }
      Arena arena = Arena.global();
      SymbolLookup kernels =
          SymbolLookup.libraryLookup(Path.of(libraries[libraries.length - 1]), arena);
      kernels.find("skainet_other_kernel").orElseThrow();
      MemorySegment x = arena.allocateFrom(JAVA_FLOAT, 1, 2, 3), out = arena.allocate(JAVA_FLOAT);
      Linker.nativeLinker()
          .downcallHandle(kernels.find("skainet_fp32_matmul_wt").orElseThrow(),
              FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, ADDRESS, JAVA_INT, ADDRESS, JAVA_INT,
                  JAVA_INT, JAVA_INT, JAVA_INT))
          .invoke(x, 0, x, 0, out, 0, 1, 1, 3);
      System.out.println(out.get(JAVA_FLOAT, 0));
    }
  }

  /** Samebits is moved afterwards, as if the jar had gone to a machine that keeps it elsewhere. */
  @BeforeAll
  static void build() throws Exception {
    Path prefix = directory.resolve("prefix");
    Files.write(directory.resolve("own.c"), OWN_KERNELS);
    Files.write(directory.resolve("CMakeLists.txt"),
        List.of("cmake_minimum_required(VERSION 3.20)", "project(stand_in C)",
            "add_library(skainet_kernels SHARED own.c)",
            "add_library(skainet_kernels_static STATIC own.c)",
            DocsTest.blocks("skainet.md", "cmake").getFirst()));
    run(true, "cmake", "--install", Support.LIBRARY.getParent(), "--prefix", prefix);
    run(true, "cmake", "-S", directory, "-B", built(""), "-DCMAKE_PREFIX_PATH=" + prefix);
    run(true, "cmake", "--build", built(""));
    try (Stream<Path> files = Files.walk(Files.move(prefix, directory.resolve("moved")))) {
      ours =
          files.filter(file -> file.endsWith("libsamebits_skainet.so.0")).findAny().orElseThrow();
    }
  }

  private static Path built(String name) {
    return directory.resolve("build").resolve(name);
  }

  private static String application(boolean succeeds, Path... libraries) throws Exception {
    Stream<Object> launcher = Stream.of("env", "SAMEBITS_ISA=none",
        Path.of(System.getProperty("java.home"), "bin", "java"),
        "--enable-native-access=ALL-UNNAMED", "-cp", System.getProperty("java.class.path"),
        Application.class.getName());
    return run(succeeds, Stream.concat(launcher, Stream.of(libraries)).toArray());
  }

  @Test
  void afterTheEarlyLoadTheProductIsOursAndSaysSo() throws Exception {
    List<String> lines = application(true, ours, built("libskainet_kernels.so")).lines().toList();
    assertTrue(lines.getFirst().startsWith("samebits:"), lines::toString);
    assertEquals("14.0", lines.getLast());
  }

  @Test
  void withoutTheEarlyLoadTheLibraryDoesNotLoad() throws Exception {
    String output = application(false, built("libskainet_kernels.so"));
    assertTrue(output.contains("libsamebits_skainet.so.0"), output);
  }

  @Test
  void theArchiveForKotlinNativeKeepsItsOwnKernel() throws Exception {
    String symbols = run(true, "nm", built("libskainet_kernels_static.a"));
    assertTrue(symbols.contains("T skainet_fp32_matmul_wt"), symbols);
  }
}
