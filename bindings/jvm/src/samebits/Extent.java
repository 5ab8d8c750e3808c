package samebits;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;

/**
 * Where an operand's elements lie: contiguous rows, stepped through by the axes before the last.
 */
final class Extent {
  static final long[] DENSE = {};
  private static final long MOST_FLOATS = Long.MAX_VALUE / Float.BYTES;

  /** The operand's field in the descriptor, and its name in messages. */
  final String name;
  /** Floats, the bytes of a mask, or sampling's longs. */
  final ValueLayout element;
  final long[] shape;
  /** One for each axis but the last. */
  final long[] strides;
  /** The elements from the first to the last; 0 if there are none. */
  final long span;

  /** {@code given} holds the innermost strides; the rest are dense. */
  Extent(String name, long[] shape, long[] given) {
    this(name, ValueLayout.JAVA_FLOAT, shape, given);
  }

  Extent(String name, ValueLayout element, long[] shape, long[] given) {
    this.name = name;
    this.element = element;
    this.shape = shape;
    strides = new long[shape.length - 1];
    int firstGiven = strides.length - given.length;
    if (firstGiven < 0) {
      throw new IllegalArgumentException(name + " has " + given.length + " strides, but its shape "
          + Arrays.toString(shape) + " takes at most " + strides.length);
    }
    long dense = rowLength();
    long reach = dense;
    for (int axis = strides.length - 1; axis >= 0; axis--) {
      strides[axis] = axis < firstGiven ? dense : given[axis - firstGiven];
      if (strides[axis] == 0 && dense != 0) {
        throw new IllegalArgumentException(
            name + " has a stride of 0; to repeat an operand along a batch axis, give it size 1");
      }
      dense = times(shape[axis], strides[axis]);
      reach = reach == 0 || shape[axis] == 0
          ? 0
          : Math.min(reach + times(shape[axis] - 1, strides[axis]), MOST_FLOATS);
    }
    if (reach == MOST_FLOATS) {
      throw new IllegalArgumentException(this + " is too large for the address space");
    }
    span = reach;
  }

  static Extent dense(String name, long... shape) {
    return new Extent(name, shape, DENSE);
  }

  static Extent images(String name, long count, long channels, long[] axes, boolean channelsLast) {
    long[] image =
        channelsLast ? Sizes.join(axes, channels) : Sizes.join(new long[] {channels}, axes);
    return dense(name, Sizes.join(new long[] {count}, image));
  }

  /** Stops at MOST_FLOATS. */
  private static long times(long a, long b) {
    return Math.multiplyHigh(a, b) != 0 || a * b < 0 ? MOST_FLOATS : Math.min(a * b, MOST_FLOATS);
  }

  long rowLength() {
    return shape[strides.length];
  }

  long rowStride() {
    return strides[strides.length - 1];
  }

  long rows() {
    long rows = 1;
    for (int axis = 0; axis < strides.length; axis++) {
      rows = times(rows, shape[axis]);
    }
    return rows;
  }

  boolean isDense() {
    long dense = rowLength();
    for (int axis = strides.length - 1; axis >= 0; axis--) {
      if (strides[axis] != dense) {
        return false;
      }
      dense = times(dense, shape[axis]);
    }
    return true;
  }

  /** Whether there is room between the rows, and no two of them meet or interleave. */
  boolean hasGaps() {
    if (span <= times(rows(), rowLength())) {
      return false;
    }
    for (int axis = 0; axis < strides.length; axis++) {
      long covered = rowLength();
      for (int other = 0; other < strides.length; other++) {
        if (other != axis && strides[other] <= strides[axis]) {
          covered += (shape[other] - 1) * strides[other];
        }
      }
      if (strides[axis] < (shape[axis] > 1 ? covered : rowLength())) {
        return false;
      }
    }
    return true;
  }

  Extent withoutGaps() {
    return new Extent(name, element, shape, DENSE);
  }

  /** Sets the operand's strides. Only a product's descriptor keeps the batch axes' apart. */
  void describeStrides(Struct descriptor) {
    String prefix = name.replace("_data", "");
    if (descriptor.has(prefix + "_batch_stride")) {
      descriptor.set(prefix + "_batch_stride", Arrays.copyOf(strides, strides.length - 1));
      descriptor.set(prefix + "_stride", rowStride());
    } else {
      descriptor.set(prefix + "_stride", strides);
    }
  }

  /** Copies the rows alone, between two layouts of one shape. */
  void copyRows(MemorySegment source, Extent layout, MemorySegment target) {
    if (isDense() && layout.isDense()) {
      target.copyFrom(source);
    } else if (span > 0) {
      copyRows(source, 0, layout, target, 0, 0);
    }
  }

  private void copyRows(
      MemorySegment source, long from, Extent layout, MemorySegment target, long to, int axis) {
    if (axis == strides.length) {
      long size = element.byteSize();
      MemorySegment.copy(source, from * size, target, to * size, rowLength() * size);
      return;
    }
    for (long i = 0; i < shape[axis]; i++) {
      copyRows(source, from + i * strides[axis], layout, target, to + i * layout.strides[axis],
          axis + 1);
    }
  }

  /** Returns a zeroed array that spans the operand. */
  float[] newArray() {
    return new float[Sizes.arrayLength(name, shape, span, element)];
  }

  @Override
  public String toString() {
    return name + " " + Arrays.toString(shape);
  }
}
