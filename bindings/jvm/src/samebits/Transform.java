package samebits;

import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * An operation on an input named x.
 *
 * @param <T> the operation's own class
 */
public abstract class Transform<T extends Transform<T>> extends Operation {
  MemorySegment x;

  Transform(Samebits context) {
    super(context);
  }

  /**
   * Sets the input.
   *
   * @param values the input
   * @return this operation
   */
  public final T x(MemorySegment values) {
    x = Objects.requireNonNull(values, "x");
    return self();
  }

  /**
   * Sets the input.
   *
   * @param values the input
   * @return this operation
   */
  public final T x(float[] values) {
    return x(segment("x", values));
  }

  /** Only this package can extend the class, and each subclass names itself as T. */
  @SuppressWarnings("unchecked")
  final T self() {
    return (T) this;
  }
}
