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

  /** Refuses an array of another type, whose bits would be misread. Bytes may hold anything. */
  MemorySegment check(String name, MemorySegment values) {
    return checkArray(name, values, this, element);
  }

  static MemorySegment checkArray(
      String name, MemorySegment values, Enum<?> type, ValueLayout element) {
    Objects.requireNonNull(values, name).heapBase().ifPresent(array -> {
      Class<?> held = array.getClass().componentType();
      if (held != byte.class && held != element.carrier()) {
        throw new IllegalArgumentException(
            name + " is a " + held + "[], but " + type + " takes a " + element.carrier() + "[]");
      }
    });
    return values;
  }
}
