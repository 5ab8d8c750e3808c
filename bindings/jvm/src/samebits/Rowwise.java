package samebits;

/**
 * An operation along each row of x [rows, columns]. A sum or a mean is [rows, 1], and any other
 * result is shaped as x. Only {@link Op#LAYER_NORM} and {@link Op#RMS_NORM} take a weight and a
 * bias. See {@link Samebits#rowwise}.
 */
public final class Rowwise extends Normalization<Rowwise> {
  private final Op op;
  private final long rows;
  private final long columns;
  private long[] xStride = Extent.DENSE;
  private long[] outStride = Extent.DENSE;

  Rowwise(Samebits context, Op op, int rows, int columns) {
    super(context);
    this.op = Op.checked("op", op, Op.Kind.ROWWISE);
    this.rows = Sizes.checked("rows", rows);
    this.columns = Sizes.checked("columns", columns);
  }

  /**
   * Spaces out x.
   *
   * @param floats from one row to the next
   * @return this operation
   */
  public Rowwise xStride(long floats) {
    xStride = new long[] {Sizes.positive("xStride", floats)};
    return this;
  }

  /**
   * Spaces out the result. The gaps are left untouched.
   *
   * @param floats from one row to the next
   * @return this operation
   */
  public Rowwise outStride(long floats) {
    outStride = new long[] {Sizes.positive("outStride", floats)};
    return this;
  }

  @Override
  Extent output() {
    return new Extent("out", new long[] {rows, op.reduces ? 1 : columns}, outStride);
  }

  @Override
  Plan plan() {
    Extent input = new Extent("x", new long[] {rows, columns}, xStride);
    Extent out = output();
    Struct descriptor = new Struct(Struct.ROWWISE).set("op", op.number);
    descriptor.set("rows", rows).set("columns", columns);
    descriptor.set("x_stride", input.rowStride()).set("out_stride", out.rowStride());
    return withScaling(new Plan(descriptor, out).input(input, x), columns, op.takesEpsilon);
  }

  @Override
  void run(Plan plan, Operand out) {
    plan.run(Native.ROWWISE, context.handle, out);
  }
}
