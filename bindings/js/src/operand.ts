// Describes arguments, before staging.ts takes them to linear memory.

import { typeName } from "./checks.js";
import type { Heap } from "./heap.js";
import { Tensor, Weights } from "./resident.js";
import { checkShape, countOf, type Shape, show } from "./shapes.js";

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

/** A detached array would pass for an empty one. Only using it tells them apart everywhere. */
export function checkAttached<T extends { at(index: number): unknown }>(name: string, data: T): T {
  try {
    data.at(0);
    return data;
  } catch (cause) {
    throw new TypeError(`${name} is detached; if it came from view(), call view() again`, {
      cause,
    });
  }
}

function remedyFor(type: string): string {
  if (type === "Uint8Array" || type.endsWith("ArrayBuffer")) {
    // Float32Array.from() would make a float of each byte.
    return "; if it holds the bytes of floats, view them with new Float32Array(buffer, byteOffset, count)";
  }
  return type.endsWith("Array") ? "; convert it with Float32Array.from()" : "";
}

function checkFloats(name: string, value: unknown, kinds: string): Float32Array {
  const type = typeName(value);
  if (type === "Float32Array") return checkAttached(name, value as Float32Array);
  throw new TypeError(`${name} must be ${kinds}, not ${type}${remedyFor(type)}`);
}

function asHostTensor(name: string, value: unknown): HostTensor {
  if (typeName(value) !== "Object") {
    const data = checkFloats(name, value, "a Tensor, { data, shape } or a Float32Array");
    return { data, shape: [data.length] };
  }
  const { data, shape } = value as HostTensor;
  return { data: checkFloats(`${name}.data`, data, "a Float32Array"), shape };
}

export function checkFilled(name: string, sizes: unknown, length: number): Shape {
  const shape = checkShape(name, sizes);
  if (length !== countOf(shape)) {
    throw new RangeError(`${name} has shape ${show(shape)} but ${length} values`);
  }
  return shape;
}

export function describe(heap: Heap, name: string, value: unknown): Operand {
  if (value instanceof Tensor) {
    return { name, value, shape: value.shape, pointer: value.pointerIn(heap, name) };
  }
  const host = asHostTensor(name, value);
  const { data } = host;
  const shape = checkFilled(name, host.shape, data.length);
  return data.buffer === heap.memory.buffer
    ? { name, value, shape, pointer: data.byteOffset }
    : { name, value, shape, data };
}

export function describeOptional(heap: Heap, name: string, value: unknown): Operand | undefined {
  return value === undefined || value === null ? undefined : describe(heap, name, value);
}

/** Copies the bytes, in case they view linear memory. */
export function describeMask(
  value: unknown,
): { name: string; shape: Shape; data: Uint8Array } | undefined {
  if (value === undefined || value === null) return undefined;
  const bare = value as Uint8Array;
  const { data, shape } =
    typeName(value) === "Object"
      ? (value as Exclude<Mask, Uint8Array>)
      : { data: bare, shape: [bare.length] };
  if (typeName(data) !== "Uint8Array") {
    throw new TypeError(`the values of mask must be a Uint8Array, not ${typeName(data)}`);
  }
  const copy = new Uint8Array(checkAttached("mask", data));
  return { name: "mask", shape: checkFilled("mask", shape, copy.length), data: copy };
}

export function describeWeights(heap: Heap, value: unknown): Operand {
  return value instanceof Weights
    ? { name: "w", value, shape: value.shape, pointer: value.pointerIn(heap, "w") }
    : describe(heap, "w", value);
}
