package samebits;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static samebits.Support.Placement;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.floats;
import static samebits.Support.offHeap;

import java.lang.foreign.MemorySegment;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class MatmulTest {
  /** A batch of matrices with random gaps between rows and between matrices. */
  private record Matrices(int rowStride, int batchStride, float[] values) {
    static Matrices of(Random random, boolean gaps, int batch, int rows, int columns) {
      int rowStride = columns + (gaps ? random.nextInt(3) : 0);
      int batchStride = rows * rowStride + (gaps ? random.nextInt(3) : 0);
      int span =
          rows * columns == 0 ? 0 : (batch - 1) * batchStride + (rows - 1) * rowStride + columns;
      return new Matrices(rowStride, batch == 1 ? 0 : batchStride, floats(random, span));
    }

    long[] strides() {
      return batchStride == 0 ? new long[] {rowStride} : new long[] {batchStride, rowStride};
    }

    int at(int item, int row, int column) {
      return item * batchStride + row * rowStride + column;
    }

    float[] line(int item, int index, int length, boolean isColumn) {
      float[] line = new float[length];
      for (int p = 0; p < length; p++) {
        line[p] = values[isColumn ? at(item, p, index) : at(item, index, p)];
      }
      return line;
    }
  }

  @Test
  void anyGeometryPlacementPackingAndSlicingGivesTheOrdersBitsAndLeavesGapsAlone() {
    try (ExecutorService pool = Executors.newFixedThreadPool(3)) {
      for (int seed = 0; seed < 1000; seed++) {
        checkRandomProduct(new Random(seed * 7919L), pool);
      }
    }
  }

  private static void checkRandomProduct(Random random, Executor pool) {
    int m = random.nextInt(40), n = random.nextInt(70), k = random.nextInt(20);
    int xBatch = random.nextInt(4) == 0 ? 3 : 1, wBatch = random.nextInt(4) == 0 ? 3 : 1;
    int batch = Math.max(xBatch, wBatch);
    boolean kByN = random.nextInt(3) == 0, gaps = random.nextBoolean();
    Matrices x = Matrices.of(random, gaps, xBatch, m, k);
    Matrices w = Matrices.of(random, gaps, wBatch, kByN ? k : n, kByN ? n : k);
    Matrices out = Matrices.of(random, gaps, batch, m, n);
    float[] bias = random.nextBoolean() ? floats(random, n) : null;

    Matmul product = SB.matmul(m, n, k).x(Placement.any(random, x.values).asReadOnly());
    product.w(Placement.any(random, w.values));
    product.bias(bias == null ? null : Placement.any(random, bias));
    if (kByN) {
      product.wKByN();
    }
    if (xBatch > 1) {
      product.xBatch(xBatch);
    }
    if (wBatch > 1) {
      product.wBatch(wBatch);
    }
    if (gaps) {
      product.xStrides(x.strides()).wStrides(w.strides()).outStrides(out.strides());
    }
    if (random.nextBoolean()) {
      product.on(pool, random.nextInt(1, 7));
    }
    MemorySegment actual = Placement.any(random, out.values);
    try (PackedWeights packed = wBatch == 1 && random.nextBoolean() ? product.pack() : null) {
      (packed == null ? product : product.w(packed)).into(actual);
    }

    for (int i = 0; i < batch * m * n; i++) {
      int item = i / (m * n), row = i / n % m, column = i % n;
      out.values[out.at(item, row, column)] = Support.dot(x.line(item, row, k, false),
          w.line(item, column, k, kByN), bias == null ? 0 : bias[column]);
    }
    assertBits(out.values, floats(actual));
  }

  @Test
  void arraysGiveTheBitsOfSegmentsOnBothSidesOfTheCriticalCallsLimit() {
    Random random = new Random(1);
    int k = 1024, most = (int) HeapMatmul.MOST_TERMS / k;
    float[] x = floats(random, 2 * k), w = floats(random, (most + 5) * k);
    float[] bias = floats(random, most + 5);
    for (int[] size : new int[][] {{1, most}, {1, most + 5}, {2, most / 2}, {2, most / 2 + 1}}) {
      Matmul product = SB.matmul(size[0], size[1], k);
      float[] fromArrays = product.x(x).w(w).bias(bias).toArray();
      MemorySegment out = offHeap(new float[fromArrays.length]);
      product.x(offHeap(x)).w(offHeap(w)).bias(offHeap(bias)).into(out);
      assertBits(floats(out), fromArrays);
    }
  }

  @Test
  void batchesOfDifferentRankBroadcastAsInNumPy() {
    Matmul product = SB.matmul(1, 1, 1).xBatch(2, 1).wBatch(3);
    assertArrayEquals(new int[] {2, 3, 1, 1}, product.outputShape());
    product.x(new float[] {1, 10}).w(new float[] {1, 2, 3});
    assertBits(new float[] {1, 2, 3, 10, 20, 30}, product.toArray());
    float[] swapped = new float[6];
    product.outStrides(1, 2, 1).into(swapped);
    assertBits(new float[] {1, 10, 2, 20, 3, 30}, swapped);
  }

  @Test
  void packedWeightsUnpackToDenseRows() {
    float[] kByN = {1, 2, 3, 4, 0, 5, 6, 7, 8};
    try (PackedWeights packed = SB.matmul(0, 4, 2).wKByN().wStrides(5).w(kByN).pack()) {
      assertBits(new float[] {1, 5, 2, 6, 3, 7, 4, 8}, packed.toArray());
    }
  }
}
