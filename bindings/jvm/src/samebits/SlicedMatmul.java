package samebits;

import java.util.List;
import java.util.concurrent.Executor;

/** Runs a product as slices on an executor. An output never depends on its slice. */
final class SlicedMatmul {
  /** Rows in a unit of work: the widest vector, and a cache line of outputs. */
  static final int UNIT = 16;

  private SlicedMatmul() {}

  static boolean suits(Plan plan, Operand out) {
    return plan.out.span > 0 && plan.out.rows() > 1 && !out.isConfined()
        && plan.inputs.stream().noneMatch(Operand::isConfined);
  }

  static void run(Plan plan, Handle singleThreaded, Operand out, Executor executor, int tasks) {
    try (Call call = new Call()) {
      long context = call.use(singleThreaded);
      plan.bind(call, out);
      Struct whole = plan.descriptor;
      // A slice can be valid where the whole is not, so have the whole judged before any is
      // written.
      Native.MATMUL_SCRATCH_BYTES.result(List.of(), context, whole.copyTo(call.arena));

      boolean packed = plan.packedWeights != null;
      long rows = whole.get(packed ? "m" : "n");
      Slices.run(Slices.split(Math.ceilDiv(rows, UNIT), tasks), executor, units -> {
        long first = units.first() * UNIT;
        long count = Math.min(units.count() * UNIT, rows - first);
        Struct slice = packed ? rowsOfX(whole, first, count) : rowsOfW(whole, first, count);
        call.run(Native.MATMUL, context, slice);
      });
      call.deliver();
    }
  }

  private static Struct rowsOfW(Struct whole, long first, long count) {
    long step = whole.get("w_layout") == Struct.W_KN ? 1 : whole.get("w_stride");
    Struct slice = whole.copy().set("n", count).advance("w_data", first * step, Short.BYTES);
    return advanceOutputs(slice.advance("w", first * step).advance("bias", first), first);
  }

  /** Packed weights are opaque, so they cannot be cut. */
  private static Struct rowsOfX(Struct whole, long first, long count) {
    Struct slice = whole.copy().set("m", count).advance("x", first * whole.get("x_stride"));
    return advanceOutputs(slice, first * whole.get("out_stride"));
  }

  private static Struct advanceOutputs(Struct slice, long floats) {
    return slice.advance("out", floats).advance("residual", floats);
  }
}
