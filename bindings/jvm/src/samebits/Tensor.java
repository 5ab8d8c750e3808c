package samebits;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;

/**
 * An operand of {@link Samebits#apply}: a view of memory that it does not own or copy. A result is
 * on the Java heap, and needs no closing.
 */
public final class Tensor {
  final Dtype dtype;
  final MemorySegment values;
  final long offset;
  final long[] shape;
  final long[] strides;

  private Tensor(Dtype dtype, MemorySegment values, long offset, long[] shape, long[] strides) {
    this.dtype = dtype;
    this.values = values;
    this.offset = offset;
    this.shape = shape;
    this.strides = strides;
  }

  /**
   * Makes a dense, row-major tensor of any type.
   *
   * @param dtype that of the elements
   * @param values in native byte order; if an array's, it is the type's own or a {@code byte[]}
   * @param shape the size of each axis, which accounts for all the values
   * @return the tensor
   */
  public static Tensor of(Dtype dtype, MemorySegment values, long... shape) {
    Objects.requireNonNull(dtype, "dtype").check("values", values);
    long[] sizes = checkedShape(shape);
    long size = dtype.element.byteSize();
    if (values.byteSize() % size != 0 || values.byteSize() / size != count(sizes)) {
      throw new IllegalArgumentException("the shape " + Arrays.toString(sizes) + " does not suit "
          + values.byteSize() + " bytes of " + dtype);
    }
    return new Tensor(dtype, values, 0, sizes, denseStrides(sizes));
  }

  /**
   * Makes a dense, row-major tensor of {@link Dtype#FLOAT32}.
   *
   * @param values the elements
   * @param shape the size of each axis, which accounts for all the values
   * @return the tensor
   */
  public static Tensor of(float[] values, long... shape) {
    return of(Dtype.FLOAT32, Operation.segment("values", values), shape);
  }

  /**
   * Views the same memory in another way.
   *
   * @param first where the element whose indices are all 0 is in {@link #values}
   * @param shape the size of each axis
   * @param strides in elements; one may be negative, and 0 repeats an element
   * @return the view
   * @throws IndexOutOfBoundsException if it reaches beyond the memory
   */
  public Tensor view(long first, long[] shape, long[] strides) {
    Tensor view = new Tensor(dtype, values, first, checkedShape(shape),
        Objects.requireNonNull(strides, "strides").clone());
    if (view.strides.length != view.shape.length) {
      throw new IllegalArgumentException(view + " has " + view.strides.length + " strides");
    }
    if (count(view.shape) > 0 && !view.isWithin(values.byteSize() / elementBytes())) {
      throw new IndexOutOfBoundsException(view + " from " + first + " with strides "
          + Arrays.toString(strides) + " reaches beyond " + values.byteSize() + " bytes");
    }
    return view;
  }

  /** {@return the type of the elements} */
  public Dtype dtype() {
    return dtype;
  }

  /** {@return the size of each axis} */
  public long[] shape() {
    return shape.clone();
  }

  /** {@return all the memory that it views, which for a result is dense and row-major} */
  public MemorySegment values() {
    return values;
  }

  /** {@return a row-major copy of the elements, which must be {@link Dtype#FLOAT32}} */
  public float[] floats() {
    return (float[]) copyAs(Dtype.FLOAT32);
  }

  /** {@return a row-major copy of the elements, which must be {@link Dtype#INT64}} */
  public long[] longs() {
    return (long[]) copyAs(Dtype.INT64);
  }

  @Override
  public String toString() {
    return dtype + Arrays.toString(shape);
  }

  static Tensor onHeap(Dtype dtype, long[] shape) {
    MemorySegment values = Dtype.newArray("the shape", shape, dtype.element);
    return of(dtype, values, shape);
  }

  /** Stops at Long.MAX_VALUE. */
  static long count(long[] shape) {
    long count = 1;
    for (long size : shape) {
      count = size == 0 || count <= Long.MAX_VALUE / size ? count * size : Long.MAX_VALUE;
    }
    return count;
  }

  long elementBytes() {
    return dtype.element.byteSize();
  }

  /** From its lowest element to its highest. */
  MemorySegment span() {
    if (count(shape) == 0) {
      return values.asSlice(0, 0);
    }
    return values.asSlice(end(-1) * elementBytes(), (end(1) - end(-1) + 1) * elementBytes());
  }

  /** The same view of a copy of its {@link #span}. */
  Tensor withSpan(MemorySegment copy) {
    return new Tensor(dtype, copy, offset - end(-1), shape, strides);
  }

  /** The shapes are equal. Along an axis where the target repeats, one element is copied. */
  void copyTo(Tensor target) {
    if (count(shape) == 0) {
      return;
    }
    int outer = shape.length;
    long run = 1;
    while (outer > 0
        && (shape[outer - 1] == 1
            || strides[outer - 1] == run && target.strides[outer - 1] == run)) {
      run *= shape[--outer];
    }
    copyRuns(target, 0, outer, offset, target.offset, run * elementBytes());
  }

  private void copyRuns(Tensor target, int axis, int outer, long from, long to, long bytes) {
    if (axis == outer) {
      MemorySegment.copy(values, from * elementBytes(), target.values, to * elementBytes(), bytes);
      return;
    }
    for (long i = 0; i < (target.strides[axis] == 0 ? 1 : shape[axis]); i++) {
      copyRuns(
          target, axis + 1, outer, from + i * strides[axis], to + i * target.strides[axis], bytes);
    }
  }

  private Object copyAs(Dtype wanted) {
    if (dtype != wanted) {
      throw new IllegalStateException("the tensor holds " + dtype + ", not " + wanted);
    }
    Tensor copy = onHeap(dtype, shape);
    copyTo(copy);
    return copy.values.heapBase().orElseThrow();
  }

  /** The position of its lowest element for a sign of -1, and of its highest for 1. */
  private long end(int sign) {
    long end = offset;
    for (int axis = 0; axis < shape.length; axis++) {
      if (Long.signum(strides[axis]) == sign) {
        end = Math.addExact(end, Math.multiplyExact(shape[axis] - 1, strides[axis]));
      }
    }
    return end;
  }

  private boolean isWithin(long elements) {
    try {
      return end(-1) >= 0 && end(1) < elements;
    } catch (ArithmeticException overflow) {
      return false;
    }
  }

  private static long[] checkedShape(long[] shape) {
    if (Objects.requireNonNull(shape, "shape").length > Struct.MAX_RANK) {
      throw new IllegalArgumentException(
          "shape has " + shape.length + " axes; the most is " + Struct.MAX_RANK);
    }
    return Sizes.checked("a size", shape);
  }

  private static long[] denseStrides(long[] shape) {
    long[] strides = new long[shape.length];
    Arrays.setAll(strides, axis -> count(Arrays.copyOfRange(shape, axis + 1, shape.length)));
    return strides;
  }
}
