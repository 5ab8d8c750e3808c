package samebits;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** The operations that calls take as an argument. docs/operations.md gives each recipe. */
public enum Op {
  /** x, with zeros and NaNs made canonical. */
  IDENTITY(0, Kind.UNARY),
  /** max(x, 0). */
  RELU(1, Kind.UNARY),
  /** min(max(x, 0), 6). */
  RELU6(2, Kind.UNARY),
  /** The square root. */
  SQRT(3, Kind.UNARY),
  /** eˣ. */
  EXP(4, Kind.UNARY),
  /** The natural logarithm. */
  LOG(5, Kind.UNARY),
  /** The hyperbolic tangent. */
  TANH(6, Kind.UNARY),
  /** The error function. */
  ERF(7, Kind.UNARY),
  /** 1 / (1 + e⁻ˣ). */
  SIGMOID(8, Kind.UNARY),
  /** x / (1 + e⁻ˣ). */
  SILU(9, Kind.UNARY),
  /** x Φ(x). */
  GELU(10, Kind.UNARY),
  /** GELU's approximation by tanh. */
  GELU_TANH(11, Kind.UNARY),
  /** The sine. */
  SIN(12, Kind.UNARY),
  /** The cosine. */
  COS(13, Kind.UNARY),
  /** x + y. */
  ADD(48, Kind.BINARY),
  /** x − y. */
  SUBTRACT(49, Kind.BINARY),
  /** x · y. */
  MULTIPLY(50, Kind.BINARY),
  /** x / y. */
  DIVIDE(51, Kind.BINARY),
  /** Each row's sum. */
  SUM(64, Kind.ROWWISE),
  /** Each row's mean. */
  MEAN(65, Kind.ROWWISE),
  /** Each row's softmax. */
  SOFTMAX(66, Kind.ROWWISE),
  /** The logarithm of each row's softmax. */
  LOG_SOFTMAX(67, Kind.ROWWISE),
  /** RMS_NORM of each row less its mean. */
  LAYER_NORM(68, Kind.ROWWISE),
  /** x / sqrt(mean(x²) + epsilon) · weight + bias. */
  RMS_NORM(69, Kind.ROWWISE),
  /** x / max(‖x‖, epsilon). */
  L2_NORMALIZE(70, Kind.ROWWISE),
  /** Each window's largest value. */
  MAX_POOL(96, Kind.POOLING),
  /** Each window's mean, with padding counted as zeros. */
  AVERAGE_POOL(97, Kind.POOLING),
  /** Each window's mean, with padding not counted. */
  AVERAGE_POOL_INSIDE(98, Kind.POOLING);

  enum Kind { UNARY, BINARY, ROWWISE, POOLING }

  /** The value in the header. A test checks it against the C compiler. */
  final int number;
  final Kind kind;

  Op(int number, Kind kind) {
    this.number = number;
    this.kind = kind;
  }

  /** C checks this too, but it knows an op only by its number. */
  static Op checked(String name, Op op, Kind... allowed) {
    List<Kind> kinds = List.of(allowed);
    if (!kinds.contains(Objects.requireNonNull(op, name).kind)) {
      List<Op> choices = Arrays.stream(values()).filter(each -> kinds.contains(each.kind)).toList();
      throw new IllegalArgumentException(name + " is " + op + "; it must be one of " + choices);
    }
    return op;
  }
}
