// The self-test's blocks, step for step as in gen/self_test/released.py.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { load, Tensor } from "samebits";
import { at, tabulate } from "../reference.js";
import { ROOT } from "../support.js";

const epsilon = 2 ** -17;
// The self-test never takes in a later op.
const UNARY = "identity relu relu6 sqrt exp log tanh erf sigmoid silu gelu gelu_tanh sin cos";

function inputs(exponent) {
  let state = 1;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const fraction = (state >>> 4) & ((state >>> 27) & 1 ? 0x7ff800 : 0x7fffff);
    return (state & 0x80000000) | ((exponent + ((state >>> 28) & 7)) << 23) | fraction;
  };
  return (...shape) => {
    const length = shape.reduce((count, size) => count * size);
    return { data: new Float32Array(Uint32Array.from({ length }, next).buffer), shape };
  };
}

const onHost = (value) =>
  value instanceof Tensor ? { data: value.toArray(), shape: value.shape } : value;

function functions(sb, place, keep) {
  for (const exponent of [120, 126, 137]) {
    const take = inputs(exponent);
    for (const op of UNARY.split(" ")) keep(sb.elementwise(op, place(take(37))));
    for (const op of ["add", "subtract", "multiply", "divide"])
      keep(sb.elementwise(op, place(take(37)), { y: take(37) }));
  }
}

function encoder(sb, place, keep) {
  const take = inputs(120);
  const norm = (op, x) => keep(sb.rowwise(op, x, { weight: take(24), bias: take(24), epsilon }));
  const linear = (x, n, epilogue) =>
    keep(sb.linear(x, take(n, x.shape[2]), { bias: take(n), ...epilogue }));
  const x = place(take(1, 11, 24));
  const qkv = onHost(linear(norm("layer_norm", x), 48));
  const columns = (first, count) =>
    place(tabulate([1, 11, count], ([, token, i]) => at(qkv, [0, token, first + i])));
  const mask = Uint8Array.of(1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1);
  const options = { heads: 4, causal: true, window: 9, mask };
  const attended = keep(sb.attention(columns(0, 24), columns(24, 12), columns(36, 12), options));
  const middle = linear(attended, 24, { residual: x });
  const wide = linear(norm("rms_norm", middle), 37, { activation: "gelu" });
  const y = linear(wide, 24, { residual: middle });
  for (const op of ["sum", "mean", "softmax", "log_softmax", "l2_normalize"])
    keep(sb.rowwise(op, y, { epsilon }));
}

function convolution(sb, place, keep) {
  const take = inputs(120);
  const conv = (x, epilogue) =>
    keep(sb.conv2d(x, take(5, x.shape[1], 3, 3), { bias: take(5), padding: 1, ...epilogue }));
  const stem = conv(place(take(1, 3, 9, 9)), { activation: "silu" });
  const variance = keep(sb.elementwise("exp", place(take(5))));
  const options = { variance, mean: take(5), weight: take(5), bias: take(5), epsilon };
  const y = conv(keep(sb.batchNorm(stem, options)), { activation: "relu6", residual: stem });
  for (const op of ["max_pool", "average_pool", "average_pool_inside"]) {
    keep(sb.pooling(op, y, { kernel: 3, stride: 2, padding: 1 }));
  }
}

const pins = readFileSync(join(ROOT, "generated/self_test_cases.c"), "utf8");

for (const block of [functions, encoder, convolution]) {
  test(`the ${block.name} block has its pinned hash, resident or not`, async () => {
    const [, pin] = pins.match(`"${block.name}", UINT64_C\\(0x(\\w+)`);
    for (const options of [{ threads: 2 }, { threads: 1, isa: "scalar" }]) {
      const sb = await load(options);
      for (const resident of [false, true]) {
        const words = [];
        block(
          sb,
          (value) => (resident ? sb.tensor(value) : value),
          (result) => {
            assert.equal(result instanceof Tensor, resident);
            words.push(...new Uint32Array(onHost(result).data.buffer));
            return result;
          },
        );
        assert.equal(sb.hash(new Float32Array(Uint32Array.from(words).buffer)), pin, sb.isa);
      }
      sb.dispose();
    }
  });
}
