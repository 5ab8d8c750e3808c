package samebits;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** A caller's segment, checked and cut down to the extent that a call uses. */
record Operand(Extent extent, MemorySegment segment) {
  /** Never started, so it can access only the segments that every thread can. */
  private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});

  static Operand input(Extent extent, MemorySegment segment) {
    if (segment == null) {
      throw new IllegalStateException(extent.name + " is not set");
    }
    checkUsable(extent.name, Dtype.checkArray(extent.name, segment, extent.element));
    long elements = segment.byteSize() / extent.element.byteSize();
    if (elements < extent.span) {
      throw new IndexOutOfBoundsException(extent + " needs " + extent.span + " "
          + extent.element.carrier() + "s, but has " + elements);
    }
    return new Operand(extent, segment.asSlice(0, extent.span * extent.element.byteSize()));
  }

  static void checkUsable(String name, MemorySegment segment) {
    if (!segment.scope().isAlive()) {
      throw new IllegalStateException(name + " belongs to an arena that is closed");
    }
    if (!segment.isAccessibleBy(Thread.currentThread())) {
      throw new WrongThreadException(name + " is confined to another thread");
    }
  }

  static Operand output(Extent extent, MemorySegment segment) {
    if (segment.isReadOnly()) {
      throw new IllegalArgumentException(extent.name + " is read-only; give a writable segment");
    }
    return input(extent, segment);
  }

  /** C checks this too, but it sees neither the originals of copies nor more than one slice. */
  void checkApartFrom(Operand other) {
    if (extent.span > 0 && other.extent.span > 0
        && segment.asOverlappingSlice(other.segment).isPresent()) {
      throw new IllegalArgumentException(extent.name + " overlaps " + other.extent.name);
    }
  }

  /** With one stride at most, the shape and the two ends fix where every element lies. */
  boolean isSameAs(Operand other) {
    return segment.equals(other.segment) && extent.span == other.extent.span
        && Arrays.equals(extent.shape, other.extent.shape);
  }

  /** Whether a descriptor can point at it. */
  boolean isAddressable() {
    return segment.isNative() && isAligned();
  }

  /** Strides that make rows meet are kept, for C to judge. */
  boolean isCopiedWithoutGaps() {
    return !isAddressable() && extent.hasGaps();
  }

  void copyTo(Operand target) {
    extent.copyRows(segment, target.extent, target.segment);
  }

  /** Whether a critical downcall can take it as an argument. */
  boolean isPinnable() {
    return isAligned()
        && (segment.isNative() || segment.heapBase().orElse(null) instanceof float[]);
  }

  boolean isConfined() {
    return !segment.isAccessibleBy(STRANGER);
  }

  private boolean isAligned() {
    return segment.address() % extent.element.byteAlignment() == 0;
  }
}
