package samebits;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.stream.LongStream;

/**
 * A loaded ONNX model. Any number of threads may run it at once.
 *
 * <pre>{@code
 * try (InferenceSession session = InferenceSession.builder().load(Path.of("model.onnx"))) {
 *   float[] y = session.run(Map.of("x", OnnxTensor.of(x, 1, 384))).get("y").floats();
 * }
 * }</pre>
 */
public final class InferenceSession implements AutoCloseable {
  /**
   * An input or output as the file declares it.
   *
   * @param name its key in a run's maps
   * @param type null if not declared
   * @param shape -1 for a size that can vary; null if not declared
   */
  public record Port(String name, OnnxType type, List<Long> shape) {}

  private final Handle model;
  private final List<Port> inputs;
  private final List<Port> outputs;

  /** Takes over one use of {@code context}, which the model needs for as long as it lives. */
  private InferenceSession(long address, Handle context) {
    model = new Handle("the session", address, Native.ONNX_MODEL_FREE.consumer(), context);
    inputs = ports(Native.ONNX_INPUT);
    outputs = ports(Native.ONNX_OUTPUT);
  }

  /** {@return the options for loading a model, all at their defaults} */
  public static Builder builder() {
    return new Builder();
  }

  /** {@return the inputs that a run needs} */
  public List<Port> inputs() {
    return inputs;
  }

  /** {@return the outputs that a run can give} */
  public List<Port> outputs() {
    return outputs;
  }

  /**
   * Runs the model, with a seed of 0.
   *
   * @param feeds each input, by name
   * @return every output, by name, in the file's order
   */
  public Map<String, OnnxTensor> run(Map<String, OnnxTensor> feeds) {
    return run(feeds, outputs.stream().map(Port::name).toList(), 0);
  }

  /**
   * Runs the model.
   *
   * @param feeds each input, by name
   * @param wanted the names of outputs
   * @param seed for random operators
   * @return those outputs, by name, in that order
   */
  public Map<String, OnnxTensor> run(
      Map<String, OnnxTensor> feeds, List<String> wanted, long seed) {
    List<String> names = List.copyOf(wanted);
    try (Arena arena = Arena.ofConfined()) {
      List<Struct> given = feeds.entrySet().stream().map(feed -> toNative(feed, arena)).toList();
      List<Struct> blanks =
          names.stream()
              .map(name -> new Struct(Struct.ONNX_TENSOR).setText("name", name, arena))
              .toList();
      Struct desc = sized(Struct.ONNX_RUN)
                        .set("inputs", Struct.copyAll(given, arena))
                        .set("input_count", given.size())
                        .set("outputs", Struct.copyAll(blanks, arena))
                        .set("output_count", names.size())
                        .set("seed", seed);
      return model.with(address -> {
        Native.ONNX_RUN.run(address, desc.copyTo(arena), 0, List.of());
        return takeOutputs(names, desc.get("outputs"));
      });
    }
  }

  /** Frees the model once no run is using it. Outputs stay valid. */
  @Override
  public void close() {
    model.close();
  }

  private static Struct toNative(Map.Entry<String, OnnxTensor> feed, Arena arena) {
    return Objects.requireNonNull(feed.getValue(), feed.getKey()).toNative(feed.getKey(), arena);
  }

  private static Map<String, OnnxTensor> takeOutputs(List<String> names, long array) {
    Map<String, OnnxTensor> results = new LinkedHashMap<>();
    try {
      for (int i = 0; i < names.size(); i++) {
        results.put(names.get(i), OnnxTensor.fromNative(Struct.read(Struct.ONNX_TENSOR, array, i)));
      }
    } finally {
      for (int i = 0; i < names.size(); i++) {
        Native.ONNX_FREE.call(Struct.read(Struct.ONNX_TENSOR, array, i).get("data"));
      }
    }
    return Collections.unmodifiableMap(results);
  }

