package samebits;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static samebits.Support.SB;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class ApplyTest {
  private static final Tensor MATRIX = Tensor.of(new float[] {1, 5, 3, 6, 2, 4}, 2, 3);

  /** A line of tests/pins/, whose README gives the format. */
  private static final class PinnedCall {
    private int state = 1;

    Apply parse(String[] words, UnaryOperator<Tensor> place) throws Exception {
      List<Tensor> inputs = new ArrayList<>();
      int next = 2;
      for (; next < words.length && !words[next].contains("="); next++) {
        inputs.add(words[next].equals("-") ? null : place.apply(input(words[next].split(":", -1))));
      }
      Apply call = SB.apply(Op.valueOf(upper(words[1])), inputs.toArray(Tensor[] ::new));
      for (; next < words.length; next++) {
        String[] pair = words[next].split("=", -1);
        Method setter =
            Arrays.stream(Apply.class.getMethods())
                .filter(each -> each.getName().equalsIgnoreCase(pair[0].replace("_", "")))
                .findFirst()
                .orElseThrow();
        setter.invoke(call, value(setter.getParameterTypes()[0], pair[1]));
      }
      return call;
    }

    private Tensor input(String[] parts) {
      Tensor tensor =
          Tensor.onHeap(Dtype.valueOf(upper(parts[0])), (long[]) value(long[].class, parts[3]));
      Object array = tensor.values().heapBase().orElseThrow();
      double low = Double.parseDouble(parts[1]);
      for (int i = 0; i < Array.getLength(array); i++) {
        state = state * 1664525 + 1013904223;
        double x =
            low + (Double.parseDouble(parts[2]) - low) * (Integer.toUnsignedLong(state) * 0x1p-32);
        switch (tensor.dtype()) {
          case FLOAT32 -> Array.setFloat(array, i, (float) x);
          case FLOAT64 -> Array.setDouble(array, i, x);
          case INT8, UINT8 -> Array.setByte(array, i, (byte) (int) Math.floor(x));
          default -> Array.setInt(array, i, (int) Math.floor(x));
        }
      }
      return tensor;
    }

    private static Object value(Class<?> type, String text) {
      if (type.isArray()) {
        String[] items = text.isEmpty() ? new String[0] :
            text.split(",");
            Object array = Array.newInstance(type.componentType(), items.length);
            for (int i = 0; i < items.length; i++) {
              Array.set(array, i, value(type.componentType(), items[i]));
            }
            return array;
        }
        return switch (type.getSimpleName()) {
        case "int" -> Integer.valueOf(text);
        case "long" -> Long.valueOf(text);
        case "float" -> (float) Double.parseDouble(text);
        case "double" -> Double.valueOf(text);
        case "boolean" -> text.equals("1");
        case "Dtype" -> Dtype.valueOf(upper(text));
        default -> text;
      };
    }

    private static String upper(String text) {
      return text.toUpperCase(Locale.ROOT);
    }
  }

  private static String hash(List<Tensor> tensors) {
    long hash = 0xcbf29ce484222325L;
    for (Tensor tensor : tensors) {
            Tensor dense = Tensor.onHeap(tensor.dtype(), tensor.shape());
            tensor.copyTo(dense);
            for (byte each : dense.values().toArray(ValueLayout.JAVA_BYTE)) {
              hash = (hash ^ Byte.toUnsignedLong(each)) * 0x100000001b3L;
            }
          }
          return "%016x".formatted(hash);
        }

        /** A copy that runs backwards through every other element, off the heap. */
        private static Tensor scattered(Tensor tensor, int misalignment) {
          long count = 2 * Tensor.count(tensor.shape);
          MemorySegment memory = Arena.ofAuto()
                                     .allocate(count * tensor.elementBytes() + misalignment, 8)
                                     .asSlice(misalignment);
          Tensor copy = Tensor.of(tensor.dtype(), memory, count)
                            .view(count - 1, tensor.shape,
                                Arrays.stream(tensor.strides).map(s -> - 2 * s).toArray());
          tensor.copyTo(copy);
          return copy;
        }

        @Test
        void everyPinnedCallHasItsHashInAnyMemory() throws Exception {
          int checked = 0;
          try (var files = Files.newDirectoryStream(Path.of("tests/pins"), "*.txt")) {
            for (Path file : files) {
              for (String line : Files.readAllLines(file)) {
                String[] words = line.split(" ");
                List<Tensor> results = new PinnedCall().parse(words, each -> each).toTensors();
                assertEquals(words[0], hash(results), line);
                int misalignment = checked++ % 2;
                List<Tensor> outs =
                    results.stream()
                        .map(each
                            -> scattered(Tensor.onHeap(each.dtype(), each.shape()), misalignment))
                        .toList();
                new PinnedCall()
                    .parse(words, each -> scattered(each, misalignment))
                    .into(outs.toArray(Tensor[] ::new));
                assertEquals(words[0], hash(outs), line);
              }
            }
          }
          assertTrue(checked > 0);
        }

        @Test
        void optionsHaveTheirDefaultsAndCanBeSetAgain() {
          Apply largest = SB.apply(Op.ARGMAX, MATRIX);
          assertArrayEquals(new long[] {1, 0}, largest.toTensor().longs());
          assertArrayEquals(new long[] {1, 0, 1}, largest.axes(-2).toTensor().longs());
          Apply random = SB.apply(Op.RANDOM_UNIFORM).seed(-1).shape(2, 3).shape(4);
          assertArrayEquals(new long[] {4}, random.toTensor().shape());
        }

        @Test
        void aRepeatedElementIsCopiedOnceAndGapsAreLeftAlone() {
          float[] values = {1, 2, 3, 4};
          Tensor all = Tensor.of(values, 4);
          Tensor huge = all.view(2, new long[] {0, 1L << 40}, new long[] {1, 0});
          assertEquals(0, SB.apply(Op.RELU, huge).toTensor().floats().length);
          Tensor odd = all.view(1, new long[] {2}, new long[] {2});
          SB.apply(Op.ADD, odd, MATRIX.view(1, new long[] {2}, new long[] {0})).into(odd);
          assertArrayEquals(new float[] {1, 7, 3, 9}, values);
        }

        private static void assertRefused(
            Class<? extends Exception> type, String word, Executable call) {
          String message = assertThrows(type, call).getMessage();
          assertTrue(message.contains(word), message);
        }

        @Test
        void aBadCallNamesItsCauseAndWritesNothing() {
          Class<IllegalArgumentException> invalid = IllegalArgumentException.class;
          long[] shape = MATRIX.shape();
          Tensor out = Tensor.of(new float[6], shape);
          Apply relu = SB.apply(Op.RELU, MATRIX);
          assertRefused(invalid, "double[]",
              () -> Tensor.of(Dtype.FLOAT32, MemorySegment.ofArray(new double[1]), 2));
          assertRefused(invalid, "does not suit", () -> Tensor.of(new float[5], 2, 3));
          assertRefused(IndexOutOfBoundsException.class, "beyond",
              () -> out.view(1, shape, new long[] {3, 1}));
          assertRefused(IndexOutOfBoundsException.class, "beyond",
              () -> out.view(0, shape, new long[] {1, Long.MIN_VALUE}));
          assertRefused(invalid, "MAX_POOL", () -> SB.apply(Op.MAX_POOL, MATRIX));
          assertRefused(invalid, "needs its y", () -> SB.apply(Op.ADD, MATRIX));
          assertRefused(invalid, "1 inputs", () -> SB.apply(Op.RELU, MATRIX, MATRIX));
          assertRefused(invalid, "no option axis", () -> relu.axis(0));
          assertRefused(invalid, "axes", () -> SB.apply(Op.SUM, MATRIX).axes(1, -1));
          assertRefused(invalid, "empty", () -> SB.apply(Op.SUM, MATRIX).axes());
          assertRefused(invalid, "ascending", () -> SB.apply(Op.RESIZE, MATRIX).axes(1, 0));
          assertRefused(invalid, "linear", () -> SB.apply(Op.RESIZE, MATRIX).interpolation("area"));
          assertRefused(IllegalStateException.class, "[k]", SB.apply(Op.TOP_K, MATRIX)::toTensor);
          assertRefused(invalid, "too large",
              SB.apply(Op.RANDOM_NORMAL).seed(0).shape(Integer.MAX_VALUE)::toTensor);
          assertRefused(
              invalid, "shape", () -> relu.into(out.view(0, new long[] {3, 2}, new long[] {2, 1})));
          assertRefused(invalid, "strides", () -> relu.into(out.view(0, shape, new long[] {1, 1})));
          assertRefused(
              invalid, "overlaps x", () -> relu.into(MATRIX.view(0, shape, new long[] {1, 2})));
          assertRefused(invalid, "read-only",
              () -> relu.into(Tensor.of(Dtype.FLOAT32, out.values().asReadOnly(), shape)));
          Arena arena = Arena.ofConfined();
          Apply late = SB.apply(Op.RELU, Tensor.of(Dtype.FLOAT32, arena.allocate(24), shape));
          arena.close();
          assertRefused(IllegalStateException.class, "closed", () -> late.into(out));
          assertArrayEquals(new float[6], out.floats());
        }
      }
