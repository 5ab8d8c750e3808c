package samebits;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Runs a dense product on arrays in place, in the cases where copying them would cost more
 * than the arithmetic. That takes a critical downcall, during which the JVM can reach no safepoint
 * and so collect no garbage; each one is therefore kept short.
 */
final class HeapMatmul {
  /** The most multiply-adds in one downcall, and the most outputs. */
  static final long MOST_TERMS = 1 << 22;

  @SuppressWarnings("restricted")
  private static final MethodHandle LINEAR =
      Linker.nativeLinker().downcallHandle(Library.find("samebits_linear"),
          FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG)
              .appendArgumentLayouts(ADDRESS, ADDRESS, ADDRESS, ADDRESS),
          Linker.Option.critical(true));

  private HeapMatmul() {}

  static boolean suits(Plan plan, Operand out) {
    boolean onHeap = !out.segment().isNative();
    boolean usable = isDenseAndPinnable(out);
    for (Operand input : plan.inputs) {
      onHeap |= !input.segment().isNative();
      usable &= isDenseAndPinnable(input);
    }
    Struct sizes = plan.descriptor;
    if (!onHeap || !usable || plan.packedWeights != null || sizes.get("batch_rank") > 0
        || sizes.get("w_layout") == Struct.W_KN || plan.out.span == 0
        || sizes.get("w_dtype") != Dtype.FLOAT32.number || sizes.get("zero_extended") != 0
        || sizes.get("activation") != Op.IDENTITY.number || plan.find("residual") != null) {
      return false;
    }
    // Only a single row's outputs stay dense when the weight rows are taken a few at a time.
    return weightRowsAtOnce(sizes) >= (sizes.get("m") == 1 ? 1 : sizes.get("n"));
  }

  static void run(Plan plan, Handle handle, Operand out) {
    long m = plan.descriptor.get("m");
    long n = plan.descriptor.get("n");
    long k = plan.descriptor.get("k");
    long step = weightRowsAtOnce(plan.descriptor);
    long context = handle.acquire();
    try {
      for (long first = 0; first < n; first += step) {
        linear(context, m, Math.min(step, n - first), k, from(plan.find("x"), 0),
            from(plan.find("w"), first * k), from(plan.find("bias"), first), from(out, first));
      }
    } finally {
      handle.release();
    }
  }

  private static boolean isDenseAndPinnable(Operand operand) {
    return operand.isPinnable() && operand.extent().isDense();
  }

  private static long weightRowsAtOnce(Struct sizes) {
    return MOST_TERMS / (sizes.get("m") * Math.max(sizes.get("k"), 1));
  }

  private static MemorySegment from(Operand operand, long floats) {
    return operand == null ? MemorySegment.NULL : operand.segment().asSlice(floats * Float.BYTES);
  }

  private static void linear(long context, long m, long n, long k, MemorySegment x, MemorySegment w,
      MemorySegment bias, MemorySegment out) {
    Status.check(() -> {
      try {
        return (int) LINEAR.invokeExact(context, m, n, k, x, w, bias, out);
      } catch (Throwable thrown) {
        throw Native.unchecked(thrown);
      }
    });
  }
}
