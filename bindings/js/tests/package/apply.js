// apply(), which only the full modules have.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { load, Tensor } from "samebits";
import { assertRefused, ROOT } from "../support.js";

const sb = await load({ full: true, threads: 2 });
const matrix = () => ({ data: Float32Array.of(1, 5, 3, 6, 2, 4), shape: [2, 3] });

const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  int8: Int8Array,
  uint8: Uint8Array,
};
const camel = (name) => name.replace(/_./g, (pair) => pair[1].toUpperCase());
const { OPTIONS, SIGNATURES } = await import(
  new URL("signatures.js", import.meta.resolve("samebits"))
);

function optionOf(word) {
  const [field, text] = word.split("=");
  const { type, length } = OPTIONS[camel(field)];
  const item = (each) =>
    type === "flag" ? each === "1" : /^[a-z]/.test(each) ? each : Number(each);
  const items = text ? text.split(",").map(item) : [];
  return [camel(field), length || type === "axes" ? items : items[0]];
}

/** As tests/pins/README.md describes it. */
function pinnedCall(op, words) {
  let state = 1;
  const inputs = words
    .filter((word) => !word.includes("="))
    .map((word) => {
      if (word === "-") return null;
      const [dtype, low, high, sizes] = word.split(":");
      const shape = sizes ? sizes.split(",").map(Number) : [];
      const data = ARRAYS[dtype].from({ length: shape.reduce((a, b) => a * b, 1) }, () => {
        state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
        const value = Number(low) + (high - low) * (state / 2 ** 32);
        return dtype.includes("int") ? Math.floor(value) : value;
      });
      return { data, shape };
    });
  const optional = SIGNATURES[op].outputs.filter((name) => name.endsWith("?"));
  const flags = optional.map((name) => [camel(`return_${name.slice(0, -1)}`), true]);
  return [
    inputs,
    Object.fromEntries([...words.filter((word) => word.includes("=")).map(optionOf), ...flags]),
  ];
}

function hashOf(results) {
  let hash = 0xcbf29ce484222325n;
  for (const result of [results].flat()) {
    for (const byte of new Uint8Array((result.data ?? result.toArray()).buffer)) {
      hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
    }
  }
  return hash.toString(16).padStart(16, "0");
}

test("every pinned call has its hash, from either memory", () => {
  const folder = join(ROOT, "tests/pins");
  const files = readdirSync(folder).filter((name) => name.endsWith(".txt"));
  const lines = files.flatMap((name) =>
    readFileSync(join(folder, name), "utf8").trim().split("\n"),
  );
  assert.ok(lines.length > 0);
  for (const line of lines) {
    const [hash, op, ...words] = line.split(" ");
    const [inputs, options] = pinnedCall(op, words);
    assert.equal(hashOf(sb.apply(op, inputs, options)), hash, line);
    const resident = inputs.map((x) => (x?.data instanceof Float32Array ? sb.tensor(x) : x));
    assert.equal(hashOf(sb.apply(op, resident, options)), hash, line);
  }
});

test("floats stay where the first input is, and out is filled and returned", () => {
  const x = sb.tensor(matrix());
  const [values, indices] = sb.apply("top_k", [x], { k: 1, axis: undefined });
  assert.ok(values instanceof Tensor);
  assert.deepEqual([...values.toArray(), ...indices.data], [5, 6, 1n, 0n]);
  assert.equal(sb.apply("variance", [matrix()])[1], undefined);
  assert.equal(sb.apply("negate", [x], { out: x }), x);
  const out = new BigInt64Array(3);
  assert.equal(sb.apply("argmax", [x], { axes: 0, out }), out);
  assert.deepEqual([...out], [0n, 1n, 0n]);
});

test("a result that grows the memory reaches out", async () => {
  const fresh = await load({ full: true, threads: 1 });
  const out = new Float32Array(2 ** 20);
  fresh.apply("random_uniform", [], { shape: [out.length], seed: -1n, out });
  const options = { shape: [1], seed: 2n ** 64n - 1n, offset: out.length - 1 };
  assert.equal(out.at(-1), fresh.apply("random_uniform", [], options).data[0]);
});

test("a refused call keeps no result", async () => {
  const small = await load({ full: true, threads: 1, maxMemory: 2 ** 23 });
  const x = small.zeros([2 ** 17]);
  const call = () => small.apply("sort", [x], { out: [null, new BigInt64Array(1)] });
  for (let turn = 0; turn < 40; turn++) assert.throws(call, /out has shape/);
});

test("a bad call names its cause and writes nothing", () => {
  const x = matrix();
  const out = { data: new Float32Array(6), shape: [2, 3] };
  const gone = sb.tensor(x);
  const view = gone.view();
  gone.dispose();
  assertRefused("TypeError", [
    [() => sb.apply("max_pool", [x]), /op must be one of/],
    [() => sb.apply("relu", x), /inputs must be an array/],
    [() => sb.apply("relu", [x, x]), /at most 1/],
    [() => sb.apply("relu", [[1]]), /x has data of type Array/],
    [() => sb.apply("relu", [{ ...x, dtype: "int32" }]), /needs the dtype float32/],
    [() => sb.apply("relu", [gone]), /x has been disposed/],
    [() => sb.apply("relu", [x.data], { out: view }), /has been disposed/],
    [() => sb.apply("relu", [sb.tensor(x).view()]), /pass the Tensor itself/],
    [() => sb.apply("relu", [x], { axis: 0, out }), /unknown option axis/],
    [() => sb.apply("argmax", [x], { out: new Float32Array(2) }), /the result has int64/],
    [() => sb.apply("top_k", [x]), /k is required/],
    [() => sb.apply("sort", [x], { descending: 1 }), /must be a boolean/],
    [() => sb.apply("resize", [x], { interpolation: "area" }), /one of linear/],
    [() => sb.apply("random_normal", [], { shape: [1], seed: 2 ** 60 }), /no safe integer/],
  ]);
  assertRefused("RangeError", [
    [() => sb.apply("add", [x], { out }), /needs its y/],
    [() => sb.apply("relu", [new Int32Array(6)], { out }), /int32/],
    [() => sb.apply("relu", [x.data], { out }), /out has shape/],
    [() => sb.apply("sum", [x], { axes: [] }), /empty/],
    [() => sb.apply("sum", [x], { axes: [1, -1] }), /must differ/],
    [() => sb.apply("sum", [x], { axes: 2 }), /an axis is 2/],
    [() => sb.apply("sort", [x], { axis: 2n ** 64n - 1n }), /does not fit/],
    [() => sb.apply("lstm_cell", [x, x, x], { out: [out, out] }), /overlap/],
    [() => sb.apply("random_normal", [], { shape: Array(9).fill(1), seed: 0 }), /length of shape/],
  ]);
  assert.deepEqual(out.data, new Float32Array(6));
});

test("a small module says what apply() needs", async () => {
  const small = await load({ threads: 1 });
  assertRefused("TypeError", [[() => small.apply("relu", [matrix()]), /full: true/]]);
});
