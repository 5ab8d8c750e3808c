package samebits;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.assertRefused;
import static samebits.Support.floats;

import java.lang.foreign.Arena;
import java.util.Collections;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class LifetimeTest {
  private static final int SIZE = 256;

  private final float[] values = floats(new Random(1), SIZE* SIZE);
  private final float[] expected = product(SB).toArray();

  private Matmul product(Samebits context) {
    return context.matmul(SIZE, SIZE, SIZE).x(values).w(values);
  }

  @Test
  void aHandleIsFreedOnceAndOnlyAfterItsLastUser() {
    AtomicInteger freed = new AtomicInteger();
    Handle handle = new Handle("it", 8, address -> freed.incrementAndGet());
    handle.acquire();
    handle.acquire();
    handle.close();
    assertRefused(IllegalStateException.class, "it is closed", handle::acquire);
    handle.release();
    assertEquals(0, freed.get());
    handle.release();
    assertEquals(1, freed.get());
    handle.close();
    assertEquals(1, freed.get());
  }

  @Test
  void aForgottenHandleIsFreed() throws InterruptedException {
    CountDownLatch freed = new CountDownLatch(1);
    new Handle("it", 8, address -> freed.countDown());
    do {
      System.gc();
    } while (!freed.await(10, TimeUnit.MILLISECONDS));
  }

  @Test
  void closingDuringACallLetsItFinishAndRefusesTheNext() {
    Samebits context = Samebits.builder().build();
    PackedWeights packed = product(context).pack();
    Matmul product = product(context).w(packed).on(task -> {
      packed.close();
      context.close();
    }, 2);
    assertBits(expected, product.toArray());
    assertRefused(IllegalStateException.class, "context is closed", product(context)::toArray);
    assertRefused(IllegalStateException.class, "context is closed", context::selfTest);
    assertRefused(IllegalStateException.class, "Weights is closed", product(SB).w(packed)::toArray);
    assertRefused(IllegalStateException.class, "Weights is closed", packed::toArray);
  }

  @Test
  void closingTheSharedContextDoesNothing() {
    Samebits.shared().close();
    assertBits(expected, product(Samebits.shared()).toArray());
  }

  @Test
  void anArenaCannotCloseUnderARunningCall() throws Exception {
    boolean refused = false;
    // Closing may also fall between two calls, and then the next is refused instead.
    for (int attempt = 0; attempt < 200 && !refused; attempt++) {
      Arena arena = Arena.ofShared();
      Matmul product = product(SB).w(arena.allocateFrom(JAVA_FLOAT, values));
      CountDownLatch started = new CountDownLatch(1);
      Future<?> caller =
          CompletableFuture.runAsync(() -> assertThrows(IllegalStateException.class, () -> {
            while (true) {
              assertBits(expected, product.toArray());
              started.countDown();
            }
          }));
      started.await();
      Thread.sleep(attempt % 3);
      while (arena.scope().isAlive()) {
        try {
          arena.close();
        } catch (IllegalStateException inUse) {
          refused = true;
        }
      }
      caller.get();
    }
    assertTrue(refused);
  }

  @Test
  void simultaneousCallersShareAContextAndPackedWeights() throws Exception {
    CyclicBarrier together = new CyclicBarrier(8);
    try (Samebits context = Samebits.builder().threads(2).build();
         PackedWeights packed = product(context).pack();
         ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      Callable<float[]> call = () -> {
        together.await();
        return product(context).w(packed).toArray();
      };
      for (Future<float[]> result : threads.invokeAll(Collections.nCopies(8, call))) {
        assertBits(expected, result.get());
      }
    }
  }
}
