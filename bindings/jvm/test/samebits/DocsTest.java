package samebits;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static samebits.Support.java;
import static samebits.Support.run;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the manual's examples. Each program is followed by a text block of what it prints. */
class DocsTest {
  private record Example(String source, String output) {}

  static List<String> blocks(String page, String language) throws IOException {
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
}
