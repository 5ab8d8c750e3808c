package samebits;

import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * A function of each element of x [rows, columns], or of x and y. The result may replace an input
 * of the same layout. See {@link Samebits#elementwise}.
 */
public final class Elementwise extends Transform<Elementwise> {
  private final Op op;
  private final long[] shape;
  private MemorySegment y;
  private long[] yShape;
  private long[] xStride = Extent.DENSE;
  private long[] yStride = Extent.DENSE;
  private long[] outStride = Extent.DENSE;

  Elementwise(Samebits context, Op op, int rows, int columns) {
    super(context);
    this.op = Op.checked("op", op, Op.Kind.UNARY, Op.Kind.BINARY);
    shape = yShape = new long[] {Sizes.checked("rows", rows), Sizes.checked("columns", columns)};
  }

  /**
   * Sets the second operand.
   *
   * @param values shaped as x, or as {@link #yShape} says
   * @return this operation
   */
  public Elementwise y(MemorySegment values) {
    y = Objects.requireNonNull(values, "y");
    return this;
  }

  /**
   * Sets the second operand.
   *
   * @param values shaped as x, or as {@link #yShape} says
   * @return this operation
   */
  public Elementwise y(float[] values) {
    return y(segment("y", values));
  }

  /**
   * Makes y one row, one column or one number, which is repeated.
   *
   * @param rows x's, or 1
   * @param columns x's, or 1
   * @return this operation
   */
  public Elementwise yShape(int rows, int columns) {
    yShape = Sizes.broadcast("yShape", new long[] {rows, columns}, shape);
    return this;
  }

  /**
   * Spaces out x.
   *
   * @param floats from one row to the next
   * @return this operation
   */
  public Elementwise xStride(long floats) {
    xStride = new long[] {Sizes.positive("xStride", floats)};
    return this;
  }

  /**
   * Spaces out y.
   *
   * @param floats from one row to the next
   * @return this operation
   */
  public Elementwise yStride(long floats) {
    yStride = new long[] {Sizes.positive("yStride", floats)};
    return this;
  }

  /**
   * Spaces out the result. The gaps are left untouched.
   *
   * @param floats from one row to the next
   * @return this operation
   */
  public Elementwise outStride(long floats) {
    outStride = new long[] {Sizes.positive("outStride", floats)};
    return this;
  }

  @Override
  Extent output() {
    return new Extent("out", shape, outStride);
  }

  @Override
  Plan plan() {
    if (op.kind == Op.Kind.UNARY && y != null) {
      throw new IllegalArgumentException("y is set, but " + op + " has one operand");
    }
    Extent first = new Extent("x", shape, xStride);
    Extent second = new Extent("y", yShape, yStride);
    Extent out = output();
    Struct descriptor = new Struct(Struct.ELEMENTWISE).set("op", op.number);
    descriptor.set("rows", shape[0]).set("columns", shape[1]).set("y_shape", yShape);
    descriptor.set("x_stride", first.rowStride()).set("y_stride", second.rowStride());
    descriptor.set("out_stride", out.rowStride());
    Plan plan = new Plan(descriptor, out).allowInPlace().input(first, x);
    return op.kind == Op.Kind.BINARY ? plan.input(second, y) : plan;
  }

  @Override
  void run(Plan plan, Operand out) {
    plan.run(Native.ELEMENTWISE, context.handle, out);
  }
}
