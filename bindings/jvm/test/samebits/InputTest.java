package samebits;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static samebits.Support.SB;
import static samebits.Support.assertRefused;

import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** What people really pass is read as meant, or refused with the cause. */
class InputTest {
  private static final float[] X = {1, 2, 3};

  private static void refused(String words, Executable call) {
    assertRefused(IllegalArgumentException.class, words, call);
  }

  private static Matmul dot() {
    return SB.matmul(1, 1, 3).x(X).w(X);
  }

  @Test
  void anArrayOfAnotherTypeIsRefusedAsAnyOperand() {
    for (MemorySegment other : List.of(MemorySegment.ofArray(new double[] {1, 2, 3}),
             MemorySegment.ofArray(new int[3]), MemorySegment.ofArray(new short[6]))) {
      refused("x is a", dot().x(other)::toArray);
      refused("takes a float[]", dot().w(other)::pack);
      refused("bias is a", dot().bias(other)::toArray);
      refused("out is a", () -> dot().into(other));
      refused("logits is a", SB.sampling(1, 3, 0).logits(other)::toArray);
      refused("values is a", () -> Samebits.hash(other));
      try (PackedWeights packed = dot().pack()) {
        refused("out is a", () -> packed.into(other));
      }
    }
    Attention attention = SB.attention(1, 1, 1, 3, 1).q(X).k(X).v(X);
    refused("mask is a long[]", attention.mask(MemorySegment.ofArray(new long[3]))::toArray);
    refused("takes a byte[]", attention.mask(MemorySegment.ofArray(X))::toArray);
  }

  @Test
  void aReadOnlyArrayIsJudgedByTheSizeOfItsElements() {
    MemorySegment doubles = MemorySegment.ofArray(new double[3]).asReadOnly();
    refused("8-byte elements", dot().x(doubles.asSlice(4))::toArray);
    refused("8-byte elements", () -> Tensor.of(Dtype.FLOAT32, doubles, 6));
    refused("8-byte elements", () -> OnnxTensor.of(OnnxType.FLOAT32, doubles, 6));
    for (Support.Placement placement : Support.Placement.values()) {
      assertArrayEquals(new float[] {14}, dot().x(placement.of(X).asReadOnly()).toArray());
    }
  }

  @Test
  void sizesBeyondJavasArraysAreNamed() {
    int most = Integer.MAX_VALUE;
    refused("too large for an int", SB.conv(1, 1, 1).input(1).kernel(1).padding(most)::outputShape);
    refused("too large for a float[]", SB.matmul(most, 1, 0).x(X).w(X)::toArray);
    refused("too large for a float[]",
        Tensor.of(X, 3).view(0, new long[] {most}, new long[] {0})::floats);
  }

  @Test
  void axesAreRefusedByAnOpThatHasNoInput() {
    refused("no option axes", () -> SB.apply(Op.RANDOM_UNIFORM).axes(0));
  }
}
