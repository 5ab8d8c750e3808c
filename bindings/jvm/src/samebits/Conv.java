package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;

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
  private long[] input = {};
  private long[] kernel = {};
  private long[] stride = {1};
  private long[] dilation = {1};
  private long[] padBefore = {0};
  private long[] padAfter = {0};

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
    input = Sizes.checked("input", sizes);
    return this;
  }

  /**
   * Sets the kernel's size.
   *
   * @param sizes one for each axis of the input
   * @return this operation
   */
  public Conv kernel(int... sizes) {
    kernel = Sizes.checked("kernel", sizes);
    return this;
  }

  /**
   * Sets the step between outputs.
   *
   * @param steps 1 by default
   * @return this operation
   */
  public Conv stride(int... steps) {
    stride = Sizes.positive("stride", steps);
    return this;
  }

  /**
   * Sets the step between the kernel's taps.
   *
   * @param steps 1 by default
   * @return this operation
   */
  public Conv dilation(int... steps) {
    dilation = Sizes.positive("dilation", steps);
    return this;
  }

  /**
   * Pads both ends of each axis with zeros.
   *
   * @param sizes 0 by default
   * @return this operation
   */
  public Conv padding(int... sizes) {
    padBefore = padAfter = Sizes.checked("padding", sizes);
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
    padBefore = Sizes.checked("padding", before);
    padAfter = Sizes.checked("padding", after);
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
  Conv self() {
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
    return withWeights(
        plan.input(extent("x", batch, inChannels, input), x), weights(), outChannels);
  }

  @Override
  void run(Plan plan, Operand out) {
    plan.run(Native.CONV, context.handle, out);
  }

  private Struct weightsDescriptor() {
    if (kernel.length == 0) {
      throw new IllegalStateException("kernel is not set");
    }
    Struct descriptor = new Struct(Struct.CONV).set("rank", kernel.length).set("kernel", kernel);
    descriptor.set("in_channels", inChannels).set("out_channels", outChannels);
    return descriptor.set("groups", groups);
  }

  private Struct descriptor() {
    Struct descriptor = weightsDescriptor().set("batch", batch);
    if (input.length == 0) {
      throw new IllegalStateException("input is not set");
    }
    return descriptor.set("input", checkAxes("input", input))
        .set("stride", forEachAxis("stride", stride))
        .set("dilation", forEachAxis("dilation", dilation))
        .set("pad_before", forEachAxis("padding", padBefore))
        .set("pad_after", forEachAxis("padding", padAfter));
  }

  private Extent output(Struct descriptor) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment sizes = arena.allocate(ValueLayout.JAVA_LONG, kernel.length);
      Native.CONV_OUTPUT_SHAPE.run(descriptor.copyTo(arena), sizes.address(), 0, List.of());
      return extent("out", batch, outChannels, sizes.toArray(ValueLayout.JAVA_LONG));
    }
  }

  private Extent weights() {
    return extent("w", outChannels, inChannels / groups, kernel);
  }

  private static Extent extent(String name, long count, long channels, long[] axes) {
    return Extent.dense(name, Sizes.join(new long[] {count, channels}, axes));
  }

  private long[] forEachAxis(String name, long[] values) {
    if (values.length != 1) {
      return checkAxes(name, values);
    }
    long[] repeated = new long[kernel.length];
    Arrays.fill(repeated, values[0]);
    return repeated;
  }

  private long[] checkAxes(String name, long[] values) {
    if (values.length != kernel.length) {
      throw new IllegalArgumentException(name + " " + Arrays.toString(values) + " and kernel "
          + Arrays.toString(kernel) + " differ in their number of axes");
    }
    return values;
  }
}
