package samebits;

import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * An operation with weights, plain or packed, that gives activation((sum + bias) + residual)
 * with the bits of those separate operations. All three are optional.
 *
 * @param <T> the operation's own class
 */
public abstract class WeightedOperation<T extends WeightedOperation<T>> extends Transform<T> {
  private MemorySegment w;
  private PackedWeights packed;
  private MemorySegment bias;
  private MemorySegment residual;
  private Op activation = Op.IDENTITY;

  WeightedOperation(Samebits context) {
    super(context);
  }

  /**
   * Sets the weights.
   *
   * @param values the weights
   * @return this operation
   */
  public final T w(MemorySegment values) {
    w = Objects.requireNonNull(values, "w");
    packed = null;
    return self();
  }

  /**
   * Sets the weights.
   *
   * @param values the weights
   * @return this operation
   */
  public final T w(float[] values) {
    return w(segment("w", values));
  }

  /**
   * Sets the weights.
   *
   * @param weights from {@link #pack}, for the same weight shape and ISA
   * @return this operation
   */
  public final T w(PackedWeights weights) {
    packed = Objects.requireNonNull(weights, "w");
    w = null;
    return self();
  }

  /**
   * Sets the bias.
   *
   * @param values one for each output column or channel, or null for none
   * @return this operation
   */
  public final T bias(MemorySegment values) {
    bias = values;
    return self();
  }

  /**
   * Sets the bias.
   *
   * @param values one for each output column or channel, or null for none
   * @return this operation
   */
  public final T bias(float[] values) {
    return bias(values == null ? null : MemorySegment.ofArray(values));
  }

  /**
   * Sets what is added after the bias.
   *
   * @param values laid out as the result, which they do not overlap, or null for none
   * @return this operation
   */
  public final T residual(MemorySegment values) {
    residual = values;
    return self();
  }

  /**
   * Sets what is added after the bias.
   *
   * @param values laid out as the result, which they do not overlap, or null for none
   * @return this operation
   */
  public final T residual(float[] values) {
    return residual(values == null ? null : MemorySegment.ofArray(values));
  }

  /**
   * Sets the function that is applied last.
   *
   * @param op an elementwise op of one operand
   * @return this operation
   */
  public final T activation(Op op) {
    activation = Op.checked("activation", op, Op.Kind.UNARY);
    return self();
  }

  /**
   * Copies the weights into the layout that the context's ISA reads fastest. Only the weights and
   * their own sizes matter here, so the copy serves any input.
   *
   * @return the copy
   */
  public abstract PackedWeights pack();

  /** The weights' sizes as {@link PackedWeights#into} writes them, the outputs first. */
  abstract long[] packedShape();

  final boolean isPacked() {
    return packed != null;
  }

  final Plan withWeights(Plan plan, Extent weights, long outputs) {
    if (isPacked()) {
      packed.checkShape(packedShape());
      plan.packedWeights = packed.handle;
    } else {
      plan.input(weights, w);
    }
    plan.descriptor.set("activation", activation.number);
    return plan.optionalInput(Extent.dense("bias", outputs), bias)
        .optionalInput(new Extent("residual", plan.out.shape, plan.out.strides), residual);
  }

  final PackedWeights pack(Native function, Struct descriptor, Extent extent) {
    if (isPacked()) {
      throw new IllegalStateException("w is already packed");
    }
    Operand weights = Operand.input(extent, w);
    try (Call call = new Call()) {
      long address = call.use(context.handle);
      descriptor.set("w", call.read(weights));
      return new PackedWeights(
          function.result(call.held, address, descriptor.copyTo(call.arena)), packedShape());
    }
  }
}
