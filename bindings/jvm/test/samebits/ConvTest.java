package samebits;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static samebits.Support.Placement;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.assertRefused;
import static samebits.Support.floats;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class ConvTest {
  private record Axis(int input, int kernel, int stride, int dilation, int before, int after) {
    static Axis of(Random random) {
      return new Axis(random.nextInt(5, 8), random.nextInt(1, 4), random.nextInt(1, 3),
          random.nextInt(1, 3), random.nextInt(3), random.nextInt(3));
    }

    int output() {
      return (before + input + after - (kernel - 1) * dilation - 1) / stride + 1;
    }
  }

  @Test
  void anyGeometryPlacementAndPackingGivesTheOrdersBits() {
    Random random = new Random(1);
    for (int trial = 0; trial < 150; trial++) {
      checkRandomConv(random, Stream.generate(() -> Axis.of(random)).limit(1 + trial % 3).toList());
    }
  }

  private static void checkRandomConv(Random random, List<Axis> axes) {
    int batch = random.nextInt(3), groups = random.nextInt(1, 3);
    int ins = random.nextInt(1, 4), outs = random.nextInt(1, 6);
    int plane = volume(axes, Axis::input), taps = volume(axes, Axis::kernel), k = ins * taps;
    int positions = volume(axes, Axis::output);
    float[] x = floats(random, batch * groups * ins * plane), w = floats(random, groups * outs * k);
    float[] bias = floats(random, groups * outs);

    float[] expected = new float[batch * groups * outs * positions];
    for (int i = 0; i < expected.length; i++) {
      int channel = i / positions % (groups * outs), firstInput = i / positions / outs * ins;
      float[] patch = new float[k];
      for (int p = 0; p < k; p++) {
        int offset = offsetInPlane(axes, i % positions, p % taps);
        patch[p] = offset < 0 ? 0 : x[(firstInput + p / taps) * plane + offset];
      }
      expected[i] =
          Support.dot(patch, Arrays.copyOfRange(w, channel * k, channel * k + k), bias[channel]);
    }

    Conv conv = SB.conv(batch, groups * ins, groups * outs).groups(groups);
    conv.kernel(each(axes, Axis::kernel)).w(Placement.any(random, w));
    try (PackedWeights packed = conv.pack()) {
      assertBits(w, packed.toArray());
      float[] unpacked = new float[w.length];
      packed.into(unpacked);
      assertBits(w, unpacked);
      conv.input(each(axes, Axis::input)).stride(each(axes, Axis::stride));
      conv.dilation(each(axes, Axis::dilation));
      conv.padding(each(axes, Axis::before), each(axes, Axis::after));
      conv.x(Placement.any(random, x)).bias(Placement.any(random, bias));
      assertBits(expected, conv.toArray());
      MemorySegment out = Placement.any(random, new float[expected.length]);
      conv.w(packed).into(out);
      assertBits(expected, floats(out));
    }
  }

  /** Negative in the padding. */
  private static int offsetInPlane(List<Axis> axes, int position, int tap) {
    int offset = 0, step = 1;
    for (Axis axis : axes.reversed()) {
      int at =
          position % axis.output() * axis.stride + tap % axis.kernel * axis.dilation - axis.before;
      if (at < 0 || at >= axis.input) {
        return -1;
      }
      offset += at * step;
      step *= axis.input;
      position /= axis.output();
      tap /= axis.kernel;
    }
    return offset;
  }

  private static int[] each(List<Axis> axes, ToIntFunction<Axis> size) {
    return axes.stream().mapToInt(size).toArray();
  }

  private static int volume(List<Axis> axes, ToIntFunction<Axis> size) {
    return IntStream.of(each(axes, size)).reduce(1, (a, b) -> a * b);
  }

  @Test
  void imagesMayBeChannelsLastAndAConvolutionTransposedAndNormalised() {
    float[] x = {1, 10, 2, 20, 3, 30}, w = {1, 2, 3, 4};
    Pooling pooling = SB.pooling(Op.MAX_POOL, 1, 2).input(3).kernel(2).stride(1).x(x);
    assertBits(new float[] {2, 20, 3, 30}, pooling.channelsLast().toArray());
    assertBits(new float[] {2, 3, 20, 30}, pooling.channelsLast(true, false).toArray());

    Conv conv = SB.conv(1, 2, 1).transposed().input(3).kernel(2).stride(2).outputPadding(1);
    assertArrayEquals(new int[] {1, 7, 1}, conv.channelsLast().outputShape());
    assertBits(new float[] {31, 42, 62, 84, 93, 126, 0}, conv.x(x).w(w).toArray());
    try (PackedWeights packed = conv.pack()) {
      assertBits(w, packed.toArray());
      conv.w(packed).batchNorm(new float[] {1}, new float[] {3}, null, new float[] {5}, 1);
      assertBits(new float[] {20, 25.5f, 35.5f, 46.5f, 51, 67.5f, 4.5f}, conv.toArray());
    }
  }

  @Test
  void oneValueServesEveryAxis() {
    Conv conv = SB.conv(2, 3, 64).input(224, 100).kernel(7, 7).stride(2).padding(3);
    assertArrayEquals(new int[] {2, 64, 112, 50}, conv.outputShape());
  }

  @Test
  void nonsenseGeometryIsRefusedByName() {
    Supplier<Conv> conv = () -> SB.conv(1, 4, 4).input(4, 4).kernel(3, 3);
    Map<String, Executable> refusals = Map.of("stride is 0",
        ()
            -> conv.get().stride(0),
        "dilation is 0",
        ()
            -> conv.get().dilation(1, 0),
        "groups is 0",
        ()
            -> conv.get().groups(0),
        "padding is -1",
        ()
            -> conv.get().padding(-1),
        "not divisible by groups (3)",
        ()
            -> conv.get().groups(3).toArray(),
        "larger than the padded input",
        ()
            -> conv.get().dilation(2).stride(2).toArray(),
        "input [4] and kernel [3, 3]",
        ()
            -> conv.get().input(4).toArray(),
        "stride [1, 1, 1] and kernel",
        ()
            -> conv.get().stride(1, 1, 1).toArray(),
        "kernel has 4 axes", () -> conv.get().kernel(1, 1, 1, 1).toArray());
    refusals.forEach((words, call) -> assertRefused(IllegalArgumentException.class, words, call));
    assertRefused(IllegalStateException.class, "kernel is not set", SB.conv(1, 1, 1)::toArray);
    assertRefused(
        IllegalStateException.class, "input is not set", SB.conv(1, 1, 1).kernel(1)::toArray);
  }
}
