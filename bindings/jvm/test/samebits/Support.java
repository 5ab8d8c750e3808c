package samebits;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

final class Support {
  static final Samebits SB = Samebits.shared();
  static final String JAR = System.getProperty("test.jar");
  static final Path LIBRARY = Path.of(System.getProperty("test.library"));
  /** Marks an output that nothing has written. */
  static final float UNWRITTEN = -12345;

  private Support() {}

  /** The kinds of memory that an operand can lie in. */
  enum Placement {
    ARRAY,
    ARRAY_SLICE,
    BYTE_ARRAY,
    NATIVE,
    MISALIGNED;

    MemorySegment of(float[] values) {
      int bytes = values.length * Float.BYTES;
      return allocate(bytes).copyFrom(MemorySegment.ofArray(values));
    }

    private MemorySegment allocate(int bytes) {
      if (this == NATIVE || this == MISALIGNED) {
        int offset = this == NATIVE ? 0 : 1;
        return Arena.ofAuto().allocate(bytes + offset, Float.BYTES).asSlice(offset);
      }
      if (this == BYTE_ARRAY) {
        return MemorySegment.ofArray(new byte[bytes]);
      }
      int offset = this == ARRAY ? 0 : 12;
      return MemorySegment.ofArray(new float[(bytes + offset) / Float.BYTES]).asSlice(offset);
    }

    static MemorySegment any(Random random, float[] values) {
      return values()[random.nextInt(values().length)].of(values);
    }
  }

  static float[] floats(Random random, int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = random.nextFloat(-1, 1);
    }
    return values;
  }

  static float[] floats(MemorySegment segment) {
    return segment.toArray(JAVA_FLOAT_UNALIGNED);
  }

  static float[] filled(int count, float value) {
    float[] values = new float[count];
    Arrays.fill(values, value);
    return values;
  }

  static MemorySegment offHeap(float[] values) {
    return Placement.NATIVE.of(values);
  }

  /** The order, written out apart from the library. */
  static float dot(float[] x, float[] w, float bias) {
    float[] lane = new float[8];
    int body = x.length & ~7;
    for (int p = 0; p < body; p++) {
      lane[p % 8] = Math.fma(x[p], w[p], lane[p % 8]);
    }
    float even = (lane[0] + lane[4]) + (lane[2] + lane[6]);
    float sum = even + ((lane[1] + lane[5]) + (lane[3] + lane[7]));
    for (int p = body; p < x.length; p++) {
      sum = Math.fma(x[p], w[p], sum);
    }
    return sum + bias + 0f;
  }

  static void assertBits(float[] expected, float[] actual) {
    assertArrayEquals(bits(expected), bits(actual));
  }

  static void assertRefused(Class<? extends Throwable> type, String words, Executable call) {
    String message = assertThrows(type, call).getMessage();
    assertTrue(message.contains(words), () -> "\"" + message + "\" lacks \"" + words + "\"");
  }

  /** Returns all that the command printed, having checked how it ended. */
  static String run(boolean succeeds, Object... command) throws Exception {
    List<String> words = Stream.of(command).map(String::valueOf).toList();
    ProcessBuilder builder = new ProcessBuilder(words).redirectErrorStream(true);
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes());
    assertEquals(succeeds, process.waitFor() == 0, () -> words + "\n" + output);
    return output;
  }

  static String java(boolean succeeds, Object... arguments) throws Exception {
    Stream<Object> launcher = Stream.of(Path.of(System.getProperty("java.home"), "bin", "java"),
        "-XX:TieredStopAtLevel=1", "--enable-native-access=ALL-UNNAMED");
    return run(succeeds, Stream.concat(launcher, Stream.of(arguments)).toArray());
  }

  private static int[] bits(float[] values) {
    return MemorySegment.ofArray(values).toArray(JAVA_INT);
  }
}
