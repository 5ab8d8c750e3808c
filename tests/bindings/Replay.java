import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import samebits.Apply;
import samebits.Attention;
import samebits.Conv;
import samebits.Dtype;
import samebits.Elementwise;
import samebits.Matmul;
import samebits.Op;
import samebits.Operation;
import samebits.PackedWeights;
import samebits.Samebits;
import samebits.Sampling;
import samebits.Tensor;
import samebits.WeightedOperation;

/** Makes each call on standard input on the JVM. README.md gives the format. */
final class Replay {
  private static final Samebits SB = Samebits.shared();
  private static final Map<String, Method> SETTERS = new HashMap<>();
  private static int turn;

  private final Arena arena;
  private final List<Input> inputs = new ArrayList<>();
  private final Map<String, String> options = new LinkedHashMap<>();

  private record Input(Tensor tensor, long first, long[] strides) {
    int[] shape() {
      return Arrays.stream(tensor.shape()).mapToInt(Math::toIntExact).toArray();
    }

    /** Whether the calls that take strides can take these. */
    boolean hasRows() {
      int last = strides.length - 1;
      return strides[last] == 1
          && Arrays.stream(strides, 0, last).allMatch(each -> each >= Math.max(shape()[last], 1));
    }

    MemorySegment rows() {
      return hasRows() ? tensor.values().asSlice(first * Float.BYTES)
                       : MemorySegment.ofArray(tensor.floats());
    }

    long[] rowStrides() {
      long[] steps = Arrays.copyOf(strides, strides.length - 1);
      long dense = 1;
      for (int axis = steps.length - 1; axis >= 0 && !hasRows(); axis--) {
        steps[axis] = dense *= Math.max(shape()[axis + 1], 1);
      }
      return steps;
    }

    byte[] bytes() {
      int[] shape = shape();
      byte[] dense = new byte[Arrays.stream(shape).reduce(1, Math::multiplyExact)];
      for (int i = 0; i < dense.length; i++) {
        long place = first;
        for (int axis = shape.length - 1, rest = i; axis >= 0; rest /= shape[axis--]) {
          place += rest % shape[axis] * strides[axis];
        }
        dense[i] = tensor.values().get(JAVA_BYTE, place);
      }
      return dense;
    }
  }

  private Replay(Arena arena, List<String> words) {
    this.arena = arena;
    for (String word : words) {
      if (word.contains("=")) {
        options.put(word.split("=")[0], word.split("=", -1)[1]);
      } else {
        inputs.add(word.equals("-") ? null : input(word.split(":", -1)));
      }
    }
  }

