package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;

/**
 * A context: the ISA and the native threads that operations run on. Neither changes a bit of any
 * result. Any number of threads may use a context at once.
 *
 * <pre>{@code
 * float[] y = Samebits.shared().matmul(m, n, k).x(x).w(w).bias(b).toArray();
 * }</pre>
 */
public final class Samebits implements AutoCloseable {
  /** C's default context is NULL. */
  private static final class Shared { static final Samebits INSTANCE = new Samebits(0); }

  final Handle handle;
  /** The same ISA with no threads of its own, for work on an executor. */
  final Handle singleThreaded;

  private final boolean isShared;
  private final String isa;
  private final int threads;

  private Samebits(long address) {
    handle = own(address);
    isShared = address == 0;
    isa = Native.CONTEXT_ISA.text(address);
    threads = (int) Native.CONTEXT_THREADS.call(address);
    singleThreaded = own(create(1, isa));
  }

  /** {@return the default context, which SAMEBITS_NUM_THREADS and SAMEBITS_ISA steer} */
  public static Samebits shared() {
    return Shared.INSTANCE;
  }

  /** {@return the options for a new context, all at their defaults} */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Starts to describe out [m, n] = x [m, k] · w [n, k]ᵀ + bias [n].
   *
   * @param m the rows of x
   * @param n the rows of w
   * @param k the length of each row
   * @return the operation
   */
  public Matmul matmul(int m, int n, int k) {
    return new Matmul(this, m, n, k);
  }

  /**
   * Starts to describe a convolution.
   *
   * @param batch the number of inputs
   * @param inChannels the channels of each input
   * @param outChannels the channels of each output
   * @return the operation
   */
  public Conv conv(int batch, int inChannels, int outChannels) {
    return new Conv(this, batch, inChannels, outChannels);
  }

  /**
   * Starts to describe a function of each element.
   *
   * @param op from {@link Op#IDENTITY} to {@link Op#DIVIDE}
   * @param rows the rows of x
   * @param columns the length of each row
   * @return the operation
   */
  public Elementwise elementwise(Op op, int rows, int columns) {
    return new Elementwise(this, op, rows, columns);
  }

  /**
   * Starts to describe an operation along each row.
   *
   * @param op from {@link Op#SUM} to {@link Op#L2_NORMALIZE}
   * @param rows the rows of x
   * @param columns the length of each row
   * @return the operation
   */
  public Rowwise rowwise(Op op, int rows, int columns) {
    return new Rowwise(this, op, rows, columns);
  }

  /**
   * Starts to describe batch normalisation for inference.
   *
   * @param batch the number of inputs
   * @param channels the channels of each input
   * @param pixels the values in each channel
   * @return the operation
   */
  public BatchNorm batchNorm(int batch, int channels, int pixels) {
    return new BatchNorm(this, batch, channels, pixels);
  }

  /**
   * Starts to describe pooling.
   *
   * @param op from {@link Op#MAX_POOL} to {@link Op#AVERAGE_POOL_INSIDE}
   * @param batch the number of inputs
   * @param channels the channels of each input
   * @return the operation
   */
  public Pooling pooling(Op op, int batch, int channels) {
    return new Pooling(this, op, batch, channels);
  }

  /**
   * Starts to describe scaled dot-product attention.
   *
   * @param batch the number of sequences
   * @param heads the heads of q
   * @param queries the positions in q
   * @param keys the positions in k and v
   * @param headSize the length of a row of q and of k
   * @return the operation
   */
  public Attention attention(int batch, int heads, int queries, int keys, int headSize) {
    return new Attention(this, batch, heads, queries, keys, headSize);
  }

  /**
   * Converts all of x, rounding to nearest even. A zero keeps its sign.
   *
   * @param x the values
   * @param from their type
   * @param out receives them, and does not overlap x
   * @param to its type
   */
  public void convert(MemorySegment x, Dtype from, MemorySegment out, Dtype to) {
    Objects.requireNonNull(from, "from").check("x", x);
    Objects.requireNonNull(to, "to").check("out", out);
    Conversion.run(handle, x, from, out, to);
  }

