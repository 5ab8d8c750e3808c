package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** Runs samebits_apply(). Native operands are used in place, and others copied off the heap. */
final class Application {
  record Parameter(String name, boolean optional, boolean inPlace) {}

  /** `axesHaveLists` is as in runtime/ops/signatures.h. */
  record Signature(List<Parameter> inputs, List<Parameter> outputs, List<String> options,
      boolean axesHaveLists) {}

  private final Handle context;
  private final Op op;
  private final Signature signature;
  private final Tensor[] inputs;
  private final Struct descriptor = new Struct(Struct.APPLY);
  private final List<String> unset;

  Application(Handle context, Op op, Signature signature, Tensor[] inputs) {
    this.context = context;
    this.op = op;
    this.signature = signature;
    this.inputs = checked("inputs", inputs, signature.inputs);
    unset = new ArrayList<>(signature.options);
    descriptor.set("size", (long) Struct.APPLY.size * Long.BYTES).set("op", op.number);
  }

  /** The descriptor, for setting that option in. */
  Struct option(String name) {
    checkReads(name);
    unset.remove(name);
    return descriptor;
  }

  private void checkReads(String name) {
    if (!signature.options.contains(name)) {
      throw new IllegalArgumentException(
          op + " has no option " + name + "; its options are " + signature.options);
    }
  }

  static long choice(String name, String given, String... choices) {
    int index = List.of(choices).indexOf(Objects.requireNonNull(given, name));
    if (index < 0) {
      throw new IllegalArgumentException(
          name + " is " + given + "; it must be one of " + List.of(choices));
    }
    return index;
  }

  static long[] bits(double[] values) {
    return Arrays.stream(values).mapToLong(Double::doubleToRawLongBits).toArray();
  }

  long mask(int... axes) {
    checkReads("axes");
    int rank = inputs[0].shape.length;
    long mask = 0;
    for (int axis : axes) {
      long bit = axis < -rank || axis >= rank ? 0 : 1L << Math.floorMod(axis, rank);
      if ((bit & ~mask) == 0 || signature.axesHaveLists && bit < mask) {
        throw new IllegalArgumentException("axes is " + Arrays.toString(axes) + "; they must be "
            + (signature.axesHaveLists ? "ascending" : "different") + " axes among " + rank);
      }
      mask |= bit;
    }
    if (mask == 0 && !signature.axesHaveLists) {
      throw new IllegalArgumentException("axes is empty");
    }
    return mask;
  }

  /** New results, with null for each optional one from {@code wanted} on. */
  Tensor[] results(int wanted) {
    Tensor[] results = new Tensor[signature.outputs.size()];
    try (Arena arena = Arena.ofConfined()) {
      long described =
          arena.allocate((long) results.length * Struct.TENSOR.size * Long.BYTES, Long.BYTES)
              .address();
      Struct call = finished().set("inputs", describe(inputs, arena));
      Native.APPLY_OUTPUTS.run(call.copyTo(arena), described, 0, List.of());
      for (int i = 0; i < results.length; i++) {
        Struct tensor = Struct.read(Struct.TENSOR, described, i);
        if (i < wanted || !signature.outputs.get(i).optional) {
          Dtype dtype = Dtype.values()[(int) tensor.get("dtype")];
          results[i] = Tensor.onHeap(dtype, tensor.get("shape", tensor.get("rank")));
        }
      }
    }
    into(results);
    return results;
  }

  void into(Tensor[] given) {
    Tensor[] outputs = checked("outputs", given, signature.outputs);
    checked("inputs", inputs, signature.inputs);
    IntStream.range(0, outputs.length)
        .filter(i -> outputs[i] != null)
        .forEach(i -> checkOutput(outputs, i));
    Struct bound = finished();
    try (Call call = new Call()) {
      Tensor[] written =
          Arrays.stream(outputs).map(each -> stage(call, each, false)).toArray(Tensor[] ::new);
      Tensor[] read =
          Arrays.stream(inputs).map(each -> stage(call, each, true)).toArray(Tensor[] ::new);
      bound.set("inputs", describe(read, call.arena)).set("outputs", describe(written, call.arena));
      call.run(Native.APPLY, call.use(context), bound);
      for (int i = 0; i < outputs.length; i++) {
        if (written[i] != outputs[i]) {
          written[i].copyTo(outputs[i]);
        }
      }
    }
  }

  private Struct finished() {
    if (!unset.isEmpty()) {
      throw new IllegalStateException(op + " needs the options " + unset);
    }
    return descriptor.copy();
  }

