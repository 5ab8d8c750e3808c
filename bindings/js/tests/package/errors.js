import assert from "node:assert/strict";
import { test } from "node:test";
import { load, Tensor, Weights } from "samebits";
import { random } from "../../browser/workloads.js";
import { assertRefused, assertSameBits, SELF_TEST_HASH } from "../support.js";

const sb = await load({ threads: 1 });
const [x, w] = [random([2, 4], 1), random([3, 4], 2)];
const [signal, filter] = [random([1, 2, 5], 1), random([2, 2, 3], 2)];

test("a number that is not a size is a RangeError", async () => {
  for (const size of [-1, 1.5, Number.NaN, Infinity, 2 ** 32 + 1]) {
    assertRefused("RangeError", [
      [() => sb.zeros([size]), /axis 0 of the tensor/],
      [() => sb.linear({ data: x.data, shape: [2, size] }, w), /axis 1 of x/],
      [() => sb.pack(filter, { groups: size }), /groups/],
      ...["stride", "padding", "dilation", "groups"].map((option) => [
        () => sb.conv1d(signal, filter, { [option]: size }),
        new RegExp(`^${option} is`),
      ]),
    ]);
    await assert.rejects(load({ threads: size }), { name: "RangeError", message: /threads/ });
  }
});

test("a 4 GiB output is a RangeError, and the instance lives on", () => {
  const column = sb.zeros([2 ** 15, 1]);
  assertRefused("RangeError", [
    [() => sb.linear(column, column), /the result has shape \[32768, 32768\]/],
    [() => sb.zeros([2 ** 30]), /under 2 GiB/],
    [() => sb.conv1d(signal, filter, { padding: 2 ** 29 }), /too large/],
  ]);
  assert.equal(sb.selfTest(), SELF_TEST_HASH);
});

test("shapes that do not fit are named", () => {
  assertRefused("RangeError", [
    [() => sb.linear({ data: x.data, shape: [3, 4] }, w), /x has shape \[3, 4\] but 8 values/],
    [() => sb.linear(x, random([3, 5], 1)), /last axes differ/],
    [() => sb.linear(x, w.data), /w has shape \[12\], but its rank must be 2/],
    [() => sb.linear(x, w, { bias: new Float32Array(2) }), /bias .* needs \[3\]/],
    [() => sb.linear(x, w, { out: sb.zeros([3, 2]) }), /out .* needs \[2, 3\]/],
    [() => sb.matmul(x, w), /the columns of a and the rows of b/],
    [() => sb.matmul(random([2, 1, 1], 1), random([3, 1, 1], 1)), /batch axes/],
    [() => sb.conv2d(signal, filter), /x .* rank must be 4/],
    [() => sb.conv1d(signal, filter, { groups: 2 }), /x has 2 channels/],
    [() => sb.conv1d(signal, filter, { stride: [1, 1] }), /stride has 2 values/],
    [() => sb.conv1d(signal, filter, { stride: 0 }), /stride is 0/],
    [() => sb.conv1d(signal, filter, { dilation: 3 }), /larger than the padded input/],
    [() => sb.conv1d(signal, sb.pack(random([2, 1, 3], 1)), { groups: 2 }), /packed_w/],
    [() => sb.pack(w, { groups: 3 }), /groups is 3/],
  ]);
});

test("nothing is converted or ignored in silence", () => {
  assertRefused("TypeError", [
    [() => sb.linear(new Float64Array(4), w), /x .* not Float64Array.*Float32Array\.from/],
    [() => sb.linear(x, { data: [1], shape: [1, 1] }), /w\.data .* not Array/],
    [() => sb.linear({ data: x.data }, w), /shape of x/],
    [() => sb.linear(sb.pack(x), w), /x .* not Weights/],
    [() => sb.linear(x, w, new Float32Array(3)), /options must be an object/],
    [() => sb.linear(x, w, sb.zeros([3])), /options must be an object, not Tensor/],
    [() => sb.conv1d(signal, filter, { strides: 2 }), /unknown option strides/],
    [() => sb.zeros(["2"]), /must be a number/],
    [() => sb.tensor(x.data, x.shape), /tensor\(\{ data, shape \}\)/],
    [() => sb.tensor(x.data, { shape: x.shape }), /tensor\(\{ data, shape \}\)/],
    [() => sb.tensor(Buffer.alloc(4)), /new Float32Array\(buffer/],
    [() => sb.tensor(new ArrayBuffer(4)), /new Float32Array\(buffer/],
    [() => new Tensor(x.data, x.shape), /tensor\(\), zeros\(\) or pack\(\)/],
    [() => new Weights(w), /tensor\(\), zeros\(\) or pack\(\)/],
  ]);
});

test("a resident's shape cannot be changed, since it bounds what calls touch", () => {
  const [tensor, weights] = [sb.tensor(x), sb.pack(w)];
  assertRefused("TypeError", [
    [() => Object.assign(tensor, { shape: [64, 4] }), /shape/],
    [() => Object.assign(weights, { shape: [64, 4] }), /shape/],
    [() => tensor.shape.unshift(64), /./],
  ]);
  assertSameBits(sb.linear(tensor, weights).toArray(), sb.linear(x, w).data);
});

test("an option that is null has its default", async () => {
  const nulls = (...names) => Object.fromEntries(names.map((name) => [name, null]));
  const q = random([1, 2, 3, 4], 1);
  const options = nulls("heads", "keys", "scale", "causal", "window", "mask", "bias", "out");
  assert.deepEqual(sb.attention(q, q, q, options), sb.attention(q, q, q));
  assert.deepEqual(
    sb.pooling("max_pool", q, { kernel: 2, ...nulls("stride", "padding", "dilation", "ceilMode") }),
    sb.pooling("max_pool", q, { kernel: 2 }),
  );
  const loaded = await load(nulls("threads", "isa", "maxMemory"));
  assert.equal(loaded.isa, sb.isa);
  loaded.dispose();
});

test("an out that overlaps an input is refused and untouched", () => {
  const square = random([4, 4], 1);
  const both = sb.tensor(square);
  assertRefused("RangeError", [[() => sb.linear(both, square, { out: both }), /out overlaps x/]]);
  assertSameBits(both.toArray(), square.data);
});

test("what is disposed, or belongs to another instance, cannot be used", async () => {
  const other = await load({ threads: 1 });
  const [tensor, weights, foreign] = [sb.tensor(x), sb.pack(w), other.tensor(x)];
  for (const each of [tensor, weights, other]) {
    each[Symbol.dispose]();
    each.dispose();
  }
  assertRefused("TypeError", [
    [() => sb.linear(tensor, w), /x has been disposed/],
    [() => sb.linear(x, weights), /w has been disposed/],
    [() => tensor.view(), /disposed/],
    [() => sb.linear(foreign, w), /another samebits instance/],
    [() => foreign.toArray(), /disposed/],
    [() => other.linear(x, w), /instance has been disposed/],
  ]);
});