  public static void main(String[] arguments) throws Throwable {
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null;) {
      List<String> words = List.of(line.split(" "));
      try (Arena arena = Arena.ofConfined()) {
        Replay call = new Replay(arena, words.subList(2, words.size()));
        Op op = words.get(1).equals("-") ? null : Op.valueOf(upper(words.get(1)));
        System.out.println(call.outcome(words.get(0), op));
      }
    }
  }

  /** Its memory is in turn native, on the heap and misaligned. */
  private Input input(String[] parts) {
    Dtype dtype = parts[0].equals("bool") ? Dtype.UINT8 : Dtype.valueOf(upper(parts[0]));
    MemorySegment memory = MemorySegment.ofArray(HexFormat.of().parseHex(parts[4]));
    turn = (turn + 1) % 5;
    if (turn < 3) {
      memory = arena.allocate(memory.byteSize() + 1, 8)
                   .asSlice(turn / 2, memory.byteSize())
                   .copyFrom(memory);
    }
    long count = memory.byteSize() * 8 / Integer.parseInt(dtype.name().replaceAll("\\D", ""));
    long first = Long.parseLong(parts[3]);
    long[] shape = (long[]) value(long[].class, parts[1]);
    long[] strides = (long[]) value(long[].class, parts[2]);
    return new Input(Tensor.of(dtype, memory, count).view(first, shape, strides), first, strides);
  }

  private String outcome(String route, Op op) throws Throwable {
    StringJoiner text = new StringJoiner(" ");
    try {
      for (Tensor result : run(route, op)) {
        byte[] hash = MessageDigest.getInstance("MD5").digest(result.values().toArray(JAVA_BYTE));
        String shape =
            Arrays.stream(result.shape()).mapToObj(Long::toString).collect(Collectors.joining(","));
        text.add(result.dtype().name().toLowerCase(Locale.ROOT) + ":" + shape + ":"
            + HexFormat.of().formatHex(hash));
      }
    } catch (IllegalArgumentException | IllegalStateException | UnsupportedOperationException e) {
      return "refused";
    }
    return text.toString();
  }

  private List<Tensor> run(String route, Op op) throws Throwable {
    if (route.equals("apply")) {
      Tensor[] tensors = new Tensor[inputs.size()];
      Arrays.setAll(tensors, i -> inputs.get(i) == null ? null : inputs.get(i).tensor);
      Apply call = SB.apply(op, tensors);
      return withOptions(call).toTensors();
    }
    Input x = inputs.get(0);
    int[] shape = x.shape();
    switch (route) {
      case "elementwise":
        return results(elementwise(op, x));
      case "rowwise":
        return results(withOptions(SB.rowwise(op, shape[0], shape[1])
                                       .x(x.rows())
                                       .xStride(x.rowStrides()[0])
                                       .weight(dense(1))
                                       .bias(dense(2))));
      case "batch_norm":
        return results(withOptions(SB.batchNorm(shape[0], shape[1], shape[2])
                                       .x(dense(0))
                                       .mean(dense(1))
                                       .variance(dense(2))
                                       .weight(dense(3))
                                       .bias(dense(4))));
      case "linear":
        return weighted(product(x, false).bias(dense(2)).residual(dense(3)).activation(op));
      case "matmul":
        return weighted(product(x, true).activation(op));
      case "conv":
        return weighted(conv(x).activation(op));
      case "pooling":
        return results(
            withOptions(SB.pooling(op, shape[0], channels(x)).input(positions(x)).x(dense(0))));
      case "attention":
        return results(withOptions(attention(x)));
      default:
        return List.of(sample(shape[0], shape[1]));
    }
  }

  private Elementwise elementwise(Op op, Input x) {
    Elementwise call =
        SB.elementwise(op, x.shape()[0], x.shape()[1]).x(x.rows()).xStride(x.rowStrides()[0]);
    if (inputs.size() == 1) {
      return call;
    }
    Input y = inputs.get(1);
    return call.y(y.rows()).yShape(y.shape()[0], y.shape()[1]).yStride(y.rowStrides()[0]);
  }

  private Matmul product(Input x, boolean kByN) {
    Input w = inputs.get(1);
    int rank = x.strides.length - 2;
    Matmul call =
        SB.matmul(x.shape()[rank], w.shape()[kByN ? rank + 1 : rank], x.shape()[rank + 1]);
    call.x(x.rows()).xStrides(x.rowStrides()).xBatch(Arrays.copyOf(x.shape(), rank));
    call.w(w.rows()).wStrides(w.rowStrides()).wBatch(Arrays.copyOf(w.shape(), rank));
    if (turn % 2 == 0) {
      call.on(Runnable::run, 3);
    }
    return kByN ? call.wKByN() : call;
  }

  private Conv conv(Input x) {
    int[] w = inputs.get(1).shape();
    int filters = isOn("transposed") ? w[1] * Integer.parseInt(options.get("groups")) : w[0];
    Conv call = SB.conv(x.shape()[0], channels(x), filters).input(positions(x));
    return call.kernel(Arrays.copyOfRange(w, 2, w.length)).x(dense(0)).w(dense(1)).bias(dense(2));
  }

  private Attention attention(Input q) {
    Input k = inputs.get(1), v = inputs.get(2), mask = inputs.get(3), bias = inputs.get(4);
    int[] shape = q.shape();
    Attention call = SB.attention(
        shape[0], shape[1], shape[2], Integer.parseInt(options.remove("keys")), shape[3]);
    call.kvHeads(k.shape()[1]).valueSize(v.shape()[3]).q(q.rows()).k(k.rows()).v(v.rows());
    long[] qs = q.rowStrides(), ks = k.rowStrides(), vs = v.rowStrides();
    call.qStrides(qs[0], qs[1], qs[2]).kStrides(ks[0], ks[1], ks[2]).vStrides(vs[0], vs[1], vs[2]);
    if (mask != null) {
      call.mask(mask.bytes()).maskShape(mask.shape()[0], mask.shape()[1], mask.shape()[2]);
    }
    if (bias != null) {
      call.bias(dense(4)).biasShape(bias.shape()[0], bias.shape()[1], bias.shape()[2]);
    }
    return call;
  }

  private Tensor sample(int rows, int columns) throws Throwable {
    Sampling call = SB.sampling(rows, columns, Float.parseFloat(options.remove("temperature")));
    call.logits(dense(0)).seeds(inputs.get(1).tensor.longs()).steps(inputs.get(2).tensor.longs());
    return Tensor.of(Dtype.INT64, MemorySegment.ofArray(withOptions(call).toArray()), rows);
  }

  private List<Tensor> weighted(WeightedOperation<?> call) throws Throwable {
    boolean packs = "1".equals(options.remove("pack"));
    withOptions(call);
    try (PackedWeights packed = packs ? call.pack() : null) {
      return results(packs ? call.w(packed) : call);
    }
  }

  private static List<Tensor> results(Operation call) {
    return List.of(
        Tensor.of(call.toArray(), Arrays.stream(call.outputShape()).asLongStream().toArray()));
  }

  private float[] dense(int index) {
    return index < inputs.size() && inputs.get(index) != null ? inputs.get(index).tensor.floats()
                                                              : null;
  }

  private boolean isOn(String flag) {
    return "1".equals(options.get(flag));
  }

  private int channels(Input x) {
    return x.shape()[isOn("channels_last") ? x.strides.length - 1 : 1];
  }

  private int[] positions(Input x) {
    int first = isOn("channels_last") ? 1 : 2;
    return Arrays.copyOfRange(x.shape(), first, first + x.strides.length - 2);
  }

  /** Calls each option's setter. One that takes no argument turns a flag on. */
  private <T> T withOptions(T call) throws Throwable {
    for (var option : options.entrySet()) {
      String name = option.getKey().replace("_", "");
      Method setter = SETTERS.computeIfAbsent(call.getClass() + name, key -> find(call, name));
      try {
        if (setter.getParameterCount() == 1) {
          setter.invoke(call, value(setter.getParameterTypes()[0], option.getValue()));
        } else if (isOn(option.getKey())) {
          setter.invoke(call);
        }
      } catch (InvocationTargetException thrown) {
        throw thrown.getCause();
      }
    }
    return call;
  }

  private static Method find(Object call, String name) {
    for (Method method : call.getClass().getMethods()) {
      if (method.getName().equalsIgnoreCase(name) && method.getParameterCount() < 2) {
        return method;
      }
    }
    throw new AssertionError(call + " has no setter for " + name);
  }

  private static Object value(Class<?> type, String text) {
    if (type.isArray()) {
      String[] items = text.split(",");
      Object array = Array.newInstance(type.componentType(), text.isEmpty() ? 0 : items.length);
      for (int i = 0; i < Array.getLength(array); i++) {
        Array.set(array, i, value(type.componentType(), items[i]));
      }
      return array;
    }
    switch (type.getSimpleName()) {
      case "int":
        return Integer.valueOf(text);
      case "long":
        return Long.valueOf(text);
      case "float":
        return (float) Double.parseDouble(text);
      case "double":
        return Double.valueOf(text);
      case "boolean":
        return text.equals("1");
      default:
        return text;
    }
  }

  private static String upper(String text) {
    return text.toUpperCase(Locale.ROOT);
  }
}
