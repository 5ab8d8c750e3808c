package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Objects;

/**
 * A dense, row-major input or output of an {@link InferenceSession}. An input refers to the values
 * that it was given, which a run copies. An output is on the Java heap, and needs no closing.
 */
public final class OnnxTensor {
  private final OnnxType type;
  private final MemorySegment values;
  private final long[] shape;

  private OnnxTensor(OnnxType type, MemorySegment values, long[] shape) {
    this.type = type;
    this.values = values;
    this.shape = shape;
  }

  /**
   * Makes a tensor of any type.
   *
   * @param type that of the elements
   * @param values in native byte order; if an array's, it is the type's own or a {@code byte[]}
   * @param shape the size of each axis
   * @return the tensor
   */
  public static OnnxTensor of(OnnxType type, MemorySegment values, long... shape) {
    Dtype.checkArray("values", values, Objects.requireNonNull(type, "type").element);
    long[] sizes = Objects.requireNonNull(shape, "shape").clone();
    BigInteger needed =
        Arrays.stream(sizes)
            .mapToObj(BigInteger::valueOf)
            .reduce(BigInteger.valueOf(type.element.byteSize()), BigInteger::multiply);
    if (Arrays.stream(sizes).anyMatch(size -> size < 0)
        || !needed.equals(BigInteger.valueOf(values.byteSize()))) {
      throw new IllegalArgumentException("the shape " + Arrays.toString(sizes) + " does not suit "
          + values.byteSize() + " bytes of " + type);
    }
    return new OnnxTensor(type, values, sizes);
  }

  /**
   * Makes a tensor of {@link OnnxType#FLOAT32}.
   *
   * @param values the elements
   * @param shape the size of each axis
   * @return the tensor
   */
  public static OnnxTensor of(float[] values, long... shape) {
    return of(OnnxType.FLOAT32, Operation.segment("values", values), shape);
  }

  /**
   * Makes a tensor of {@link OnnxType#INT64}.
   *
   * @param values the elements
   * @param shape the size of each axis
   * @return the tensor
   */
  public static OnnxTensor of(long[] values, long... shape) {
    return of(
        OnnxType.INT64, MemorySegment.ofArray(Objects.requireNonNull(values, "values")), shape);
  }

  /** {@return the type of the elements} */
  public OnnxType type() {
    return type;
  }

  /** {@return the size of each axis} */
  public long[] shape() {
    return shape.clone();
  }

  /** {@return the elements themselves, of any type} */
  public MemorySegment values() {
    return values;
  }

  /** {@return a copy of the elements, which must be {@link OnnxType#FLOAT32}} */
  public float[] floats() {
    return valuesOf(OnnxType.FLOAT32).toArray(ValueLayout.JAVA_FLOAT_UNALIGNED);
  }

  /** {@return a copy of the elements, which must be {@link OnnxType#INT64}} */
  public long[] longs() {
    return valuesOf(OnnxType.INT64).toArray(ValueLayout.JAVA_LONG_UNALIGNED);
  }

  /** {@return the hash that {@code samebits run} prints for these elements} */
  public long hash() {
    try (Arena arena = Arena.ofConfined()) {
      return Native.ONNX_HASH.call(toNative("", arena).copyTo(arena));
    }
  }

  @Override
  public String toString() {
    return type + Arrays.toString(shape);
  }

  private MemorySegment valuesOf(OnnxType wanted) {
    if (type != wanted) {
      throw new IllegalStateException("the tensor holds " + type + ", not " + wanted);
    }
    return values;
  }

  Struct toNative(String name, Arena arena) {
    return new Struct(Struct.ONNX_TENSOR)
        .setText("name", name, arena)
        .set("data", arena.allocate(values.byteSize(), Long.BYTES).copyFrom(values).address())
        .set("type", type.number)
        .set("rank", shape.length)
        .set("shape", shape);
  }

  /** Copies the elements to the heap. */
  @SuppressWarnings("restricted")
  static OnnxTensor fromNative(Struct tensor) {
    OnnxType type = OnnxType.withNumber(tensor.get("type"));
    long[] shape = tensor.get("shape", tensor.get("rank"));
    MemorySegment copy = Dtype.newArray("an output", shape, type.element);
    copy.copyFrom(MemorySegment.ofAddress(tensor.get("data")).reinterpret(copy.byteSize()));
    return new OnnxTensor(type, copy, shape);
  }
}
