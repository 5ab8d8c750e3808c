package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;

/**
 * Where the windows of a convolution or a pooling lie. Both descriptors name these fields alike.
 */
final class Windows {
  long[] input = {};
  long[] kernel = {};
  long[] stride;
  long[] dilation = {1};
  long[] padBefore = {0};
  long[] padAfter = {0};
  boolean xLast;
  boolean outLast;

  Windows(long defaultStride) {
    stride = new long[] {defaultStride};
  }

  Struct describeKernel(Struct descriptor) {
    if (kernel.length == 0) {
      throw new IllegalStateException("kernel is not set");
    }
    return descriptor.set("rank", kernel.length).set("kernel", kernel);
  }

  Struct describeSteps(Struct descriptor) {
    if (input.length == 0) {
      throw new IllegalStateException("input is not set");
    }
    return descriptor.set("input", checkAxes("input", input))
        .set("x_layout", xLast ? 1 : 0)
        .set("out_layout", outLast ? 1 : 0)
        .set("stride", forEachAxis("stride", stride))
        .set("dilation", forEachAxis("dilation", dilation))
        .set("pad_before", forEachAxis("padding", padBefore))
        .set("pad_after", forEachAxis("padding", padAfter));
  }

  Extent x(long batch, long channels) {
    return Extent.images("x", batch, channels, input, xLast);
  }

  Extent output(Native outputShape, Struct descriptor, long batch, long channels) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment sizes = arena.allocate(ValueLayout.JAVA_LONG, kernel.length);
      outputShape.run(descriptor.copyTo(arena), sizes.address(), 0, List.of());
      return Extent.images("out", batch, channels, sizes.toArray(ValueLayout.JAVA_LONG), outLast);
    }
  }

  long[] forEachAxis(String name, long[] values) {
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
