package samebits;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Objects;

/**
 * softmax(scale q·kᵀ + bias)·v over the keys that each query may see, as [batch, heads, queries,
 * valueSize]. The queries are the last positions. Hidden keys have no effect, whatever they hold,
 * and a query that sees none gives zeros. See {@link Samebits#attention}.
 */
public final class Attention extends Operation {
  /** Batch, heads and queries. */
  private final long[] rows;
  private final long keys;
  private final long headSize;
  private long kvHeads;
  private long valueSize;
  private float scale;
  private boolean causal;
  private long window;
  private MemorySegment q, k, v, mask, bias;
  private long[] maskShape, biasShape;
  private long[] qStrides, kStrides, vStrides, outStrides;

  Attention(Samebits context, int batch, int heads, int queries, int keys, int headSize) {
    super(context);
    rows = maskShape = biasShape = new long[] {Sizes.checked("batch", batch),
        Sizes.checked("heads", heads), Sizes.checked("queries", queries)};
    this.keys = Sizes.checked("keys", keys);
    this.headSize = valueSize = Sizes.positive("headSize", headSize);
    kvHeads = heads;
    qStrides = kStrides = vStrides = outStrides = Extent.DENSE;
  }

  /**
   * Sets the queries.
   *
   * @param values [batch, heads, queries, headSize]
   * @return this operation
   */
  public Attention q(MemorySegment values) {
    q = Objects.requireNonNull(values, "q");
    return this;
  }

  /**
   * Sets the queries.
   *
   * @param values [batch, heads, queries, headSize]
   * @return this operation
   */
  public Attention q(float[] values) {
    return q(segment("q", values));
  }

  /**
   * Sets the keys.
   *
   * @param values [batch, kvHeads, keys, headSize]
   * @return this operation
   */
  public Attention k(MemorySegment values) {
    k = Objects.requireNonNull(values, "k");
    return this;
  }

  /**
   * Sets the keys.
   *
   * @param values [batch, kvHeads, keys, headSize]
   * @return this operation
   */
  public Attention k(float[] values) {
    return k(segment("k", values));
  }

  /**
   * Sets the values.
   *
   * @param values [batch, kvHeads, keys, valueSize]
   * @return this operation
   */
  public Attention v(MemorySegment values) {
    v = Objects.requireNonNull(values, "v");
    return this;
  }

  /**
   * Sets the values.
   *
   * @param values [batch, kvHeads, keys, valueSize]
   * @return this operation
   */
  public Attention v(float[] values) {
    return v(segment("v", values));
  }

  /**
   * Hides keys where a byte is 0.
   *
   * @param values dense [batch, heads, queries, keys], or null for none
   * @return this operation
   */
  public Attention mask(MemorySegment values) {
    mask = values;
    return this;
  }

  /**
   * Hides keys where a byte is 0.
   *
   * @param values dense [batch, heads, queries, keys], or null for none
   * @return this operation
   */
  public Attention mask(byte[] values) {
    return mask(values == null ? null : MemorySegment.ofArray(values));
  }

  /**
   * Sets what is added to the scores. −Infinity hides a key.
   *
   * @param values dense [batch, heads, queries, keys], or null for none
   * @return this operation
   */
  public Attention bias(MemorySegment values) {
    bias = values;
    return this;
  }

  /**
   * Sets what is added to the scores. −Infinity hides a key.
   *
   * @param values dense [batch, heads, queries, keys], or null for none
   * @return this operation
   */
  public Attention bias(float[] values) {
    return bias(values == null ? null : MemorySegment.ofArray(values));
  }

  /**
   * Repeats the mask along the axes where it has 1.
   *
   * @param batch in full, or 1
   * @param heads in full, or 1
   * @param queries in full, or 1
   * @return this operation
   */
  public Attention maskShape(int batch, int heads, int queries) {
    maskShape = Sizes.broadcast("maskShape", new long[] {batch, heads, queries}, rows);
    return this;
  }

  /**
   * Repeats the bias along the axes where it has 1.
   *
   * @param batch in full, or 1
   * @param heads in full, or 1
   * @param queries in full, or 1
   * @return this operation
   */
  public Attention biasShape(int batch, int heads, int queries) {
    biasShape = Sizes.broadcast("biasShape", new long[] {batch, heads, queries}, rows);
    return this;
  }

