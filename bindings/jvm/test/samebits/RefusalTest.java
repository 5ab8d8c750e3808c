package samebits;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static samebits.Support.Placement;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.assertRefused;
import static samebits.Support.filled;
import static samebits.Support.floats;
import static samebits.Support.offHeap;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Bad operands and sizes throw, name their cause and leave the output alone. */
class RefusalTest {
  private static final List<String> NAMES = List.of("x", "w", "bias", "out");

  /** An operation, and the exact number of floats in each of its operands. */
  private record Sample(WeightedOperation<?> operation, int... floats) {
    MemorySegment[] operands(Placement placement) {
      return IntStream.of(floats)
          .mapToObj(count -> placement.of(filled(count, Support.UNWRITTEN)))
          .toArray(MemorySegment[] ::new);
    }

    void into(MemorySegment[] operands) {
      operation.x(operands[0]).w(operands[1]).bias(operands[2]).into(operands[3]);
    }
  }

  private static List<Sample> samples() {
    return List.of(new Sample(SB.matmul(2, 3, 5), 10, 15, 3, 6),
        new Sample(SB.matmul(2, 40, 5).on(Runnable::run, 3), 10, 200, 40, 80),
        new Sample(SB.matmul(2, 3, 5).wKByN().xStrides(6).wStrides(4).outStrides(7), 11, 19, 3, 10),
        new Sample(SB.matmul(2, 3, 5).xBatch(2, 1).wBatch(4).xStrides(99, 50, 5), 109, 60, 3, 48),
        new Sample(SB.conv(2, 4, 6).groups(2).input(5, 4).kernel(3, 2), 160, 72, 6, 108));
  }

  /** Spoils each operand of each sample in turn. */
  private static void assertEachRefused(
      Class<? extends Throwable> type, String words, UnaryOperator<MemorySegment> spoil) {
    for (Sample sample : samples()) {
      for (Placement placement : Placement.values()) {
        sample.into(sample.operands(placement));
        for (int i = 0; i < NAMES.size(); i++) {
          MemorySegment[] operands = sample.operands(placement);
          MemorySegment out = operands[3];
          operands[i] = spoil.apply(operands[i]);
          String message = assertThrows(type, () -> sample.into(operands)).getMessage();
          assertTrue(message.startsWith(NAMES.get(i) + " ") && message.contains(words), message);
          assertBits(filled(sample.floats[3], Support.UNWRITTEN), floats(out));
        }
      }
    }
  }

  @Test
  void aSegmentOneByteShortIsRefused() {
    assertEachRefused(IndexOutOfBoundsException.class, "needs",
        segment -> segment.asSlice(0, segment.byteSize() - 1));
  }

  @Test
  void aClosedSegmentIsRefused() {
    Arena arena = Arena.ofShared();
    MemorySegment closed = arena.allocate(4096, Float.BYTES);
    arena.close();
    assertEachRefused(IllegalStateException.class, "closed", segment -> closed);
  }

  @Test
  void aSegmentConfinedToAnotherThreadIsRefused() throws Exception {
    try (ExecutorService owner = Executors.newSingleThreadExecutor()) {
      Arena arena = owner.submit(Arena::ofConfined).get();
      MemorySegment foreign = owner.submit(() -> arena.allocate(4096, Float.BYTES)).get();
      assertEachRefused(WrongThreadException.class, "another thread", segment -> foreign);
      owner.submit(arena::close).get();
    }
  }

  @Test
  void anOutputThatIsReadOnlyOrOverlapsAnInputIsRefused() {
    for (Sample sample : samples()) {
      for (Placement placement : Placement.values()) {
        MemorySegment[] operands = sample.operands(placement);
        operands[3] = operands[3].asReadOnly();
        assertRefused(
            IllegalArgumentException.class, "out is read-only", () -> sample.into(operands));
        operands[0] = placement.of(new float[1000]);
        operands[3] = operands[0].asSlice((sample.floats[0] - 1) * Float.BYTES);
        assertRefused(
            IllegalArgumentException.class, "out overlaps x", () -> sample.into(operands));
        operands[3] = operands[3].asSlice(Float.BYTES);
        sample.into(operands);
      }
    }
  }

