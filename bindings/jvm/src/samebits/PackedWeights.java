package samebits;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Collectors;

/** An immutable off-heap copy of weights, for any thread and any context on the same ISA. */
public final class PackedWeights implements AutoCloseable {
  final Handle handle;
  private final Extent plain;

  PackedWeights(long address, long[] shape) {
    handle = new Handle("PackedWeights", address, Native.WEIGHTS_FREE.consumer());
    plain = Extent.dense("out", shape);
  }

  /**
   * Writes the weights back: dense [n, k] for a product, a convolution's as they were given.
   *
   * @param out receives the weights
   */
  public void into(MemorySegment out) {
    Operand output = Operand.output(plain, Objects.requireNonNull(out, "out"));
    try (Call call = new Call()) {
      Native.WEIGHTS_UNPACK.run(call.use(handle), call.write(output), plain.span, call.held);
      call.deliver();
    }
  }

  /**
   * Writes the weights back, as {@link #into(MemorySegment)} does.
   *
   * @param out receives the weights
   */
  public void into(float[] out) {
    into(Operation.segment("out", out));
  }

  /** {@return the weights in a new array, as {@link #into} writes them} */
  public float[] toArray() {
    float[] out = plain.newArray();
    into(out);
    return out;
  }

  /** Refuses new calls, and frees the copy when those that are running have finished. */
  @Override
  public void close() {
    handle.close();
  }

  /** C compares only the weights per output, so it would take a 2 x 3 kernel for a 3 x 2. */
  void checkShape(long[] needed) {
    if (!Arrays.equals(plain.shape, needed)) {
      throw new IllegalArgumentException("the packed w holds " + show(plain.shape)
          + " weights, but the call needs " + show(needed));
    }
  }

  private static String show(long[] shape) {
    return Arrays.stream(shape).mapToObj(Long::toString).collect(Collectors.joining(" x "));
  }
}