  /** Returns a copy that has an entry for each parameter. */
  private Tensor[] checked(String what, Tensor[] tensors, List<Parameter> parameters) {
    if (Objects.requireNonNull(tensors, what).length > parameters.size()) {
      throw new IllegalArgumentException(
          op + " has " + parameters.size() + " " + what + ", not " + tensors.length);
    }
    Tensor[] all = Arrays.copyOf(tensors, parameters.size());
    for (int i = 0; i < all.length; i++) {
      String name = parameters.get(i).name;
      if (all[i] != null) {
        Operand.checkUsable(name, all[i].values);
      } else if (!parameters.get(i).optional) {
        throw new IllegalArgumentException(op + " needs its " + name);
      }
    }
    return all;
  }

  /** C checks this too, but it does not see the originals of copies. */
  private void checkOutput(Tensor[] outputs, int index) {
    Tensor out = outputs[index];
    String name = signature.outputs.get(index).name;
    if (out.values.isReadOnly()) {
      throw new IllegalArgumentException(name + " is read-only; give a writable segment");
    }
    if (overlapsItself(out)) {
      throw new IllegalArgumentException(
          name + "'s strides make its elements overlap or interleave");
    }
    for (int i = 0; i < inputs.length; i++) {
      Parameter input = signature.inputs.get(i);
      if (overlap(out, inputs[i]) && !(index == 0 && input.inPlace && isSameView(out, inputs[i]))) {
        throw new IllegalArgumentException(name + " overlaps " + input.name);
      }
    }
    for (int i = 0; i < index; i++) {
      if (overlap(out, outputs[i])) {
        throw new IllegalArgumentException(name + " overlaps " + signature.outputs.get(i).name);
      }
    }
  }

  private static boolean overlapsItself(Tensor tensor) {
    long covered = 1;
    for (int axis : IntStream.range(0, tensor.shape.length)
                        .filter(each -> tensor.shape[each] > 1)
                        .boxed()
                        .sorted(Comparator.comparing(each -> Math.abs(tensor.strides[each])))
                        .toList()) {
      if (Math.abs(tensor.strides[axis]) < covered) {
        return Tensor.count(tensor.shape) > 0;
      }
      covered += (tensor.shape[axis] - 1) * Math.abs(tensor.strides[axis]);
    }
    return false;
  }

  private static boolean overlap(Tensor a, Tensor b) {
    return b != null && a.span().byteSize() > 0 && b.span().byteSize() > 0
        && a.span().asOverlappingSlice(b.span()).isPresent();
  }

  private static boolean isSameView(Tensor a, Tensor b) {
    return a.dtype == b.dtype && a.span().equals(b.span()) && Arrays.equals(a.shape, b.shape)
        && IntStream.range(0, a.shape.length)
               .allMatch(axis -> a.shape[axis] == 1 || a.strides[axis] == b.strides[axis]);
  }

  /** The tensor itself if C can point at it. Otherwise a copy of only its distinct elements. */
  private static Tensor stage(Call call, Tensor tensor, boolean isRead) {
    if (tensor == null) {
      return null;
    }
    MemorySegment span = tensor.span();
    if (span.isNative() && span.address() % tensor.elementBytes() == 0
        && call.held.size() < Native.MOST_HELD) {
      call.held.add(span);
      return tensor;
    }
    long[] strides = new long[tensor.shape.length];
    long count = Math.min(Tensor.count(tensor.shape), 1);
    for (int axis = strides.length - 1; axis >= 0; axis--) {
      strides[axis] = tensor.strides[axis] == 0 ? 0 : count;
      count =
          tensor.strides[axis] == 0 ? count : Tensor.count(new long[] {count, tensor.shape[axis]});
    }
    long spanned = span.byteSize() / tensor.elementBytes();
    if (isRead && spanned < count) { // as of windows that overlap
      return tensor.withSpan(call.arena.allocate(tensor.dtype.element, spanned).copyFrom(span));
    }
    MemorySegment room = call.arena.allocate(tensor.dtype.element, count);
    Tensor copy = Tensor.of(tensor.dtype, room, count).view(0, tensor.shape, strides);
    if (isRead) {
      tensor.copyTo(copy);
    }
    return copy;
  }

  /** The addresses of samebits_tensors, whose data is of use only if it is native. */
  private static long[] describe(Tensor[] tensors, Arena arena) {
    return Arrays.stream(tensors)
        .mapToLong(each -> each == null ? 0 : describe(each).copyTo(arena))
        .toArray();
  }

  private static Struct describe(Tensor tensor) {
    return new Struct(Struct.TENSOR)
        .set("data", tensor.values.address() + tensor.offset * tensor.elementBytes())
        .set("dtype", tensor.dtype.number)
        .set("rank", tensor.shape.length)
        .set("shape", tensor.shape)
        .set("strides", tensor.strides);
  }
}
