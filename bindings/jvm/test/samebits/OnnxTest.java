package samebits;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import samebits.InferenceSession.Port;

class OnnxTest {
  private static final Path MODEL = Path.of("tests/onnx/small.onnx");
  private static final OnnxTensor N = OnnxTensor.of(new long[] {3, 4}, 2);
  private static final Map<String, OnnxTensor> FEEDS =
      Map.of("x", OnnxTensor.of(new float[] {1, 2, 3, 4, 5, 6}, 2, 3), "n", N);
  private static final float[] Y = {16, 22, 34, 49};

  private static void refused(String naming, Executable call) {
    String message = assertThrows(IllegalArgumentException.class, call).getMessage();
    assertTrue(message.contains(naming), message);
  }

  @Test
  void aModelLoadsFromBytesAndItsOutputsOutliveIt() throws IOException {
    InferenceSession session =
        InferenceSession.builder()
            .externalData("small.onnx.data", Files.readAllBytes(Path.of(MODEL + ".data")))
            .optimized(false)
            .load(Files.readAllBytes(MODEL));
    Map<String, OnnxTensor> outputs = session.run(FEEDS);
    session.close();
    assertEquals("{y=FLOAT32[2, 2], even=BOOL[2], noise=FLOAT32[2, 3]}", outputs.toString());
    assertArrayEquals(Y, outputs.get("y").floats());
    assertEquals(Samebits.hash(Y), outputs.get("y").hash());
    assertArrayEquals(
        new byte[] {0, 1}, outputs.get("even").values().toArray(ValueLayout.JAVA_BYTE));
    assertEquals(new Port("x", OnnxType.FLOAT32, List.of(-1L, 3L)), session.inputs().getFirst());
    assertEquals(new Port("noise", OnnxType.FLOAT32, null), session.outputs().getLast());
    assertThrows(IllegalStateException.class, () -> session.run(FEEDS));
  }

  @Test
  void aSessionKeepsItsContextAliveAndServesManyThreads() {
    Samebits context = Samebits.builder().threads(2).build();
    try (InferenceSession session = InferenceSession.builder().context(context).load(MODEL)) {
      context.close();
      IntStream.range(0, 200).parallel().forEach(
          run -> assertArrayEquals(Y, session.run(FEEDS).get("y").floats()));
    }
    assertThrows(
        IllegalStateException.class, () -> InferenceSession.builder().context(context).load(MODEL));
  }

  @Test
  void randomDrawsFollowTheWholeSeed() {
    try (InferenceSession session = InferenceSession.builder().load(MODEL)) {
      LongStream hashes =
          LongStream.of(0, 0, 1, 1L << 32)
              .map(seed -> session.run(FEEDS, List.of("noise"), seed).get("noise").hash());
      assertEquals(3, hashes.distinct().count());
    }
  }

  @Test
  void aMistakeIsNamedOnAnyKindOfThread() throws Exception {
    refused("[2, 3]", () -> OnnxTensor.of(new float[5], 2, 3));
    refused("does not suit", () -> OnnxTensor.of(new float[0], 1L << 31, 1L << 31));
    refused("double[]", () -> OnnxTensor.of(OnnxType.INT64, MemorySegment.ofArray(new double[1])));
    refused("small.onnx.data", () -> InferenceSession.builder().load(Files.readAllBytes(MODEL)));
    assertThrows(IllegalStateException.class, N::floats);
    try (InferenceSession session = InferenceSession.builder().load(MODEL);
         ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
      refused("int64", () -> session.run(Map.of("x", N, "n", N)));
      virtual.submit(() -> refused("'x'", () -> session.run(Map.of("n", N)))).get();
    }
  }

  @Test
  void theTypesAreTheHeaders() throws IOException {
    String header = Files.readString(Path.of("include/samebits_onnx.h"));
    for (OnnxType type : OnnxType.values()) {
      assertTrue(header.matches("(?s).*SAMEBITS_ONNX_%s = %d\\b.*".formatted(type, type.number)));
    }
  }
}
