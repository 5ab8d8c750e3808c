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
  private MemorySegment outputCopy;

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

  /** What C writes there is sure to reach {@code output} only after {@link #deliver}. */
  long write(Operand output) {
    if (output.isAddressable()) {
      return hold(output);
    }
    copiedOutput = output;
    outputCopy = arena.allocate(output.segment().byteSize(), CACHE_LINE);
    return outputCopy.address();
  }

  /** Any thread may do this, unless a held segment is confined. */
  void run(Native function, long context, Struct descriptor) {
    try (Arena own = Arena.ofConfined()) {
      function.run(context, descriptor.copyTo(own), 0, held);
    }
  }

  void deliver() {
    if (copiedOutput == null) {
      return;
    }
    Extent extent = copiedOutput.extent();
    MemorySegment output = copiedOutput.segment();
    if (extent.isDense() || extent.span == 0) {
      output.copyFrom(outputCopy);
      return;
    }
    // The gaps are the caller's, and another thread may be writing them.
    long rowBytes = extent.rowLength() * Float.BYTES;
    extent.forEachRow(row -> {
      MemorySegment.copy(outputCopy, row * Float.BYTES, output, row * Float.BYTES, rowBytes);
    });
  }

  @Override
  public void close() {
    handles.forEach(Handle::release);
    arena.close();
  }

  private long hold(Operand operand) {
    held.add(operand.segment());
    return operand.segment().address();
  }
}
