package samebits;

/**
 * A dense, channels-first convolution (cross-correlation) over one to three axes: x is [batch,
 * inChannels, input...], w is [outChannels, inChannels / groups, kernel...] and the result is
 * [batch, outChannels, output...]. See {@link Samebits#conv}.
 *
 * <p>The kernel sets the number of axes. Stride, dilation and padding take a value for each axis,
 * or one for all.
 */
public final class Conv extends WeightedOperation<Conv> {
  private final long batch;
  private final long inChannels;
  private final long outChannels;
  private long groups = 1;
  private final Windows windows = new Windows(1);

  Conv(Samebits context, int batch, int inChannels, int outChannels) {
    super(context);
    this.batch = Sizes.checked("batch", batch);
    this.inChannels = Sizes.checked("inChannels", inChannels);
    this.outChannels = Sizes.checked("outChannels", outChannels);
  }

  /**
   * Sets the input's size.
   *
   * @param sizes (width), (height, width) or (depth, height, width)
   * @return this operation
   */
  public Conv input(int... sizes) {
    windows.input = Sizes.checked("input", sizes);
    return this;
  }

  /**
   * Sets the kernel's size.
   *
   * @param sizes one for each axis of the input
   * @return this operation
   */
  public Conv kernel(int... sizes) {
    windows.kernel = Sizes.checked("kernel", sizes);
    return this;
  }

  /**
   * Sets the step between outputs.
   *
   * @param steps 1 by default
   * @return this operation
   */
  public Conv stride(int... steps) {
    windows.stride = Sizes.positive("stride", steps);
    return this;
  }

  /**
   * Sets the step between the kernel's taps.
   *
   * @param steps 1 by default
   * @return this operation
   */
  public Conv dilation(int... steps) {
    windows.dilation = Sizes.positive("dilation", steps);
    return this;
  }

  /**
   * Pads both ends of each axis with zeros.
   *
   * @param sizes 0 by default
   * @return this operation
   */
  public Conv padding(int... sizes) {
    windows.padBefore = windows.padAfter = Sizes.checked("padding", sizes);
    return this;
  }

  /**
   * Pads the two ends of each axis differently.
   *
   * @param before the zeros before the input
   * @param after the zeros after it
   * @return this operation
   */
  public Conv padding(int[] before, int[] after) {
    windows.padBefore = Sizes.checked("padding", before);
    windows.padAfter = Sizes.checked("padding", after);
    return this;
  }

  /**
   * Splits the channels into groups that do not mix.
   *
   * @param count divides both numbers of channels; 1 by default
   * @return this operation
   */
  public Conv groups(int count) {
    groups = Sizes.positive("groups", count);
    return this;
  }

  @Override
  public PackedWeights pack() {
    return pack(Native.CONV_PACK, weightsDescriptor(), weights());
  }

  @Override
  long[] packedShape() {
    return weights().shape;
  }

  @Override
  Extent output() {
    return output(descriptor());
  }

  @Override
  Plan plan() {
    Struct descriptor = descriptor();
    Plan plan = new Plan(descriptor, output(descriptor));
    return withWeights(plan.input(Extent.channelsFirst("x", batch, inChannels, windows.input), x),
        weights(), outChannels);
  }

  @Override
  void run(Plan plan, Operand out) {
    plan.run(Native.CONV, context.handle, out);
  }

  private Struct weightsDescriptor() {
    Struct descriptor = windows.describeKernel(new Struct(Struct.CONV));
    descriptor.set("in_channels", inChannels).set("out_channels", outChannels);
    return descriptor.set("groups", groups);
  }

  private Struct descriptor() {
    return windows.describeSteps(weightsDescriptor().set("batch", batch));
  }

  private Extent output(Struct descriptor) {
    long[] sizes = windows.output(Native.CONV_OUTPUT_SHAPE, descriptor);
    return Extent.channelsFirst("out", batch, outChannels, sizes);
  }

  private Extent weights() {
    return Extent.channelsFirst("w", outChannels, inChannels / groups, windows.kernel);
  }
}
