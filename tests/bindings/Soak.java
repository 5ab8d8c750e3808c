import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import samebits.InferenceSession;
import samebits.Matmul;
import samebits.OnnxTensor;
import samebits.Op;
import samebits.PackedWeights;
import samebits.Samebits;
import samebits.Tensor;

/** The JVM's driver of test_soak.py. */
final class Soak {
  private static final float[] X = ones(64 * 256);
  private static final float[] W = ones(256 * 256);
  private static final ExecutorService POOL = Executors.newFixedThreadPool(4);
  private static final Queue<Runnable> STALLED = new ConcurrentLinkedQueue<>();
  /** Busy with the requests themselves, stalled for good, and rejecting. */
  private static final List<Executor> EXECUTORS = List.of(POOL, STALLED::add, Soak::reject);
  private static int threadsBefore = Integer.MAX_VALUE;

  private Soak() {}

  public static void main(String[] arguments) throws Throwable {
    try (POOL) {
      for (int rounds : new int[] {40, Integer.parseInt(arguments[1])}) {
        List<Callable<Object>> requests = new ArrayList<>();
        for (int i = 0; i < rounds; i++) {
          int request = i;
          requests.add(Executors.callable(() -> serve(Path.of(arguments[0]), request)));
        }
        for (Future<?> served : POOL.invokeAll(requests)) {
          served.get();
        }
        report();
      }
    }
  }

  private static void serve(Path model, int request) {
    Samebits context = Samebits.builder().threads(2).build();
    Matmul product = context.matmul(64, 256, 256).x(X).w(W);
    PackedWeights packed = product.pack();
    InferenceSession session = InferenceSession.builder().context(context).load(model);
    check(product.w(packed).toArray());
    check(product.on(EXECUTORS.get(request % EXECUTORS.size()), 4).toArray());
    check(context.apply(Op.SUM, Tensor.of(W, 256, 256)).toTensor().floats());
    refuse(() -> product.outStrides(1).toArray());
    refuse(() -> InferenceSession.builder().context(context).load(new byte[] {-1}));
    refuse(() -> session.run(Map.of("x", OnnxTensor.of(X, 256, 64))));
    boolean closes = request % 4 > 0; // the rest are left to the collector
    if (closes) {
      context.close();
      packed.close();
    }
    check(session.run(Map.of("x", OnnxTensor.of(X, 64, 256))).get("y").floats());
    if (closes) {
      session.close();
    }
  }

  private static void report() throws Throwable {
    Linker linker = Linker.nativeLinker();
    MethodHandle mallinfo =
        linker.downcallHandle(linker.defaultLookup().find("mallinfo2").orElseThrow(),
            FunctionDescriptor.of(
                MemoryLayout.structLayout(MemoryLayout.sequenceLayout(10, JAVA_LONG))));
    long bytes = Long.MAX_VALUE;
    // Cleaners run on threads of their own, so go on until they have nothing more to free. Be
    // patient while any thread is over.
    for (int quiet = 0; quiet < (threads() > threadsBefore ? 100 : 5); quiet++) {
      System.gc();
      Thread.sleep(50);
      try (Arena arena = Arena.ofConfined()) {
        long[] words = ((MemorySegment) mallinfo.invoke(arena)).toArray(JAVA_LONG);
        quiet = words[4] + words[7] < bytes - 100_000 ? 0 : quiet;
        bytes = words[4] + words[7];
      }
    }
    System.gc();
    long heap = Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    System.out.printf(
        "{\"native_bytes\": %s, \"heap_bytes\": %s, \"threads\": %s}%n", bytes, heap, threads());
    threadsBefore = threads();
  }

  private static int threads() {
    return new File("/proc/self/task").list().length;
  }

  private static void reject(Runnable task) {
    throw new RejectedExecutionException();
  }

  private static void refuse(Runnable call) {
    try {
      call.run();
    } catch (IllegalArgumentException expected) {
      return;
    }
    throw new AssertionError("a bad call was not refused");
  }

  private static void check(float[] sums) {
    for (float sum : sums) {
      if (sum != 256) {
        throw new AssertionError("a sum is " + sum);
      }
    }
  }

  private static float[] ones(int count) {
    float[] values = new float[count];
    Arrays.fill(values, 1);
    return values;
  }
}
