package samebits;

import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** An immutable off-heap copy of weights, for any thread and any context on the same ISA. */
public final class PackedWeights implements AutoCloseable {
  final Handle handle;
  private final Extent plain;

  PackedWeights(long address, long floats) {
    handle = new Handle("PackedWeights", address, Native.WEIGHTS_FREE::call);
    plain = Extent.dense("out", floats);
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

  /** {@return the weights in a new array, as {@link #into} writes them} */
  public float[] toArray() {
    float[] out = plain.newArray();
    into(MemorySegment.ofArray(out));
    return out;
  }

  /** Refuses new calls, and frees the copy when those that are running have finished. */
  @Override
  public void close() {
    handle.close();
  }
}
