import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "samebits";

const sb = await load({ threads: 1 });
const equal = { data: new Float32Array(512), shape: [2, 256] };
const valid = { temperature: 1, seeds: [0, -2n], steps: [0, 2 ** 40] };
const draw = (options) => Array.from(sb.sample(equal, { ...valid, ...options }));

// Among 256 equal logits, the token is the top byte of Philox's second word.
test("seeds and steps reach Philox whole", () => {
  assert.deepEqual(draw({}), [0xe1, 0xa8]);
  assert.deepEqual(draw({ topK: 128, topP: 0.25 }), [0xe1 >> 3, 0xa8 >> 3]);
  assert.deepEqual(draw({ seeds: new BigUint64Array(2), steps: 0 }), [0xe1, 0xe1]);
});

test("temperature 0 takes the first largest logit, and needs no seeds", () => {
  const logits = sb.tensor({ data: Float32Array.of(1, 3, 3, 0, NaN, 0), shape: [2, 3] });
  assert.deepEqual(sb.sample(logits, { temperature: 0 }), Int32Array.of(1, -1));
});

test("bad sampling options are refused by name", () => {
  assert.throws(() => draw({ temperature: undefined }), /temperature must be a number/);
  assert.throws(() => draw({ seeds: 1 }), /seeds must be an array/);
  assert.throws(() => draw({ seeds: [1] }), /seeds has 1 values/);
  assert.throws(() => draw({ seeds: [0, 2n ** 64n] }), /does not fit 64 bits/);
  assert.throws(() => draw({ steps: 0.5 }), /steps has 0.5/);
  assert.throws(() => draw({ topP: 0 }), /top_p must be above 0/);
});
