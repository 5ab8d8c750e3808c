// Describes arguments, before staging.ts takes them to linear memory.

import { typeName } from "./checks.js";
import type { Heap } from "./heap.js";
import { Tensor, Weights } from "./resident.js";
import { checkShape, countOf, type Shape, show } from "./shapes.js";
import { checkUsable } from "./views.js";

/** Dense, row-major floats in JavaScript's own memory. */
export interface HostTensor {
  data: Float32Array;
  shape: readonly number[];
}

/** A bare Float32Array is a vector. */
export type Input = Tensor | HostTensor | Float32Array;
export type Output = Tensor | HostTensor;

/** A byte for each key. A bare Uint8Array is a vector. */
export type Mask = { data: Uint8Array; shape: readonly number[] } | Uint8Array;

export interface OutputOptions<O extends Output | undefined = Output> {
  /** Receives the result and is returned. It has the result's shape, and overlaps no input,
   * unless the call can run in place. */
  out?: O;
}

/** The floats are at `pointer` in linear memory, or else in `data`. */
export interface Operand {
  name: string;
  value: unknown;
  shape: Shape;
  pointer?: number;
  data?: Float32Array;
}

/** Float32Array.from() takes anything, so it is advised only where it gives the values meant. */
function remedyFor(name: string, value: unknown): string {
  const type = typeName(value);
  const first = Array.isArray(value) ? value[0] : undefined;
  const bytes =
    "if it holds the bytes of floats, view them with new Float32Array(buffer, byteOffset, count)";
  const isBytes = type === "Uint8Array" || type === "DataView" || type.endsWith("ArrayBuffer");
  if (name.startsWith("bias") && (type === "Uint8Array" || typeof first === "boolean")) {
    return `; to hide keys in attention, pass a Uint8Array as mask${isBytes ? `, or ${bytes}` : ""}`;
  }
  if (isBytes) return `; ${bytes}`;
  if (type === "Uint16Array") return "; if it holds the bits of 16-bit floats, widen() them";
  if (type.startsWith("Big")) return "; convert it with Float32Array.from(values, Number)";
  if (typeof first === "object") return "; join its rows in one Float32Array, and give a shape";
  return type.endsWith("Array") ? "; convert it with Float32Array.from()" : "";
}

function checkFloats(name: string, value: unknown, kinds: string): Float32Array {
  const type = typeName(value);
  if (type === "Float32Array") return checkUsable(name, value as Float32Array);
  throw new TypeError(`${name} must be ${kinds}, not ${type}${remedyFor(name, value)}`);
}

function floatsOf(name: string, value: unknown): Float32Array {
  return typeName(value) === "Object"
    ? checkFloats(`${name}.data`, (value as HostTensor).data, "a Float32Array")
    : checkFloats(name, value, "a Tensor, { data, shape } or a Float32Array");
}

/** The array in `{ data, shape }`, or else the value itself. */
export function dataOf(value: unknown): unknown {
  return typeName(value) === "Object" ? (value as HostTensor).data : value;
}

/** The shape of `value`, which is `data` itself or an object that holds it. */
export function shapeOf(
  name: string,
  value: unknown,
  data: ArrayBufferView & ArrayLike<unknown>,
): Shape {
  const given = (value === data ? { shape: [data.length] } : value) as Record<string, unknown>;
  const shape = checkShape(name, given.shape);
  if (data.length !== countOf(shape)) {
    throw new RangeError(`${name} has shape ${show(shape)} but ${data.length} values`);
  }
  // Other libraries' arrays have data and a shape too, and may be transposed.
  const strides = given.stride ?? given.strides;
  if (Array.isArray(strides) && strides.length === shape.length && data.length > 0) {
    const isDense = (unit: number) =>
      shape.every((size, i) => size === 1 || strides[i] === unit * countOf(shape.slice(i + 1)));
    if (!isDense(1) && !isDense(data.byteLength / data.length)) {
      throw new RangeError(`${name} has strides ${show(strides)}; pass a dense, row-major copy`);
    }
  }
  return shape;
}

export function describe(heap: Heap, name: string, value: unknown): Operand {
  if (value instanceof Tensor) {
    return { name, value, shape: value.shape, pointer: value.pointerIn(heap, name) };
  }
  const data = floatsOf(name, value);
  const shape = shapeOf(name, value, data);
  return data.buffer === heap.memory.buffer
    ? { name, value, shape, pointer: data.byteOffset }
    : { name, value, shape, data };
}

export function describeOptional(heap: Heap, name: string, value: unknown): Operand | undefined {
  return value === undefined || value === null ? undefined : describe(heap, name, value);
}

/** Bytes that view linear memory are copied, since it may grow before they are staged. */
export function describeMask(
  heap: Heap,
  value: unknown,
): { name: string; shape: Shape; data: Uint8Array } | undefined {
  if (value === undefined || value === null) return undefined;
  const data = dataOf(value) as Uint8Array;
  if (typeName(data) !== "Uint8Array") {
    const remedy = "a 0 there hides a key, and numbers to be added to the scores go in bias";
    throw new TypeError(
      `the values of mask must be a Uint8Array, not ${typeName(data)}; ${remedy}`,
    );
  }
  const shape = shapeOf("mask", value, checkUsable("mask", data));
  const isResident = data.buffer === heap.memory.buffer;
  return { name: "mask", shape, data: isResident ? new Uint8Array(data) : data };
}

export function describeWeights(heap: Heap, value: unknown): Operand {
  return value instanceof Weights
    ? { name: "w", value, shape: value.shape, pointer: value.pointerIn(heap, "w") }
    : describe(heap, "w", value);
}
