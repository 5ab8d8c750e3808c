import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "samebits";
import { dot } from "../reference.js";
import { assertRefused, assertSameBits } from "../support.js";

const sb = await load({ threads: 1 });

function waves(...shape) {
  const length = shape.reduce((count, size) => count * size);
  return { data: Float32Array.from({ length }, (_, i) => Math.sin(i * i + length)), shape };
}

test("narrow() rounds to nearest even, and widen() is exact", () => {
  const values = Float32Array.of(1 + 2 ** -8, 1 + 3 * 2 ** -11, 65520, 3 * 2 ** -25, -0, NaN);
  const expected = {
    bfloat16: [0x3f80, 0x3f80, 0x4780, 0x33c0, 0x8000, 0x7fc0],
    float16: [0x3c04, 0x3c02, 0x7c00, 0x0002, 0x8000, 0x7e00],
  };
  for (const [dtype, bits] of Object.entries(expected)) {
    assert.deepEqual(sb.narrow(values, dtype), { data: Uint16Array.from(bits), shape: [6], dtype });
  }
  const wide = sb.widen(sb.narrow(values, "float16"));
  assertSameBits(wide.data, [1 + 2 ** -8, 1 + 2 ** -9, Infinity, 2 ** -23, -0, NaN]);
});

test("16-bit weights give the bits of their float32 copy, packed or not", () => {
  for (const dtype of ["bfloat16", "float16"]) {
    const w = sb.narrow(waves(43, 43), dtype);
    const packed = sb.pack(w);
    for (const x of [waves(1, 43), waves(6, 43)]) {
      const { data } = sb.linear(x, sb.widen(w));
      assertSameBits(sb.linear(x, w).data, data);
      assertSameBits(sb.linear(x, packed).data, data);
      assertSameBits(sb.matmul(x, w).data, sb.matmul(x, sb.widen(w)).data);
    }
    packed.dispose();
  }
});

test("a zero-extended product is the usual one of rows padded to whole turns", () => {
  const [x, w] = [waves(1, 21), waves(30, 21)];
  const expected = Array.from({ length: 30 }, (_, j) =>
    dot(Array.from({ length: 24 }, (_, p) => (p < 21 ? [x.data[p], w.data[j * 21 + p]] : [0, 0]))),
  );
  assertSameBits(sb.linear(x, w, { zeroExtended: true }).data, expected);
  assert.notDeepEqual(Array.from(sb.linear(x, w).data), expected);
  const byTerm = Float32Array.from(w.data, (_, i) => w.data[(i % 30) * 21 + Math.floor(i / 30)]);
  const b = { data: byTerm, shape: [21, 30] };
  assertSameBits(sb.matmul(x, b, { zeroExtended: true }).data, expected);
});

test("bad 16-bit arguments are refused by name", () => {
  const [x, w] = [waves(1, 4), sb.narrow(waves(2, 4), "float16")];
  assertRefused("TypeError", [
    [() => sb.linear(x, { ...w, dtype: undefined }), /w.dtype must be one of bfloat16, float16/],
    [() => sb.linear(x, { ...w, data: [1] }), /w.data must be a Uint16Array/],
    [() => sb.linear(x, w, { zeroExtended: 1 }), /zeroExtended must be a boolean/],
    [() => sb.narrow(x, "half"), /dtype must be one of/],
    [() => sb.widen(x), /values.data must be a Uint16Array/],
  ]);
  assertRefused("RangeError", [
    [() => sb.linear(x, { ...w, shape: [3, 4] }), /w has shape \[3, 4\] but 8 values/],
    [() => sb.pack({ ...w, shape: [2, 2, 2] }), /its rank must be 2/],
  ]);
});
