package samebits;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * A token from each row of dense logits [rows, columns]. A row's token depends only on its logits,
 * its seed, its step and the options. It is used, and refuses, as an {@link Operation} does. See
 * {@link Samebits#sampling}.
 */
public final class Sampling {
  /** The token of a row that has a NaN, or nothing above negative infinity. */
  public static final int NO_TOKEN = -1;

  private final Samebits context;
  private final Extent extent;
  private final Struct descriptor = new Struct(Struct.SAMPLE);
  private MemorySegment logits;
  private MemorySegment seeds;
  private MemorySegment steps;

  Sampling(Samebits context, int rows, int columns, float temperature) {
    this.context = context;
    extent = Extent.dense("logits", Sizes.checked("rows", rows), Sizes.checked("columns", columns));
    descriptor.set("size", (long) Struct.SAMPLE.size * Long.BYTES);
    descriptor.setFloat("temperature", temperature).setFloat("top_p", 1);
  }

  /**
   * Sets the logits.
   *
   * @param values [rows, columns]
   * @return this operation
   */
  public Sampling logits(MemorySegment values) {
    logits = Objects.requireNonNull(values, "logits");
    return this;
  }

  /**
   * Sets the logits.
   *
   * @param values [rows, columns]
   * @return this operation
   */
  public Sampling logits(float[] values) {
    return logits(Operation.segment("logits", values));
  }

  /**
   * Sets the seeds, which every temperature but 0 needs. Give each sequence its own.
   *
   * @param values one for each row
   * @return this operation
   */
  public Sampling seeds(long... values) {
    seeds = MemorySegment.ofArray(Objects.requireNonNull(values, "seeds"));
    return this;
  }

  /**
   * Sets the steps, which every temperature but 0 needs. Advance a sequence's for each token.
   *
   * @param values one for each row
   * @return this operation
   */
  public Sampling steps(long... values) {
    steps = MemorySegment.ofArray(Objects.requireNonNull(values, "steps"));
    return this;
  }

  /**
   * Keeps only the largest logits, and among equals those of the lowest indices.
   *
   * @param count how many; 0, the default, keeps all
   * @return this operation
   */
  public Sampling topK(int count) {
    descriptor.set("top_k", Sizes.checked("topK", count));
    return this;
  }

  /**
   * Of the tokens that {@link #topK} leaves, keeps the fewest with a share of their probability.
   *
   * @param share above 0; 1, the default, keeps all
   * @return this operation
   */
  public Sampling topP(float share) {
    descriptor.setFloat("top_p", share);
    return this;
  }

  /**
   * Draws the tokens.
   *
   * @return each row's token, or {@link #NO_TOKEN}
   */
  public long[] toArray() {
    try (Call call = new Call()) {
      Struct bound = descriptor.copy();
      bind(call, bound, extent, logits);
      if (seeds != null || steps != null) {
        bind(call, bound, perRow("seeds"), seeds);
        bind(call, bound, perRow("steps"), steps);
      }
      MemorySegment out = call.arena.allocate(JAVA_LONG, extent.shape[0]);
      bind(call, bound, perRow("out"), out);
      call.run(Native.SAMPLE, call.use(context.handle), bound);
      return out.toArray(JAVA_LONG);
    }
  }

  private Extent perRow(String name) {
    return new Extent(name, JAVA_LONG, new long[] {extent.shape[0]}, Extent.DENSE);
  }

  private static void bind(Call call, Struct bound, Extent operand, MemorySegment values) {
    Struct tensor =
        new Struct(Struct.TENSOR).set("data", call.read(Operand.input(operand, values)));
    tensor.set("dtype", (operand.element == JAVA_LONG ? Dtype.INT64 : Dtype.FLOAT32).number);
    tensor.set("rank", operand.shape.length).set("shape", operand.shape);
    tensor.set("strides", Sizes.join(operand.strides, new long[] {1}));
    bound.set(operand.name, tensor.copyTo(call.arena));
  }
}
