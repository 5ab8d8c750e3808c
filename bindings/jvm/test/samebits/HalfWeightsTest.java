package samebits;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.assertRefused;
import static samebits.Support.floats;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class HalfWeightsTest {
  private static final int N = 50;
  private static final int K = 21;
  private final Random random = new Random(16);

  private static short[] narrowed(float[] values, Dtype dtype) {
    short[] bits = new short[values.length];
    SB.convert(MemorySegment.ofArray(values), Dtype.FLOAT32, MemorySegment.ofArray(bits), dtype);
    return bits;
  }

  @Test
  void conversionToFloat16IsJavas() {
    float[] values = new float[5000];
    short[] expected = new short[values.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = Math.scalb(random.nextFloat(-1, 1), random.nextInt(-26, 18));
      expected[i] = Float.floatToFloat16(values[i]);
    }
    assertArrayEquals(expected, narrowed(values, Dtype.FLOAT16));
  }

  @Test
  void sixteenBitWeightsGiveTheBitsOfTheirFloatCopyHoweverTheyAreRun() {
    for (Dtype dtype : List.of(Dtype.BFLOAT16, Dtype.FLOAT16)) {
      short[] w = narrowed(floats(random, N * K), dtype);
      float[] wide = new float[w.length];
      SB.convert(MemorySegment.ofArray(w), dtype, MemorySegment.ofArray(wide), Dtype.FLOAT32);
      MemorySegment offHeap = Arena.ofAuto().allocateFrom(ValueLayout.JAVA_SHORT, w);
      for (int m : new int[] {1, 5}) {
        Matmul product = SB.matmul(m, N, K).x(floats(random, m * K));
        float[] expected = product.w(wide).toArray();
        assertBits(expected, product.w(w, dtype).toArray());
        assertBits(expected, product.w(offHeap, dtype).on(Runnable::run, 3).toArray());
        try (PackedWeights packed = product.pack()) {
          assertBits(expected, product.w(packed).toArray());
          assertBits(wide, packed.toArray());
        }
        assertBits(product.wKByN().w(wide).toArray(), product.w(w, dtype).toArray());
      }
    }
  }

  @Test
  void aZeroExtendedProductIsTheUsualOneOfPaddedRows() {
    float[] x = floats(random, K);
    float[] w = floats(random, N * K);
    float[] expected = new float[N];
    for (int j = 0; j < N; j++) {
      float[] row = Arrays.copyOfRange(w, j * K, (j + 1) * K);
      expected[j] = Support.dot(Arrays.copyOf(x, 24), Arrays.copyOf(row, 24), 0);
    }
    Matmul product = SB.matmul(1, N, K).x(x).w(w);
    assertFalse(Arrays.equals(expected, product.toArray()));
    assertBits(expected, product.zeroExtended().toArray());
  }

  @Test
  void valuesOfAnotherTypeOrTooFewAreRefused() {
    Matmul product = SB.matmul(1, 2, 2).x(new float[2]);
    MemorySegment four = MemorySegment.ofArray(new float[4]);
    MemorySegment three = MemorySegment.ofArray(new short[3]);
    assertRefused(
        IllegalArgumentException.class, "takes a short[]", () -> product.w(four, Dtype.FLOAT16));
    assertRefused(IllegalArgumentException.class, "takes a float[]",
        () -> product.w(new short[8], Dtype.FLOAT32));
    assertRefused(IndexOutOfBoundsException.class, "needs 4 shorts",
        () -> product.w(three, Dtype.FLOAT16).toArray());
    assertRefused(IndexOutOfBoundsException.class, "needs 4 shorts",
        () -> SB.convert(four, Dtype.FLOAT32, three, Dtype.BFLOAT16));
  }
}
