// The options that the pinned blocks do not reach, and the refusals.
import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "samebits";
import { random } from "../../browser/workloads.js";
import { at, tabulate } from "../reference.js";
import { answersIn, assertRefused, assertSameBits, headerOps } from "../support.js";

const sb = await load({ threads: 1 });
const of = (shape, ...values) => ({ data: Float32Array.from(values), shape });
const zeros = (...shape) => tabulate(shape, () => 0);

test("the calls offer every op in the header, and no other", async () => {
  const full = await load({ threads: 1, full: true });
  const offered = ["elementwise", "rowwise", "pooling", "apply"].flatMap((call) => {
    try {
      return full[call]("none", zeros(1, 1, 1), { kernel: 1 });
    } catch ({ message }) {
      return message.match(/one of (.*);/)[1].split(", ");
    }
  });
  assert.deepEqual(new Set(offered), new Set(headerOps()));
});

test("every elementwise op gives the bits of its recipe", () => {
  const answers = answersIn("generated/answers.txt");
  assert.ok(answers.length > 0);
  for (const [op, results, x, y] of answers) {
    assertSameBits(sb.elementwise(op, x, y ? { y } : {}).data, results, op);
  }
});

test("y repeats along x's first axes or its last ones", () => {
  const x = random([2, 3, 4], 1);
  for (const shape of [[], [1], [4], [3, 4], [1, 1, 4], [2, 1, 1], [2, 3, 1], [2, 3, 4]]) {
    const y = random(shape, 2);
    const inY = (index) => shape.map((size, axis) => index[3 - shape.length + axis] % size);
    const expected = tabulate(x.shape, (index) => at(x, index) - at(y, inY(index)));
    assert.deepEqual(sb.elementwise("subtract", x, { y }), expected);
  }
});

test("a result may replace an input of the same shape", () => {
  const x = sb.tensor(of([2, 2], 1, 3, 8, 4));
  sb.rowwise("layer_norm", x, { epsilon: 0, out: x });
  sb.elementwise("subtract", of([2, 2], 4, 4, 4, 4), { y: x, out: x });
  sb.batchNorm(x, { mean: of([2], 1, 2), variance: of([2], 1, 13), epsilon: 3, out: x });
  assertSameBits(x.toArray(), [2, 0.25, 1, 0.75]);
});

test("empty operands are accepted", () => {
  assert.deepEqual(sb.elementwise("add", zeros(0, 3), { y: zeros(3) }), zeros(0, 3));
  assert.deepEqual(sb.rowwise("sum", zeros(2, 0)), zeros(2, 1));
  assert.deepEqual(sb.pooling("max_pool", zeros(0, 2, 4), { kernel: 2 }), zeros(0, 2, 2));
  const [q, none] = [random([2, 2, 1, 3], 1), zeros(2, 2, 0, 3)];
  assert.deepEqual(sb.attention(q, none, none), zeros(2, 2, 1, 3));
});

test("pooling steps by its kernel unless told otherwise", () => {
  const pool = (options) =>
    sb.pooling("max_pool", of([1, 1, 5], 1, 5, 2, 4, 3), { kernel: 2, ...options }).data;
  assertSameBits(pool({}), [5, 4]);
  assertSameBits(pool({ ceilMode: true }), [5, 4, 3]);
  assertSameBits(pool({ stride: 1, dilation: 2, padding: [[1, 0]] }), [5, 2, 5, 3]);
  const { shape } = sb.pooling("average_pool", zeros(2, 3, 4, 6, 7), { kernel: [1, 2, 3] });
  assert.deepEqual(shape, [2, 3, 4, 3, 2]);
});

test("masks and biases hide keys along their own axes", () => {
  const mean = (options) =>
    sb.attention(zeros(2, 2, 1, 3), zeros(2, 1, 2, 3), of([2, 1, 2, 1], 2, 4, 6, 8), options).data;
  const mask = (shape, ...bytes) => ({ mask: { data: Uint8Array.from(bytes), shape } });
  assertSameBits(mean({}), [3, 3, 7, 7]);
  assertSameBits(mean(mask([2, 2, 1, 2], 1, 0, 0, 1, 1, 1, 0, 0)), [2, 4, 7, 0]);
  assertSameBits(mean(mask([2, 1, 1, 2], 1, 0, 0, 1)), [2, 2, 8, 8]);
  assertSameBits(mean({ bias: of([2, 1, 2], 0, -Infinity, -Infinity, 0) }), [2, 4, 6, 8]);
});