  /**
   * Starts to describe drawing a token from each row, by softmax(logits / temperature).
   *
   * @param rows the rows of logits
   * @param columns the length of each row
   * @param temperature 0 takes the largest logit
   * @return the operation
   */
  public Sampling sampling(int rows, int columns, float temperature) {
    return new Sampling(this, rows, columns, temperature);
  }

  /** {@return the name of the ISA in use} */
  public String isa() {
    return isa;
  }

  /** {@return the most threads that a call uses, the caller included} */
  public int threads() {
    return threads;
  }

  /**
   * Checks every kernel form against the hashes pinned in the library.
   *
   * @return the hash of all that it computed, to compare between machines
   * @throws IllegalStateException if a result is wrong
   */
  public long selfTest() {
    return handle.with(context -> Native.SELF_TEST.result(List.of(), context));
  }

  /**
   * Refuses new calls, and stops the threads when those that are running have finished. On the
   * shared context this does nothing.
   */
  @Override
  public void close() {
    if (!isShared) {
      handle.close();
      singleThreaded.close();
    }
  }

  /** {@return the native library's version} */
  public static String version() {
    return Native.VERSION.text(0);
  }

  /** {@return the name of the summation order} Builds with the same order give the same bits. */
  public static String order() {
    return Native.ORDER.text(0);
  }

  /** {@return the ISAs that this machine can run, fastest first} */
  public static List<String> isas() {
    return LongStream.iterate(0, index -> index + 1)
        .mapToObj(Native.ISA_NAME::text)
        .takeWhile(Objects::nonNull)
        .toList();
  }

  /**
   * Hashes a result as the C library and the other bindings do.
   *
   * @param values whole floats
   * @return the 64-bit FNV-1a of their little-endian bytes
   */
  public static long hash(MemorySegment values) {
    if (values.byteSize() % Float.BYTES != 0) {
      throw new IllegalArgumentException(
          "values has " + values.byteSize() + " bytes, which is not a whole number of floats");
    }
    Extent extent = Extent.dense("values", values.byteSize() / Float.BYTES);
    try (Call call = new Call()) {
      return Native.HASH.call(call.read(Operand.input(extent, values)), extent.span, 0, call.held);
    }
  }

  /**
   * Hashes a result as the C library and the other bindings do.
   *
   * @param values the floats
   * @return the 64-bit FNV-1a of their little-endian bytes
   */
  public static long hash(float[] values) {
    return hash(MemorySegment.ofArray(values));
  }

  private static Handle own(long context) {
    return new Handle("the Samebits context", context, Native.CONTEXT_FREE::call);
  }

  private static long create(int threads, String isa) {
    try (Arena arena = Arena.ofConfined()) {
      Struct options = new Struct(Struct.CONTEXT_OPTIONS).set("threads", threads);
      if (isa != null) {
        options.set("isa", arena.allocateFrom(isa).address());
      }
      return Native.CONTEXT_CREATE.result(List.of(), options.copyTo(arena));
    }
  }

  /** The options for a new context. */
  public static final class Builder {
    private int threads;
    private String isa;

    private Builder() {}

    /**
     * Sets the number of threads. The default is what affinity and the cgroup quota allow.
     *
     * @param count the caller included
     * @return this builder
     */
    public Builder threads(int count) {
      threads = Sizes.positive("threads", count);
      return this;
    }

    /**
     * Sets the ISA. The default is the fastest.
     *
     * @param name one of {@link Samebits#isas}, in any letter case
     * @return this builder
     */
    public Builder isa(String name) {
      isa = Objects.requireNonNull(name, "isa");
      return this;
    }

    /**
     * Makes the context.
     *
     * @return a context to close when done with
     * @throws UnsupportedOperationException if this machine cannot run the ISA
     */
    public Samebits build() {
      return new Samebits(create(threads, isa));
    }
  }
}
