package samebits;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static samebits.Support.Placement;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.filled;
import static samebits.Support.floats;
import static samebits.Support.offHeap;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ForkJoinPool;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The options that the pinned blocks do not reach. */
class OperationsTest {
  private static final float GAP = Support.UNWRITTEN;
  private static final float HIDDEN = Float.NEGATIVE_INFINITY;

  private final Random random = new Random(6);

  private static float[] of(float... values) {
    return values;
  }

  @Test
  void everyOpInTheHeaderIsOffered() throws IOException {
    String header = Files.readString(Path.of("include/samebits.h"));
    String ops =
        header.substring(header.indexOf("enum samebits_op"), header.indexOf("} samebits_op"));
    assertEquals(Pattern.compile("SAMEBITS_(\\w+) =")
                     .matcher(ops)
                     .results()
                     .map(op -> op.group(1))
                     .sorted()
                     .toList(),
        Arrays.stream(Op.values()).map(Op::name).sorted().toList());
  }

  @Test
  void yRepeatsAsARowAColumnOrANumber() {
    Elementwise sum = SB.elementwise(Op.ADD, 2, 3).x(of(1, 2, 3, 4, 5, 6)).y(of(10, 20, 30));
    assertBits(of(11, 22, 33, 14, 25, 36), sum.yShape(1, 3).toArray());
    assertBits(of(11, 12, 13, 24, 25, 26), sum.yShape(2, 1).toArray());
    assertBits(of(11, 12, 13, 14, 15, 16), sum.yShape(1, 1).toArray());
  }

  @Test
  void stridesSkipGapsAndLeaveThemUntouched() {
    for (Placement placement : Placement.values()) {
      MemorySegment x = placement.of(of(1, 2, GAP, 3, 4));
      MemorySegment out = placement.of(filled(7, GAP));
      SB.rowwise(Op.SUM, 2, 2).x(x).xStride(3).outStride(5).into(out);
      assertBits(of(3, GAP, GAP, GAP, GAP, 7, GAP), floats(out));
      Elementwise product = SB.elementwise(Op.MULTIPLY, 2, 2).x(x).xStride(3).outStride(5);
      product.y(of(5, 6, GAP, GAP, 7, 8)).yStride(4).into(out);
      assertBits(of(5, 12, GAP, GAP, GAP, 21, 32), floats(out));
    }
  }

  @Test
  void aResultMayReplaceAnInputOfTheSameLayout() {
    for (Placement placement : Placement.values()) {
      MemorySegment x = placement.of(of(1, 3, 8, 4));
      SB.rowwise(Op.LAYER_NORM, 2, 2).x(x).epsilon(0).into(x);
      assertBits(of(-1, 1, 1, -1), floats(x));
      SB.elementwise(Op.SUBTRACT, 2, 2).x(filled(4, 4)).y(x).into(x);
      assertBits(of(5, 3, 3, 5), floats(x));
      SB.batchNorm(2, 2, 1).x(x).mean(of(1, 2)).variance(of(1, 13)).epsilon(3).into(x);
      assertBits(of(2, 0.25f, 1, 0.75f), floats(x));
    }
  }

  @Test
  void emptyOperandsAreAccepted() {
    assertBits(of(), SB.elementwise(Op.ADD, 0, 3).x(of()).y(of()).toArray());
    assertBits(of(0, 0), SB.rowwise(Op.SUM, 2, 0).x(of()).toArray());
    assertBits(of(), SB.pooling(Op.MAX_POOL, 0, 2).input(4).kernel(2).x(of()).toArray());
    assertBits(of(0, 0), SB.attention(1, 2, 1, 0, 1).q(of(1, 1)).k(of()).v(of()).toArray());
  }

  @Test
  void poolingStepsByItsKernelUnlessToldOtherwise() {
    Pooling pool = SB.pooling(Op.MAX_POOL, 1, 1).x(of(1, 5, 2, 4, 3)).input(5).kernel(2);
    assertBits(of(5, 4), pool.toArray());
    assertBits(of(5, 4, 3), pool.ceilMode().toArray());
    assertBits(of(2, 5, 3), pool.stride(1).dilation(2).toArray());
    assertBits(of(5, 2, 5, 3), pool.padding(new int[] {1}, new int[] {0}).toArray());
    assertArrayEquals(new int[] {2, 3, 4, 3, 2},
        SB.pooling(Op.AVERAGE_POOL, 2, 3).input(4, 6, 7).kernel(1, 2, 3).outputShape());
  }

