package samebits;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;

/** An element type. A 16-bit value is its bits in a {@code short}. */
public enum Dtype {
  /** A {@code float}. */
  FLOAT32(0, ValueLayout.JAVA_FLOAT),
  /** The high half of a {@code float}. */
  BFLOAT16(1, ValueLayout.JAVA_SHORT),
  /** IEEE 754 binary16, as {@link Float#floatToFloat16} gives it. */
  FLOAT16(2, ValueLayout.JAVA_SHORT),
  /** A {@code long}. */
  INT64(3, ValueLayout.JAVA_LONG),
  /** A {@code double}. */
  FLOAT64(4, ValueLayout.JAVA_DOUBLE),
  /** An {@code int}. */
  INT32(5, ValueLayout.JAVA_INT),
  /** A {@code byte}. */
  INT8(6, ValueLayout.JAVA_BYTE),
  /** A {@code byte}, from 0 to 255. */
  UINT8(7, ValueLayout.JAVA_BYTE);

  /** In samebits_dtype. */
  final int number;
  final ValueLayout element;

  Dtype(int number, ValueLayout element) {
    this.number = number;
    this.element = element;
  }

  MemorySegment check(String name, MemorySegment values) {
    return checkArray(name, values, element);
  }

  /** Refuses an array of another type, whose bits would be misread. Bytes may hold anything. */
  static MemorySegment checkArray(String name, MemorySegment values, ValueLayout element) {
    if (Objects.requireNonNull(values, name).isNative()) {
      return values;
    }
    Class<?> held = values.heapBase().map(array -> array.getClass().componentType()).orElse(null);
    long bytes = held == null ? bytesOfElement(values) : 0;
    if (held == byte.class || held == element.carrier() || bytes == 1
        || bytes == element.byteSize()) {
      return values;
    }
    throw new IllegalArgumentException(name + " is "
        + (held == null ? "an array of " + bytes + "-byte elements" : "a " + held + "[]")
        + ", but the call takes a " + element.carrier() + "[]; samebits never converts");
  }

  /** A read-only segment hides its array, but can be aligned only as far as its elements are. */
  private static long bytesOfElement(MemorySegment values) {
    long bytes = 1;
    try {
      while (bytes < Long.BYTES) {
        values.asSlice(-values.address() & (2 * bytes - 1), 0, 2 * bytes);
        bytes *= 2;
      }
      return bytes;
    } catch (IllegalArgumentException misaligned) {
      return bytes;
    } catch (IndexOutOfBoundsException tooShortToTell) {
      return 1;
    }
  }

  static MemorySegment newArray(String name, long[] shape, ValueLayout element) {
    int count = Sizes.arrayLength(name, shape, Tensor.count(shape), element);
    return switch (element) {
      case ValueLayout.OfFloat each -> MemorySegment.ofArray(new float[count]);
      case ValueLayout.OfDouble each -> MemorySegment.ofArray(new double[count]);
      case ValueLayout.OfLong each -> MemorySegment.ofArray(new long[count]);
      case ValueLayout.OfInt each -> MemorySegment.ofArray(new int[count]);
      case ValueLayout.OfShort each -> MemorySegment.ofArray(new short[count]);
      default -> MemorySegment.ofArray(new byte[count]);
    };
  }
}