  @Test
  void nonsenseSizesAreRefusedByName() {
    int most = Integer.MAX_VALUE;
    Supplier<Matmul> product = () -> SB.matmul(2, 2, 2).x(new float[64]).w(new float[64]);
    Map<String, Executable> refusals = Map.of("n is -1",
        ()
            -> SB.matmul(1, -1, 1),
        "xStrides is -2",
        ()
            -> product.get().xStrides(-2),
        "x has a stride of 0",
        ()
            -> product.get().xBatch(2).xStrides(0, 2).toArray(),
        "w has 2 strides",
        ()
            -> product.get().wStrides(4, 2).toArray(),
        "x_stride (1) is less than k (2)",
        ()
            -> product.get().xStrides(1).toArray(),
        "do not broadcast",
        ()
            -> product.get().xBatch(2).wBatch(3).toArray(),
        "has 5 axes",
        ()
            -> product.get().xBatch(1, 1, 1, 1, 1).toArray(),
        "2, 2] is too large for the address",
        ()
            -> product.get().xBatch(most, most, most).toArray(),
        "x [2, 2] is too large",
        ()
            -> product.get().xStrides(Long.MAX_VALUE).toArray(),
        "too large for a float[]",
        () -> SB.matmul(most, 2, 0).x(new float[0]).w(new float[0]).toArray());
    refusals.forEach((words, call) -> assertRefused(IllegalArgumentException.class, words, call));
    assertRefused(IllegalStateException.class, "x is not set", SB.matmul(1, 1, 1)::toArray);
    assertRefused(IllegalStateException.class, "w is not set", SB.matmul(1, 1, 1)::pack);
  }

  @Test
  void packedWeightsServeOnlyTheirOwnShapeAndIsa() {
    Matmul product = SB.matmul(1, 4, 2).x(new float[8]).w(new float[8]);
    String otherIsa = Samebits.isas().stream().filter(isa -> !isa.equals(SB.isa())).findAny().get();
    try (PackedWeights packed = product.pack();
         Samebits other = Samebits.builder().isa(otherIsa).build()) {
      Map<String, Executable> refusals = Map.of("holds 4 x 2",
          SB.matmul(1, 2, 4).x(new float[4]).w(packed)::toArray, "was packed for",
          other.matmul(1, 4, 2).x(new float[2]).w(packed)::toArray, "are a single matrix",
          product.w(packed).wBatch(2)::toArray, "can be packed", product::pack);
      refusals.forEach((words, call) -> assertRefused(IllegalArgumentException.class, words, call));
      assertRefused(
          IndexOutOfBoundsException.class, "needs 8", () -> packed.into(offHeap(new float[7])));
    }
  }

  @Test
  void packedWeightsAreRefusedByAnotherShapeOfTheSameSize() {
    float[] x = new float[27];
    try (PackedWeights packed = SB.conv(1, 1, 1).kernel(2, 3).w(new float[6]).pack()) {
      Map<String, Executable> refusals = Map.of("needs 1 x 1 x 3 x 2",
          SB.conv(1, 1, 1).input(3, 3).kernel(3, 2).x(x).w(packed)::toArray, "needs 1 x 3 x 2 x 1",
          SB.conv(1, 3, 1).input(3, 3).kernel(2, 1).x(x).w(packed)::toArray, "needs 1 x 6",
          SB.matmul(1, 1, 6).x(x).w(packed)::toArray);
      refusals.forEach((words, call) -> assertRefused(IllegalArgumentException.class, words, call));
    }
  }

  @Test
  void unusableContextOptionsAreRefused() {
    assertRefused(
        UnsupportedOperationException.class, "\"vax\"", Samebits.builder().isa("vax")::build);
    assertRefused(
        IllegalArgumentException.class, "threads is 0", () -> Samebits.builder().threads(0));
    assertRefused(
        IllegalArgumentException.class, "threads is 9999", Samebits.builder().threads(9999)::build);
  }

  @Test
  void eachVirtualThreadGetsItsOwnMessage() throws Exception {
    List<Future<?>> threads = new ArrayList<>();
    try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int k = 2; k < 200; k++) {
        Matmul product = SB.matmul(1, 1, k).x(new float[k]).w(new float[k]).xStrides(1);
        String words = "less than k (" + k + ")";
        threads.add(executor.submit(
            () -> assertRefused(IllegalArgumentException.class, words, product::toArray)));
      }
    }
    for (Future<?> thread : threads) {
      thread.get();
    }
  }

  @Test
  void aMessageSurvivesAChangeOfCarrierThread() throws Exception {
    Matmul other = SB.matmul(1, 1, 2).x(new float[2]).w(new float[2]).xStrides(1);
    AtomicInteger calls = new AtomicInteger();
    // After the first call the carrier holds another call's message, as a new carrier might.
    Runnable call = () -> Status.check(() -> {
      int status = (int) Native.MATMUL.call(0);
      if (calls.getAndIncrement() == 0) {
        assertThrows(IllegalArgumentException.class, other::toArray);
      }
      return status;
    });
    try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
      executor
          .submit(() -> assertRefused(IllegalArgumentException.class, "desc is NULL", call::run))
          .get();
    }
  }
}
