package samebits;

import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.Executor;

/** The product out [m, n] = x [m, k] · w [n, k]ᵀ + bias [n]. See {@link Samebits#matmul}. */
public final class Matmul extends WeightedOperation<Matmul> {
  private static final long[] NO_BATCH = {};

  private final long m;
  private final long n;
  private final long k;
  private boolean kByN;
  private long[] xBatch = NO_BATCH;
  private long[] wBatch = NO_BATCH;
  private long[] xStrides = Extent.DENSE;
  private long[] wStrides = Extent.DENSE;
  private long[] outStrides = Extent.DENSE;
  private Executor executor;
  private int tasks;

  Matmul(Samebits context, int m, int n, int k) {
    super(context);
    this.m = Sizes.checked("m", m);
    this.n = Sizes.checked("n", n);
    this.k = Sizes.checked("k", k);
  }

  /**
   * Takes the weights as [k, n], which makes this the plain product x · w.
   *
   * @return this operation
   */
  public Matmul wKByN() {
    kByN = true;
    return this;
  }

  /**
   * Gives x leading axes, which broadcast against w's as in NumPy.
   *
   * @param sizes up to four, outermost first
   * @return this operation
   */
  public Matmul xBatch(int... sizes) {
    xBatch = Sizes.checked("xBatch", sizes);
    return this;
  }

  /**
   * Gives w leading axes. Packed weights have none.
   *
   * @param sizes up to four, outermost first
   * @return this operation
   */
  public Matmul wBatch(int... sizes) {
    wBatch = Sizes.checked("wBatch", sizes);
    return this;
  }

  /**
   * Spaces out x. Strides count floats, and those left out at the front are dense.
   *
   * @param strides the batch axes' strides, then the rows'
   * @return this operation
   */
  public Matmul xStrides(long... strides) {
    xStrides = Sizes.checked("xStrides", strides);
    return this;
  }

  /**
   * Spaces out plain weights.
   *
   * @param strides as for {@link #xStrides}
   * @return this operation
   */
  public Matmul wStrides(long... strides) {
    wStrides = Sizes.checked("wStrides", strides);
    return this;
  }

  /**
   * Spaces out the result. The gaps are left untouched.
   *
   * @param strides as for {@link #xStrides}
   * @return this operation
   */
  public Matmul outStrides(long... strides) {
    outStrides = Sizes.checked("outStrides", strides);
    return this;
  }

  /**
   * Runs on the calling thread and the executor's, and on no native thread. The product is sliced
   * over weight rows, or over the rows of x if the weights are packed. It stays whole, on the
   * calling thread, if x is a single row or a segment is confined.
   *
   * @param executor may be busy, or refuse: the calling thread does what is left
   * @param tasks the most slices
   * @return this operation
   */
  public Matmul on(Executor executor, int tasks) {
    this.tasks = Sizes.positive("tasks", tasks);
    this.executor = Objects.requireNonNull(executor, "executor");
    return this;
  }

  @Override
  public PackedWeights pack() {
    if (wBatch.length > 0) {
      throw new IllegalArgumentException("wBatch is set, but only a single matrix can be packed");
    }
    Extent w = weights(NO_BATCH);
    return pack(Native.MATMUL_PACK, descriptor().set("w_stride", w.rowStride()), w);
  }

  @Override
  long[] packedShape() {
    return new long[] {n, k};
  }

  @Override
  Extent output() {
    long[] batch = widened(xBatch);
    long[] other = widened(wBatch);
    for (int axis = 0; axis < batch.length; axis++) {
      if (batch[axis] == 1) {
        batch[axis] = other[axis];
      } else if (other[axis] != 1 && other[axis] != batch[axis]) {
        throw new IllegalArgumentException("xBatch " + Arrays.toString(xBatch) + " and wBatch "
            + Arrays.toString(wBatch) + " do not broadcast");
      }
    }
    return new Extent("out", Sizes.join(batch, m, n), outStrides);
  }

  @Override
  Plan plan() {
    if (isPacked() && wBatch.length > 0) {
      throw new IllegalArgumentException("wBatch is set, but packed weights are a single matrix");
    }
    long[] xSizes = widened(xBatch);
    long[] wSizes = widened(wBatch);
    Struct descriptor = descriptor().set("batch_rank", xSizes.length);
    descriptor.set("x_batch", xSizes).set("w_batch", wSizes);

    Extent input = new Extent("x", Sizes.join(xSizes, m, k), xStrides);
    Extent w = weights(wSizes);
    Extent out = output();
    setStrides(descriptor, input, "x_stride", "x_batch_stride");
    setStrides(descriptor, w, "w_stride", "w_batch_stride");
    setStrides(descriptor, out, "out_stride", "out_batch_stride");
    return withWeights(new Plan(descriptor, out).input(input, x), w, n);
  }

  @Override
  void run(Plan plan, Operand out) {
    Handle handle = executor == null ? context.handle : context.singleThreaded;
    if (executor != null && SlicedMatmul.suits(plan, out)) {
      SlicedMatmul.run(plan, handle, out, executor, tasks);
    } else if (HeapMatmul.suits(plan, out)) {
      HeapMatmul.run(plan, handle, out);
    } else {
      plan.run(Native.MATMUL, handle, out);
    }
  }

  private Struct descriptor() {
    Struct descriptor = new Struct(Struct.MATMUL).set("m", m).set("n", n).set("k", k);
    return kByN ? descriptor.set("w_layout", Struct.W_KN) : descriptor;
  }

  private Extent weights(long[] batch) {
    return new Extent("w", kByN ? Sizes.join(batch, k, n) : Sizes.join(batch, n, k), wStrides);
  }

  /** Dense strides are spelt out too, so that a slice keeps those of the whole. */
  private static void setStrides(Struct descriptor, Extent extent, String rows, String batch) {
    descriptor.set(rows, extent.rowStride());
    descriptor.set(batch, Arrays.copyOf(extent.strides, extent.strides.length - 1));
  }

  /** Returns a copy of the batch, with ones in front to match the other operand's rank. */
  private long[] widened(long[] batch) {
    long[] ones = new long[Math.max(xBatch.length, wBatch.length) - batch.length];
    Arrays.fill(ones, 1);
    return Sizes.join(ones, batch);
  }
}
