package samebits;

import static samebits.Support.Placement;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.assertRefused;
import static samebits.Support.filled;
import static samebits.Support.floats;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** What epilogues and the operations between the products refuse. */
class OperationRefusalTest {
  private static final float[] PLENTY = new float[99];

  /** An operation on operands of exactly these numbers of floats, with out last. */
  private record Sample(String names, Function<MemorySegment[], Operation> bind, int... floats) {
    MemorySegment[] operands(Placement placement) {
      return IntStream.range(0, floats.length)
          .mapToObj(i -> operand(i, placement, filled(floats[i], Support.UNWRITTEN)))
          .toArray(MemorySegment[] ::new);
    }

    MemorySegment operand(int index, Placement placement, float[] values) {
      MemorySegment placed = placement.of(values);
      boolean needsBytes = names.split(" ")[index].equals("mask") && !placed.isNative();
      return needsBytes ? Placement.BYTE_ARRAY.of(values) : placed;
    }

    void run(MemorySegment[] operands) {
      bind.apply(operands).into(operands[operands.length - 1]);
    }
  }

  private static final List<Sample> SAMPLES = List.of(
      new Sample("x y out",
          o -> SB.elementwise(Op.ADD, 2, 3).x(o[0]).xStride(4).y(o[1]).yShape(2, 1), 7, 2, 6),
      new Sample("x weight bias out",
          o
          -> SB.rowwise(Op.RMS_NORM, 2, 3).epsilon(0).x(o[0]).weight(o[1]).bias(o[2]),
          6, 3, 3, 6),
      new Sample("x mean variance weight bias out",
          o
          -> SB.batchNorm(2, 3, 4).epsilon(0).x(o[0]).mean(o[1]).variance(o[2]).weight(o[3]).bias(
              o[4]),
          24, 3, 3, 3, 3, 24),
      new Sample("x out", o -> SB.pooling(Op.MAX_POOL, 2, 3).input(4).kernel(2).x(o[0]), 24, 12),
      new Sample("q k v mask bias out",
          o
          -> attention().valueSize(2).q(o[0]).k(o[1]).v(o[2]).mask(o[3]).bias(o[4]),
          18, 24, 16, 6, 24, 12),
      new Sample("residual out",
          o -> SB.matmul(2, 3, 5).x(PLENTY).w(PLENTY).outStrides(4).residual(o[0]), 7, 7),
      new Sample("residual out",
          o -> SB.conv(1, 1, 2).input(4).kernel(2).x(PLENTY).w(PLENTY).residual(o[0]), 6, 6));

  private static Attention attention() {
    return SB.attention(1, 2, 3, 4, 3).q(PLENTY).k(PLENTY).v(PLENTY);
  }

  private static void assertIllegal(String words, Executable call) {
    assertRefused(IllegalArgumentException.class, words, call);
  }

  @Test
  void anOperandThatIsShortOrClosedIsNamedAndNothingIsWritten() {
    MemorySegment closed;
    try (Arena arena = Arena.ofConfined()) {
      closed = arena.allocate(999);
    }
    for (Sample sample : SAMPLES) {
      String[] names = sample.names.split(" ");
      for (Placement placement : Placement.values()) {
        sample.run(sample.operands(placement));
        for (int i = 0; i < names.length; i++) {
          MemorySegment[] operands = sample.operands(placement);
          MemorySegment out = operands[names.length - 1];
          operands[i] = operands[i].asSlice(0, operands[i].byteSize() - 1);
          assertRefused(
              IndexOutOfBoundsException.class, names[i] + " [", () -> sample.run(operands));
          operands[i] = closed;
          assertRefused(
              IllegalStateException.class, names[i] + " belongs", () -> sample.run(operands));
          assertBits(filled(sample.floats[names.length - 1], Support.UNWRITTEN), floats(out));
        }
      }
    }
  }

  @Test
  void anOutputThatPartlyOverlapsAnInputIsRefused() {
    for (Sample sample : SAMPLES) {
      String[] names = sample.names.split(" ");
      for (Placement placement : Placement.values()) {
        for (int i = 0; i < names.length - 1; i++) {
          MemorySegment[] operands = sample.operands(placement);
          operands[i] = sample.operand(i, placement, PLENTY);
          operands[names.length - 1] = operands[i].asSlice(Float.BYTES);
          assertIllegal("out overlaps " + names[i], () -> sample.run(operands));
        }
      }
    }
  }

