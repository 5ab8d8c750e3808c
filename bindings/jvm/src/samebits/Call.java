package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;

/**
 * All that one native call borrows, until it is closed. Operands that C cannot point at are copied
 * off the heap, so the collector runs freely meanwhile.
 */
final class Call implements AutoCloseable {
  private static final long CACHE_LINE = 64;

  final Arena arena = Arena.ofConfined();
  /** The caller's segments that C is pointed at, for {@link Native#call} to hold open. */
  final List<MemorySegment> held = new ArrayList<>();

  private final List<Handle> handles = new ArrayList<>();
  private Operand copiedOutput;
  private Operand outputCopy;

  long use(Handle handle) {
    long address = handle.acquire();
    handles.add(handle);
    return address;
  }

  long read(Operand input) {
    if (input.isAddressable()) {
      return hold(input);
    }
    ValueLayout element = input.extent().element;
    ValueLayout unaligned = element.withByteAlignment(1);
    return arena.allocateFrom(element, input.segment(), unaligned, 0, input.extent().span)
        .address();
  }

  /** Points the descriptor at the input. A copy leaves out the gaps, and so has other strides. */
  void read(Operand input, Struct descriptor) {
    boolean closesGaps = input.isCopiedWithoutGaps();
    descriptor.set(input.extent().name, closesGaps ? readRows(input) : read(input));
    if (closesGaps) {
      input.extent().withoutGaps().describeStrides(descriptor);
    }
  }

  /** The address of a copy that has no gaps between its rows. */
  long readRows(Operand input) {
    Operand copy = allocate(input.extent().withoutGaps());
    input.copyTo(copy);
    return copy.segment().address();
  }

  /** What C writes there is sure to reach {@code output} only after {@link #deliver}. */
  long write(Operand output) {
    return output.isAddressable() ? hold(output) : writeCopy(output, output.extent());
  }

  /** The same, always through a copy that is laid out as given. */
  long writeCopy(Operand output, Extent layout) {
    copiedOutput = output;
    outputCopy = allocate(layout);
    return outputCopy.segment().address();
  }

  /** Any thread may do this, unless a held segment is confined. */
  void run(Native function, long context, Struct descriptor) {
    try (Arena own = Arena.ofConfined()) {
      function.run(context, descriptor.copyTo(own), 0, held);
    }
  }

  /** The gaps are the caller's, and another thread may be writing them. */
  void deliver() {
    if (copiedOutput != null) {
      outputCopy.copyTo(copiedOutput);
    }
  }

  @Override
  public void close() {
    handles.forEach(Handle::release);
    arena.close();
  }

  private Operand allocate(Extent layout) {
    return new Operand(layout, arena.allocate(layout.span * layout.element.byteSize(), CACHE_LINE));
  }

  private long hold(Operand operand) {
    held.add(operand.segment());
    return operand.segment().address();
  }
}
