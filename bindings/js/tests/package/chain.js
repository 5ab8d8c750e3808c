import assert from "node:assert/strict";
import { test } from "node:test";
import { chainSteps } from "samebits";

test("a chain's steps become a table with the header's numbers", () => {
  assert.deepEqual(chainSteps(["multiply", 0, 1], ["clip", -1, 0, -2, 0.5]), {
    data: Float32Array.of(50, 0, 1, 0, 0, 0, 136, -1, 0, -2, 0.5, 0),
    shape: [2, 6],
  });
  assert.throws(() => chainSteps(["sum", 0]), /the op of step 0/);
  assert.throws(() => chainSteps(["exp", 0], ["exp"]), /step 1/);
  assert.throws(() => chainSteps(["exp", "0"]), /step 0/);
});