test("the scale multiplies the scores", () => {
  const [k, v] = [of([1, 1, 2, 1], 1, 3), of([1, 1, 2, 1], 1, 0)];
  const [first] = sb.rowwise("softmax", of([2], 0.25, 0.75)).data;
  assertSameBits(sb.attention(of([1, 1, 1, 1], 1), k, v, { scale: 0.25 }).data, [first]);
});

test("a soft cap bounds the scores, and upperLeft puts the queries first", () => {
  const operands = [of([1, 1, 1, 1], 1), of([1, 1, 2, 1], 100, 300), of([1, 1, 2, 1], 2, 4)];
  assertSameBits(sb.attention(...operands, { causal: true }).data, [4]);
  assertSameBits(sb.attention(...operands, { softCap: 1 }).data, [3]);
  assertSameBits(sb.attention(...operands, { causal: true, upperLeft: true }).data, [2]);
});

test("decoding against a resident cache gives the bits of prefill, in either layout", () => {
  const [q, k, v] = [random([2, 4, 9, 5], 1), random([2, 2, 9, 5], 2), random([2, 2, 9, 3], 3)];
  const position = (x, p) => tabulate([2, 4, 1, x.shape[3]], ([b, h, , i]) => at(x, [b, h, p, i]));
  const sideBySide = (x) => {
    const [batch, heads, positions, size] = x.shape;
    return tabulate([batch, positions, heads * size], ([b, p, i]) =>
      at(x, [b, Math.floor(i / size), p, i % size]),
    );
  };
  const prefill = sb.attention(q, k, v, { causal: true });
  for (const [layOut, heads] of [[(x) => x], [sideBySide, 4]]) {
    const cache = [k, v].map((x) => sb.tensor(layOut(x)));
    assert.deepEqual(sb.attention(layOut(q), ...cache, { heads, causal: true }), layOut(prefill));
    for (let p = 0; p < 9; p++) {
      const step = sb.attention(layOut(position(q, p)), ...cache, { heads, keys: p + 1 });
      assert.deepEqual(step, layOut(position(prefill, p)));
    }
  }
});

test("an epilogue gives the bits of the separate calls", () => {
  const x = random([2, 4, 9], 1);
  for (const [call, w] of [
    ["linear", sb.pack(random([5, 9], 2))],
    ["matmul", random([3, 1, 9, 5], 2)],
    ["conv1d", sb.pack(random([3, 4, 2], 2))],
  ]) {
    const plain = sb[call](x, w);
    const residual = random(plain.shape, 3);
    const expected = sb.elementwise("tanh", sb.elementwise("add", plain, { y: residual }));
    assert.deepEqual(sb[call](x, w, { residual, activation: "tanh" }), expected);
  }
});

const [x, q, flat] = [zeros(2, 3, 4), zeros(1, 2, 3, 4), zeros(1, 3, 8)];
const attend = (options) => () => sb.attention(q, q, q, options);

test("a wrong op, option or type is a TypeError", () => {
  assertRefused("TypeError", [
    [() => sb.elementwise("softmax", x), /op must be one of identity, .* not "softmax"/],
    [() => sb.rowwise(66, x), /op must be one of sum, .* not Number/],
    [() => sb.linear(x, zeros(1, 4), { activation: "add" }), /activation must be one of/],
    [() => sb.elementwise("add", x), /y must be/],
    [() => sb.elementwise("exp", x, { y: x }), /unknown option y/],
    [() => sb.rowwise("rms_norm", x, { epsilon: "1" }), /epsilon must be a number/],
    ...["layer_norm", "rms_norm", "l2_normalize"].map((op) => [
      () => sb.rowwise(op, x),
      /epsilon must be a number/,
    ]),
    [() => sb.batchNorm(x, { mean: zeros(3), variance: zeros(3) }), /epsilon must be a number/],
    [() => sb.batchNorm(x, { mean: zeros(3) }), /variance must be/],
    [() => sb.pooling("max_pool", x, {}), /kernel must be a number/],
    [attend({ causal: "no" }), /causal must be a boolean/],
    [attend({ mask: new Float32Array(3) }), /mask must be a Uint8Array, not Float32Array/],
  ]);
});

