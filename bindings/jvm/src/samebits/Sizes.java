package samebits;

import java.lang.foreign.ValueLayout;
import java.util.Arrays;

/** Checks of sizes that C, whose sizes are unsigned, could not explain. */
final class Sizes {
  /** A JVM keeps a few words of an array for itself. */
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  private Sizes() {}

  static int arrayLength(String name, long[] shape, long length, ValueLayout element) {
    if (length > LONGEST_ARRAY) {
      throw new IllegalArgumentException(name + " " + Arrays.toString(shape)
          + " is too large for a " + element.carrier() + "[]; only a native segment can hold it");
    }
    return (int) length;
  }

  static long checked(String name, long size) {
    if (size < 0) {
      throw new IllegalArgumentException(name + " is " + size + "; it must not be negative");
    }
    return size;
  }

  static long[] checked(String name, int[] sizes) {
    long[] copy = new long[sizes.length];
    for (int i = 0; i < sizes.length; i++) {
      copy[i] = checked(name, sizes[i]);
    }
    return copy;
  }

  static long[] checked(String name, long[] sizes) {
    long[] copy = sizes.clone();
    for (long size : copy) {
      checked(name, size);
    }
    return copy;
  }

  /** For the values whose zero C would take as a request for the default. */
  static long positive(String name, long size) {
    if (size < 1) {
      throw new IllegalArgumentException(name + " is " + size + "; it must be at least 1");
    }
    return size;
  }

  static int positive(String name, int size) {
    return (int) positive(name, (long) size);
  }

  static long[] positive(String name, int[] sizes) {
    for (int size : sizes) {
      positive(name, size);
    }
    return checked(name, sizes);
  }

  /** Returns the sizes of an operand that is repeated along the axes where it has 1. */
  static long[] broadcast(String name, long[] sizes, long... full) {
    for (int axis = 0; axis < full.length; axis++) {
      if (sizes[axis] != 1 && sizes[axis] != full[axis]) {
        throw new IllegalArgumentException(name + " " + Arrays.toString(sizes)
            + " does not broadcast to " + Arrays.toString(full));
      }
    }
    return sizes;
  }

  static long[] join(long[] outer, long... inner) {
    long[] all = Arrays.copyOf(outer, outer.length + inner.length);
    System.arraycopy(inner, 0, all, outer.length, inner.length);
    return all;
  }
}
