package samebits;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static samebits.Support.Placement;
import static samebits.Support.floats;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The self-test's blocks, step for step as in gen/self_test/released.py. */
class BlocksTest {
  private static final float EPSILON = 0x1p-17f;
  private static final int TOKENS = 11, WIDTH = 24, HEAD = 6, HIDDEN = 37, QKV = 2 * WIDTH;
  private static final int SIDE = 9, PIXELS = SIDE * SIDE, CHANNELS = 5;
  /** The self-test never takes in a later op. */
  private static final List<Op> FUNCTIONS = List.of(Op.IDENTITY, Op.RELU, Op.RELU6, Op.SQRT, Op.EXP,
      Op.LOG, Op.TANH, Op.ERF, Op.SIGMOID, Op.SILU, Op.GELU, Op.GELU_TANH, Op.SIN, Op.COS, Op.ADD,
      Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE);

  private static final class Chain {
    final Samebits sb;
    final Placement placement;
    final FloatBuffer results = FloatBuffer.allocate(8192);
    int state = 1;
    int exponent = 120;

    Chain(Samebits sb, Placement placement) {
      this.sb = sb;
      this.placement = placement;
    }

    MemorySegment take(int count) {
      float[] values = new float[count];
      for (int i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        int fraction = state >>> 4 & ((state >>> 27 & 1) == 1 ? 0x7ff800 : 0x7fffff);
        int scale = exponent + (state >>> 28 & 7);
        values[i] = Float.intBitsToFloat(state & 0x80000000 | scale << 23 | fraction);
      }
      return placement.of(values);
    }

    MemorySegment run(Operation operation) {
      int count = Arrays.stream(operation.outputShape()).reduce(1, Math::multiplyExact);
      MemorySegment out = placement.of(new float[count]);
      operation.into(out);
      results.put(floats(out));
      return out;
    }

    void functions() {
      for (int start : List.of(120, 126, 137)) {
        state = 1;
        exponent = start;
        for (Op op : FUNCTIONS) {
          Elementwise call = sb.elementwise(op, 1, 37).x(take(37));
          run(op.kind == Op.Kind.BINARY ? call.y(take(37)) : call);
        }
      }
    }

    Rowwise rowwise(Op op, MemorySegment x) {
      return sb.rowwise(op, TOKENS, WIDTH).x(x).epsilon(EPSILON);
    }

    MemorySegment normalize(Op op, MemorySegment x) {
      return run(rowwise(op, x).weight(take(WIDTH)).bias(take(WIDTH)));
    }

    Matmul linear(MemorySegment x, int k, int n) {
      return sb.matmul(TOKENS, n, k).x(x).w(take(n * k)).bias(take(n));
    }

    Attention attend(MemorySegment qkv) {
      Attention call = sb.attention(1, 4, TOKENS, TOKENS, HEAD).kvHeads(2).causal().window(9);
      call.q(qkv).k(qkv.asSlice(4 * WIDTH)).v(qkv.asSlice(4 * (WIDTH + WIDTH / 2)));
      call.mask(new byte[] {1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1}).maskShape(1, 1, 1);
      int all = TOKENS * QKV;
      call.qStrides(all, HEAD, QKV).kStrides(all, HEAD, QKV).vStrides(all, HEAD, QKV);
      return call.outStrides(TOKENS * WIDTH, HEAD, WIDTH);
    }

    void encoder() {
      MemorySegment x = take(TOKENS * WIDTH);
      MemorySegment attended = run(attend(run(linear(normalize(Op.LAYER_NORM, x), WIDTH, QKV))));
      MemorySegment middle = run(linear(attended, WIDTH, WIDTH).residual(x));
      MemorySegment scaled = normalize(Op.RMS_NORM, middle);
      MemorySegment wide = run(linear(scaled, WIDTH, HIDDEN).activation(Op.GELU));
      MemorySegment y = run(linear(wide, HIDDEN, WIDTH).residual(middle));
      for (Op op : List.of(Op.SUM, Op.MEAN, Op.SOFTMAX, Op.LOG_SOFTMAX, Op.L2_NORMALIZE)) {
        run(rowwise(op, y));
      }
    }

    Conv conv(MemorySegment x, int channels) {
      Conv call = sb.conv(1, channels, CHANNELS).input(SIDE, SIDE).kernel(3, 3).padding(1);
      return call.x(x).w(take(channels * CHANNELS * 9)).bias(take(CHANNELS));
    }

    void convolution() {
      MemorySegment stem = run(conv(take(3 * PIXELS), 3).activation(Op.SILU));
      BatchNorm norm = sb.batchNorm(1, CHANNELS, PIXELS).x(stem).epsilon(EPSILON);
      norm.variance(run(sb.elementwise(Op.EXP, 1, CHANNELS).x(take(CHANNELS))));
      norm.mean(take(CHANNELS)).weight(take(CHANNELS)).bias(take(CHANNELS));
      MemorySegment y = run(conv(run(norm), CHANNELS).activation(Op.RELU6).residual(stem));
      for (Op op : List.of(Op.MAX_POOL, Op.AVERAGE_POOL, Op.AVERAGE_POOL_INSIDE)) {
        run(sb.pooling(op, 1, CHANNELS).x(y).input(SIDE, SIDE).kernel(3, 3).stride(2).padding(1));
      }
    }
  }

  private static void assertPinned(String name, Consumer<Chain> block) throws IOException {
    String pins = Files.readString(Path.of("generated/self_test_cases.c"));
    Matcher pin = Pattern.compile(name + "\", UINT64_C\\(0x(\\w+)").matcher(pins);
    assertTrue(pin.find(), name);
    for (String isa : Samebits.isas()) {
      try (Samebits context = Samebits.builder().isa(isa).build()) {
        for (Placement placement : Placement.values()) {
          Chain chain = new Chain(context, placement);
          block.accept(chain);
          long hash = Samebits.hash(MemorySegment.ofBuffer(chain.results.flip()));
          assertEquals(pin.group(1), "%016x".formatted(hash), isa + " " + placement);
        }
      }
    }
  }

  @Test
  void theFunctionsHaveTheirPinnedHash() throws IOException {
    assertPinned("functions", Chain::functions);
  }

  @Test
  void theEncoderBlockHasItsPinnedHash() throws IOException {
    assertPinned("encoder", Chain::encoder);
  }

  @Test
  void theConvolutionBlockHasItsPinnedHash() throws IOException {
    assertPinned("convolution", Chain::convolution);
  }
}
