package samebits;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.floats;
import static samebits.Support.java;
import static samebits.Support.offHeap;
import static samebits.Support.run;

import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Runs the manual's examples. Each program is followed by a text block of what it prints. */
class DocsTest {
  private record Example(String source, String output) {}

  private static List<String> blocks(String page, String language) throws IOException {
    String text = Files.readString(Path.of("docs", page));
    Pattern block =
        Pattern.compile("^```" + language + "\n(.*?)^```$", Pattern.DOTALL | Pattern.MULTILINE);
    List<String> blocks = block.matcher(text).results().map(match -> match.group(1)).toList();
    assertFalse(blocks.isEmpty(), page + " has no " + language);
    return blocks;
  }

  private static List<Example> examples(String language) throws IOException {
    List<String> sources = blocks("jvm.md", language);
    List<String> all = blocks("jvm.md", "(?:java|kotlin|text)");
    return sources.stream()
        .map(source -> new Example(source, all.get(all.indexOf(source) + 1)))
        .toList();
  }

  @Test
  void theJavaExamplesPrintWhatThePageSays(@TempDir Path directory) throws Exception {
    for (Example example : examples("java")) {
      Path file = Files.writeString(directory.resolve("Example.java"), example.source);
      assertEquals(example.output, java(true, "-cp", Support.JAR, file));
    }
  }

  @Test
  void theJarWorksOnTheModulePath(@TempDir Path directory) throws Exception {
    Example example = examples("java").getFirst();
    Path file = Files.writeString(directory.resolve("Example.java"), example.source);
    assertEquals(example.output,
        java(true, "-p", Support.JAR, "--add-modules", "samebits",
            "--enable-native-access=samebits", file));
  }

  @Test
  void theKotlinExamplePrintsWhatThePageSays(@TempDir Path directory) throws Exception {
    Path jar = directory.resolve("example.jar");
    for (Example example : examples("kotlin")) {
      Path file = Files.writeString(directory.resolve("Example.kt"), example.source);
      run(true, System.getProperty("test.kotlinc"), "-J-XX:TieredStopAtLevel=1", "-Werror", "-cp",
          Support.JAR, "-include-runtime", "-d", jar, file);
      assertEquals(
          example.output, java(true, "-cp", jar + File.pathSeparator + Support.JAR, "ExampleKt"));
    }
  }

  /** A stand-in for SKaiNET's library, which is searched as SKaiNET's loader searches it. */
  @Test
  @EnabledOnOs(OS.LINUX)
  @SuppressWarnings("restricted")
  void aLibraryLinkedAsTheSkainetPageSaysOffersItsOwnKernelsAndOurs(@TempDir Path directory)
      throws Throwable {
    Path prefix = directory.resolve("prefix"), build = directory.resolve("build");
    Files.writeString(directory.resolve("own.c"), "void skainet_own_kernel(void) {}\n");
    Files.write(directory.resolve("CMakeLists.txt"),
        List.of("cmake_minimum_required(VERSION 3.20)", "project(stand_in C)",
            "add_library(skainet_kernels SHARED own.c)", blocks("skainet.md", "cmake").getFirst()));
    run(true, "cmake", "--install", Support.LIBRARY.getParent(), "--prefix", prefix);
    run(true, "cmake", "-S", directory, "-B", build, "-DCMAKE_PREFIX_PATH=" + prefix);
    run(true, "cmake", "--build", build);
    Path extracted =
        Files.move(build.resolve("libskainet_kernels.so"), directory.resolve("moved.so"));

    try (Arena arena = Arena.ofConfined()) {
      SymbolLookup library = SymbolLookup.libraryLookup(extracted, arena);
      assertTrue(library.find("skainet_own_kernel").isPresent());
      assertTrue(library.find("skainet_f32_conv").isPresent());
      MethodHandle matmul =
          Linker.nativeLinker().downcallHandle(library.find("skainet_fp32_matmul_wt").get(),
              FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, ADDRESS, JAVA_INT, ADDRESS, JAVA_INT,
                  JAVA_INT, JAVA_INT, JAVA_INT));
      float[] values = floats(new Random(1), 5 * 27);
      MemorySegment out = arena.allocate(JAVA_FLOAT, 3 * 5);
      matmul.invoke(offHeap(values), 0, offHeap(values), 0, out, 0, 3, 5, 27);
      assertBits(SB.matmul(3, 5, 27).x(values).w(values).toArray(), floats(out));
    }
  }
}
