import assert from "node:assert/strict";
import { test } from "node:test";
import { load, Tensor } from "samebits";
import { random } from "../../browser/workloads.js";
import * as reference from "../reference.js";
import { assertSameBits, knownAnswers, SELF_TEST_HASH } from "../support.js";

const sb = await load({ threads: 1 });

function assertResult(actual, expected) {
  assert.deepEqual(actual.shape, expected.shape);
  assertSameBits(actual.data ?? actual.toArray(), expected.data);
}

test("the expected ISA runs and passes the self-test, with workers and without", async () => {
  for (const threads of [1, 2]) {
    const instance = await load({ threads });
    assert.deepEqual([instance.isa, instance.threads], [process.env.SAMEBITS_EXPECT_ISA, threads]);
    assert.equal(instance.selfTest(), SELF_TEST_HASH);
    instance.dispose();
  }
});

test("relaxed SIMD is refused by name where it is missing or unfused", async () => {
  const relaxed = load({ threads: 2, isa: "wasm_relaxed" });
  if (sb.isa === "wasm_relaxed") assert.equal((await relaxed).isa, "wasm_relaxed");
  else await assert.rejects(relaxed, /runs only wasm_simd128, scalar/);
});

test("each ISA gives the known answers", async () => {
  for (const isa of [sb.isa, "wasm_simd128", "scalar"]) {
    const instance = await load({ threads: 1, isa });
    assert.equal(instance.isa, isa);
    for (const { name, result, bias, x, w } of knownAnswers()) {
      assertSameBits(instance.linear(x, w, { bias }).data, result, `${isa}: ${name}`);
    }
  }
});

test("linear follows the order, wherever its operands live", () => {
  for (const [rows, n, k] of [
    [[], 3, 9],
    [[5], 13, 27],
    [[2, 3], 8, 16],
    [[0], 3, 4],
    [[2], 0, 4],
    [[2], 3, 0],
  ]) {
    const [x, w, bias] = [random([...rows, k], 1), random([n, k], 2), random([n], 3).data];
    const expected = reference.linear(x, w, bias);
    for (const weights of [w, sb.tensor(w), sb.pack(w)]) {
      assertResult(sb.linear(x, weights, { bias }), expected);
      assertResult(sb.linear(sb.tensor(x), weights, { bias: sb.tensor(bias) }), expected);
    }
  }
});

test("matmul broadcasts batch axes, with the bits of linear", () => {
  const [a, b] = [random([2, 1, 3, 11], 1), random([4, 11, 5], 2)];
  const expected = reference.tabulate([2, 4, 3, 5], ([outer, inner, i, j]) =>
    reference.dot(
      reference
        .indices([11])
        .map(([p]) => [reference.at(a, [outer, 0, i, p]), reference.at(b, [inner, p, j])]),
    ),
  );
  assertResult(sb.matmul(a, b), expected);
});

test("convolutions follow the order, with every option differing by axis", () => {
  for (const rank of [1, 2, 3]) {
    const x = random([2, 4, ...[7, 6, 5].slice(0, rank)], 1);
    const w = random([6, 2, ...[3, 2, 1].slice(0, rank)], 2);
    const options = {
      bias: random([6], 3).data,
      stride: [2, 1, 3].slice(0, rank),
      padding: [
        [2, 0],
        [1, 3],
        [0, 1],
      ].slice(0, rank),
      dilation: [2, 3, 1].slice(0, rank),
    };
    const expected = reference.conv(x, w, { ...options, groups: 2 });
    assertResult(sb[`conv${rank}d`](x, w, { ...options, groups: 2 }), expected);
    assertResult(sb[`conv${rank}d`](sb.tensor(x), sb.pack(w, { groups: 2 }), options), expected);
  }
});

test("one number stands for every axis and both sides", () => {
  const [x, w] = [random([1, 2, 9, 8], 1), random([3, 2, 3, 3], 2)];
  const spelt = sb.conv2d(x, w, { stride: [2, 2], padding: [[1, 1], 1], dilation: [3, 3] });
  assertResult(sb.conv2d(x, w, { stride: 2, padding: 1, dilation: 3 }), spelt);
});

test("a result lives where x does, unless out is given", () => {
  const [x, w] = [random([2, 9], 1), random([3, 9], 2)];
  assert.ok(sb.linear(sb.tensor(x), w) instanceof Tensor);
  assert.ok(sb.linear(x, sb.tensor(w)).data instanceof Float32Array);
  for (const out of [sb.zeros([2, 3]), random([2, 3], 4)]) {
    assert.equal(sb.linear(x, w, { out }), out);
    assertResult(out, reference.linear(x, w));
  }
});

test("packed weights and tensors are copies", () => {
  const [x, w] = [random([2, 9], 1), random([5, 9], 2)];
  const expected = reference.linear(x, w);
  const resident = [sb.tensor(x), sb.pack(w)];
  x.data.fill(0);
  w.data.fill(0);
  assertResult(sb.linear(...resident), expected);
});
