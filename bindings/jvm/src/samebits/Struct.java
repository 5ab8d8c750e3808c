package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The value of one of the header's structs. Their fields are all sizes or pointers: 64-bit words.
 */
final class Struct {
  static final int MAX_BATCH_RANK = 4;
  static final int MAX_CONV_RANK = 3;
  static final int W_KN = 1;

  static final Layout CONTEXT_OPTIONS = new Layout("samebits_context_options")
                                            .words("threads", "isa", "parallel_for", "host")
                                            .arrays(8, "reserved");

  static final Layout MATMUL =
      new Layout("samebits_matmul_desc")
          .words("m", "n", "k", "x", "w", "packed_w", "bias", "out")
          .words("w_layout", "x_stride", "w_stride", "out_stride", "batch_rank")
          .arrays(MAX_BATCH_RANK, "x_batch", "w_batch")
          .arrays(MAX_BATCH_RANK, "x_batch_stride", "w_batch_stride", "out_batch_stride")
          .words("scratch", "scratch_bytes")
          .arrays(16, "reserved");

  static final Layout CONV =
      new Layout("samebits_conv_desc")
          .words("rank", "batch", "in_channels", "out_channels")
          .arrays(MAX_CONV_RANK, "input", "kernel")
          .words("x", "w", "packed_w", "bias", "out", "groups")
          .arrays(MAX_CONV_RANK, "stride", "dilation", "pad_before", "pad_after", "output")
          .words("scratch", "scratch_bytes")
          .arrays(16, "reserved");

  /** A test checks each of these against the C compiler. */
  static final List<Layout> LAYOUTS = List.of(CONTEXT_OPTIONS, MATMUL, CONV);

  /** Where a field lies, in words. */
  record Field(int first, int count) {}

  static final class Layout {
    final String name;
    final Map<String, Field> fields = new HashMap<>();
    int size;

    private Layout(String name) {
      this.name = name;
    }

    private Layout words(String... names) {
      return arrays(1, names);
    }

    private Layout arrays(int count, String... names) {
      for (String field : names) {
        fields.put(field, new Field(size, count));
        size += count;
      }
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

  long get(String field) {
    return words[layout.fields.get(field).first()];
  }

  Struct set(String field, long value) {
    words[layout.fields.get(field).first()] = value;
    return this;
  }

  Struct set(String name, long[] values) {
    Field field = layout.fields.get(name);
    if (values.length > field.count()) {
      throw new IllegalArgumentException(
          name + " has " + values.length + " axes; the most is " + field.count());
    }
    System.arraycopy(values, 0, words, field.first(), values.length);
    return this;
  }

  /** Moves a pointer on by so many floats, unless it is NULL. */
  Struct advance(String pointer, long floats) {
    return get(pointer) == 0 ? this : set(pointer, get(pointer) + floats * Float.BYTES);
  }

  /** Returns the address of a native copy. */
  long copyTo(Arena arena) {
    return arena.allocateFrom(ValueLayout.JAVA_LONG, words).address();
  }
}
