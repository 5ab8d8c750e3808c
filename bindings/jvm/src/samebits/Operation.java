package samebits;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;

/**
 * A computation being described. Setters change and return this object; {@link #into} and {@link
 * #toArray} check it and run it, as often as wanted. It is for one thread at a time.
 *
 * <p>Operands are floats in the platform's byte order, start at the start of their array or
 * segment, and are read when the operation runs. A refused run writes nothing, and throws:
 *
 * <ul>
 * <li>{@link IllegalArgumentException} for sizes that make no sense, a segment of an array of
 * another type, or an output that is read-only or overlaps an input, unless the operation can run
 * in place; <li>{@link IndexOutOfBoundsException} for an operand that is too short; <li>{@link
 * IllegalStateException} for anything closed or not set; <li>{@link WrongThreadException} for a
 * segment confined to another thread.
 * </ul>
 */
public abstract class Operation {
  final Samebits context;
  private final Native function;

  Operation(Samebits context, Native function) {
    this.context = context;
    this.function = function;
  }

  /**
   * Runs the operation.
   *
   * @param out receives the result
   */
  public final void into(MemorySegment out) {
    checkAndRun(plan(), Objects.requireNonNull(out, "out"));
  }

  /**
   * Runs the operation.
   *
   * @param out receives the result
   */
  public final void into(float[] out) {
    into(segment("out", out));
  }

  /**
   * Runs the operation.
   *
   * @return the result, in a new array
   */
  public final float[] toArray() {
    Plan plan = plan();
    float[] out = plan.out.newArray();
    checkAndRun(plan, MemorySegment.ofArray(out));
    return out;
  }

  /** {@return the result's sizes, outermost first} No operand need be set. */
  public final int[] outputShape() {
    Extent out = output();
    if (Arrays.stream(out.shape).anyMatch(size -> size > Integer.MAX_VALUE)) {
      throw new IllegalArgumentException(out + " has a size that is too large for an int");
    }
    return Arrays.stream(out.shape).mapToInt(size -> (int) size).toArray();
  }

  abstract Extent output();

  abstract Plan plan();

  void run(Plan plan, Operand out) {
    plan.run(function, context.handle, out);
  }

  static MemorySegment segment(String name, float[] values) {
    return MemorySegment.ofArray(Objects.requireNonNull(values, name));
  }

  private void checkAndRun(Plan plan, MemorySegment segment) {
    Operand out = Operand.output(plan.out, segment);
    for (Operand input : plan.inputs) {
      if (!(plan.mayRunInPlace && out.isSameAs(input))) {
        out.checkApartFrom(input);
      }
    }
    run(plan, out);
  }
}
