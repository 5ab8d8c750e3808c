package samebits;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.assertRefused;
import static samebits.Support.filled;
import static samebits.Support.floats;
import static samebits.Support.offHeap;

import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ExecutorTest {
  private static final int M = 40;
  private static final int N = 63 * SlicedMatmul.UNIT;
  private static final int K = 131;

  private final float[] x = floats(new Random(1), M* K);
  private final float[] w = floats(new Random(2), N* K);
  private final float[] sequential = product().toArray();
  private final AtomicInteger handedOver = new AtomicInteger();
  private final Executor counting = task -> {
    handedOver.incrementAndGet();
    Thread.ofPlatform().start(task);
  };

  private Matmul product() {
    return SB.matmul(M, N, K).x(x).w(w);
  }

  private static List<Long> counts(long units, int tasks) {
    return Slices.split(units, tasks).stream().map(Slices.Range::count).toList();
  }

  @Test
  void sixtyThreeUnitsOnTwelveTasksAndFiveOnFourArePinned() {
    assertEquals(List.of(6L, 6L, 6L, 5L, 5L, 5L, 5L, 5L, 5L, 5L, 5L, 5L), counts(63, 12));
    assertEquals(List.of(2L, 1L, 1L, 1L), counts(5, 4));
  }

  @Test
  void rangesAreNeverEmptyAndCoverExactly() {
    for (int units = 0; units < 70; units++) {
      for (int tasks = 1; tasks < 70; tasks++) {
        long next = 0;
        for (Slices.Range range : Slices.split(units, tasks)) {
          assertTrue(range.first() == next && range.count() > 0);
          next += range.count();
        }
        assertEquals(units, next);
        assertEquals(Math.min(units, tasks), counts(units, tasks).size());
      }
    }
  }

  @Test
  void twelveTasksGiveTheSequentialBitsWithTheCallerAsOne() {
    assertBits(sequential, product().on(counting, 12).toArray());
    assertEquals(11, handedOver.get());
  }

  @Test
  void aSingleRowIsOneCall() {
    assertBits(
        Arrays.copyOf(sequential, N), SB.matmul(1, N, K).x(x).w(w).on(counting, 12).toArray());
    assertEquals(0, handedOver.get());
  }

  @Test
  void confinedSegmentsGiveRightValuesAndStayWithTheirOwner() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment confinedW = arena.allocateFrom(JAVA_FLOAT, w);
      assertBits(sequential, product().w(confinedW).toArray());
      assertBits(sequential, product().w(confinedW).on(counting, 12).toArray());
      MemorySegment out = arena.allocate(JAVA_FLOAT, M * N);
      product().on(counting, 12).into(out);
      assertBits(sequential, floats(out));
    }
    assertEquals(0, handedOver.get());
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void noNativeThreadStarts() {
    Supplier<Integer> threads = () -> new File("/proc/self/task").list().length;
    // Far more than the JVM's own threads could add meanwhile.
    try (Samebits wide = Samebits.builder().threads(64).build()) {
      Matmul product = wide.matmul(512, N, K).x(new float[512 * K]).w(w);
      int before = threads.get();
      product.on(Runnable::run, 2).toArray();
      int after = threads.get();
      assertTrue(after < before + 16);
      wide.matmul(512, N, K).x(new float[512 * K]).w(w).toArray();
      assertTrue(threads.get() > after + 16);
    }
  }

  @Test
  void aRefusingStalledOrOwnExecutorStillGivesTheBits() throws Exception {
    List<Runnable> stalled = new ArrayList<>();
    float[] out = product().on(stalled::add, 4).toArray();
    assertBits(sequential, out);
    Arrays.fill(out, 0);
    stalled.forEach(Runnable::run);
    assertBits(new float[M * N], out);

    ExecutorService one = Executors.newSingleThreadExecutor();
    assertBits(sequential, one.submit(() -> product().on(one, 4).toArray()).get());
    one.close();
    assertBits(sequential, product().on(one, 4).toArray());
  }

  @Test
  void aStalledExecutorKeepsNoResultAndOnlySoManyTasks() {
    List<Runnable> stalled = new ArrayList<>();
    Executor executor = stalled::add;
    Matmul product = SB.matmul(2, N, 1).x(x).w(w).on(executor, 63);
    WeakReference<float[]> result = new WeakReference<>(product.toArray());
    System.gc();
    assertNull(result.get());
    for (int call = 0; call < 20; call++) {
      product.toArray();
    }
    assertEquals(Offer.MOST_WAITING, stalled.size());
    stalled.forEach(Runnable::run);
    product.toArray();
    assertEquals(Offer.MOST_WAITING + 62, stalled.size());
  }

  @Test
  void anInterruptedCallerFinishesAndStaysInterrupted() {
    Thread.currentThread().interrupt();
    float[] out = product().on(counting, 4).toArray();
    assertTrue(Thread.interrupted());
    assertBits(sequential, out);
  }

  @Test
  void aStrideThatFitsEachSliceButNotTheWholeIsRefusedBeforeAnyIsWritten() {
    MemorySegment out = offHeap(filled(M * N, Support.UNWRITTEN));
    Matmul product = product().outStrides(N / 2).on(counting, 12);
    assertRefused(IllegalArgumentException.class, "out_stride", () -> product.into(out));
    assertBits(filled(M * N, Support.UNWRITTEN), floats(out));
  }

  @Test
  void aSlicesFailureReachesTheCaller() {
    Arena arena = Arena.ofShared();
    Matmul product = product().w(arena.allocateFrom(JAVA_FLOAT, w)).on(task -> {
      arena.close();
      counting.execute(task);
    }, 2);
    assertThrows(IllegalStateException.class, product::toArray);
    assertEquals(1, handedOver.get());
  }
}
