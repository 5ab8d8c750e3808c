package samebits;

import java.lang.foreign.MemorySegment;

/** Runs samebits_convert() on two dense rows. */
final class Conversion {
  private Conversion() {}

  static void run(Handle context, MemorySegment x, Dtype from, MemorySegment out, Dtype to) {
    long size = from.element.byteSize();
    if (x.byteSize() % size != 0) {
      throw new IllegalArgumentException(
          "x has " + x.byteSize() + " bytes, which is not a whole number of " + from + " values");
    }
    long[] shape = {x.byteSize() / size};
    Operand input = Operand.input(new Extent("x", from.element, shape, Extent.DENSE), x);
    Operand output = Operand.output(new Extent("out", to.element, shape, Extent.DENSE), out);
    output.checkApartFrom(input);
    try (Call call = new Call()) {
      Struct descriptor = new Struct(Struct.CONVERT)
                              .set("size", (long) Struct.CONVERT.size * Long.BYTES)
                              .set("x", tensor(call, call.read(input), from, shape))
                              .set("out", tensor(call, call.write(output), to, shape));
      call.run(Native.CONVERT, call.use(context), descriptor);
      call.deliver();
    }
  }

  private static long tensor(Call call, long data, Dtype dtype, long[] shape) {
    Struct tensor = new Struct(Struct.TENSOR).set("data", data).set("dtype", dtype.number);
    return tensor.set("rank", 1).set("shape", shape).set("strides", 1).copyTo(call.arena);
  }
}
