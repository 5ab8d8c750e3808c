package samebits;

import java.lang.foreign.MemorySegment;

/**
 * An operation that can normalise x, then scale and shift it. The result may replace an x of the
 * same layout.
 *
 * @param <T> the operation's own class
 */
public abstract class Normalization<T extends Normalization<T>> extends Transform<T> {
  private MemorySegment weight;
  private MemorySegment bias;
  private Float epsilon;

  Normalization(Samebits context) {
    super(context);
  }

  /**
   * Sets the factors.
   *
   * @param values one for each column or channel, or null for none
   * @return this operation
   */
  public final T weight(MemorySegment values) {
    weight = values;
    return self();
  }

  /**
   * Sets the factors.
   *
   * @param values one for each column or channel, or null for none
   * @return this operation
   */
  public final T weight(float[] values) {
    return weight(values == null ? null : MemorySegment.ofArray(values));
  }

  /**
   * Sets what is added last.
   *
   * @param values one for each column or channel, or null for none
   * @return this operation
   */
  public final T bias(MemorySegment values) {
    bias = values;
    return self();
  }

  /**
   * Sets what is added last.
   *
   * @param values one for each column or channel, or null for none
   * @return this operation
   */
  public final T bias(float[] values) {
    return bias(values == null ? null : MemorySegment.ofArray(values));
  }

  /**
   * Sets what keeps the divisor from zero.
   *
   * @param value the model's own; every norm needs it
   * @return this operation
   */
  public final T epsilon(float value) {
    epsilon = value;
    return self();
  }

  final Plan withScaling(Plan plan, long features, boolean needsEpsilon) {
    if (epsilon != null) {
      plan.descriptor.setFloat("epsilon", epsilon);
    } else if (needsEpsilon) {
      throw new IllegalStateException("epsilon is not set");
    }
    return plan.allowInPlace()
        .optionalInput(Extent.dense("weight", features), weight)
        .optionalInput(Extent.dense("bias", features), bias);
  }
}
