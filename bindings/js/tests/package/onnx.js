import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { load } from "samebits";
import { InferenceSession, Tensor } from "samebits/onnx";

const PATH = join(process.env.SAMEBITS_ROOT, "tests/onnx/small.onnx");
const FEEDS = {
  x: { data: Float32Array.of(0, 1, 2, 3, 4, 5, 6).subarray(1), dims: [2, 3] },
  n: new Tensor("int64", BigInt64Array.of(3n, 4n)),
};
const Y = new Tensor("float32", Float32Array.of(16, 22, 34, 49), [2, 2]);
const session = await InferenceSession.create(PATH, { threads: 1 });

test("a model loads from a path, a URL or bytes, and its outputs outlive it", async () => {
  const externalData = { "small.onnx.data": readFileSync(`${PATH}.data`) };
  for (const [source, options] of [
    [pathToFileURL(PATH), { threads: 2 }],
    [readFileSync(PATH), { threads: 1, externalData, unoptimized: true }],
  ]) {
    const own = await InferenceSession.create(source, options);
    const { y, even } = own.run(FEEDS);
    own.dispose();
    assert.deepEqual([y, even], [Y, new Tensor("bool", Uint8Array.of(0, 1))]);
    assert.deepEqual([own.isa, own.threads], [process.env.SAMEBITS_EXPECT_ISA, options.threads]);
    assert.throws(() => own.run(FEEDS), /disposed/);
  }
});

test("a session describes its model, and hashes as the kernels do", async () => {
  assert.deepEqual(session.inputMetadata, [
    { name: "x", type: "float32", shape: ["rows", 3] },
    { name: "n", type: "int64", shape: [null] },
  ]);
  assert.deepEqual(session.outputNames, ["y", "even", "noise"]);
  assert.equal(session.outputMetadata[2].shape, undefined);
  assert.equal(session.hash(Y), (await load({ threads: 1 })).hash(Y.data));
});

test("random draws follow the whole seed", () => {
  const draw = (seed) => session.hash(session.run(FEEDS, { outputs: ["noise"], seed }).noise);
  assert.equal(draw(undefined), draw(0n));
  assert.equal(new Set([0, 1, 2 ** 32].map(draw)).size, 3);
});

test("a mistake is named, and the session goes on", async () => {
  for (const [x, message] of [
    [{ data: new Float32Array(5), dims: [2, 3] }, /x has 5 values/],
    [{ data: new Float32Array(4), dims: [1, 4] }, /'x'/],
    [{ data: new Float64Array(3), dims: [1, 3] }, /float64/],
    [new Tensor("float32", new Int32Array(3), [1, 3]), /Int32Array, which cannot hold float32/],
    [new Float32Array(3), /x must have a typed array as data/],
  ]) {
    assert.throws(() => session.run({ ...FEEDS, x }), message);
  }
  assert.throws(() => session.run(FEEDS, { outputs: ["z"] }), /'z'/);
  assert.throws(() => session.run(FEEDS, { seed: -1 }), /seed is -1/);
  assert.deepEqual(session.run(FEEDS).y, Y);
  const create = (source, options) => InferenceSession.create(source, { threads: 2, ...options });
  await assert.rejects(create(readFileSync(PATH)), /small\.onnx\.data/);
  await assert.rejects(create([1]), /the model must be/);
  await assert.rejects(create(PATH, { byRow: true }), /unknown option byRow/);
});

test("runs, refused or not, give their memory back", async () => {
  const small = await InferenceSession.create(PATH, { threads: 1, maxMemory: 2 ** 23 });
  const n = new Tensor("int64", new BigInt64Array(2 ** 16));
  for (let run = 0; run < 200; run++) {
    assert.equal(small.run({ ...FEEDS, n }).even.data.length, 2 ** 16);
    assert.throws(() => small.run({ n }), /'x'/);
  }
});
