import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import samebits.PackedWeights;
import samebits.Samebits;
import samebits.WeightedOperation;

/** Times off-heap calls from Java against the same calls from C, in alternating rounds. */
@SuppressWarnings("restricted")
final class Bench {
  private static final double TARGET = 0.95;
  private static final long ROUND_NANOS = 20_000_000;
  /** Enough calls for the JIT's last tier to compile the binding. */
  private static final int WARM_UP_CALLS = 50_000;

  private static final SymbolLookup LOOPS =
      SymbolLookup.libraryLookup(Path.of(System.getProperty("bench.loops")), Arena.global());
  private static final MethodHandle PREPARE = function("prepare", JAVA_LONG, JAVA_BOOLEAN,
      JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, ADDRESS, ADDRESS, ADDRESS);
  private static final MethodHandle REPEAT = function("repeat", JAVA_LONG);

  /** As c_loops.c reads it. */
  private record Shape(int m, int n, int k, int side) {
    int plane() {
      return side == 0 ? 1 : side * side;
    }

    int taps() {
      return side == 0 ? 1 : 9;
    }

    WeightedOperation<?> on(Samebits context) {
      return side == 0 ? context.matmul(m, n, k)
                       : context.conv(m, k, n).input(side, side).kernel(3, 3).padding(1);
    }

    @Override
    public String toString() {
      return side == 0 ? m + "x" + n + "x" + k : k + ":" + n + ":" + side + "x" + side + ":k3";
    }
  }

  private static final List<Shape> SHAPES = List.of(new Shape(63, 1024, 1024, 0),
      new Shape(63, 2624, 1024, 0), new Shape(63, 1024, 2624, 0), new Shape(183, 1024, 1024, 0),
      new Shape(1, 1024, 1024, 0), new Shape(63, 256, 1024, 0), new Shape(1, 64, 64, 56));

  /** One shape's operands. Java's time includes describing the operation anew for each call. */
  private record Workload(
      Samebits context, Shape shape, MemorySegment x, MemorySegment w, MemorySegment out) {
    static Workload of(Samebits context, Shape shape, Arena arena) {
      return new Workload(context, shape, random(arena, shape.m * shape.k * shape.plane()),
          random(arena, shape.n * shape.k * shape.taps()),
          random(arena, shape.m * shape.n * shape.plane()));
    }

    PackedWeights pack(boolean packs) {
      return packs ? shape.on(context).w(w).pack() : null;
    }

    long javaNanos(long calls, PackedWeights packed) {
      long start = System.nanoTime();
      for (long i = 0; i < calls; i++) {
        WeightedOperation<?> operation = shape.on(context).x(x);
        (packed == null ? operation.w(w) : operation.w(packed)).into(out);
      }
      return System.nanoTime() - start;
    }
  }

  private Bench() {}

  public static void main(String[] arguments) throws Throwable {
    int threads = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 1;
    int rounds = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 31;
    if (rounds < 1) {
      throw new IllegalArgumentException("ROUNDS is " + rounds + "; it must be at least 1");
    }
    try (Samebits context = Samebits.builder().threads(threads).build();
         Arena arena = Arena.ofShared()) {
      System.out.printf("Java %s, %s, %d thread(s), GFLOP/s, medians of %d rounds%n",
          Runtime.version(), context.isa(), threads, rounds);
      for (Shape tiny : List.of(new Shape(8, 8, 8, 0), new Shape(1, 4, 4, 4))) {
        Workload workload = Workload.of(context, tiny, arena);
        try (PackedWeights packed = workload.pack(true)) {
          workload.javaNanos(WARM_UP_CALLS, null);
          workload.javaNanos(WARM_UP_CALLS, packed);
        }
      }
      System.out.printf("%-16s %-7s %7s %7s %7s%n", "shape", "weights", "C", "Java", "Java/C");
      double least = Double.MAX_VALUE;
      for (Shape shape : SHAPES) {
        Workload workload = Workload.of(context, shape, arena);
        least =
            Math.min(least, Math.min(race(workload, false, rounds), race(workload, true, rounds)));
      }
      System.out.printf("Least Java/C: %.3f, %s the target of %.2f%n", least,
          least >= TARGET ? "meeting" : "BELOW", TARGET);
    }
  }

  private static double race(Workload workload, boolean packs, int rounds) throws Throwable {
    Shape shape = workload.shape;
    require((int) PREPARE.invoke(workload.context.threads(), packs, shape.m, shape.n, shape.k,
        shape.side, workload.x, workload.w, workload.out));
    cNanos(1);
    long expected = Samebits.hash(workload.out);
    long calls = 1 + ROUND_NANOS / (cNanos(4) / 4);
    double flops = 2.0 * calls * shape.m * shape.n * shape.k * shape.plane() * shape.taps();
    double[] c = new double[rounds], java = new double[rounds], ratios = new double[rounds];
    try (PackedWeights packed = workload.pack(packs)) {
      for (int round = 0; round < rounds; round++) {
        // Each side has its own scratch, packed weights and threads, so each warms them untimed.
        cNanos(1);
        c[round] = flops / cNanos(calls);
        workload.out.fill((byte) 0);
        workload.javaNanos(1, packed);
        java[round] = flops / workload.javaNanos(calls, packed);
        ratios[round] = java[round] / c[round];
      }
    }
    if (Samebits.hash(workload.out) != expected) {
      throw new IllegalStateException(shape + ": Java's bits differ from C's");
    }
    System.out.printf("%-16s %-7s %7.1f %7.1f %7.3f%n", shape, packs ? "packed" : "plain",
        median(c), median(java), median(ratios));
    return median(ratios);
  }

  private static long cNanos(long calls) throws Throwable {
    long start = System.nanoTime();
    require((int) REPEAT.invokeExact(calls));
    return System.nanoTime() - start;
  }

  private static void require(int status) {
    if (status != 0) {
      throw new IllegalStateException("the C side returned status " + status);
    }
  }

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }

  private static MemorySegment random(Arena arena, int count) {
    MemorySegment values = arena.allocate((long) count * Float.BYTES, 64);
    Random random = new Random(count);
    for (int i = 0; i < count; i++) {
      values.setAtIndex(JAVA_FLOAT, i, random.nextFloat(-1, 1));
    }
    return values;
  }

  private static MethodHandle function(String name, MemoryLayout... arguments) {
    return Linker.nativeLinker().downcallHandle(
        LOOPS.find(name).orElseThrow(), FunctionDescriptor.of(JAVA_INT, arguments));
  }
}
