package samebits;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.assertRefused;
import static samebits.Support.floats;
import static samebits.Support.offHeap;

import java.lang.foreign.MemorySegment;
import java.util.Random;
import org.junit.jupiter.api.Test;
import samebits.Support.Placement;

/** A copy off the heap covers only the rows that a call uses. */
class CopiesTest {
  private final Random random = new Random(1);

  /** The descriptor as C gets it, less its pointers' memory. */
  private static Struct bound(Operation operation, MemorySegment out) {
    Plan plan = operation.plan();
    try (Call call = new Call()) {
      plan.bind(call, Operand.output(plan.out, out));
    }
    return plan.descriptor;
  }

  @Test
  void aCachesUnusedRoomIsNotCopied() {
    int room = 3200, keys = 64, size = 8, head = room * size;
    float[] q = floats(random, 2 * size), cache = floats(random, 2 * head);
    Attention attention =
        SB.attention(1, 2, 1, keys, size).q(q).k(offHeap(cache)).v(offHeap(cache));
    float[] inPlace =
        attention.kStrides(2 * head, head, size).vStrides(2 * head, head, size).toArray();
    assertBits(inPlace, attention.k(cache).v(cache).toArray());
    Struct descriptor = bound(attention, offHeap(inPlace));
    assertEquals(keys * size, descriptor.get("k_stride", 3)[1]);
    assertEquals(keys * size, descriptor.get("v_stride", 3)[1]);
  }

  @Test
  void anOutputAndItsResidualLoseTheirGapsTogether() {
    int m = 3, n = 40, k = 9, stride = 100, batch = 400;
    float[] x = floats(random, 2 * batch), before = floats(random, 2 * batch);
    short[] w = new short[n * stride];
    for (int i = 0; i < w.length; i++) {
      w[i] = Float.floatToFloat16(random.nextFloat());
    }
    Matmul product = SB.matmul(m, n, k).xBatch(2).xStrides(batch, stride).outStrides(batch, stride);
    product.w(w, Dtype.FLOAT16).wStrides(stride);
    MemorySegment expected = offHeap(before);
    product.x(offHeap(x)).residual(offHeap(x)).into(expected);
    for (Placement ofResidual : Placement.values()) {
      for (Placement ofOut : Placement.values()) {
        MemorySegment out = ofOut.of(before);
        product.x(x).residual(ofResidual.of(x)).on(Runnable::run, 2).into(out);
        assertBits(floats(expected), floats(out));
        Struct descriptor = bound(product, out);
        boolean inPlace = ofResidual == Placement.NATIVE && ofOut == Placement.NATIVE;
        assertEquals(inPlace ? stride : n, descriptor.get("out_stride"));
        assertTrue(descriptor.get("x_stride") == k && descriptor.get("w_stride") == k);
      }
    }
  }

  @Test
  void outputsThatCollideAreRefusedThoughThereAreGaps() {
    Matmul product = SB.matmul(2, 2, 1).xBatch(2).x(new float[4]).w(new float[2]);
    assertRefused(IllegalArgumentException.class, "overlap", product.outStrides(50, 50)::toArray);
  }

  @Test
  void windowsThatOverlapAreNotSpeltOut() {
    int size = 1 << 20; // 4 TiB, if they were
    Tensor windows = Tensor.of(new float[2 * size], 2 * size)
                         .view(size, new long[] {1, 1, size, size}, new long[] {0, 0, -1, 1});
    Tensor centre = Tensor.of(new float[2], 1, 1, 1, 2);
    windows.values().fill((byte) 0x40);
    assertBits(new float[] {Float.intBitsToFloat(0x40404040)},
        SB.apply(Op.GRID_SAMPLE, windows, centre).interpolation("nearest").toTensor().floats());
  }
}
