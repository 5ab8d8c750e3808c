// 16-bit values: as a product's weights, and converted to and from floats.

import { checkOp, typeName } from "./checks.js";
import type { Fields, Heap } from "./heap.js";
import { describe, type HostTensor, type Operand, shapeOf } from "./operand.js";
import { countOf, type Shape } from "./shapes.js";
import { stage } from "./staging.js";
import { checkUsable } from "./views.js";

export const FLOAT32 = 0;
const HALF_TYPES = { bfloat16: 1, float16: 2 };
export type HalfType = keyof typeof HALF_TYPES;

/** The bits of dense, row-major 16-bit values. */
export interface HalfTensor {
  data: Uint16Array;
  shape: readonly number[];
  dtype: HalfType;
}

export interface Halves extends Operand {
  bytes: Uint8Array;
  dtype: number;
}

function describeHalves(heap: Heap, name: string, value: unknown): Halves {
  const { data, dtype } = (value ?? {}) as HalfTensor;
  if (typeName(data) !== "Uint16Array") {
    throw new TypeError(`${name}.data must be a Uint16Array of bits, not ${typeName(data)}`);
  }
  const { buffer, byteOffset, byteLength } = checkUsable(name, data);
  const bytes = new Uint8Array(buffer, byteOffset, byteLength);
  return {
    name,
    value,
    shape: shapeOf(name, value, data),
    dtype: checkOp(`${name}.dtype`, dtype, HALF_TYPES),
    bytes: buffer === heap.memory.buffer ? bytes.slice() : bytes,
  };
}

/** Undefined unless `value` has 16-bit data or names such a dtype. Floats that do are floats. */
export function describeIfHalves(heap: Heap, name: string, value: unknown): Halves | undefined {
  if (typeName(value) !== "Object") return undefined;
  const { data, dtype } = value as HalfTensor;
  const type = typeName(data);
  const claims =
    type === "Uint16Array" || (type !== "Float32Array" && Object.hasOwn(HALF_TYPES, dtype));
  return claims ? describeHalves(heap, name, value) : undefined;
}

export function stageHalves(heap: Heap, w: Halves): Fields {
  return { w_dtype: w.dtype, w_data: heap.temporaryBytes(w.bytes, w.name) };
}

function convert(heap: Heap, shape: Shape, x: Fields, out: Fields): void {
  const row = { rank: 1, shape: [countOf(shape)], strides: [1] };
  const tensor = (fields: Fields) => heap.struct("tensor", { ...fields, ...row });
  const size = heap.constant("convert_desc");
  heap.check(heap.run("convert", { size, x: tensor(x), out: tensor(out) }));
}

export function narrow(heap: Heap, values: unknown, dtype: HalfType): HalfTensor {
  const number = checkOp("dtype", dtype, HALF_TYPES);
  const x = describe(heap, "values", values);
  const count = countOf(x.shape);
  const out = heap.temporary(count * Uint16Array.BYTES_PER_ELEMENT, "the result");
  convert(heap, x.shape, { data: stage(heap, x), dtype: FLOAT32 }, { data: out, dtype: number });
  return { data: new Uint16Array(heap.memory.buffer, out, count).slice(), shape: x.shape, dtype };
}

export function widen(heap: Heap, values: unknown): HostTensor {
  const { shape, bytes, dtype } = describeHalves(heap, "values", values);
  const count = countOf(shape);
  const out = heap.temporary(count * Float32Array.BYTES_PER_ELEMENT, "the result");
  const data = heap.temporaryBytes(bytes, "values");
  convert(heap, shape, { data, dtype }, { data: out, dtype: FLOAT32 });
  return { data: heap.floats(out, count).slice(), shape };
}