test("shapes and values that do not fit are a RangeError", () => {
  const resident = sb.tensor(q);
  assertRefused("RangeError", [
    ...[[3], [3, 1], [0, 4], [1, 2, 3, 4]].map((shape) => [
      () => sb.elementwise("add", x, { y: zeros(...shape) }),
      /y may repeat only/,
    ]),
    [() => sb.linear(x, zeros(5, 4), { residual: x }), /residual .* needs \[2, 3, 5\]/],
    [() => sb.rowwise("rms_norm", x, { weight: zeros(3), epsilon: 0 }), /weight .* needs \[4\]/],
    [() => sb.rowwise("softmax", x, { bias: zeros(4) }), /bias is set/],
    [() => sb.rowwise("rms_norm", x, { epsilon: -1 }), /epsilon/],
    [
      () => sb.batchNorm(x, { mean: zeros(2), variance: zeros(3), epsilon: 0 }),
      /mean .* needs \[3\]/,
    ],
    [() => sb.pooling("max_pool", x, { kernel: 2, stride: 0 }), /stride is 0/],
    [() => sb.pooling("max_pool", x, { kernel: 5 }), /larger than/],
    [() => sb.attention(flat, flat, flat), /q .* rank must be 4/],
    [() => sb.attention(flat, flat, flat, { heads: 3 }), /q .* does not split into 3 heads/],
    [() => sb.attention(flat, zeros(1, 3, 6), flat, { heads: 2 }), /k .* does not split/],
    [() => sb.attention(q, zeros(1, 2, 3, 5), q), /k, .* needs \[1, 2, 3, 4\]/],
    [() => sb.attention(q, q, zeros(1, 2, 2, 4)), /v, .* needs \[1, 2, 3, 4\]/],
    [() => sb.attention(q, q, zeros(1, 2, 3, 0)), /a head of v is 0/],
    [() => sb.attention(q, zeros(1, 0, 3, 4), zeros(1, 0, 3, 4)), /heads in k is 0/],
    [() => sb.attention(q, zeros(1, 3, 3, 4), zeros(1, 3, 3, 4)), /not divisible/],
    [() => sb.attention(resident, q, q, { out: resident }), /out overlaps q/],
    [attend({ keys: 4 }), /keys is 4/],
    [attend({ window: 0 }), /window is 0/],
    [attend({ scale: 1e-60 }), /scale is 0/],
    [attend({ mask: new Uint8Array(1) }), /mask has shape \[1\]/],
    [attend({ mask: { data: new Uint8Array(2), shape: [3] } }), /mask .* but 2 values/],
    [attend({ bias: zeros(0, 3) }), /bias has shape \[0, 3\]/],
    [attend({ bias: zeros(1, 1, 2, 3, 3) }), /bias has shape/],
  ]);
});

test("images may be channels last, and a convolution transposed and normalised", () => {
  const first = of([1, 2, 3], 1, 2, 3, 10, 20, 30);
  const last = of([1, 3, 2], 1, 10, 2, 20, 3, 30);
  const pooled = sb.pooling("max_pool", last, { kernel: 2, stride: 1, channelsLast: true });
  assert.deepEqual(pooled, of([1, 2, 2], 2, 20, 3, 30));

  const w = of([2, 1, 2], 1, 2, 3, 4);
  const spread = [31, 42, 62, 84, 93, 126, 0];
  const options = { stride: 2, outputPadding: 1 };
  assert.deepEqual(sb.conv1d(first, w, { ...options, transposed: true }), of([1, 1, 7], ...spread));
  const packed = sb.pack(w, { transposed: true });
  const batchNorm = { mean: of([1], 1), variance: of([1], 3), bias: of([1], 5), epsilon: 1 };
  assert.deepEqual(
    sb.conv1d(last, packed, { ...options, channelsLast: true, batchNorm }),
    of([1, 7, 1], ...spread.map((value) => (value - 1) / 2 + 5)),
  );
  assert.throws(() => sb.conv1d(first, packed, { transposed: false, groups: 2 }), /transposed/);
  assert.throws(() => sb.conv1d(first, packed, { channelsLast: 1 }), /channelsLast/);
  packed.dispose();
});
