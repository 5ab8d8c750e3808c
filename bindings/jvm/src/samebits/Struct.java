package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The value of one of the header's structs. Their fields are sizes, pointers and lone floats, so
 * each starts a 64-bit word.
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
          .words("scratch", "scratch_bytes", "activation", "residual")
          .arrays(14, "reserved");

  static final Layout CONV =
      new Layout("samebits_conv_desc")
          .words("rank", "batch", "in_channels", "out_channels")
          .arrays(MAX_CONV_RANK, "input", "kernel")
          .words("x", "w", "packed_w", "bias", "out", "groups")
          .arrays(MAX_CONV_RANK, "stride", "dilation", "pad_before", "pad_after", "output")
          .words("scratch", "scratch_bytes", "activation", "residual")
          .arrays(14, "reserved");

  static final Layout ELEMENTWISE = new Layout("samebits_elementwise_desc")
                                        .words("op", "rows", "columns", "x", "y", "out")
                                        .arrays(2, "y_shape")
                                        .words("x_stride", "y_stride", "out_stride")
                                        .arrays(8, "reserved");

  static final Layout ROWWISE =
      new Layout("samebits_rowwise_desc")
          .words("op", "rows", "columns", "x", "out", "x_stride", "out_stride", "weight", "bias")
          .loneFloat("epsilon")
          .arrays(8, "reserved");

  static final Layout BATCH_NORM =
      new Layout("samebits_batch_norm_desc")
          .words("batch", "channels", "pixels", "x", "mean", "variance", "weight", "bias", "out")
          .loneFloat("epsilon")
          .arrays(8, "reserved");

  static final Layout POOLING =
      new Layout("samebits_pooling_desc")
          .words("op", "rank", "planes")
          .arrays(MAX_CONV_RANK, "input", "kernel")
          .words("x", "out")
          .arrays(MAX_CONV_RANK, "stride", "dilation", "pad_before", "pad_after")
          .words("ceil_mode", "scratch", "scratch_bytes")
          .arrays(8, "reserved");

  static final Layout ATTENTION =
      new Layout("samebits_attention_desc")
          .words("batch", "heads", "queries", "keys", "head_size", "kv_heads", "value_size")
          .words("q", "k", "v", "out")
          .arrays(3, "q_stride", "k_stride", "v_stride", "out_stride")
          .loneFloat("scale")
          .words("causal", "window", "mask", "bias")
          .arrays(3, "mask_shape", "bias_shape")
          .words("scratch", "scratch_bytes")
          .arrays(16, "reserved");

  /** A test checks each of these against the C compiler. */
  static final List<Layout> LAYOUTS =
      List.of(CONTEXT_OPTIONS, MATMUL, CONV, ELEMENTWISE, ROWWISE, BATCH_NORM, POOLING, ATTENTION);

  /** The word that a field starts, and its size. */
  record Field(int first, int bytes) {}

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

    private Layout loneFloat(String field) {
      fields.put(field, new Field(size++, Float.BYTES));
      return this;
    }

    private Layout arrays(int count, String... names) {
      for (String field : names) {
        fields.put(field, new Field(size, count * Long.BYTES));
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
    int most = field.bytes() / Long.BYTES;
    if (values.length > most) {
      throw new IllegalArgumentException(
          name + " has " + values.length + " axes; the most is " + most);
    }
    System.arraycopy(values, 0, words, field.first(), values.length);
    return this;
  }

  Struct setFloat(String field, float value) {
    long offset = (long) layout.fields.get(field).first() * Long.BYTES;
    MemorySegment.ofArray(words).set(ValueLayout.JAVA_FLOAT, offset, value);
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
