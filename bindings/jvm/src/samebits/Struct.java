package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The value of one of the header's structs. Sizes and pointers each fill a 64-bit word. */
final class Struct extends Header {
  record Field(int offset, int bytes) {
    /** The word that the field starts in. */
    int first() {
      return offset / Long.BYTES;
    }
  }

  static final class Layout {
    final String name;
    final Map<String, Field> fields = new HashMap<>();
    /** In words. */
    int size;

    Layout(String name) {
      this.name = name;
    }

    Layout field(String field, int offset, int bytes) {
      fields.put(field, new Field(offset, bytes));
      size = Math.ceilDiv(offset + bytes, Long.BYTES);
      return this;
    }
  }

  private final Layout layout;
  private final long[] words;

  Struct(Layout layout) {
    this(layout, new long[layout.size]);
  }

  private Struct(Layout layout, long[] words) {
    this.layout = layout;
    this.words = words;
  }

  Struct copy() {
    return new Struct(layout, words.clone());
  }

  boolean has(String field) {
    return layout.fields.containsKey(field);
  }

  long get(String field) {
    return words[layout.fields.get(field).first()];
  }

  /** A copy of an element of the native array at {@code address}. */
  @SuppressWarnings("restricted")
  static Struct read(Layout layout, long address, int index) {
    long bytes = (long) layout.size * Long.BYTES;
    MemorySegment element = MemorySegment.ofAddress(address + index * bytes).reinterpret(bytes);
    return new Struct(layout, element.toArray(ValueLayout.JAVA_LONG));
  }

  long[] get(String field, long count) {
    int first = layout.fields.get(field).first();
    return Arrays.copyOfRange(words, first, first + (int) count);
  }

  Struct setText(String field, String text, Arena arena) {
    if (Objects.requireNonNull(text, field).indexOf(0) >= 0) {
      throw new IllegalArgumentException("a " + field + " cannot have a zero character");
    }
    return set(field, arena.allocateFrom(text).address());
  }

  Struct set(String field, long value) {
    words[layout.fields.get(field).first()] = value;
    return this;
  }

  Struct set(String name, long[] values) {
    Field field = layout.fields.get(name);
    int most = field.bytes() / Long.BYTES;
    if (values.length > most) {
      throw new IllegalArgumentException(
          name + " has " + values.length + " axes; the most is " + most);
    }
    System.arraycopy(values, 0, words, field.first(), values.length);
    return this;
  }

  /** Also clears what an earlier, longer array left. */
  Struct setAll(String name, long[] values) {
    int most = layout.fields.get(name).bytes() / Long.BYTES;
    return set(name, Arrays.copyOf(values, Math.max(values.length, most)));
  }

  Struct setFloat(String field, float value) {
    long offset = layout.fields.get(field).offset();
    MemorySegment.ofArray(words).set(ValueLayout.JAVA_FLOAT, offset, value);
    return this;
  }

  /** Moves a pointer on by so many floats, unless it is NULL. */
  Struct advance(String pointer, long floats) {
    return advance(pointer, floats, Float.BYTES);
  }

  Struct advance(String pointer, long elements, int elementBytes) {
    return get(pointer) == 0 ? this : set(pointer, get(pointer) + elements * elementBytes);
  }

  /** Returns the address of a native copy. */
  long copyTo(Arena arena) {
    return arena.allocateFrom(ValueLayout.JAVA_LONG, words).address();
  }

  /** Returns the address of a native array. */
  static long copyAll(List<Struct> structs, Arena arena) {
    long[] all = structs.stream().flatMapToLong(each -> Arrays.stream(each.words)).toArray();
    return arena.allocateFrom(ValueLayout.JAVA_LONG, all).address();
  }
}
