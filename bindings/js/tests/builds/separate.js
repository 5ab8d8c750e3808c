import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "samebits-separate";
import { assertSameBits, knownAnswers } from "../support.js";

test('with multiply_add = "separate", relaxed SIMD does not fuse', async () => {
  const [sb, scalar] = [await load({ threads: 1 }), await load({ threads: 1, isa: "scalar" })];
  assert.deepEqual([sb.isa, sb.order], ["wasm_relaxed", "v1-8-separate-halving-ascending"]);
  const cases = knownAnswers().filter(({ name }) => name.endsWith("-is-fused"));
  assert.equal(cases.length, 2);
  for (const { name, x, w } of cases) assertSameBits(sb.linear(x, w).data, [0], name);
  assert.equal(sb.selfTest(), scalar.selfTest());
});
