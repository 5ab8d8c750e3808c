package samebits;

/**
 * Dense, channels-first pooling over one to three axes: x is [batch, channels, input...] and the
 * result is [batch, channels, output...]. The options are a {@link Conv}'s. See {@link
 * Samebits#pooling}.
 */
public final class Pooling extends Transform<Pooling> {
  /** C takes this stride as the kernel's size. */
  private static final long SIDE_BY_SIDE = 0;

  private final Op op;
  private final long batch;
  private final long channels;
  private final Windows windows = new Windows(SIDE_BY_SIDE);
  private boolean ceilMode;

  Pooling(Samebits context, Op op, int batch, int channels) {
    super(context);
    this.op = Op.checked("op", op, Op.Kind.POOLING);
    this.batch = Sizes.checked("batch", batch);
    this.channels = Sizes.checked("channels", channels);
  }

  /**
   * Sets the input's size.
   *
   * @param sizes as for {@link Conv#input}
   * @return this operation
   */
  public Pooling input(int... sizes) {
    windows.input = Sizes.checked("input", sizes);
    return this;
  }

  /**
   * Sets a window's size.
   *
   * @param sizes one for each axis of the input
   * @return this operation
   */
  public Pooling kernel(int... sizes) {
    windows.kernel = Sizes.positive("kernel", sizes);
    return this;
  }

  /**
   * Sets the step between windows.
   *
   * @param steps the kernel's size by default
   * @return this operation
   */
  public Pooling stride(int... steps) {
    windows.stride = Sizes.positive("stride", steps);
    return this;
  }

  /**
   * Sets the step within a window.
   *
   * @param steps 1 by default
   * @return this operation
   */
  public Pooling dilation(int... steps) {
    windows.dilation = Sizes.positive("dilation", steps);
    return this;
  }

  /**
   * Pads both ends of each axis.
   *
   * @param sizes 0 by default
   * @return this operation
   */
  public Pooling padding(int... sizes) {
    return padding(sizes, sizes);
  }

  /**
   * Pads the two ends of each axis differently.
   *
   * @param before the positions before the input
   * @param after the positions after it
   * @return this operation
   */
  public Pooling padding(int[] before, int[] after) {
    windows.padBefore = Sizes.checked("padding", before);
    windows.padAfter = Sizes.checked("padding", after);
    return this;
  }

  /**
   * Lets a last window overhang, if it starts before the input ends.
   *
   * @return this operation
   */
  public Pooling ceilMode() {
    ceilMode = true;
    return this;
  }

  @Override
  Extent output() {
    return output(descriptor());
  }

  @Override
  Plan plan() {
    Struct descriptor = descriptor();
    Plan plan = new Plan(descriptor, output(descriptor));
    return plan.input(Extent.channelsFirst("x", batch, channels, windows.input), x);
  }

  @Override
  void run(Plan plan, Operand out) {
    plan.run(Native.POOLING, context.handle, out);
  }

  private Struct descriptor() {
    Struct descriptor = new Struct(Struct.POOLING).set("op", op.number);
    descriptor.set("planes", batch * channels).set("ceil_mode", ceilMode ? 1 : 0);
    return windows.describeSteps(windows.describeKernel(descriptor));
  }

  private Extent output(Struct descriptor) {
    long[] sizes = windows.output(Native.POOLING_OUTPUT_SHAPE, descriptor);
    return Extent.channelsFirst("out", batch, channels, sizes);
  }
}
