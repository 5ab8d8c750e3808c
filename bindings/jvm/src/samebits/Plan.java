package samebits;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** An operation's descriptor and its checked operands, before any of them has an address. */
final class Plan {
  final Struct descriptor;
  final Extent out;
  final List<Operand> inputs = new ArrayList<>();
  /** Null unless the weights are packed. */
  Handle packedWeights;
  /** Whether the output may be an input of the same layout. */
  boolean mayRunInPlace;

  Plan(Struct descriptor, Extent out) {
    this.descriptor = descriptor;
    this.out = out;
  }

  Plan input(Extent extent, MemorySegment segment) {
    inputs.add(Operand.input(extent, segment));
    return this;
  }

  Plan optionalInput(Extent extent, MemorySegment segment) {
    return segment == null ? this : input(extent, segment);
  }

  Plan allowInPlace() {
    mayRunInPlace = true;
    return this;
  }

  /** Returns the input of that name, or null. */
  Operand find(String name) {
    for (Operand input : inputs) {
      if (input.extent().name.equals(name)) {
        return input;
      }
    }
    return null;
  }

  /** Fills in the descriptor's pointers, which are good while {@code call} is open. */
  void bind(Call call, Operand output) {
    if (packedWeights != null) {
      descriptor.set("packed_w", call.use(packedWeights));
    }
    // The residual has the output's strides, so both lose their gaps or neither does.
    Operand residual = find("residual");
    boolean closesGaps =
        output.isCopiedWithoutGaps() || residual != null && residual.isCopiedWithoutGaps();
    for (Operand input : inputs) {
      if (input == residual) {
        descriptor.set("residual", closesGaps ? call.readRows(input) : call.read(input));
      } else {
        call.read(input, descriptor);
      }
    }
    if (closesGaps) {
      Extent layout = out.withoutGaps();
      layout.describeStrides(descriptor.set(out.name, call.writeCopy(output, layout)));
    } else {
      descriptor.set(out.name, call.write(output));
    }
  }

  void run(Native function, Handle context, Operand output) {
    try (Call call = new Call()) {
      long address = call.use(context);
      bind(call, output);
      call.run(function, address, descriptor);
      call.deliver();
    }
  }
}
