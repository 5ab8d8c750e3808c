package samebits;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static samebits.Support.SB;
import static samebits.Support.java;

import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each case needs a JVM that has not yet loaded the library. */
class LoadingTest {
  static final class Probe {
    public static void main(String[] arguments) {
      System.out.print(Samebits.shared().selfTest());
    }
  }

  private static String probe(boolean succeeds, String... options) throws Exception {
    Stream<String> rest =
        Stream.of("-cp", System.getProperty("java.class.path"), Probe.class.getName());
    return java(succeeds, Stream.concat(Stream.of(options), rest).toArray());
  }

  @Test
  void theBundledLibraryLoadsAndLeavesNoFile(@TempDir Path directory) throws Exception {
    assertEquals("" + SB.selfTest(), probe(true, "-Djava.io.tmpdir=" + directory));
    assertEquals(0, directory.toFile().list().length);
  }

  @Test
  void anotherPlatformNeedsThePathOverride() throws Exception {
    String output = probe(false, "-Dos.name=Plan9");
    assertTrue(
        output.contains("no library for plan9-") && output.contains("-Dsamebits.library"), output);
    assertEquals("" + SB.selfTest(),
        probe(true, "-Dos.name=Plan9", "-Dsamebits.library=" + Support.LIBRARY));
  }

  @Test
  void aWrongOverrideIsAnErrorThatNamesIt(@TempDir Path directory) throws Exception {
    Path missing = directory.resolve("missing.so");
    String output = probe(false, "-Dsamebits.library=" + missing);
    assertTrue(output.contains("UnsatisfiedLinkError: cannot load " + missing), output);
  }
}