  @Test
  void masksAndBiasesHideKeysAlongTheirOwnAxes() {
    Attention mean = SB.attention(2, 2, 1, 2, 3).kvHeads(1).valueSize(1);
    mean.q(new float[12]).k(new float[12]).v(of(2, 4, 6, 8));
    assertBits(of(3, 3, 7, 7), mean.toArray());
    assertBits(of(2, 4, 7, 0), mean.mask(new byte[] {1, 0, 0, 1, 1, 1, 0, 0}).toArray());
    MemorySegment oddAddress = offHeap(new float[2]).asSlice(1, 4);
    oddAddress.copyFrom(MemorySegment.ofArray(new byte[] {1, 0, 0, 1}));
    assertBits(of(2, 2, 8, 8), mean.mask(oddAddress).maskShape(2, 1, 1).toArray());
    mean.mask((byte[]) null).bias(of(0, HIDDEN, HIDDEN, 0)).biasShape(1, 2, 1);
    assertBits(of(2, 4, 6, 8), mean.toArray());
  }

  @Test
  void theScaleMultipliesTheScores() {
    Attention first = SB.attention(1, 1, 1, 2, 1).q(of(1)).k(of(1, 3)).v(of(1, 0)).scale(0.25f);
    float[] weights = SB.rowwise(Op.SOFTMAX, 1, 2).x(of(0.25f, 0.75f)).toArray();
    assertBits(of(weights[0]), first.toArray());
  }

  @Test
  void aSoftCapBoundsTheScoresAndUpperLeftPutsTheQueriesFirst() {
    Attention one = SB.attention(1, 1, 1, 2, 1).q(of(1)).k(of(100, 300)).v(of(2, 4)).causal();
    assertBits(of(4), one.toArray());
    assertBits(of(3), one.softCap(1).toArray());
    assertBits(of(2), one.upperLeft().toArray());
  }

  @Test
  void decodingAgainstACacheGivesTheBitsOfPrefill() {
    int length = 11, size = 5;
    float[] q = floats(random, length * size);
    float[] k = floats(random, length * size), v = floats(random, length * size);
    float[] prefill = SB.attention(1, 1, length, length, size).q(q).k(k).v(v).causal().toArray();
    for (int i = 0; i < length; i++) {
      Attention step = SB.attention(1, 1, 1, i + 1, size).k(k).v(v).causal();
      step.q(Arrays.copyOfRange(q, i * size, (i + 1) * size));
      assertBits(Arrays.copyOfRange(prefill, i * size, (i + 1) * size), step.toArray());
    }
  }

  @Test
  void theEpilogueGivesTheBitsOfSeparateCallsOnEveryPath() {
    int m = 37, n = 41, k = 9, stride = 43;
    float[] x = floats(random, 2 * m * k), w = floats(random, n * k), bias = floats(random, n);
    float[] residual = floats(random, 2 * m * stride);
    float[] expected = SB.matmul(2 * m, n, k).x(x).w(w).bias(bias).outStrides(stride).toArray();
    SB.elementwise(Op.ADD, 1, expected.length).x(expected).y(residual).into(expected);
    Elementwise tanh = SB.elementwise(Op.TANH, 2 * m, n).xStride(stride).outStride(stride);
    expected = tanh.x(expected).toArray();
    for (Placement placement : Placement.values()) {
      for (int tasks : List.of(0, 3)) {
        Matmul product = SB.matmul(m, n, k).xBatch(2).outStrides(stride).x(x).w(w).bias(bias);
        product.residual(placement.of(residual)).activation(Op.TANH);
        if (tasks > 0) {
          product.on(ForkJoinPool.commonPool(), tasks);
        }
        assertBits(expected, product.toArray());
        try (PackedWeights packed = product.pack()) {
          assertBits(expected, product.w(packed).toArray());
        }
      }
    }
  }
}