  private List<Port> ports(Native portAt) {
    return model.with(address
        -> LongStream.iterate(0, index -> index + 1)
               .map(index -> portAt.call(address, index, 0, List.of()))
               .takeWhile(port -> port != 0)
               .mapToObj(port -> describe(Struct.read(Struct.ONNX_PORT, port, 0)))
               .toList());
  }

  private static Port describe(Struct port) {
    long rank = port.get("rank");
    return new Port(Native.textAt(port.get("name")), OnnxType.withNumber(port.get("type")),
        rank < 0 ? null : Arrays.stream(port.get("shape", rank)).boxed().toList());
  }

  private static Struct sized(Struct.Layout layout) {
    return new Struct(layout).set("size", (long) layout.size * Long.BYTES);
  }

  /** The options for loading a model. */
  public static final class Builder {
    private final Map<String, byte[]> files = new LinkedHashMap<>();
    private Samebits context;
    private boolean optimized = true;
    private boolean quantizeByRow;

    private Builder() {}

    /**
     * Sets the ISA and threads. The default is {@link Samebits#shared}.
     *
     * @param context its threads last until both it and the session are closed
     * @return this builder
     */
    public Builder context(Samebits context) {
      this.context = Objects.requireNonNull(context, "context");
      return this;
    }

    /**
     * Supplies a file of external data. A model that is loaded from a path also looks beside it.
     *
     * @param name as the model spells it
     * @param contents the whole file
     * @return this builder
     */
    public Builder externalData(String name, byte[] contents) {
      files.put(name, Objects.requireNonNull(contents, "contents"));
      return this;
    }

    /**
     * Sets whether nodes may be fused and folded, which is the default. The bits are the same.
     *
     * @param enabled false runs each node by itself
     * @return this builder
     */
    public Builder optimized(boolean enabled) {
      optimized = enabled;
      return this;
    }

    /**
     * Makes DynamicQuantizeLinear take a range for each row, and not one for the whole batch.
     *
     * @param enabled true leaves the standard, and changes results
     * @return this builder
     */
    public Builder quantizeByRow(boolean enabled) {
      quantizeByRow = enabled;
      return this;
    }

    /**
     * Loads a model from a file.
     *
     * @param path on the default file system
     * @return the session
     */
    public InferenceSession load(Path path) {
      return load((desc, arena) -> desc.setText("path", path.toFile().getPath(), arena));
    }

    /**
     * Loads a model from its bytes.
     *
     * @param model not used after this returns
     * @return the session
     */
    public InferenceSession load(byte[] model) {
      return load((desc, arena) -> withContents(desc, model, arena));
    }

    private static Struct withContents(Struct struct, byte[] contents, Arena arena) {
      MemorySegment copy = arena.allocateFrom(ValueLayout.JAVA_BYTE, contents);
      return struct.set("data", copy.address()).set("bytes", contents.length);
    }

    private static Struct toFile(Map.Entry<String, byte[]> file, Arena arena) {
      Struct named = new Struct(Struct.ONNX_FILE).setText("name", file.getKey(), arena);
      return withContents(named, file.getValue(), arena);
    }

    private InferenceSession load(BiConsumer<Struct, Arena> setSource) {
      Handle handle = (context == null ? Samebits.shared() : context).handle;
      Struct desc = sized(Struct.ONNX_LOAD).set("context", handle.acquire());
      long address = 0;
      try (Arena arena = Arena.ofConfined()) {
        setSource.accept(desc, arena);
        List<Struct> given = files.entrySet().stream().map(file -> toFile(file, arena)).toList();
        desc.set("files", Struct.copyAll(given, arena))
            .set("file_count", given.size())
            .set("unoptimized", optimized ? 0 : 1)
            .set("quantize_by_row", quantizeByRow ? 1 : 0);
        address = Native.ONNX_LOAD.result(List.of(), desc.copyTo(arena));
      } finally {
        if (address == 0) {
          handle.release();
        }
      }
      return new InferenceSession(address, handle);
    }
  }
}
