package samebits;

import java.lang.foreign.ValueLayout;
import java.util.Arrays;

/** An {@link OnnxTensor}'s element type. Java holds an unsigned or 16-bit value as its bits. */
public enum OnnxType {
  /** In a {@code float}. */
  FLOAT32(1, ValueLayout.JAVA_FLOAT),
  /** In a {@code byte}. */
  UINT8(2, ValueLayout.JAVA_BYTE),
  /** In a {@code byte}. */
  INT8(3, ValueLayout.JAVA_BYTE),
  /** In a {@code short}. */
  UINT16(4, ValueLayout.JAVA_SHORT),
  /** In a {@code short}. */
  INT16(5, ValueLayout.JAVA_SHORT),
  /** In an {@code int}. */
  INT32(6, ValueLayout.JAVA_INT),
  /** In a {@code long}. */
  INT64(7, ValueLayout.JAVA_LONG),
  /** In a {@code byte} that is 0 or 1. */
  BOOL(9, ValueLayout.JAVA_BYTE),
  /** In a {@code short}. */
  FLOAT16(10, ValueLayout.JAVA_SHORT),
  /** In a {@code double}. */
  FLOAT64(11, ValueLayout.JAVA_DOUBLE),
  /** In an {@code int}. */
  UINT32(12, ValueLayout.JAVA_INT),
  /** In a {@code long}. */
  UINT64(13, ValueLayout.JAVA_LONG),
  /** In a {@code short}. */
  BFLOAT16(16, ValueLayout.JAVA_SHORT);

  /** In samebits_onnx_type. */
  final int number;
  final ValueLayout element;

  OnnxType(int number, ValueLayout element) {
    this.number = number;
    this.element = element;
  }

  /** Returns null for a type that the file does not declare. */
  static OnnxType withNumber(long number) {
    return Arrays.stream(values()).filter(type -> type.number == number).findAny().orElse(null);
  }
}