  /**
   * Has neighbouring heads share their keys and values.
   *
   * @param count divides heads, which is the default
   * @return this operation
   */
  public Attention kvHeads(int count) {
    kvHeads = Sizes.positive("kvHeads", count);
    return this;
  }

  /**
   * Sets the length of a row of v and of the result.
   *
   * @param size headSize by default
   * @return this operation
   */
  public Attention valueSize(int size) {
    valueSize = Sizes.positive("valueSize", size);
    return this;
  }

  /**
   * Sets the scores' factor.
   *
   * @param factor not 0; 1 / sqrt(headSize) by default
   * @return this operation
   */
  public Attention scale(float factor) {
    if (factor == 0) {
      throw new IllegalArgumentException("scale is 0; leave it unset for 1 / sqrt(headSize)");
    }
    scale = factor;
    return this;
  }

  /**
   * Hides later positions from each query.
   *
   * @return this operation
   */
  public Attention causal() {
    causal = true;
    return this;
  }

  /**
   * Hides distant positions from each query.
   *
   * @param distance the least that is hidden
   * @return this operation
   */
  public Attention window(int distance) {
    window = Sizes.positive("window", distance);
    return this;
  }

  /**
   * Spaces out q.
   *
   * @param batch the floats from one sequence to the next
   * @param head the floats from one head to the next
   * @param position the floats from one position to the next
   * @return this operation
   */
  public Attention qStrides(long batch, long head, long position) {
    qStrides = strides("qStrides", batch, head, position);
    return this;
  }

  /**
   * Spaces out k.
   *
   * @param batch the floats from one sequence to the next
   * @param head the floats from one head to the next
   * @param position the floats from one position to the next
   * @return this operation
   */
  public Attention kStrides(long batch, long head, long position) {
    kStrides = strides("kStrides", batch, head, position);
    return this;
  }

  /**
   * Spaces out v.
   *
   * @param batch the floats from one sequence to the next
   * @param head the floats from one head to the next
   * @param position the floats from one position to the next
   * @return this operation
   */
  public Attention vStrides(long batch, long head, long position) {
    vStrides = strides("vStrides", batch, head, position);
    return this;
  }

  /**
   * Spaces out the result. The gaps are left untouched.
   *
   * @param batch the floats from one sequence to the next
   * @param head the floats from one head to the next
   * @param position the floats from one position to the next
   * @return this operation
   */
  public Attention outStrides(long batch, long head, long position) {
    outStrides = strides("outStrides", batch, head, position);
    return this;
  }

  @Override
  Extent output() {
    return new Extent("out", Sizes.join(rows, valueSize), outStrides);
  }

  @Override
  Plan plan() {
    Struct descriptor = new Struct(Struct.ATTENTION).setFloat("scale", scale);
    descriptor.set("batch", rows[0]).set("heads", rows[1]).set("queries", rows[2]);
    descriptor.set("keys", keys).set("head_size", headSize).set("value_size", valueSize);
    descriptor.set("kv_heads", kvHeads).set("causal", causal ? 1 : 0).set("window", window);
    descriptor.set("q_stride", qStrides).set("k_stride", kStrides).set("v_stride", vStrides);
    descriptor.set("out_stride", outStrides);
    descriptor.set("mask_shape", maskShape).set("bias_shape", biasShape);
    long[] keyRows = {rows[0], kvHeads, keys};
    Extent bytes =
        new Extent("mask", ValueLayout.JAVA_BYTE, Sizes.join(maskShape, keys), Extent.DENSE);
    return new Plan(descriptor, output())
        .input(new Extent("q", Sizes.join(rows, headSize), qStrides), q)
        .input(new Extent("k", Sizes.join(keyRows, headSize), kStrides), k)
        .input(new Extent("v", Sizes.join(keyRows, valueSize), vStrides), v)
        .optionalInput(bytes, mask)
        .optionalInput(Extent.dense("bias", Sizes.join(biasShape, keys)), bias);
  }

  @Override
  void run(Plan plan, Operand out) {
    plan.run(Native.ATTENTION, context.handle, out);
  }

  private static long[] strides(String name, long... floats) {
    return Arrays.stream(floats).map(stride -> Sizes.positive(name, stride)).toArray();
  }
}