  @Test
  void onlyTheSameLayoutRunsInPlace() {
    float[] x = new float[99];
    assertIllegal("overlaps x", () -> SB.elementwise(Op.EXP, 2, 3).x(x).xStride(4).into(x));
    assertIllegal("overlaps x", () -> SB.rowwise(Op.SUM, 2, 3).x(x).into(x));
    assertIllegal("overlaps q", () -> attention().q(x).into(x));
    assertIllegal(
        "overlaps residual", () -> SB.matmul(2, 2, 2).x(PLENTY).w(PLENTY).residual(x).into(x));
  }

  @Test
  void anOpOfTheWrongKindIsNamed() {
    assertIllegal("op is SOFTMAX", () -> SB.elementwise(Op.SOFTMAX, 1, 1));
    assertIllegal("op is EXP; it must be one of [SUM, ", () -> SB.rowwise(Op.EXP, 1, 1));
    assertIllegal("op is MEAN", () -> SB.pooling(Op.MEAN, 1, 1));
    assertIllegal("activation is ADD", () -> SB.matmul(1, 1, 1).activation(Op.ADD));
  }

  @Test
  void operandsThatAreMissingOrUnusedAreNamed() {
    assertRefused(IllegalStateException.class, "y is not set",
        SB.elementwise(Op.ADD, 1, 1).x(PLENTY)::toArray);
    assertRefused(
        IllegalStateException.class, "mean is not set", SB.batchNorm(1, 1, 1).x(PLENTY)::toArray);
    for (Op norm : List.of(Op.LAYER_NORM, Op.RMS_NORM, Op.L2_NORMALIZE)) {
      assertRefused(IllegalStateException.class, "epsilon is not set",
          SB.rowwise(norm, 1, 1).x(PLENTY)::toArray);
    }
    assertRefused(IllegalStateException.class, "epsilon is not set",
        SB.batchNorm(1, 1, 1).x(PLENTY).mean(PLENTY).variance(PLENTY)::toArray);
    assertIllegal("EXP has one operand", SB.elementwise(Op.EXP, 1, 1).x(PLENTY).y(PLENTY)::toArray);
    assertIllegal("weight is set", SB.rowwise(Op.SOFTMAX, 1, 1).x(PLENTY).weight(PLENTY)::toArray);
  }

  @Test
  void aZeroIsNeverTakenAsARequestForTheDefault() {
    assertIllegal("yShape [0, 3]", () -> SB.elementwise(Op.ADD, 2, 3).yShape(0, 3));
    assertIllegal("xStride is 0", () -> SB.rowwise(Op.SUM, 2, 3).xStride(0));
    assertIllegal("stride is 0", () -> SB.pooling(Op.MAX_POOL, 1, 1).stride(0));
    assertIllegal("maskShape [1, 0, 3]", () -> attention().maskShape(1, 0, 3));
    assertIllegal("kStrides is 0", () -> attention().kStrides(0, 0, 0));
    assertIllegal("kvHeads is 0", () -> attention().kvHeads(0));
    assertIllegal("valueSize is 0", () -> attention().valueSize(0));
    assertIllegal("window is 0", () -> attention().window(0));
    assertIllegal("scale is 0", () -> attention().scale(0));
  }

  @Test
  void nonsenseOptionsAreNamed() {
    assertIllegal("biasShape [1, 2, 2]", () -> attention().biasShape(1, 2, 2));
    assertIllegal("not divisible", attention().kvHeads(3)::toArray);
    assertIllegal("overlap one another", attention().outStrides(99, 3, 3)::toArray);
    assertIllegal("x_stride", SB.elementwise(Op.EXP, 2, 3).x(PLENTY).xStride(2)::toArray);
    assertIllegal("epsilon", SB.rowwise(Op.RMS_NORM, 1, 1).x(PLENTY).epsilon(-1)::toArray);
    assertIllegal("larger than", SB.pooling(Op.MAX_POOL, 1, 1).input(2).kernel(3)::outputShape);
  }
}
